//! One end of the line between an agent and the manager: a numbered queue on disk, and a count of what has come in.
//!
//! The count is stored in the same write as the effects of what it counts, so each thing takes effect exactly once.

use std::collections::VecDeque;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::gate::Gate;
use crate::message::Parcel;
use crate::stored::json;
use crate::{Damaged, Stored};

/// The most that is on its way at once. At about 4 kB each at most, they fit one frame.
pub(crate) const WINDOW: usize = 128;
/// How often the time between retries doubles.
const BACKOFFS: u32 = 3;

#[derive(Debug)]
pub(crate) struct Channel<T> {
    peer: String,
    marks: Marks,
    /// Each with its size on disk.
    unacked: VecDeque<(T, usize)>,
    bytes: usize,
    /// How many of them have been sent since the last retry.
    sent: usize,
    owes_ack: bool,
    retry_at: Option<Duration>,
    /// Since the peer last acknowledged anything.
    retries: u32,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Marks {
    acked: u64,
    received: u64,
}

impl<T: Clone + Serialize + DeserializeOwned> Channel<T> {
    pub(crate) fn recover(peer: &str, stored: &Stored) -> Result<Self, Damaged> {
        let mut channel = Self {
            peer: peer.to_owned(),
            marks: stored.get(&format!("channel/{peer}"))?.unwrap_or_default(),
            unacked: VecDeque::new(),
            bytes: 0,
            sent: 0,
            owes_ack: false,
            retry_at: None,
            retries: 0,
        };
        for entry in stored.under(&format!("outbox/{peer}/")) {
            let (number, item): (_, T) = entry?;
            if number.parse() != Ok(channel.next_number()) {
                return Err(Damaged { key: channel.key(channel.next_number()), cause: "it is missing".to_owned() });
            }
            let bytes = json(&item).len();
            channel.bytes += bytes;
            channel.unacked.push_back((item, bytes));
        }
        Ok(channel)
    }

    pub(crate) fn next_number(&self) -> u64 {
        self.marks.acked + self.unacked.len() as u64 + 1
    }

    pub(crate) fn received(&self) -> u64 {
        self.marks.received
    }

    pub(crate) fn unacked(&self) -> impl ExactSizeIterator<Item = &T> {
        self.unacked.iter().map(|(item, _)| item)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether every retry so far has gone unanswered, for as long as they back off.
    pub(crate) fn is_stalled(&self) -> bool {
        self.retries >= BACKOFFS
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.retry_at
    }

    pub(crate) fn push(&mut self, item: T, gate: &mut Gate) {
        let json = json(&item);
        let bytes = json.len();
        gate.store(self.key(self.next_number()), Some(json));
        self.bytes += bytes;
        self.unacked.push_back((item, bytes));
    }

    /// Returns what is new and in order. Nothing of it counts as received until it is [`Self::accept`]ed.
    pub(crate) fn receive<U>(&mut self, parcel: Parcel<U>, gate: &mut Gate) -> Vec<U> {
        if parcel.ack >= self.next_number() {
            gate.breach(&self.peer, "it acknowledges what was never sent, so this host's store has lost writes");
            return Vec::new();
        }
        if parcel.ack > self.marks.acked {
            for number in self.marks.acked + 1..=parcel.ack {
                self.bytes -= self.unacked.pop_front().map_or(0, |(_, bytes)| bytes);
                self.sent = self.sent.saturating_sub(1);
                gate.store_lazily(self.key(number), None);
            }
            (self.marks.acked, self.retry_at, self.retries) = (parcel.ack, None, 0);
            gate.store_lazily(self.marks_key(), Some(json(&self.marks)));
        }

        self.owes_ack |= !parcel.items.is_empty();
        let Some(old) = (self.marks.received + 1).checked_sub(parcel.first) else { return Vec::new() };
        parcel.items.into_iter().skip(old as usize).collect()
    }

    /// Counts this many more as received. The caller must act on them before the gate is drained.
    pub(crate) fn accept(&mut self, count: usize, gate: &mut Gate) {
        if count > 0 {
            (self.marks.received, self.owes_ack) = (self.marks.received + count as u64, true);
            gate.store(self.marks_key(), Some(json(&self.marks)));
        }
    }

    /// What was sent may have been lost with the way that it took.
    pub(crate) fn rewind(&mut self) {
        (self.sent, self.retry_at, self.retries) = (0, None, 0);
    }

    /// What to send now, once the gate allows.
    pub(crate) fn flush(&mut self, now: Duration, retry: Duration) -> Option<Parcel<T>> {
        if self.retry_at.take_if(|at| *at <= now).is_some() {
            (self.sent, self.retries) = (0, self.retries.saturating_add(1));
        }
        let due = self.sent..self.unacked.len().min(WINDOW);
        self.sent = due.end;
        if self.sent > 0 {
            self.retry_at.get_or_insert(now + retry * (1 << self.retries.min(BACKOFFS)));
        }
        (std::mem::take(&mut self.owes_ack) || !due.is_empty()).then(|| Parcel {
            ack: self.marks.received,
            first: self.marks.acked + due.start as u64 + 1,
            items: self.unacked.range(due).map(|(item, _)| item.clone()).collect(),
        })
    }

    fn marks_key(&self) -> String {
        format!("channel/{}", self.peer)
    }

    fn key(&self, number: u64) -> String {
        format!("outbox/{}/{number:012}", self.peer)
    }
}
