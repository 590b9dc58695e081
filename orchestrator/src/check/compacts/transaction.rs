//! A transaction as the history tells of it, and what it ought to have done.

use std::collections::BTreeMap;

use caravan_promotion::Kind;
use serde::{Deserialize, Serialize};

use super::stores::Logged;
use super::words;
use crate::folder::CompactsInfo;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Transaction {
    pub(super) ops: Vec<String>,
    /// The value that it found in each replica.
    pub(super) found: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Commit {
    pub(super) at: f64,
    pub(super) tentative: bool,
    pub(super) local: bool,
    pub(super) writes: BTreeMap<String, String>,
}

impl Transaction {
    pub(super) fn arguments<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.ops
            .iter()
            .map(|op| words(op))
            .filter(move |[verb, ..]| *verb == wanted)
            .map(|[_, item, rest]| (item, rest))
    }

    /// What it adds to each escrow.
    pub(super) fn sums(&self, info: &CompactsInfo) -> BTreeMap<&str, i128> {
        let mut sums = BTreeMap::new();
        for (item, units) in self.arguments("add") {
            if info.items.get(item).is_some_and(|item| item.kind == Kind::Escrow) {
                *sums.entry(item).or_default() += i128::from(units.parse::<i64>().unwrap_or(0));
            }
        }
        sums.retain(|_, sum| *sum != 0);
        sums
    }

    /// The entry that it should make in the log, on a database with these values.
    fn effect(&self, commit: &Commit, info: &CompactsInfo, values: &BTreeMap<String, String>) -> Logged {
        let mut logged = Logged { changes: commit.writes.clone(), ..Logged::default() };
        for (item, text) in self.arguments("append") {
            logged.records.entry(item.to_owned()).or_default().push(text.to_owned());
        }
        let appended = logged.records.iter().map(|(item, texts)| (item.as_str(), texts.len() as i128));
        for (item, sum) in self.sums(info).into_iter().chain(appended) {
            let before = values.get(item).and_then(|value| value.parse::<i128>().ok()).unwrap_or(0);
            logged.changes.insert(item.to_owned(), before.saturating_add(sum).to_string());
        }
        logged
    }

    /// A replica that it read or wrote, and whose value in the database is not the one that it found.
    fn outdated<'a>(&'a self, commit: &Commit, values: &BTreeMap<String, String>) -> Option<&'a String> {
        let is_read = |item: &str| {
            self.ops.iter().any(|op| matches!(words(op), [verb, read, _] if read == item && verb != "request"))
        };
        // A final transaction read under a lease that was good at the time, however late it arrives.
        let counts = |item: &String| commit.writes.contains_key(item) || (commit.tentative && is_read(item));
        self.found.iter().find(|(item, value)| counts(item) && values.get(*item) != Some(value)).map(|(item, _)| item)
    }

    /// What is wrong with its entry in the log, on a database with these values.
    pub(super) fn fault_in(
        &self,
        logged: &Logged,
        commit: &Commit,
        info: &CompactsInfo,
        values: &BTreeMap<String, String>,
    ) -> Option<String> {
        let is_applied = match (logged.ruling.as_str(), commit.tentative) {
            ("final", false) | ("confirmed", true) => true,
            ("rejected", false) | ("redo", true) => false,
            (ruling, _) => return Some(format!("cannot be `{ruling}`")),
        };
        let expected = if is_applied { self.effect(commit, info, values) } else { Logged::default() };
        if (&expected.changes, &expected.records) != (&logged.changes, &logged.records) {
            return Some("does not do what was asked".to_owned());
        }
        self.outdated(commit, values)
            .filter(|_| is_applied)
            .map(|item| format!("was built on a value that {item} no longer had"))
    }
}
