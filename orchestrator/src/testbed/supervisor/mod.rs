//! Watches over the hosts' processes until the run ends, and then ends them.

mod commands;
mod nodes;
mod programs;
mod site;

use std::collections::HashSet;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use caravan_core::HostId;
use caravan_core::history::seconds;
use caravan_node::clock::Clock;
use commands::Commands;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpid};
use nodes::Nodes;
pub(super) use programs::Visit;
use signal_hook::iterator::Signals;
pub(super) use site::Site;

use super::control::{Entrance, Reply};
use super::error::{Attempt, Error};
use super::processes;
use super::recorder::Recorder;
use crate::folder::{Ending, Exit, NetworkEvent};
use crate::scenario::Until;
use crate::sys;
use crate::timeline::{Action, Entry, Fault, Status};

/// How often progress is reported, and how often what nothing announces is looked for.
const TICK: Duration = Duration::from_millis(100);
const GLANCE: Duration = Duration::from_millis(10);
/// How long programs get to act on SIGTERM. Nodes get longer: on a crowded machine they queue for the processor.
const PROGRAM_GRACE: Duration = Duration::from_secs(2);
const NODE_GRACE: Duration = Duration::from_secs(20);

pub(super) enum Message {
    /// An entry of the timeline that is not a link's, or several for one fault that strikes several hosts.
    Due(Vec<Entry>),
    ChildExited,
    Interrupted,
    /// To be passed on, once all that came before it is done.
    Answer(Reply, Sender<Reply>),
    Enter {
        host: String,
        argv: Vec<String>,
        admit: Sender<Result<(Visit, Entrance), String>>,
    },
    Leave(Visit, Option<Exit>),
}

pub(super) struct Supervisor<'a> {
    site: &'a Site<'a>,
    recorder: &'a Recorder,
    messages: Receiver<Message>,
    nodes: Nodes<'a>,
    commands: Commands<'a>,
    hosts: Vec<Status>,
    /// How many clients are on hosts.
    visitors: usize,
    stage: Stage,
    /// Set once there is a reason to end the run.
    ending: Option<Ending>,
}

#[derive(Clone, Copy)]
enum Stage {
    Preparing,
    Running(Clock),
    /// The processes have been asked to stop.
    Dismissed,
}

/// Turns signals into messages, for as long as the process lives.
pub(super) fn forward_signals(mut signals: Signals, supervisor: Sender<Message>) -> Result<(), Error> {
    let forward = move || {
        for signal in &mut signals {
            let exited = signal == Signal::SIGCHLD as i32;
            // Once nobody listens the run is being checked, and is let finish.
            let _ = supervisor.send(if exited { Message::ChildExited } else { Message::Interrupted });
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(forward).map(drop).attempt("start a thread")
}

impl<'a> Supervisor<'a> {
    /// Returns once the nodes are ready.
    pub(super) fn start(
        site: &'a Site<'a>,
        recorder: &'a Recorder,
        messages: Receiver<Message>,
    ) -> Result<Self, Error> {
        site.furnish()?;
        let (nodes, commands) = (Nodes::start(site)?, Commands::new(site, recorder));
        let hosts = vec![Status::Running; site.scenario.hosts.count()];
        Ok(Self {
            site,
            recorder,
            messages,
            nodes,
            commands,
            hosts,
            visitors: 0,
            stage: Stage::Preparing,
            ending: None,
        })
    }

    /// Returns once every probe has succeeded, or there is a reason to end the run. Says whether there was any probe.
    pub(super) fn await_probes(&mut self) -> Result<bool, Error> {
        if self.commands.are_ready() {
            return Ok(false);
        }
        self.commands.start_early()?;
        let since = Instant::now();
        while !self.commands.are_ready() && self.ending.is_none() {
            if self.commands.probe(since.elapsed())? {
                self.listen(GLANCE)?;
            } else {
                self.commands.give_up(since.elapsed())?;
                self.ending = Some(Ending::NotReady);
            }
        }
        if self.ending == Some(Ending::Interrupted) {
            self.commands.give_up(Duration::MAX)?;
        }
        Ok(true)
    }

    /// Returns when the run should end. `tick` is told the time now and then, and says whether all is still well.
    pub(super) fn watch(&mut self, clock: Clock, mut tick: impl FnMut(Duration) -> bool) -> Result<(), Error> {
        let scenario = self.site.scenario;
        self.stage = Stage::Running(clock);
        self.nodes.release(clock);
        while self.ending.is_none() {
            let now = clock.now();
            if !tick(now) {
                self.ending = Some(Ending::Broken);
            } else if now >= scenario.end() || (scenario.until == Until::CommandsEnd && self.commands.are_finished()) {
                break;
            } else {
                self.listen((scenario.end() - now).min(TICK))?;
            }
        }
        Ok(())
    }

    /// To be called once the replay has handed over all that was due, which is done however late it is.
    pub(super) fn end(&mut self, clock: Clock) -> Result<(), Error> {
        let is_time = clock.now() >= self.site.scenario.end();
        let waiting: Vec<_> = self.messages.try_iter().collect();
        waiting.into_iter().try_for_each(|message| self.handle(message))?;
        self.reap()?;
        let planned = is_time.then(|| seconds(self.site.scenario.end()));
        self.recorder.record([NetworkEvent::End { ending: self.ending.unwrap_or(Ending::Completed), planned }])
    }

    /// Asks every process in the testbed to stop, and kills those that take too long.
    pub(super) fn dismiss(mut self) -> Result<(), Error> {
        self.stage = Stage::Dismissed;
        self.nodes.await_all_ready();
        assert_eq!(getpid().as_raw(), 1, "-1 stands for the testbed's processes only in its own PID namespace");
        // This fails if there are none.
        let _ = [Signal::SIGTERM, Signal::SIGCONT].map(|signal| kill(Pid::from_raw(-1), signal));
        let since = Instant::now();
        while since.elapsed() < NODE_GRACE {
            // The shell that leads a command usually dies at once, while the program that it started is still saving.
            let (overdue, children_are_gone) =
                (since.elapsed() > PROGRAM_GRACE, self.nodes.are_gone() && self.commands.are_gone());
            if overdue || children_are_gone {
                let programs: Vec<_> =
                    processes::all()?.filter(|&pid| !self.nodes.has(pid) && processes::is_alive(pid)).collect();
                if children_are_gone && programs.is_empty() && (overdue || self.visitors == 0) {
                    return Ok(());
                }
                programs.into_iter().filter(|_| overdue).for_each(|process| _ = kill(process, Signal::SIGKILL));
            }
            self.listen(GLANCE)?;
        }
        let _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
        while !self.nodes.are_gone() {
            self.listen(GLANCE)?;
        }
        Ok(())
    }

    /// Acts on the next message, if one comes in time.
    fn listen(&mut self, time: Duration) -> Result<(), Error> {
        let (before, message) = (Clock::start(), self.messages.recv_timeout(time));
        let late = before.now().saturating_sub(time);
        if late > self.site.scenario.tolerance && matches!(self.stage, Stage::Running(_)) {
            self.recorder.record([NetworkEvent::Stalled { late_s: seconds(late) }])?;
        }
        message.map_or(Ok(()), |message| self.handle(message))
    }

    /// Replies to clients that have gone are dropped.
    fn handle(&mut self, message: Message) -> Result<(), Error> {
        match (message, self.stage) {
            (Message::Due(entries), Stage::Running(clock)) if !self.is_cut_short() => self.perform(&entries, clock)?,
            (Message::ChildExited, _) => self.reap()?,
            (Message::Interrupted, stage) => {
                let is_the_plan = matches!(stage, Stage::Running(_)) && self.site.scenario.until == Until::Interrupted;
                self.ending.get_or_insert(if is_the_plan { Ending::Completed } else { Ending::Interrupted });
            }
            (Message::Leave(visit, exit), _) => {
                self.visitors -= 1;
                self.recorder.record([NetworkEvent::ExecExit {
                    host: self.name(visit.host),
                    exec: visit.number,
                    exit,
                }])?;
            }
            (Message::Due(_), _) | (_, Stage::Dismissed) => {}
            (Message::Answer(answer, client), _) => _ = client.send(answer),
            (Message::Enter { host, argv, admit }, _) => {
                let admitted = self.admit(&host);
                if let Ok((visit, _)) = &admitted {
                    self.visitors += 1;
                    self.recorder.record([NetworkEvent::ExecStart { host, exec: visit.number, argv }])?;
                }
                let _ = admit.send(admitted);
            }
        }
        Ok(())
    }

    fn admit(&mut self, name: &str) -> Result<(Visit, Entrance), String> {
        let host = self.site.scenario.hosts.find(name).map_err(|error| error.to_string())?;
        match self.hosts[host.index()] {
            Status::Running => self.commands.programs.admit(host).map_err(|error| error.to_string()),
            Status::Paused => Err(format!("host {name} is paused; `resume` it first")),
            Status::Down => Err(format!("host {name} has crashed; `restart` it first")),
        }
    }

    fn perform(&mut self, entries: &[Entry], clock: Clock) -> Result<(), Error> {
        let scenario = self.site.scenario;
        let records = entries.iter().filter_map(|entry| NetworkEvent::of(entry.action, &scenario.hosts, entry.at));
        match entries[0].action {
            Action::Command(index) => {
                self.commands.handle_due(index, self.hosts[scenario.commands[index].host.index()], Some(entries[0].at))
            }
            Action::Fault(_, fault) => {
                // A process that has died by itself is not to be mistaken for one that was crashed.
                self.reap()?;
                let struck = |entry: &Entry| if let Action::Fault(host, _) = entry.action { Some(host) } else { None };
                let hosts: Vec<_> = entries.iter().filter_map(struck).collect();
                if self.is_cut_short() { Ok(()) } else { self.strike(&hosts, fault, records.collect(), clock) }
            }
            _ => self.recorder.record(records),
        }
    }

    fn strike(
        &mut self,
        hosts: &[HostId],
        fault: Fault,
        records: Vec<NetworkEvent>,
        clock: Clock,
    ) -> Result<(), Error> {
        match fault {
            // A record ends its host's critical section, so it waits until all that may be inside is dead.
            Fault::Crash => {
                let dying = self.switch(hosts, Status::Down, Signal::SIGKILL)?;
                self.nodes.collect(hosts)?;
                self.commands.programs.power_off(hosts, dying);
                self.recorder.record(records)?;
                self.commands.handle_crash(hosts)
            }
            Fault::Restart => {
                hosts.iter().for_each(|host| self.hosts[host.index()] = Status::Running);
                self.recorder.record(records)?;
                self.nodes.restart(hosts, clock)?;
                hosts.iter().try_for_each(|&host| self.commands.handle_restart(host))
            }
            Fault::Pause => self
                .recorder
                .record(records)
                .and_then(|()| self.switch(hosts, Status::Paused, Signal::SIGSTOP))
                .map(drop),
            Fault::Resume => {
                self.recorder.record(records)?;
                self.switch(hosts, Status::Running, Signal::SIGCONT)?;
                hosts.iter().try_for_each(|&host| self.commands.handle_resume(host))
            }
            Fault::Corrupt => self.recorder.record(records).and_then(|()| self.nodes.signal(hosts, Signal::SIGUSR1)),
        }
    }

    /// Signals all the hosts' processes, and returns those that are not nodes.
    fn switch(&mut self, hosts: &[HostId], status: Status, signal: Signal) -> Result<HashSet<Pid>, Error> {
        hosts.iter().for_each(|host| self.hosts[host.index()] = status);
        self.nodes.signal(hosts, signal)?;
        self.commands.programs.signal(hosts, signal, |process| self.nodes.has(process))
    }

    /// Collects every process that has ended. Orphans are among them, since this is its namespace's init.
    fn reap(&mut self) -> Result<(), Error> {
        while let Ok(Some((process, status))) = sys::reap(None) {
            let exit = Exit::from(status);
            match (self.nodes.forget(process), self.stage) {
                (Some(_), Stage::Dismissed) if exit == Exit::Status(0) => {}
                (Some(host), _) => {
                    self.ending.get_or_insert(Ending::NodeDied);
                    self.recorder.record([NetworkEvent::NodeDied { host: self.name(host), exit }])?;
                }
                (None, stage) => {
                    if self.commands.handle_exit(process, exit, false)? && matches!(stage, Stage::Preparing) {
                        self.ending.get_or_insert(Ending::NotReady);
                    }
                }
            }
        }
        Ok(())
    }

    fn is_cut_short(&self) -> bool {
        self.ending.is_some_and(|ending| ending != Ending::Completed)
    }

    fn name(&self, host: HostId) -> String {
        self.site.scenario.hosts.name(host).to_owned()
    }
}
