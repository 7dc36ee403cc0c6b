//! What a user has on the internet, inside the test bed: a stock cloud image, apt repositories and a registry.

pub mod catalogue;
pub mod guest;
pub mod image;
pub mod key;
pub mod packages;
pub mod servers;
pub mod uefi;
