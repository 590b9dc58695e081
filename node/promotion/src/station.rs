//! The mobility manager (section 3). It stores a host's updates and pursues them after the host has left, and holds
//! the server's answers until the host is back or another station takes over.
//!
//! It promises nothing: both ends keep what they send until the other end acknowledges it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::channel::WINDOW;
use crate::gate::Gate;
use crate::message::{Message, Notice, Parcel, Update};
use crate::stored::json;
use crate::{Config, Damaged, Effect, Input, Record, Stored};

#[derive(Debug)]
pub(crate) struct Station {
    config: Arc<Config>,
    neighbours: BTreeSet<String>,
    mailboxes: BTreeMap<String, Mailbox>,
    /// When to send the server again the updates that it has not acknowledged.
    retry_at: Option<Duration>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Mailbox {
    up: Parcel<Update>,
    down: Parcel<Notice>,
    #[serde(skip)]
    sent_at: Duration,
}

impl Station {
    pub(crate) fn recover(config: Arc<Config>, stored: &Stored) -> Result<Self, Damaged> {
        let mailboxes = stored.under("mailbox/").collect::<Result<_, _>>()?;
        Ok(Self { config, neighbours: BTreeSet::new(), mailboxes, retry_at: None })
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.retry_at
    }

    pub(crate) fn handle(&mut self, now: Duration, input: Input<'_>, gate: &mut Gate) {
        match input {
            Input::Neighbour(peer, true) => {
                self.neighbours.insert(peer.to_owned());
                if peer == self.config.server {
                    self.pursue(now, Duration::ZERO, gate);
                }
            }
            Input::Neighbour(peer, false) => _ = self.neighbours.remove(peer),
            Input::Message(from, message) => self.handle_message(now, from, message, gate),
            _ if self.retry_at.is_some_and(|at| at <= now) => self.pursue(now, self.config.retry, gate),
            _ => {}
        }
    }

    fn handle_message(&mut self, now: Duration, from: &str, message: Message, gate: &mut Gate) {
        let config = self.config.clone();
        let (from_mobile, from_server) = (config.mobiles.contains(from), from == config.server);
        match message {
            Message::Attach { heard } if from_mobile => {
                self.amend(from, gate, |mailbox| mailbox.up.ack = mailbox.up.ack.max(heard));
                let held = self.mailboxes[from].down.clone();
                if held.ack > 0 || !held.items.is_empty() {
                    self.deliver(from, held, gate);
                }
            }
            Message::Up { host, parcel } if from_mobile && host == from => {
                self.amend(from, gate, |mailbox| {
                    mailbox.up.merge(&parcel);
                    mailbox.sent_at = now;
                });
                self.retry_at.get_or_insert(now + config.retry);
                gate.at_once(Effect::Send(config.server.clone(), Message::Up { host, parcel }));
            }
            Message::Down { host, parcel } if from_server => {
                self.amend(&host, gate, |mailbox| mailbox.down.merge(&parcel));
                self.deliver(&host, parcel, gate);
            }
            Message::HandOff { host } if from_server => self.amend(&host, gate, |mailbox| mailbox.down.items.clear()),
            _ => gate.breach(from, "it speaks for another host"),
        }
    }

    /// Also drops what is acknowledged. Only a change in what is held is worth a write.
    fn amend(&mut self, host: &str, gate: &mut Gate, change: impl FnOnce(&mut Mailbox)) {
        let mailbox = self.mailboxes.entry(host.to_owned()).or_default();
        let held = |mailbox: &Mailbox| (mailbox.up.end(), mailbox.down.end(), mailbox.down.ack);
        let before = held(mailbox);
        change(mailbox);
        mailbox.up.trim(mailbox.down.ack);
        mailbox.down.trim(mailbox.up.ack);
        if held(mailbox) != before {
            gate.store(format!("mailbox/{host}"), Some(json(mailbox)));
        }
    }

    fn deliver(&self, host: &str, parcel: Parcel<Notice>, gate: &mut Gate) {
        if self.neighbours.contains(host) {
            gate.record(Record::CompactSent { to: host.to_owned() });
            gate.at_once(Effect::Send(host.to_owned(), Message::Down { host: host.to_owned(), parcel }));
        }
    }

    /// Sends again the updates that have waited this long.
    fn pursue(&mut self, now: Duration, waited: Duration, gate: &mut Gate) {
        self.retry_at = None;
        if !self.neighbours.contains(&self.config.server) {
            return;
        }
        for (host, mailbox) in self.mailboxes.iter_mut().filter(|(_, mailbox)| !mailbox.up.items.is_empty()) {
            self.retry_at = Some(now + self.config.retry);
            if mailbox.sent_at + waited <= now {
                mailbox.sent_at = now;
                let message = Message::Up { host: host.clone(), parcel: mailbox.up.clone() };
                gate.at_once(Effect::Send(self.config.server.clone(), message));
            }
        }
    }
}

impl<T: Clone> Parcel<T> {
    fn end(&self) -> u64 {
        self.first.saturating_add(self.items.len() as u64)
    }

    /// Keeps one unbroken run, the earliest that it can.
    fn merge(&mut self, other: &Self) {
        self.ack = self.ack.max(other.ack);
        if other.items.is_empty() {
            return;
        }
        if self.items.is_empty() || other.first < self.first {
            (self.first, self.items) = (other.first, Vec::new());
        }
        if let Some(known) = self.end().checked_sub(other.first) {
            self.items.extend(other.items.iter().skip(known as usize).take(WINDOW - self.items.len()).cloned());
        }
    }

    fn trim(&mut self, acked: u64) {
        let done = acked.saturating_add(1).saturating_sub(self.first).min(self.items.len() as u64);
        self.items.drain(..done as usize);
        self.first = self.first.saturating_add(done);
    }
}
