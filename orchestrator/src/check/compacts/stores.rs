//! What the server's database and the mobile hosts' disks hold at the end, an entry at a time.

use std::collections::BTreeMap;
use std::path::Path;

use caravan_node::store::{Error, Store};
use rusqlite::{Connection, Row};
use serde_json::Value;

use super::shelf::Note;

/// An entry of the database's log.
#[derive(Default)]
pub(super) struct Logged {
    pub(super) host: String,
    pub(super) tx: String,
    pub(super) ruling: String,
    pub(super) changes: BTreeMap<String, String>,
    pub(super) records: BTreeMap<String, Vec<String>>,
}

/// Hands over the log in order, with each entry's number, and returns the items.
pub(super) fn read_database(
    path: &Path,
    mut take: impl FnMut(i64, Logged) -> rusqlite::Result<()>,
) -> Result<BTreeMap<String, String>, Error> {
    const LOG: &str = "
        SELECT number, 0, rowid, host, tx, ruling FROM commits
        UNION ALL SELECT commit_number, 1, rowid, item, value, '' FROM changes
        UNION ALL SELECT commit_number, 2, rowid, item, text, '' FROM records
        ORDER BY 1, 2, 3";
    let queries = |database: &Connection| {
        let (mut log, mut entry) = (database.prepare(LOG)?, None::<(i64, Logged)>);
        for row in log.query_map([], |row| <(i64, u8, i64, String, String, String)>::try_from(row))? {
            let (number, table, _, first, second, ruling) = row?;
            entry.take_if(|(open, _)| *open != number).map_or(Ok(()), |(number, logged)| take(number, logged))?;
            let (_, logged) = entry.get_or_insert_with(|| (number, Logged::default()));
            match table {
                0 => (logged.host, logged.tx, logged.ruling) = (first, second, ruling),
                1 => _ = logged.changes.insert(first, second),
                _ => logged.records.entry(first).or_default().push(second),
            }
        }
        entry.map_or(Ok(()), |(number, logged)| take(number, logged))?;
        let pair = |row: &Row<'_>| <(String, String)>::try_from(row);
        database.prepare("SELECT name, value FROM items")?.query_map([], pair)?.collect()
    };
    Store::inspect(path, |_, _| {}, queries)
}

/// Hands over what the host knows of each transaction that it has yet to see acknowledged, or that was ever tentative.
pub(super) fn read_host(
    path: &Path,
    mut take: impl FnMut(&str, Note, &str) -> rusqlite::Result<()>,
) -> Result<rusqlite::Result<()>, Error> {
    let mut outcome = Ok(());
    let entry = |key: String, json: String| {
        let text_at = |pointer| Some(serde_json::from_str::<Value>(&json).ok()?.pointer(pointer)?.as_str()?.to_owned());
        let taken = match key.split_once('/') {
            Some(("outbox", _)) => text_at("/commit/tx").map(|tx| take(&tx, Note::Outbox, "")),
            Some(("tx", tx)) => text_at("/end/committed/state")
                .filter(|known| known != "final")
                .map(|known| take(tx, Note::Known, &known)),
            _ => None,
        };
        if let Some(Err(error)) = taken {
            outcome = Err(error);
        }
    };
    Store::inspect(path, entry, |_| Ok(())).map(|()| outcome)
}
