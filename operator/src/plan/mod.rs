//! Planning: pure functions from a spec and an observation to what should exist or happen next.

pub mod cluster;
pub mod links;
pub mod members;
pub mod records;
pub mod steps;
pub mod subnet;
