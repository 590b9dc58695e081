//! Starts a process for each run, as many at once as is right, and stores what each finds.

use std::fs::{self, File};
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::Value;
use signal_hook::iterator::Signals;

use super::store::{EXECUTABLE, Workshop};
use super::{Error, Job, Shard, Store, Sweep};
use crate::folder::{Exit, Folder, at};
use crate::scenario::Driver;
use crate::testbed::load;
use crate::{interrupt, sys};

/// Once this many runs have ended with no verdict, no more are started.
const MOST_FAILURES: usize = 10;
/// The kernel takes up to about this many times as long to free a network as it took to build.
const FREEING: f64 = 8.0;
/// Whoever has bound this abstract socket may do a real run. It is no file, and goes with its process.
const TURN: &str = "caravan-sweep";

/// Which runs' folders stay.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Keep {
    None,
    /// Those that do not pass
    Doubtful,
    All,
}

pub(crate) struct Runner<'a> {
    pub(crate) sweep: &'a Sweep,
    pub(crate) store: &'a Store<'a>,
    pub(crate) shard: Shard,
    pub(crate) at_once: usize,
    pub(crate) keep: Keep,
}

/// It is killed if it is dropped.
struct Running {
    job: Job,
    child: Child,
    folder: Folder,
    log: PathBuf,
}

impl Runner<'_> {
    /// Returns the runs that ended with no verdict, each with its cause. `progress` is told how many are done.
    pub(crate) fn run(&self, jobs: &[Job], mut progress: impl FnMut(Progress)) -> Result<Vec<(Job, String)>, Error> {
        let watched = interrupt::signals().chain([Signal::SIGCHLD]).map(|signal| signal as i32);
        let mut signals = Signals::new(watched).map_err(system("handle signals"))?;
        let (workshop, is_real) = (self.store.workshop(self.shard)?, self.sweep.grid.driver == Driver::Run);
        let (mut waiting, mut running, mut failures) = (jobs.iter().peekable(), Vec::new(), Vec::new());
        let mut turn = None;
        loop {
            let has_next = waiting.peek().is_some() && failures.len() < MOST_FAILURES;
            if is_real && has_next && turn.is_none() {
                turn = take_turn().map_err(system("take turns with other sweeps"))?;
            }
            let is_held = is_real && turn.is_none();
            let room = if has_next && !is_held { self.at_once - running.len() } else { 0 };
            for &job in waiting.by_ref().take(room) {
                running.push(self.start(job, &workshop)?);
            }
            if running.is_empty() && !has_next {
                return Ok(failures);
            }
            progress(Progress { done: jobs.len() - waiting.len() - running.len(), is_held });

            let mut arrived = if is_held { signals.pending() } else { signals.wait() };
            if arrived.any(|signal| signal != Signal::SIGCHLD as i32) {
                return Ok(failures);
            }
            for mut run in std::mem::take(&mut running) {
                match run.child.try_wait().map_err(system("wait for a run"))? {
                    None => running.push(run),
                    Some(status) => {
                        failures.extend(self.finish(&run, status)?.err().map(|cause| (run.job, cause)));
                        turn = None;
                    }
                }
            }
        }
    }

    fn start(&self, job: Job, workshop: &Workshop) -> Result<Running, Error> {
        let path = workshop.path.join(self.store.name(job));
        let log = path.with_extension("log");
        // A sweep that was killed may have left it.
        let _ = fs::remove_dir_all(&path);
        let mut command = Command::new(EXECUTABLE);
        command.arg0("caravan").arg(self.sweep.grid.driver.name()).args(self.sweep.arguments(job));
        command.arg("--out").arg(&path).args((self.keep != Keep::All).then_some("--no-report"));
        command.arg("--").arg(&self.sweep.grid.scenario);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log).map_err(at(&log))?);
        // In a group of its own, Ctrl-C cannot make it end early with a verdict on half a run.
        let child = sys::tie_to_parent(&mut command).process_group(0).spawn().map_err(system("start a run"))?;
        Ok(Running { job, child, folder: Folder::at(path), log })
    }

    fn finish(&self, run: &Running, status: ExitStatus) -> Result<Result<(), String>, Error> {
        self.sweep.require_unchanged()?;
        let read = fs::read(run.folder.summary()).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let Some(summary) = read.filter(|_| matches!(status.code(), Some(0 | 1 | 3))) else {
            let log = fs::read_to_string(&run.log).unwrap_or_default();
            let said = log.split_once("error: ").map(|(_, cause)| cause.trim().to_owned());
            return Ok(Err(said.unwrap_or_else(|| format!("it {}. {}", Exit::from(status), log.trim()))));
        };
        if summary["ending"] == "interrupted" {
            return Ok(Err("it was interrupted".to_owned()));
        }
        if self.keep == Keep::All || (self.keep == Keep::Doubtful && !status.success()) {
            let kept = self.store.run_folder(run.job);
            let _ = fs::remove_dir_all(&kept);
            fs::create_dir_all(&kept).and_then(|()| fs::rename(run.folder.path(), &kept)).map_err(at(&kept))?;
        }
        let freed_by = Instant::now() + Duration::from_secs_f64(FREEING * summary["setup_s"].as_f64().unwrap_or(0.0));
        self.store.put(run.job, summary)?;
        while Instant::now() < freed_by && !load::is_quiet() {}
        Ok(Ok(()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub(crate) done: usize,
    /// Another sweep is doing a real run.
    pub(crate) is_held: bool,
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ =
            (self.child.kill(), self.child.wait(), fs::remove_dir_all(self.folder.path()), fs::remove_file(&self.log));
    }
}

/// If it is not to be had, this waits a moment.
fn take_turn() -> io::Result<Option<UnixDatagram>> {
    match UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(TURN)?) {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
            std::thread::sleep(Duration::from_millis(100));
            Ok(None)
        }
        bound => bound.map(Some),
    }
}

fn system(what: &'static str) -> impl Fn(io::Error) -> Error {
    move |cause| Error::System { what, cause }
}
