//! The transactions that have committed, in a temporary SQLite file, so that the checker's memory does not grow with
//! their number. SQLite makes the file only when its cache is full, and no other process can see it.

use caravan_core::HostId;
use rusqlite::{Connection, OptionalExtension, Result, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) struct Shelf(Connection);

/// What has become known of a transaction since it committed.
#[derive(Clone, Copy)]
pub(super) enum Note {
    /// What its application was told later.
    Told,
    /// In the database's log.
    Ruling,
    /// On its host's disk: its state, if it was ever tentative; and whether it is in the outbox.
    Known,
    Outbox,
}

/// In the order of [`Note`].
pub(super) type Notes = [Option<String>; 4];

impl Shelf {
    pub(super) fn new() -> Result<Self> {
        let connection = Connection::open("")?;
        connection.execute_batch(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000; BEGIN;
             CREATE TABLE shelf (host, tx, body, told, ruling, known, outbox, UNIQUE (host, tx))",
        )?;
        Ok(Self(connection))
    }

    pub(super) fn put(&self, host: HostId, tx: &str, transaction: &impl Serialize) -> Result<()> {
        let body = postcard::to_stdvec(transaction).expect("a transaction is plain data");
        let mut insert = self.0.prepare_cached("INSERT INTO shelf (host, tx, body) VALUES (?, ?, ?)")?;
        insert.execute(params![host.0, tx, body]).map(drop)
    }

    pub(super) fn has(&self, host: HostId, tx: &str) -> Result<bool> {
        self.0.prepare_cached("SELECT 1 FROM shelf WHERE host = ? AND tx = ?")?.exists(params![host.0, tx])
    }

    /// Also says whether it has a ruling.
    pub(super) fn get<T: DeserializeOwned>(&self, host: HostId, tx: &str) -> Result<Option<(T, bool)>> {
        let mut select = self.0.prepare_cached("SELECT body, ruling NOTNULL FROM shelf WHERE host = ? AND tx = ?")?;
        select.query_row(params![host.0, tx], |row| Ok((read(row.get_ref(0)?.as_blob()?), row.get(1)?))).optional()
    }

    /// Does nothing if the transaction is not here.
    pub(super) fn note(&self, host: HostId, tx: &str, note: Note, value: &str) -> Result<()> {
        let column = ["told", "ruling", "known", "outbox"][note as usize];
        let mut update = self.0.prepare_cached(&format!("UPDATE shelf SET {column} = ? WHERE host = ? AND tx = ?"))?;
        update.execute(params![value, host.0, tx]).map(drop)
    }

    /// In the order in which they were put.
    pub(super) fn each<T: DeserializeOwned>(&self, mut take: impl FnMut(HostId, String, T, Notes)) -> Result<()> {
        let mut select = self.0.prepare("SELECT * FROM shelf ORDER BY rowid")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let notes = [row.get(3)?, row.get(4)?, row.get(5)?, row.get(6)?];
            take(HostId(row.get(0)?), row.get(1)?, read(row.get_ref(2)?.as_blob()?), notes);
        }
        Ok(())
    }
}

fn read<T: DeserializeOwned>(body: &[u8]) -> T {
    postcard::from_bytes(body).expect("the shelf holds only what was put on it")
}
