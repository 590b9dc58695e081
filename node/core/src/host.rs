//! The composed machine that a driver runs.

use std::time::Duration;

use caravan_promotion::api::{Client, Reply, Request};
use caravan_promotion::{self as promotion, Batch};
use caravan_ssme::Discard;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::discovery::Discovery;
use crate::history::Event;
use crate::mutex::Mutex;
use crate::wire::{Beacon, Frame};
use crate::{Compacts, Config, HostId};

#[derive(Clone, Debug)]
pub enum Input<'a> {
    /// [`Host::deadline`] has come. An early or spare one does no harm.
    Timer,
    Beacon(&'a Beacon),
    /// A connection to this host is open, whichever end dialled. It replaces any earlier one.
    Connected(HostId),
    /// The connection to this host, or the attempt at one, has failed or was closed from the other end.
    Closed(HostId),
    Frame(HostId, Frame),
    /// Whether an application is waiting for the lock. While none is, each turn lasts only the configured hold.
    Want(bool),
    /// The application that had the lock is done, and none of its processes is left.
    Release,
    /// An application still has the lock from the host's last life. Only as the first input; a release follows.
    Occupied,
    /// From an application, about compacts. Only for a host that has them.
    Request(Client, Request),
    /// The last [`Effect::Write`] is on disk.
    Written,
    /// A transient fault: every variable of ssME takes an arbitrary value, and garbage tokens arrive.
    Corrupt,
    /// The last input: the host leaves its critical section and passes nothing on.
    Stop,
}

/// What a driver must do. Records are to be written before any effect that follows them.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Record(Event<HostId>),
    Broadcast(Beacon),
    /// Dial, and answer with [`Input::Connected`] or [`Input::Closed`].
    Connect(HostId),
    /// Close the connection or stop dialling, if either is still going on.
    Disconnect(HostId),
    /// Send the frame, in order with the others for this host. Without a connection it is lost.
    Send(HostId, Frame),
    /// Give the lock to one waiting application, and answer with [`Input::Release`].
    Grant,
    Reply(Client, Reply),
    /// Write all of it or none, and then answer with [`Input::Written`]. If that fails, the host must stop.
    Write(Batch),
}

#[derive(Debug)]
pub struct Host {
    id: HostId,
    hosts: u16,
    beacon: Duration,
    rng: ChaCha8Rng,
    next_beacon: Duration,
    discovery: Discovery,
    /// `None` if the host is no member of ssME.
    mutex: Option<Mutex>,
    compacts: Option<Compacts>,
}

impl Host {
    /// Starts one life of a host. `seed` must differ between hosts, and between lives.
    pub fn boot(
        id: HostId,
        config: &Config,
        compacts: Option<Compacts>,
        now: Duration,
        seed: u64,
    ) -> (Self, Vec<Effect>) {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let host = Self {
            id,
            hosts: config.hosts,
            beacon: config.timing.beacon,
            next_beacon: now + config.timing.beacon.mul_f64(rng.random()),
            discovery: Discovery::new(id, config.timing),
            mutex: Mutex::new(
                id,
                config,
                compacts.as_ref().is_some_and(|compacts| compacts.is_in_team),
                now,
                rng.random(),
            ),
            compacts,
            rng,
        };
        let boot = Event::Boot { id: host.mutex.as_ref().map_or(0, Mutex::tid) };
        (host, vec![Effect::Record(boot)])
    }

    /// When to pass in [`Input::Timer`]. Any input may move it.
    pub fn deadline(&self) -> Duration {
        let others =
            [self.mutex.as_ref().and_then(Mutex::deadline), self.compacts.as_ref().and_then(Compacts::deadline)];
        others.into_iter().flatten().fold(self.next_beacon, Duration::min)
    }

    pub fn handle(&mut self, now: Duration, input: Input<'_>) -> Vec<Effect> {
        let mut effects = Vec::new();
        if self.is_silent() && matches!(input, Input::Beacon(_) | Input::Frame(..)) {
            return effects;
        }
        self.discover(now, &input, &mut effects);
        if let Some(compacts) = &mut self.compacts {
            compacts.follow_neighbours(now, 0, &mut effects);
        }
        match (input, &mut self.compacts) {
            (Input::Stop, _) => {
                self.mutex.iter_mut().for_each(|mutex| mutex.abandon(&mut effects));
                effects.push(Effect::Record(Event::Stop));
                return effects;
            }
            (Input::Frame(peer, Frame::Compact(message)), Some(compacts)) => {
                compacts.handle_message(now, peer, *message, &mut effects);
            }
            (Input::Request(client, request), Some(compacts)) => {
                compacts.handle(now, promotion::Input::Request(client, request), &mut effects);
            }
            (Input::Written, Some(compacts)) => compacts.handle(now, promotion::Input::Written, &mut effects),
            (input, compacts) => {
                if let (Input::Timer, Some(compacts)) = (&input, compacts) {
                    compacts.handle_timer(now, &mut effects);
                }
                self.handle_ssme(now, input, &mut effects);
            }
        }
        if let Some(compacts) = self.compacts.as_mut().filter(|compacts| !compacts.is_radio_on()) {
            let known = effects.len();
            self.discovery.forget_all(&mut effects);
            compacts.follow_neighbours(now, known, &mut effects);
        }
        self.advance(now, &mut effects);
        effects
    }

    /// Moves ssME on, and lets the compacts trade in each critical section.
    fn advance(&mut self, now: Duration, effects: &mut Vec<Effect>) {
        let Some(mutex) = &mut self.mutex else { return };
        loop {
            if let Some(posted) = self.compacts.as_mut().and_then(|compacts| compacts.posted.take()) {
                mutex.end_turn(posted);
            }
            mutex.advance(now, &mut self.discovery, effects);
            let Some((compacts, board)) = self.compacts.as_mut().zip(mutex.take_turn()) else { return };
            compacts.handle(now, promotion::Input::Turn(board), effects);
        }
    }

    fn is_silent(&self) -> bool {
        self.compacts.as_ref().is_some_and(|compacts| !compacts.is_radio_on())
    }

    fn handle_ssme(&mut self, now: Duration, input: Input<'_>, effects: &mut Vec<Effect>) {
        let Some(mutex) = &mut self.mutex else { return };
        match input {
            Input::Timer => mutex.handle_timer(now, effects),
            Input::Frame(peer, Frame::Ack { seq }) => mutex.handle_ack(now, peer, seq),
            // Left unacknowledged: the sender's own deadline is a little later, and it may yet find another way.
            Input::Frame(_, Frame::Token { expires: Some(at), token, .. }) if now > Duration::from_micros(at) => {
                effects.push(Effect::Record(Event::TokenDiscarded { reason: Discard::Expired, token: token.tag }));
            }
            Input::Frame(peer, Frame::Token { seq, token, board, .. }) => {
                mutex.handle_board(board);
                effects.push(Effect::Send(peer, Frame::Ack { seq }));
                mutex.handle_token(now, *token, effects);
            }
            Input::Want(wanted) => mutex.handle_want(wanted),
            Input::Release => mutex.handle_release(),
            Input::Occupied => mutex.handle_occupied(now, effects),
            Input::Corrupt => mutex.corrupt(now, &mut self.rng, effects),
            _ => {}
        }
    }

    fn discover(&mut self, now: Duration, input: &Input<'_>, effects: &mut Vec<Effect>) {
        match *input {
            Input::Timer if self.next_beacon <= now => {
                // The spread keeps hosts from falling into step.
                self.next_beacon = now + self.beacon.mul_f64(self.rng.random_range(0.9..1.1));
                if !self.is_silent() {
                    self.discovery.tick(now, effects);
                }
            }
            Input::Beacon(beacon) if beacon.from != self.id && beacon.from.0 < self.hosts => {
                self.discovery.handle_beacon(now, beacon, effects);
            }
            Input::Connected(peer) => self.discovery.handle_connected(now, peer, effects),
            Input::Closed(peer) => self.discovery.handle_closed(peer, effects),
            Input::Frame(peer, _) => self.discovery.handle_frame(now, peer),
            _ => {}
        }
    }
}
