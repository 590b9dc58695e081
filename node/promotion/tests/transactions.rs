//! What applications are promised.

mod common;

use caravan_promotion::Input;
use caravan_promotion::api::{Client, Request};
use common::{Net, assert_refused, ops};

#[test]
fn a_transaction_is_atomic() {
    let mut net = Net::new();
    net.tx("a", "request stock 5; request tariff write");
    assert_refused(net.tx("a", "add stock -1; append bills one; set tariff 5; expect tariff 1"), "it is `5`, not `1`");
    assert_eq!([net.value("a", "stock"), net.value("a", "tariff")], ["5", "1"]);
    assert_eq!(["stock", "tariff", "bills"].map(|item| net.database(item).len()), [1; 3]);
}

#[test]
fn open_transactions_are_isolated() {
    let mut net = Net::new();
    net.ask("a", Request::Begin { id: "x".into() });
    net.ask("a", Request::Dispatch { id: "x".into(), ops: ops("add tariff 10"), wait_s: None });
    assert_eq!(net.tx("a", "add tariff 1"), "final 2");
    net.ask("a", Request::Commit { id: "x".into(), wait_s: None });
    assert!(net.outcome("x").ends_with("another transaction changed it while this one was open"));
    assert_eq!(net.database("tariff"), ["1", "2"]);
}

#[test]
fn repeating_an_id_repeats_the_first_outcome_even_after_a_restart() {
    let mut net = Net::new();
    let again =
        |net: &mut Net, id: &str, text| drop(net.ask("a", Request::Tx { id: id.into(), ops: ops(text), wait_s: None }));
    net.leave("a");
    net.tx("a", "add tariff 1");
    net.come_back("a");
    net.tx("a", "add tariff 1");
    net.restart("a");
    net.replies.clear();
    ["t1", "t2"].into_iter().for_each(|id| again(&mut net, id, "add tariff 1"));
    assert_refused(net.outcome("t1"), "no station is in reach");
    again(&mut net, "t2", "add tariff 2");
    assert_eq!(net.outcome("t2"), "final 2, error: this id belongs to a transaction with other operations");
    assert_eq!(net.database("tariff"), ["1", "2"]);
}

#[test]
fn a_final_commit_is_on_disk_before_the_reply_and_concurrent_commits_share_a_write() {
    let mut net = Net::new();
    net.leave("a");
    net.stuck.insert("a");
    let before = net.syncs("a");
    for client in 1..=16 {
        let request = Request::Tx { id: client.to_string(), ops: ops("append bills one"), wait_s: None };
        net.input("a", Input::Request(Client(client), request));
    }
    net.wait_until(60.0);
    assert_eq!(net.replies, []);
    net.stuck.clear();
    net.settle();
    assert_eq!((net.replies.len(), net.syncs("a") - before), (16, 2));
}

#[test]
fn a_commit_reaches_the_database_once_however_often_it_is_sent() {
    let mut net = Net::new();
    net.blocked.insert(("east", "a"));
    net.tx("a", "append bills one");
    net.restart("a");
    net.restart("server");
    net.link("a", "west", true);
    net.wait_until(60.0);
    net.sent.clone().into_iter().for_each(|letter| net.deliver(letter));
    assert_eq!(net.database("bills"), ["0", "1"]);
}

#[test]
fn a_lease_write_or_a_tentative_read_makes_the_whole_tentative_and_keeps_its_escrow_reserved() {
    for (rival, outcome, share, bills) in [("read kind", "confirmed", "1", 3), ("read qty", "redo", "5", 2)] {
        let mut net = Net::new();
        net.tx("a", "request stock 5; request qty write");
        net.leave("a");
        assert_eq!(net.tx("a", "set qty 650; add stock -3"), "tentative");
        assert_eq!(net.tx("a", "read qty; add stock -1; append bills one"), "tentative 650");
        assert_eq!(net.tx("a", "append bills two"), "final");
        assert_refused(net.tx("a", "add stock -2"), "1 more of stock");
        net.wait_until(200.0);
        net.tx("b", rival);
        net.come_back("a");
        assert!(net.outcome("t2").ends_with(outcome) && net.outcome("t3").ends_with(outcome));
        assert_eq!((net.value("a", "stock").as_str(), net.database("bills").len()), (share, bills));
    }
}

#[test]
fn hosts_that_want_the_same_items_in_opposite_orders_both_commit() {
    let mut net = Net::new();
    net.tx("a", "request qty write");
    net.tx("b", "request tariff write");
    net.stuck.insert("server");
    net.tx("a", "add qty 1; add tariff 1");
    net.tx("b", "add tariff 1; add qty 1");
    net.stuck.clear();
    net.settle();
    assert_eq!([net.database("qty"), net.database("tariff")], [["600", "601", "602"], ["1", "2", "3"]]);
}

#[test]
fn a_request_that_makes_no_sense_is_an_error_and_spends_no_id() {
    let mut net = Net::new();
    assert_eq!(net.tx("a", "read nothing"), "error: there is no item `nothing`");
    assert!(net.tx("a", "set stock 5").contains("takes only `read`, `add`"));
    assert!(net.tx("a", &["read qty"; 65].join(";")).contains("1 to 64 operations"));
    assert_eq!(net.stored("a", "tx/t1"), "");
}

#[test]
fn of_two_hosts_that_need_each_others_escrow_one_commits() {
    let mut config = common::config();
    config
        .items
        .extend(["p", "q"].map(|name| (name.to_owned(), caravan_promotion::Item::Escrow { value: 99, share: 33 })));
    let mut net = Net::with(config);
    net.stuck.insert("server");
    net.tx("a", "add p -80; add q -30");
    net.tx("b", "add p -30; add q -80");
    net.stuck.clear();
    net.settle();
    assert_eq!([net.database("p"), net.database("q")], [["99", "69"], ["99", "19"]]);
}

#[test]
fn hosts_that_wait_for_a_third_item_do_not_pass_escrow_or_room_to_and_fro() {
    for (blocked, (of_a, of_b)) in ["qty", "tariff"].into_iter().flat_map(|blocked| {
        [("add stock -8", "add stock -8"), ("set x 4", "set y 4")].map(|operations| (blocked, operations))
    }) {
        let mut config = common::localized("x@a=0 y@b=0", &["x^2 + y^2 <= 25"], Default::default());
        config.items.insert("zone".into(), config.items[blocked].clone());
        let blocked = if blocked == "tariff" { "zone" } else { blocked };
        let mut net = Net::with(config);
        net.tx("c", &format!("request {blocked} write"));
        net.leave("c");
        net.tx("a", &format!("{of_a}; read {blocked}"));
        net.tx("b", &format!("{of_b}; read {blocked}"));
        net.wait_until(9.0);
        assert!(net.sent.len() < 200, "{}", net.sent.len());
    }
}

#[test]
fn escrow_is_not_refused_while_an_answer_to_an_earlier_request_is_on_its_way() {
    let mut net = Net::new();
    net.tx("b", "request stock 4");
    net.tx("c", "request stock 6");
    net.blocked.insert(("c", "east"));
    assert_eq!([net.tx("a", "add stock -1"), net.tx("b", "add stock -8")], ["final", "waiting"]);
    net.blocked.clear();
    std::mem::take(&mut net.held).into_iter().for_each(|letter| net.deliver(letter));
    assert_eq!(net.outcome("t4"), "final");
}
