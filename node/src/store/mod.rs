//! A host's SQLite file: its tier's state and, at the server, the database. docs/compacts.md describes the tables.

mod disk;
mod state;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use caravan_promotion::{Batch, Row, Stored};
pub(crate) use disk::Disk;
use rusqlite::{Connection, OpenFlags, ToSql};
use state::{Journal, load};

/// The version of the tables and of the JSON in them. Raising it takes a migration from every earlier one.
pub const FORMAT: u32 = 1;
/// "CRVN".
const APPLICATION: u32 = 0x4352_564e;

const DATABASE: &str = "
    CREATE TABLE items (name TEXT PRIMARY KEY, kind TEXT NOT NULL, value TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE commits (number INTEGER PRIMARY KEY, host TEXT NOT NULL, tx TEXT NOT NULL, ruling TEXT NOT NULL);
    CREATE TABLE changes (commit_number INTEGER NOT NULL, item TEXT NOT NULL, value TEXT NOT NULL);
    CREATE TABLE records (commit_number INTEGER NOT NULL, item TEXT NOT NULL, text TEXT NOT NULL);";

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    File(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("another node is using it")]
    InUse,
    #[error("it is empty, or is not a store of Caravan's; starting afresh could lose commits")]
    Foreign,
    #[error("it has format {0}, and this version of Caravan reads up to {FORMAT}")]
    TooNew(u32),
    #[error("it is damaged: {0}")]
    Damaged(String),
}

#[derive(Debug)]
pub struct Store {
    connection: Connection,
    journal: Journal,
    path: PathBuf,
    /// Keeps other nodes away. Closing it would end SQLite's own locks, so it is dropped after the connection.
    _lock: Option<File>,
}

fn run(connection: &Connection, sql: &str, values: &[&dyn ToSql]) -> Result<(), Cause> {
    Ok(connection.prepare_cached(sql)?.execute(values).map(drop)?)
}

fn at<T>(path: &Path, attempt: impl FnOnce() -> Result<T, Cause>) -> Result<T, Error> {
    attempt().map_err(|cause| Error { path: path.to_owned(), cause })
}

/// An absolute path, since SQLite would take one that starts with `file:` for a URI.
fn connect(path: &Path, flags: OpenFlags) -> Result<Connection, Cause> {
    Ok(Connection::open_with_flags(std::path::absolute(path)?, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?)
}

fn create(connection: &Connection, is_server: bool) -> Result<(), Cause> {
    let database = if is_server { DATABASE } else { "" };
    let marks = format!("PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT};");
    Ok(connection.execute_batch(&format!("BEGIN; {marks} {} {database} COMMIT;", state::TABLES))?)
}

fn verify(connection: &Connection) -> Result<(), Cause> {
    let number = |name| connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
    match (number("application_id")?, number("user_version")?) {
        (APPLICATION, 1..=FORMAT) => {}
        (APPLICATION, format @ 1..) => return Err(Cause::TooNew(format)),
        _ => return Err(Cause::Foreign),
    }
    let report: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if report == "ok" { Ok(()) } else { Err(Cause::Damaged(report.replace('\n', " "))) }
}

impl Store {
    /// For a node, with what its earlier lives stored. Each write is on disk when it returns.
    pub fn open(path: &Path, may_create: bool, is_server: bool) -> Result<(Self, Stored), Error> {
        at(path, || {
            let lock = File::options().append(true).create(may_create).open(path)?;
            lock.try_lock().map_err(|_| Cause::InUse)?;
            let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            let is_new = may_create && lock.metadata()?.len() == 0;
            let (stored, journal) =
                if is_new { Default::default() } else { verify(&connection).and_then(|()| load(&connection))? };
            connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")?;
            if is_new {
                create(&connection, is_server)?;
            }
            Ok((Self { connection, journal, path: path.to_owned(), _lock: Some(lock) }, stored))
        })
    }

    /// For a simulator, which [`Self::save`]s it to `path` at the end.
    pub fn in_memory(path: &Path, is_server: bool) -> Result<Self, Error> {
        at(path, || {
            let connection = Connection::open_in_memory()?;
            create(&connection, is_server)?;
            Ok(Self { connection, journal: Journal::default(), path: path.to_owned(), _lock: None })
        })
    }

    pub fn save(&mut self) -> Result<(), Error> {
        self.fold()?;
        at(&self.path, || Ok(std::fs::write(&self.path, &*self.connection.serialize(rusqlite::MAIN_DB)?)?))
    }

    /// Reads a store that a node or a simulator has left: `entry` gets each of its state's, and then `queries` run.
    pub fn inspect<T>(
        path: &Path,
        entry: impl FnMut(String, String),
        queries: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        at(path, || {
            path.metadata()?;
            let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            verify(&connection)?;
            state::visit(&connection, entry)?;
            Ok(queries(&connection)?)
        })
    }

    pub fn load(&self) -> Result<Stored, Error> {
        at(&self.path, || Ok(load(&self.connection)?.0))
    }

    /// After an error the store is not to be used again.
    pub fn write(&mut self, batch: Batch) -> Result<(), Error> {
        let run = |sql, values: &[&dyn ToSql]| run(&self.connection, sql, values);
        at(&self.path, || {
            run("BEGIN IMMEDIATE", &[])?;
            self.journal.add(&self.connection, batch.state)?;
            let mut commit = 0;
            for row in &batch.rows {
                match row {
                    Row::Item { name, kind, value } => {
                        run("INSERT INTO items VALUES (?, ?, ?)", &[name, &kind.name(), value])?
                    }
                    Row::Commit { host, tx, ruling } => {
                        run("INSERT INTO commits VALUES (NULL, ?, ?, ?)", &[host, tx, &ruling.name()])?;
                        commit = self.connection.last_insert_rowid();
                    }
                    Row::Change { item, value, appended } => {
                        run("UPDATE items SET value = ? WHERE name = ?", &[value, item])?;
                        run("INSERT INTO changes VALUES (?, ?, ?)", &[&commit, item, value])?;
                        for text in appended {
                            run("INSERT INTO records VALUES (?, ?, ?)", &[&commit, item, text])?;
                        }
                    }
                }
            }
            run("COMMIT", &[])
        })
    }

    fn fold(&mut self) -> Result<(), Error> {
        at(&self.path, || {
            run(&self.connection, "BEGIN IMMEDIATE", &[])?;
            self.journal.fold(&self.connection)?;
            run(&self.connection, "COMMIT", &[])
        })
    }

    /// Leaves one file with an empty journal, which can be read even in a read-only folder. Nothing is lost if a full
    /// disk, or a reader that has it open, prevents that.
    fn close(mut self) {
        let _ = (self.fold(), self.connection.execute_batch("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;"));
    }
}
