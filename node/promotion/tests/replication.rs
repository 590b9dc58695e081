//! Section 5.1: replicas, by lease, by callback and by check-out.

mod common;

use caravan_promotion::api::Request;
use caravan_promotion::api::Status::{NonResident, ReadOnly, ReadWrite, Stale};
use caravan_promotion::message::Offer;
use common::{Net, assert_refused, ops};

/// `a` is at this step of the table, and offline, so that whatever would ask the server is refused.
fn at_step(step: usize, item: &str) -> Net {
    let mut net = Net::new();
    let steps = [("a", "read ITEM"), ("a", "request ITEM write"), ("b", "read ITEM"), ("b", "request ITEM write")];
    steps[..step].iter().for_each(|(host, op)| drop(net.tx(host, &op.replace("ITEM", item))));
    net.leave("a");
    net
}

#[test]
fn the_status_table_from_c0_to_c4() {
    let (read, write) = ("refused: it needs leave to read", "refused: it needs leave to write");
    for (step, status, on_read, on_modify) in [
        (0, NonResident, read, write),
        (1, ReadOnly, "final 600", write),
        (2, ReadWrite, "final 600", "tentative 601"),
        (3, ReadOnly, "final 600", write),
        (4, Stale, read, write),
    ] {
        let mut net = at_step(step, "qty");
        assert_eq!(net.status("a", "qty"), status);
        assert!(
            net.tx("a", "read qty").starts_with(on_read) && net.tx("a", "add qty 1").starts_with(on_modify),
            "C{step}"
        );
    }
}

#[test]
fn a_commit_at_c3_goes_ahead_if_it_made_no_update_and_else_asks_and_at_c4_is_rejected() {
    for (own, rival, outcome) in [
        ("read qty", "read qty", "final 600"),
        ("add qty 1", "read qty", "tentative 601, confirmed"),
        ("read qty", "request qty write", "refused: qty: the host lost it while the transaction was open"),
    ] {
        let mut net = Net::new();
        net.tx("a", "request qty write");
        net.ask("a", Request::Begin { id: "x".into() });
        net.ask("a", Request::Dispatch { id: "x".into(), ops: ops(own), wait_s: None });
        net.tx("b", rival);
        let offers = net.offers("a").len();
        net.ask("a", Request::Commit { id: "x".into(), wait_s: None });
        assert!(net.outcome("x").ends_with(outcome), "{}", net.outcome("x"));
        assert_eq!(net.offers("a").len() > offers, own == "add qty 1");
    }
}

#[test]
fn defined_replicas_agree_after_every_step() {
    let (mut net, hosts) = (Net::new(), ["a", "b", "c"]);
    for step in 0..60_usize {
        net.tx(hosts[step * step / 2 % 3], if step % 4 == 0 { "add qty 1" } else { "read qty" });
        let defined: Vec<_> = hosts.into_iter().filter(|host| net.status(host, "qty").is_defined()).collect();
        let truth = net.database("qty").last().unwrap().to_string();
        assert!(!defined.is_empty() && defined.iter().all(|host| net.value(host, "qty") == truth));
    }
    assert_eq!(net.database("qty").last(), Some(&"615"));
}

#[test]
fn writing_needs_every_holder_to_give_up_reading() {
    let mut net = Net::new();
    net.tx("a", "read qty");
    net.tx("b", "read qty");
    net.leave("b");
    assert_eq!(net.tx("c", "set qty 1"), "waiting");
    assert_eq!([net.status("a", "qty"), net.status("b", "qty")], [Stale, ReadOnly]);
    net.come_back("b");
    assert_eq!((net.outcome("t3").as_str(), net.status("b", "qty")), ("tentative, confirmed", Stale));
}

#[test]
fn a_new_reader_downgrades_the_writer_and_gets_its_final_value() {
    let mut net = at_step(2, "qty");
    net.tx("a", "set qty 650");
    assert_eq!(net.tx("b", "read qty"), "waiting");
    net.come_back("a");
    assert_eq!((net.outcome("t4").as_str(), net.status("a", "qty")), ("final 650", ReadOnly));
}

#[test]
fn a_new_writer_causes_surrender_through_notify() {
    let mut net = Net::new();
    net.tx("a", "set qty 650");
    assert_eq!(net.tx("b", "add qty 1"), "tentative 651, confirmed");
    assert!(matches!(net.offers("a").last(), Some(Offer::Recall { reads: false, .. })));
    assert_eq!(net.status("a", "qty"), Stale);
}

#[test]
fn an_undisturbed_writer_sends_its_last_value_and_goes_read_only_and_is_never_chased() {
    let mut net = Net::new();
    net.tx("a", "set qty 650");
    net.wait_until(95.0);
    assert_eq!((net.status("a", "qty"), net.database("qty")), (ReadOnly, vec!["600", "650"]));
    net.leave("a");
    assert_eq!(net.tx("b", "read qty"), "final 650");
    net.wait_until(1000.0);
    assert_eq!(net.offers("a").len(), 1);
}

#[test]
fn an_expired_writer_gets_a_short_extension_to_surrender_its_final_value() {
    for (back_at, read, written) in
        [(200.5, "final 650", "tentative, confirmed"), (201.5, "final 600", "tentative, redo")]
    {
        let mut net = at_step(2, "kind");
        net.tx("a", "set kind 650");
        net.wait_until(200.0);
        assert_eq!(net.tx("b", "read kind"), "waiting");
        net.wait_until(back_at);
        net.come_back("a");
        assert_eq!([net.outcome("t4"), net.outcome("t3")], [read, written]);
    }
}

#[test]
fn an_expired_reader_blocks_nobody() {
    let mut net = at_step(1, "kind");
    net.wait_until(103.0);
    assert_eq!(net.tx("b", "set kind 1"), "tentative, confirmed");
}

#[test]
fn a_silent_writer_blocks_only_until_its_deadline_and_the_last_global_value_stands() {
    let mut net = at_step(2, "qty");
    net.tx("a", "set qty 650");
    net.patient_tx("b", "read qty", Some(500.0));
    net.wait_until(100.0);
    assert_eq!(net.outcome("t4"), "waiting");
    net.wait_until(103.0);
    assert_eq!(net.outcome("t4"), "final 600");
}

#[test]
fn a_late_writer_is_accepted_if_nobody_got_the_item_and_else_told_to_redo() {
    for (rival, outcome, last) in [("read kind", "confirmed", "650"), ("set qty 700", "redo", "700")] {
        let mut net = at_step(2, "qty");
        net.tx("a", "set qty 650");
        net.wait_until(200.0);
        net.tx("b", rival);
        net.come_back("a");
        assert_eq!((net.outcome("t3"), net.database("qty")), (format!("tentative, {outcome}"), vec!["600", last]));
    }
}

#[test]
fn a_stale_copy_that_is_still_right_is_made_current_with_no_data() {
    let mut net = at_step(4, "qty");
    net.come_back("a");
    assert_eq!(net.tx("a", "read qty"), "final 600");
    assert!(matches!(net.offers("a").last(), Some(Offer::Grant { value: None, .. })));
}

#[test]
fn a_callback_is_valid_until_it_is_recalled() {
    let mut net = at_step(1, "tariff");
    net.patient_tx("b", "set tariff 2", Some(9000.0));
    net.wait_until(5000.0);
    net.restart("a");
    assert_eq!([net.tx("a", "read tariff"), net.outcome("t2")], ["final 1", "waiting"]);
    net.come_back("a");
    assert_eq!([net.outcome("t2"), net.tx("a", "read tariff")], ["final", "final 2"]);
}

#[test]
fn a_check_out_is_exclusive_until_it_is_checked_in() {
    let mut net = Net::new();
    assert_eq!(net.tx("a", "add permit 1"), "final 2");
    net.wait_until(5000.0);
    assert_refused(net.tx("b", "read permit"), "a has checked it out");
    net.give_back("a", "permit");
    assert_eq!(net.tx("b", "read permit"), "final 2");
}
