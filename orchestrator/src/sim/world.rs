//! The simulated hosts: drives their state machines, as a node drives one.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use caravan_core::history::Journal;
use caravan_core::wire::{self, Frame};
use caravan_core::{Compacts, Config, Effect, Host, HostId, Input};
use rand::Rng;

use super::agenda::{Agenda, Task};
use super::air::{Air, Packet};
use super::machine::Machine;
use super::streams::Streams;
use crate::folder::{Error, Folder, NetworkEvent};
use crate::link::{Channels, EVERYONE};
use crate::random::{self, Use};
use crate::scenario::{Protocols, Scenario};
use crate::timeline::{Action, Fault};

/// What a paused node's socket holds.
const BACKLOG: usize = 256;

pub(super) struct World<'a> {
    scenario: &'a Scenario,
    config: &'a Config,
    names: Arc<[String]>,
    air: Air,
    streams: Streams,
    nodes: Vec<Node>,
    journal: Journal,
    /// The history's lines, since whoever writes them out last took them.
    pub(super) history: Vec<u8>,
}

struct Node {
    machine: Machine,
    lives: u32,
    /// `None` while it is down.
    life: Option<Life>,
}

struct Life {
    host: Host,
    journal: Journal,
    /// The timer task that counts. Others that are still in the agenda have been overtaken.
    timer: Option<Duration>,
    /// While the node is paused, what waits for it.
    backlog: Option<Vec<Stimulus>>,
}

enum Stimulus {
    Packet(HostId, Packet),
    Input(Input<'static>),
}

impl<'a> World<'a> {
    pub(super) fn new(scenario: &'a Scenario, protocols: &'a Protocols, folder: &Folder) -> Result<Self, Error> {
        let hosts = scenario.hosts.count();
        let rng = random::stream(scenario.seed, Use::Simulation, 0);
        let node = |host| Machine::new(scenario, host, folder).map(|machine| Node { machine, lives: 0, life: None });
        Ok(Self {
            scenario,
            names: scenario.hosts.names().into(),
            config: &protocols.config,
            air: Air { agenda: Agenda::default(), channels: Channels::new(hosts), rng },
            streams: Streams::new(protocols.round_trip),
            nodes: scenario.hosts.ids().map(node).collect::<Result<_, _>>()?,
            journal: Journal::of_network(),
            history: Vec::new(),
        })
    }

    pub(super) fn save_stores(&mut self) -> Result<(), Error> {
        self.nodes.iter_mut().try_for_each(|node| node.machine.save())
    }

    pub(super) fn now(&self) -> Duration {
        self.air.agenda.now
    }

    pub(super) fn record(&mut self, event: &NetworkEvent) {
        self.journal.append(&mut self.history, self.air.agenda.now, event).expect("memory takes every write");
    }

    pub(super) fn apply(&mut self, action: Action) {
        if let Some(event) = NetworkEvent::of(action, &self.scenario.hosts, self.now()) {
            self.record(&event);
        }
        match action {
            Action::Link(pair, change) => self.air.channels.apply(pair, change),
            Action::Fault(host, Fault::Crash) => {
                self.nodes[host.index()].life = None;
                self.nodes[host.index()].machine.crash(&mut self.air.rng);
                self.streams.forget(host);
            }
            Action::Fault(host, Fault::Restart) => self.boot(host),
            Action::Fault(host, Fault::Pause) => {
                self.life(host).into_iter().for_each(|life| life.backlog = Some(Vec::new()))
            }
            Action::Fault(host, Fault::Resume) => {
                let backlog = self.life(host).and_then(|life| life.backlog.take());
                backlog.into_iter().flatten().for_each(|stimulus| self.stimulate(host, stimulus));
                self.input(host, Input::Timer);
            }
            Action::Fault(host, Fault::Corrupt) => self.stimulate(host, Stimulus::Input(Input::Corrupt)),
            Action::Partition | Action::Heal | Action::AwaitConvergence | Action::Command(_) => {}
        }
    }

    pub(super) fn boot(&mut self, id: HostId) {
        let (node, seed) = (&mut self.nodes[id.index()], self.air.rng.random());
        let now = node.machine.clock(self.air.agenda.now);
        let compacts = self.scenario.tiers().zip(node.machine.stored()).map(|(tiers, stored)| {
            let compacts = Compacts::recover((id, self.names.clone()), tiers.config.clone(), &stored, now, seed);
            let script = tiers.scripts.get(&id).cloned().unwrap_or_default();
            compacts.expect("a host reads what it wrote").with_script(script, now)
        });
        let (host, effects) = Host::boot(id, self.config, compacts, now, seed);
        let journal = Journal::of_host(self.scenario.hosts.name(id), node.lives);
        (node.lives, node.life) = (node.lives + 1, Some(Life { host, journal, timer: None, backlog: None }));
        self.perform(id, effects);
    }

    /// Does all that is due before `limit`.
    pub(super) fn run_until(&mut self, limit: Duration) {
        while let Some(task) = self.air.agenda.next_before(limit) {
            let now = self.now();
            match task {
                Task::Timer(host) => {
                    if self
                        .life(host)
                        .is_some_and(|life| life.timer.take_if(|at| *at <= now).is_some() && life.backlog.is_none())
                    {
                        self.input(host, Input::Timer);
                    }
                }
                Task::Arrival { from, to } => {
                    if let Some(packet) = self.air.channels.receive(now, from, to) {
                        self.stimulate(to, Stimulus::Packet(from, packet));
                    }
                }
                Task::Retry(retry) => {
                    let is_frozen = |host: HostId| {
                        self.nodes[host.index()].life.as_ref().is_some_and(|life| life.backlog.is_some())
                    };
                    self.streams.retry(&mut self.air, retry, is_frozen);
                }
                Task::Written(host, lives) if self.nodes[host.index()].lives == lives => {
                    self.nodes[host.index()].machine.finish_write();
                    self.stimulate(host, Stimulus::Input(Input::Written));
                }
                Task::Written(..) => {}
                Task::Late { from, to, frame } => self.stimulate(to, Stimulus::Input(Input::Frame(from, *frame))),
            }
        }
    }

    /// Passes an input to the host, whether or not it is paused.
    pub(super) fn input(&mut self, host: HostId, input: Input<'_>) {
        let now = self.nodes[host.index()].machine.clock(self.now());
        if let Some(life) = self.life(host) {
            let effects = life.host.handle(now, input);
            self.perform(host, effects);
        }
    }

    fn life(&mut self, host: HostId) -> Option<&mut Life> {
        self.nodes[host.index()].life.as_mut()
    }

    fn stimulate(&mut self, host: HostId, stimulus: Stimulus) {
        let Some(life) = self.life(host) else { return };
        if let Some(backlog) = &mut life.backlog {
            let has_room = backlog.len() < BACKLOG || matches!(stimulus, Stimulus::Input(_));
            return backlog.extend(has_room.then_some(stimulus));
        }
        match stimulus {
            Stimulus::Input(input) => self.input(host, input),
            Stimulus::Packet(_, Packet::Beacon(beacon)) => self.input(host, Input::Beacon(&beacon)),
            Stimulus::Packet(from, Packet::Close(end)) => {
                if self.streams.handle_close(end, host, from) {
                    self.input(host, Input::Closed(from));
                }
            }
            Stimulus::Packet(_, Packet::Segment(end, number)) => {
                for input in self.streams.handle_segment(&mut self.air, end, number) {
                    match input {
                        Input::Frame(from, frame) => self.deliver(from, host, frame),
                        other => self.input(host, other),
                    }
                }
            }
        }
    }

    /// Duplication and reordering come after the stream, which would hide them.
    fn deliver(&mut self, from: HostId, to: HostId, frame: Frame) {
        let disorder = self.scenario.disorder;
        let [duplicated, held_back] =
            [disorder.duplicate, disorder.reorder].map(|chance| self.air.rng.random_bool(chance));
        for _ in 0..usize::from(duplicated) + usize::from(held_back) {
            // Spread over five powers of ten, so that near misses and long absences are both common.
            let delay = disorder.late.mul_f64(10_f64.powf(-5.0 * self.air.rng.random::<f64>()));
            self.air.agenda.add(self.now() + delay, Task::Late { from, to, frame: Box::new(frame.clone()) });
        }
        if !held_back {
            self.input(to, Input::Frame(from, frame));
        }
    }

    fn perform(&mut self, host: HostId, effects: Vec<Effect>) {
        let Node { machine, lives, life: Some(life) } = &mut self.nodes[host.index()] else { return };
        for effect in effects {
            match effect {
                Effect::Record(event) => {
                    let event = event.map(|other| self.scenario.hosts.name(other));
                    life.journal
                        .append(&mut self.history, self.air.agenda.now, &event)
                        .expect("memory takes every write");
                }
                Effect::Broadcast(beacon) => {
                    let bytes = wire::encoded_len(&beacon);
                    self.air.send(host, EVERYONE, Packet::Beacon(Rc::new(beacon)), bytes);
                }
                Effect::Connect(peer) => self.streams.connect(&mut self.air, host, peer),
                Effect::Disconnect(peer) => self.streams.disconnect(&mut self.air, host, peer),
                Effect::Send(peer, frame) => self.streams.send(&mut self.air, host, peer, frame),
                Effect::Write(batch) => {
                    machine.begin_write(batch);
                    let time = random::wait(self.scenario.disorder.fsync, &mut self.air.rng);
                    self.air.agenda.add(self.air.agenda.now + time, Task::Written(host, *lives));
                }
                Effect::Grant | Effect::Reply(..) => unreachable!("no application is simulated"),
            }
        }
        let deadline = machine.when_clock_reads(life.host.deadline());
        if life.timer.is_none_or(|timer| deadline < timer) {
            life.timer = Some(deadline);
            self.air.agenda.add(deadline, Task::Timer(host));
        }
    }
}
