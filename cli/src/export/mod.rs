//! What other tools, and other people, are told of a lab.

mod inventory;
mod report;

pub use inventory::Inventory;
pub use report::Report;
