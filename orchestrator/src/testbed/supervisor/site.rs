//! Where a run's processes are started.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};

use caravan_core::HostId;
use nix::unistd::Pid;

use crate::folder::Folder;
use crate::scenario::Scenario;
use crate::testbed::error::{Attempt, Error};
use crate::testbed::network::Namespaces;
use crate::testbed::sandbox::HOSTS_FILE;

pub(in crate::testbed) struct Site<'a> {
    pub(in crate::testbed) scenario: &'a Scenario,
    /// By its full path.
    pub(in crate::testbed) folder: Folder,
    pub(in crate::testbed) namespaces: Namespaces,
    pub(in crate::testbed) private: PathBuf,
    /// Where nodes log their TLS secrets, if there is a capture.
    pub(in crate::testbed) key_log: Option<PathBuf>,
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

    /// A process group of its own keeps the terminal's Ctrl-C away.
    pub(super) fn spawn(&self, command: &mut Command, host: HostId) -> Result<(Pid, Child), Error> {
        let name = self.scenario.hosts.name(host);
        let child = command.process_group(0).spawn().attempt(format_args!("start a process on host {name}"))?;
        Ok((Pid::from_raw(child.id() as i32), child))
    }
}
