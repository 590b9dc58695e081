//! Defined replicas agree, and there is one writer at a time.
//!
//! Both are judged whenever a transaction uses a replica. That is when it matters, and the only time when a host's
//! belief that its lease still runs is certain: a paused or busy host notices the end of one late.

use std::collections::{HashMap, HashSet};

use caravan_core::HostId;
use caravan_promotion::Kind;

use super::{Deed, Violations};
use crate::check::Clue;
use crate::folder::CompactsInfo;
use crate::hosts::Hosts;

pub(super) struct Replicas(HashMap<String, Item>);

#[derive(Default)]
struct Item {
    /// In the database.
    value: String,
    /// When the server last recorded it.
    stored: Option<(f64, HostId)>,
    /// Without a lease's term, writes are final on the host, and are the item's value before the server has them.
    final_on_host: bool,
    ahead: Option<(HostId, HashSet<String>)>,
    /// How many grants have taken effect, and the number of each host's latest.
    grants: u64,
    granted: HashMap<HostId, u64>,
    /// The latest grant, and the latest to a writer: its number, host and time.
    latest: Option<(u64, HostId, f64)>,
    latest_write: Option<(u64, HostId, f64)>,
}

impl Replicas {
    pub(super) fn new(info: &CompactsInfo) -> Self {
        let replicas =
            info.items.iter().filter(|(_, item)| matches!(item.kind, Kind::Lease | Kind::Callback | Kind::Checkout));
        let item =
            |kind, value: &String| Item { value: value.clone(), final_on_host: kind != Kind::Lease, ..Item::default() };
        Self(replicas.map(|(name, info)| (name.clone(), item(info.kind, &info.value))).collect())
    }

    pub(super) fn observe(&mut self, t: f64, host: HostId, deed: &Deed, hosts: &Hosts, violations: &mut Violations) {
        let (Deed::Stored { item: name, .. } | Deed::Compact { item: name, .. } | Deed::Use { item: name, .. }) = deed
        else {
            return;
        };
        let Some(item) = self.0.get_mut(name) else { return };
        match deed {
            Deed::Stored { value, .. } => (item.value, item.stored) = (value.clone(), Some((t, host))),
            Deed::Compact { granted: true, status, .. } => {
                item.grants += 1;
                item.granted.insert(host, item.grants);
                item.latest = Some((item.grants, host, t));
                item.latest_write = item.latest.filter(|_| status == "RW").or(item.latest_write);
                item.ahead.take_if(|(writer, _)| *writer != host);
            }
            Deed::Use { tx, value, tentative, wrote, .. } => {
                let (user, own) = (hosts.name(host), item.granted.get(&host).copied());
                let rival = if wrote.is_some() { item.latest } else { item.latest_write };
                let verb = if wrote.is_some() { "wrote" } else { "read" };
                let used = || Clue { tx: Some(tx.clone()), ..Clue::new(t, "use", user).about(name) };
                if let Some((_, rival, since)) = rival.filter(|&(number, ..)| Some(number) > own) {
                    violations.add("writers", || {
                        let rival = hosts.name(rival);
                        let reason = format!(
                            "{user} {verb} {name} at {t:.6} s, after {rival} had been granted it at {since:.6} s"
                        );
                        (reason, vec![Clue::new(since, "compact", rival).about(name), used()])
                    });
                } else if own.is_none() {
                    violations
                        .add("writers", || (format!("{user} {verb} {name} at {t:.6} s with no grant"), vec![used()]));
                }
                let is_own =
                    item.ahead.as_ref().is_some_and(|(writer, values)| *writer == host && values.contains(value));
                if !tentative && *value != item.value && !is_own {
                    violations.add("replicas", || {
                        let stored =
                            item.stored.map(|(t, server)| Clue::new(t, "stored", hosts.name(server)).about(name));
                        let reason =
                            format!("{user} found {name} = {value:?} at {t:.6} s, while it was {:?}", item.value);
                        (reason, stored.into_iter().chain([used()]).collect())
                    });
                }
                if let Some(wrote) = wrote.as_ref().filter(|_| item.final_on_host) {
                    item.ahead.get_or_insert_with(|| (host, HashSet::new())).1.insert(wrote.clone());
                }
            }
            _ => {}
        }
    }
}
