//! Discovery and acknowledged hops, seen from outside one host: number 1 of four.

use std::time::Duration;

use caravan_core::history::Event;
use caravan_core::wire::{self, Beacon, Frame, Heard};
use caravan_core::{Config, Effect, Host, HostId, Input, Ssme, Timing};
use caravan_ssme::{Discard, Params, Path, ProcessorId, Routing, Token, Variant};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// The other hosts' clocks are this far ahead.
const SKEW: Duration = ms(5000);

struct Rig {
    host: Host,
    now: Duration,
}

impl Rig {
    fn new() -> Self {
        let (d, timeout) = (ms(300), ms(1000));
        let config = Config {
            hosts: 4,
            timing: Timing { beacon: ms(100), expiry: ms(400), ack: ms(50) },
            ssme: Some(Ssme {
                members: HostId::all(4).collect(),
                params: Params {
                    variant: Variant::Paper,
                    routing: Routing::Lrv,
                    path: Path::Paper,
                    n: 4,
                    rl_est: 16,
                    d,
                    g: 10.0,
                    warmup: timeout,
                    timeout,
                    max_timeout: timeout,
                    guard: true,
                },
                hold: ms(5),
            }),
        };
        Self { host: Host::boot(HostId(1), &config, None, ms(0), 1).0, now: ms(0) }
    }

    fn with_neighbours(peers: &[u16]) -> Self {
        let mut rig = Self::new();
        peers.iter().for_each(|&peer| drop(rig.meet(peer)));
        rig
    }

    fn input(&mut self, input: Input<'_>) -> Vec<Effect> {
        self.host.handle(self.now, input)
    }

    /// `connected` is what the beacon says of this host, if it hears it at all.
    fn beacon(&mut self, from: u16, connected: Option<bool>) -> Vec<Effect> {
        let hears = connected.map(|connected| Heard { host: HostId(1), connected }).into_iter().collect();
        self.input(Input::Beacon(&Beacon { from: HostId(from), clock: (self.now + SKEW).as_micros() as u64, hears }))
    }

    fn meet(&mut self, peer: u16) -> Vec<Effect> {
        self.beacon(peer, Some(false));
        self.input(Input::Connected(HostId(peer)))
    }

    /// A token from p0. With id 1 it admits this host.
    fn token(&mut self, id: u64, expires: Duration) -> Vec<Effect> {
        let mut token = Box::new(Token::generate(7, id, (0..4).map(ProcessorId).collect()));
        token.ts[0] = 1;
        self.input(Input::Frame(
            HostId(0),
            Frame::Token { seq: 9, expires: Some(expires.as_micros() as u64), token, board: Default::default() },
        ))
    }

    fn wait(&mut self, time: Duration) -> Vec<Effect> {
        let (until, mut effects) = (self.now + time, Vec::new());
        while self.host.deadline() <= until {
            self.now = self.host.deadline();
            effects.extend(self.input(Input::Timer));
        }
        self.now = until;
        effects
    }
}

fn sent_to(effects: &[Effect]) -> Vec<u16> {
    let to = |effect: &Effect| if let Effect::Send(to, Frame::Token { .. }) = effect { Some(to.0) } else { None };
    effects.iter().filter_map(to).collect()
}

fn expired(effects: &[Effect]) -> bool {
    effects.iter().any(|e| matches!(e, Effect::Record(Event::TokenDiscarded { reason: Discard::Expired, .. })))
}

#[test]
fn only_a_two_way_link_is_dialled_and_only_from_its_lower_end() {
    let mut rig = Rig::new();
    assert_eq!(rig.beacon(2, None), []);
    assert_eq!(rig.beacon(0, Some(false)), []);
    assert_eq!(rig.beacon(2, Some(false)), [Effect::Connect(HostId(2))]);
    assert_eq!(rig.beacon(2, Some(false)), [], "one attempt at a time");
}

#[test]
fn a_silent_neighbour_is_dropped() {
    let mut rig = Rig::with_neighbours(&[2]);
    assert!(!rig.wait(ms(400)).contains(&Effect::Disconnect(HostId(2))));
    assert!(rig.wait(ms(110)).contains(&Effect::Disconnect(HostId(2))));
}

#[test]
fn a_neighbour_that_stops_hearing_is_dropped() {
    let down = Effect::Record(Event::NeighbourDown { peer: HostId(2) });
    assert_eq!(Rig::with_neighbours(&[2]).beacon(2, None), [down, Effect::Disconnect(HostId(2))]);
}

#[test]
fn a_connection_that_the_other_end_has_lost_is_dialled_again() {
    let mut rig = Rig::with_neighbours(&[2]);
    let effects: Vec<_> = (0..6).flat_map(|_| [rig.wait(ms(100)), rig.beacon(2, Some(false))].concat()).collect();
    assert!(effects.contains(&Effect::Connect(HostId(2))));
}

#[test]
fn an_acknowledged_hop_is_not_repeated() {
    let mut rig = Rig::with_neighbours(&[0, 2, 3]);
    let effects = rig.token(0, ms(100));
    assert!(effects.contains(&Effect::Send(HostId(0), Frame::Ack { seq: 9 })));
    assert_eq!(sent_to(&effects), [2]);
    rig.input(Input::Frame(HostId(2), Frame::Ack { seq: 0 }));
    let later = rig.wait(ms(350));
    assert!(sent_to(&later).is_empty() && !expired(&later));
}

#[test]
fn an_unacknowledged_hop_tries_the_other_neighbours_until_d() {
    let mut rig = Rig::with_neighbours(&[0, 2, 3]);
    rig.token(0, ms(100));
    let effects = rig.wait(ms(299));
    assert_eq!(sent_to(&effects), [3, 0]);
    assert!(!expired(&effects) && expired(&rig.wait(ms(1))));
    assert_eq!(rig.beacon(2, Some(true)), []);
}

#[test]
fn a_slow_acknowledgement_makes_the_next_hop_wait_longer() {
    for (answers_after, patience) in [(ms(5), ms(50)), (ms(30), ms(60)), (ms(70), ms(75))] {
        let mut rig = Rig::with_neighbours(&[0, 2, 3]);
        rig.token(0, ms(100));
        rig.wait(answers_after);
        rig.input(Input::Frame(HostId(2), Frame::Ack { seq: 0 }));
        assert_eq!(sent_to(&rig.token(2, ms(200))), [2]);
        assert!(sent_to(&rig.wait(patience - ms(1))).is_empty(), "{answers_after:?}");
        assert_eq!(sent_to(&rig.wait(ms(1))), [3]);
    }
}

#[test]
fn a_closed_connection_reroutes_at_once() {
    let mut rig = Rig::with_neighbours(&[2, 3]);
    rig.token(0, ms(100));
    assert_eq!(sent_to(&rig.input(Input::Closed(HostId(2)))), [3]);
}

#[test]
fn a_token_with_nowhere_to_go_is_parked() {
    let mut rig = Rig::new();
    assert!(sent_to(&rig.token(0, ms(100))).is_empty());
    rig.wait(ms(200));
    assert_eq!(sent_to(&rig.meet(3)), [3]);
}

#[test]
fn a_hop_expires_on_the_receivers_clock() {
    let mut rig = Rig::with_neighbours(&[2]);
    rig.wait(ms(20));
    let deadline = (SKEW + ms(320)).as_micros() as u64;
    let effects = rig.token(0, ms(100));
    assert!(
        matches!(effects.last(), Some(Effect::Send(_, Frame::Token { expires, .. })) if *expires == Some(deadline))
    );
}

#[test]
fn a_late_token_admits_nobody() {
    let mut rig = Rig::with_neighbours(&[2]);
    rig.wait(ms(101));
    let effects = rig.token(1, ms(100));
    assert!(effects.len() == 1 && expired(&effects));
}

#[test]
fn the_critical_section_lasts_the_hold_and_ends_before_the_token_leaves() {
    let mut rig = Rig::with_neighbours(&[2]);
    let entering = [rig.token(1, ms(100)), rig.wait(ms(4))].concat();
    assert!(entering.contains(&Effect::Record(Event::CsEnter { id: 1 })) && sent_to(&entering).is_empty());
    let leaving = rig.wait(ms(1));
    assert_eq!((&leaving[0], sent_to(&leaving)), (&Effect::Record(Event::CsExit), vec![2]));
}

#[test]
fn stopping_leaves_the_critical_section_and_passes_nothing_on() {
    let mut rig = Rig::with_neighbours(&[2]);
    rig.token(1, ms(100));
    assert_eq!(rig.input(Input::Stop), [Event::CsExit, Event::Stop].map(Effect::Record));
}

#[test]
fn with_a_waiter_the_token_stays_until_the_release() {
    let mut rig = Rig::with_neighbours(&[2]);
    rig.input(Input::Want(true));
    assert!(rig.token(1, ms(100)).contains(&Effect::Grant));
    assert!(!rig.wait(ms(200)).contains(&Effect::Record(Event::CsExit)));
    assert_eq!(sent_to(&rig.input(Input::Release)), [2]);
}

#[test]
fn a_lock_held_through_a_restart_blocks_every_token() {
    let mut rig = Rig::new();
    rig.input(Input::Occupied);
    rig.meet(2);
    assert!(sent_to(&[rig.token(0, ms(100)), rig.wait(ms(200))].concat()).is_empty());
    assert_eq!(rig.input(Input::Release), [Effect::Record(Event::CsExit)]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Whatever a damaged message decodes to, the host survives it and sends only to its neighbour.
    #[test]
    fn damaged_messages_do_no_harm(
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>(), 0..3), 1..5),
    ) {
        let token = Box::new(Token::generate(7, 1, (0..4).map(ProcessorId).collect()));
        let beacon = Beacon { from: HostId(2), clock: u64::MAX, hears: vec![Heard { host: HostId(1), connected: true }] };
        let frame = Frame::Token { seq: 1, expires: Some(u64::MAX), token, board: Default::default() };
        let mut rig = Rig::with_neighbours(&[2]);
        let mut effects = Vec::new();
        for mut bytes in [wire::encode(&beacon, vec![]), wire::encode(&frame, vec![])] {
            for &(at, byte, how) in &damage {
                let at = at.index(bytes.len());
                match how {
                    0 => bytes[at] = byte,
                    1 => bytes.insert(at, byte),
                    _ => drop(bytes.remove(at)),
                }
            }
            if let Ok(beacon) = wire::decode(&bytes) {
                effects.extend(rig.input(Input::Beacon(&beacon)));
            }
            if let Ok(frame) = wire::decode(&bytes) {
                effects.extend(rig.input(Input::Frame(HostId(2), frame)));
            }
        }
        effects.extend(rig.wait(ms(500)));
        prop_assert!(sent_to(&effects).iter().all(|&to| to == 2));
    }
}
