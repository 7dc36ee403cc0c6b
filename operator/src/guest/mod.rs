//! Everything that goes into a guest, and the way there.

pub mod addresses;
pub mod kubeadm;
mod patches;
pub mod recipe;
pub mod redact;
pub mod seed;
pub mod session;
pub mod sessions;
pub mod step;
pub mod stream;
mod tuning;
pub mod user_data;
pub mod windows;
mod yaml;

pub use tuning::Tuning;
