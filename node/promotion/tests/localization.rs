//! Sections 4 and 5.2: local rules, and their incremental update.

mod common;

use caravan_promotion::api::Status;
use caravan_promotion::message::{Message, Offer, Parcel, Plea, Step, Update};
use caravan_promotion::{Config, Flaw, Item, Policy};
use common::{Net, assert_refused, localized, secs};

const BOX: &str = "the box of 0";
const SLACK: &str = "the slack of 0";

/// `a` has x and `b` has y, inside a circle of radius 5.
fn disc(policy: Policy) -> Config {
    localized("x@a=0 y@b=0", &["x^2 + y^2 <= 25"], policy)
}

fn trucks() -> Net {
    let constraints = [
        "q1*mu1 + q2*mu2 >= 0.95*(q1 + q2)",
        "(q1 + q2)*(q1*v1 + q2*v2) + q1*q2*(mu1 - mu2)^2 <= 0.8*(q1*mu1 + q2*mu2)^2",
    ];
    let mut config =
        localized("mu1@a=0.9 mu2@b=1.1 q1@a=600 q2@b=700 v1@a=0.5 v2@b=0.5", &constraints, Policy::OnDemand);
    let Some(Item::Box { sides, .. }) = config.items.get_mut(BOX) else { panic!("no box") };
    for (side, ends) in sides.iter_mut().zip(["0.88 1", "1.01 1.2", "600 600", "700 700", "0 0.7", "0 0.7"]) {
        let [low, high] = [0, 1].map(|end| ends.split(' ').nth(end).and_then(|end| end.parse().ok()).expect(ends));
        side.start = caravan_localization::Span(low, high);
    }
    Net::with(config)
}

/// The greatest of 0, 0.1, … 6 that the host accepts for the variable, offline.
fn furthest(net: &mut Net, host: &'static str, variable: &str) -> f64 {
    net.leave(host);
    let accepts = |tenths: &u32| net.tx(host, &format!("set {variable} {tenths}e-1")) == "final";
    f64::from((0..=60).rev().find(accepts).expect("0 is accepted")) / 10.0
}

fn is_safe(net: &mut Net) -> bool {
    furthest(net, "a", "x").hypot(furthest(net, "b", "y")) <= 5.000_001
}

#[test]
fn a_transaction_within_its_local_constraint_needs_no_message_and_one_outside_is_refused_offline() {
    let mut net = Net::with(disc(Policy::Proactive));
    net.leave("a");
    let sent = net.sent.len();
    assert_eq!([net.tx("a", "set x 3"), net.tx("a", "add x -4.50")], ["final", "final -1.5"]);
    assert_refused(net.tx("a", "set x 4.5"), "it needs room for x = 4.5, and no station is in reach");
    assert_eq!(net.sent.len(), sent);
    net.come_back("a");
    assert_eq!(net.database("x"), ["0", "3", "-1.5"]);
}

#[test]
fn incremental_update_tightens_one_host_before_it_loosens_another() {
    let mut net = Net::with(disc(Policy::OnDemand));
    let first = net.rule("a", BOX);
    net.blocked.insert(("b", "east"));
    assert_eq!(net.tx("a", "set x 4.5"), "waiting");
    assert!(net.rule("b", BOX) != first.replace('x', "y") && !net.rule("a", BOX).contains("x <= 4"));
    net.blocked.clear();
    std::mem::take(&mut net.held).into_iter().for_each(|letter| net.deliver(letter));
    assert_eq!(net.outcome("t1"), "final");
    assert!(is_safe(&mut net));
}

#[test]
fn what_would_break_the_constraint_is_refused_and_the_others_keep_their_room() {
    let mut net = Net::with(disc(Policy::OnDemand));
    net.tx("b", "set y 3");
    assert_refused(net.tx("a", "set x 4.01"), "x = 4.01 would break a constraint");
    assert_eq!(net.tx("a", "set x 4"), "final");
}

#[test]
fn trap_4_simultaneous_requests_do_not_both_enlarge() {
    for (flaw, safe) in [(None, true), (Some(Flaw::BothEnlarge), false)] {
        let mut config = Config { flaw, ..disc(Policy::OnDemand) };
        let Some(Item::Box { sides, .. }) = config.items.get_mut(BOX) else { panic!("no box") };
        sides.iter_mut().for_each(|side| side.start = caravan_localization::Span((-2).into(), 2.into()));
        let mut net = Net::with(config);
        net.stuck.insert("server");
        net.tx("a", "set x 4");
        net.tx("b", "set y 4");
        net.stuck.clear();
        net.wait_until(20.0);
        assert_eq!((net.outcome("t1").as_str(), is_safe(&mut net)), ("final", safe));
    }
}

#[test]
fn trap_5_a_host_keeps_bounds_that_cover_its_value_and_every_outcome_of_what_is_pending() {
    let mut net = Net::with(disc(Policy::OnDemand));
    net.tx("b", "request qty write");
    net.blocked.insert(("b", "east"));
    assert_eq!([net.tx("b", "set y 3"), net.tx("b", "set y 0; set qty 1")], ["final", "tentative"]);
    assert_eq!(net.tx("a", "set x 4.9"), "waiting");
    assert!(net.rule("b", BOX).ends_with("y <= 3"), "{}", net.rule("b", BOX));
}

#[test]
fn traps_7_to_10_a_lost_tightening_an_old_offer_an_old_report_and_a_kill_free_nothing() {
    let mut net = Net::with(disc(Policy::OnDemand));
    net.blocked.insert(("east", "b"));
    net.tx("a", "set x 4.9");
    net.wait_until(5.0);
    assert_refused(net.outcome("t1"), "b holds the room that it needs");
    net.blocked.clear();
    net.wait_until(30.0);
    for (host, op) in [("a", "set x 4.9"), ("a", "set x 0"), ("b", "set y 4.9"), ("b", "set y 0")] {
        assert_eq!(net.tx(host, op), "final");
    }
    net.sent.clone().into_iter().for_each(|letter| net.deliver(letter));
    net.stuck.insert("b");
    net.tx("a", "set x 4.9");
    net.leave("b");
    ["b", "server"].into_iter().for_each(|host| net.restart(host));
    net.wait_until(60.0);
    assert!(is_safe(&mut net) && net.breaches().is_empty());
}

#[test]
fn trap_14_the_end_of_a_term_stops_commits_and_frees_nothing() {
    let mut config = disc(Policy::OnDemand);
    let Some(Item::Box { term, .. }) = config.items.get_mut(BOX) else { panic!("no box") };
    *term = Some(secs(100.0));
    let mut net = Net::with(config);
    assert_eq!(net.status("a", BOX), Status::NonResident);
    net.tx("a", "set x 0");
    net.leave("a");
    assert_eq!((net.tx("a", "set x 3").as_str(), net.status("a", BOX)), ("final", Status::ReadWrite));
    assert_eq!(net.listing("a", BOX).unwrap().standing.deadline_s, Some(100.0));
    net.wait_until(100.0);
    assert_eq!(net.status("a", BOX), Status::Stale);
    assert_refused(net.tx("a", "set x 1"), "no station");
    net.tx("b", "set y 5");
    net.wait_until(105.0);
    assert_refused(net.outcome("t4"), "a holds the room");
}

#[test]
fn a_host_tightens_alone_and_bounds_that_are_a_point_are_read_only() {
    let mut net = Net::with(disc(Policy::Ask));
    assert_eq!(net.tx("a", "set x 4"), "final");
    assert_eq!((net.rule("a", BOX).as_str(), net.status("a", BOX)), ("x = 4", Status::ReadOnly));
    assert!(net.offers("a").iter().all(|offer| matches!(offer, Offer::Bounds { report: false, .. })));
}

#[test]
fn demarcation_keeps_a_strict_linear_constraint_with_unbounded_sides() {
    let mut net = Net::with(localized("x@a=1 y@b=4", &["x < y"], Policy::OnDemand));
    assert_eq!(net.rule("a", SLACK), "x < y: use at most 1 more of its slack");
    assert_eq!(net.tx("a", "set x 3.999"), "final");
    assert_refused(net.tx("a", "set x 4"), "would have none left");
    net.leave("a");
    assert_eq!([net.tx("a", "set x -1e15"), net.tx("a", "set x 3.999")], ["final", "final"]);
}

#[test]
fn a_constraint_need_not_hold_in_mid_transaction_and_one_hosts_own_is_checked_exactly() {
    let mut net = Net::with(localized("u@a=5 v@a=5 w@b=0", &["u + v + w <= 10", "u*v <= 25"], Policy::Static));
    assert_eq!(net.tx("a", "add u 4; add v -4"), "final 9 1");
    assert_refused(net.tx("a", "set u -5; set v -5.01"), "it would break u*v <= 25");
    assert_refused(net.tx("a", "add v 0.5"), "0.5 short, and is static");
    assert_refused(net.tx("b", "read u"), "only a has it");
    assert!(net.tx("a", "set u one").contains("is not a number"));
}

#[test]
fn a_rule_that_reads_a_tentative_variable_makes_the_transaction_tentative() {
    let mut net = Net::with(localized("u@a=5 v@a=5", &["u + v <= 10"], Policy::OnDemand));
    net.tx("a", "request qty write");
    net.leave("a");
    assert_eq!([net.tx("a", "set u 0; set qty 1"), net.tx("a", "set v 10")], ["tentative", "tentative"]);
    net.wait_until(200.0);
    net.tx("b", "read qty");
    net.come_back("a");
    assert_eq!([net.outcome("t3"), net.value("a", "u"), net.value("a", "v")], ["tentative, redo", "5", "5"]);
}

#[test]
fn the_policies_differ_in_when_they_renegotiate() {
    for (policy, offline, beyond, topped_up) in [
        (Policy::Ask, false, true, false),
        (Policy::Static, true, false, false),
        (Policy::OnDemand, true, true, false),
        (Policy::Proactive, true, true, true),
    ] {
        let mut net = Net::with(localized("x@a=0 y@b=0", &["x + y <= 100"], policy));
        net.leave("a");
        assert_eq!(net.tx("a", "add x 1").starts_with("final"), offline);
        net.come_back("a");
        for second in 1..=45 {
            net.wait_until(second.into());
            net.tx("a", "add x 1");
        }
        assert_eq!(net.value("a", SLACK).parse::<f64>().is_ok_and(|share| share > 10.0), topped_up, "{policy:?}");
        assert_eq!(net.tx("a", "set x 90") == "final", beyond, "{policy:?}");
    }
}

#[test]
fn trap_15_a_quantity_changes_only_with_the_servers_leave_and_only_if_the_absent_trucks_whole_box_allows() {
    let mut net = trucks();
    net.leave("a");
    assert_refused(net.tx("a", "set q1 601"), "no station");
    assert_eq!(net.tx("a", "set mu1 0.88"), "final");
    net.come_back("a");
    net.leave("b");
    net.tx("a", "set q1 601");
    net.wait_until(5.0);
    assert_refused(net.outcome("t3"), "b holds the room");
    assert_eq!([net.tx("a", "set mu1 0.8975"), net.tx("a", "set q1 800")], ["final", "final"]);
    net.leave("a");
    assert_refused(net.tx("a", "set mu1 0.897"), "no station");
}

#[test]
fn trap_16_rejecting_a_load_is_a_change_of_quantity() {
    let mut net = trucks();
    assert_refused(net.tx("b", "set q2 0"), "would break a constraint");
    assert_eq!([net.tx("a", "set mu1 1"), net.tx("b", "set q2 0")], ["final", "final"]);
}

#[test]
fn the_server_holds_a_host_to_its_bounds_and_to_its_own_variables() {
    let commit =
        |item: &str, step| Update::Commit { tx: "x".into(), tentative: false, steps: [(item.into(), step)].into() };
    let write = |value: &str| Step::Write { base: "0".into(), value: value.into() };
    let keeps = |name: &str| Plea::Keeps {
        version: 0,
        bounds: [(name.into(), caravan_localization::Span::point(0.into()))].into(),
    };
    for (update, objection) in [
        (commit("x", write("4.9")), "it leaves its bounds"),
        (commit("x", write("none")), "not a number"),
        (commit("y", write("0")), "it leaves its bounds"),
        (commit("z", write("9")), "more than its share"),
        (commit("the slack of 1", Step::Add(5.into())), "itself"),
        (Update::Plea { item: BOX.into(), plea: keeps("y") }, "bounds that it cannot have"),
    ] {
        let mut net =
            Net::with(localized("w@b=0 x@a=0 y@b=0 z@a=0", &["x^2 + y^2 <= 25", "w + z <= 10"], Policy::OnDemand));
        net.blocked.insert(("east", "a"));
        net.deliver((
            "a",
            "east",
            Message::Up { host: "a".into(), parcel: Parcel { ack: 0, first: 2, items: vec![update] } },
        ));
        assert!(net.breaches()[0].contains(objection), "{:?}", net.breaches());
        assert_eq!(["x", "y", "z"].map(|item| net.database(item).len()), [1; 3]);
    }
}

#[test]
fn a_box_whose_term_is_over_is_not_evicted_from_a_full_store() {
    let mut config = Config { storage: 3000, ..disc(Policy::OnDemand) };
    let Some(Item::Box { term, .. }) = config.items.get_mut(BOX) else { panic!("no box") };
    *term = Some(secs(1.0));
    let mut net = Net::with(config);
    net.tx("a", "set x 1");
    net.leave("a");
    net.wait_until(5.0);
    let outcomes: Vec<_> = (0..60).map(|_| net.tx("a", "append bills one")).collect();
    assert_refused(outcomes[59].clone(), "bytes of storage");
}
