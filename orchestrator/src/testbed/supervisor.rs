//! Watches over the hosts' processes until the run ends, and then ends them.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use caravan_core::HostId;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use signal_hook::iterator::Signals;

use super::error::{Attempt, Error};
use super::launcher::Launcher;
use super::recorder::Recorder;
use crate::folder::{Ending, Exit, NetworkEvent};
use crate::scenario::Until;
use crate::timeline::{Action, Entry, Fault};

/// How often progress is reported.
const TICK: Duration = Duration::from_millis(100);
/// How long commands get to act on SIGTERM. Nodes get longer: on a crowded machine they queue for the processor.
const COMMAND_GRACE: Duration = Duration::from_secs(2);
const NODE_GRACE: Duration = Duration::from_secs(20);

pub(super) enum Message {
    /// An entry of the timeline that is not a link's.
    Due(Entry),
    ChildExited,
    Interrupted,
}

#[derive(Clone, Copy)]
enum Child {
    Node(HostId),
    Command(usize),
}

pub(super) struct Supervisor<'a> {
    launcher: &'a Launcher<'a>,
    recorder: &'a Recorder,
    messages: Receiver<Message>,
    children: HashMap<Pid, Child>,
    /// For each host, its node's latest process and how many came before it.
    nodes: HashMap<HostId, (Pid, u32)>,
    /// The process groups of commands, which may outlive their leaders.
    groups: Vec<Pid>,
    /// How many commands that are not daemons have yet to end.
    unfinished: usize,
    /// Set once there is a reason to end the run.
    ending: Option<Ending>,
    /// Whether the children have been asked to stop.
    dismissed: bool,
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
    pub(super) fn new(
        launcher: &'a Launcher<'a>,
        recorder: &'a Recorder,
        messages: Receiver<Message>,
        nodes: impl IntoIterator<Item = (Pid, HostId)>,
    ) -> Self {
        let nodes: HashMap<_, _> = nodes.into_iter().map(|(pid, host)| (host, (pid, 0))).collect();
        let children = nodes.iter().map(|(&host, &(pid, _))| (pid, Child::Node(host))).collect();
        let unfinished = launcher.scenario.commands.iter().filter(|command| !command.daemon).count();
        Self {
            launcher,
            recorder,
            messages,
            children,
            nodes,
            groups: Vec::new(),
            unfinished,
            ending: None,
            dismissed: false,
        }
    }

    /// Returns when the run should end. `tick` is told the time now and then, and says whether all is still well.
    pub(super) fn watch(&mut self, mut tick: impl FnMut(Duration) -> bool) -> Result<Ending, Error> {
        loop {
            let now = self.recorder.clock().now();
            let left = self.launcher.scenario.duration.saturating_sub(now);
            match self.ending {
                Some(ending) => return Ok(ending),
                None if !tick(now) => return Ok(Ending::Broken),
                None if self.unfinished == 0 && self.launcher.scenario.until == Until::CommandsEnd => {
                    return Ok(Ending::Completed);
                }
                None if left.is_zero() => return self.reap().map(|()| self.ending.unwrap_or(Ending::Completed)),
                None => {}
            }
            match self.messages.recv_timeout(left.min(TICK)) {
                Ok(Message::Due(entry)) => self.perform(entry)?,
                Ok(Message::ChildExited) => self.reap()?,
                Ok(Message::Interrupted) => self.ending = Some(Ending::Interrupted),
                Err(_) => {}
            }
        }
    }

    /// Asks every node and command to stop, and kills those that take too long.
    pub(super) fn dismiss(mut self) -> Result<(), Error> {
        self.dismissed = true;
        for signal in [Signal::SIGTERM, Signal::SIGCONT] {
            self.signal_commands(Some(signal));
            self.signal_nodes(signal);
        }
        let since = Instant::now();
        // The shell that leads a command usually dies at once, while the program that it started is still saving.
        while !self.children.is_empty() || (!self.groups.is_empty() && since.elapsed() < NODE_GRACE) {
            let _ = self.messages.recv_timeout(TICK / 10);
            self.reap()?;
            self.signal_commands((since.elapsed() > COMMAND_GRACE).then_some(Signal::SIGKILL));
            if since.elapsed() > NODE_GRACE {
                self.children.keys().for_each(|&pid| _ = kill(pid, Signal::SIGKILL));
            }
        }
        Ok(())
    }

    /// Also forgets the groups that are gone.
    fn signal_commands(&mut self, signal: Option<Signal>) {
        self.groups.retain(|&group| killpg(group, signal).is_ok());
    }

    fn signal_nodes(&self, signal: Signal) {
        let nodes = self.children.iter().filter(|(_, child)| matches!(child, Child::Node(_)));
        nodes.for_each(|(&pid, _)| _ = kill(pid, signal));
    }

    fn perform(&mut self, entry: Entry) -> Result<(), Error> {
        let record = NetworkEvent::of(entry.action, &self.launcher.scenario.hosts, entry.at);
        match entry.action {
            Action::Command(index) => {
                let (host, command) =
                    (self.host_name(Child::Command(index)), self.launcher.scenario.commands[index].number);
                self.recorder.record([NetworkEvent::CommandStart { host, command }])?;
                let pid = self.launcher.start_command(index)?;
                self.children.insert(pid, Child::Command(index));
                self.groups.push(pid);
                Ok(())
            }
            Action::Fault(host, fault) => self.strike(host, fault, record),
            _ => self.recorder.record(record),
        }
    }

    fn strike(&mut self, host: HostId, fault: Fault, record: Option<NetworkEvent>) -> Result<(), Error> {
        // A node that has died by itself is not to be mistaken for one that was crashed.
        self.reap()?;
        if self.ending.is_some() {
            return Ok(());
        }
        let (pid, life) = self.nodes[&host];
        let signal = match fault {
            // The record ends the host's critical section, so it waits until the node is dead.
            Fault::Crash => {
                self.children.remove(&pid);
                kill(pid, Signal::SIGKILL).and_then(|()| waitpid(pid, None)).attempt("crash a node")?;
                return self.recorder.record(record);
            }
            Fault::Restart => {
                self.recorder.record(record)?;
                let (pid, _) = self.launcher.restart_node(host, life + 1)?.release(self.recorder.clock());
                self.nodes.insert(host, (pid, life + 1));
                self.children.insert(pid, Child::Node(host));
                return Ok(());
            }
            Fault::Pause => Signal::SIGSTOP,
            Fault::Resume => Signal::SIGCONT,
            Fault::Corrupt => Signal::SIGUSR1,
        };
        self.recorder.record(record)?;
        kill(pid, signal).attempt("signal a node")
    }

    /// Collects every process that has ended. Orphans are among them, since this is its namespace's init.
    fn reap(&mut self) -> Result<(), Error> {
        loop {
            let (pid, exit) = match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(pid, code)) => (pid, Exit::Status(code)),
                Ok(WaitStatus::Signaled(pid, signal, _)) => (pid, Exit::Signal(signal.to_string())),
                _ => return Ok(()),
            };
            let Some(child) = self.children.remove(&pid) else { continue };
            let host = self.host_name(child);
            match child {
                Child::Command(index) => {
                    let command = &self.launcher.scenario.commands[index];
                    self.unfinished -= usize::from(!command.daemon);
                    self.signal_commands(None);
                    self.recorder.record([NetworkEvent::CommandExit { host, command: command.number, exit }])?;
                }
                Child::Node(_) if self.dismissed && exit == Exit::Status(0) => {}
                Child::Node(_) => {
                    self.ending.get_or_insert(Ending::NodeDied);
                    self.recorder.record([NetworkEvent::NodeDied { host, exit }])?;
                }
            }
        }
    }

    fn host_name(&self, child: Child) -> String {
        let scenario = self.launcher.scenario;
        let host = match child {
            Child::Node(host) => host,
            Child::Command(index) => scenario.commands[index].host,
        };
        scenario.hosts.name(host).to_owned()
    }
}
