//! The run folder: all that a run leaves, and all that a checker may read. docs/run-folder.md is its reference.

mod lateness;
mod manifest;
mod merge;
mod records;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(crate) use lateness::Delays;
pub use lateness::Lateness;
pub use manifest::{CommandInfo, CompactsInfo, Manifest, SsmeInfo};
pub use records::{CaptureCounts, Carriage, Closing, Ending, Exit, NetworkEvent, Relayed};
use serde::{Deserialize, Serialize};

use crate::scenario::Scenario;

/// The version of everything in the folder. Raising it takes a way to read every earlier one.
pub const FORMAT: u32 = 1;

/// What the copies of a trace's files are called.
const COPIES: [&str; 2] = ["trace", "activity"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{} already holds something, and is left as it is; give `--out` a new or empty folder", .0.display())]
    Occupied(PathBuf),
    #[error("{} is not the folder of a run that started: it has no run.json", .0.display())]
    NotARun(PathBuf),
    #[error("{} has format {format}, and this version of Caravan reads up to {FORMAT}", path.display())]
    TooNew { path: PathBuf, format: u32 },
    #[error(transparent)]
    Store(#[from] caravan_node::store::Error),
}

pub(crate) fn at<E: Into<io::Error>>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| Error::File { path: path.to_owned(), cause: cause.into() }
}

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Makes a folder that no other run has, under runs/, named for the scenario's file and the time.
    pub fn fresh(scenario: &Path) -> Result<Self, Error> {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace([':', '-', 'Z'], "");
        let name = format!("{}-{}", scenario.file_stem().unwrap_or_default().display(), time.replace('T', "-"));
        let runs = Path::new("runs");
        fs::create_dir_all(runs).map_err(at(runs))?;
        let (mut path, mut attempt) = (runs.join(&name), 1);
        loop {
            match fs::create_dir(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
                made => return made.map_err(at(&path)).map(|()| Self(path.clone())),
            }
            path = runs.join(format!("{name}-{attempt}"));
        }
    }

    pub fn require_vacant(&self) -> Result<(), Error> {
        match fs::read_dir(&self.0).map(|mut entries| entries.next()) {
            Ok(Some(_)) => Err(Error::Occupied(self.0.clone())),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(at(&self.0)(error)),
            _ => Ok(()),
        }
    }

    /// Claims a vacant folder, and saves what it takes to repeat the run.
    pub fn begin(&self, scenario: &Scenario) -> Result<(), Error> {
        self.require_vacant()?;
        fs::create_dir_all(&self.0).map_err(at(&self.0))?;
        // Of two runs that both found the folder vacant, only one makes this.
        fs::create_dir(self.hosts()).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => Error::Occupied(self.0.clone()),
            _ => at(&self.0)(error),
        })?;
        for (original, name) in scenario.trace.iter().flat_map(|trace| &trace.files).zip(COPIES) {
            let mut copy = self.create(&self.0.join(name))?;
            File::open(original).and_then(|mut original| io::copy(&mut original, &mut copy)).map_err(at(original))?;
        }
        self.save_scenario(scenario)
    }

    pub fn save_scenario(&self, scenario: &Scenario) -> Result<(), Error> {
        replace(&self.scenario(), &scenario.to_yaml(COPIES))
    }

    pub fn make_host_folders(&self, hosts: &[String]) -> Result<(), Error> {
        hosts.iter().map(|name| self.host(name)).try_for_each(|path| fs::create_dir(&path).map_err(at(&path)))
    }

    pub fn write_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        write_json(&self.manifest(), manifest)
    }

    pub fn read_manifest(&self) -> Result<Manifest, Error> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let path = self.manifest();
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Error::NotARun(self.0.clone())),
            read => read.map_err(at(&path))?,
        };
        match serde_json::from_slice(&bytes).map_err(at(&path))? {
            Version { format } if format > FORMAT => Err(Error::TooNew { path: self.0.clone(), format }),
            _ => serde_json::from_slice(&bytes).map_err(at(&path)),
        }
    }

    /// Hands over each line of events.jsonl, with its line end.
    pub(crate) fn read_events(&self, mut take: impl FnMut(&[u8])) -> Result<(), Error> {
        let (path, mut line) = (self.events(), Vec::new());
        let mut events = BufReader::with_capacity(256 << 10, File::open(&path).map_err(at(&path))?);
        while events.read_until(b'\n', &mut line).map_err(at(&path))? > 0 {
            take(&line);
            line.clear();
        }
        Ok(())
    }

    pub(crate) fn create(&self, path: &Path) -> Result<File, Error> {
        File::create_new(path).map_err(at(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn scenario(&self) -> PathBuf {
        self.0.join("scenario.yaml")
    }

    pub fn report(&self) -> PathBuf {
        self.0.join("report.html")
    }

    pub fn events(&self) -> PathBuf {
        self.0.join("events.jsonl")
    }

    pub fn summary(&self) -> PathBuf {
        self.0.join("summary.json")
    }

    pub fn capture(&self) -> PathBuf {
        self.0.join("capture.pcapng")
    }

    pub fn dissector(&self) -> PathBuf {
        self.0.join("caravan.lua")
    }

    pub fn network_history(&self) -> PathBuf {
        self.0.join("network.jsonl")
    }

    pub fn host(&self, name: &str) -> PathBuf {
        self.hosts().join(name)
    }

    pub fn history(&self, host: &str, life: u32) -> PathBuf {
        self.host(host).join(format!("history-{life}.jsonl"))
    }

    pub fn store(&self, host: &str) -> PathBuf {
        self.host(host).join("store.sqlite")
    }

    pub fn log(&self, host: &str) -> PathBuf {
        self.host(host).join("node.log")
    }

    pub fn command_output(&self, host: &str, index: usize) -> PathBuf {
        self.host(host).join(format!("command-{index}.out"))
    }

    pub fn probe_output(&self, host: &str, index: usize) -> PathBuf {
        self.host(host).join(format!("ready-{index}.out"))
    }

    fn hosts(&self) -> PathBuf {
        self.0.join("hosts")
    }

    pub fn manifest(&self) -> PathBuf {
        self.0.join("run.json")
    }
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let text = serde_json::to_string_pretty(value).map_err(at(path))?;
    replace(path, &(text + "\n"))
}

/// A kill leaves the old text or the new.
pub(crate) fn replace(path: &Path, text: &str) -> Result<(), Error> {
    let partial = path.with_added_extension("partial");
    fs::write(&partial, text).and_then(|()| fs::rename(&partial, path)).map_err(at(path))
}
