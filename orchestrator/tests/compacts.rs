//! Compacts under both drivers, and their checkers.

mod common;

use std::fs;

use common::Case;
use rusqlite::Connection;

const SERVER: &str = "out/hosts/server/store.sqlite";

/// The checks that fail for one of the first seeds.
fn first_failure(case: &Case, options: &str) -> Vec<String> {
    (0..40).find(|seed| case.sim(&format!("--seed {seed} {options}")).status == 1).expect("some seed fails");
    case.failed_checks()
}

#[test]
fn the_lease_example_walks_from_c0_to_c4_on_namespaces_and_sqlite_reads_the_result() {
    let case = Case::of("topologies/leases.yaml");
    case.run("").passes();
    let of_k = case.events(&["compact", "confirmed", "redo"]).into_iter().filter(|record| record["host"] == "k");
    let steps: Vec<_> = of_k.map(|record| record.get("status").unwrap_or(&record["event"]).to_string()).collect();
    let expected = "RO RW confirmed RO stale RW RO stale confirmed RW RO stale redo";
    assert_eq!(steps.join(" ").replace('"', ""), expected);
    let output = case.command("sqlite3", "out/hosts/ladrone/store.sqlite 'SELECT value FROM changes'").output();
    assert_eq!(output.unwrap().stdout, b"650\n700\n720\n");
}

#[test]
fn seeded_chaos_loses_nothing_leaves_nothing_pending_and_repeats_byte_for_byte() {
    let case = Case::of("studies/chaos.yaml");
    let files = |seed| {
        case.sim(&format!("--seed {seed}")).passes();
        assert!(case.figure("compacts/commits") > 400.0 && case.figure("compacts/hand_offs") > 0.0);
        assert_eq!(case.figure("compacts/pending"), 0.0);
        ["out/events.jsonl", SERVER].map(|file| fs::read(case.path(file)).unwrap())
    };
    let runs: Vec<_> = (0..20).map(files).collect();
    assert!(runs[7] == files(7));
}

#[test]
fn each_seeded_flaw_is_caught_and_so_is_drift_past_the_bound() {
    let case = Case::of("studies/chaos.yaml");
    for (setting, check) in [
        ("compacts.flaw=free_on_send", "stock"),
        ("compacts.flaw=ack_before_sync", "commits"),
        ("compacts.flaw=lease_from_receipt", "writers"),
        ("sim.drift=30%", "writers"),
    ] {
        let checks = first_failure(&case, &format!("--set {setting}"));
        assert!(checks.iter().any(|failed| failed == check), "{setting}: {checks:?}");
    }
}

#[test]
fn the_checkers_catch_a_database_that_was_tampered_with() {
    let case = Case::of("studies/chaos.yaml");
    case.sim("").passes();
    let whole = fs::read(case.path(SERVER)).unwrap();
    let last = |ruling| format!("(SELECT max(number) FROM commits WHERE ruling = '{ruling}')");
    for (sql, words) in [
        (format!("DELETE FROM commits WHERE number = {}", last("final")), "is neither in the database nor waiting"),
        ("INSERT INTO commits SELECT NULL, host, tx, ruling FROM commits LIMIT 1".into(), "is there twice"),
        ("INSERT INTO commits VALUES (NULL, 'a', 'new', 'final')".into(), "was never committed"),
        ("UPDATE records SET text = 'other' WHERE rowid = 5".into(), "does not do what was asked"),
        ("UPDATE items SET value = '1' || value WHERE name = 'stock'".into(), "its table of items does not"),
        (format!("UPDATE commits SET ruling = 'redo' WHERE number = {}", last("confirmed")), "has `confirmed`"),
    ] {
        fs::write(case.path(SERVER), &whole).unwrap();
        Connection::open(case.path(SERVER)).unwrap().execute_batch(&sql).unwrap();
        case.caravan("check out").expect(1, words);
    }
    fs::write(case.path(SERVER), &whole[..5000]).unwrap();
    case.caravan("check out").expect(3, "store.sqlite");
}

#[test]
fn the_checkers_catch_a_replica_that_disagrees_and_a_commit_left_pending_in_reach_of_the_server() {
    let case = Case::of("topologies/leases.yaml");
    case.sim("").passes();
    let events = case.read("out/events.jsonl");
    case.write(
        "out/events.jsonl",
        events.replace(r#""tx":"s2","item":"qty","value":"650""#, r#""tx":"s2","item":"qty","value":"600""#),
    );
    case.caravan("check out").expect(1, r#"j found qty = "600""#);

    case.sim("--set compacts.script.12.radio=off --set duration=20s").passes().expect(0, "1 pending");
    case.write("out/events.jsonl", case.read("out/events.jsonl").replace(r#""on":false"#, r#""on":true"#));
    case.caravan("check out").expect(3, "transaction s10 of k is still pending");
}

#[test]
fn two_hundred_sigkills_across_the_tiers_under_load_lose_nothing() {
    let case = Case::of("studies/kills.yaml");
    case.run("").passes();
    let crashes = case.events(&["crash"]);
    assert!(crashes.len() >= 200, "{}", crashes.len());
    assert!(
        ["server", "east", "a"].iter().all(|host| crashes.iter().filter(|crash| crash["host"] == *host).count() > 10)
    );
    assert!(case.figure("compacts/commits") > 1000.0 && case.figure("compacts/confirmed") > 0.0);

    // What applications were told is what the database has.
    let database = Connection::open(case.path(SERVER)).unwrap();
    for host in ["a", "b", "c"] {
        let count = "SELECT count(*) FROM records WHERE text = ?";
        assert_eq!(database.query_row(count, [format!("from {host}")], |row| row.get(0)), Ok(100));
        assert_eq!(case.read(&format!("out/hosts/{host}/command-0.out")).matches("\"final\"").count(), 100);
    }
}

#[test]
fn compacts_run_beside_ssme_and_the_capture_has_both() {
    let case = Case::of("topologies/leases.yaml");
    case.run("--set duration=4s --set 'ssme={hold: 2ms, members: [k, depot, j]}'").passes();
    assert!(case.figure("ssme/phases") > 10.0 && case.figure("compacts/confirmed") == 2.0);
    let frames = |filter: &str| {
        let arguments = format!("-X lua_script:out/caravan.lua -r out/capture.pcapng -Y {filter}");
        case.command("tshark", &arguments).output().unwrap().stdout.iter().filter(|&&byte| byte == b'\n').count()
    };
    assert!(frames("caravan.token") > 0 && frames("caravan.compact") > 0 && frames("caravan.malformed") == 0);
}

#[test]
fn a_wrong_scenario_is_refused_with_its_place_and_cause() {
    let case = Case::of("topologies/stock.yaml");
    for (setting, words) in [
        ("server=warehous", "did you mean `warehouse`?"),
        ("stations=[north, warehouse]", "the server cannot also be a station"),
        ("mobiles=[north]", "a host is in one tier only"),
        ("items.stock.value=-1", "compacts.items.stock.value: must be a whole number from 0"),
        ("items.stock.term=1s", "an item of kind escrow has none"),
        ("items.stock.kind=escrw", "did you mean `escrow`?"),
        ("script.0.hoard=stok", "did you mean `stock`?"),
        ("script.0.host=north", "`north` is not a mobile host"),
        ("script.1.tx=set stock 5", "takes only `read`, `add`"),
        ("script.1.every=1us", "at most a million requests"),
        ("script.1.every=0s", "must be more than 0"),
    ] {
        case.caravan(&format!("plan s.yaml --set 'compacts.{setting}'")).expect(2, words);
    }
}
