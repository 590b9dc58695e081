//! A host's turn in a team that has no station: it takes what it has been given, gives what others want, and says what
//! it wants itself.
//!
//! The turn is ssME's critical section, which keeps two hosts from answering one want. Nothing else rests on that: a
//! host gives only from its own share.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Agent;
use super::registry::Line;
use super::transaction::Transaction;
use crate::board::Sheet;
use crate::compact::News;
use crate::gate::Gate;
use crate::{Board, Effect, Item, Need};

/// A want is posted in one turn and met by the next, with a turn to spare for a token that is lost.
const TURNS: u32 = 3;

impl Transaction {
    pub(super) fn team_may_help(&self) -> bool {
        self.turns < TURNS && self.missing.values().all(|need| matches!(need, Need::Units(_)))
    }
}

impl Agent {
    pub(super) fn handle_turn(&mut self, now: Duration, board: &Board, gate: &mut Gate) {
        // The token may have forgotten what an earlier life gave.
        let is_first = self.uplink.handle_turn(now);
        let known = self.registry.items().filter(|_| is_first);
        let lacked = self.transactions.iter().flat_map(|transaction| transaction.missing.keys());
        let is_additive = |item: &&String| match self.config.items.get(*item) {
            Some(Item::Slack { hosts, .. }) => hosts.contains(&self.uplink.host),
            item => matches!(item, Some(Item::Escrow { .. })),
        };
        let items: BTreeSet<_> = board.0.keys().chain(known).chain(lacked).filter(is_additive).cloned().collect();

        let (mut posted, blank, is_alone) = (Board::default(), Sheet::default(), self.uplink.station.is_none());
        for item in items {
            let lacks = self.transactions.iter().filter_map(|transaction| match transaction.missing.get(&item) {
                Some(Need::Units(units)) if is_alone => Some(units),
                _ => None,
            });
            let (seen, mut post) = (board.0.get(&item).unwrap_or(&blank), Sheet::default());
            let news = News::Turn { seen, lacks: lacks.max(), post: &mut post };
            self.registry.notify(&item, news, &mut Line { now, uplink: &mut self.uplink, gate });
            posted.0.extend((post != blank).then_some((item, post)));
        }
        let waiting = self.transactions.iter_mut().filter(|transaction| is_alone && !transaction.missing.is_empty());
        waiting.for_each(|transaction| transaction.turns += 1);
        gate.once_durable(Effect::Post(posted));
    }
}
