//! The composed machine that a driver runs.

use std::time::Duration;

use caravan_ssme::{self as ssme, Discard, Processor, ProcessorId};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::discovery::Discovery;
use crate::history::Event;
use crate::hops::Hops;
use crate::wire::{Beacon, Frame};
use crate::{Config, HostId};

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
    /// The last input: the host leaves its critical section and passes nothing on.
    Stop,
}

/// What a driver must do. Records are to be written before any effect that follows them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Record(Event<HostId>),
    Broadcast(Beacon),
    /// Dial, and answer with [`Input::Connected`] or [`Input::Closed`].
    Connect(HostId),
    /// Close the connection or stop dialling, if either is still going on.
    Disconnect(HostId),
    /// Send the frame, in order with the others for this host. Without a connection it is lost.
    Send(HostId, Frame),
}

#[derive(Clone, Debug)]
pub struct Host {
    id: HostId,
    config: Config,
    rng: ChaCha8Rng,
    next_beacon: Duration,
    discovery: Discovery,
    hops: Hops,
    processor: Processor,
    /// When the critical section in progress ends.
    exit_at: Option<Duration>,
}

impl Host {
    /// Starts one life of a host. `seed` must differ between hosts, and between lives.
    pub fn boot(id: HostId, config: Config, now: Duration, seed: u64) -> (Self, Vec<Effect>) {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let host = Self {
            id,
            next_beacon: now + config.timing.beacon.mul_f64(rng.random()),
            discovery: Discovery::new(id, config.timing),
            hops: Hops::new(config.timing.ack),
            processor: Processor::new(ProcessorId(id.0), config.ssme.clone(), now, rng.random()),
            exit_at: None,
            config,
            rng,
        };
        (host, vec![Effect::Record(Event::Boot)])
    }

    /// When to pass in [`Input::Timer`]. Any input may move it.
    pub fn deadline(&self) -> Duration {
        let others = [self.exit_at, self.hops.deadline(), self.processor.deadline()];
        others.into_iter().flatten().fold(self.next_beacon, Duration::min)
    }

    pub fn handle(&mut self, now: Duration, input: Input<'_>) -> Vec<Effect> {
        let mut effects = Vec::new();
        match input {
            Input::Timer => self.handle_timer(now, &mut effects),
            Input::Beacon(beacon) if beacon.from == self.id || beacon.from.0 >= self.config.hosts => {}
            Input::Beacon(beacon) => self.discovery.handle_beacon(now, beacon, &mut effects),
            Input::Connected(peer) => self.discovery.handle_connected(now, peer, &mut effects),
            Input::Closed(peer) => self.discovery.handle_closed(peer, &mut effects),
            Input::Frame(peer, frame) => self.handle_frame(now, peer, frame, &mut effects),
            Input::Stop => {
                let exit = self.exit_at.take().map(|_| Event::CsExit);
                return exit.into_iter().chain([Event::Stop]).map(Effect::Record).collect();
            }
        }
        if self.exit_at.take_if(|at| *at <= now).is_some() {
            effects.push(Effect::Record(Event::CsExit));
            let outcome = self.processor.handle_exit(now);
            self.absorb(now, outcome, &mut effects);
        }
        self.hops.advance(now, &mut self.discovery, &mut effects);
        effects
    }

    fn handle_timer(&mut self, now: Duration, effects: &mut Vec<Effect>) {
        if self.next_beacon <= now {
            // The spread keeps hosts from falling into step.
            self.next_beacon = now + self.config.timing.beacon.mul_f64(self.rng.random_range(0.9..1.1));
            self.discovery.tick(now, effects);
        }
        let outcome = self.processor.handle_timer(now);
        self.absorb(now, outcome, effects);
    }

    fn handle_frame(&mut self, now: Duration, peer: HostId, frame: Frame, effects: &mut Vec<Effect>) {
        self.discovery.handle_frame(now, peer);
        match frame {
            Frame::Ack { seq } => self.hops.handle_ack(seq),
            // Left unacknowledged: the sender's own deadline is a little later, and it may yet find another way.
            Frame::Token { expires, token, .. } if now > Duration::from_micros(expires) => {
                effects.push(Effect::Record(Event::TokenDiscarded { reason: Discard::Expired, token: token.tag }));
            }
            Frame::Token { seq, token, .. } => {
                effects.push(Effect::Send(peer, Frame::Ack { seq }));
                let outcome = self.processor.handle_token(now, *token);
                self.absorb(now, outcome, effects);
            }
        }
    }

    /// Acts on what the ssME processor asks for.
    fn absorb(&mut self, now: Duration, outcome: Vec<ssme::Effect>, effects: &mut Vec<Effect>) {
        for effect in outcome {
            effects.push(Effect::Record(match effect {
                ssme::Effect::Forward { token, expires } => {
                    self.hops.push(token, expires);
                    continue;
                }
                ssme::Effect::Enter => {
                    // Only a processor without the guard can be admitted while it is inside.
                    if self.exit_at.replace(now + self.config.hold).is_some() {
                        continue;
                    }
                    Event::CsEnter
                }
                ssme::Effect::NewPhase { id } => Event::Phase { id },
                ssme::Effect::Generated(token) => Event::TokenCreated { token },
                ssme::Effect::Discarded(token, reason) => Event::TokenDiscarded { reason, token },
            }));
        }
    }
}
