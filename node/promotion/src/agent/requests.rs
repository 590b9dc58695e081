//! Takes applications' requests.

use std::time::Duration;

use super::outcomes::End;
use super::transaction::{Goal, Transaction};
use super::{Agent, IDLE};
use crate::api::{Client, Inquiry, Reply, Request};
use crate::gate::Gate;
use crate::{Action, Effect, Kind, Op, Record};

const LONGEST_ID: usize = 64;
const MOST_OPS: usize = 64;
/// The text of all of a transaction's operations, so that a window of updates fits a frame.
const MOST_BYTES: usize = 4096;
const MOST_UNFINISHED: usize = 1024;
/// In seconds, when the application does not say, and at most.
const WAIT: (f64, f64) = (10.0, 365.0 * 24.0 * 3600.0);

impl Request {
    fn id(&self) -> Option<&String> {
        match self {
            Self::Tx { id, .. }
            | Self::Begin { id }
            | Self::Dispatch { id, .. }
            | Self::Commit { id, .. }
            | Self::Abort { id } => Some(id),
            Self::Inquire {} | Self::Hoard { .. } | Self::Return { .. } | Self::Radio { .. } => None,
        }
    }

    /// Whether the request makes sense, whatever state the host is in.
    pub fn check(&self, config: &crate::Config) -> Result<(), String> {
        if self.id().is_some_and(|id| !(1..=LONGEST_ID).contains(&id.len()) || id.contains(char::is_control)) {
            return Err(format!("an id is 1 to {LONGEST_ID} bytes of printable text"));
        }
        if let Self::Tx { wait_s, .. } | Self::Dispatch { wait_s, .. } | Self::Commit { wait_s, .. } = self
            && wait_s.is_some_and(|wait| !(0.0..=WAIT.1).contains(&wait))
        {
            return Err("the wait must be from 0 to a year".to_owned());
        }
        match self {
            Self::Tx { ops, .. } | Self::Dispatch { ops, .. } => {
                fits(ops.iter())?;
                ops.iter().try_for_each(|op| op.check(config).map(drop))
            }
            Self::Hoard { item, .. } | Self::Return { item }
                if config.items.get(item).is_some_and(|item| item.kind() == Kind::Variable) =>
            {
                Err(format!("`{item}` is a variable, which its own host has for good"))
            }
            Self::Hoard { item, need } => hoarding(item, need.as_deref())?
                .check(config)
                .map(drop)
                .map_err(|cause| cause.replace("`request ", "`hoard ")),
            Self::Return { item } => Op { item: item.clone(), action: Action::Request(None) }.check(config).map(drop),
            _ => Ok(()),
        }
    }
}

fn hoarding(item: &str, need: Option<&str>) -> Result<Op, String> {
    let Op { action, .. } = format!("request ITEM {}", need.unwrap_or_default())
        .parse()
        .map_err(|_| "a hoard's need is `read`, `write` or a number of units")?;
    Ok(Op { item: item.to_owned(), action })
}

fn fits<'a>(ops: impl Iterator<Item = &'a Op>) -> Result<(), String> {
    let (count, bytes) = ops.fold((0, 0), |(count, bytes), op| (count + 1, bytes + op.to_string().len()));
    if (1..=MOST_OPS).contains(&count) && bytes <= MOST_BYTES {
        Ok(())
    } else {
        Err(format!("a transaction has 1 to {MOST_OPS} operations, of at most {MOST_BYTES} bytes in all"))
    }
}

impl Agent {
    pub(super) fn handle_request(&mut self, now: Duration, client: Client, request: Request, gate: &mut Gate) {
        let id = request.id().cloned();
        let reply = request.check(&self.config).and_then(|()| self.serve(now, client, request, gate));
        if let Some(reply) = reply.unwrap_or_else(|reason| Some(Reply::Error { id, reason })) {
            gate.once_durable(Effect::Reply(client, reply));
        }
    }

    fn serve(
        &mut self,
        now: Duration,
        client: Client,
        request: Request,
        gate: &mut Gate,
    ) -> Result<Option<Reply>, String> {
        match request {
            Request::Inquire {} => return Ok(Some(Reply::Inquiry(Box::new(self.inquire(now))))),
            Request::Hoard { item, need } => {
                if let Action::Request(need) = hoarding(&item, need.as_deref())?.action {
                    self.registry.hoard(&item, need);
                }
            }
            Request::Return { item } => self.registry.give_back(&item),
            Request::Radio { on } => {
                self.uplink.handle_radio(now, on);
                gate.record(Record::Radio { on });
                gate.at_once(Effect::Radio(on));
            }
            request => return self.serve_transaction(now, client, request, gate),
        }
        Ok(Some(Reply::Done))
    }

    fn serve_transaction(
        &mut self,
        now: Duration,
        client: Client,
        request: Request,
        gate: &mut Gate,
    ) -> Result<Option<Reply>, String> {
        let id = request.id().expect("only transactions come here").clone();
        let at = self.transactions.iter().position(|transaction| transaction.id == id);
        let known = self.outcomes.get(&id).map(|outcome| &outcome.ops).or(at.map(|at| &self.transactions[at].ops));
        match (&request, known) {
            (Request::Tx { ops, .. }, Some(known)) if ops != known => {
                return Err("this id belongs to a transaction with other operations".to_owned());
            }
            (Request::Begin { .. }, Some(_)) => return Err("this id has been used".to_owned()),
            (_, Some(_)) if at.is_none() => {
                self.outcomes.tell(&id, client, gate);
                return Ok(None);
            }
            (_, Some(_)) => {}
            (Request::Tx { .. } | Request::Begin { .. }, None) if self.transactions.len() < MOST_UNFINISHED => {
                let fresh =
                    Transaction { id: id.clone(), deadline: now + IDLE, patient: true, ..Transaction::default() };
                self.transactions.push(fresh);
            }
            (Request::Tx { .. } | Request::Begin { .. }, None) => {
                return Err(format!("{MOST_UNFINISHED} transactions are open or waiting already"));
            }
            (_, None) => return Err("no such transaction is open; a restart forgets those that were".to_owned()),
        }

        let index = at.unwrap_or(self.transactions.len() - 1);
        let transaction = &mut self.transactions[index];
        let (goal, new_ops, wait_s) = match (request, transaction.goal) {
            (Request::Begin { .. }, _) => return Ok(Some(Reply::Open { id, values: Vec::new() })),
            (Request::Abort { .. }, _) => {
                let mut transaction = self.transactions.remove(index);
                transaction.clients.push(client);
                self.end(transaction, End::Refused("it was aborted".to_owned()), gate);
                return Ok(None);
            }
            (Request::Tx { .. } | Request::Commit { .. }, Goal::Commit) => {
                transaction.clients.push(client);
                return Ok(Some(Reply::Waiting { id, reason: self.hindrance(&self.transactions[index]) }));
            }
            (Request::Tx { ops, wait_s, .. }, _) if at.is_none() => (Goal::Commit, ops, wait_s),
            (Request::Commit { wait_s, .. }, Goal::Idle) => (Goal::Commit, Vec::new(), wait_s),
            (Request::Dispatch { ops, wait_s, .. }, Goal::Idle) => {
                fits(transaction.ops.iter().chain(&ops))?;
                (Goal::Dispatch, ops, wait_s)
            }
            _ => return Err("this transaction is in the middle of something else".to_owned()),
        };
        transaction.ops.extend(new_ops);
        transaction.items = self.config.touched_by(&transaction.ops);
        (transaction.goal, transaction.clients, transaction.patient) = (goal, vec![client], wait_s.is_some());
        transaction.deadline = now + Duration::from_secs_f64(wait_s.unwrap_or(WAIT.0));
        if goal == Goal::Commit {
            gate.record(Record::Attempt { tx: id, ops: transaction.ops.clone() });
        }
        Ok(None)
    }

    fn inquire(&self, now: Duration) -> Inquiry {
        Inquiry {
            server: self.config.server.clone(),
            station: self.uplink.station.clone(),
            free_storage: self.free_storage(),
            unacknowledged: self.uplink.channel.unacked().len(),
            open: self.transactions.iter().map(|transaction| transaction.id.clone()).collect(),
            compacts: self.registry.list(now),
        }
    }
}
