//! The benchmark: the operator and its peers, in turns on one machine.

mod bare_virsh;
mod cluster;
mod death;
mod import;
mod peers;
mod process;
mod recipe;
mod scale;
mod share;
mod table;
mod vms;

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::{Value, json};

use crate::bed::Bed;
use crate::cmd::Cmd;
use crate::install::{self, CURL, Need};
use crate::kind::bed::Docker;
use crate::kubectl::lab_object;
use crate::scenario::on_bed;
use crate::{files, say};

const TINI: Need = Need { probe: "tini", apt: "tini", dnf: "tini" };

#[derive(ValueEnum, Clone, Copy, PartialEq)]
enum Row {
    Cold,
    Restore,
    Fork,
    Vms,
    Share,
    Death,
    Scale,
    Import,
}

#[derive(clap::Args)]
pub struct Options {
    /// Default: all.
    rows: Vec<Row>,
    /// How often each figure is measured.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// The minutes that the usual recipe may take. If it needs more, what is compared with it gets no ratio.
    #[arg(long, default_value_t = 40)]
    patience: u16,
}

/// The sample of a peer that was given up on.
const UNFINISHED: f64 = f64::INFINITY;

/// The samples of each figure, one for each run.
#[derive(Default)]
struct Figures(BTreeMap<String, Vec<f64>>);

impl Figures {
    fn record(&mut self, name: &str, value: f64) {
        say!("measured {name}: {value:.3}");
        self.0.entry(name.into()).or_default().push(value);
    }

    /// Records the seconds that `work` takes.
    fn time<T>(&mut self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let began = Instant::now();
        let result = work().with_context(|| format!("while measuring {name}"))?;
        self.record(name, began.elapsed().as_secs_f64());
        Ok(result)
    }

    fn of(&self, name: &str) -> &[f64] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}

impl Options {
    /// Prints what was measured even if a later measurement fails.
    pub fn run(mut self) -> Result<()> {
        if self.rows.is_empty() {
            self.rows = Row::value_variants().into();
        }
        install::packages(&[CURL, TINI])?;
        continue_under_a_reaper()?;
        let mut figures = Figures::default();
        let outcome = (1..=self.runs).try_for_each(|run| {
            say!("run {run} of {}", self.runs);
            self.measure(&mut figures)
        });
        print!("{}", table::render(&self.rows, &figures));
        outcome
    }

    /// One sample of every figure, so that a machine whose speed drifts treats all alike.
    fn measure(&self, figures: &mut Figures) -> Result<()> {
        let wants = |rows: &[Row]| rows.iter().any(|row| self.rows.contains(row));
        if wants(&[Row::Fork]) {
            kind(figures)?;
        }
        if wants(&[Row::Cold, Row::Restore, Row::Fork]) {
            let patience = Duration::from_secs(60 * u64::from(self.patience));
            on_bed("bench-recipe", |bed| recipe::measure(bed, patience, figures))?;
        }
        if wants(&[Row::Cold, Row::Restore, Row::Fork, Row::Share]) {
            on_bed("bench-cluster", |bed| cluster::measure(bed, &self.rows, figures))?;
        }
        if wants(&[Row::Vms]) {
            on_bed("bench-vms", |bed| vms::measure(bed, figures))?;
        }
        if wants(&[Row::Death]) {
            on_bed("bench-death", |bed| death::measure(bed, figures))?;
        }
        if wants(&[Row::Scale]) {
            scale::measure(figures)?;
        }
        if wants(&[Row::Import]) {
            on_bed("bench-import", |bed| import::measure(bed, figures))?;
        }
        Ok(())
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

fn kind(figures: &mut Figures) -> Result<()> {
    let docker = Docker::start()?;
    let (create, kubectl) = (docker.create_three_nodes()?, docker.kubectl()?);
    figures.time("kind", || {
        create.run()?;
        kubectl.cmd().args(["wait", "--for=condition=Ready", "--timeout=5m", "nodes", "--all"]).run()
    })?;
    crate::checks::nodes_ready(&kubectl, 3).map(drop)
}

/// A boot sector that stops the timer and halts. A BIOS that finds nothing to boot would tick on, in each of 500 VMs.
const HALT: [u8; 12] = [0xb0, 0x30, 0xe6, 0x43, 0xe6, 0x40, 0xe6, 0x40, 0xfa, 0xf4, 0xeb, 0xfd];

/// Makes a disk that halts at once the default image.
fn offer_blank_image(bed: &Bed) -> Result<()> {
    let (mut disk, path) = (vec![0; 1 << 20], bed.files_dir().join("blank.raw"));
    disk[..HALT.len()].copy_from_slice(&HALT);
    disk[510..512].copy_from_slice(&[0x55, 0xaa]);
    files::write(&path, disk)?;
    let source = json!({"url": bed.url("blank.raw")?, "sha256": files::sha256(&path)?});
    bed.configure(&json!({"defaultImage": "blank", "catalogue": {"blank": {"amd64": source}}}))
}

/// A small VM that is Ready as soon as it runs.
fn blank_vm(name: &str, network: &str, address: &str) -> Value {
    let interfaces = json!([{"name": "eth0", "network": network, "address": address}]);
    lab_object("LabNode", name, json!({"memory": "128Mi", "cloudInit": {"wait": false}, "interfaces": interfaces}))
}

/// Starts the operator, and has it put the node image in the pool, since no peer's time holds a download.
fn start_with_node_image(bed: &Bed) -> Result<()> {
    bed.offer_node_image()?;
    bed.start_operator(&[])?;
    bed.kubectl()?.apply(lab_object("LabImage", "held", json!({"catalogue": crate::bed::NODE_IMAGE})).to_string())?;
    crate::checks::wait_ready(bed, "labimage/held", crate::lab::SOON)?;
    Cmd::new("sync").run().map(drop)
}

/// Does the work on all items at once.
fn together<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().ok().context("a thread panicked")?)
    })
}
