//! Plays the timeline on absolute deadlines, so that lateness never adds up, and adds to it what is asked for live.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use caravan_core::history::seconds;
use caravan_node::clock::Clock;
use nix::sys::eventfd::{EfdFlags, EventFd};
use serde_json::{Map, Value};

use super::control::{Reply, State};
use super::error::{Attempt, Error};
use super::network::Network;
use super::recorder::Recorder;
use super::supervisor::Message;
use crate::folder::NetworkEvent;
use crate::scenario::{Event, LiveEvent, Scenario};
use crate::timeline::{Action, Entry, Player, Timeline};
use crate::worker::{Stop, Worker};

/// The most changes that go to the medium together. All are recorded when the last is in force.
const BATCH: usize = 64;

pub(super) enum Ask {
    Event { given: Map<String, Value>, unsaved: bool },
    State,
}

/// How other threads reach the replay. It answers once the timeline has started.
#[derive(Clone)]
pub(super) struct Inbox {
    asks: Sender<(Ask, Sender<Reply>)>,
    bell: Arc<EventFd>,
}

pub(super) struct Replay {
    pub(super) inbox: Inbox,
    start: Sender<Clock>,
    worker: Worker<Result<(Network, Vec<LiveEvent>), Error>>,
}

struct Playing<'a> {
    scenario: &'a Scenario,
    player: Player<'a>,
    network: Network,
    clock: Clock,
    recorder: &'a Recorder,
    supervisor: Sender<Message>,
    live: Vec<LiveEvent>,
}

impl Inbox {
    /// The reply is dropped if the run has ended.
    pub(super) fn send(&self, ask: Ask, reply: Sender<Reply>) {
        let _ = self.asks.send((ask, reply));
        self.bell.write(1).expect("an eventfd counts further than this");
    }
}

impl Replay {
    /// Returns when it is ready to begin. The network must have the timeline's initial links.
    pub(super) fn prepare(
        (scenario, timeline): (Arc<Scenario>, Timeline),
        network: Network,
        recorder: Arc<Recorder>,
        supervisor: Sender<Message>,
    ) -> Result<Self, Error> {
        let bell = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK).attempt("make an eventfd")?;
        let ((asks, asked), (start, started)) = (mpsc::channel(), mpsc::channel());
        let inbox = Inbox { asks, bell: Arc::new(bell) };
        let (bell, (preparing, prepared)) = (Arc::clone(&inbox.bell), mpsc::channel::<()>());
        let play = move |stop: &Stop| {
            let mut player = timeline.into_player(&scenario);
            player.step(Duration::ZERO);
            let at_first: Vec<_> = player.take().into_iter().filter(|entry| entry.link().is_none()).collect();
            drop(preparing);
            let Ok(clock) = started.recv() else { return Ok((network, Vec::new())) };
            let mut playing = Playing {
                scenario: &scenario,
                player,
                network,
                clock,
                recorder: &recorder,
                supervisor,
                live: Vec::new(),
            };
            playing.perform(&at_first)?;
            playing.run(stop, &asked, &bell).map(|()| (playing.network, playing.live))
        };
        let worker = Worker::start("replay", play).attempt("start the replay")?;
        let _ = prepared.recv();
        Ok(Self { inbox, start, worker })
    }

    pub(super) fn begin(&self, clock: Clock) {
        // If it has failed, `finish` says how.
        let _ = self.start.send(clock);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.worker.has_ended()
    }

    /// Leaves undone only what is not yet due. Hands back the network, and the events that were given live.
    pub(super) fn finish(self) -> Result<(Network, Vec<LiveEvent>), Error> {
        drop(self.start);
        self.worker.finish()
    }
}

impl Playing<'_> {
    fn run(&mut self, stop: &Stop, asked: &Receiver<(Ask, Sender<Reply>)>, bell: &EventFd) -> Result<(), Error> {
        loop {
            let (stopping, now) = (stop.is_asked(), self.clock.now());
            self.play_until(now)?;
            if stopping {
                return Ok(());
            } else if let Ok((ask, reply)) = asked.try_recv() {
                let answer = match ask {
                    Ask::Event { given, unsaved } => self.add(given, unsaved, now)?,
                    Ask::State => Reply::State(State::of(self.scenario, &self.player, now)),
                };
                // By way of the supervisor, which will by then have done its part.
                let _ = self.supervisor.send(Message::Answer(answer, reply));
            } else {
                let next = self.player.next_time().filter(|&next| next <= self.scenario.end());
                let sleep = next.map(|next| next.saturating_sub(self.clock.now()));
                if sleep != Some(Duration::ZERO) && stop.wait(bell, sleep).attempt("wait for the next link change")? {
                    bell.read().attempt("read an eventfd")?;
                }
            }
        }
    }

    fn play_until(&mut self, now: Duration) -> Result<(), Error> {
        loop {
            let instants = (0..BATCH).take_while(|_| self.player.step(now)).count();
            let entries = self.player.take();
            self.perform(&entries)?;
            if instants < BATCH {
                return Ok(());
            }
        }
    }

    fn perform(&mut self, entries: &[Entry]) -> Result<(), Error> {
        let is_alike = |one: &Entry, next: &Entry| match (one.action, next.action) {
            (Action::Link(..), Action::Link(..)) => true,
            (Action::Fault(_, fault), Action::Fault(_, other)) => (one.at, fault) == (next.at, other),
            _ => false,
        };
        for alike in entries.chunk_by(is_alike) {
            if alike[0].link().is_none() {
                // Nobody listens once the run is ending, and then nothing more should start.
                let _ = self.supervisor.send(Message::Due(alike.to_vec()));
                continue;
            }
            for due in alike.chunks(BATCH) {
                self.network.apply(&due.iter().filter_map(Entry::link).collect::<Vec<_>>())?;
                let hosts = &self.scenario.hosts;
                self.recorder.record(due.iter().filter_map(|entry| NetworkEvent::of(entry.action, hosts, entry.at)))?;
            }
        }
        Ok(())
    }

    fn add(&mut self, given: Map<String, Value>, unsaved: bool, now: Duration) -> Result<Reply, Error> {
        let live =
            match self.scenario.read_live(given.clone(), (now, self.live.len()), &|pair| self.player.shape_of(pair)) {
                Ok(_) if now >= self.scenario.end() => return Ok(Reply::ended()),
                Ok(live) => live,
                Err(error) => return Ok(Reply::refusal(error.cause)),
            };
        if matches!(live.event, Event::Shape(.., shape) if !shape.is_ideal())
            && let Err(error) = self.network.allow_shapes()
        {
            return Ok(Reply::refusal(error));
        }
        // Making ready for shapes takes time, and is no lateness of this event's.
        let now = if let Event::Shape(..) = live.event { self.clock.now() } else { now };
        self.recorder.record([NetworkEvent::Live { given }])?;
        self.player.add(now, live.event.clone());
        self.live.extend((!unsaved).then_some(live));
        self.play_until(now).map(|()| Reply::Done { t: seconds(now) })
    }
}
