//! A host's SQLite file: its tier's state and, at the server, the database. docs/compacts.md describes the tables.

mod disk;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use caravan_promotion::{Batch, Row, Stored};
pub(crate) use disk::Disk;
use rusqlite::{Connection, OpenFlags};

/// The version of the tables and of the JSON in them. Raising it takes a migration from every earlier one.
pub const FORMAT: u32 = 1;
/// "CRVN".
const APPLICATION: u32 = 0x4352_564e;

/// SQLite notices a damaged structure, but not a damaged value. Hence `crc`.
const STATE: &str =
    "CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL, crc INTEGER NOT NULL) WITHOUT ROWID;";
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
    path: PathBuf,
    /// Keeps other nodes away. Closing it would end SQLite's own locks, so it is dropped after the connection.
    _lock: Option<File>,
}

fn crc(key: &str, value: &str) -> u32 {
    crc32fast::hash(key.as_bytes()) ^ crc32fast::hash(value.as_bytes())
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
    Ok(connection.execute_batch(&format!("BEGIN; {marks} {STATE} {database} COMMIT;"))?)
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

fn load(connection: &Connection) -> Result<Stored, Cause> {
    let mut select = connection.prepare("SELECT key, value, crc FROM state")?;
    let rows = select.query_map([], |row| <(String, String, u32)>::try_from(row))?;
    let checked = rows.map(|row| match row? {
        (key, value, sum) if sum == crc(&key, &value) => Ok((key, value)),
        (key, ..) => Err(Cause::Damaged(format!("the entry `{key}` does not match its checksum"))),
    });
    checked.collect::<Result<_, _>>().map(Stored)
}

impl Store {
    /// For a node, with what its earlier lives stored. Each write is on disk when it returns.
    pub fn open(path: &Path, may_create: bool, is_server: bool) -> Result<(Self, Stored), Error> {
        at(path, || {
            let lock = File::options().append(true).create(may_create).open(path)?;
            lock.try_lock().map_err(|_| Cause::InUse)?;
            let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            let is_new = may_create && lock.metadata()?.len() == 0;
            let stored = if is_new { Stored::default() } else { verify(&connection).and_then(|()| load(&connection))? };
            connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")?;
            if is_new {
                create(&connection, is_server)?;
            }
            Ok((Self { connection, path: path.to_owned(), _lock: Some(lock) }, stored))
        })
    }

    /// For a simulator, which [`Self::save`]s it to `path` at the end.
    pub fn in_memory(path: &Path, is_server: bool) -> Result<Self, Error> {
        at(path, || {
            let connection = Connection::open_in_memory()?;
            create(&connection, is_server)?;
            Ok(Self { connection, path: path.to_owned(), _lock: None })
        })
    }

    pub fn save(&mut self) -> Result<(), Error> {
        at(&self.path, || Ok(std::fs::write(&self.path, &*self.connection.serialize(rusqlite::MAIN_DB)?)?))
    }

    /// Runs queries on a store that a node or a simulator has left.
    pub fn inspect<T>(path: &Path, queries: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        at(path, || {
            path.metadata()?;
            let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            verify(&connection)?;
            Ok(queries(&connection)?)
        })
    }

    pub fn load(&self) -> Result<Stored, Error> {
        at(&self.path, || load(&self.connection))
    }

    pub fn write(&self, batch: &Batch) -> Result<(), Error> {
        let run = |sql, values: &[&dyn rusqlite::ToSql]| self.connection.prepare_cached(sql)?.execute(values).map(drop);
        at(&self.path, || {
            run("BEGIN IMMEDIATE", &[])?;
            for (key, value) in &batch.state {
                match value {
                    Some(value) => run("REPLACE INTO state VALUES (?, ?, ?)", &[key, value, &crc(key, value)])?,
                    None => run("DELETE FROM state WHERE key = ?", &[key])?,
                }
            }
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
            Ok(run("COMMIT", &[])?)
        })
    }

    /// Leaves one file, which can be read even in a read-only folder. A reader that has it open prevents only that.
    fn close(self) {
        let _ = self.connection.execute_batch("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;");
    }
}
