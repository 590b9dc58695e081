//! Namespaces that have no name, and last as long as a descriptor or a process holds them.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use nix::sched::{CloneFlags, setns, unshare};
use nix::unistd::Pid;

use super::error::{Attempt, Error};

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Net,
    Mount,
    /// The host's name.
    Uts,
}

impl Kind {
    /// As in /proc/PID/ns.
    pub(super) fn name(self) -> &'static str {
        ["net", "mnt", "uts"][self as usize]
    }

    fn flag(self) -> CloneFlags {
        [CloneFlags::CLONE_NEWNET, CloneFlags::CLONE_NEWNS, CloneFlags::CLONE_NEWUTS][self as usize]
    }

    /// The [`Namespace::id`] of the one that a process is in. A process that has ended is in none.
    pub(super) fn of(self, process: Pid) -> Option<u64> {
        let of_task = |task: PathBuf| fs::metadata(task.join("ns").join(self.name())).ok().map(|found| found.ino());
        // Its first thread may have ended before the others.
        let others =
            || fs::read_dir(format!("/proc/{process}/task")).ok()?.flatten().find_map(|task| of_task(task.path()));
        of_task(format!("/proc/{process}").into()).or_else(others)
    }
}

pub(super) struct Namespace(File, Kind);

impl Namespace {
    /// The one that this thread is in.
    pub(super) fn current(kind: Kind) -> Result<Self, Error> {
        Ok(Self(File::open(format!("/proc/thread-self/ns/{}", kind.name())).attempt("hold a namespace")?, kind))
    }

    /// Makes a new one, and leaves this thread in it.
    pub(super) fn create(kind: Kind) -> Result<Self, Error> {
        let name = kind.name();
        unshare(kind.flag()).attempt(format_args!("create a namespace (see sysctl user.max_{name}_namespaces)"))?;
        Self::current(kind)
    }

    /// Moves this thread, and so the sockets and processes that it goes on to make.
    pub(super) fn enter(&self) -> Result<(), Error> {
        if let Kind::Mount = self.1 {
            unshare(CloneFlags::CLONE_FS).attempt("give a thread a root of its own")?;
        }
        setns(&self.0, self.1.flag()).attempt("enter a namespace")
    }

    pub(super) fn id(&self) -> io::Result<u64> {
        self.0.metadata().map(|namespace| namespace.ino())
    }
}

impl AsFd for Namespace {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
