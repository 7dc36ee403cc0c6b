//! Checks of the machine that runs libvirt. They need no privilege, ask for no password, and change nothing.

pub mod account;
pub mod firewall;
pub mod page_sharing;
pub mod socket;

use std::fmt;

use serde::Serialize;

#[derive(Serialize, Clone, Copy, Debug, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize, Debug)]
pub struct Finding {
    pub level: Level,
    pub finding: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Finding {
    pub fn ok(finding: impl Into<String>) -> Self {
        Self { level: Level::Ok, finding: finding.into(), fix: None }
    }

    pub fn warning(finding: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Warning, finding: finding.into(), fix: Some(fix.into()) }
    }

    pub fn problem(finding: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Problem, ..Self::warning(finding, fix) }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.finding)?;
        self.fix.iter().try_for_each(|fix| write!(f, "\n  fix: {fix}"))
    }
}
