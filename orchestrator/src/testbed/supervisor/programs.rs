//! Starts users' programs on hosts, and lets those from outside in.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use caravan_core::HostId;
use caravan_node::SOCKET_VARIABLE;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::Site;
use crate::testbed::control::{COMMAND_VARIABLE, Entrance, search_path};
use crate::testbed::error::{Attempt, Error};
use crate::testbed::interior::Interior;
use crate::testbed::namespace::{Kind, Namespace};
use crate::testbed::processes;
use crate::{hosts, scenario};

pub(super) struct Programs<'a> {
    site: &'a Site<'a>,
    interiors: Vec<Interior>,
    path: OsString,
    /// The folders that programs cannot do without.
    needed: Vec<PathBuf>,
    visits: u64,
}

/// A client's stay on a host.
pub(in crate::testbed) struct Visit {
    pub(super) host: HostId,
    pub(super) number: u64,
    _namespaces: [Namespace; 3],
}

impl<'a> Programs<'a> {
    pub(super) fn new(site: &'a Site<'a>) -> Self {
        let path = search_path(&site.programs());
        let own = [site.scenario.workdir.clone(), site.folder.path().to_owned()];
        let needed = own.into_iter().chain(std::env::split_paths(&path)).collect();
        Self {
            site,
            interiors: site.scenario.hosts.ids().map(|_| Interior::default()).collect(),
            path,
            needed,
            visits: 0,
        }
    }

    /// Signals all of these hosts', and returns them. `nodes` are not looked at.
    pub(super) fn signal(
        &self,
        hosts: &[HostId],
        signal: Signal,
        nodes: impl Fn(Pid) -> bool,
    ) -> Result<HashSet<Pid>, Error> {
        let marks = hosts.iter().filter_map(|host| self.interiors[host.index()].mark());
        processes::signal(&marks.collect::<Result<_, _>>().attempt("find a host's processes")?, signal, nodes)
    }

    /// Waits for the hosts' `dying` processes, and empties their /run as a loss of power would.
    pub(super) fn power_off(&mut self, hosts: &[HostId], dying: HashSet<Pid>) {
        processes::await_death(dying);
        hosts.iter().for_each(|host| self.interiors[host.index()].end_life());
    }

    /// The script is the command's own, or its probe's. If that is `spared`, it is not found among its host's programs.
    pub(super) fn start(&mut self, command: &scenario::Command, script: &str, output: File) -> Result<Pid, Error> {
        let scenario::Command { host, spared, number, .. } = *command;
        let (site, mut shell) = (self.site, Command::new("/bin/sh"));
        shell
            .args(["-c", "--", script])
            .current_dir(&site.scenario.workdir)
            .env("PATH", &self.path)
            .env(COMMAND_VARIABLE, number.to_string())
            .envs(self.environment(host))
            .stdin(Stdio::null())
            .stderr(output.try_clone().attempt("share a command's output file")?)
            .stdout(output);
        self.inside(host, || {
            spared.then(|| Namespace::create(Kind::Uts)).transpose()?;
            site.spawn(&mut shell, host).map(|(process, _)| process)
        })
    }

    pub(super) fn admit(&mut self, host: HostId) -> Result<(Visit, Entrance), Error> {
        const KINDS: [Kind; 3] = [Kind::Net, Kind::Uts, Kind::Mount];
        let [net, uts, mount] = self.inside(host, || Ok(KINDS.map(Namespace::current)))?;
        let held = [net?, uts?, mount?];
        let numbers = KINDS.iter().zip(&held).map(|(kind, held)| (kind.name().to_owned(), held.as_fd().as_raw_fd()));
        let text = |(name, value): (&str, OsString)| (name.to_owned(), value.to_string_lossy().into_owned());
        let entrance = Entrance {
            namespaces: numbers.collect(),
            environment: BTreeMap::from(self.environment(host).map(text)),
            programs: self.site.programs(),
        };
        self.visits += 1;
        Ok((Visit { host, number: self.visits - 1, _namespaces: held }, entrance))
    }

    fn environment(&self, host: HostId) -> [(&'static str, OsString); 5] {
        let (site, name) = (self.site, self.site.scenario.hosts.name(host));
        [
            ("CARAVAN_HOST", name.into()),
            ("CARAVAN_ADDR", hosts::address(host).to_string().into()),
            ("CARAVAN_HOST_DIR", site.folder.host(name).into()),
            ("CARAVAN_RUN_DIR", site.folder.path().into()),
            (SOCKET_VARIABLE, site.socket(host).into()),
        ]
    }

    /// Calls `work` on the host. That takes a mount namespace, and so a thread that can be thrown away.
    fn inside<T: Send>(&mut self, host: HostId, work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
        let (site, interior, needed) = (self.site, &mut self.interiors[host.index()], &self.needed);
        let inside = || {
            site.give_way();
            site.enter(host)?;
            interior.enter(site.scenario.hosts.name(host), needed)?;
            work()
        };
        crate::worker::outcome(std::thread::scope(|scope| scope.spawn(inside).join()))
    }
}
