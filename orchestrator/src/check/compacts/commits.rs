//! Every commit that a host announced is in the database once and as it was asked for, or still waits on that host's
//! disk; stock is never oversold; and the constraints hold, on the hosts and in the database.

use std::collections::{BTreeMap, HashMap};

use caravan_core::HostId;
use caravan_promotion::Kind;

use super::constraints::Constraints;
use super::shelf::{Note, Shelf};
use super::stores::{self, Logged};
use super::transaction::{Commit, Transaction};
use super::{Deed, Violations};
use crate::check::{Clue, CompactsFigures};
use crate::folder::{CompactsInfo, Folder};
use crate::hosts::Hosts;

type Subject<'a> = (&'a CompactsInfo, &'a Hosts);

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(transparent)]
    Store(#[from] caravan_node::store::Error),
    #[error("the checker's temporary file, in TMPDIR, has failed: {0}")]
    Shelf(#[from] rusqlite::Error),
}

pub(super) struct Commits {
    /// Those that have no outcome yet.
    open: HashMap<(HostId, String), Transaction>,
    committed: Shelf,
}

pub(super) struct Pending {
    pub(super) host: HostId,
    pub(super) tx: String,
    pub(super) at: f64,
}

impl Commits {
    pub(super) fn new() -> Result<Self, Error> {
        Ok(Self { open: HashMap::new(), committed: Shelf::new()? })
    }

    /// Says whether it is a transaction's first attempt, or the refusal of one that was attempted. A new life repeats
    /// the records of commits, and those are passed over.
    pub(super) fn observe(&mut self, t: f64, host: HostId, deed: &Deed) -> Result<bool, Error> {
        match deed {
            Deed::Confirmed { tx } => self.committed.note(host, tx, Note::Told, "confirmed")?,
            Deed::Redo { tx } => self.committed.note(host, tx, Note::Told, "redo")?,
            Deed::Refused { tx } => {
                return Ok(self.open.remove(&(host, tx.clone())).is_some_and(|open| !open.ops.is_empty()));
            }
            Deed::Attempt { tx, .. } | Deed::Use { tx, .. } | Deed::Commit { tx, .. }
                if !self.open.contains_key(&(host, tx.clone())) && self.committed.has(host, tx)? => {}
            Deed::Attempt { tx, ops } => {
                return Ok(std::mem::replace(&mut self.open.entry((host, tx.clone())).or_default().ops, ops.clone())
                    .is_empty());
            }
            Deed::Use { tx, item, value, .. } => {
                self.open.entry((host, tx.clone())).or_default().found.insert(item.clone(), value.clone());
            }
            &Deed::Commit { ref tx, tentative, local, ref writes } => {
                let transaction = self.open.remove(&(host, tx.clone())).unwrap_or_default();
                self.committed.put(
                    host,
                    tx,
                    &(transaction, Commit { at: t, tentative, local, writes: writes.clone() }),
                )?;
            }
            _ => {}
        }
        Ok(false)
    }

    /// Returns each host's oldest pending commit.
    pub(super) fn conclude(
        self,
        (info, hosts): Subject<'_>,
        folder: &Folder,
        mut constraints: Constraints,
        violations: &mut Violations,
        figures: &mut CompactsFigures,
    ) -> Result<Vec<Pending>, Error> {
        for (host, name) in info.mobiles.iter().filter_map(|name| Some((hosts.get(name)?, name))) {
            stores::read_host(&folder.store(name), |tx, note, value| self.committed.note(host, tx, note, value))??;
        }
        figures.items = self.replay_log((info, hosts), folder, constraints.clone(), violations)?;
        let (mut pending, mut stock) = (BTreeMap::new(), HashMap::new());
        self.committed.each(
            |host, tx, (transaction, commit): (Transaction, Commit), [told, ruling, known, outbox]| {
                let (ruling, known, at, name) = (ruling.as_deref(), known.as_deref(), commit.at, hosts.name(host));
                let record = || Clue::commit(at, name, &tx);
                let is_for_server =
                    commit.tentative || !commit.writes.is_empty() || transaction.arguments("append").count() > 0;

                let mut heard = told.as_deref().into_iter().chain(known.filter(|&state| state != "tentative"));
                if let Some(heard) = heard.find(|&heard| Some(heard) != ruling) {
                    let ruling = ruling.unwrap_or("nothing");
                    violations.add("settlement", || {
                        (
                            format!("{name} has `{heard}` for transaction {tx}, and the database {ruling}"),
                            vec![record()],
                        )
                    });
                }
                let is_waiting = ruling.is_none() && outbox.is_some();
                if is_for_server && !is_waiting && ruling.is_none_or(|ruling| ruling == "rejected") {
                    figures.lost_commits += 1;
                    violations.add("commits", || {
                        let fate = "is neither in the database nor waiting on its disk";
                        (format!("transaction {tx}, which {name} committed at {at:.6} s, {fate}"), vec![record()])
                    });
                } else if is_waiting || known == Some("tentative") {
                    figures.pending += 1;
                    pending.entry(host).or_insert_with(|| Pending { host, tx: tx.clone(), at });
                }
                figures.confirmed += u64::from(ruling == Some("confirmed"));
                figures.redone += u64::from(ruling == Some("redo"));
                if commit.tentative && ruling != Some("confirmed") {
                    return;
                }
                if let Some(broken) = constraints.set(&commit.writes, || Some(record())) {
                    violations.add("constraints", || {
                        (
                            format!("transaction {tx} of {name} broke constraint {} at {at:.6} s", broken.name),
                            broken.proof(),
                        )
                    });
                }
                figures.commits += 1;
                figures.local_commits += u64::from(commit.local);
                for (item, sum) in transaction.sums(info) {
                    let left = stock
                        .entry(item.to_owned())
                        .or_insert_with(|| info.items[item].value.parse::<i128>().unwrap_or(0));
                    *left = left.saturating_add(sum);
                    if *left < 0 && sum < 0 {
                        violations.add("stock", || {
                            (format!("transaction {tx} of {name} left {left} of {item} at {at:.6} s"), vec![record()])
                        });
                    }
                }
            },
        )?;
        figures.unanswered = self.open.len() as u64;
        Ok(pending.into_values().collect())
    }

    /// Checks each entry against what its transaction asked for, and notes its ruling. Returns the table of items,
    /// which it checks against the outcome.
    fn replay_log(
        &self,
        (info, hosts): Subject<'_>,
        folder: &Folder,
        mut constraints: Constraints,
        violations: &mut Violations,
    ) -> Result<BTreeMap<String, String>, Error> {
        let mut values: BTreeMap<_, _> =
            info.items.iter().map(|(name, item)| (name.clone(), item.value.clone())).collect();
        let mut is_empty = true;
        let items = stores::read_database(&folder.store(&info.server), |number, logged| {
            is_empty = false;
            let Logged { host, tx, .. } = &logged;
            let (at, problem) = self.rule(&logged, (info, hosts), &values)?;
            let record = || at.map(|at| Clue::commit(at, host, tx));
            let proof = || Vec::from_iter(record());
            if let Some(problem) = problem {
                violations
                    .add("database", || (format!("commit {number}, transaction {tx} of {host}, {problem}"), proof()));
            }
            if let Some(broken) = constraints.set(&logged.changes, record) {
                violations.add("constraints", || {
                    (format!("commit {number} broke constraint {} in the database", broken.name), broken.proof())
                });
            }
            for (item, value) in &logged.changes {
                if info.items.get(item).is_some_and(|item| item.kind == Kind::Escrow) && value.starts_with('-') {
                    violations
                        .add("stock", || (format!("commit {number} left {value} of {item} in the database"), proof()));
                }
                values.insert(item.clone(), value.clone());
            }
            Ok(())
        })?;
        // A server that was killed before its first write has no items yet.
        if !(items.is_empty() && is_empty)
            && let Some((item, value)) = values.iter().find(|(item, value)| items.get(*item) != Some(value))
        {
            violations.add("database", || {
                (format!("its log leaves {item} = {value:?}, and its table of items does not"), Vec::new())
            });
        }
        Ok(items)
    }

    /// Notes the entry's ruling, and says when its host committed it and what is wrong with it.
    fn rule(
        &self,
        logged: &Logged,
        (info, hosts): Subject<'_>,
        values: &BTreeMap<String, String>,
    ) -> rusqlite::Result<(Option<f64>, Option<String>)> {
        let find = |host| Ok::<_, rusqlite::Error>(self.committed.get(host, &logged.tx)?.map(|found| (host, found)));
        let Some((host, (found, is_ruled))) = hosts.get(&logged.host).map(find).transpose()?.flatten() else {
            return Ok((None, Some("was never committed by that host".to_owned())));
        };
        let (transaction, commit): (Transaction, Commit) = found;
        self.committed.note(host, &logged.tx, Note::Ruling, &logged.ruling)?;
        let problem = if is_ruled {
            Some("is there twice".to_owned())
        } else {
            transaction.fault_in(logged, &commit, info, values)
        };
        Ok((Some(commit.at), problem))
    }
}
