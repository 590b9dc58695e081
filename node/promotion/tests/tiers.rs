//! Section 3: what each tier does, and what a compact is.

mod common;

use caravan_promotion::api::{Request, Status};
use caravan_promotion::message::{Message, Offer, Parcel, Plea, Step, Update};
use caravan_promotion::{Config, Kind};
use common::{Net, assert_refused, config, ops};

#[test]
fn the_compact_manager_creates_a_compact_if_it_can_and_records_it_in_the_compact_store() {
    let mut net = Net::new();
    assert_eq!(net.tx("a", "request stock 4"), "final");
    assert_eq!(net.share("a", "stock"), "4");
    assert_refused(net.tx("b", "request stock 11"), "the server is 1 short");
    assert_eq!(net.status("b", "stock"), Status::NonResident);
}

#[test]
fn the_mobility_manager_pursues_an_update_after_the_host_has_left_and_across_its_own_restart() {
    let mut net = Net::new();
    net.link("east", "server", false);
    assert_eq!(net.tx("a", "append bills one"), "final");
    net.leave("a");
    net.restart("east");
    assert_eq!(net.database("bills"), ["0"]);
    net.link("east", "server", true);
    assert_eq!(net.database("bills"), ["0", "1"]);
}

/// `a` has left `east` with a tentative write, which the server has since confirmed.
fn left_before_the_answer() -> Net {
    let mut net = Net::new();
    net.tx("a", "request qty write");
    net.link("east", "server", false);
    net.tx("a", "set qty 650");
    net.leave("a");
    net.link("east", "server", true);
    assert_eq!((net.outcome("t2").as_str(), net.database("qty")), ("tentative", vec!["600", "650"]));
    net
}

#[test]
fn the_mobility_manager_holds_the_acknowledgement_for_a_host_that_left() {
    let mut net = left_before_the_answer();
    net.link("east", "server", false);
    net.come_back("a");
    assert_eq!(net.outcome("t2"), "tentative, confirmed");
    assert_eq!(net.inquire("a").unacknowledged, 0);
}

#[test]
fn an_acknowledgement_follows_a_hand_off_and_the_old_station_lets_go() {
    let mut net = left_before_the_answer();
    assert!(net.stored("east", "mailbox/a").contains("settled"));
    net.link("a", "west", true);
    assert_eq!(net.outcome("t2"), "tentative, confirmed");
    assert!(!net.stored("east", "mailbox/a").contains("settled"));
    assert_eq!(net.database("qty"), ["600", "650"]);
}

#[test]
fn a_host_is_attached_to_one_station_or_none_and_leaves_one_whose_wire_is_cut() {
    let mut net = Net::new();
    net.link("a", "west", true);
    assert_eq!(net.inquire("a").station.unwrap(), "east");
    net.link("east", "server", false);
    net.tx("a", "append bills one");
    net.wait_until(20.0);
    assert_eq!((net.inquire("a").station.unwrap().as_str(), net.database("bills")), ("west", vec!["0", "1"]));
    net.leave("a");
    net.link("a", "west", false);
    assert_eq!(net.inquire("a").station, None);
}

#[test]
fn the_compact_agent_keeps_the_registry_and_works_on_while_disconnected() {
    let mut net = Net::new();
    net.tx("a", "request stock 5; request tariff write");
    net.leave("a");
    net.restart("a");
    assert_eq!(net.tx("a", "add stock -2; set tariff 7; append bills one"), "final");
    assert_eq!([net.value("a", "stock"), net.value("a", "tariff")], ["3", "7"]);
    net.come_back("a");
    assert_eq!(["stock", "tariff", "bills"].map(|item| net.database(item)[1]), ["8", "7", "1"]);
}

#[test]
fn a_compact_has_data_obligations_rules_and_state_which_inquire_shows() {
    let mut net = Net::new();
    net.wait_until(5.0);
    net.tx("a", "read qty; request stock 3");
    net.wait_until(35.0);
    net.ask("a", Request::Begin { id: "open one".into() });
    let inquiry = net.inquire("a");
    assert_eq!((inquiry.server.as_str(), &inquiry.open[..]), ("server", &["open one".to_owned()][..]));
    assert!((990_000..1_000_000).contains(&inquiry.free_storage));
    let [qty, stock] = &inquiry.compacts[..] else { panic!("{inquiry:?}") };
    assert_eq!((qty.kind, qty.last_update_s, qty.standing.status), (Kind::Lease, 5.0, Status::ReadOnly));
    assert_eq!((qty.standing.value.as_deref(), qty.standing.version.as_deref()), (Some("600"), Some("0")));
    assert_eq!((qty.standing.deadline_s, stock.standing.rule.as_deref()), (Some(70.0), Some("share >= 0")));
}

#[test]
fn a_hoard_meets_an_anticipated_need_is_renewed_and_disturbs_nobody() {
    let mut net = Net::new();
    net.hoard("a", "qty", "write");
    net.hoard("b", "qty", "read");
    net.wait_until(1000.0);
    assert_eq!([net.status("a", "qty"), net.status("b", "qty")], [Status::ReadWrite, Status::NonResident]);
    net.give_back("a", "qty");
    net.wait_until(1010.0);
    net.leave("b");
    assert_eq!(net.tx("b", "read qty"), "final 600");
}

#[test]
fn what_the_host_has_is_not_sent_again() {
    let mut net = Net::new();
    net.tx("a", "read qty");
    net.tx("a", "request qty write");
    let offers = net.offers("a");
    assert!(
        matches!(offers[..], [Offer::Grant { value: Some(_), .. }, Offer::Grant { value: None, .. }]),
        "{offers:?}"
    );
}

#[test]
fn a_compact_is_renegotiated_when_the_needs_of_the_host_or_of_the_server_change() {
    let mut net = Net::new();
    net.hoard("a", "stock", "8");
    assert_eq!(net.value("a", "stock"), "8");
    net.hoard("a", "stock", "3");
    assert_eq!(net.value("a", "stock"), "3");
    assert_eq!(net.tx("b", "add stock -9"), "final");
    assert_eq!(net.value("a", "stock"), "1");
}

#[test]
fn a_return_deletes_the_compact_from_the_registry_and_from_the_store() {
    let mut net = Net::new();
    net.tx("a", "request stock 4; read tariff");
    assert!(net.stored("server", "item/tariff").contains(r#""a""#));
    ["stock", "tariff"].into_iter().for_each(|item| net.give_back("a", item));
    assert!(net.inquire("a").compacts.is_empty() && net.stored("a", "compact/tariff").is_empty());
    assert!(!net.stored("server", "item/tariff").contains(r#""a""#) && net.share("a", "stock") == "0");
}

#[test]
fn dispatch_then_commit_or_abort() {
    let mut net = Net::new();
    for id in ["undone", "kept"].map(String::from) {
        net.ask("a", Request::Begin { id: id.clone() });
        net.ask("a", Request::Dispatch { id: id.clone(), ops: ops("add tariff 1"), wait_s: None });
        net.ask("a", Request::Dispatch { id, ops: ops("add tariff 1; append bills one"), wait_s: None });
    }
    net.ask("a", Request::Abort { id: "undone".into() });
    assert_eq!((net.value("a", "tariff").as_str(), net.database("bills")), ("1", vec!["0"]));
    net.ask("a", Request::Commit { id: "kept".into(), wait_s: None });
    assert_eq!(net.outcome("undone"), "open, open 2, open 3, refused: it was aborted");
    assert_eq!(net.outcome("kept"), "open, open 2, open 3, final 2 3");
    assert_eq!([net.database("tariff"), net.database("bills")], [["1", "3"], ["0", "1"]]);
}

#[test]
fn the_storage_budget_evicts_stale_compacts_and_then_refuses_until_updates_are_acknowledged() {
    let mut net = Net::with(Config { storage: 2000, ..config() });
    net.tx("a", "read qty");
    net.leave("a");
    net.wait_until(200.0);
    assert_eq!(net.status("a", "qty"), Status::Stale);
    let outcomes: Vec<_> = (0..40).map(|_| net.tx("a", "append bills one")).collect();
    let accepted = outcomes.iter().take_while(|outcome| *outcome == "final").count();
    assert_refused(outcomes[accepted].clone(), "bytes of storage");
    assert!(accepted > 10 && net.status("a", "qty") == Status::NonResident);
    net.come_back("a");
    assert_eq!(net.tx("a", "append bills one"), "final");
    assert_eq!(net.database("bills").len(), accepted + 2);
}

#[test]
fn the_server_heeds_no_host_that_acts_outside_its_own_compacts() {
    let commit =
        |item: &str, step| Update::Commit { tx: "x".into(), tentative: false, steps: [(item.into(), step)].into() };
    let plea = |item: &str, plea| Update::Plea { item: item.into(), plea };
    let write = || Step::Write { base: "0".into(), value: "9".into() };
    for (speaks_for, update, objection) in [
        ("b", commit("stock", Step::Add((-1).into())), "more than its share"),
        ("b", commit("tariff", write()), "without the right"),
        ("b", commit("bills", write()), "no such operation"),
        ("b", commit("nothing", write()), "no such item"),
        ("b", plea("stock", Plea::Gave { to: "server".into(), total: 5.into() }), "more than its share"),
        ("b", plea("stock", Plea::Got { from: "a".into(), total: 5.into() }), "no such operation"),
        ("a", commit("stock", Step::Add((-1).into())), "speaks for another"),
    ] {
        let mut net = Net::new();
        net.tx("a", "request stock 5; request tariff write");
        let first = if speaks_for == "b" { 2 } else { 4 };
        let message = Message::Up { host: speaks_for.into(), parcel: Parcel { ack: 0, first, items: vec![update] } };
        net.blocked.insert(("east", "b"));
        net.deliver(("b", "east", message));
        assert!(net.breaches()[0].contains(objection), "{:?}", net.breaches());
        assert_eq!(["stock", "tariff", "bills"].map(|item| net.database(item).len()), [1; 3]);
        assert_eq!([net.share("a", "stock"), net.share("b", "stock")], ["5", "0"]);
    }
}
