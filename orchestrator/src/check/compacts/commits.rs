//! Every commit that a host announced is in the database once and as it was asked for, or still waits on that host's
//! disk; stock is never oversold; and the constraints hold, on the hosts and in the database.

use std::collections::{BTreeMap, HashMap};

use caravan_core::HostId;
use caravan_promotion::Kind;

use super::constraints::Constraints;
use super::stores::{Logged, Stores};
use super::{Deed, Violations, words};
use crate::check::CompactsFigures;
use crate::folder::CompactsInfo;
use crate::hosts::Hosts;

type Key = (HostId, String);
type Subject<'a> = (&'a CompactsInfo, &'a Hosts);

#[derive(Default)]
pub(super) struct Commits {
    transactions: HashMap<Key, Transaction>,
    /// Those that committed, in order.
    committed: Vec<Key>,
}

#[derive(Default)]
struct Transaction {
    ops: Vec<String>,
    /// The value that it found in each replica.
    found: BTreeMap<String, String>,
    commit: Option<Commit>,
    /// What its application was told of it later.
    told: Option<&'static str>,
}

struct Commit {
    at: f64,
    tentative: bool,
    local: bool,
    writes: BTreeMap<String, String>,
}

pub(super) struct Pending {
    pub(super) host: HostId,
    pub(super) tx: String,
    pub(super) at: f64,
}

impl Transaction {
    fn arguments<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.ops
            .iter()
            .map(|op| words(op))
            .filter(move |[verb, ..]| *verb == wanted)
            .map(|[_, item, rest]| (item, rest))
    }

    /// What it adds to each escrow.
    fn sums(&self, info: &CompactsInfo) -> BTreeMap<&str, i128> {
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
}

impl Commits {
    pub(super) fn knows(&self, host: HostId, tx: &str) -> bool {
        self.transactions.get(&(host, tx.to_owned())).is_some_and(|transaction| !transaction.ops.is_empty())
    }

    pub(super) fn observe(&mut self, t: f64, host: HostId, deed: Deed) {
        match deed {
            Deed::Attempt { tx, ops } => self.transactions.entry((host, tx)).or_default().ops = ops,
            Deed::Use { tx, item, value, .. } => {
                _ = self.transactions.entry((host, tx)).or_default().found.insert(item, value)
            }
            Deed::Refused { tx } => _ = self.transactions.remove(&(host, tx)),
            Deed::Confirmed { tx } => self.transactions.entry((host, tx)).or_default().told = Some("confirmed"),
            Deed::Redo { tx } => self.transactions.entry((host, tx)).or_default().told = Some("redo"),
            Deed::Commit { tx, tentative, local, writes } => {
                let transaction = self.transactions.entry((host, tx.clone())).or_default();
                if transaction.commit.is_none() {
                    transaction.commit = Some(Commit { at: t, tentative, local, writes });
                    self.committed.push((host, tx));
                }
            }
            _ => {}
        }
    }

    /// Returns each host's oldest pending commit.
    pub(super) fn conclude(
        self,
        (info, hosts): Subject<'_>,
        stores: &Stores,
        mut constraints: Constraints,
        violations: &mut Violations,
        figures: &mut CompactsFigures,
    ) -> Vec<Pending> {
        let rulings = self.replay_log((info, hosts), stores, constraints.clone(), violations);
        let (mut pending, mut stock) = (BTreeMap::new(), HashMap::new());
        for key @ (host, tx) in &self.committed {
            let transaction = &self.transactions[key];
            let (commit, name) = (transaction.commit.as_ref().expect("it has committed"), hosts.name(*host));
            let (ruling, known, at) =
                (rulings.get(key).copied(), stores.states.get(key).map(String::as_str), commit.at);
            let is_for_server =
                commit.tentative || !commit.writes.is_empty() || transaction.arguments("append").count() > 0;

            let mut heard = transaction.told.into_iter().chain(known.filter(|&state| state != "tentative"));
            if let Some(heard) = heard.find(|&heard| Some(heard) != ruling) {
                let ruling = ruling.unwrap_or("nothing");
                violations.add("settlement", Some(at), || {
                    format!("{name} has `{heard}` for transaction {tx}, and the database {ruling}")
                });
            }
            let is_waiting = ruling.is_none() && stores.outboxes.contains(key);
            if is_for_server && !is_waiting && ruling.is_none_or(|ruling| ruling == "rejected") {
                figures.lost_commits += 1;
                violations.add("commits", Some(at), || {
                    format!("transaction {tx}, which {name} committed at {at:.6} s, is neither in the database nor waiting on its disk")
                });
            } else if is_waiting || known == Some("tentative") {
                figures.pending += 1;
                pending.entry(*host).or_insert_with(|| Pending { host: *host, tx: tx.clone(), at });
            }
            figures.confirmed += u64::from(ruling == Some("confirmed"));
            figures.redone += u64::from(ruling == Some("redo"));
            if commit.tentative && ruling != Some("confirmed") {
                continue;
            }
            if let Some(broken) = constraints.set(&commit.writes) {
                violations.add("constraints", Some(at), || {
                    format!("transaction {tx} of {name} broke constraint {broken} at {at:.6} s")
                });
            }
            figures.commits += 1;
            figures.local_commits += u64::from(commit.local);
            for (item, sum) in transaction.sums(info) {
                let left = stock.entry(item).or_insert_with(|| info.items[item].value.parse::<i128>().unwrap_or(0));
                *left = left.saturating_add(sum);
                if *left < 0 && sum < 0 {
                    violations.add("stock", Some(at), || {
                        format!("transaction {tx} of {name} left {left} of {item} at {at:.6} s")
                    });
                }
            }
        }
        figures.unanswered =
            self.transactions.values().filter(|transaction| transaction.commit.is_none()).count() as u64;
        pending.into_values().collect()
    }

    /// Checks each entry against what its transaction asked for, and the outcome against the table of items. Returns
    /// each transaction's ruling.
    fn replay_log<'a>(
        &self,
        (info, hosts): Subject<'_>,
        stores: &'a Stores,
        mut constraints: Constraints,
        violations: &mut Violations,
    ) -> HashMap<Key, &'a str> {
        let mut values: BTreeMap<_, _> =
            info.items.iter().map(|(name, item)| (name.clone(), item.value.clone())).collect();
        let mut rulings = HashMap::new();
        for (number, logged @ Logged { host, tx, ruling, .. }) in &stores.log {
            let key = hosts.get(host).map(|host| (host, tx.clone()));
            let known = key.and_then(|key| self.transactions.get_key_value(&key));
            let problem =
                match known.and_then(|(key, transaction)| Some((key, transaction, transaction.commit.as_ref()?))) {
                    None => Some("was never committed by that host".to_owned()),
                    Some((key, ..)) if rulings.insert(key.clone(), ruling.as_str()).is_some() => {
                        Some("is there twice".to_owned())
                    }
                    Some((_, transaction, commit)) => {
                        let (is_applied, is_undone) = match (ruling.as_str(), commit.tentative) {
                            ("final", false) | ("confirmed", true) => (true, false),
                            ("rejected", false) | ("redo", true) => (false, true),
                            _ => (false, false),
                        };
                        let expected =
                            if is_applied { transaction.effect(commit, info, &values) } else { Logged::default() };
                        let outdated = transaction.outdated(commit, &values).filter(|_| is_applied);
                        if !is_applied && !is_undone {
                            Some(format!("cannot be `{ruling}`"))
                        } else if (&expected.changes, &expected.records) != (&logged.changes, &logged.records) {
                            Some("does not do what was asked".to_owned())
                        } else {
                            outdated.map(|item| format!("was built on a value that {item} no longer had"))
                        }
                    }
                };
            if let Some(problem) = problem {
                violations.add("database", None, || format!("commit {number}, transaction {tx} of {host}, {problem}"));
            }
            if let Some(broken) = constraints.set(&logged.changes) {
                violations
                    .add("constraints", None, || format!("commit {number} broke constraint {broken} in the database"));
            }
            for (item, value) in &logged.changes {
                if info.items.get(item).is_some_and(|item| item.kind == Kind::Escrow) && value.starts_with('-') {
                    violations.add("stock", None, || format!("commit {number} left {value} of {item} in the database"));
                }
                values.insert(item.clone(), value.clone());
            }
        }
        // A server that was killed before its first write has no items yet.
        if !(stores.items.is_empty() && stores.log.is_empty())
            && let Some((item, value)) = values.iter().find(|(item, value)| stores.items.get(*item) != Some(value))
        {
            violations.add("database", None, || {
                format!("its log leaves {item} = {value:?}, and its table of items does not")
            });
        }
        rulings
    }
}
