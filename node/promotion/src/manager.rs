//! The compact manager (section 3): the database's front end, which keeps the compact store.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::channel::Channel;
use crate::compact::{Desk, Keeper};
use crate::gate::Gate;
use crate::message::{Message, Notice, Parcel, Plea, Step, Update, version};
use crate::stored::json;
use crate::wakes::Wakes;
use crate::{Config, Damaged, Effect, Input, Record, Row, Ruling, Stored, kinds};

const UNKNOWN: &str = "there is no such item";

#[derive(Debug)]
pub(crate) struct Manager {
    config: Arc<Config>,
    keepers: BTreeMap<String, Box<dyn Keeper>>,
    peers: BTreeMap<String, Peer>,
    /// The items that are to be advanced and stored, and the hosts that may have something to be sent.
    items_due: Wakes,
    peers_due: Wakes,
}

#[derive(Debug)]
struct Peer {
    channel: Channel<Notice>,
    /// Where the host last said that it was.
    station: Option<String>,
}

impl Manager {
    pub(crate) fn recover(
        config: Arc<Config>,
        stored: &Stored,
        now: Duration,
        gate: &mut Gate,
    ) -> Result<Self, Damaged> {
        let (mut keepers, mut items_due) = (BTreeMap::new(), Wakes::default());
        for (name, item) in &config.items {
            let key = format!("item/{name}");
            let saved = stored.0.get(&key).map(|json| (key.as_str(), json.as_str()));
            let keeper = kinds::keeper(item, saved, now, &config)?;
            if saved.is_none() {
                gate.insert(Row::Item { name: name.clone(), kind: item.kind(), value: keeper.value() });
                gate.store(key, Some(keeper.checkpoint()));
            }
            gate.once_durable(Effect::Record(Record::Stored { item: name.clone(), value: keeper.value() }));
            keepers.insert(name.clone(), keeper);
            items_due.stir(name);
        }
        let peer = |host: &String| {
            let (channel, station) = (Channel::recover(host, stored)?, stored.get(&format!("station/{host}"))?);
            Ok((host.clone(), Peer { channel, station }))
        };
        let peers = config.mobiles.iter().map(peer).collect::<Result<_, _>>()?;
        Ok(Self { config, keepers, peers, items_due, peers_due: Wakes::default() })
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.items_due.next().into_iter().chain(self.peers_due.next()).min()
    }

    pub(crate) fn handle(&mut self, now: Duration, input: Input<'_>, gate: &mut Gate) {
        match input {
            Input::Neighbour(station, true) => {
                for (host, peer) in self.peers.iter_mut().filter(|(_, peer)| peer.station.as_deref() == Some(station)) {
                    peer.channel.rewind();
                    self.peers_due.stir(host);
                }
            }
            Input::Message(from, Message::Up { host, parcel })
                if self.config.stations.contains(from) && self.peers.contains_key(&host) =>
            {
                self.handle_parcel(now, from, &host, parcel, gate);
            }
            Input::Message(from, _) => gate.breach(from, "only a station may speak to the server, for a mobile host"),
            _ => {}
        }
        for item in self.items_due.take_due(now) {
            self.negotiate(now, &item, None, gate);
        }
        for host in self.peers_due.take_due(now) {
            let Some(Peer { channel, station: Some(station) }) = self.peers.get_mut(&host) else { continue };
            let parcel = channel.flush(now, self.config.retry);
            self.peers_due.set(&host, channel.deadline());
            parcel.into_iter().for_each(|parcel| send_down(station, &host, parcel, gate));
        }
    }

    fn handle_parcel(&mut self, now: Duration, via: &str, host: &str, parcel: Parcel<Update>, gate: &mut Gate) {
        let (mut written, has_updates) = (BTreeSet::new(), !parcel.items.is_empty());
        for (number, update) in self.peer(host).channel.receive(parcel, gate) {
            match update {
                Update::Attached { station } => self.attach(host, station, gate),
                Update::Commit { tx, tentative, steps } => {
                    self.commit((host, number), tx, tentative, &steps, gate);
                    written.extend(steps.into_keys());
                }
                Update::Plea { item, plea } => self.negotiate(now, &item, Some((host, plea)), gate),
            }
        }
        for (item, keeper) in written.iter().filter_map(|item| self.keepers.get_key_value(item)) {
            gate.store(format!("item/{item}"), Some(keeper.checkpoint()));
            self.items_due.stir(item);
        }
        self.peers_due.stir(host);
        // A station that the host has left is still owed an answer for the updates that it pursues.
        let peer = self.peer(host);
        if has_updates && peer.station.as_deref() != Some(via) {
            send_down(via, host, Parcel { ack: peer.channel.received(), ..Parcel::default() }, gate);
        }
    }

    fn attach(&mut self, host: &str, station: String, gate: &mut Gate) {
        if !self.config.stations.contains(&station) {
            return gate.breach(host, format!("{station} is no station"));
        }
        gate.store(format!("station/{host}"), Some(json(&station)));
        let peer = self.peer(host);
        peer.channel.rewind();
        if let Some(left) = peer.station.replace(station) {
            gate.once_durable(Effect::Send(left, Message::HandOff { host: host.to_owned() }));
        }
    }

    /// All of the steps take effect, or none does.
    fn commit(
        &mut self,
        from: (&str, u64),
        tx: String,
        tentative: bool,
        steps: &BTreeMap<String, Step>,
        gate: &mut Gate,
    ) {
        let (host, number) = from;
        let objection = steps.iter().find_map(|(item, step)| {
            let judged = self.keepers.get(item).map_or(Err(UNKNOWN), |keeper| keeper.judge(host, step));
            judged.err().map(|reason| format!("transaction {tx}, on {item}: {reason}"))
        });
        let ruling = match (&objection, tentative) {
            (None, false) => Ruling::Final,
            (None, true) => Ruling::Confirmed,
            (Some(_), true) => Ruling::Redo,
            (Some(reason), false) => {
                gate.breach(host, reason);
                Ruling::Rejected
            }
        };
        gate.insert(Row::Commit { host: host.to_owned(), tx: tx.clone(), ruling });
        if tentative {
            self.peer(host).channel.push(Notice::Settled { tx, confirmed: objection.is_none() }, gate);
        }
        for (item, step) in steps.iter().filter(|(_, step)| objection.is_none() && !matches!(step, Step::Read { .. })) {
            let keeper = self.keepers.get_mut(item).expect("it has judged the step");
            keeper.apply(host, &version(host, number), step);
            let appended = if let Step::Append(texts) = step { texts.clone() } else { Vec::new() };
            gate.insert(Row::Change { item: item.clone(), value: keeper.value(), appended });
            gate.once_durable(Effect::Record(Record::Stored { item: item.clone(), value: keeper.value() }));
        }
    }

    /// Puts a host's plea to the item's keeper, if there is one, and then lets it serve those who wait.
    fn negotiate(&mut self, now: Duration, item: &str, plea: Option<(&str, Plea)>, gate: &mut Gate) {
        let Some(keeper) = self.keepers.get_mut(item) else {
            return plea.into_iter().for_each(|(host, _)| gate.breach(host, format!("{item}: {UNKNOWN}")));
        };
        let (mut desk, pleaded) = (Desk { now, config: &self.config, offers: Vec::new() }, plea.is_some());
        if let Some((host, plea)) = plea
            && let Err(reason) = keeper.negotiate(host, plea, &mut desk)
        {
            gate.breach(host, format!("{item}: {reason}"));
        }
        self.items_due.set(item, keeper.advance(&mut desk));
        if pleaded || !desk.offers.is_empty() {
            gate.store(format!("item/{item}"), Some(keeper.checkpoint()));
        }
        for (host, offer) in desk.offers {
            if let Some(peer) = self.peers.get_mut(&host) {
                peer.channel.push(Notice::Offer { item: item.to_owned(), offer }, gate);
                self.peers_due.stir(&host);
            }
        }
    }

    fn peer(&mut self, host: &str) -> &mut Peer {
        self.peers.get_mut(host).expect("only mobile hosts' parcels are opened")
    }
}

fn send_down(station: &str, host: &str, parcel: Parcel<Notice>, gate: &mut Gate) {
    gate.once_durable(Effect::Send(station.to_owned(), Message::Down { host: host.to_owned(), parcel }));
}
