//! The compact agent (section 3): a mobile host's transaction manager, which also negotiates for its compacts.

mod outcomes;
mod registry;
mod requests;
mod team;
mod transaction;
mod uplink;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use outcomes::{End, Outcome, Outcomes};
use registry::{Demand, Line, Registry};
use transaction::{Goal, Progress, Transaction};
use uplink::Uplink;

use crate::api::{Listing, Reply};
use crate::compact::News;
use crate::gate::Gate;
use crate::message::{Notice, Offer, Update};
use crate::{Config, Damaged, Effect, Input, Need, Stored};

/// How long an open transaction waits for its application.
const IDLE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) struct Agent {
    config: Arc<Config>,
    uplink: Uplink,
    registry: Registry,
    outcomes: Outcomes,
    /// Open or waiting, the oldest first. A crash forgets them, since they have had no effect.
    transactions: Vec<Transaction>,
}

/// The compacts that a mobile host starts with, and so its first local rules.
pub fn first_compacts(host: &str, config: Arc<Config>) -> Vec<Listing> {
    Registry::recover(host, config, &Stored::default(), 0).expect("nothing stored is read").list(Duration::ZERO)
}

impl Agent {
    pub(crate) fn recover(
        host: &str,
        config: Arc<Config>,
        stored: &Stored,
        now: Duration,
        life: u64,
        gate: &mut Gate,
    ) -> Result<Self, Damaged> {
        let (uplink, outcomes) = (Uplink::recover(host, config.clone(), stored, now)?, Outcomes::recover(stored)?);
        // The last life may have ended between a write and its record.
        for update in uplink.channel.unacked() {
            if let Update::Commit { tx, .. } = update {
                outcomes.record(tx, gate);
            }
        }
        let registry = Registry::recover(host, config.clone(), stored, life)?;
        let mut agent = Self { config, uplink, registry, outcomes, transactions: Vec::new() };
        agent.review(now, gate);
        Ok(agent)
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        let waits = self.transactions.iter().map(|transaction| self.gives_up_at(transaction));
        waits.chain(self.uplink.deadline()).chain(self.registry.due.next()).min()
    }

    pub(crate) fn handle(&mut self, now: Duration, input: Input<'_>, gate: &mut Gate) {
        match input {
            Input::Neighbour(peer, up) if self.uplink.handle_neighbour(now, peer, up, gate) => self.registry.stir_all(),
            Input::Message(from, message) => {
                for notice in self.uplink.receive(from, message, gate) {
                    self.handle_notice(now, notice, gate);
                    // The next notice may take back what this one gave.
                    self.advance(now, gate);
                    self.review(now, gate);
                }
            }
            Input::Request(client, request) => self.handle_request(now, client, request, gate),
            Input::Turn(board) => self.handle_turn(now, board, gate),
            _ => {}
        }
        self.advance(now, gate);
        self.review(now, gate);
        self.uplink.flush(now, gate);
    }

    /// Tries the transactions that are new, or whose items have changed, which one that ends may do for the others.
    fn advance(&mut self, now: Duration, gate: &mut Gate) {
        loop {
            let before = self.transactions.len();
            for mut transaction in std::mem::take(&mut self.transactions) {
                let is_stirred = transaction.items.iter().any(|item| self.registry.due.is_due(item, now));
                let may_go_on = transaction.goal != Goal::Idle && (is_stirred || transaction.missing.is_empty());
                let end = may_go_on.then(|| self.pursue(now, &mut transaction, gate)).flatten();
                match end.or_else(|| self.has_given_up(now, &transaction).map(End::Refused)) {
                    Some(end) => self.end(transaction, end, gate),
                    None => self.transactions.push(transaction),
                }
            }
            if self.transactions.len() == before {
                return;
            }
        }
    }

    fn handle_notice(&mut self, now: Duration, notice: Notice, gate: &mut Gate) {
        let line = &mut Line { now, uplink: &mut self.uplink, gate };
        match notice {
            Notice::Settled { tx, confirmed } => {
                for item in self.config.touched_by(self.outcomes.settle(&tx, confirmed, line.gate)) {
                    self.registry.notify(&item, News::Settled { tx: &tx, confirmed }, line);
                }
            }
            Notice::Offer { item, offer } => {
                let reason =
                    if let Offer::Denied(reason) = &offer { format!("{item}: {reason}") } else { String::new() };
                let served = self
                    .transactions
                    .iter_mut()
                    .filter(|transaction| offer.answers() && transaction.missing.contains_key(&item));
                served.for_each(|transaction| _ = transaction.given.insert(item.clone()));
                let Some(denied) = self.registry.handle_offer(&item, offer, line) else { return };
                let is_hopeless = |transaction: &mut Transaction| {
                    transaction.missing.get(&item).is_some_and(|need| need.covers(&denied))
                };
                for transaction in self.transactions.extract_if(.., is_hopeless).collect::<Vec<_>>() {
                    self.end(transaction, End::Refused(reason.clone()), gate);
                }
            }
        }
    }

    /// Tries the transaction, and returns how it ended, if it did.
    fn pursue(&mut self, now: Duration, transaction: &mut Transaction, gate: &mut Gate) -> Option<End> {
        let (free, was_waiting) = (self.free_storage(), !transaction.missing.is_empty());
        let reply =
            match transaction.attempt(&mut self.registry, free, &mut Line { now, uplink: &mut self.uplink, gate }) {
                Progress::Ended(end) => return Some(end),
                Progress::Waiting if was_waiting || self.gives_up_at(transaction) <= now => return None,
                Progress::Waiting => {
                    transaction.has_waited = true;
                    Reply::Waiting { id: transaction.id.clone(), reason: self.hindrance(transaction) }
                }
                Progress::Dispatched(values) => {
                    (transaction.goal, transaction.deadline, transaction.patient) = (Goal::Idle, now + IDLE, true);
                    Reply::Open { id: transaction.id.clone(), values }
                }
                Progress::NoRoom(_) if self.registry.evict(&mut Line { now, uplink: &mut self.uplink, gate }) => {
                    transaction.missing.clear();
                    return self.pursue(now, transaction, gate);
                }
                Progress::NoRoom(room) => {
                    let budget = self.config.storage;
                    return Some(End::Refused(format!(
                        "it needs {room} bytes of storage, and {free} of {budget} are free"
                    )));
                }
            };
        transaction.clients.iter().for_each(|&client| gate.once_durable(Effect::Reply(client, reply.clone())));
        if transaction.goal == Goal::Idle {
            transaction.clients.clear();
        }
        None
    }

    fn end(&mut self, transaction: Transaction, end: End, gate: &mut Gate) {
        transaction.items.iter().for_each(|item| self.registry.due.stir(item));
        self.outcomes.insert(&transaction.id, Outcome { ops: transaction.ops, end }, &transaction.clients, gate);
    }

    fn gives_up_at(&self, transaction: &Transaction) -> Duration {
        let offline = self.uplink.offline_from(transaction.team_may_help()).filter(|_| !transaction.patient);
        offline.map_or(transaction.deadline, |offline| offline.min(transaction.deadline))
    }

    fn has_given_up(&self, now: Duration, transaction: &Transaction) -> Option<String> {
        (self.gives_up_at(transaction) <= now).then(|| match transaction.goal {
            Goal::Idle => format!("it was left open for {IDLE:?}"),
            Goal::Dispatch | Goal::Commit => self.hindrance(transaction),
        })
    }

    fn hindrance(&self, transaction: &Transaction) -> String {
        let need = |(item, need): (&String, &Need)| match need {
            Need::Units(units) if units.is_zero() => format!("leave to change {item}"),
            Need::Units(units) => format!("{units} more of {item}"),
            Need::Room(_) => format!("room for {need}"),
            need => format!("leave to {need} {item}"),
        };
        let needs = transaction.missing.iter().map(need).collect::<Vec<_>>().join(" and ");
        let cause = match (&self.uplink.station, transaction.turns) {
            (Some(_), _) => "the server has yet to give it",
            (None, 0) => "no station is in reach",
            (None, _) => "no station is in reach, and the team has not given it",
        };
        format!("it needs {needs}, and {cause}")
    }

    fn free_storage(&self) -> usize {
        self.config.storage.saturating_sub(self.registry.bytes() + self.uplink.channel.bytes())
    }

    /// A waiting transaction keeps the items that come before all that it lacks. Others are given up when they are
    /// recalled, so no ring of hosts can wait for each other, and are not asked for again until their turn comes, so no
    /// two hosts pass one to and fro.
    fn review(&mut self, now: Duration, gate: &mut Gate) {
        let due = self.registry.due.take_due(now).into_iter();
        let mut demands: BTreeMap<_, _> = due.map(|item| (item, Demand::default())).collect();
        for transaction in &self.transactions {
            for item in &transaction.items {
                let Some(demand) = demands.get_mut(item) else { continue };
                let first = transaction.missing.keys().next();
                if let Some(need) = transaction.missing.get(item)
                    && (first == Some(item) || !transaction.given.contains(item))
                    && demand.need.as_ref().is_none_or(|earlier| need.covers(earlier))
                {
                    demand.need = Some(need.clone());
                }
                demand.pinned |= first.is_some_and(|first| item < first);
                demand.used |= transaction.goal != Goal::Idle;
            }
        }
        for (item, demand) in demands {
            self.registry.review(&item, demand, &mut Line { now, uplink: &mut self.uplink, gate });
        }
    }
}
