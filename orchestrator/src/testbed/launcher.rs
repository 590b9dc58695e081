//! Starts processes on hosts: their nodes, and the scenario's commands.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use caravan_core::HostId;
use caravan_node::clock::Clock;
use caravan_node::{Address, Network, SOCKET_VARIABLE, credentials};
use nix::unistd::Pid;

use super::error::{Attempt, Error};
use super::network::Namespaces;
use crate::folder::Folder;
use crate::hosts;
use crate::scenario::{Protocols, Scenario};

/// The dissector knows these too.
const QUIC_PORT: u16 = 7700;
const BEACON_PORT: u16 = 7701;

pub(super) struct Launcher<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) folder: &'a Folder,
    pub(super) namespaces: Namespaces,
    pub(super) private: PathBuf,
    /// Where nodes log their TLS secrets, if there is a capture.
    pub(super) key_log: Option<PathBuf>,
    pub(super) log_filter: &'a str,
}

/// A node that has been started, and does nothing until it is told when the run began.
pub(super) struct Waiting {
    host: HostId,
    process: Child,
}

impl Launcher<'_> {
    /// Puts `caravan-node` where hosts find it, then starts every node that the scenario needs and waits until all
    /// are ready.
    pub(super) fn prepare(&self) -> Result<Vec<Waiting>, Error> {
        fs::create_dir(self.programs())
            .and_then(|()| symlink("/proc/1/exe", self.node()))
            .attempt("link caravan-node")?;
        let Some(protocols) = &self.scenario.protocols else { return Ok(Vec::new()) };
        credentials::issue(&self.private, self.scenario.hosts.count())?;
        let network = serde_json::to_vec(&self.describe(protocols)).expect("a network is plain data");
        fs::write(self.private.join("network.json"), network).attempt("describe the network to its nodes")?;
        for (&host, script) in protocols.compacts.iter().flat_map(|tiers| &tiers.scripts) {
            let script = serde_json::to_vec(&**script).expect("a script is plain data");
            fs::write(self.script(host), script).attempt("give a node its script")?;
        }

        let mut nodes =
            self.scenario.hosts.ids().map(|host| self.start_node(host, 0)).collect::<Result<Vec<_>, _>>()?;
        nodes.iter_mut().try_for_each(|node| self.await_ready(node))?;
        Ok(nodes)
    }

    /// Starts a host's next life, and waits until it is ready.
    pub(super) fn restart_node(&self, host: HostId, life: u32) -> Result<Waiting, Error> {
        let mut node = self.start_node(host, life)?;
        self.await_ready(&mut node).map(|()| node)
    }

    pub(super) fn start_command(&self, index: usize) -> Result<Pid, Error> {
        let command = &self.scenario.commands[index];
        let name = self.scenario.hosts.name(command.host);
        let output = self.folder.create(&self.folder.command_output(name, command.number))?;
        let mut path = OsString::from(self.programs());
        // Tools such as ip and tc are in sbin, and on a host everyone may use them.
        path.extend([
            ":".into(),
            std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into()),
            ":/usr/sbin:/sbin".into(),
        ]);

        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", "--", &command.script])
            .current_dir(&self.scenario.workdir)
            .env("PATH", path)
            .env(SOCKET_VARIABLE, self.socket(command.host))
            .env("CARAVAN_HOST", name)
            .env("CARAVAN_ADDR", hosts::address(command.host).to_string())
            .env("CARAVAN_HOST_DIR", std::path::absolute(self.folder.host(name)).attempt("find the run folder")?)
            .stdin(Stdio::null())
            .stderr(output.try_clone().attempt("share a command's output file")?)
            .stdout(output);
        Ok(pid(&self.namespaces.fully_within(command.host, || spawn(&mut shell, name))??))
    }

    fn programs(&self) -> PathBuf {
        self.private.join("bin")
    }

    fn node(&self) -> PathBuf {
        self.programs().join(caravan_node::cli::NAME)
    }

    fn socket(&self, host: HostId) -> PathBuf {
        self.private.join(format!("node-{host}.socket"))
    }

    fn script(&self, host: HostId) -> PathBuf {
        self.private.join(format!("script-{host}.json"))
    }

    fn describe(&self, protocols: &Protocols) -> Network {
        let all = &self.scenario.hosts;
        let address =
            |host| Address { name: all.name(host).to_owned(), quic: (hosts::address(host), QUIC_PORT).into() };
        Network {
            hosts: all.ids().map(address).collect(),
            beacons: (hosts::BROADCAST, BEACON_PORT).into(),
            initial_rtt: protocols.round_trip,
            hold_limit: protocols.hold_limit,
            protocols: protocols.config.clone(),
            compacts: protocols.compacts.as_ref().map(|tiers| (*tiers.config).clone()),
        }
    }

    fn start_node(&self, host: HostId, life: u32) -> Result<Waiting, Error> {
        let name = self.scenario.hosts.name(host);
        let mut node = Command::new(self.node());
        node.arg("run").arg(self.private.join("network.json")).args(["--host", name, "--supervised"]);
        node.arg("--credentials")
            .arg(&self.private)
            .arg("--socket")
            .arg(self.socket(host))
            .args(["--life", &life.to_string()]);
        for (option, path) in [("--history", self.folder.history(name, life)), ("--store", self.folder.store(name))] {
            node.arg(option).arg(std::path::absolute(path).attempt("find the run folder")?);
        }
        if self.scenario.tiers().is_some_and(|tiers| tiers.scripts.contains_key(&host)) {
            node.arg("--script").arg(self.script(host));
        }
        if let Some(key_log) = &self.key_log {
            node.arg("--key-log").arg(key_log);
        }
        let log = File::options().append(true).create(true).open(self.folder.log(name)).attempt("open a node's log")?;
        node.env("RUST_LOG", self.log_filter).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        Ok(Waiting { host, process: self.namespaces.within(host, || spawn(&mut node, name))?? })
    }

    fn await_ready(&self, node: &mut Waiting) -> Result<(), Error> {
        node.process.stdout.take().expect("piped").read_exact(&mut [0]).map_err(|_| {
            let host = self.scenario.hosts.name(node.host).to_owned();
            let log = fs::read_to_string(self.folder.log(&host)).unwrap_or_default().trim().to_owned();
            Error::NodeStart { host, log }
        })
    }
}

/// A process group of its own keeps the terminal's Ctrl-C away, and lets a command be ended with its children.
fn spawn(command: &mut Command, host: &str) -> Result<Child, Error> {
    command.process_group(0).spawn().attempt(format_args!("start a process on host {host}"))
}

impl Waiting {
    pub(super) fn release(mut self, clock: Clock) -> (Pid, HostId) {
        // This fails only if the node has died, which is recorded when it is reaped.
        let _ = self.process.stdin.take().expect("piped").write_all(format!("{}\n", clock.epoch()).as_bytes());
        (pid(&self.process), self.host)
    }
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id() as i32)
}
