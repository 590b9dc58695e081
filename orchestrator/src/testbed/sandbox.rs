//! The namespaces that the orchestrator itself lives in, which are why it needs no root and leaves nothing behind.
//!
//! It becomes the first process of a PID namespace, and dies with the process that the user started. However either
//! ends, the kernel then kills every host's processes, and frees the anonymous namespaces that only they held.

use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd};
use std::path::PathBuf;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, close, getegid, geteuid};
use signal_hook::iterator::Signals;

use super::error::{Attempt, Error};
use crate::{interrupt, sys};

const REMEDY: &str = "It takes root with all its capabilities, or user namespaces for ordinary users:
  Ubuntu 24.04 and later: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
  elsewhere:              sudo sysctl user.max_user_namespaces=1000 kernel.unprivileged_userns_clone=1
  Docker:                 docker run --init --cap-add SYS_ADMIN --cap-add NET_ADMIN --security-opt apparmor=unconfined";

const CAP_NET_ADMIN: u32 = 12;

/// A host's three namespaces, its netlink socket, and three pipes to its node, of which two close as it starts.
pub const FILES_PER_HOST: usize = 6;

/// The file in the private folder that is also /etc/hosts.
pub(super) const HOSTS_FILE: &str = "hosts";

/// Proof that the process is inside. Its network namespace is the medium's.
pub struct Sandbox {
    /// Whether a user namespace stands in for root.
    pub rootless: bool,
    /// A file system in memory that is mounted nowhere.
    private: File,
    pub(super) signals: Signals,
}

impl Sandbox {
    /// Returns only in a new process. The calling one, which must have no threads, stays outside: it passes interrupts
    /// on, and exits with the new one's status.
    pub fn enter() -> Result<Self, Error> {
        let rootless = isolate().map_err(|error| error.with_remedy(REMEDY))?;

        // Held back until each side is ready for them: a namespace's first process loses those it has no handler for.
        let watched = SigSet::from_iter(interrupt::signals().chain([Signal::SIGCHLD]));
        watched.thread_block().attempt("block signals")?;
        let (lifeline, held_outside) = std::io::pipe().attempt("make a pipe")?;
        if let ForkResult::Parent { child } = sys::fork().attempt("start the orchestrator's process")? {
            std::process::exit(stand_by(child, &watched).attempt("wait for the orchestrator's process")?);
        }
        drop(held_outside);
        set_pdeathsig(Signal::SIGKILL).attempt("tie the testbed to its parent")?;
        if poll(&mut [PollFd::new(lifeline.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1) {
            // The parent died before the line above could take effect.
            std::process::exit(2);
        }
        let signals = Signals::new(watched.iter().map(|signal| signal as i32)).attempt("handle signals")?;
        watched.thread_unblock().attempt("unblock signals")?;

        let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE).attempt("read the limit on open files")?;
        setrlimit(Resource::RLIMIT_NOFILE, hard, hard).attempt("raise the limit on open files")?;
        let private = mount_file_systems().map_err(|error| error.with_remedy(REMEDY))?;
        Ok(Self { rootless, private, signals })
    }

    /// To be called before there are threads. With them, the kernel pauses for some 15 ms each time that it doubles the
    /// table of open files.
    pub(super) fn make_room_for(&self, hosts: usize) {
        let limit = getrlimit(Resource::RLIMIT_NOFILE).map_or(1024, |(soft, _)| soft);
        let highest = ((FILES_PER_HOST * hosts + 64) as u64).min(limit - 1) as i32;
        // If it fails, only time is lost.
        let _ = fcntl(&self.private, FcntlArg::F_DUPFD_CLOEXEC(highest)).map(close);
    }

    /// A folder for keys and sockets that only the run's own processes can reach, and that ends with them.
    pub(super) fn private_folder(&self) -> PathBuf {
        format!("/proc/1/fd/{}", self.private.as_raw_fd()).into()
    }
}

/// Says whether it took a user namespace.
fn isolate() -> Result<bool, Error> {
    let flags = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWNET;
    let (user, group) = (geteuid(), getegid());
    let privileged = unshare(flags);
    let rootless = privileged == Err(Errno::EPERM);
    if rootless {
        unshare(flags | CloneFlags::CLONE_NEWUSER).attempt("create a user namespace")?;
        let maps =
            [("setgroups", "deny".into()), ("uid_map", format!("0 {user} 1")), ("gid_map", format!("0 {group} 1"))];
        for (file, text) in maps {
            fs::write(format!("/proc/self/{file}"), text).attempt("become root of the user namespace")?;
        }
    } else {
        privileged.attempt("create namespaces")?;
        // A container's root may be able to make a network namespace, and yet not to change it.
        if sys::own_mask("CapEff:").is_some_and(|mask| mask & 1 << CAP_NET_ADMIN == 0) {
            return Err(Errno::EPERM).attempt("set up links without CAP_NET_ADMIN");
        }
    }
    let flags = MsFlags::MS_REC | MsFlags::MS_SLAVE;
    mount(None::<&str>, "/", None::<&str>, flags, None::<&str>).attempt("keep mounts to the testbed")?;
    Ok(rootless)
}

fn stand_by(child: Pid, watched: &SigSet) -> nix::Result<i32> {
    // A run in real time cannot be paused, and Ctrl-Z would only make it seem so.
    SigSet::from(Signal::SIGTSTP).thread_block()?;
    loop {
        match watched.wait()? {
            Signal::SIGCHLD => match waitpid(child, Some(WaitPidFlag::WNOHANG))? {
                WaitStatus::Exited(_, code) => return Ok(code),
                WaitStatus::Signaled(_, signal, _) => return Ok(128 + signal as i32),
                _ => {}
            },
            signal => kill(child, signal)?,
        }
    }
}

/// Mounts the PID namespace's own /proc, and returns the private folder.
fn mount_file_systems() -> Result<File, Error> {
    // /proc lends its mount point for a moment, so that nothing of the user's is hidden or created.
    mount(Some("tmpfs"), "/proc", Some("tmpfs"), MsFlags::empty(), Some("mode=700")).attempt("mount a tmpfs")?;
    let private = File::open("/proc").attempt("open the private folder")?;
    // Empty for now. It can be mounted only while its file system is.
    let names = PathBuf::from("/proc").join(HOSTS_FILE);
    fs::write(&names, "").attempt("make a hosts file")?;
    if let Err(error) = mount(Some(&names), "/etc/hosts", None::<&str>, MsFlags::MS_BIND, None::<&str>) {
        tracing::warn!(%error, "cannot cover /etc/hosts, so hosts will not know each other's names");
    }
    umount2("/proc", MntFlags::MNT_DETACH).attempt("detach the private folder")?;
    mount_proc().attempt("mount /proc").map(|()| private)
}

pub(super) fn mount_proc() -> nix::Result<()> {
    let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    mount(Some("proc"), "/proc", Some("proc"), flags, None::<&str>)
}
