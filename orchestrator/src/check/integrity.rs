//! Whether the history is whole. Nothing can pass on one that is not.

use std::collections::{BTreeMap, BTreeSet};

use caravan_core::HostId;

use super::Finding;
use super::line::{Act, Author, Line, Meaning};
use crate::hosts::Hosts;
use crate::text;
use crate::timeline::Fault;

#[derive(Default)]
pub(super) struct Integrity {
    authors: BTreeMap<Author, Tally>,
    /// The hosts whose last life was seen to end, by stopping or by a crash.
    ended: BTreeSet<HostId>,
    latest: f64,
    /// The first line that is wrong in itself.
    damage: Option<String>,
}

#[derive(Default)]
struct Tally {
    records: u64,
    highest: u64,
    /// The numbers' sum, which gives away a repeated record that makes up the count for a lost one.
    sum: u128,
}

impl Tally {
    fn is_whole(&self) -> bool {
        let records = u128::from(self.records);
        records == u128::from(self.highest) + 1 && self.sum == records * (records - 1) / 2
    }
}

impl Integrity {
    pub(super) fn observe(&mut self, line_number: u64, line: &Line) {
        if line.t < self.latest {
            self.damage.get_or_insert_with(|| format!("line {line_number} of events.jsonl is out of order in time"));
        }
        self.latest = line.t;
        if let Some((author, n)) = line.number {
            let tally = self.authors.entry(author).or_default();
            tally.records += 1;
            tally.highest = tally.highest.max(n);
            tally.sum += u128::from(n);
        }
        match line.meaning {
            Meaning::Host(host, Act::Stop) | Meaning::Fault { host, fault: Fault::Crash, .. } => {
                _ = self.ended.insert(host)
            }
            Meaning::Fault { host, fault: Fault::Restart, .. } => _ = self.ended.remove(&host),
            _ => {}
        }
    }

    pub(super) fn unreadable(&mut self, line_number: u64, cause: &str) {
        self.damage.get_or_insert_with(|| format!("line {line_number} of events.jsonl cannot be read: {cause}"));
    }

    /// Returns the hosts whose records have gaps. `closed` says whether the network's last record was seen.
    pub(super) fn conclude(
        self,
        hosts: &Hosts,
        nodes: bool,
        closed: bool,
        findings: &mut Vec<Finding>,
    ) -> BTreeSet<HostId> {
        let mut doubts = Vec::from_iter(self.damage);
        let mut holes = BTreeSet::new();
        for (author, tally) in self.authors {
            match author {
                _ if tally.is_whole() => {}
                Author::Network => doubts.push("records of the network are missing".to_owned()),
                Author::Node { host, .. } => _ = holes.insert(host),
            }
        }
        if !holes.is_empty() {
            doubts.push(format!("records are missing from {}", text::list(holes.iter().map(|&host| hosts.name(host)))));
        }
        if !closed {
            doubts.push(format!("the history breaks off at {:.3} s: the run was killed, or failed", self.latest));
        } else if nodes && self.ended.len() < hosts.count() {
            let cut_short = hosts.ids().filter(|host| !self.ended.contains(host)).map(|host| hosts.name(host));
            doubts.push(format!("the records of {} break off before the end", text::list(cut_short)));
        }
        findings.extend(doubts.into_iter().map(|doubt| Finding::unknown("history", doubt)));
        holes
    }
}
