//! A mobile host's way to the server: the station that it is attached to, and its queue of updates.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::channel::Channel;
use crate::gate::Gate;
use crate::message::{Message, Notice, Update};
use crate::stored::json;
use crate::{Config, Damaged, Effect, Record, Stored};

const REPORTED: &str = "station";

#[derive(Debug)]
pub(super) struct Uplink {
    pub(super) host: String,
    pub(super) config: Arc<Config>,
    pub(super) channel: Channel<Update>,
    in_range: BTreeSet<String>,
    pub(super) station: Option<String>,
    /// The station that the server has last been told of.
    reported: Option<String>,
    detached_at: Duration,
    radio_on: bool,
    /// The host's last turn in its team, and how long the next may take to come.
    turn: Option<(Duration, Duration)>,
}

impl Uplink {
    pub(super) fn recover(host: &str, config: Arc<Config>, stored: &Stored, now: Duration) -> Result<Self, Damaged> {
        Ok(Self {
            host: host.to_owned(),
            channel: Channel::recover(&config.server, stored)?,
            config,
            in_range: BTreeSet::new(),
            station: None,
            reported: stored.get(REPORTED)?,
            detached_at: now,
            radio_on: true,
            turn: None,
        })
    }

    /// While there is no station: from when the host counts as offline, rather than as between two or as in reach of
    /// its team, if that could help.
    pub(super) fn offline_from(&self, team_helps: bool) -> Option<Duration> {
        let team = self.turn.filter(|_| team_helps).map_or(Duration::ZERO, |(at, longest)| at + longest);
        let from = if self.radio_on { team.max(self.detached_at + self.config.patience) } else { Duration::ZERO };
        self.station.is_none().then_some(from)
    }

    pub(super) fn handle_radio(&mut self, now: Duration, on: bool) {
        if !std::mem::replace(&mut self.radio_on, on) {
            self.detached_at = now;
        }
    }

    /// Says whether it is the first of this life.
    pub(super) fn handle_turn(&mut self, now: Duration) -> bool {
        let since = self.turn.map_or(Duration::ZERO, |(last, _)| now.saturating_sub(last));
        self.turn.replace((now, self.config.patience.max(3 * since))).is_none()
    }

    pub(super) fn deadline(&self) -> Option<Duration> {
        self.station.as_ref().and(self.channel.deadline())
    }

    /// Says whether the host has just attached.
    pub(super) fn handle_neighbour(&mut self, now: Duration, peer: &str, up: bool, gate: &mut Gate) -> bool {
        if up && self.config.stations.contains(peer) {
            self.in_range.insert(peer.to_owned());
        } else if self.in_range.remove(peer) && self.station.take_if(|station| station == peer).is_some() {
            self.detached_at = now;
            gate.record(Record::Detach);
        }
        let chosen = self.in_range.first().filter(|_| self.station.is_none()).cloned();
        chosen.map(|station| self.attach(station, gate)).is_some()
    }

    pub(super) fn receive(&mut self, from: &str, message: Message, gate: &mut Gate) -> Vec<Notice> {
        match message {
            Message::Down { host, parcel } if host == self.host && self.config.stations.contains(from) => {
                if self.station.as_deref() == Some(from) {
                    let notices = self.channel.receive(parcel, gate);
                    self.channel.accept(notices.len(), gate);
                    return notices;
                }
            }
            _ => gate.breach(from, "only a station may speak to a mobile host, and only for the server"),
        }
        Vec::new()
    }

    pub(super) fn flush(&mut self, now: Duration, gate: &mut Gate) {
        let Some(station) = &self.station else { return };
        // Its own wire may be cut.
        if self.channel.is_stalled() && self.in_range.len() > 1 {
            let next = self.in_range.iter().find(|other| *other > station).or(self.in_range.first()).cloned();
            next.into_iter().for_each(|next| self.attach(next, gate));
        }
        if let Some(parcel) = self.channel.flush(now, self.config.retry) {
            self.send(Message::Up { host: self.host.clone(), parcel }, gate);
        }
    }

    fn attach(&mut self, station: String, gate: &mut Gate) {
        gate.record(Record::Attach { station: station.clone() });
        self.station = Some(station.clone());
        if self.reported != self.station {
            self.reported = Some(station.clone());
            gate.store(REPORTED.to_owned(), Some(json(&station)));
            self.channel.push(Update::Attached { station }, gate);
        }
        self.channel.rewind();
        self.send(Message::Attach { heard: self.channel.received() }, gate);
    }

    fn send(&self, message: Message, gate: &mut Gate) {
        if let Some(station) = &self.station {
            gate.once_durable(Effect::Record(Record::CompactSent { to: station.clone() }));
            gate.once_durable(Effect::Send(station.clone(), message));
        }
    }
}
