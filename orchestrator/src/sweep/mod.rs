//! Runs a scenario for every combination of some settings and seeds, and gathers the results.
//!
//! Each run is a process of its own, and leaves one small file. Those files are all the state that there is, so a sweep
//! can be stopped, extended, or shared out among machines.

mod chart;
mod page;
mod runner;
mod statistics;
mod store;
mod table;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::ValueEnum;
pub(crate) use page::draw;
pub(crate) use runner::{Keep, Runner};
pub(crate) use store::{Outcome, Store};
pub(crate) use table::{Results, Tally};

use crate::scenario::{self, Driver, Grid, Scenario};
use crate::{folder, text};

const MOST_CELLS: usize = 10_000;
const MOST_RUNS: u64 = 1_000_000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("a sweep may have at most {MOST_CELLS} combinations of settings, and {MOST_RUNS} runs")]
    TooLarge,
    #[error("{cause}{}", if cell.is_empty() { String::new() } else { format!(" (with {cell})") })]
    Cell { cell: String, cause: scenario::Error },
    #[error("{} holds something other than a sweep, and is left as it is; give `--out` another folder", .0.display())]
    Occupied(PathBuf),
    #[error("{} has results from {other}, which cannot be mixed with new ones; delete it, or give `--out` another folder", folder.display())]
    Mixed { folder: PathBuf, other: &'static str },
    #[error("{} is of format {format}, which this version of Caravan cannot read", path.display())]
    TooNew { path: PathBuf, format: u32 },
    #[error("{} has changed, so the sweep has stopped; the results from before that are kept", .0.display())]
    Changed(PathBuf),
    #[error("{}: there is nothing to simulate without `ssme` or `compacts`; commands need `--driver run`", .0.display())]
    NoProtocol(PathBuf),
    #[error("another sweep is doing the same runs in {}", .0.display())]
    Busy(PathBuf),
    #[error("cannot {what}: {cause}")]
    System { what: &'static str, cause: std::io::Error },
    #[error(transparent)]
    Folder(#[from] folder::Error),
}

pub(crate) struct Sweep {
    pub(crate) grid: Grid,
    /// The last factor varies fastest.
    cells: Vec<Cell>,
    /// The files that each run reads again, and when they last changed.
    inputs: BTreeMap<PathBuf, Option<Stamp>>,
}

/// The inode, and the time of its last change.
type Stamp = (u64, i64, i64);

/// One combination of the factors' levels.
struct Cell {
    labels: Vec<String>,
    settings: Vec<String>,
    /// Fingerprints of those settings, and of all that its runs read.
    name: String,
    origin: String,
}

#[derive(Clone, Copy)]
pub(crate) struct Job {
    cell: usize,
    seed: u64,
}

/// One of some equal parts of a sweep, counted from 1.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Shard {
    number: u64,
    of: u64,
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { number: 1, of: 1 };
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(number, of): (&str, &str)| Some(Self { number: number.parse().ok()?, of: of.parse().ok()? });
        let shard = text.split_once('/').and_then(parse).filter(|shard| (1..=shard.of).contains(&shard.number));
        shard.ok_or("expected I/N with I from 1 to N, such as 2/8")
    }
}

impl Sweep {
    /// Reads the scenario of every cell, so that a mistake shows before anything runs.
    pub(crate) fn new(grid: Grid) -> Result<Self, Error> {
        let count = grid.factors.iter().fold(1, |count: usize, factor| count.saturating_mul(factor.levels.len()));
        if count > MOST_CELLS || grid.seeds.saturating_mul(count as u64) > MOST_RUNS {
            return Err(Error::TooLarge);
        }
        let mut cells = vec![(Vec::new(), grid.settings.clone())];
        for factor in &grid.factors {
            let extended = cells.iter().flat_map(|(labels, settings)| {
                (factor.levels.iter()).map(move |level| {
                    ([labels, std::slice::from_ref(&level.label)].concat(), [&settings[..], &level.settings].concat())
                })
            });
            cells = extended.collect();
        }
        let mut inputs = BTreeMap::from([(grid.scenario.clone(), stamp(&grid.scenario))]);
        let cell = |(labels, settings): (Vec<String>, Vec<String>)| {
            let scenario = Scenario::read(&grid.scenario, grid.format, &settings)
                .map_err(|cause| Error::Cell { cell: describe(&grid, &labels), cause })?;
            if grid.driver == Driver::Sim && scenario.protocols.is_none() {
                return Err(Error::NoProtocol(grid.scenario.clone()));
            }
            for file in scenario.trace.iter().flat_map(|trace| &trace.files) {
                inputs.entry(file.clone()).or_insert_with(|| stamp(file));
            }
            let origin = store::origin(grid.driver, &scenario)?;
            Ok(Cell { name: store::fingerprint(labels.iter().chain(&settings)), origin, labels, settings })
        };
        let cells = cells.into_iter().map(cell).collect::<Result<_, Error>>()?;
        Ok(Self { grid, cells, inputs })
    }

    fn require_unchanged(&self) -> Result<(), Error> {
        let changed = self.inputs.iter().find(|&(file, &before)| stamp(file) != before);
        changed.map_or(Ok(()), |(file, _)| Err(Error::Changed(file.clone())))
    }

    /// Every cell gets a seed before any gets the next, so that a sweep that is cut short has something on each.
    pub(crate) fn jobs(&self, shard: Shard) -> impl Iterator<Item = Job> {
        let all = (0..self.grid.seeds).flat_map(|seed| (0..self.cells.len()).map(move |cell| Job { cell, seed }));
        all.filter(move |job| (job.cell as u64 * self.grid.seeds + job.seed) % shard.of + 1 == shard.number)
    }

    fn arguments(&self, job: Job) -> Vec<String> {
        let settings = self.cells[job.cell].settings.iter().flat_map(|setting| ["--set".to_owned(), setting.clone()]);
        let format = self.grid.format.and_then(|format| format.to_possible_value());
        let format = format.map(|format| format!("--format={}", format.get_name()));
        format.into_iter().chain(settings).chain(["--seed".to_owned(), job.seed.to_string()]).collect()
    }

    /// The command that repeats one run.
    pub(crate) fn command(&self, job: Job) -> String {
        let words = [self.grid.scenario.display().to_string()].into_iter().chain(self.arguments(job));
        format!(
            "caravan {} {}",
            self.grid.driver.name(),
            Vec::from_iter(words.map(|word| text::quoted(&word))).join(" ")
        )
    }
}

fn stamp(file: &Path) -> Option<Stamp> {
    file.metadata().ok().map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))
}

/// "key = value, other = value", for as many factors as there are labels.
fn describe(grid: &Grid, labels: &[String]) -> String {
    Vec::from_iter(grid.factors.iter().zip(labels).map(|(factor, label)| format!("{} = {label}", factor.name)))
        .join(", ")
}
