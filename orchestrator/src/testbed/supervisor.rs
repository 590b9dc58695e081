//! Watches over the hosts' processes until the run ends, and then ends them.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use caravan_core::HostId;
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use signal_hook::iterator::Signals;

use super::error::{Attempt, Error};
use super::launcher::Launcher;
use super::recorder::Recorder;
use crate::folder::{Ending, Exit, NetworkEvent};

/// How often progress is reported.
const TICK: Duration = Duration::from_millis(100);
/// How long commands get to act on SIGTERM. Nodes get longer: on a crowded machine they queue for the processor.
const COMMAND_GRACE: Duration = Duration::from_secs(2);
const NODE_GRACE: Duration = Duration::from_secs(20);

pub(super) enum Message {
    StartCommand(usize),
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
        let children = nodes.into_iter().map(|(pid, host)| (pid, Child::Node(host))).collect();
        Self { launcher, recorder, messages, children, ending: None, dismissed: false }
    }

    /// Returns when the run should end. `tick` is told the time now and then, and says whether all is still well.
    pub(super) fn watch(&mut self, mut tick: impl FnMut(Duration) -> bool) -> Result<Ending, Error> {
        loop {
            let now = self.recorder.clock().now();
            let left = self.launcher.scenario.duration.saturating_sub(now);
            match self.ending {
                Some(ending) => return Ok(ending),
                None if !tick(now) => return Ok(Ending::Broken),
                None if left.is_zero() => return self.reap().map(|()| self.ending.unwrap_or(Ending::Completed)),
                None => {}
            }
            match self.messages.recv_timeout(left.min(TICK)) {
                Ok(Message::StartCommand(index)) => self.start_command(index)?,
                Ok(Message::ChildExited) => self.reap()?,
                Ok(Message::Interrupted) => self.ending = Some(Ending::Interrupted),
                Err(_) => {}
            }
        }
    }

    /// Asks every child to stop, and kills those that take too long.
    pub(super) fn dismiss(mut self) -> Result<(), Error> {
        self.dismissed = true;
        // A group may be gone already, with its leader not yet reaped.
        self.children.keys().for_each(|&pid| _ = killpg(pid, Signal::SIGTERM));
        let since = Instant::now();
        while !self.children.is_empty() {
            let _ = self.messages.recv_timeout(TICK);
            self.reap()?;
            for (&pid, child) in &self.children {
                if since.elapsed() > if let Child::Node(_) = child { NODE_GRACE } else { COMMAND_GRACE } {
                    let _ = killpg(pid, Signal::SIGKILL);
                }
            }
        }
        Ok(())
    }

    fn start_command(&mut self, command: usize) -> Result<(), Error> {
        self.recorder
            .record([NetworkEvent::CommandStart { host: self.host_name(Child::Command(command)), command }])?;
        self.children.insert(self.launcher.start_command(command)?, Child::Command(command));
        Ok(())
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
                Child::Command(command) => self.recorder.record([NetworkEvent::CommandExit { host, command, exit }])?,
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
