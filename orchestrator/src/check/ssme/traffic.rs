//! What the tokens cost: phases, hops, bytes and the lengths of rounds.

use std::collections::VecDeque;

use caravan_core::HostId;
use caravan_ssme::Routing;

use super::Subject;
use crate::check::line::{Act, Step, Token};
use crate::check::{Rounds, Span, TrafficFigures};
use crate::folder::SsmeInfo;

/// Rounds are followed for this many of the newest tokens.
const FOLLOWED: usize = 32;

#[derive(Default)]
pub(super) struct Traffic {
    hosts: usize,
    members: usize,
    phases: u64,
    /// Hops and bytes: so far, and in the phases that have ended.
    sent: (u64, u64),
    sent_in_phases: (u64, u64),
    /// Newest first.
    tokens: VecDeque<Round>,
    rounds: u64,
    /// The holders in those rounds, and in rounds that Max_ts cut short.
    holders: u64,
    longest_round: u64,
}

/// The round that a token is in.
struct Round {
    serial: u32,
    hops: u32,
    length: u64,
    held_by: Vec<bool>,
    distinct: usize,
}

impl Traffic {
    pub(super) fn new(subject: &Subject<'_>) -> Self {
        Self { hosts: subject.hosts.count(), members: subject.members.len(), ..Self::default() }
    }

    /// The moment `t`, which is not before the last record observed.
    pub(super) fn by(&self, t: f64) -> Span {
        Span { seconds: t, phases: self.phases, hops: self.sent.0 }
    }

    pub(super) fn observe(&mut self, host: HostId, act: Act) {
        match act {
            Act::EndPhase(_) => (self.phases, self.sent_in_phases) = (self.phases + 1, self.sent),
            Act::Token(Token { serial, .. }, Step::Created) => {
                self.tokens.truncate(FOLLOWED - 1);
                self.tokens.push_front(Round {
                    serial,
                    hops: 0,
                    length: 0,
                    held_by: vec![false; self.hosts],
                    distinct: 0,
                });
            }
            Act::Token(token, Step::Sent { bytes }) => {
                self.sent = (self.sent.0 + 1, self.sent.1.saturating_add(bytes));
                self.advance(token, host);
            }
            Act::Token(token, Step::Exhausted) => {
                let at = self.tokens.iter().position(|round| round.serial == token.serial);
                self.holders += at.and_then(|at| self.tokens.remove(at)).map_or(0, |round| round.length);
            }
            _ => {}
        }
    }

    /// Retries, and copies that are behind, do not lengthen a round.
    fn advance(&mut self, token: Token, holder: HostId) {
        let round = self.tokens.iter_mut().find(|round| round.serial == token.serial);
        let Some(round) = round.filter(|round| token.hops > round.hops) else { return };
        (round.hops, round.length) = (token.hops, round.length + 1);
        round.distinct += usize::from(!std::mem::replace(&mut round.held_by[holder.index()], true));
        if round.distinct == self.members {
            self.rounds += 1;
            self.holders += round.length;
            self.longest_round = self.longest_round.max(round.length);
            round.held_by.fill(false);
            (round.length, round.distinct) = (0, 0);
        }
    }

    pub(super) fn figures(&self, info: &SsmeInfo) -> TrafficFigures {
        let per_phase = |total: u64| (self.phases > 0).then(|| total as f64 / self.phases as f64);
        let mean = self.holders as f64 / self.rounds as f64;
        let tried = self.holders > 0 && info.routing == Routing::Lrv;
        TrafficFigures {
            phases: self.phases,
            hops: self.sent.0,
            hops_per_phase: per_phase(self.sent_in_phases.0),
            bytes_per_phase: per_phase(self.sent_in_phases.1),
            rounds: (self.rounds > 0).then_some(Rounds { count: self.rounds, mean, max: self.longest_round }),
            rl_est: info.rl_est,
            lrv_friendly: tried.then(|| self.phases > 0 && mean <= f64::from(info.rl_est)),
        }
    }
}
