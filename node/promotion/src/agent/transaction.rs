//! One transaction, run against the registry.
//!
//! It runs from its first operation every time that it is tried, with nothing else in between, and leaves no trace
//! unless it commits. That is all that atomicity and isolation take.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::outcomes::{End, State};
use super::registry::{Line, Registry};
use crate::api::{Client, Standing};
use crate::compact::{Commit, Hindrance};
use crate::message::{Step, Update, version};
use crate::{Action, Config, Move, Need, Op, Record};

/// The room that an update takes beyond the text of its operations, for each of them.
const OVERHEAD: usize = 160;

#[derive(Debug, Default)]
pub(super) struct Transaction {
    pub(super) id: String,
    pub(super) ops: Vec<Op>,
    /// All that they touch, rules included.
    pub(super) items: BTreeSet<String>,
    /// What the application has been told of the first operations.
    pub(super) seen: Vec<Option<String>>,
    pub(super) goal: Goal,
    /// Who waits for it to reach its goal, and until when.
    pub(super) clients: Vec<Client>,
    pub(super) deadline: Duration,
    /// Whether it waits even while the host is offline.
    pub(super) patient: bool,
    /// What it lacked when it was last tried.
    pub(super) missing: BTreeMap<String, Need>,
    /// The items that the server has given it while it waited.
    pub(super) given: BTreeSet<String>,
    pub(super) has_waited: bool,
    /// The turns that its host has had in its team while it waited.
    pub(super) turns: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Goal {
    /// It is open, and waits for its application.
    #[default]
    Idle,
    Dispatch,
    Commit,
}

pub(super) enum Progress {
    Waiting,
    /// The values of the new operations.
    Dispatched(Vec<Option<String>>),
    Ended(End),
    /// It has done nothing, for want of this many bytes.
    NoRoom(usize),
}

impl Transaction {
    /// `free` is the room that is left.
    pub(super) fn attempt(&mut self, registry: &mut Registry, free: usize, line: &mut Line<'_>) -> Progress {
        let was_waiting = !self.missing.is_empty();
        let progress = match self.dispatch(registry, &line.uplink.config, line.now) {
            Err(reason) => Progress::Ended(End::Refused(reason)),
            Ok(values) => match self.room(registry) {
                room if room > free && (self.missing.is_empty() || !was_waiting) => Progress::NoRoom(room),
                _ if !self.missing.is_empty() => Progress::Waiting,
                _ if self.goal == Goal::Commit => return Progress::Ended(self.commit(values, registry, line)),
                _ => {
                    for item in &self.items {
                        self.record_use(item, registry.compact(item).inquire(line.now), None, line);
                    }
                    let new = values[self.seen.len()..].to_vec();
                    self.seen = values;
                    Progress::Dispatched(new)
                }
            },
        };
        self.items.iter().for_each(|item| registry.compact(item).abort());
        progress
    }

    /// Runs every operation on drafts, and notes what is missing.
    fn dispatch(
        &mut self,
        registry: &mut Registry,
        config: &Config,
        now: Duration,
    ) -> Result<Vec<Option<String>>, String> {
        let at_commit = self.goal == Goal::Commit && self.missing.is_empty();
        self.missing.clear();
        let mut values = Vec::new();
        for (index, Op { item, action }) in self.ops.iter().enumerate() {
            let (compact, seen) = (registry.compact(item), self.seen.get(index));
            values.push(match compact.dispatch(now, action) {
                // The table's reject(), at C0 and C4.
                Err(Hindrance::Lacks(_))
                    if at_commit && seen.is_some() && !compact.inquire(now).status.is_defined() =>
                {
                    return Err(format!("{item}: the host lost it while the transaction was open"));
                }
                Err(Hindrance::Lacks(need)) => {
                    let most = self.missing.remove(item).into_iter().fold(need, Need::max);
                    self.missing.insert(item.clone(), most);
                    None
                }
                // After an operation that could not be done, the draft means nothing.
                _ if self.missing.contains_key(item) => None,
                Err(Hindrance::Refused(reason)) => return Err(format!("{item}: {reason}")),
                Ok(value) if seen.is_some_and(|seen| *seen != value) => {
                    return Err(format!("{item}: another transaction changed it while this one was open"));
                }
                Ok(value) => value,
            });
        }
        self.consult_rules(registry, config, now).map(|()| values)
    }

    /// Shows the rules where the drafts have left the variables. So a constraint need not hold in mid-transaction.
    fn consult_rules(&mut self, registry: &mut Registry, config: &Config, now: Duration) -> Result<(), String> {
        let number = |text: Option<String>| text.and_then(|text| text.parse().ok()).unwrap_or_default();
        let drafted = |registry: &mut Registry, item: &str| {
            number(registry.compact(item).dispatch(now, &Action::Read).ok().flatten())
        };
        let written = self.ops.iter().filter(|op| op.writes() && !config.rules_of(&op.item).is_empty());
        let moved = |item: &String| Move {
            variable: item.clone(),
            from: number(registry.compact(item).inquire(now).value),
            to: drafted(registry, item),
        };
        let moves: Vec<_> = BTreeSet::from_iter(written.map(|op| &op.item)).into_iter().map(moved).collect();
        for (rule, moves) in config.moves_by_rule(&moves, |item| drafted(registry, item)) {
            match registry.compact(rule).dispatch(now, &Action::Move(moves)) {
                Err(Hindrance::Refused(reason)) => return Err(format!("{rule}: {reason}")),
                Err(Hindrance::Lacks(need)) => _ = self.missing.insert(rule.to_owned(), need),
                Ok(_) => {}
            }
        }
        Ok(())
    }

    /// The storage that its next step takes: the compacts that it lacks, or else its update.
    fn room(&self, registry: &Registry) -> usize {
        let update = |op: &Op| match &op.action {
            Action::Set(text) | Action::Append(text) => 2 * (op.item.len() + text.len() + self.id.len()) + OVERHEAD,
            Action::Add(_) => 2 * (op.item.len() + self.id.len()) + OVERHEAD,
            Action::Read | Action::Expect(_) | Action::Request(_) | Action::Move(_) => 0,
        };
        match self.missing.is_empty() {
            true => self.ops.iter().map(update).sum(),
            false => self.missing.keys().map(|item| registry.room_to_ask(item)).sum(),
        }
    }

    fn commit(&self, values: Vec<Option<String>>, registry: &mut Registry, line: &mut Line<'_>) -> End {
        let items = &self.items;
        let tentative = items.iter().any(|item| registry.compact(item).is_tentative());
        let version = version(&line.uplink.host, line.uplink.channel.next_number());
        let (mut steps, mut writes) = (BTreeMap::new(), BTreeMap::new());
        for item in items {
            let found = registry.compact(item).inquire(line.now);
            let step = registry.compact(item).commit(&Commit { tx: &self.id, version: &version, tentative });
            let updated = step.as_ref().is_some_and(|step| !matches!(step, Step::Read { .. }));
            let wrote = registry.compact(item).inquire(line.now).value.filter(|_| updated);
            self.record_use(item, found, wrote.clone(), line);
            registry.handle_use(item, line.now, updated);
            writes.extend(wrote.map(|value| (item.to_owned(), value)));
            steps.extend(step.map(|step| (item.to_owned(), step)));
        }
        if !steps.is_empty() {
            line.uplink.channel.push(Update::Commit { tx: self.id.clone(), tentative, steps }, line.gate);
        }
        let state = if tentative { State::Tentative } else { State::Final };
        End::Committed { values, writes, local: !self.has_waited, state }
    }

    /// Only a replica, which has a version, can disagree with another host's.
    fn record_use(&self, item: &str, found: Standing, wrote: Option<String>, line: &mut Line<'_>) {
        if let (Some(value), Some(_)) = (found.value, found.version) {
            let (tx, item, tentative) = (self.id.clone(), item.to_owned(), !found.unsettled.is_empty());
            line.gate.record(Record::Use { tx, item, value, tentative, wrote });
        }
    }
}
