//! A tier's state: values under keys, and a journal of the latest changes to them.
//!
//! A write adds one row to the journal, and so costs the disk one page however many keys it changes.

use std::collections::BTreeMap;

use caravan_promotion::Stored;
use rusqlite::Connection;

use super::{Cause, run};

/// SQLite notices a damaged structure, but not a damaged value. Hence `crc`.
pub(super) const TABLES: &str = "
    CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL, crc INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE journal (number INTEGER PRIMARY KEY, changes TEXT NOT NULL, crc INTEGER NOT NULL);";

/// The size at which the journal is folded into the state.
const FULL: usize = 128 << 10;

/// `None` deletes the key.
type Changes = BTreeMap<String, Option<String>>;

/// What the table of that name comes to.
#[derive(Debug, Default)]
pub(super) struct Journal {
    changes: Changes,
    rows: i64,
    bytes: usize,
}

fn crc(key: &str, value: &str) -> u32 {
    crc32fast::hash(key.as_bytes()) ^ crc32fast::hash(value.as_bytes())
}

fn each_checked(
    connection: &Connection,
    sql: &str,
    mut take: impl FnMut(String, String) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut select = connection.prepare(sql)?;
    select.query_map([], |row| <(String, String, u32)>::try_from(row))?.try_for_each(|row| match row? {
        (key, value, sum) if sum == crc(&key, &value) => take(key, value),
        (key, ..) => Err(Cause::Damaged(format!("the entry `{key}` does not match its checksum"))),
    })
}

/// Hands over each key and its value once, in no order.
pub(super) fn visit(connection: &Connection, mut take: impl FnMut(String, String)) -> Result<Journal, Cause> {
    let mut journal = Journal::default();
    each_checked(
        connection,
        "SELECT 'journal ' || number, changes, crc FROM journal ORDER BY number",
        |number, text| {
            let damaged = |error| Cause::Damaged(format!("the entry `{number}`: {error}"));
            serde_json::from_str(&text).map(|changes| journal.note(changes, text.len())).map_err(damaged)
        },
    )?;
    each_checked(connection, "SELECT key, value, crc FROM state", |key, value| {
        if !journal.changes.contains_key(&key) {
            take(key, value);
        }
        Ok(())
    })?;
    journal.changes.iter().for_each(|(key, value)| value.iter().for_each(|value| take(key.clone(), value.clone())));
    Ok(journal)
}

pub(super) fn load(connection: &Connection) -> Result<(Stored, Journal), Cause> {
    let mut entries = Vec::new();
    let journal = visit(connection, |key, value| entries.push((key, value)))?;
    Ok((Stored(BTreeMap::from_iter(entries)), journal))
}

impl Journal {
    fn note(&mut self, changes: Changes, bytes: usize) {
        self.changes.extend(changes);
        (self.rows, self.bytes) = (self.rows + 1, self.bytes + bytes);
    }

    /// Only inside a transaction, as is [`Self::fold`].
    pub(super) fn add(&mut self, connection: &Connection, changes: Changes) -> Result<(), Cause> {
        let text = serde_json::to_string(&changes).expect("changes are text");
        self.note(changes, text.len());
        if self.bytes >= FULL {
            return self.fold(connection);
        }
        let sum = crc(&format!("journal {}", self.rows), &text);
        run(connection, "INSERT INTO journal VALUES (?, ?, ?)", &[&self.rows, &text, &sum])
    }

    pub(super) fn fold(&mut self, connection: &Connection) -> Result<(), Cause> {
        for (key, value) in &std::mem::take(self).changes {
            match value {
                Some(value) => run(connection, "REPLACE INTO state VALUES (?, ?, ?)", &[key, value, &crc(key, value)])?,
                None => run(connection, "DELETE FROM state WHERE key = ?", &[key])?,
            }
        }
        run(connection, "DELETE FROM journal", &[])
    }
}
