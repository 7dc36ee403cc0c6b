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
pub mod user_data;
pub mod windows;
mod yaml;

use std::time::Duration;

/// Emulated guests are many times slower, so every deadline on one is longer.
pub fn patience(minutes: u64, emulated: bool) -> Duration {
    Duration::from_secs(minutes * 60 * if emulated { 4 } else { 1 })
}
