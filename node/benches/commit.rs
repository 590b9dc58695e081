//! Local commits through the socket, beside bare durable SQLite commits on the same disk: that of TMPDIR.

#[path = "../tests/lone/mod.rs"]
mod lone;

use std::time::Instant;

use anyhow::{Result, ensure};
use lone::Lone;
use rusqlite::Connection;

const ROUNDS: usize = 9;
const COMMITS: usize = 3200;

/// Microseconds for each commit.
fn timed(commits: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    commits().map(|()| start.elapsed().as_secs_f64() * 1e6 / COMMITS as f64)
}

/// One row to a transaction, with the store's own settings.
fn bare(node: &Lone) -> Result<f64> {
    let database = Connection::open(node.path("bare.sqlite"))?;
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE sales (what TEXT)")?;
    let mut insert = database.prepare("INSERT INTO sales VALUES ('add stock 1')")?;
    timed(|| (0..COMMITS).try_for_each(|_| Ok(insert.execute([]).map(drop)?)))
}

/// Each client waits for one reply before it sends the next request.
fn through_socket(clients: usize) -> Result<f64> {
    let mut node = Lone::new(&std::env::temp_dir())?;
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
    let round = |_| Ok([bare(&Lone::new(&std::env::temp_dir())?)?, through_socket(1)?, through_socket(16)?]);
    let rounds = (0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
    let [bare, one, sixteen] = [0, 1, 2].map(|column| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[column]).collect();
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    println!("bare SQLite  {bare:6.1} µs a commit");
    println!("one client   {one:6.1} µs, {:.2} times as long", one / bare);
    println!("16 clients   {sixteen:6.1} µs, {:.1} times the rate of one", one / sixteen);
    Ok(())
}
