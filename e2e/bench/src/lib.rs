//! The benchmark: the operator and its peers, in turns on one machine.

mod baked;
mod bare_virsh;
mod claim;
mod cloud;
mod cold;
mod death;
mod figures;
mod finish;
mod forks;
mod import;
mod kind;
mod peers;
mod process;
mod recipe;
mod restore;
mod rows;
mod scale;
mod setup;
mod share;
mod stages;
mod table;
mod tuning;
mod up;
mod vms;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;
use lab_plane::install::{self, CURL, Need};
use lab_plane::say;
use lab_testbed::wreckage::on_bed;

use crate::figures::{Figures, Turn};
use crate::rows::Row;

const TINI: Need = Need { probe: "tini", apt: "tini", dnf: "tini" };

#[derive(clap::Args)]
pub struct Options {
    /// Default: all.
    rows: Vec<Row>,
    /// How often each row is measured. Default: once if that takes over five minutes, and otherwise three times.
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..))]
    runs: Option<u8>,
    /// Where the raw samples go, as CSV.
    #[arg(long, default_value = "target/bench.csv")]
    samples: PathBuf,
    /// The minutes that the usual recipe may take. If it needs more, what is compared with it gets no ratio.
    #[arg(long, default_value_t = 40)]
    patience: u16,
}

impl Options {
    /// Prints what was measured even if a later measurement fails.
    pub fn run(mut self) -> Result<()> {
        if self.rows.is_empty() {
            self.rows = Row::value_variants().into();
        }
        install::packages(&[CURL, TINI])?;
        continue_under_a_reaper()?;
        let mut figures = Figures::create(&self.samples)?;
        let runs_of = |row: &Row| self.runs.unwrap_or(row.usual_runs());
        let outcome = (1..=self.rows.iter().map(runs_of).max().unwrap_or(0)).try_for_each(|run| {
            say!("run {run}");
            figures.run = run;
            let rows: Vec<_> = self.rows.iter().copied().filter(|row| run <= runs_of(row)).collect();
            self.measure(&rows, &mut figures)
        });
        print!("{}", table::render(&self.rows, &figures.samples));
        say!("the samples are in {}", self.samples.display());
        outcome
    }

    /// One sample of every figure, so that a machine whose speed drifts treats all alike.
    fn measure(&self, rows: &[Row], figures: &mut Figures) -> Result<()> {
        use Row::*;
        let patience = Duration::from_secs(60 * u64::from(self.patience));
        let parts: [(&[Row], Turn); 12] = [
            (&[Cold, Untuned, Stages, Share], &|figures| cold::measure(rows, patience, figures)),
            (&[Baked], &baked::measure),
            (&[Restore, Fork], &|figures| restore::measure(rows, figures)),
            (&[Forks], &forks::measure),
            (&[Claim], &claim::measure),
            (&[Vms], &|figures| on_bed("bench-vms", |bed| vms::measure(bed, figures))),
            (&[Death], &|figures| on_bed("bench-death", |bed| death::measure(bed, figures))),
            (&[Scale], &scale::measure),
            (&[Import], &|figures| on_bed("bench-import", |bed| import::measure(bed, figures))),
            (&[Up], &|figures| on_bed("bench-up", |bed| up::measure(bed, figures))),
            (&[Cloud], &cloud::measure),
            (&[Compile], &cloud::measure_compiling),
        ];
        let mut wanted = parts.iter().filter(|(serves, _)| serves.iter().any(|row| rows.contains(row)));
        wanted.try_for_each(|(_, part)| part(figures))
    }
}

/// libvirt takes a QEMU for alive until it is reaped. systemd does that at once, but a sandbox's init may take seconds,
/// which would be in the time of every VM that ends.
fn continue_under_a_reaper() -> Result<()> {
    const REAPS: &str = "TINI_SUBREAPER";
    if std::env::var_os(REAPS).is_some() {
        return Ok(());
    }
    let mut tini = Command::new("tini");
    tini.env(REAPS, "1").arg("--").arg(std::env::current_exe()?).args(std::env::args_os().skip(1));
    Err(tini.exec()).context("cannot run tini")
}
