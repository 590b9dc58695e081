//! The compact manager (section 3): the database's front end, which keeps the compact store.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use crate::channel::Channel;
use crate::compact::{Desk, Keeper, Objection};
use crate::gate::Gate;
use crate::message::{Message, Notice, Offer, Parcel, Plea, Step, Update, version};
use crate::stored::json;
use crate::wakes::Wakes;
use crate::{Config, Damaged, Effect, Input, Kind, Move, Record, Row, Ruling, Stored, kinds, quantity};

const UNKNOWN: &str = "there is no such item";

#[derive(Debug)]
pub(crate) struct Manager {
    config: Arc<Config>,
    keepers: BTreeMap<String, Box<dyn Keeper>>,
    peers: BTreeMap<String, Peer>,
    /// The items that are to be advanced and stored, and the hosts that may have something to be sent.
    items_due: Wakes,
    peers_due: Wakes,
    /// Each host's updates from the first that is [`Objection::Early`]. They are not acknowledged, so a crash loses none.
    early: BTreeMap<String, VecDeque<Update>>,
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
            if let Some(value) = keeper.value() {
                if saved.is_none() {
                    gate.insert(Row::Item { name: name.clone(), kind: item.kind(), value: value.clone() });
                    gate.store(key, Some(keeper.checkpoint()));
                }
                gate.once_durable(Effect::Record(Record::Stored { item: name.clone(), value }));
            }
            keepers.insert(name.clone(), keeper);
            items_due.stir(name);
        }
        let peer = |host: &String| {
            let (channel, station) = (Channel::recover(host, stored)?, stored.get(&format!("station/{host}"))?);
            Ok((host.clone(), Peer { channel, station }))
        };
        let peers = config.mobiles.iter().map(peer).collect::<Result<_, _>>()?;
        Ok(Self { config, keepers, peers, items_due, peers_due: Wakes::default(), early: BTreeMap::new() })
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
            self.advance(now, &item, gate);
        }
        for host in self.peers_due.take_due(now) {
            let Some(Peer { channel, station: Some(station) }) = self.peers.get_mut(&host) else { continue };
            let parcel = channel.flush(now, self.config.retry);
            self.peers_due.set(&host, channel.deadline());
            parcel.into_iter().for_each(|parcel| send_down(station, &host, parcel, gate));
        }
    }

    fn handle_parcel(&mut self, now: Duration, via: &str, host: &str, parcel: Parcel<Update>, gate: &mut Gate) {
        let (has_updates, new) = (!parcel.items.is_empty(), self.peer(host).channel.receive(parcel, gate));
        let waiting = self.early.entry(host.to_owned()).or_default();
        waiting.extend(new.into_iter().skip(waiting.len()));
        let mut changed = BTreeSet::new();
        while self
            .early
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .iter()
            .any(|host| self.take_up(now, host, &mut changed, gate))
        {}
        for (item, keeper) in changed.iter().filter_map(|item| self.keepers.get_key_value(item)) {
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

    /// Carries out the host's updates up to one that is early, and says whether there were any.
    fn take_up(&mut self, now: Duration, host: &str, changed: &mut BTreeSet<String>, gate: &mut Gate) -> bool {
        let (mut waiting, mut count) = (self.early.remove(host).unwrap_or_default(), 0);
        while let Some(update) = waiting.front() {
            let number = self.peer(host).channel.received() + count as u64 + 1;
            let items = match update.clone() {
                Update::Attached { station } => {
                    self.attach(host, station, gate);
                    Some(Vec::new())
                }
                Update::Commit { tx, tentative, steps } => self.commit((host, number), tx, tentative, steps, gate),
                Update::Plea { item, plea } => self.negotiate(now, (host, &item), plea, gate).then(|| vec![item]),
            };
            let Some(items) = items else {
                self.early.insert(host.to_owned(), waiting);
                break;
            };
            changed.extend(items);
            waiting.pop_front();
            count += 1;
        }
        self.peer(host).channel.accept(count, gate);
        self.peers_due.stir(host);
        count > 0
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

    /// Adds the steps that the rules are to judge.
    fn add_moves(&self, steps: &mut BTreeMap<String, Step>) -> Result<(), String> {
        let value = |item: &str| self.keepers[item].value().and_then(|value| value.parse().ok()).unwrap_or_default();
        let moves = steps.iter().filter_map(|(item, step)| match (self.config.items.get(item)?.kind(), step) {
            (Kind::Variable, Step::Write { value: to, .. }) => {
                Some(quantity(to).map(|to| Move { variable: item.clone(), from: value(item), to }))
            }
            (Kind::Rule, _) => Some(Err(format!("it acts on {item} itself"))),
            _ => None,
        });
        let by_rule = self.config.moves_by_rule(&moves.collect::<Result<Vec<_>, _>>()?, value);
        steps.extend(by_rule.into_iter().map(|(rule, moves)| (rule.to_owned(), Step::Move(moves))));
        Ok(())
    }

    /// All of the steps take effect, or none does. Returns their items, unless the commit is early.
    fn commit(
        &mut self,
        (host, number): (&str, u64),
        tx: String,
        tentative: bool,
        mut steps: BTreeMap<String, Step>,
        gate: &mut Gate,
    ) -> Option<Vec<String>> {
        let mut objection = self.add_moves(&mut steps).err().map(|reason| format!("transaction {tx}: {reason}"));
        for (item, step) in &steps {
            match self.keepers.get(item).map_or(Err(Objection::Breach(UNKNOWN)), |keeper| keeper.judge(host, step)) {
                Ok(()) => {}
                Err(Objection::Early) => return None,
                Err(Objection::Breach(reason)) => {
                    _ = objection.get_or_insert(format!("transaction {tx}, on {item}: {reason}"))
                }
            }
        }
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
        steps.retain(|_, step| objection.is_none() && !matches!(step, Step::Read { .. }));
        for (item, step) in &steps {
            let keeper = self.keepers.get_mut(item).expect("it has judged the step");
            keeper.apply(host, &version(host, number), step);
            let Some(value) = keeper.value() else { continue };
            let appended = if let Step::Append(texts) = step { texts.clone() } else { Vec::new() };
            gate.insert(Row::Change { item: item.clone(), value: value.clone(), appended });
            gate.once_durable(Effect::Record(Record::Stored { item: item.clone(), value }));
        }
        Some(steps.into_keys().collect())
    }

    /// Puts a host's plea to the item's keeper. Returns `false` if it is early.
    fn negotiate(&mut self, now: Duration, (host, item): (&str, &str), plea: Plea, gate: &mut Gate) -> bool {
        let mut desk = Desk { now, config: &self.config, offers: Vec::new() };
        let keeper = self.keepers.get_mut(item).ok_or(Objection::Breach(UNKNOWN));
        let outcome = keeper.and_then(|keeper| keeper.negotiate(host, plea, &mut desk));
        if let Err(Objection::Breach(reason)) = outcome {
            gate.breach(host, format!("{item}: {reason}"));
        }
        self.offer(item, desk.offers, gate);
        outcome != Err(Objection::Early)
    }

    /// Lets the item's keeper serve those who wait.
    fn advance(&mut self, now: Duration, item: &str, gate: &mut Gate) {
        let Some(keeper) = self.keepers.get_mut(item) else { return };
        let mut desk = Desk { now, config: &self.config, offers: Vec::new() };
        self.items_due.set(item, keeper.advance(&mut desk));
        if !desk.offers.is_empty() {
            gate.store(format!("item/{item}"), Some(keeper.checkpoint()));
        }
        self.offer(item, desk.offers, gate);
    }

    fn offer(&mut self, item: &str, offers: Vec<(String, Offer)>, gate: &mut Gate) {
        for (host, offer) in offers {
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
