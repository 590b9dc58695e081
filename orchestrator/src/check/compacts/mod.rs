//! The checks on compacts, from the history and the hosts' SQLite files.

mod commits;
mod constraints;
mod oracle;
mod reach;
mod replicas;
mod shelf;
mod stores;
mod transaction;

use std::collections::BTreeMap;

use caravan_core::HostId;
use commits::Commits;
use constraints::Constraints;
use oracle::Oracle;
use reach::Reach;
use replicas::Replicas;
use serde::Deserialize;

use super::{Clue, CompactsFigures, Finding};
use crate::folder::{CompactsInfo, Folder};
use crate::hosts::Hosts;

/// What a node did about compacts.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum Deed {
    Attach {
        station: String,
    },
    Radio {
        on: bool,
    },
    Compact {
        item: String,
        status: String,
        granted: bool,
    },
    Attempt {
        tx: String,
        ops: Vec<String>,
    },
    Use {
        tx: String,
        item: String,
        value: String,
        tentative: bool,
        wrote: Option<String>,
    },
    Commit {
        tx: String,
        tentative: bool,
        local: bool,
        writes: BTreeMap<String, String>,
    },
    Refused {
        tx: String,
    },
    Confirmed {
        tx: String,
    },
    Redo {
        tx: String,
    },
    Stored {
        item: String,
        value: String,
    },
    CompactSent {},
    Breach {
        peer: String,
        reason: String,
    },
    #[serde(other)]
    Other,
}

/// For each check, how often it has failed, and its first finding.
#[derive(Default)]
struct Violations(BTreeMap<&'static str, (u64, Finding)>);

impl Violations {
    /// `explain` gives the reason and its proof, and is called only for a check's first.
    fn add(&mut self, check: &'static str, explain: impl FnOnce() -> (String, Vec<Clue>)) {
        let first = || {
            let (reason, proof) = explain();
            (0, Finding::fail(check, reason).shown_by(proof))
        };
        self.0.entry(check).or_insert_with(first).0 += 1;
    }
}

/// An operation's verb, item and argument.
fn words(op: &str) -> [&str; 3] {
    let mut words = op.splitn(3, ' ');
    [(); 3].map(|()| words.next().unwrap_or_default())
}

pub(super) struct Compacts<'a> {
    info: &'a CompactsInfo,
    hosts: &'a Hosts,
    pub(super) reach: Reach,
    replicas: Replicas,
    commits: Result<Commits, commits::Error>,
    /// At the first values, or why they cannot be read.
    constraints: Result<Constraints, String>,
    oracle: Oracle,
    stations: Vec<Option<String>>,
    violations: Violations,
    figures: CompactsFigures,
}

impl<'a> Compacts<'a> {
    pub(super) fn new(info: &'a CompactsInfo, hosts: &'a Hosts) -> Self {
        let constraints = Constraints::of(info);
        Self {
            info,
            hosts,
            reach: Reach::new(hosts.count()),
            replicas: Replicas::new(info),
            commits: Commits::new(),
            oracle: Oracle::new(info, constraints.clone().unwrap_or_default()),
            constraints,
            stations: vec![None; hosts.count()],
            violations: Violations::default(),
            figures: CompactsFigures::default(),
        }
    }

    pub(super) fn observe(&mut self, t: f64, host: HostId, deed: Deed) {
        self.replicas.observe(t, host, &deed, self.hosts, &mut self.violations);
        let is_news = match self.commits.as_mut().map(|commits| commits.observe(t, host, &deed)) {
            Ok(Ok(is_news)) => is_news,
            Ok(Err(error)) => return self.commits = Err(error),
            Err(_) => return,
        };
        match &deed {
            Deed::Attach { station } => {
                let last = self.stations[host.index()].replace(station.clone());
                self.figures.hand_offs += u64::from(last.is_some_and(|last| last != *station));
            }
            Deed::Radio { on } => self.reach.observe_radio(t, host, *on),
            Deed::Attempt { ops, .. } if is_news => {
                self.figures.attempts += 1;
                self.figures.oracle_commits += u64::from(self.oracle.commits(ops));
            }
            Deed::Refused { .. } => self.figures.refused += u64::from(is_news),
            Deed::CompactSent {} => self.figures.messages += 1,
            Deed::Breach { peer, reason } => self.violations.add("rules", || {
                let name = self.hosts.name(host);
                (format!("{name} did not heed {peer} at {t:.3} s: {reason}"), vec![Clue::new(t, "breach", name)])
            }),
            _ => {}
        }
    }

    /// Unless the history `is_whole`, a violation may be only a missing record.
    pub(super) fn conclude(
        mut self,
        end: f64,
        folder: &Folder,
        is_whole: bool,
        findings: &mut Vec<Finding>,
    ) -> CompactsFigures {
        let constraints = self.constraints.unwrap_or_else(|cause| {
            findings.push(Finding::unknown("constraints", format!("those in run.json cannot be read: {cause}")));
            Constraints::default()
        });
        let (subject, violations, figures) = ((self.info, self.hosts), &mut self.violations, &mut self.figures);
        match self.commits.and_then(|commits| commits.conclude(subject, folder, constraints, violations, figures)) {
            Err(error) => findings.push(Finding::unknown("stores", error.to_string())),
            Ok(pending) => findings.extend(self.reach.judge(subject, end, &pending)),
        }
        let CompactsFigures { commits, oracle_commits, .. } = self.figures;
        self.figures.oracle_share = (oracle_commits > 0).then(|| commits as f64 / oracle_commits as f64);
        self.figures.policy = self.info.policy;
        for (count, mut finding) in self.violations.0.into_values() {
            self.figures.violations += count;
            if count > 1 {
                finding.reason = format!("{count} violations; first, {}", finding.reason);
            }
            findings.push(if is_whole { finding } else { Finding { verdict: super::Verdict::Unknown, ..finding } });
        }
        self.figures
    }
}
