//! A sweep's folder. docs/sweeps.md is its reference.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Error, Job, Shard, Sweep};
use crate::check::Verdict;
use crate::folder::{self, Folder, at};
use crate::scenario::{Driver, Scenario};

const FORMAT: u32 = 1;
pub(super) const EXECUTABLE: &str = "/proc/self/exe";

pub(crate) struct Store<'a> {
    path: PathBuf,
    sweep: &'a Sweep,
    /// The fingerprint of the program that every result comes from, once that is known.
    build: Option<String>,
}

/// What is kept of one run.
#[derive(Serialize, Deserialize)]
struct Kept {
    format: u32,
    settings: Vec<String>,
    seed: u64,
    origin: String,
    build: String,
    summary: Value,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Deserialize)]
pub(crate) struct Outcome {
    pub(crate) verdict: Verdict,
    pub(crate) findings: Vec<Remark>,
    /// Every number and truth value of the summary that is not in a list, by its path.
    #[serde(skip)]
    pub(super) figures: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
pub(crate) struct Remark {
    pub(crate) check: String,
    pub(crate) reason: String,
}

/// A folder for runs in progress that only this process uses. It goes when this is dropped.
pub(super) struct Workshop {
    pub(super) path: PathBuf,
    _lock: File,
}

impl<'a> Store<'a> {
    /// Unless it is `only_to_read`, it takes only results from this very program.
    pub(crate) fn open(path: PathBuf, sweep: &'a Sweep, only_to_read: bool) -> Result<Self, Error> {
        let marker = path.join("sweep.json");
        // In this order, since another shard may be starting too.
        let is_vacant = Folder::at(&path).require_vacant().is_ok();
        let is_result = |entry: io::Result<fs::DirEntry>| entry.is_ok_and(|entry| entry.file_name() == "results");
        let is_gathered = fs::read_dir(&path).is_ok_and(|mut entries| entries.all(is_result)) && !is_vacant;
        if !is_vacant && !is_gathered && !marker.exists() {
            return Err(Error::Occupied(path));
        } else if is_gathered || (is_vacant && !only_to_read) {
            fs::create_dir_all(&path).map_err(at(&path))?;
            fs::write(&marker, format!("{{ \"format\": {FORMAT} }}\n")).map_err(at(&marker))?;
        }
        read(&marker)?;
        let program = || fs::read(EXECUTABLE).map(|bytes| fingerprint([bytes])).map_err(at(Path::new(EXECUTABLE)));
        Ok(Self { build: (!only_to_read).then(program).transpose()?, path, sweep })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// A result that a power cut has torn counts as missing.
    pub(crate) fn get(&mut self, job: Job) -> Result<Option<Outcome>, Error> {
        let Some(kept) = read(&self.result(job))?.and_then(|bytes| serde_json::from_slice::<Kept>(&bytes).ok()) else {
            return Ok(None);
        };
        let mixed = |other| Err(Error::Mixed { folder: self.path.clone(), other });
        if kept.origin != self.sweep.cells[job.cell].origin {
            return mixed("another scenario, trace or driver");
        } else if *self.build.get_or_insert_with(|| kept.build.clone()) != kept.build {
            return mixed("another build of Caravan");
        }
        let Ok(mut outcome) = Outcome::deserialize(&kept.summary) else { return Ok(None) };
        flatten("", &kept.summary, &mut outcome.figures);
        outcome.figures.remove("format");
        Ok(Some(outcome))
    }

    pub(super) fn put(&self, job: Job, summary: Value) -> Result<(), Error> {
        let (cell, path, results) = (&self.sweep.cells[job.cell], self.result(job), self.path.join("results"));
        let (settings, origin, build) =
            (cell.settings.clone(), cell.origin.clone(), self.build.clone().unwrap_or_default());
        let kept = Kept { format: FORMAT, settings, seed: job.seed, origin, build, summary };
        fs::create_dir_all(&results).map_err(at(&results))?;
        Ok(folder::replace(&path, &serde_json::to_string(&kept).map_err(at(&path))?)?)
    }

    /// Where a run's whole folder goes, if it is kept.
    pub(crate) fn run_folder(&self, job: Job) -> PathBuf {
        self.path.join("runs").join(self.name(job))
    }

    pub(super) fn workshop(&self, Shard { number, of }: Shard) -> Result<Workshop, Error> {
        let path = self.path.join(format!("work-{number}-of-{of}"));
        let lock = fs::create_dir_all(&path).and_then(|()| File::open(&path)).map_err(at(&path))?;
        // A cluster's file system may have no locks, and then goes without.
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::Busy(self.path.clone())),
            _ => Ok(Workshop { path, _lock: lock }),
        }
    }

    pub(super) fn name(&self, job: Job) -> String {
        format!("{}-{}", self.sweep.cells[job.cell].name, job.seed)
    }

    fn result(&self, job: Job) -> PathBuf {
        self.path.join("results").join(self.name(job) + ".json")
    }
}

impl Drop for Workshop {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// `None` if there is no such file.
fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(at(path))?,
    };
    match serde_json::from_slice(&bytes) {
        Ok(Version { format }) if format > FORMAT => Err(Error::TooNew { path: path.to_owned(), format }),
        _ => Ok(Some(bytes)),
    }
}

fn flatten(path: &str, value: &Value, figures: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(map) => {
            let step = |key| if path.is_empty() { String::clone(key) } else { format!("{path}.{key}") };
            map.iter().for_each(|(key, value)| flatten(&step(key), value, figures));
        }
        Value::Number(_) | Value::Bool(_) => _ = figures.insert(path.to_owned(), value.clone()),
        _ => {}
    }
}

pub(super) fn origin(driver: Driver, scenario: &Scenario) -> Result<String, Error> {
    let mut parts = vec![driver.name().to_owned(), scenario.to_yaml(["", ""])];
    for path in scenario.trace.iter().flat_map(|trace| &trace.files) {
        parts.push(fingerprint([fs::read(path).map_err(at(path))?]));
    }
    Ok(fingerprint(parts))
}

pub(super) fn fingerprint(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.as_ref().len() as u64).to_le_bytes());
        context.update(part.as_ref());
    }
    context.finish().as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
