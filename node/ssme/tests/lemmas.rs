//! The paper's lemmas, from arbitrary configurations of static networks whose links are FIFO and bounded by d.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use caravan_ssme::{Effect, Params, Path, Processor, ProcessorId, Routing, Token, Variant, route};
use common::{ms, params, processor};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{Rng as _, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A token on its way, with what the lemmas say of its past.
struct Flight {
    token: Token,
    born: Duration,
    /// The phase that generated it, unless a fault did.
    phase: Option<u64>,
    holders: u64,
}

struct Net {
    params: Params,
    processors: Vec<Processor>,
    neighbours: Vec<Vec<ProcessorId>>,
    rng: ChaCha8Rng,
    now: Duration,
    /// By arrival, and then by order of sending.
    flights: BTreeMap<(Duration, u64), (usize, Flight)>,
    last_arrivals: BTreeMap<(usize, usize), Duration>,
    hops: u64,
    phase: u64,
    generated: Vec<(u64, Token)>,
    /// Each entry's phase and processor.
    entries: Vec<(u64, usize)>,
}

impl Net {
    /// A random connected graph, with every variable corrupted. The timeout is short, so phases have several tokens.
    fn arbitrary(n: u16, seed: u64, amend: impl Fn(Params) -> Params) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut links: BTreeSet<_> = (1..n).map(|id| (rng.random_range(0..id), id)).collect();
        links.extend((0..n).flat_map(|b| (0..b).map(move |a| (a, b))).filter(|_| rng.random_bool(0.3)));
        let of =
            |id| links.iter().filter(move |(a, b)| [*a, *b].contains(&id)).map(move |(a, b)| ProcessorId(a + b - id));
        let params = amend(Params { timeout: ms(1500), max_timeout: ms(3000), ..params(n, 4 * u32::from(n)) });
        let mut net = Self {
            processors: (0..n).map(|id| processor(id, &params)).collect(),
            neighbours: (0..n).map(|id| of(id).collect()).collect(),
            params,
            rng,
            now: ms(0),
            flights: BTreeMap::new(),
            last_arrivals: BTreeMap::new(),
            hops: 0,
            phase: 0,
            generated: Vec::new(),
            entries: Vec::new(),
        };
        for id in 0..n.into() {
            for token in net.processors[id].corrupt(ms(0), &mut net.rng) {
                net.hops += 1;
                net.flights.insert((ms(0), net.hops), (id, Flight { token, born: ms(0), phase: None, holders: 0 }));
            }
            let effects = net.processors[id].handle_exit(ms(0));
            net.absorb(id, effects, (ms(0), None, 0));
        }
        net
    }

    /// The next arrival, or else a look at p0's timer.
    fn step(&mut self) {
        let timer = self.processors[0].deadline().expect("p0 is outside").clamp(self.now, self.now + self.params.d);
        let (id, effects, past) = match self.flights.first_entry().filter(|next| next.key().0 <= timer) {
            Some(next) => {
                self.now = next.key().0;
                let (to, Flight { token, born, phase, holders }) = next.remove();
                (to, self.processors[to].handle_token(self.now, token), (born, phase, holders))
            }
            None => {
                self.now = timer;
                (0, self.processors[0].handle_timer(timer), (timer, None, 0))
            }
        };
        self.absorb(id, effects, past);
    }

    fn absorb(&mut self, id: usize, effects: Vec<Effect>, mut past: (Duration, Option<u64>, u64)) {
        for effect in effects {
            match effect {
                Effect::Generated(_) => past = (self.now, Some(self.phase), 0),
                Effect::NewPhase { .. } => self.phase += 1,
                Effect::Discarded(..) => {}
                Effect::Enter => {
                    self.entries.push((self.phase, id));
                    let effects = self.processors[id].handle_exit(self.now);
                    self.absorb(id, effects, past);
                }
                Effect::Forward { mut token, .. } => {
                    let (born, phase, holders) = past;
                    self.generated.extend(phase.filter(|_| holders == 0).map(|phase| (phase, token.clone())));
                    let to = route(&self.params, &mut token, ProcessorId(id as u16), &self.neighbours[id]);
                    let to = to.expect("the graph is connected").index();
                    let arrival = self.last_arrivals.entry((id, to)).or_default();
                    *arrival = (self.now + self.params.d.mul_f64(self.rng.random())).max(*arrival);
                    self.hops += 1;
                    self.flights
                        .insert((*arrival, self.hops), (to, Flight { token, born, phase, holders: holders + 1 }));
                }
            }
        }
    }

    fn tokens(&self) -> impl Iterator<Item = &Flight> {
        self.flights.values().map(|(_, flight)| flight)
    }

    /// Runs until property SC holds, or past Lemma 6's bound, and returns the common id.
    fn reach_sc(&mut self) -> Option<u64> {
        while self.now.as_secs_f64() <= self.params.convergence_bound() {
            let id = self.processors[0].tid();
            if self.processors.iter().all(|p| p.tid() == id) && self.tokens().all(|t| t.token.tag.id == id) {
                return Some(id);
            }
            self.step();
        }
        None
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Half the cases have an RL_est so small that tokens do reach the limit.
    #[test]
    fn lemma_2_a_token_has_at_most_max_ts_holders(n in 2..7_u16, seed: u64, short: bool) {
        let mut net = Net::arbitrary(n, seed, |params| Params { rl_est: if short { 1 } else { params.rl_est }, ..params });
        let max_ts = net.params.max_ts();
        for _ in 0..1000 {
            net.step();
            for flight in net.tokens() {
                prop_assert!(flight.holders <= max_ts && net.now - flight.born <= net.params.d * max_ts as u32);
            }
        }
    }

    #[test]
    fn lemma_4_a_phase_has_one_id_and_one_path(n in 2..7_u16, seed: u64) {
        let mut net = Net::arbitrary(n, seed, |params| params);
        (0..2000).for_each(|_| net.step());
        prop_assert!(net.phase > 5);
        for [(phase, token), (next_phase, next)] in net.generated.array_windows() {
            prop_assert_eq!(next.tag.id, (token.tag.id + next_phase - phase) % (net.params.max_tid() + 1));
            prop_assert!(phase != next_phase || token.predefined_path == next.predefined_path);
        }
    }

    #[test]
    fn lemma_6_a_static_network_reaches_sc_within_the_bound(n in 2..7_u16, seed: u64) {
        prop_assert!(Net::arbitrary(n, seed, |params| params).reach_sc().is_some());
    }

    /// For long enough that the ids wrap round.
    #[test]
    fn lemma_7_after_sc_ids_follow_the_phases(n in 2..6_u16, seed: u64) {
        let mut net = Net::arbitrary(n, seed, |params| params);
        let l = net.reach_sc().expect("Lemma 6");
        let (first, ids) = (net.phase, net.params.max_tid() + 1);
        while net.phase - first < ids + 3 {
            let (k, tids) = (net.phase - first, net.processors.iter().map(Processor::tid).collect::<Vec<_>>());
            let mut phases = BTreeMap::new();
            for flight in net.tokens() {
                let (id, phase) = (flight.token.tag.id, flight.phase.unwrap_or(first).max(first));
                prop_assert!(id != (l + k + 1) % ids && id != (l + k + 2) % ids);
                prop_assert_eq!(*phases.entry(id).or_insert(phase), phase);
            }
            net.step();
            prop_assert!(net.phase - first == k || tids.iter().all(|&tid| tid == (l + k) % ids));
        }
    }

    #[test]
    fn tickets_admit_everyone_once_a_phase_after_eight_phases(n in 2..12_u16, seed: u64, strategy in 0..6_usize) {
        let (routing, path) = ([Routing::Lrv, Routing::Map][strategy % 2], [Path::Paper, Path::Fixed, Path::Tour][strategy / 2]);
        let mut net = Net::arbitrary(n, seed, |params| Params { variant: Variant::Tickets, routing, path, ..params });
        while net.phase < 12 {
            prop_assert!(net.hops < 1_000_000);
            net.step();
        }
        for phase in 8..12 {
            let mut entered: Vec<_> = net.entries.iter().filter(|entry| entry.0 == phase).map(|entry| entry.1).collect();
            entered.sort_unstable();
            prop_assert_eq!(entered, Vec::from_iter(0..n.into()));
        }
    }
}
