//! The code of p_i and of p0 (section 4.2).

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::recent::Recent;
use crate::timer::Timer;
use crate::token::is_permutation;
use crate::{Params, ProcessorId, Tag, Token, lrv};

/// What a processor asks of its driver, or tells it, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// `Send`: pass the token to the neighbour that [`lrv::next`] picks. It must not be received after `expires`,
    /// which is how the bound d is kept on a network that has none.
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
    /// It visited everyone, but its phase was already over (line 31).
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

#[derive(Clone, Debug)]
pub struct Processor {
    id: ProcessorId,
    params: Params,
    /// tid_i.
    tid: u64,
    inside: Option<Section>,
    recent: Recent,
    /// What only p0 has.
    generator: Option<Generator>,
}

/// A critical section in progress.
#[derive(Clone, Debug)]
struct Section {
    /// The token that admitted p_i, and when its hop expires. p0 holds none: it generates the next one on leaving.
    held: Option<(Token, Duration)>,
}

#[derive(Clone, Debug)]
struct Generator {
    /// predefinedPath_0.
    predefined_path: Vec<ProcessorId>,
    next_serial: u32,
    timer: Timer,
}

impl Processor {
    /// Boots with tid 0 and the path 0..N. `entropy` should differ from one boot to the next.
    pub fn new(id: ProcessorId, params: Params, now: Duration, entropy: u64) -> Self {
        let generator = (id == ProcessorId::P0).then(|| Generator {
            predefined_path: (0..params.n).map(ProcessorId).collect(),
            next_serial: entropy as u32,
            timer: Timer::new(now, &params),
        });
        Self { id, params, tid: 0, inside: None, recent: Recent::default(), generator }
    }

    /// tid_i.
    pub fn tid(&self) -> u64 {
        self.tid
    }

    /// When [`Self::handle_timer`] next has work. p0 generates nothing while it is inside: its id has already
    /// advanced, so the new token would admit the next processor.
    pub fn deadline(&self) -> Option<Duration> {
        self.generator.as_ref().filter(|_| !self.is_guarded()).map(|generator| generator.timer.deadline())
    }

    /// `Timeout_0` (lines 16 to 19), which also starts each phase (lines 28 to 30) once g allows.
    pub fn handle_timer(&mut self, now: Duration) -> Vec<Effect> {
        let due = self.deadline().is_some_and(|deadline| deadline <= now);
        let Some(generator) = self.generator.as_mut().filter(|_| due) else { return Vec::new() };
        let token = Token::generate(generator.next_serial, self.tid, generator.predefined_path.clone());
        generator.next_serial = generator.next_serial.wrapping_add(1);
        generator.timer.handle_generated(now, &self.params);
        vec![Effect::Generated(token.tag), self.forward(token, now + self.params.d)]
    }

    /// `Receive_i` and `Receive_0`.
    pub fn handle_token(&mut self, now: Duration, token: Token) -> Vec<Effect> {
        match self.screen(&token) {
            Err(reason) => vec![Effect::Discarded(token.tag, reason)],
            Ok(()) if self.id == ProcessorId::P0 => self.receive_0(now, token),
            Ok(()) => vec![self.receive_i(now, token)],
        }
    }

    /// Ends the critical section, and only now lets the token go on.
    pub fn handle_exit(&mut self, now: Duration) -> Vec<Effect> {
        match self.inside.take().and_then(|section| section.held) {
            Some((token, expires)) => vec![self.forward(token, expires)],
            None => self.handle_timer(now),
        }
    }

    fn is_guarded(&self) -> bool {
        self.inside.is_some() && self.params.guard
    }

    /// Lines 2 to 4 and 21 to 23, and the tests that a real network adds to them.
    fn screen(&mut self, token: &Token) -> Result<(), Discard> {
        if !token.is_well_formed(&self.params) {
            return Err(Discard::Malformed);
        }
        if lrv::latest(&token.ts) >= self.params.max_ts() {
            return Err(Discard::Exhausted);
        }
        if !self.recent.admit(token.tag) {
            return Err(Discard::Duplicate);
        }
        if !self.is_guarded() {
            return Ok(());
        }
        // The held copy takes the place of one that got ahead, whose trail would otherwise stop it as a duplicate.
        if let Some(Section { held: Some((held, _)) }) = &mut self.inside
            && held.tag.serial == token.tag.serial
        {
            held.tag.hops = token.tag.hops;
        }
        Err(Discard::Busy)
    }

    /// Lines 5 to 15.
    fn receive_i(&mut self, now: Duration, mut token: Token) -> Effect {
        let expires = now + self.params.d;
        if !token.routing_order.contains(&self.id) {
            token.routing_order.push(self.id);
        }
        if token.is_due_at(self.id) {
            token.visited_set.insert(self.id);
            if token.tag.id == self.params.successor(self.tid) {
                self.tid = token.tag.id;
                self.inside = Some(Section { held: Some((token, expires)) });
                return Effect::Enter;
            }
        }
        self.forward(token, expires)
    }

    /// Lines 24 to 36.
    fn receive_0(&mut self, now: Duration, token: Token) -> Vec<Effect> {
        let generator = self.generator.as_mut().expect("p0 has the generator");
        let current = token.tag.id == self.tid;
        if !token.is_complete() {
            if current {
                generator.timer.handle_sighting(now);
            }
            return vec![self.forward(token, now + self.params.d)];
        }
        if !current {
            return vec![Effect::Discarded(token.tag, Discard::Stale)];
        }
        self.tid = self.params.successor(self.tid);
        // Only a corrupted token can be complete with a short routing order.
        if is_permutation(&token.routing_order, self.params.n) {
            generator.predefined_path = token.routing_order;
        }
        generator.timer.handle_new_phase(now, &self.params);
        self.inside = Some(Section { held: None });
        vec![Effect::Discarded(token.tag, Discard::Completed), Effect::NewPhase { id: self.tid }, Effect::Enter]
    }

    fn forward(&self, mut token: Token, expires: Duration) -> Effect {
        lrv::stamp(&mut token.ts, self.id);
        token.tag.hops = token.tag.hops.saturating_add(1);
        Effect::Forward { token, expires }
    }
}
