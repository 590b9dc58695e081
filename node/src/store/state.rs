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

fn checked(connection: &Connection, sql: &str) -> Result<Vec<(String, String)>, Cause> {
    let mut select = connection.prepare(sql)?;
    let rows = select.query_map([], |row| <(String, String, u32)>::try_from(row))?;
    rows.map(|row| match row? {
        (key, value, sum) if sum == crc(&key, &value) => Ok((key, value)),
        (key, ..) => Err(Cause::Damaged(format!("the entry `{key}` does not match its checksum"))),
    })
    .collect()
}

pub(super) fn load(connection: &Connection) -> Result<(Stored, Journal), Cause> {
    let mut stored = BTreeMap::from_iter(checked(connection, "SELECT key, value, crc FROM state")?);
    let mut journal = Journal::default();
    for (number, text) in checked(connection, "SELECT 'journal ' || number, changes, crc FROM journal ORDER BY number")?
    {
        let damaged = |error| Cause::Damaged(format!("the entry `{number}`: {error}"));
        journal.note(serde_json::from_str(&text).map_err(damaged)?, text.len());
    }
    for (key, value) in journal.changes.clone() {
        _ = match value {
            Some(value) => stored.insert(key, value),
            None => stored.remove(&key),
        };
    }
    Ok((Stored(stored), journal))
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
