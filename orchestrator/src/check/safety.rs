//! Safety: no two hosts are in the critical section at once.

use std::collections::{BTreeMap, BTreeSet};

use caravan_core::HostId;

use super::Finding;
use super::line::Act;
use crate::hosts::Hosts;
use crate::text;

#[derive(Default)]
pub(super) struct Safety {
    /// Who is inside, and since when, in order of entry.
    inside: Vec<(HostId, f64)>,
    /// By the host that was inside first.
    overlaps: BTreeMap<HostId, Overlaps>,
    /// The first entry of a host that was inside already, or exit of one that was not.
    unpaired: Option<(HostId, f64)>,
}

struct Overlaps {
    count: u64,
    /// The first of them: who entered and when, and since when the other had been inside.
    intruder: HostId,
    at: f64,
    since: f64,
}

impl Safety {
    pub(super) fn observe(&mut self, t: f64, host: HostId, act: Act) {
        if !matches!(act, Act::Enter | Act::Exit) {
            return;
        }
        let was_inside = self.inside.iter().position(|&(other, _)| other == host).map(|at| self.inside.remove(at));
        if was_inside.is_some() == (act == Act::Enter) {
            self.unpaired.get_or_insert((host, t));
        }
        if act == Act::Enter {
            if let Some(&(other, since)) = self.inside.last() {
                self.overlaps.entry(other).or_insert(Overlaps { count: 0, intruder: host, at: t, since }).count += 1;
            }
            self.inside.push((host, t));
        }
    }

    /// Counts the overlaps. A host with `holes` in its records may only seem to have stayed inside, so its are left out.
    pub(super) fn conclude(mut self, hosts: &Hosts, holes: &BTreeSet<HostId>, findings: &mut Vec<Finding>) -> u64 {
        self.overlaps.retain(|host, _| !holes.contains(host));
        let count = self.overlaps.values().map(|overlaps| overlaps.count).sum();
        if let Some((&inside, first)) = self.overlaps.iter().min_by(|a, b| a.1.at.total_cmp(&b.1.at)) {
            let reason = format!(
                "{}; first, {} entered at {:.6} s while {} had been inside since {:.6} s",
                text::count(count, "overlap"),
                hosts.name(first.intruder),
                first.at,
                hosts.name(inside),
                first.since,
            );
            findings.push(Finding::fail("safety", reason).at(first.at));
        } else if let Some((host, t)) = self.unpaired {
            let reason = format!("the entries and exits of {} do not pair up at {t:.6} s", hosts.name(host));
            findings.push(Finding::unknown("safety", reason).at(t));
        }
        count
    }
}
