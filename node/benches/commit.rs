//! Local commits through the socket, beside bare durable SQLite commits on the same disk: that of TMPDIR.

#[path = "../tests/lone/mod.rs"]
mod lone;

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use anyhow::{Result, ensure};
use lone::Lone;
use rusqlite::Connection;
use tempfile::TempDir;

const ROUNDS: usize = 9;
const COMMITS: usize = 3200;

/// Microseconds for each commit.
fn timed(commits: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    commits().map(|()| start.elapsed().as_secs_f64() * 1e6 / COMMITS as f64)
}

/// With the store's own settings.
fn database(folder: &TempDir) -> Result<Connection> {
    let database = Connection::open(folder.path().join("bare.sqlite"))?;
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE sales (what TEXT)")?;
    Ok(database)
}

fn insert(database: &Connection) -> Result<()> {
    Ok(database.prepare_cached("INSERT INTO sales VALUES ('add stock 1')")?.execute([]).map(drop)?)
}

fn bare() -> Result<f64> {
    let folder = TempDir::new()?;
    let database = database(&folder)?;
    timed(|| (0..COMMITS).try_for_each(|_| insert(&database)))
}

/// The least that any server could take: the bare commit, by a thread that only reads a byte and writes one back.
fn floor() -> Result<f64> {
    let (folder, (mut client, mut server)) = (TempDir::new()?, UnixStream::pair()?);
    let database = database(&folder)?;
    std::thread::spawn(move || {
        while server.read(&mut [0])? > 0 {
            insert(&database)?;
            server.write_all(b".")?;
        }
        anyhow::Ok(())
    });
    timed(|| Ok((0..COMMITS).try_for_each(|_| client.write_all(b"?").and_then(|()| client.read_exact(&mut [0])))?))
}

/// Each client waits for one reply before it sends the next request.
fn through_socket(clients: usize) -> Result<f64> {
    let mut node = Lone::new()?;
    node.start(&[], "store.sqlite")?;
    let client = |number| {
        let mut client = node.connect()?;
        for id in 0..COMMITS / clients {
            ensure!(client.tx(&format!("{number}.{id}"), "add stock 1")?.contains("final"));
        }
        Ok(())
    };
    timed(|| {
        std::thread::scope(|scope| {
            let clients: Vec<_> = (0..clients).map(|number| scope.spawn(move || client(number))).collect();
            clients.into_iter().try_for_each(|client| client.join().expect("no client panics"))
        })
    })
}

fn main() -> Result<()> {
    let round = |_| Ok([bare()?, floor()?, through_socket(1)?, through_socket(16)?]);
    let rounds = (0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
    let [bare, floor, one, sixteen] = [0, 1, 2, 3].map(|column| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[column]).collect();
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    println!("bare SQLite  {bare:6.1} µs a commit");
    println!("and a socket {floor:6.1} µs, {:.2} times as long", floor / bare);
    println!("one client   {one:6.1} µs, {:.2} times as long", one / bare);
    println!("16 clients   {sixteen:6.1} µs, {:.1} times the rate of one", one / sixteen);
    Ok(())
}
