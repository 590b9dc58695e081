//! The scenario's commands, through their hosts' faults; and the probes that hold the timeline's start.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::time::{Duration, Instant};

use caravan_core::HostId;
use caravan_core::history::seconds;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Site;
use super::programs::Programs;
use crate::folder::{Exit, NetworkEvent};
use crate::scenario::Command;
use crate::sys;
use crate::testbed::error::{Attempt, Error};
use crate::testbed::recorder::Recorder;
use crate::timeline::Status;

/// Between one try of a probe and the next.
const PROBE_PAUSE: Duration = Duration::from_millis(50);

/// Commands go by their indexes in the scenario.
pub(super) struct Commands<'a> {
    site: &'a Site<'a>,
    recorder: &'a Recorder,
    pub(super) programs: Programs<'a>,
    running: HashMap<Pid, usize>,
    /// Those that have been started before time 0.
    early: BTreeSet<usize>,
    /// For each host, those that start when it next runs, and the daemons that start with each of its lives.
    deferred: Vec<BTreeSet<usize>>,
    daemons: Vec<BTreeSet<usize>>,
    /// How many that are not daemons have yet to end.
    unfinished: usize,
    /// The probes that have yet to succeed, each with when to try it next, unless it is being tried; and the tries.
    unready: BTreeMap<usize, Option<Instant>>,
    probing: HashMap<Pid, usize>,
}

impl<'a> Commands<'a> {
    pub(super) fn new(site: &'a Site<'a>, recorder: &'a Recorder) -> Self {
        let (commands, none) = (&site.scenario.commands, vec![BTreeSet::new(); site.scenario.hosts.count()]);
        let probed = (0..commands.len()).filter(|&index| commands[index].ready.is_some());
        Self {
            site,
            recorder,
            programs: Programs::new(site),
            running: HashMap::new(),
            early: BTreeSet::new(),
            deferred: none.clone(),
            daemons: none,
            unfinished: commands.iter().filter(|command| !command.daemon).count(),
            unready: probed.map(|index| (index, Some(Instant::now()))).collect(),
            probing: HashMap::new(),
        }
    }

    pub(super) fn are_finished(&self) -> bool {
        self.unfinished == 0
    }

    pub(super) fn are_ready(&self) -> bool {
        self.unready.is_empty()
    }

    pub(super) fn are_gone(&self) -> bool {
        self.running.is_empty()
    }

    /// One daemon may need another to become ready, so all that are due at time 0 start.
    pub(super) fn start_early(&mut self) -> Result<(), Error> {
        let commands = self.site.scenario.commands.iter().enumerate();
        for (index, _) in commands.filter(|(_, command)| command.daemon && command.at.is_zero()) {
            self.handle_due(index, Status::Running, None)?;
            self.early.insert(index);
        }
        Ok(())
    }

    /// Tries the probes that are due, and says whether each that has yet to succeed still may.
    pub(super) fn probe(&mut self, waited: Duration) -> Result<bool, Error> {
        for (&index, next) in &mut self.unready {
            let command = &self.site.scenario.commands[index];
            let probe = command.ready.as_ref().expect("only those with a probe are unready");
            if waited > probe.within {
                return Ok(false);
            } else if next.take_if(|next| *next <= Instant::now()).is_some() {
                let path = self.site.folder.probe_output(self.site.scenario.hosts.name(command.host), command.number);
                let output = File::create(path).attempt("open a probe's output file")?;
                self.probing.insert(self.programs.start(command, &probe.script, output)?, index);
            }
        }
        Ok(true)
    }

    /// Records those whose time is up.
    pub(super) fn give_up(&mut self, waited: Duration) -> Result<(), Error> {
        let is_late = |&index: &usize| self.command(index).ready.as_ref().is_some_and(|probe| waited > probe.within);
        let late = self.unready.keys().copied().filter(is_late).map(|index| self.names(index));
        self.recorder.record(late.map(|(host, command)| NetworkEvent::NotReady { host, command }))
    }

    pub(super) fn handle_due(&mut self, index: usize, host: Status, planned: Option<Duration>) -> Result<(), Error> {
        let command = self.command(index);
        if command.daemon && !command.spared {
            self.daemons[command.host.index()].insert(index);
        }
        match host {
            _ if self.early.remove(&index) => Ok(()),
            _ if command.spared => self.start(index, planned),
            Status::Running => self.start(index, planned),
            Status::Paused => {
                self.deferred[command.host.index()].insert(index);
                Ok(())
            }
            Status::Down => self.skip(index),
        }
    }

    /// To be called once the hosts' programs are dead.
    pub(super) fn handle_crash(&mut self, hosts: &[HostId]) -> Result<(), Error> {
        let hosts = BTreeSet::from_iter(hosts);
        let is_struck = |index: usize| hosts.contains(&self.command(index).host) && !self.command(index).spared;
        let struck: Vec<_> = self.running.iter().filter(|&(_, &index)| is_struck(index)).map(|(&pid, _)| pid).collect();
        for process in struck {
            // It has escaped so far only if it took a UTS namespace of its own.
            let _ = kill(process, Signal::SIGKILL);
            if let Some((_, status)) = sys::reap(Some(process)).attempt("collect a command of a crashed host")? {
                self.handle_exit(process, status.into(), true)?;
            }
        }
        let deferred: Vec<_> = hosts.iter().flat_map(|host| std::mem::take(&mut self.deferred[host.index()])).collect();
        deferred.into_iter().try_for_each(|index| self.skip(index))
    }

    pub(super) fn handle_restart(&mut self, host: HostId) -> Result<(), Error> {
        self.daemons[host.index()].clone().into_iter().try_for_each(|index| self.start(index, None))
    }

    pub(super) fn handle_resume(&mut self, host: HostId) -> Result<(), Error> {
        std::mem::take(&mut self.deferred[host.index()]).into_iter().try_for_each(|index| self.start(index, None))
    }

    /// Takes any process that has ended, and says whether it was a command that the run cannot pass without.
    pub(super) fn handle_exit(&mut self, process: Pid, exit: Exit, crashed: bool) -> Result<bool, Error> {
        if let Some(index) = self.probing.remove(&process) {
            match exit {
                Exit::Status(0) => self.unready.remove(&index),
                _ => self.unready.insert(index, Some(Instant::now() + PROBE_PAUSE)),
            };
        }
        let Some(index) = self.running.remove(&process) else { return Ok(false) };
        self.unfinished -= usize::from(!self.command(index).daemon);
        // It may have seen its node or its child die an instant before it was to; or may just have succeeded.
        let crashed = crashed && (self.command(index).daemon || exit != Exit::Status(0));
        let (host, command) = self.names(index);
        self.recorder.record([NetworkEvent::CommandExit { host, command, exit, crashed }])?;
        Ok(!self.command(index).may_fail)
    }

    fn start(&mut self, index: usize, planned: Option<Duration>) -> Result<(), Error> {
        let (given, (host, command)) = (self.command(index), self.names(index));
        let path = self.site.folder.command_output(&host, command);
        let output = File::options().append(true).create(true).open(path).attempt("open a command's output file")?;
        self.recorder.record([NetworkEvent::CommandStart { host, command, planned: planned.map(seconds) }])?;
        self.running.insert(self.programs.start(given, &given.script, output)?, index);
        Ok(())
    }

    /// A daemon starts with its host's next life instead.
    fn skip(&mut self, index: usize) -> Result<(), Error> {
        if self.command(index).daemon {
            return Ok(());
        }
        self.unfinished -= 1;
        let (host, command) = self.names(index);
        self.recorder.record([NetworkEvent::CommandSkipped { host, command }])
    }

    fn command(&self, index: usize) -> &'a Command {
        &self.site.scenario.commands[index]
    }

    /// As the history has them: its host's name, and its number.
    fn names(&self, index: usize) -> (String, usize) {
        (self.site.scenario.hosts.name(self.command(index).host).to_owned(), self.command(index).number)
    }
}
