//! Where the paper's assumptions do not hold on a real network, and what a processor does about it.

mod common;

use caravan_ssme::{Discard, Effect, Params, Processor, ProcessorId, ProcessorSet, Token};
use common::{forwarded, ms, params, processor};

fn ids(list: &[u16]) -> Vec<ProcessorId> {
    list.iter().copied().map(ProcessorId).collect()
}

/// A fresh token for three processors.
fn token(serial: u32, id: u64) -> Token {
    Token::generate(serial, id, ids(&[0, 1, 2]))
}

fn complete(serial: u32, id: u64, routing_order: &[u16]) -> Token {
    let mut token = Token { routing_order: ids(routing_order), ..token(serial, id) };
    token.visited_set.insert(ProcessorId(1));
    token.visited_set.insert(ProcessorId(2));
    token
}

fn with_hops(mut token: Token, hops: u32) -> Token {
    token.tag.hops = hops;
    token
}

fn discarded(processor: &mut Processor, token: Token) -> Option<Discard> {
    match processor.handle_token(ms(0), token)[..] {
        [Effect::Discarded(_, reason)] => Some(reason),
        _ => None,
    }
}

#[test]
fn the_token_is_kept_until_exit_and_others_are_dropped_meanwhile() {
    let mut p1 = processor(1, &params(3, 12));
    assert_eq!(p1.handle_token(ms(0), token(1, 1)), [Effect::Enter]);
    assert_eq!(discarded(&mut p1, token(2, 1)), Some(Discard::Busy));
    assert_eq!(forwarded(p1.handle_exit(ms(5))).unwrap().tag.serial, 1);
}

#[test]
fn without_the_guard_a_second_token_admits_the_next_processor() {
    let params = Params { guard: false, ..params(3, 12) };
    let (mut p1, mut p2) = (processor(1, &params), processor(2, &params));
    assert_eq!(p1.handle_token(ms(0), token(1, 1)), [Effect::Enter]);
    let second = forwarded(p1.handle_token(ms(1), token(2, 1))).unwrap();
    assert_eq!(p2.handle_token(ms(2), second), [Effect::Enter]);
}

#[test]
fn p0_generates_nothing_while_inside() {
    let mut p0 = processor(0, &params(3, 12));
    assert!(p0.handle_token(ms(0), complete(1, 0, &[0, 1, 2])).contains(&Effect::Enter));
    assert_eq!(p0.deadline(), None);
    assert_eq!(p0.handle_timer(ms(1_000_000)), []);
    assert_eq!(forwarded(p0.handle_exit(ms(1_000_000))).unwrap().tag.id, 1);
}

#[test]
fn the_hold_counts_towards_d() {
    let mut p1 = processor(1, &params(3, 12));
    p1.handle_token(ms(10), token(1, 1));
    assert!(matches!(p1.handle_exit(ms(700))[..], [Effect::Forward { expires, .. }] if expires == ms(1010)));
}

#[test]
fn fast_phases_are_paced_to_g() {
    let mut p0 = processor(0, &params(3, 12));
    p0.handle_timer(ms(0));
    p0.handle_token(ms(1), complete(0, 0, &[0, 1, 2]));
    assert_eq!(p0.handle_exit(ms(1)), []);
    assert_eq!(p0.deadline(), Some(ms(1000)));
    assert_eq!(forwarded(p0.handle_timer(ms(1000))).unwrap().tag.id, 1);
}

#[test]
fn only_the_foremost_copy_of_a_token_goes_on() {
    let mut p2 = processor(2, &params(3, 12));
    assert_eq!(discarded(&mut p2, with_hops(token(1, 0), 5)), None);
    assert_eq!(discarded(&mut p2, with_hops(token(1, 0), 5)), Some(Discard::Duplicate));
    assert_eq!(discarded(&mut p2, with_hops(token(1, 0), 4)), Some(Discard::Duplicate));
    assert_eq!(discarded(&mut p2, with_hops(token(1, 0), 6)), None);
    assert_eq!(discarded(&mut p2, with_hops(token(2, 0), 1)), None);
}

#[test]
fn a_held_token_takes_over_from_a_copy_that_the_guard_drops() {
    let mut p1 = processor(1, &params(3, 12));
    p1.handle_token(ms(0), with_hops(token(1, 1), 3));
    assert_eq!(discarded(&mut p1, with_hops(token(1, 1), 9)), Some(Discard::Busy));
    assert_eq!(forwarded(p1.handle_exit(ms(5))).unwrap().tag.hops, 10);
}

#[test]
fn a_short_routing_order_does_not_become_the_path() {
    let mut p0 = processor(0, &params(3, 12));
    p0.handle_token(ms(0), complete(1, 0, &[0, 2, 1]));
    assert_eq!(forwarded(p0.handle_exit(ms(0))).unwrap().predefined_path, ids(&[0, 2, 1]));
    p0.handle_token(ms(1000), complete(2, 1, &[0, 1]));
    assert_eq!(forwarded(p0.handle_exit(ms(1000))).unwrap().predefined_path, ids(&[0, 2, 1]));
}

#[test]
fn tokens_with_a_field_out_of_range_are_dropped() {
    let mut phantom = ProcessorSet::empty(3);
    phantom.insert(ProcessorId(3));
    let good = || token(1, 1);
    for bad in [
        Token::generate(1, 1, ids(&[0, 1, 2, 3])),
        token(1, 39),
        Token { ts: vec![0; 2], ..good() },
        Token { predefined_path: ids(&[0, 1]), ..good() },
        Token { predefined_path: ids(&[0, 1, 1]), ..good() },
        Token { predefined_path: ids(&[0, 1, 3]), ..good() },
        Token { visited_set: phantom, ..good() },
        Token { visited_set: ProcessorSet::empty(0), ..good() },
        Token { routing_order: ids(&[0, 0]), ..good() },
        Token { routing_order: ids(&[900]), ..good() },
    ] {
        assert_eq!(discarded(&mut processor(1, &params(3, 12)), bad.clone()), Some(Discard::Malformed), "{bad:?}");
    }
}

#[test]
fn a_token_ends_at_max_ts() {
    let mut p1 = processor(1, &params(3, 12));
    assert_eq!(discarded(&mut p1, Token { ts: vec![35, 0, 0], ..token(1, 0) }), None);
    assert_eq!(discarded(&mut p1, Token { ts: vec![36, 0, 0], ..token(2, 0) }), Some(Discard::Exhausted));
}

#[test]
fn the_timeout_backs_off_and_recovers() {
    let mut p0 = processor(0, &params(3, 12));
    let wait_after_generating = |p0: &mut Processor| {
        let now = p0.deadline().unwrap();
        assert!(forwarded(p0.handle_timer(now)).is_some());
        (p0.deadline().unwrap() - now).as_secs()
    };
    assert_eq!([(); 4].map(|()| wait_after_generating(&mut p0)), [100, 200, 400, 400]);

    let waits = [0, 1, 2, 3].map(|id| {
        let now = ms(800_000 + 1000 * id);
        p0.handle_token(now, complete(100 + id as u32, id, &[0, 1, 2]));
        p0.handle_exit(now);
        (p0.deadline().unwrap() - now).as_secs()
    });
    assert_eq!(waits, [400, 200, 100, 100]);
}

#[test]
fn only_a_token_of_the_current_phase_puts_the_timeout_off() {
    let mut p0 = processor(0, &params(3, 12));
    p0.handle_timer(ms(0));
    p0.handle_token(ms(5000), token(7, 9));
    assert_eq!(p0.deadline(), Some(ms(100_000)));
    p0.handle_token(ms(5000), token(8, 0));
    assert_eq!(p0.deadline(), Some(ms(105_000)));
}
