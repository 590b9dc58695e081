//! Ways in which a plain reading of the paper loses commits or oversells. docs/compacts.md lists them by these numbers.

mod common;

use caravan_promotion::api::Status;
use caravan_promotion::{Config, Flaw, Row};
use common::{Net, assert_refused, config};

/// The stock of 10 is shared evenly by `a` and `b`.
fn halves(flaw: Option<Flaw>) -> Net {
    let mut net = Net::with(Config { flaw, ..config() });
    net.tx("a", "request stock 5");
    net.tx("b", "request stock 5");
    net
}

/// How much can be sold in all, offline, one unit at a time.
fn sell_out(net: &mut Net) -> usize {
    let sell = |host| {
        net.leave(host);
        (0..30).filter(|_| net.tx(host, "add stock -1") == "final").count()
    };
    ["a", "b", "c"].map(sell).iter().sum()
}

#[test]
fn trap_5_the_host_picks_how_far_it_shrinks_and_covers_every_outcome_of_what_is_pending() {
    let mut net = halves(None);
    net.tx("a", "request qty write");
    net.blocked.insert(("a", "east"));
    assert_eq!(net.tx("a", "add stock -1"), "final");
    assert_eq!(net.tx("a", "add stock -3; set qty 1"), "tentative");
    assert_eq!(net.tx("a", "add stock 3; set qty 2"), "tentative");
    // The server still believes that a has 5, and asks for 4 of them.
    assert_eq!(net.tx("b", "request stock 9"), "waiting");
    assert_eq!(net.value("a", "stock"), "0");
    net.blocked.clear();
    net.wait_until(30.0);
    assert_eq!((net.database("stock"), net.breaches().len()), (vec!["10", "9", "6", "9"], 0));
    assert_eq!([net.value("a", "stock"), net.value("b", "stock")], ["3", "5"]);
}

#[test]
fn trap_6_the_commits_that_freed_units_are_in_the_database_before_the_units_are_given_away() {
    let mut net = halves(None);
    net.leave("a");
    net.tx("a", "add stock 3");
    net.tx("b", "add stock -13");
    net.come_back("a");
    net.tx("b", "add stock -13");
    assert_eq!(net.database("stock"), ["10", "13", "0"]);
    let shows = |wanted: &str| {
        net.writes.iter().position(|batch| batch.state.values().flatten().any(|json| json.contains(wanted)))
    };
    let is_return = |row: &Row| matches!(row, Row::Change { value, .. } if value == "13");
    assert!(
        net.writes.iter().position(|batch| batch.rows.iter().any(is_return)).unwrap()
            <= shows(r#""share":"13""#).unwrap()
    );
}

#[test]
fn trap_7_a_shrink_frees_nothing_until_it_is_acknowledged() {
    for (flaw, sold) in [(None, 10), (Some(Flaw::FreeOnSend), 13)] {
        let mut net = halves(flaw);
        net.blocked.insert(("east", "a"));
        net.tx("b", "request stock 8");
        net.wait_until(500.0);
        assert_eq!(sell_out(&mut net), sold);
    }
}

#[test]
fn trap_8_an_old_or_repeated_grant_gives_nothing() {
    let mut net = halves(None);
    let grants: Vec<_> = net.sent.iter().filter(|letter| letter.1 == "a").cloned().collect();
    assert_eq!(net.tx("b", "request stock 10"), "final");
    grants.into_iter().for_each(|letter| net.deliver(letter));
    assert_eq!((net.value("a", "stock").as_str(), sell_out(&mut net)), ("0", 10));
}

#[test]
fn trap_9_an_old_acknowledgement_frees_nothing() {
    let mut net = halves(None);
    net.tx("b", "request stock 10");
    let gifts: Vec<_> = net.sent.iter().filter(|letter| letter.0 == "a").cloned().collect();
    assert_eq!(net.tx("a", "request stock 5"), "final");
    net.leave("a");
    gifts.into_iter().for_each(|letter| net.deliver(letter));
    net.tx("b", "request stock 10");
    net.wait_until(5.0);
    assert_refused(net.outcome("t5"), "the server is 5 short");
    assert_eq!(sell_out(&mut net), 10);
}

#[test]
fn trap_10_neither_side_sends_what_a_kill_could_make_it_forget() {
    for (flaw, sold) in [(None, 10), (Some(Flaw::AckBeforeSync), 15)] {
        let mut net = halves(flaw);
        net.stuck.insert("a");
        net.tx("b", "request stock 10");
        net.leave("a");
        net.restart("a");
        assert_eq!(sell_out(&mut net), sold, "the host");

        let mut net = Net::with(Config { flaw, ..config() });
        net.stuck.insert("server");
        net.tx("a", "request stock 5");
        net.leave("a");
        // The station would otherwise remind the server of the request.
        net.link("east", "server", false);
        net.restart("server");
        net.leave("b");
        net.link("b", "west", true);
        net.tx("b", "request stock 10");
        net.link("b", "west", false);
        assert_eq!(sell_out(&mut net), sold, "the server");
    }
}

#[test]
fn trap_11_a_lease_runs_from_the_request() {
    for (flaw, status) in [(None, Status::Stale), (Some(Flaw::LeaseFromReceipt), Status::ReadOnly)] {
        let mut net = Net::with(Config { flaw, ..config() });
        net.blocked.insert(("east", "a"));
        net.tx("a", "read qty");
        net.wait_until(30.0);
        std::mem::take(&mut net.held).into_iter().for_each(|letter| net.deliver(letter));
        net.wait_until(100.0);
        assert_eq!(net.status("a", "qty"), status);
    }
}

#[test]
fn trap_11_the_server_allows_for_drift_and_waits_leases_out_again_after_a_restart() {
    for restart_at in [0.0, 50.0] {
        let mut net = Net::new();
        net.tx("a", "read qty");
        net.leave("a");
        net.patient_tx("b", "set qty 1", Some(500.0));
        net.wait_until(restart_at);
        net.restart("server");
        // 100 s · 1.01 / 0.99
        net.wait_until(restart_at + 102.02);
        assert_eq!(net.outcome("t2"), "waiting");
        net.wait_until(restart_at + 102.03);
        assert_eq!(net.outcome("t2"), "tentative, confirmed");
    }
}

#[test]
fn trap_11_a_restarted_host_trusts_no_lease_not_even_one_that_arrives_afterwards() {
    let mut net = Net::new();
    net.tx("a", "read qty");
    net.blocked.insert(("east", "a"));
    net.tx("a", "read kind");
    net.restart("a");
    net.blocked.clear();
    net.wait_until(20.0);
    assert_eq!([net.status("a", "qty"), net.status("a", "kind")], [Status::Stale; 2]);
}

#[test]
fn trap_12_a_late_writer_is_redone_if_even_a_read_lease_was_granted_since() {
    let mut net = Net::new();
    net.tx("a", "request qty write");
    net.leave("a");
    net.tx("a", "set qty 650");
    net.wait_until(200.0);
    assert_eq!(net.tx("b", "read qty"), "final 600");
    net.come_back("a");
    assert_eq!([net.outcome("t2"), net.tx("a", "read qty")], ["tentative, redo", "final 600"]);
    assert_eq!(net.database("qty"), ["600"]);
}

#[test]
fn trap_13_the_share_of_a_host_that_never_returns_stays_reserved() {
    let mut net = halves(None);
    net.leave("a");
    net.tx("a", "add stock -4");
    net.wait_until(10_000.0);
    net.tx("b", "add stock -10");
    net.wait_until(10_005.0);
    assert_refused(net.outcome("t4"), "other hosts hold up to 5");
    assert_eq!(sell_out(&mut net), 6);
}
