//! A team that trades on the token, and the server that catches up with it.

mod common;

use caravan_promotion::{Config, Policy};
use common::{Net, assert_refused, localized, secs};

/// Nobody has a station, and the token has been round. `a` has 8 of the stock of 10, and `c` has 2.
fn away() -> Net {
    let team = ["a", "b", "c"].map(String::from).into();
    let config = localized("x@a=0 y@b=0 z@a=0 zz@b=0", &["x + y <= 10", "z*zz <= 1"], Policy::OnDemand);
    let mut net = Net::with(Config { team, patience: secs(1.0), ..config });
    net.tx("a", "request stock 8");
    net.tx("c", "request stock 2");
    ["a", "b", "c"].into_iter().for_each(|host| net.leave(host));
    net.wait_until(10.0);
    net.turns("a b c");
    net
}

fn shares(net: &mut Net) -> [String; 3] {
    ["a", "b", "c"].map(|host| net.value(host, "stock"))
}

#[test]
fn a_want_is_met_once_in_the_givers_turn_for_escrow_and_for_slack_but_never_for_a_box() {
    let mut net = away();
    assert_eq!(net.tx("b", "add stock -1; set y 9"), "waiting");
    assert_refused(net.tx("b", "set zz 1e9"), "no station is in reach");
    net.turns("b a c");
    assert_eq!(net.outcome("t3"), "waiting");
    net.turns("b a c b");
    assert_eq!((net.outcome("t3").as_str(), shares(&mut net)), ("final", ["4", "3", "2"].map(String::from)));
}

#[test]
fn a_want_that_the_team_cannot_meet_is_refused_and_withdrawn() {
    let mut net = away();
    net.tx("b", "add stock -11");
    net.turns("b c a b c a b b");
    assert_refused(net.outcome("t3"), "the team has not given it");
    net.tx("a", "add stock 5");
    net.turns("a b");
    assert_eq!(shares(&mut net), ["5", "10", "0"]);
}

#[test]
fn two_hosts_inside_at_once_and_old_tokens_only_give_more_than_was_needed() {
    let mut net = away();
    net.tx("b", "add stock -1");
    net.turns("b");
    let old = net.board.clone();
    net.turns("a");
    let first = std::mem::replace(&mut net.board, old.clone());
    net.turns("c b");
    for board in [first, old] {
        net.board = board;
        net.turns("b a c b");
    }
    assert_eq!(shares(&mut net), ["4", "4", "1"]);
}

#[test]
fn a_transfer_is_on_disk_before_it_is_posted_and_is_posted_again_after_a_restart() {
    let mut net = away();
    net.tx("b", "add stock -1");
    net.turns("b");
    net.stuck.insert("a");
    net.turns("a b");
    net.restart("a");
    assert_eq!(shares(&mut net), ["8", "", "2"]);
    net.turns("a");
    net.board = Default::default();
    net.restart("a");
    net.turns("a b");
    assert_eq!(shares(&mut net), ["4", "3", "2"]);
}

#[test]
fn the_server_applies_a_transfer_after_the_commits_that_freed_it_and_before_those_that_spend_it() {
    let mut net = away();
    net.tx("a", "add stock 20");
    net.tx("b", "append bills before");
    net.tx("b", "add stock -25");
    net.turns("b a b");
    net.come_back("b");
    net.restart("server");
    net.wait_until(60.0);
    assert_eq!((net.database("bills"), net.database("stock")), (vec!["0", "1"], vec!["10"]));
    net.come_back("a");
    assert_eq!((net.database("stock"), net.breaches().len()), (vec!["10", "30", "5"], 0));
    assert_eq!(net.inquire("b").unacknowledged, 0);
}

#[test]
fn the_server_passes_on_a_transfer_that_the_token_never_brought_and_reallocates_meanwhile() {
    let mut net = away();
    net.tx("b", "add stock -1");
    net.turns("b a");
    net.come_back("a");
    net.come_back("c");
    assert_eq!(net.tx("c", "add stock -6"), "final");
    net.come_back("b");
    net.turns("b");
    assert_eq!((net.outcome("t3").as_str(), net.database("stock")), ("final", vec!["10", "4", "3"]));
}
