//! A real node's store, when the node is killed, the disk is full or the file is damaged; and its socket.

mod lone;

use std::fs;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::process::Command;

use anyhow::Result;
use lone::{Lone, NODE};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rusqlite::Connection;

const STORE: &str = "store.sqlite";

fn started() -> Result<Lone> {
    let mut node = Lone::new()?;
    node.start(&[], STORE).map(|()| node)
}

/// A node that has committed a little and stopped cleanly.
fn stopped() -> Result<Lone> {
    let mut node = started()?;
    for id in 0..50 {
        assert!(node.connect()?.tx(&id.to_string(), "add stock 1")?.contains("final"));
    }
    let process = node.process.as_mut().expect("it is running");
    kill(Pid::from_raw(process.id() as i32), Signal::SIGTERM)?;
    assert!(process.wait()?.success());
    Ok(node)
}

fn stock(node: &Lone, id: &str) -> Result<u64> {
    let reply: serde_json::Value = serde_json::from_str(&node.connect()?.tx(id, "read stock")?)?;
    Ok(reply["values"][0].as_str().unwrap_or_default().parse()?)
}

#[test]
fn concurrent_clients_commit_exactly_once_across_kills() -> Result<()> {
    let mut node = started()?;
    for round in 1..=3 {
        // Each round repeats the ids of the one before.
        let client = |number| {
            let mut client = node.connect()?;
            (0..10 * round).try_for_each(|id| {
                client.tx(&format!("{number}.{id}"), "add stock 1").map(|reply| assert!(reply.contains("final")))
            })
        };
        std::thread::scope(|scope| {
            let clients: Vec<_> = (0..8).map(|number| scope.spawn(move || client(number))).collect();
            clients.into_iter().try_for_each(|client| client.join().expect("no client panics"))
        })?;
        node.start(&[], STORE)?;
        assert_eq!(stock(&node, &format!("count {round}"))?, 80 * round);
    }
    Ok(())
}

#[test]
fn a_full_disk_stops_the_node_with_a_clear_error_and_no_false_commit() -> Result<()> {
    let mut node = Lone::new()?;
    let small_disk = r#"mkdir small && mount -t tmpfs -o size=300k tmpfs small && { "$@"; cp small/* .; }"#;
    node.start(&["unshare", "-rm", "sh", "-c", small_disk, "sh"], "small/store.sqlite")?;
    let (mut client, mut committed) = (node.connect()?, 0);
    let last = loop {
        match client.tx(&committed.to_string(), "add stock 1")? {
            reply if reply.contains(r#""event":"final""#) => committed += 1,
            reply => break reply,
        }
    };
    let said = String::from_utf8(node.process.take().expect("it was started").wait_with_output()?.stderr)?;
    assert!([last, said].iter().all(|text| text.contains("small/store.sqlite: database or disk is full")));
    node.start(&[], STORE)?;
    assert!(committed > 0 && stock(&node, "count")? == committed);
    Ok(())
}

#[test]
fn a_damaged_missing_or_newer_store_is_refused_by_name_and_left_as_it_is() -> Result<()> {
    let mut node = stopped()?;
    let (path, whole) = (node.path(STORE), fs::read(node.path(STORE))?);
    let edited = |sql| {
        fs::write(&path, &whole)?;
        Connection::open(&path)?.execute_batch(sql)?;
        anyhow::Ok(fs::read(&path)?)
    };
    let mut overwritten = whole.clone();
    overwritten[4096..8192].fill(0xff);
    for (bytes, cause) in [
        (edited("PRAGMA user_version = 2")?, "it has format 2, and this version of Caravan reads up to 1"),
        (edited("UPDATE state SET value = replace(value, '50', '59')")?, "does not match its checksum"),
        (edited("INSERT INTO journal VALUES (1, '{}', 0)")?, "`journal 1` does not match its checksum"),
        (edited("PRAGMA application_id = 0")?, "not a store of Caravan's"),
        (Vec::new(), "it is empty"),
        (whole[..whole.len() / 2].to_vec(), "malformed"),
        (overwritten, "damaged"),
        (b"some other file, of some length".repeat(9), "not a database"),
    ] {
        fs::write(&path, &bytes)?;
        let said = node.start(&[], STORE).expect_err(cause).to_string();
        assert!(said.contains(STORE) && said.contains(cause), "{said}");
        assert!(fs::read(&path)? == bytes, "{cause}");
    }
    fs::remove_file(&path)?;
    assert!(node.start(&[], STORE).is_err_and(|said| said.to_string().contains("store.sqlite: No such file")));
    fs::write(&path, whole)?;
    node.start(&[], STORE)?;
    assert_eq!(stock(&node, "count")?, 50);
    Ok(())
}

#[test]
fn the_commands_print_outcomes_and_exit_with_their_status() -> Result<()> {
    let node = started()?;
    for (arguments, status, words) in [
        (&["tx", "--id", "x", "add stock 2", "append bills it's \"two\"", "read stock"][..], 0, r#"[null,null,"2"]"#),
        (&["tx", "add stock -3"], 1, "it needs 1 more of stock, and no station is in reach"),
        (&["tx", "--wait", "100ms", "add stock -3"], 1, "waiting: it needs"),
        (&["tx", "--id", "x", "read stock"], 2, "other operations"),
        (&["tx", "sell stock"], 2, "is none of `read ITEM`"),
        (&["hoard", "stock", "many"], 2, "a number of units"),
        (&["return", "nothing"], 2, "there is no item `nothing`"),
        (&["radio", "off"], 0, "done"),
        (&["inquire"], 0, r#""item":"stock","kind":"escrow""#),
    ] {
        let output = Command::new(NODE).args(arguments).env("CARAVAN_SOCKET", node.path("socket")).output()?;
        let said = String::from_utf8([output.stdout, output.stderr].concat())?;
        assert!(output.status.code() == Some(status) && said.contains(words), "{arguments:?}: {said}");
    }
    Ok(())
}

#[test]
fn a_client_that_closes_its_half_still_gets_its_answers() -> Result<()> {
    let node = started()?;
    let (mut stream, mut replies) = (node.connect()?.0.into_inner(), String::new());
    stream.write_all(b"{\"op\":\"tx\",\"id\":\"1\",\"ops\":[\"add stock 1\"]}\r\n\n{\"op\":\"inquire\"}")?;
    stream.shutdown(Shutdown::Write)?;
    stream.read_to_string(&mut replies)?;
    assert!(replies.lines().count() == 2 && replies.contains("final") && replies.contains("inquiry"), "{replies}");
    Ok(())
}
