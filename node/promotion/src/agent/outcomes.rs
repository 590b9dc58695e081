//! How each transaction ended, kept so that repeating its id repeats the answer and nothing else.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::api::{Client, Reply};
use crate::gate::Gate;
use crate::stored::json;
use crate::{Damaged, Effect, Op, Record, Stored};

#[derive(Debug)]
pub(super) struct Outcomes {
    by_id: BTreeMap<String, Outcome>,
    /// Who is to hear when a tentative transaction is settled.
    listeners: BTreeMap<String, Vec<Client>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Outcome {
    pub(super) ops: Vec<Op>,
    pub(super) end: End,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum End {
    Refused(String),
    Committed { values: Vec<Option<String>>, writes: BTreeMap<String, String>, local: bool, state: State },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Final,
    Tentative,
    Confirmed,
    Redo,
}

impl Outcomes {
    pub(super) fn recover(stored: &Stored) -> Result<Self, Damaged> {
        Ok(Self { by_id: stored.under("tx/").collect::<Result<_, _>>()?, listeners: BTreeMap::new() })
    }

    pub(super) fn get(&self, id: &str) -> Option<&Outcome> {
        self.by_id.get(id)
    }

    pub(super) fn insert(&mut self, id: &str, outcome: Outcome, clients: &[Client], gate: &mut Gate) {
        gate.store(format!("tx/{id}"), Some(json(&outcome)));
        self.by_id.insert(id.to_owned(), outcome);
        self.record(id, gate);
        clients.iter().for_each(|&client| self.tell(id, client, gate));
    }

    pub(super) fn record(&self, id: &str, gate: &mut Gate) {
        let Some(outcome) = self.get(id) else { return };
        gate.once_durable(Effect::Record(match &outcome.end {
            End::Refused(reason) => Record::Refused { tx: id.to_owned(), reason: reason.clone() },
            End::Committed { writes, local, state, .. } => Record::Commit {
                tx: id.to_owned(),
                tentative: *state != State::Final,
                local: *local,
                writes: writes.clone(),
            },
        }));
    }

    /// The first outcome, and then what has become of it.
    pub(super) fn tell(&mut self, id: &str, client: Client, gate: &mut Gate) {
        let (end, id) = (&self.by_id[id].end, id.to_owned());
        let mut reply = |reply| gate.once_durable(Effect::Reply(client, reply));
        match end {
            End::Refused(reason) => reply(Reply::Refused { id, reason: reason.clone() }),
            End::Committed { values, state: State::Final, .. } => reply(Reply::Final { id, values: values.clone() }),
            End::Committed { values, state, .. } => {
                reply(Reply::Tentative { id: id.clone(), values: values.clone() });
                if *state == State::Tentative {
                    let listeners = self.listeners.entry(id).or_default();
                    listeners.extend(Some(client).filter(|client| !listeners.contains(client)));
                } else {
                    reply(settlement(id, *state == State::Confirmed));
                }
            }
        }
    }

    /// Returns the transaction's operations, if it was tentative.
    pub(super) fn settle(&mut self, id: &str, confirmed: bool, gate: &mut Gate) -> &[Op] {
        let Some(outcome) = self.by_id.get_mut(id) else { return &[] };
        let End::Committed { state: state @ State::Tentative, .. } = &mut outcome.end else { return &[] };
        *state = if confirmed { State::Confirmed } else { State::Redo };
        gate.store(format!("tx/{id}"), Some(json(outcome)));
        let tx = id.to_owned();
        gate.once_durable(Effect::Record(if confirmed { Record::Confirmed { tx } } else { Record::Redo { tx } }));
        for client in self.listeners.remove(id).into_iter().flatten() {
            gate.once_durable(Effect::Reply(client, settlement(id.to_owned(), confirmed)));
        }
        &outcome.ops
    }
}

fn settlement(id: String, confirmed: bool) -> Reply {
    if confirmed { Reply::Confirmed { id } } else { Reply::Redo { id } }
}
