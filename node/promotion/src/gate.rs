//! Holds each effect back until the state that led to it is on disk.
//!
//! One write is under way at a time, and all that changes meanwhile goes in the next. So commits share their fsyncs.

use std::mem::take;

use crate::{Batch, Effect, Record, Row};

#[derive(Debug, Default)]
pub(crate) struct Gate {
    ready: Vec<Effect>,
    /// What waits for the write that is under way, if one is.
    writing: Option<Vec<Effect>>,
    next: Batch,
    /// Whether anything in `next` has to be waited for, and what waits for it.
    urgent: bool,
    held: Vec<Effect>,
    /// [`crate::Flaw::AckBeforeSync`].
    leaky: bool,
}

impl Gate {
    pub(crate) fn new(leaky: bool) -> Self {
        Self { leaky, ..Self::default() }
    }

    /// `None` deletes the key.
    pub(crate) fn store(&mut self, key: String, json: Option<String>) {
        self.store_lazily(key, json);
        self.urgent = true;
    }

    /// For what a crash may undo without harm. It goes with the next write, and causes none.
    pub(crate) fn store_lazily(&mut self, key: String, json: Option<String>) {
        self.next.state.insert(key, json);
    }

    pub(crate) fn insert(&mut self, row: Row) {
        self.next.rows.push(row);
        self.urgent = true;
    }

    /// For an effect that promises nothing.
    pub(crate) fn at_once(&mut self, effect: Effect) {
        self.ready.push(effect);
    }

    pub(crate) fn record(&mut self, record: Record) {
        self.at_once(Effect::Record(record));
    }

    pub(crate) fn breach(&mut self, peer: &str, reason: impl Into<String>) {
        self.record(Record::Breach { peer: peer.to_owned(), reason: reason.into() });
    }

    /// For after all that has been stored, up to the next [`Self::drain`], is on disk.
    pub(crate) fn once_durable(&mut self, effect: Effect) {
        if self.leaky { &mut self.ready } else { &mut self.held }.push(effect);
    }

    pub(crate) fn handle_written(&mut self) {
        self.ready.extend(self.writing.take().into_iter().flatten());
    }

    pub(crate) fn drain(&mut self) -> Vec<Effect> {
        match (&mut self.writing, self.urgent) {
            (None, false) => self.ready.append(&mut self.held),
            (Some(waiting), false) => waiting.append(&mut self.held),
            (None, true) => {
                self.ready.push(Effect::Write(take(&mut self.next)));
                (self.writing, self.urgent) = (Some(take(&mut self.held)), false);
            }
            (Some(_), true) => {}
        }
        take(&mut self.ready)
    }
}
