//! A model check of the real processors under tickets: every order of events, within a budget of mishaps.
//!
//! Any token may reach any processor at any later time, or never. That covers every topology, delay and loss.

mod common;

use std::hash::{Hash, Hasher};

use caravan_ssme::{Effect, Params, Processor, ProcessorId, Token, Variant};
use common::{ms, params};
use stateright::{Checker, Model, Property};

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    NoGuard,
    /// A restart draws the nonces of the life before.
    RepeatedEntropy,
    /// A timeout's token visits in another order than the phase's first.
    TwoPaths,
}

struct Network {
    params: Params,
    /// How many duplicates, needless timeouts and restarts there may be in all, and how many phases may end.
    mishaps: u8,
    phases: u8,
    fault: Option<Fault>,
}

#[derive(Clone, Debug, PartialEq)]
struct State {
    processors: Vec<Processor>,
    /// In a fixed order, and stripped of what only routes them.
    tokens: Vec<Token>,
    mishaps: u8,
    phases: u8,
    /// Gives each delivery a serial of its own, so that no copy is dropped as a duplicate: safety must not need that.
    deliveries: u32,
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.processors, &self.tokens, self.mishaps, self.phases).hash(hasher);
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Deliver { token: usize, to: usize, again: bool },
    Exit(usize),
    Timeout,
    Restart(usize),
}

impl Network {
    fn new(n: u16, mishaps: u8, phases: u8, fault: Option<Fault>) -> Self {
        let (guard, never) = (fault != Some(Fault::NoGuard), ms(0));
        let timers = Params { g: f64::INFINITY, timeout: never, max_timeout: never, ..params(n, 100) };
        Self { params: Params { variant: Variant::Tickets, guard, ..timers }, mishaps, phases, fault }
    }

    fn boot(&self, id: usize, mishaps: u8) -> Processor {
        let life = if self.fault == Some(Fault::RepeatedEntropy) { 0 } else { u64::from(mishaps) };
        Processor::new(ProcessorId(id as u16), self.params.clone(), ms(0), (life + 1) << 40 | id as u64)
    }

    /// Whether two processors can be inside at once.
    fn overlaps(self) -> bool {
        let checker = self.checker().spawn_dfs().join();
        checker.assert_any_discovery("the last processor enters in the last phase");
        println!("{} states", checker.unique_state_count());
        checker.discovery("at most one is inside").is_some()
    }
}

impl State {
    fn absorb(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Forward { mut token, .. } => {
                    (token.tag.serial, token.tag.hops) = (0, 0);
                    token.ts.fill(0);
                    self.tokens.push(token);
                }
                Effect::NewPhase { .. } => self.phases += 1,
                _ => {}
            }
        }
        self.tokens.sort_by_cached_key(|token| {
            let mut hasher = std::hash::DefaultHasher::new();
            token.hash(&mut hasher);
            hasher.finish()
        });
    }
}

impl Model for Network {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        let processors = (0..self.params.n.into()).map(|id| self.boot(id, 0)).collect();
        let mut state = State { processors, tokens: Vec::new(), mishaps: 0, phases: 0, deliveries: 0 };
        let first = state.processors[0].handle_timer(ms(0));
        state.absorb(first);
        vec![state]
    }

    fn actions(&self, state: &State, steps: &mut Vec<Step>) {
        let unlucky = state.mishaps < self.mishaps;
        for (id, processor) in state.processors.iter().enumerate() {
            for token in 0..state.tokens.len() {
                steps.push(Step::Deliver { token, to: id, again: false });
                steps.extend(unlucky.then_some(Step::Deliver { token, to: id, again: true }));
            }
            steps.extend(processor.is_inside().then_some(Step::Exit(id)));
            steps.extend(unlucky.then_some(Step::Restart(id)));
        }
        steps.extend(unlucky.then_some(Step::Timeout));
    }

    fn next_state(&self, before: &State, step: Step) -> Option<State> {
        let mut state = before.clone();
        state.mishaps += u8::from(matches!(step, Step::Deliver { again: true, .. } | Step::Timeout | Step::Restart(_)));
        let mut effects = match step {
            Step::Deliver { token, to, again } => {
                let mut token = if again { state.tokens[token].clone() } else { state.tokens.remove(token) };
                state.deliveries += 1;
                token.tag.serial = state.deliveries;
                state.processors[to].handle_token(ms(0), token)
            }
            Step::Exit(id) => state.processors[id].handle_exit(ms(0)),
            Step::Timeout => state.processors[0].handle_timer(ms(0)),
            Step::Restart(id) => {
                state.processors[id] = self.boot(id, state.mishaps);
                state.processors[id].handle_timer(ms(0))
            }
        };
        if let (Some(Fault::TwoPaths), Step::Timeout, [.., Effect::Forward { token, .. }]) =
            (self.fault, step, &mut effects[..])
        {
            token.predefined_path[1..].reverse();
        }
        state.absorb(effects);
        Some(state)
    }

    fn within_boundary(&self, state: &State) -> bool {
        state.phases <= self.phases
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("at most one is inside", |_, state: &State| {
                state.processors.iter().filter(|processor| processor.is_inside()).count() <= 1
            }),
            Property::sometimes("the last processor enters in the last phase", |network: &Self, state: &State| {
                state.phases == network.phases && state.processors.last().is_some_and(Processor::is_inside)
            }),
        ]
    }
}

#[test]
fn two_processors_never_overlap() {
    assert!(!Network::new(2, 3, 4, None).overlaps());
}

#[test]
fn three_processors_never_overlap() {
    assert!(!Network::new(3, 2, 3, None).overlaps());
}

#[test]
fn each_seeded_fault_is_caught_within_the_same_bounds() {
    for fault in [Fault::NoGuard, Fault::RepeatedEntropy, Fault::TwoPaths] {
        assert!(Network::new(3, 2, 3, Some(fault)).overlaps());
    }
    for fault in [Fault::NoGuard, Fault::RepeatedEntropy] {
        assert!(Network::new(2, 3, 4, Some(fault)).overlaps());
    }
}

#[test]
fn the_papers_rule_is_caught_outside_its_assumptions() {
    let network = Network::new(3, 2, 3, None);
    assert!(Network { params: Params { variant: Variant::Paper, ..network.params.clone() }, ..network }.overlaps());
}
