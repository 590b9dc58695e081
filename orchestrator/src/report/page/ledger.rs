//! Compacts: who has each replica, and how transactions end.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use caravan_promotion::Kind;
use caravan_promotion::api::Status;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::record::Record;
use super::region::{self, Region};
use super::thinning::{Budget, Columns, Spans};
use super::{Index, Notes};
use crate::folder::CompactsInfo;

/// Transactions are counted in this many equal parts of the run.
const BINS: usize = 4096;
const MOST_LANES: usize = 2000;
/// The kinds of span, in the order of `LEASE_KINDS` in kinds.js.
const STATUSES: [Status; 3] = [Status::ReadOnly, Status::ReadWrite, Status::Stale];

/// In the order of `OUTCOMES` in kinds.js.
#[derive(Clone, Copy)]
enum Outcome {
    Local,
    Asked,
    Confirmed,
    Tentative,
    Redone,
    Refused,
}

/// Stands for a host and the id of a transaction, in less memory.
pub(super) type Tx = u64;

pub(super) struct Ledger<'a> {
    info: &'a CompactsInfo,
    end: i64,
    /// By host and item.
    lanes: BTreeMap<(i64, &'a str), i64>,
    leases: Spans,
    /// A new life repeats records, so each transaction counts only the first time.
    ended: FxHashSet<Tx>,
    /// With the bin that each is counted in.
    tentative: FxHashMap<Tx, usize>,
    counts: [Vec<u64>; 6],
    region: Option<Region>,
}

#[derive(Serialize)]
pub(super) struct Data<'a> {
    /// Each lane's number, host and item, in the order in which to draw them.
    lanes: Vec<(i64, i64, &'a str)>,
    leases: Columns,
    outcomes: [Vec<u64>; 6],
    region: Option<region::Data>,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(budget: &Budget, info: &'a CompactsInfo, notes: &mut Notes) -> Self {
        Self {
            info,
            end: budget.end.max(1),
            lanes: BTreeMap::new(),
            leases: Spans::new(budget.share(6)),
            ended: FxHashSet::default(),
            tentative: FxHashMap::default(),
            counts: std::array::from_fn(|_| vec![0; BINS]),
            region: Region::new(budget, info, notes),
        }
    }

    pub(super) fn observe(&mut self, t: i64, record: &Record<'_>, index: &Index<'_>) {
        let host = index.host(&record.host);
        let tx = || BuildHasherDefault::<DefaultHasher>::default().hash_one((host, &record.tx));
        let bin = || ((t as f64 / self.end as f64 * BINS as f64) as usize).min(BINS - 1);
        match record.event {
            "compact" => self.observe_status(t, host, record),
            "crash" => {
                for (_, &lane) in self.lanes.range((host, "")..(host + 1, "")) {
                    (0..).zip(STATUSES).for_each(|(kind, _)| self.leases.close(t, lane, kind));
                }
            }
            "bounds" => self.region.iter_mut().for_each(|region| region.bound(t, &record.item, &record.sides)),
            "refused" if self.ended.insert(tx()) => self.counts[Outcome::Refused as usize][bin()] += 1,
            "commit" if self.ended.insert(tx()) => {
                let outcome = match (record.tentative, record.local) {
                    (true, _) => Outcome::Tentative,
                    (false, true) => Outcome::Local,
                    (false, false) => Outcome::Asked,
                };
                self.counts[outcome as usize][bin()] += 1;
                self.tentative.extend(record.tentative.then(|| (tx(), bin())));
                self.region.iter_mut().for_each(|region| region.write(t, &record.writes, record.tentative.then(tx)));
            }
            "confirmed" | "redo" => {
                let Some(bin) = self.tentative.remove(&tx()) else { return };
                let confirmed = record.event == "confirmed";
                self.counts[Outcome::Tentative as usize][bin] -= 1;
                self.counts[if confirmed { Outcome::Confirmed } else { Outcome::Redone } as usize][bin] += 1;
                self.region.iter_mut().for_each(|region| region.settle(t, tx(), confirmed));
            }
            _ => {}
        }
    }

    fn observe_status(&mut self, t: i64, host: i64, record: &Record<'_>) {
        let found = self.info.items.get_key_value(&*record.item);
        let found = found.filter(|(_, item)| matches!(item.kind, Kind::Lease | Kind::Callback | Kind::Checkout));
        let (Some((item, _)), next) = (found, self.lanes.len()) else { return };
        if next < MOST_LANES {
            self.lanes.entry((host, item)).or_insert(next as i64);
        }
        let Some(&lane) = self.lanes.get(&(host, item)) else { return };
        for (kind, status) in (0..).zip(STATUSES) {
            if status == record.status { self.leases.open(t, lane, kind) } else { self.leases.close(t, lane, kind) }
        }
    }

    pub(super) fn finish(mut self, notes: &mut Notes) -> Data<'a> {
        if self.lanes.len() == MOST_LANES {
            notes.add(format!("Only the first {MOST_LANES} replicas are drawn."));
        }
        let leases = self.leases.finish();
        notes.joined("leases", self.leases.grain);
        let lanes = self.lanes.iter().map(|(&(host, item), &lane)| (lane, host, item)).collect();
        Data { lanes, leases, outcomes: self.counts, region: self.region.and_then(|region| region.finish(notes)) }
    }
}
