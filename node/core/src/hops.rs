//! The paper's reliable `Send`, on links that fail: each hop is acknowledged, or goes to another neighbour.

use std::time::Duration;

use caravan_promotion::Board;
use caravan_ssme::{Discard, Params, ProcessorId, Token, Variant, route};

use crate::discovery::Discovery;
use crate::history::Event;
use crate::wire::{self, Frame};
use crate::{Config, Effect, HostId, Ssme};

/// The tokens that this host has passed on and still answers for.
#[derive(Clone, Debug)]
pub(crate) struct Hops {
    holder: ProcessorId,
    params: Params,
    /// Each processor's host, and each host's processor if it is a member.
    hosts: Vec<HostId>,
    processors: Vec<Option<ProcessorId>>,
    /// How long a hop waits for its acknowledgement: as configured, or longer while they have been slow. Each one that
    /// is given up too soon makes a copy of a token, and on a busy machine copies make the others slower still.
    patience: Duration,
    least_patience: Duration,
    /// The last attempt that was given up, and its hop's number.
    overdue: Option<(u32, Attempt)>,
    next_seq: u32,
    pending: Vec<Hop>,
    /// All that the tokens have brought and this host has posted, which each token takes on.
    pub(crate) board: Board,
}

#[derive(Clone, Debug)]
struct Hop {
    seq: u32,
    token: Token,
    expires: Duration,
    /// None while the token is parked for want of a neighbour.
    awaited: Option<Attempt>,
}

#[derive(Clone, Copy, Debug)]
struct Attempt {
    to: HostId,
    sent: Duration,
    /// When to give up on it.
    by: Duration,
}

impl Hops {
    pub(crate) fn new(holder: ProcessorId, config: &Config, ssme: &Ssme) -> Self {
        let mut processors = vec![None; config.hosts.into()];
        for (id, host) in (0..).map(ProcessorId).zip(&ssme.members) {
            processors[host.index()] = Some(id);
        }
        let (params, hosts) = (ssme.params.clone(), ssme.members.clone());
        Self {
            holder,
            params,
            hosts,
            processors,
            patience: config.timing.ack,
            least_patience: config.timing.ack,
            overdue: None,
            next_seq: 0,
            pending: Vec::new(),
            board: Board::default(),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.pending.clear();
    }

    /// Takes on a token. [`Self::advance`] sends it.
    pub(crate) fn push(&mut self, token: Token, expires: Duration) {
        self.pending.push(Hop { seq: self.next_seq, token, expires, awaited: None });
        self.next_seq = self.next_seq.wrapping_add(1);
    }

    /// All attempts at a hop share its number, so a late acknowledgement of an earlier one also ends it.
    pub(crate) fn handle_ack(&mut self, now: Duration, from: HostId, seq: u32) {
        let mut attempts = self.pending.iter().filter_map(|hop| Some((hop.seq, hop.awaited?))).chain(self.overdue);
        if let Some((_, attempt)) = attempts.find(|&(number, attempt)| (number, attempt.to) == (seq, from)) {
            // A hop must still have time for other neighbours.
            let wanted = (2 * now.saturating_sub(attempt.sent)).max(self.patience * 3 / 4).min(self.params.d / 4);
            self.patience = wanted.max(self.least_patience);
        }
        self.pending.retain(|hop| hop.seq != seq);
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.pending.iter().map(|hop| hop.awaited.map_or(hop.expires, |attempt| attempt.by.min(hop.expires))).min()
    }

    /// Ends the hops that have expired, and sends every token that no neighbour is expected to acknowledge.
    pub(crate) fn advance(&mut self, now: Duration, discovery: &mut Discovery, effects: &mut Vec<Effect>) {
        self.pending.retain_mut(|hop| {
            if now >= hop.expires {
                effects.push(Effect::Record(Event::TokenDiscarded { reason: Discard::Expired, token: hop.token.tag }));
                return false;
            }
            match hop.awaited {
                Some(Attempt { to, by, .. }) if now < by && discovery.is_connected(to) => return true,
                Some(attempt) => {
                    discovery.suspect(attempt.to);
                    self.overdue = Some((hop.seq, attempt));
                }
                None => {}
            }
            let neighbours: Vec<_> = discovery.neighbours().filter_map(|host| self.processors[host.index()]).collect();
            let next = route(&self.params, &mut hop.token, self.holder, &neighbours);
            hop.awaited = next.map(|next| Attempt { to: self.hosts[next.index()], sent: now, by: now + self.patience });
            if let Some(Attempt { to, .. }) = hop.awaited {
                let bounded = self.params.variant == Variant::Paper;
                let expires = bounded.then(|| discovery.on_clock_of(to, hop.expires).as_micros() as u64);
                let frame = Frame::Token {
                    seq: hop.seq,
                    expires,
                    token: Box::new(hop.token.clone()),
                    board: self.board.clone(),
                };
                effects.push(Effect::Record(Event::TokenSent {
                    to,
                    bytes: wire::encoded_len(&frame),
                    token: hop.token.tag,
                }));
                effects.push(Effect::Send(to, frame));
            }
            true
        });
    }
}
