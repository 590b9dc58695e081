//! The compact registry: the compacts on this host, what has been asked for them, and the room that they take.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::uplink::Uplink;
use crate::api::{Listing, Status};
use crate::compact::{Compact, Context, News};
use crate::gate::Gate;
use crate::message::{Ask, Offer, Plea, Stamp, Update};
use crate::stored::json;
use crate::wakes::Wakes;
use crate::{Config, Damaged, Item, MOST_TEXT, Need, Record, Sides, Stored, kinds};

/// The room that is kept for a compact that has been asked for.
pub(super) const RESERVED: usize = MOST_TEXT + 256;
/// How many retry times pass before a hoard that was denied asks again.
const HOARD_RETRIES: u32 = 8;

#[derive(Debug)]
pub(super) struct Registry {
    host: String,
    config: Arc<Config>,
    life: u64,
    entries: BTreeMap<String, Entry>,
    /// The entries that are to be reviewed.
    pub(super) due: Wakes,
    bytes: usize,
}

#[derive(Debug)]
struct Entry {
    compact: Box<dyn Compact>,
    notes: Notes,
    /// The notes and the checkpoint as last stored, and the room that they count for.
    stored: [Option<String>; 2],
    bytes: usize,
    recorded: Status,
    recorded_sides: Sides,
    ask_again_at: Duration,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Notes {
    /// The one request that the server has yet to answer, and whether it was polite.
    asked: Option<(Need, bool)>,
    hoarded: bool,
    hoard: Option<Need>,
    returning: bool,
    #[serde(skip)]
    last_update: Duration,
}

/// What the waiting transactions want of one compact.
#[derive(Default)]
pub(super) struct Demand {
    pub(super) need: Option<Need>,
    pub(super) pinned: bool,
    pub(super) used: bool,
}

fn keys(item: &str) -> [String; 2] {
    [format!("registry/{item}"), format!("compact/{item}")]
}

fn fresh(item: &Item, host: &str, config: &Config) -> Box<dyn Compact> {
    kinds::compact(item, None, host, config).expect("nothing stored is read")
}

fn starts_with(host: &str, item: &Item, config: &Config) -> bool {
    match item {
        Item::Escrow { .. } => true,
        Item::Variable { host: owner, .. } => owner == host,
        Item::Local { variables, .. } => variables.iter().any(|name| starts_with(host, &config.items[name], config)),
        Item::Slack { hosts, .. } => hosts.contains(host),
        Item::Box { sides, .. } => sides.iter().any(|side| side.host == host),
        Item::Lease { .. } | Item::Callback { .. } | Item::Checkout { .. } | Item::Records => false,
    }
}

impl Entry {
    fn new(compact: Box<dyn Compact>, notes: Notes, stored: [Option<String>; 2]) -> Self {
        let (recorded, recorded_sides) = (Status::NonResident, Sides::new());
        Self { compact, notes, stored, bytes: 0, recorded, recorded_sides, ask_again_at: Duration::ZERO }
    }

    fn record(&mut self, item: &str, now: Duration, granted: bool, gate: &mut Gate) {
        let standing = self.compact.inquire(now);
        if std::mem::replace(&mut self.recorded, standing.status) != standing.status || granted {
            let granted = granted && standing.status.is_defined();
            gate.record(Record::Compact {
                item: item.to_owned(),
                status: standing.status,
                value: standing.value,
                granted,
            });
        }
        let sides = self.compact.sides();
        if sides != self.recorded_sides {
            self.recorded_sides.clone_from(&sides);
            gate.record(Record::Bounds { item: item.to_owned(), sides });
        }
    }
}

impl Registry {
    pub(super) fn recover(host: &str, config: Arc<Config>, stored: &Stored, life: u64) -> Result<Self, Damaged> {
        let mut registry =
            Self { host: host.to_owned(), config, life, entries: BTreeMap::new(), due: Wakes::default(), bytes: 0 };
        for entry in stored.under("registry/") {
            let (name, notes) = entry?;
            let [notes_key, key] = keys(&name);
            let unknown = || Damaged { key: key.clone(), cause: "there is no such item".to_owned() };
            let saved = [&notes_key, &key].map(|key| stored.0.get(key).cloned());
            let checkpoint = (key.as_str(), saved[1].as_deref().unwrap_or_default());
            let item = registry.config.items.get(&name).ok_or_else(unknown)?;
            let compact = kinds::compact(item, Some(checkpoint), host, &registry.config)?;
            registry.due.stir(&name);
            registry.entries.insert(name, Entry::new(compact, notes, saved));
        }
        Ok(registry)
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// The item must exist. Its entry lasts only until the next review, unless something comes of it.
    pub(super) fn compact(&mut self, item: &str) -> &mut dyn Compact {
        &mut *self.entry(item).compact
    }

    /// How much more room the item would take if it were asked for.
    pub(super) fn room_to_ask(&self, item: &str) -> usize {
        RESERVED.saturating_sub(self.entries.get(item).map_or(0, |entry| entry.bytes))
    }

    pub(super) fn handle_use(&mut self, item: &str, now: Duration, updated: bool) {
        let notes = &mut self.entry(item).notes;
        notes.returning = false;
        notes.last_update = if updated { now } else { notes.last_update };
    }

    pub(super) fn hoard(&mut self, item: &str, need: Option<Need>) {
        let entry = self.entry(item);
        (entry.notes.hoarded, entry.notes.hoard, entry.notes.returning) = (true, need, false);
        entry.ask_again_at = Duration::ZERO;
    }

    pub(super) fn give_back(&mut self, item: &str) {
        let notes = &mut self.entry(item).notes;
        (notes.hoarded, notes.returning) = (false, true);
    }

    /// Gives back the stale replicas that nobody hoards, to make room, and says whether there were any.
    pub(super) fn evict(&mut self, line: &mut Line<'_>) -> bool {
        let is_spare = |entry: &Entry| {
            let standing = entry.compact.inquire(line.now);
            let is_idle = !entry.notes.hoarded && entry.notes.asked.is_none() && standing.unsettled.is_empty();
            standing.status == Status::Stale && standing.version.is_some() && is_idle
        };
        let spare: Vec<_> =
            self.entries.iter().filter(|(_, entry)| is_spare(entry)).map(|(item, _)| item.clone()).collect();
        for item in &spare {
            self.give_back(item);
            self.review(item, Demand::default(), line);
            self.due.stir(item);
        }
        !spare.is_empty()
    }

    pub(super) fn stir_all(&mut self) {
        self.entries.keys().for_each(|item| self.due.stir(item));
    }

    pub(super) fn items(&self) -> impl Iterator<Item = &String> {
        self.entries.keys()
    }

    /// A compact that the host has started with gets an entry only once it is touched.
    pub(super) fn list(&self, now: Duration) -> Vec<Listing> {
        let listing = |(name, item): (&String, &Item)| {
            let entry = self.entries.get(name);
            let standing = match entry {
                Some(entry) => entry.compact.inquire(now),
                None if starts_with(&self.host, item, &self.config) => {
                    fresh(item, &self.host, &self.config).inquire(now)
                }
                None => return None,
            };
            let (hoarded, last_update) =
                entry.map(|entry| (entry.notes.hoarded, entry.notes.last_update)).unwrap_or_default();
            let listing = Listing {
                item: name.clone(),
                kind: item.kind(),
                hoarded,
                last_update_s: last_update.as_secs_f64(),
                standing,
            };
            (hoarded || listing.standing.status != Status::NonResident).then_some(listing)
        };
        self.config.items.iter().filter_map(listing).collect()
    }

    /// Returns the need that a transaction had, if the offer is its denial.
    pub(super) fn handle_offer(&mut self, item: &str, offer: Offer, line: &mut Line<'_>) -> Option<Need> {
        let (now, retry) = (line.now, self.config.retry);
        self.config.items.get(item)?;
        let (entry, denied) = (self.entry(item), matches!(offer, Offer::Denied(_)));
        let (granted, asked) = (offer.answers() && !denied, entry.notes.asked.take_if(|_| offer.answers()));
        if granted {
            entry.notes.last_update = now;
        } else {
            entry.ask_again_at = now + retry * HOARD_RETRIES;
        }
        self.notify(item, News::Offer(offer), line);
        self.entry(item).record(item, now, granted, line.gate);
        asked.filter(|(_, polite)| denied && !polite).map(|(need, _)| need)
    }

    /// Returns the compact's wish, and when it wants its next review.
    pub(super) fn notify(
        &mut self,
        item: &str,
        news: News<'_>,
        line: &mut Line<'_>,
    ) -> (Option<Need>, Option<Duration>) {
        let (config, life) = (self.config.clone(), self.life);
        let mut context = Context {
            now: line.now,
            host: &line.uplink.host,
            life,
            config: &config,
            pleas: Vec::new(),
            wish: None,
            wake: None,
        };
        self.compact(item).notify(news, &mut context);
        let Context { pleas, wish, wake, .. } = context;
        pleas.into_iter().for_each(|plea| line.plead(item, plea));
        (wish, wake)
    }

    /// Lets the compact meet its obligations, asks for what is lacking, and stores it or deletes it.
    pub(super) fn review(&mut self, item: &str, demand: Demand, line: &mut Line<'_>) {
        let (now, stamp, room) = (line.now, Stamp { life: self.life, at: line.now }, self.room_to_ask(item));
        let has_room = room == 0 || self.bytes + line.uplink.channel.bytes() + room <= self.config.storage;
        let notes = &self.entry(item).notes;
        let hoard = notes.hoarded.then(|| notes.hoard.clone());
        let (wish, mut wake) =
            self.notify(item, News::Review { pinned: demand.pinned, used: demand.used, hoard }, line);

        let retry = self.config.retry;
        let entry = self.entry(item);
        let standing = entry.compact.inquire(now);
        if entry.notes.asked.is_none() && line.uplink.station.is_some() {
            if wish.is_some() && !has_room {
                entry.ask_again_at = now + retry * HOARD_RETRIES;
            }
            let polite = wish.clone().filter(|_| entry.ask_again_at <= now).map(|need| (need, true));
            entry.notes.asked = demand.need.map(|need| (need, false)).or(polite);
            if let Some((need, polite)) = entry.notes.asked.clone() {
                let has = standing.version.clone().filter(|_| standing.unsettled.is_empty());
                line.plead(item, Plea::Ask(Ask { need, polite, has, stamp }));
            } else if wish.is_some() {
                wake = wake.into_iter().chain([entry.ask_again_at]).min();
            }
        }

        let is_idle =
            entry.notes.asked.is_none() && !entry.notes.hoarded && !demand.used && standing.unsettled.is_empty();
        if is_idle && entry.notes.returning && standing.status != Status::NonResident {
            self.notify(item, News::Return, line);
        }
        let entry = self.entry(item);
        let kept = !is_idle || !entry.compact.is_blank();
        if kept || standing.version.is_some() {
            entry.record(item, now, false, line.gate);
        }
        self.store(item, kept, line.gate);
        self.due.set(item, wake.filter(|_| kept));
    }

    fn store(&mut self, item: &str, kept: bool, gate: &mut Gate) {
        let entry = self.entry(item);
        let now = [kept.then(|| json(&entry.notes)), kept.then(|| entry.compact.checkpoint())];
        for ((key, now), before) in keys(item).into_iter().zip(&now).zip(&entry.stored) {
            if now != before {
                gate.store(key, now.clone());
            }
        }
        let least = if entry.notes.asked.is_some() { RESERVED } else { 0 };
        let bytes = now.iter().flatten().map(String::len).sum::<usize>().max(least);
        entry.stored = now;
        let before = std::mem::replace(&mut entry.bytes, bytes);
        self.bytes = self.bytes + bytes - before;
        if !kept {
            self.entries.remove(item);
        }
    }

    /// Whatever is touched is due for review.
    fn entry(&mut self, item: &str) -> &mut Entry {
        if !self.due.is_due(item, Duration::ZERO) {
            self.due.stir(item);
        }
        self.entries.entry(item.to_owned()).or_insert_with(|| {
            Entry::new(fresh(&self.config.items[item], &self.host, &self.config), Notes::default(), [None, None])
        })
    }
}

/// The moment, and the ways out of it.
pub(super) struct Line<'a> {
    pub(super) now: Duration,
    pub(super) uplink: &'a mut Uplink,
    pub(super) gate: &'a mut Gate,
}

impl Line<'_> {
    fn plead(&mut self, item: &str, plea: Plea) {
        self.uplink.channel.push(Update::Plea { item: item.to_owned(), plea }, self.gate);
    }
}
