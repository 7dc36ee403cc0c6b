//! The benchmark's rows, as `ROWS` names them.

use clap::ValueEnum;

#[derive(ValueEnum, Clone, Copy, PartialEq)]
pub enum Row {
    Cold,
    Untuned,
    Stages,
    Baked,
    Share,
    Restore,
    Fork,
    Forks,
    Claim,
    Vms,
    Death,
    Scale,
    Import,
    Up,
    Cloud,
    Compile,
}

impl Row {
    /// One of a row that lasts over five minutes under emulation, and three of the others.
    pub fn usual_runs(self) -> u8 {
        use Row::*;
        match self {
            Cold | Untuned | Stages | Baked | Share | Forks | Claim | Scale | Cloud => 1,
            Restore | Fork | Vms | Death | Import | Up | Compile => 3,
        }
    }
}
