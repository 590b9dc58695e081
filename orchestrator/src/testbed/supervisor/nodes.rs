//! The hosts' nodes: their keys and settings, and their processes from one life to the next.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};

use caravan_core::HostId;
use caravan_node::clock::Clock;
use caravan_node::{Address, Network, credentials};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Site;
use crate::scenario::Protocols;
use crate::testbed::error::{Attempt, Error};
use crate::{hosts, sys, worker};

/// The dissector knows these too.
const QUIC_PORT: u16 = 7700;
const BEACON_PORT: u16 = 7701;

pub(super) struct Nodes<'a> {
    site: &'a Site<'a>,
    /// Each host's latest. There are none if the scenario has no protocol.
    lives: Vec<Life>,
    running: HashMap<Pid, HostId>,
}

struct Life {
    process: Pid,
    /// How many came before it.
    number: u32,
    /// Until it has been seen to say that it is ready, and until it has been told when the run began.
    stdout: Option<ChildStdout>,
    stdin: Option<ChildStdin>,
}

impl<'a> Nodes<'a> {
    /// Starts every node that the scenario needs, and waits until all are ready. They then wait for [`Self::release`].
    pub(super) fn start(site: &'a Site<'a>) -> Result<Self, Error> {
        let mut nodes = Self { site, lives: Vec::new(), running: HashMap::new() };
        let (Some(protocols), hosts) = (&site.scenario.protocols, &site.scenario.hosts) else { return Ok(nodes) };
        credentials::issue(&site.private, hosts.count())?;
        let network = serde_json::to_vec(&nodes.describe(protocols)).expect("a network is plain data");
        fs::write(site.private.join("network.json"), network).attempt("describe the network to its nodes")?;
        for (&host, script) in protocols.compacts.iter().flat_map(|tiers| &tiers.scripts) {
            let script = serde_json::to_vec(&**script).expect("a script is plain data");
            fs::write(nodes.script(host), script).attempt("give a node its script")?;
        }

        nodes.lives = nodes.spawn(hosts.ids().map(|host| (host, 0)).collect())?;
        if let Some(host) = hosts.ids().find(|host| !nodes.lives[host.index()].await_ready()) {
            let host = hosts.name(host).to_owned();
            let log = fs::read_to_string(site.folder.log(&host)).unwrap_or_default().trim().to_owned();
            return Err(Error::NodeStart { host, log });
        }
        Ok(nodes)
    }

    pub(super) fn release(&mut self, clock: Clock) {
        self.lives.iter_mut().for_each(|life| life.release(clock));
    }

    /// Starts the hosts' next lives, and does not wait for them.
    pub(super) fn restart(&mut self, hosts: &[HostId], clock: Clock) -> Result<(), Error> {
        let next = hosts.iter().filter_map(|&host| Some((host, self.lives.get(host.index())?.number + 1)));
        for (mut life, host) in self.spawn(next.collect())?.into_iter().zip(hosts) {
            life.release(clock);
            self.lives[host.index()] = life;
        }
        Ok(())
    }

    /// Waits until they are ready, since before that they have neither a history nor handlers for signals.
    pub(super) fn signal(&mut self, hosts: &[HostId], signal: Signal) -> Result<(), Error> {
        hosts.iter().for_each(|host| _ = self.lives.get_mut(host.index()).map(Life::await_ready));
        let mut lives = hosts.iter().filter_map(|host| self.lives.get(host.index()));
        lives.try_for_each(|life| kill(life.process, signal)).attempt("signal a node")
    }

    /// Waits for those that have been killed.
    pub(super) fn collect(&mut self, hosts: &[HostId]) -> Result<(), Error> {
        for life in hosts.iter().filter_map(|host| self.lives.get(host.index())) {
            self.running.remove(&life.process);
            sys::reap(Some(life.process)).attempt("crash a node")?;
        }
        Ok(())
    }

    pub(super) fn await_all_ready(&mut self) {
        self.lives.iter_mut().for_each(|life| _ = life.await_ready());
    }

    pub(super) fn has(&self, process: Pid) -> bool {
        self.running.contains_key(&process)
    }

    pub(super) fn are_gone(&self) -> bool {
        self.running.is_empty()
    }

    /// If the process that has ended was a node, says whose.
    pub(super) fn forget(&mut self, process: Pid) -> Option<HostId> {
        self.running.remove(&process)
    }

    fn script(&self, host: HostId) -> PathBuf {
        self.site.private.join(format!("script-{host}.json"))
    }

    fn describe(&self, protocols: &Protocols) -> Network {
        let all = &self.site.scenario.hosts;
        let address =
            |host| Address { name: all.name(host).to_owned(), quic: (hosts::address(host), QUIC_PORT).into() };
        Network {
            hosts: all.ids().map(address).collect(),
            beacons: (hosts::BROADCAST, BEACON_PORT).into(),
            initial_rtt: protocols.round_trip,
            hold_limit: protocols.hold_limit,
            tolerance: Some(self.site.scenario.tolerance),
            protocols: protocols.config.clone(),
            compacts: protocols.compacts.as_ref().map(|tiers| (*tiers.config).clone()),
        }
    }

    /// Starts the lives with these numbers.
    fn spawn(&mut self, wanted: Vec<(HostId, u32)>) -> Result<Vec<Life>, Error> {
        let lives = worker::in_parallel(&wanted, |&(host, number), done| {
            if done == 0 {
                self.site.give_way();
            }
            self.site.enter(host).and_then(|()| self.spawn_here(host, number))
        })?;
        self.running.extend(lives.iter().zip(wanted).map(|(life, (host, _))| (life.process, host)));
        Ok(lives)
    }

    fn spawn_here(&self, host: HostId, number: u32) -> Result<Life, Error> {
        let (site, folder, name) = (self.site, &self.site.folder, self.site.scenario.hosts.name(host));
        let mut node = Command::new(site.programs().join(caravan_node::cli::NAME));
        node.arg("supervised").arg(site.private.join("network.json"));
        node.args(["--host", name, "--life", &number.to_string()]);
        let paths = [
            ("--credentials", Some(site.private.clone())),
            ("--socket", Some(site.socket(host))),
            ("--history", Some(folder.history(name, number))),
            ("--store", Some(folder.store(name))),
            (
                "--script",
                site.scenario.tiers().filter(|tiers| tiers.scripts.contains_key(&host)).map(|_| self.script(host)),
            ),
            ("--key-log", site.key_log(host)),
        ];
        for (option, path) in paths.into_iter().filter_map(|(option, path)| Some((option, path?))) {
            node.arg(option).arg(path);
        }
        let log = File::options().append(true).create(true).open(folder.log(name)).attempt("open a node's log")?;
        node.env("RUST_LOG", site.log_filter).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        let (process, child) = site.spawn(&mut node, host)?;
        Ok(Life { process, number, stdout: child.stdout, stdin: child.stdin })
    }
}

impl Life {
    /// Says whether it got that far.
    fn await_ready(&mut self) -> bool {
        self.stdout.take().is_none_or(|mut stdout| stdout.read_exact(&mut [0]).is_ok())
    }

    fn release(&mut self, clock: Clock) {
        // This fails only if the node has died, which is recorded when it is reaped.
        let _ = self.stdin.take().map(|mut stdin| stdin.write_all(format!("{}\n", clock.epoch()).as_bytes()));
    }
}
