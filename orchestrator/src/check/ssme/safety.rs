//! Safety: no two hosts are in the critical section at once.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use caravan_core::HostId;

use crate::check::line::Act;
use crate::check::{Clue, Finding};
use crate::hosts::Hosts;
use crate::text;

#[derive(Default)]
pub(super) struct Safety {
    /// Who is inside, and since when, in order of entry.
    inside: Vec<(HostId, f64)>,
    overlaps: Vec<Overlap>,
    /// The first entry of a host that was inside already, or exit of one that was not.
    unpaired: Option<(HostId, f64)>,
}

struct Overlap {
    intruder: HostId,
    at: f64,
    /// The host that was inside already, and since when.
    other: HostId,
    since: f64,
    /// When that host came out, unless it crashed or stayed.
    until: Option<f64>,
}

impl Safety {
    pub(super) fn inside(&self) -> usize {
        self.inside.len()
    }

    pub(super) fn observe(&mut self, t: f64, host: HostId, act: Act) {
        let entering = match act {
            Act::Enter(_) => true,
            Act::Exit => false,
            _ => return,
        };
        let since = self.leave(host);
        if let Some(since) = since.filter(|_| !entering) {
            let during = self.overlaps.iter_mut().rev().take_while(|overlap| overlap.at >= since);
            during
                .filter(|overlap| (overlap.other, overlap.since) == (host, since))
                .for_each(|overlap| overlap.until = Some(t));
        }
        if since.is_some() == entering {
            self.unpaired.get_or_insert((host, t));
        }
        if entering {
            self.overlaps.extend(self.inside.last().map(|&(other, since)| Overlap {
                intruder: host,
                at: t,
                other,
                since,
                until: None,
            }));
            self.inside.push((host, t));
        }
    }

    /// If an application outlives its node, the node's next life records that it is inside.
    pub(super) fn observe_crash(&mut self, host: HostId) {
        self.leave(host);
    }

    /// Says since when the host was inside, if it was.
    fn leave(&mut self, host: HostId) -> Option<f64> {
        self.inside.iter().position(|&(other, _)| other == host).map(|at| self.inside.remove(at).1)
    }

    /// Counts the overlaps, and those among them that began within `excuses`, which are in order. A host with `holes`
    /// in its records may only seem to have stayed inside, so its are left out.
    pub(super) fn conclude(
        mut self,
        hosts: &Hosts,
        holes: &BTreeSet<HostId>,
        excuses: &[RangeInclusive<f64>],
        findings: &mut Vec<Finding>,
    ) -> (u64, u64) {
        self.overlaps.retain(|overlap| !holes.contains(&overlap.other));
        let all = self.overlaps.len();
        let is_excused = |at: f64| {
            excuses.get(excuses.partition_point(|excuse| *excuse.end() < at)).is_some_and(|excuse| excuse.contains(&at))
        };
        self.overlaps.retain(|overlap| !is_excused(overlap.at));

        if let Some(&Overlap { intruder, at, other, since, .. }) = self.overlaps.first() {
            let (count, [intruder, other]) =
                (text::count(self.overlaps.len(), "overlap"), [intruder, other].map(|host| hosts.name(host)));
            let unexcused = if excuses.is_empty() { "" } else { " that no fault excuses" };
            let reason = format!(
                "{count}{unexcused}; first, {intruder} entered at {at:.6} s while {other} had been inside since {since:.6} s"
            );
            let entries = [(since, other), (at, intruder)].map(|(t, host)| Clue::new(t, "cs_enter", host));
            let exit = self.overlaps[0].until.map(|t| Clue::new(t, "cs_exit", other));
            findings.push(Finding::fail("safety", reason).shown_by(entries.into_iter().chain(exit)).at(at));
        } else if let Some((host, t)) = self.unpaired {
            let reason = format!("the entries and exits of {} do not pair up at {t:.6} s", hosts.name(host));
            findings.push(Finding::unknown("safety", reason).at(t));
        }
        (all as u64, (all - self.overlaps.len()) as u64)
    }
}
