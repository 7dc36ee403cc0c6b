//! The benchmark's table: each figure beside its peer's, their ratio, and the target.

use std::collections::BTreeMap;

use crate::figures::{Samples, UNFINISHED};
use crate::rows::Row;

enum Target {
    /// Our figure over the peer's.
    Ratio(f64),
    /// Our figure itself.
    Under(f64),
    Reported,
}

struct Line {
    row: Row,
    measure: &'static str,
    figure: &'static str,
    unit: &'static str,
    /// Each peer's name and figure. The ratio is to the one with the lowest median.
    peers: &'static [(&'static str, &'static str)],
    target: Target,
}

#[rustfmt::skip]
const LINES: &[Line] = &[
    Line { row: Row::Cold, measure: "A cold build", figure: "cold", unit: "s", peers: &[("the recipe, tuned", "recipe-tuned")], target: Target::Ratio(0.75) },
    Line { row: Row::Untuned, measure: "A cold build", figure: "cold", unit: "s", peers: &[("the recipe, untuned", "recipe-stock")], target: Target::Reported },
    Line { row: Row::Stages, measure: "A cold build", figure: "cold", unit: "s", peers: &[("the last release", "last-cold")], target: Target::Reported },
    Line { row: Row::Stages, measure: "The control plane's boot", figure: "boot", unit: "s", peers: &[("the last release", "last-boot")], target: Target::Ratio(0.67) },
    Line { row: Row::Baked, measure: "The same, on a baked image", figure: "baked-boot", unit: "s", peers: &[("the last release", "last-baked-boot")], target: Target::Ratio(0.67) },
    Line { row: Row::Stages, measure: "From the last join to Ready", figure: "after-join", unit: "s", peers: &[("the last release", "last-after-join")], target: Target::Ratio(0.5) },
    Line { row: Row::Share, measure: "The operator's share of a cold build", figure: "share", unit: "s", peers: &[("the whole build", "cold")], target: Target::Ratio(0.02) },
    Line { row: Row::Share, measure: "Memory of a live channel, at most", figure: "channel", unit: "MiB", peers: &[], target: Target::Reported },
    Line { row: Row::Restore, measure: "A restore", figure: "restore", unit: "s", peers: &[("virsh", "virsh-restore")], target: Target::Ratio(1.25) },
    Line { row: Row::Fork, measure: "A fork", figure: "fork", unit: "s", peers: &[("a restore", "restore")], target: Target::Ratio(1.15) },
    Line { row: Row::Fork, measure: "A fork", figure: "fork", unit: "s", peers: &[("kind", "fork-kind")], target: Target::Ratio(0.75) },
    Line { row: Row::Forks, measure: "Ten forks, until their memory is loaded", figure: "ten-at-once", unit: "s", peers: &[("ten in turn", "ten-in-turn")], target: Target::Ratio(0.6) },
    Line { row: Row::Forks, measure: "The host's processors meanwhile", figure: "ten-at-once-busy", unit: "% busy", peers: &[("ten in turn", "ten-in-turn-busy")], target: Target::Reported },
    Line { row: Row::Claim, measure: "A claim", figure: "claim", unit: "s", peers: &[("kind", "claim-kind")], target: Target::Reported },
    Line { row: Row::Claim, measure: "A claim, only until its API answers", figure: "claim-api", unit: "s", peers: &[], target: Target::Under(2.0) },
    Line { row: Row::Claim, measure: "A claim, only until it says Ready", figure: "claim-ready", unit: "s", peers: &[], target: Target::Reported },
    Line { row: Row::Claim, measure: "A reset", figure: "reset", unit: "s", peers: &[("a restore", "seat-restore")], target: Target::Ratio(1.25) },
    Line { row: Row::Claim, measure: "Preparing a spare", figure: "seat", unit: "s", peers: &[], target: Target::Reported },
    Line { row: Row::Claim, measure: "The host's memory for each further seat", figure: "seat-memory", unit: "MiB", peers: &[], target: Target::Reported },
    Line { row: Row::Claim, measure: "Of that, the guests' own", figure: "seat-guest-memory", unit: "MiB", peers: &[], target: Target::Reported },
    Line { row: Row::Claim, measure: "A paused spare: processor", figure: "spare-cpu", unit: "% of a core", peers: &[], target: Target::Reported },
    Line { row: Row::Vms, measure: "Ten VMs running", figure: "start", unit: "s", peers: &[("kcli", "kcli-start"), ("virt-install", "virt-install-start")], target: Target::Ratio(0.5) },
    Line { row: Row::Vms, measure: "Ten VMs deleted", figure: "delete", unit: "s", peers: &[("kcli", "kcli-delete"), ("virsh", "virt-install-delete")], target: Target::Ratio(0.5) },
    Line { row: Row::Death, measure: "A VM's death shows in its status", figure: "death", unit: "s", peers: &[], target: Target::Reported },
    Line { row: Row::Scale, measure: "500 LabNodes Ready", figure: "time-500", unit: "s", peers: &[("50", "time-50")], target: Target::Ratio(10.5) },
    Line { row: Row::Scale, measure: "Peak memory with 500", figure: "memory-500", unit: "MiB", peers: &[("50", "memory-50")], target: Target::Under(64.0) },
    Line { row: Row::Scale, measure: "500 at rest: API writes", figure: "rest-writes", unit: "writes", peers: &[], target: Target::Under(1.0) },
    Line { row: Row::Scale, measure: "500 at rest: processor", figure: "rest-cpu", unit: "% of a core", peers: &[], target: Target::Under(1.0) },
    Line { row: Row::Import, measure: "Peak memory, importing 20 GiB", figure: "import-20", unit: "MiB", peers: &[("2 GiB", "import-2")], target: Target::Ratio(1.1) },
    Line { row: Row::Up, measure: "kubectl lab up, without downloads", figure: "up", unit: "s", peers: &[], target: Target::Under(30.0) },
    Line { row: Row::Cloud, measure: "A policy's change takes effect", figure: "policy", unit: "s", peers: &[], target: Target::Under(2.0) },
    Line { row: Row::Cloud, measure: "An idle lab's cloud: API writes", figure: "cloud-writes", unit: "writes", peers: &[], target: Target::Under(1.0) },
    Line { row: Row::Cloud, measure: "An idle lab's cloud: memory", figure: "cloud-memory", unit: "MiB", peers: &[], target: Target::Under(2.0) },
    Line { row: Row::Compile, measure: "Compiling 100 policies for 1,000 pods", figure: "compile-1000", unit: "ms", peers: &[], target: Target::Under(100.0) },
    Line { row: Row::Compile, measure: "Compiling 100 policies for 1,000 pods", figure: "compile-1000", unit: "ms", peers: &[("100 pods", "compile-100")], target: Target::Ratio(15.0) },
];

struct Spread {
    median: f64,
    least: f64,
    most: f64,
}

impl Spread {
    fn of(samples: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut sorted: Vec<f64> = samples.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let (least, most) = (*sorted.first()?, *sorted.last()?);
        Some(Self { median: (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0, least, most })
    }
}

impl std::fmt::Display for Spread {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let decimals = [100.0, 10.0, 0.1].into_iter().filter(|step| self.median < *step && self.most > 0.0).count();
        write!(f, "{:.decimals$}", self.median)?;
        if self.least < self.most {
            write!(f, " ({:.decimals$}–{:.decimals$})", self.least, self.most)
        } else {
            Ok(())
        }
    }
}

impl Line {
    /// Nothing if it was not measured. Only the runs that have every figure count, and a ratio is taken within each.
    fn render(&self, samples: &Samples) -> Option<String> {
        let (own, unit) = (samples.get(self.figure)?, self.unit);
        let peers: Vec<_> =
            self.peers.iter().map(|(name, figure)| Some((name, samples.get(*figure)?))).collect::<Option<_>>()?;
        let runs: Vec<u8> =
            own.keys().copied().filter(|run| peers.iter().all(|(_, theirs)| theirs.contains_key(run))).collect();
        let spread = |samples: &BTreeMap<u8, f64>| Spread::of(runs.iter().map(|run| samples[run]));
        let ours = spread(own)?;
        let start = format!("| {} | {} | {ours} {unit} |", self.measure, runs.len());
        if let Some((name, _)) = peers.iter().find(|(_, theirs)| runs.iter().any(|run| theirs[run] == UNFINISHED)) {
            return Some(format!("{start} {name}: unfinished | | not judged |\n"));
        }
        let peers: Vec<_> =
            peers.into_iter().map(|(name, theirs)| Some((name, theirs, spread(theirs)?))).collect::<Option<_>>()?;
        let best = peers.iter().min_by(|one, other| one.2.median.total_cmp(&other.2.median));
        let ratio = best.and_then(|(_, theirs, _)| Spread::of(runs.iter().map(|run| own[run] / theirs[run])));
        let verdict = |aim: String, is_met: bool| format!("{aim}: {}", if is_met { "met" } else { "**missed**" });
        let target = match self.target {
            Target::Ratio(most) => verdict(format!("at most {most}"), ratio.as_ref()?.median <= most),
            Target::Under(limit) => verdict(format!("under {limit} {unit}"), ours.median < limit),
            Target::Reported => String::new(),
        };
        let peers: Vec<_> = peers.iter().map(|(name, _, spread)| format!("{name}: {spread} {unit}")).collect();
        let (peers, ratio) = (peers.join("; "), ratio.map(|ratio| ratio.to_string()).unwrap_or_default());
        Some(format!("{start} {peers} | {ratio} | {target} |\n"))
    }
}

/// Markdown, with each figure as its median and its range.
pub fn render(rows: &[Row], samples: &Samples) -> String {
    let lines = LINES.iter().filter(|line| rows.contains(&line.row)).filter_map(|line| line.render(samples));
    "| Measure | Runs | labcluster | Compared with | Ratio | Target |\n|---|---|---|---|---|---|\n".to_owned()
        + &lines.collect::<String>()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(row: Row, samples: &[(&str, &[f64])]) -> String {
        let by_run = |values: &[f64]| (1..).zip(values.iter().copied()).collect();
        render(&[row], &samples.iter().map(|(name, values)| (name.to_string(), by_run(values))).collect())
    }

    #[test]
    fn ratios_are_taken_within_runs_and_judged_by_their_median() {
        let cold = table(Row::Cold, &[("cold", &[100.0, 450.0, 240.0]), ("recipe-tuned", &[200.0, 500.0, 300.0])]);
        assert!(
            cold.contains("| 3 | 240 (100–450) s |") && cold.contains("0.80 (0.50–0.90) | at most 0.75: **missed**"),
            "{cold}"
        );
    }

    #[test]
    fn a_run_that_was_cut_short_gives_no_ratio() {
        let fork = table(Row::Fork, &[("fork", &[11.0, 1.0]), ("restore", &[10.0])]);
        assert!(fork.contains("| 1 | 11.0 s | a restore: 10.0 s | 1.10 | at most 1.15: met |"), "{fork}");
        assert!(!fork.contains("kind"), "{fork}");
    }

    #[test]
    fn a_peer_that_did_not_finish_is_no_win() {
        let cold = table(Row::Cold, &[("cold", &[100.0, 100.0]), ("recipe-tuned", &[500.0, UNFINISHED])]);
        assert!(cold.contains("| the recipe, tuned: unfinished | | not judged |"), "{cold}");
    }

    #[test]
    fn the_faster_peer_counts() {
        let vms = table(Row::Vms, &[("start", &[3.0]), ("kcli-start", &[30.0]), ("virt-install-start", &[4.0])]);
        assert!(vms.contains("| 0.75 | at most 0.5: **missed**"), "{vms}");
    }

    #[test]
    fn a_limit_is_on_our_figure_and_not_on_the_ratio() {
        let scale = table(Row::Scale, &[("memory-500", &[70.0]), ("memory-50", &[35.0])]);
        assert!(scale.contains("| 2.00 | under 64 MiB: **missed**"), "{scale}");
    }
}
