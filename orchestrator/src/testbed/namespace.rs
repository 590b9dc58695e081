//! Network namespaces that have no name, and last as long as a descriptor or a process holds them.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use nix::sched::{CloneFlags, setns, unshare};

use super::error::{Attempt, Error};

pub(super) struct Namespace(File);

impl Namespace {
    /// The one that this thread is in, prepared for interfaces that send nothing of their own accord.
    pub(super) fn adopt() -> Result<Self, Error> {
        // This setting belongs to the namespace, not to the machine. IPv6 would announce each new interface.
        match fs::write("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1") {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            written => written.attempt("turn IPv6 off in a namespace")?,
        }
        File::open("/proc/thread-self/ns/net").map(Self).attempt("hold a network namespace")
    }

    /// Makes a new one, and leaves this thread in it.
    pub(super) fn create() -> Result<Self, Error> {
        unshare(CloneFlags::CLONE_NEWNET).attempt("create a network namespace (see sysctl user.max_net_namespaces)")?;
        Self::adopt()
    }

    /// Moves this thread, and so the sockets and processes that it goes on to make.
    pub(super) fn enter(&self) -> Result<(), Error> {
        setns(&self.0, CloneFlags::CLONE_NEWNET).attempt("enter a network namespace")
    }
}

impl AsFd for Namespace {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
