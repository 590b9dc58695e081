//! The key `compacts`: the tiers, and the items that need no formula.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use caravan_core::{HostId, Timing};
use caravan_promotion::{self as promotion, Config, MOST_TEXT, MOST_UNITS};
use serde::Deserialize;

use super::values;
use crate::Address;

/// A crystal is ten times better than this.
const DRIFT: f64 = 0.001;
const STORAGE: usize = 100_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys `server`, `stations` and `items`")]
pub(super) struct Compacts {
    server: String,
    stations: Vec<String>,
    items: BTreeMap<String, Item>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an item such as { kind: escrow, value: 100 }")]
struct Item {
    kind: Kind,
    value: Option<String>,
    term: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Lease,
    Callback,
    Checkout,
    Escrow,
    Records,
}

impl Compacts {
    /// `members` are ssME's.
    pub(super) fn resolve(self, hosts: &[Address], members: &[HostId], timing: Timing) -> Result<Config> {
        let server = values::hosts("compacts.server", std::slice::from_ref(&self.server), hosts)?[0];
        let stations = values::hosts("compacts.stations", &self.stations, hosts)?;
        ensure!(!stations.contains(&server), "compacts.stations: the server cannot also be a station");
        let mobiles: Vec<_> = HostId::all(hosts.len()).filter(|id| *id != server && !stations.contains(id)).collect();
        ensure!(!mobiles.is_empty(), "compacts: no host is left to be mobile");
        ensure!(!self.items.is_empty(), "compacts.items: list at least one item");

        let item = |(name, item): (&String, &Item)| {
            values::name("compacts.items", name)?;
            Ok((name.clone(), item.resolve(&format!("compacts.items.{name}"), mobiles.len())?))
        };
        let names = |ids: &[HostId]| BTreeSet::from_iter(ids.iter().map(|id| hosts[id.index()].name.clone()));
        let team = &names(members) & &names(&mobiles);
        let trades = team.len() > 1 && self.items.values().any(|item| item.kind == Kind::Escrow);
        Ok(Config {
            items: self.items.iter().map(item).collect::<Result<_>>()?,
            server: self.server,
            stations: names(&stations),
            mobiles: names(&mobiles),
            team: if trades { team } else { BTreeSet::new() },
            policy: Default::default(),
            drift: DRIFT,
            storage: STORAGE,
            retry: 4 * timing.ack,
            patience: 4 * timing.beacon + timing.expiry,
            flaw: None,
        })
    }
}

impl Item {
    fn resolve(&self, key: &str, mobiles: usize) -> Result<promotion::Item> {
        ensure!(self.term.is_none() || self.kind == Kind::Lease, "{key}.term: only a lease has one");
        ensure!(self.value.is_none() || self.kind != Kind::Records, "{key}.value: records have none");
        ensure!(self.value.is_some() || self.kind == Kind::Records, "{key}: missing key `value`");
        let value = self.value.clone().unwrap_or_default();
        ensure!(value.len() <= MOST_TEXT, "{key}.value: may be at most {MOST_TEXT} bytes");
        Ok(match self.kind {
            Kind::Lease => {
                let term = values::time(&format!("{key}.term"), self.term.as_deref(), Duration::from_secs(10))?;
                promotion::Item::Lease { value, term, extension: Duration::from_secs(1).min(term / 4) }
            }
            Kind::Callback => promotion::Item::Callback { value },
            Kind::Checkout => promotion::Item::Checkout { value },
            Kind::Escrow => {
                let value = value.parse().ok().filter(|value| (0..=MOST_UNITS).contains(value));
                let value = value.with_context(|| format!("{key}.value: must be a whole number from 0 to 10^15"))?;
                promotion::Item::Escrow { value, share: value / mobiles as i64 }
            }
            Kind::Records => promotion::Item::Records,
        })
    }
}
