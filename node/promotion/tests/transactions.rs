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
