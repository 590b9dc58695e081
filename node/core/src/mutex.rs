//! A member's part in ssME: its processor, the tokens that it is passing on, and what keeps it in its critical section.

use std::time::Duration;

use caravan_promotion::Board;
use caravan_ssme::{self as ssme, Processor, ProcessorId, Token};
use rand::Rng;

use crate::discovery::Discovery;
use crate::history::Event;
use crate::hops::Hops;
use crate::{Config, Effect, HostId};

#[derive(Clone, Debug)]
pub(crate) struct Mutex {
    processor: Processor,
    hops: Hops,
    hold: Duration,
    /// Whether an application is waiting for the lock.
    wanted: bool,
    section: Option<Section>,
    /// Whether the host trades in its critical section.
    trades: bool,
    turn: Turn,
}

/// The host's trading, in its latest critical section.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Turn {
    Due,
    /// Its transfers are on their way to the disk.
    Taken,
    Over,
}

/// The critical section lasts until both of these allow it to end, and the turn is over.
#[derive(Clone, Copy, Debug)]
struct Section {
    until: Duration,
    /// An application has the lock.
    locked: bool,
}

impl Mutex {
    /// `None` if the host is no member.
    pub(crate) fn new(host: HostId, config: &Config, trades: bool, now: Duration, entropy: u64) -> Option<Self> {
        let ssme = config.ssme.as_ref()?;
        let id = ProcessorId(ssme.members.iter().position(|&member| member == host)? as u16);
        Some(Self {
            processor: Processor::new(id, ssme.params.clone(), now, entropy),
            hops: Hops::new(id, config, ssme),
            hold: ssme.hold,
            wanted: false,
            section: None,
            trades,
            turn: Turn::Over,
        })
    }

    pub(crate) fn tid(&self) -> u64 {
        self.processor.tid()
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        let exit =
            self.section.filter(|section| !section.locked && self.turn == Turn::Over).map(|section| section.until);
        [exit, self.hops.deadline(), self.processor.deadline()].into_iter().flatten().min()
    }

    pub(crate) fn handle_timer(&mut self, now: Duration, effects: &mut Vec<Effect>) {
        let outcome = self.processor.handle_timer(now);
        self.absorb(now, outcome, effects);
    }

    pub(crate) fn handle_token(&mut self, now: Duration, token: Token, effects: &mut Vec<Effect>) {
        let outcome = self.processor.handle_token(now, token);
        self.absorb(now, outcome, effects);
    }

    pub(crate) fn handle_board(&mut self, board: Board) {
        self.hops.board.merge(board);
    }

    /// The board, once in each critical section. [`Self::end_turn`] must follow.
    pub(crate) fn take_turn(&mut self) -> Option<&Board> {
        (self.turn == Turn::Due).then(|| {
            self.turn = Turn::Taken;
            &self.hops.board
        })
    }

    pub(crate) fn end_turn(&mut self, posted: Board) {
        self.handle_board(posted);
        if self.turn == Turn::Taken {
            self.turn = Turn::Over;
        }
    }

    pub(crate) fn handle_ack(&mut self, now: Duration, from: HostId, seq: u32) {
        self.hops.handle_ack(now, from, seq);
    }

    pub(crate) fn handle_want(&mut self, wanted: bool) {
        self.wanted = wanted;
    }

    pub(crate) fn handle_release(&mut self) {
        self.section.iter_mut().for_each(|section| section.locked = false);
    }

    pub(crate) fn handle_occupied(&mut self, now: Duration, effects: &mut Vec<Effect>) {
        self.processor.occupy();
        self.enter(Section { until: now, locked: true }, effects);
    }

    /// Ends the section without passing its token on.
    pub(crate) fn abandon(&mut self, effects: &mut Vec<Effect>) {
        effects.extend(self.section.take().map(|_| Effect::Record(Event::CsExit)));
    }

    /// An application that has the lock keeps it: that is a fact about its processes, not a variable of the protocol.
    pub(crate) fn corrupt(&mut self, now: Duration, rng: &mut impl Rng, effects: &mut Vec<Effect>) {
        let garbage = self.processor.corrupt(now, rng);
        effects.push(Effect::Record(Event::Corrupted { id: self.tid() }));
        let forged = self.processor.held().into_iter().chain(&garbage);
        effects.extend(forged.map(|token| Effect::Record(Event::TokenForged { token: token.tag })));
        if rng.random() {
            self.hops.clear();
        }
        if self.section.is_some_and(|section| section.locked) {
            self.processor.occupy();
        } else if self.processor.is_inside() {
            self.enter(Section { until: now + self.hold.mul_f64(rng.random_range(0.0..2.0)), locked: false }, effects);
        } else {
            self.abandon(effects);
        }
        garbage.into_iter().for_each(|token| self.handle_token(now, token, effects));
    }

    /// Leaves the critical section if that is due, and sends what is waiting. To be called after every input.
    pub(crate) fn advance(&mut self, now: Duration, discovery: &mut Discovery, effects: &mut Vec<Effect>) {
        if let Some(section) = &mut self.section {
            // A fault must not keep the host inside, and so everyone else outside, for longer than a hold.
            section.until = section.until.min(now + self.hold);
            if section.until <= now && !section.locked && self.turn == Turn::Over {
                self.abandon(effects);
                let outcome = self.processor.handle_exit(now);
                self.absorb(now, outcome, effects);
            }
        }
        self.hops.advance(now, discovery, effects);
    }

    /// Only a fault, or a processor without the guard, can be inside already.
    fn enter(&mut self, section: Section, effects: &mut Vec<Effect>) {
        if self.section.replace(section).is_none() {
            self.turn = if self.trades { Turn::Due } else { Turn::Over };
            effects.push(Effect::Record(Event::CsEnter { id: self.tid() }));
        }
    }

    /// Acts on what the processor asks for.
    fn absorb(&mut self, now: Duration, outcome: Vec<ssme::Effect>, effects: &mut Vec<Effect>) {
        for effect in outcome {
            match effect {
                ssme::Effect::Forward { token, expires } => self.hops.push(token, expires),
                ssme::Effect::Enter if self.section.is_some_and(|section| section.locked) => {}
                ssme::Effect::Enter => {
                    self.enter(Section { until: now + self.hold, locked: self.wanted }, effects);
                    effects.extend(self.wanted.then_some(Effect::Grant));
                }
                ssme::Effect::NewPhase { id } => effects.push(Effect::Record(Event::Phase { id })),
                ssme::Effect::Generated(token) => effects.push(Effect::Record(Event::TokenCreated { token })),
                ssme::Effect::Discarded(token, reason) => {
                    effects.push(Effect::Record(Event::TokenDiscarded { reason, token }))
                }
            }
        }
    }
}
