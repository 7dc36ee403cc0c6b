//! The test bed: a private libvirtd, an embedded management plane and a node image, driven as a user would drive them.

pub mod argocd;
pub mod backup;
pub mod bed;
pub mod bench;
pub mod cache;
pub mod chart;
pub mod checks;
pub mod cmd;
pub mod counter;
pub mod daemon;
pub mod debian;
pub mod demo;
pub mod files;
pub mod http;
pub mod image;
pub mod install;
pub mod kind;
pub mod kubectl;
pub mod lab;
pub mod last_release;
pub mod libvirt;
pub mod lint;
pub mod operator;
pub mod pki;
pub mod plane;
pub mod plugin;
pub mod reference;
pub mod remote;
pub mod sandbox;
pub mod scenario;
pub mod ssh;
pub mod stock;
pub mod stock_host;
pub mod stored;
pub mod system_libvirt;
pub mod test_tools;
pub mod tools;
pub mod wait;
pub mod watch;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// Prints a line of progress on stderr, with the time since the first one.
#[macro_export]
macro_rules! say {
    ($($arg:tt)*) => { eprintln!("[{}] {}", $crate::elapsed(), format_args!($($arg)*)) };
}

#[doc(hidden)]
pub fn elapsed() -> String {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let seconds = START.elapsed().as_secs();
    format!("{:2}:{:02}", seconds / 60, seconds % 60)
}

/// The checkout that this crate was built from.
pub fn repo_root() -> &'static Path {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest.parent().unwrap_or(manifest)
}

/// Whether `KEEP=1` asks to leave test beds running for inspection.
pub fn keep() -> bool {
    std::env::var("KEEP").is_ok_and(|value| value == "1")
}

/// A program of this workspace, found from the running program or test.
pub fn workspace_program(name: &str) -> Result<PathBuf> {
    let exe = std::env::current_exe()?;
    let dir = exe.ancestors().skip(1).find(|dir| !dir.ends_with("deps")).context("no folder above this program")?;
    let program = dir.join(name);
    ensure!(program.is_file(), "{} is missing: run `cargo build --workspace`", program.display());
    Ok(program)
}
