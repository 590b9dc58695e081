//! The code of p_i and of p0 (section 4.2).
//!
//! A fault may have left any value in any variable. Each is brought into range, or thrown away, where it is used.

mod corrupt;

use std::hash::{Hash, Hasher};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::recent::Recent;
use crate::tickets::Nonce;
use crate::timer::Timer;
use crate::token::is_permutation;
use crate::{Map, Params, Path, ProcessorId, Tag, Ticket, Token, Variant, lrv, tour};

/// What a processor asks of its driver, or tells it, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// `Send`: pass the token to the neighbour that [`route`](crate::route) picks, and give up at `expires`. Under the
    /// paper's variant it must not be received after that either, which keeps the bound d on a network that has none.
    Forward {
        token: Token,
        expires: Duration,
    },
    /// The critical section begins. It lasts until [`Processor::handle_exit`].
    Enter,
    /// p0 has ended a phase (Definition 5). The next phase's tokens have this id.
    NewPhase {
        id: u64,
    },
    Generated(Tag),
    Discarded(Tag, Discard),
}

/// Why a token, or one copy of it, ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Discard {
    /// It ended its phase (line 28).
    Completed,
    /// Its phase is over (line 31).
    Stale,
    /// Its timestamps reached Max_ts (lines 3 and 22).
    Exhausted,
    /// A field was out of range.
    Malformed,
    /// A copy at least as far along has been here.
    Duplicate,
    /// It arrived during a critical section: the guard.
    Busy,
    /// Its hop took longer than d. Drivers find this.
    Expired,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Processor {
    id: ProcessorId,
    params: Params,
    /// tid_i. Under tickets only p0's matters.
    tid: u64,
    nonce: Nonce,
    inside: Option<Section>,
    recent: Recent,
    /// What only p0 has.
    generator: Option<Generator>,
}

/// A critical section in progress.
#[derive(Clone, Debug, PartialEq)]
struct Section {
    /// The token that admitted p_i, and when it arrived. p0 holds none: it generates the next one on leaving.
    held: Option<(Token, Duration)>,
}

/// What all the tokens of a phase start with, and when to make one.
#[derive(Clone, Debug, PartialEq)]
struct Generator {
    /// predefinedPath_0.
    predefined_path: Vec<ProcessorId>,
    tickets: Vec<Ticket>,
    map: Map,
    next_serial: u32,
    timer: Timer,
}

/// For model checking: what decides who may enter. What only routes, paces or counts tokens is left out.
impl Hash for Processor {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let held = self.held().map(|t| (t.tag.id, &t.predefined_path, &t.visited_set, &t.routing_order, &t.tickets));
        let issued = self.generator.as_ref().map(|generator| (&generator.predefined_path, &generator.tickets));
        (self.tid, &self.nonce, self.is_inside(), held, issued).hash(hasher);
    }
}

impl Processor {
    /// Boots with the path 0..N, and with tid 0 or blank tickets. `entropy` must be random for each boot.
    pub fn new(id: ProcessorId, params: Params, now: Duration, entropy: u64) -> Self {
        let generator = (id == ProcessorId::P0).then(|| Generator {
            predefined_path: Vec::new(),
            tickets: Vec::new(),
            map: Map::default(),
            next_serial: entropy as u32,
            timer: Timer::new(now, &params),
        });
        // A token of p0's earlier life must not pass for one of this life's. 48 bits leave room to count, and
        // survive readers of JSON that have only floats.
        let tid = if params.variant == Variant::Tickets && generator.is_some() { entropy >> 16 } else { 0 };
        Self { id, params, tid, nonce: Nonce::new(entropy), inside: None, recent: Recent::default(), generator }
    }

    /// tid_i.
    pub fn tid(&self) -> u64 {
        self.tid
    }

    pub fn is_inside(&self) -> bool {
        self.inside.is_some()
    }

    /// The token that waits for the critical section to end.
    pub fn held(&self) -> Option<&Token> {
        self.inside.as_ref()?.held.as_ref().map(|(token, _)| token)
    }

    /// Counts the processor as inside, with no token, until [`Self::handle_exit`]. This is for a critical section
    /// that has outlived a restart.
    pub fn occupy(&mut self) {
        self.inside.get_or_insert(Section { held: None });
    }

    /// When [`Self::handle_timer`] next has work. p0 generates nothing while it is inside: its id has already
    /// advanced, so the new token would admit the next processor.
    pub fn deadline(&self) -> Option<Duration> {
        self.generator.as_ref().filter(|_| !self.is_guarded()).map(|generator| generator.timer.deadline())
    }

    /// `Timeout_0` (lines 16 to 19), which also starts each phase (lines 28 to 30) once g allows. A driver must also
    /// call it now and then whatever the deadline, which a fault may have put off for ever.
    pub fn handle_timer(&mut self, now: Duration) -> Vec<Effect> {
        self.repair(now);
        let due = self.deadline().is_some_and(|deadline| deadline <= now);
        let Some(generator) = self.generator.as_mut().filter(|_| due) else { return Vec::new() };
        let token = generator.generate(self.tid, &self.params);
        generator.timer.handle_generated(now, &self.params);
        vec![Effect::Generated(token.tag), self.forward(token, now)]
    }

    /// `Receive_i` and `Receive_0`.
    pub fn handle_token(&mut self, now: Duration, token: Token) -> Vec<Effect> {
        self.repair(now);
        match self.inspect(&token).and_then(|()| self.screen(token.tag)) {
            Err(reason) => vec![Effect::Discarded(token.tag, reason)],
            Ok(()) if self.id == ProcessorId::P0 => self.receive_0(now, token),
            Ok(()) => vec![self.receive_i(now, token)],
        }
    }

    /// Ends the critical section, and only now lets the token go on.
    pub fn handle_exit(&mut self, now: Duration) -> Vec<Effect> {
        let Some((token, arrived)) = self.inside.take().and_then(|section| section.held) else {
            return self.handle_timer(now);
        };
        vec![match (self.inspect(&token), self.params.variant) {
            (Err(reason), _) => Effect::Discarded(token.tag, reason),
            (Ok(()), Variant::Paper) => self.forward(token, arrived.min(now)),
            (Ok(()), Variant::Tickets) => self.forward(token, now),
        }]
    }

    fn is_guarded(&self) -> bool {
        self.is_inside() && self.params.guard
    }

    fn repair(&mut self, now: Duration) {
        if self.tid > self.params.max_tid() {
            self.tid = 0;
        }
        if let Some(generator) = &mut self.generator {
            generator.timer.repair(now, &self.params);
        }
    }

    /// Lines 2 to 4 and 21 to 23.
    fn inspect(&self, token: &Token) -> Result<(), Discard> {
        if !token.is_well_formed(&self.params) {
            Err(Discard::Malformed)
        } else if lrv::latest(&token.ts) >= self.params.max_ts() {
            Err(Discard::Exhausted)
        } else {
            Ok(())
        }
    }

    /// The tests that a real network adds.
    fn screen(&mut self, tag: Tag) -> Result<(), Discard> {
        if !self.recent.admit(tag) {
            return Err(Discard::Duplicate);
        }
        if !self.is_guarded() {
            return Ok(());
        }
        // The held copy takes the place of one that got ahead, whose trail would otherwise stop it as a duplicate.
        if let Some(Section { held: Some((held, _)) }) = &mut self.inside
            && (held.tag.id, held.tag.serial) == (tag.id, tag.serial)
        {
            held.tag.hops = tag.hops;
        }
        Err(Discard::Busy)
    }

    /// Lines 5 to 15.
    fn receive_i(&mut self, now: Duration, mut token: Token) -> Effect {
        if !token.routing_order.contains(&self.id) {
            token.routing_order.push(self.id);
        }
        if token.is_due_at(self.id) || token.is_blank_for(self.id) {
            let first_visit = token.visited_set.insert(self.id);
            let admitted = match self.params.variant {
                Variant::Paper => token.tag.id == self.params.successor(self.tid),
                Variant::Tickets => first_visit && self.nonce.punch(&mut token.tickets[self.id.index()]),
            };
            if admitted {
                self.tid = token.tag.id;
                self.inside = Some(Section { held: Some((token, now)) });
                return Effect::Enter;
            }
        }
        self.forward(token, now)
    }

    /// Lines 24 to 36.
    fn receive_0(&mut self, now: Duration, token: Token) -> Vec<Effect> {
        let generator = self.generator.as_mut().expect("p0 has the generator");
        let (tag, current) = (token.tag, token.tag.id == self.tid);
        // The paper lets an old token go on, to flush the processors' ids. Tickets have no use for one.
        if !current && (token.is_complete() || self.params.variant == Variant::Tickets) {
            return vec![Effect::Discarded(tag, Discard::Stale)];
        }
        if !token.is_complete() {
            if current {
                generator.timer.handle_sighting(now);
            }
            return vec![self.forward(token, now)];
        }
        self.tid = self.params.successor(self.tid);
        generator.learn_from(token, &self.params);
        generator.timer.handle_new_phase(now, &self.params);
        self.inside = Some(Section { held: None });
        vec![Effect::Discarded(tag, Discard::Completed), Effect::NewPhase { id: self.tid }, Effect::Enter]
    }

    /// The hop's time counts from `since`.
    fn forward(&self, mut token: Token, since: Duration) -> Effect {
        lrv::stamp(&mut token.ts, self.id);
        token.tag.hops = token.tag.hops.saturating_add(1);
        Effect::Forward { token, expires: since + self.params.d }
    }
}

impl Generator {
    /// Whatever is unset or out of range takes the value that p0 boots with.
    fn generate(&mut self, id: u64, params: &Params) -> Token {
        if !is_permutation(&self.predefined_path, params.n) {
            self.predefined_path = (0..params.n).map(ProcessorId).collect();
        }
        self.tickets.resize(params.tickets(), Ticket::BLANK);
        if !self.map.is_well_formed(params.n) || !params.needs_map() {
            self.map = Map::default();
        }
        let token = Token::generate(self.next_serial, id, self.predefined_path.clone());
        self.next_serial = self.next_serial.wrapping_add(1);
        Token { tickets: self.tickets.clone(), map: self.map.clone(), ..token }
    }

    /// Line 27, from the token that ended a phase.
    fn learn_from(&mut self, token: Token, params: &Params) {
        match params.path {
            // Only a corrupted token can be complete with a short routing order.
            Path::Paper if is_permutation(&token.routing_order, params.n) => self.predefined_path = token.routing_order,
            Path::Paper | Path::Fixed => {}
            Path::Tour => self.predefined_path = tour::plan(&token.map, &token.predefined_path),
        }
        (self.tickets, self.map) = (token.tickets, token.map);
    }
}
