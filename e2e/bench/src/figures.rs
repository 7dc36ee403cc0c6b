//! The samples of each figure, which go into a file as they are taken.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use lab_plane::{files, say};

/// The sample of a peer that was given up on.
pub const UNFINISHED: f64 = f64::INFINITY;

/// By figure, and then by run.
pub type Samples = BTreeMap<String, BTreeMap<u8, f64>>;

/// One tool's part of a run.
pub type Turn<'a> = &'a dyn Fn(&mut Figures) -> Result<()>;

pub struct Figures {
    pub samples: Samples,
    /// From 1.
    pub run: u8,
    file: File,
}

impl Figures {
    pub fn create(path: &Path) -> Result<Self> {
        files::write(path, "run,figure,value\n")?;
        Ok(Self { samples: Samples::new(), run: 1, file: File::options().append(true).open(path)? })
    }

    pub fn record(&mut self, name: &str, value: f64) -> Result<()> {
        say!("measured {name}: {value:.3}");
        self.samples.entry(name.into()).or_default().insert(self.run, value);
        writeln!(self.file, "{},{name},{value:.4}", self.run).context("cannot write a sample")
    }

    /// Records the seconds that `work` takes.
    pub fn time<T>(&mut self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let began = Instant::now();
        let result = work().with_context(|| format!("while measuring {name}"))?;
        self.record(name, began.elapsed().as_secs_f64()).map(|()| result)
    }

    /// Takes the turns that are wanted. Each run begins one further on, so that nobody always has the colder machine.
    pub fn in_turns(&mut self, turns: &[(bool, Turn)]) -> Result<()> {
        let wanted: Vec<_> = turns.iter().filter(|(is_wanted, _)| *is_wanted).map(|(_, turn)| turn).collect();
        wanted.iter().cycle().skip(usize::from(self.run) - 1).take(wanted.len()).try_for_each(|turn| turn(self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn who_goes_first_changes_with_each_run_and_the_file_shows_it() -> Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        let mut figures = Figures::create(file.path())?;
        for run in 1..=3 {
            figures.run = run;
            figures.in_turns(&[
                (true, &|figures| figures.record("ours", 1.5)),
                (false, &|figures| figures.record("unwanted", 0.0)),
                (true, &|figures| figures.record("peer", UNFINISHED)),
            ])?;
        }
        let lines = ["1,ours,1.5000", "1,peer,inf", "2,peer,inf", "2,ours,1.5000", "3,ours,1.5000", "3,peer,inf"];
        assert_eq!(files::read(file.path())?, format!("run,figure,value\n{}\n", lines.join("\n")));
        Ok(())
    }
}
