//! What a host's programs have of their own besides the network: a name, /run and /sys.
//!
//! It is made when the first of them starts. The name's namespace is also how they are found again, however they have
//! forked and whatever groups and sessions they have made.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::mount::{MsFlags, mount};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, sethostname};

use super::error::{Attempt, Error};
use super::namespace::{Kind, Namespace};

const RUN: &str = "/run";
const LONGEST_HOSTNAME: usize = 64;
/// A process that is stuck in the kernel can outlast SIGKILL, but runs no more of its own code.
const DYING: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Interior {
    name: Option<Namespace>,
    /// These last for one life.
    mounts: Option<Namespace>,
}

impl Interior {
    /// Moves this thread, which must be in the host's network namespace and is of no other use afterwards. What is
    /// `needed` stays in sight even if it is under the machine's /run.
    pub(super) fn enter(&mut self, name: &str, needed: &[PathBuf]) -> Result<(), Error> {
        if let Some(namespace) = &self.name {
            namespace.enter()?;
        } else {
            self.name = Some(Namespace::create(Kind::Uts)?);
            sethostname(&name[..name.floor_char_boundary(LONGEST_HOSTNAME)]).attempt("name a host")?;
        }
        if let Some(namespace) = &self.mounts {
            return namespace.enter();
        }
        let mounts = Namespace::create(Kind::Mount)?;
        // A container that hides part of /sys allows no new one, and most programs do without.
        if let Err(error) = mount(Some("sysfs"), "/sys", Some("sysfs"), MsFlags::empty(), None::<&str>) {
            tracing::warn!(host = name, %error, "the host's /sys/class/net will show the machine's interfaces");
        }
        mount_run(needed).attempt("give a host its own /run")?;
        self.mounts = Some(mounts);
        Ok(())
    }

    /// Sends the signal to each of the host's programs, and to any that one forks meanwhile. `nodes` are not looked at.
    pub(super) fn signal(&self, signal: Signal, nodes: impl Fn(Pid) -> bool) -> Result<HashSet<Pid>, Error> {
        let mut struck = HashSet::new();
        let Some(id) = self.name.as_ref().map(Namespace::id).transpose().attempt("find a host's processes")? else {
            return Ok(struck);
        };
        loop {
            let before = struck.len();
            for process in processes()?.filter(|&process| !nodes(process) && Kind::Uts.of(process) == Some(id)) {
                if struck.insert(process) {
                    // It may have ended by itself just now.
                    let _ = kill(process, signal);
                }
            }
            if struck.len() == before {
                return Ok(struck);
            }
        }
    }

    /// Kills the host's programs and empties its /run, as a loss of power would.
    pub(super) fn crash(&mut self, nodes: impl Fn(Pid) -> bool) -> Result<(), Error> {
        let (mut dying, since) = (self.signal(Signal::SIGKILL, nodes)?, Instant::now());
        while !dying.is_empty() && since.elapsed() < DYING {
            std::thread::sleep(Duration::from_micros(200));
            dying.retain(|&process| is_alive(process));
        }
        self.mounts = None;
        Ok(())
    }
}

/// Those in the testbed, apart from the orchestrator.
pub(super) fn processes() -> Result<impl Iterator<Item = Pid>, Error> {
    let entries = fs::read_dir("/proc").attempt("list the hosts' processes")?.flatten();
    Ok(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|&id| id != 1).map(Pid::from_raw))
}

pub(super) fn is_alive(process: Pid) -> bool {
    Kind::Uts.of(process).is_some()
}

fn mount_run(needed: &[PathBuf]) -> std::io::Result<()> {
    let hidden = needed.iter().filter(|path| path.starts_with(RUN) && *path != Path::new(RUN));
    let hidden: Vec<_> = hidden.filter_map(|path| Some((path, File::open(path).ok()?))).collect();
    mount(Some("tmpfs"), RUN, Some("tmpfs"), MsFlags::MS_NOSUID | MsFlags::MS_NODEV, Some("mode=755"))?;
    fs::create_dir(Path::new(RUN).join("lock"))?;
    for (path, folder) in hidden {
        fs::create_dir_all(path)?;
        let source = format!("/proc/self/fd/{}", folder.as_raw_fd());
        mount(Some(&*source), path, None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)?;
    }
    Ok(())
}
