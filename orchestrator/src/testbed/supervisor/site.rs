//! Where a run's processes are started.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};

use caravan_core::HostId;
use nix::unistd::Pid;

use crate::folder::Folder;
use crate::scenario::{Record, Scenario};
use crate::sys;
use crate::testbed::error::{Attempt, Error};
use crate::testbed::namespace::Namespace;
use crate::testbed::sandbox::HOSTS_FILE;

const CROWD: f64 = 16.0;

pub(in crate::testbed) struct Site<'a> {
    pub(in crate::testbed) scenario: &'a Scenario,
    /// By its full path.
    pub(in crate::testbed) folder: Folder,
    pub(in crate::testbed) namespaces: Vec<Namespace>,
    pub(in crate::testbed) private: PathBuf,
    pub(in crate::testbed) log_filter: &'a str,
}

impl Site<'_> {
    /// Puts Caravan's own programs, and the hosts' names, where hosts find them.
    pub(super) fn furnish(&self) -> Result<(), Error> {
        let link = |name| symlink("/proc/1/exe", self.programs().join(name));
        fs::create_dir(self.programs())
            .and_then(|()| ["caravan", caravan_node::cli::NAME].into_iter().try_for_each(link))
            .attempt("link caravan-node")?;
        let table = self.scenario.hosts.table(self.scenario.ip.v6);
        fs::write(self.private.join(HOSTS_FILE), table).attempt("write the hosts' /etc/hosts")
    }

    pub(super) fn programs(&self) -> PathBuf {
        self.private.join("bin")
    }

    /// The node's, for applications.
    pub(super) fn socket(&self, host: HostId) -> PathBuf {
        self.private.join(format!("node-{host}.socket"))
    }

    /// Where the host's node writes its TLS secrets, if there is a node and a capture.
    pub(in crate::testbed) fn key_log(&self, host: HostId) -> Option<PathBuf> {
        let is_read = self.scenario.protocols.is_some() && self.scenario.capture.record != Record::Off;
        is_read.then(|| self.private.join(format!("keys-{host}.log")))
    }

    /// Moves a thread that can be thrown away into the host's network namespace.
    pub(super) fn enter(&self, host: HostId) -> Result<(), Error> {
        self.namespaces[host.index()].enter()
    }

    /// To be called once by each thread that starts hosts' processes. However many hosts are busy, they then weigh no
    /// more with the scheduler than [`CROWD`] would, and links still change on time.
    pub(super) fn give_way(&self) {
        // Each step of niceness takes a fifth off a process's weight.
        sys::be_nicer((self.scenario.hosts.count() as f64 / CROWD).log(1.25).clamp(0.0, 19.0) as i32);
    }

    /// A process group of its own keeps the terminal's Ctrl-C away.
    pub(super) fn spawn(&self, command: &mut Command, host: HostId) -> Result<(Pid, Child), Error> {
        let name = self.scenario.hosts.name(host);
        let child = command.process_group(0).spawn().attempt(format_args!("start a process on host {name}"))?;
        Ok((Pid::from_raw(child.id() as i32), child))
    }
}
