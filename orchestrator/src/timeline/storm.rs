//! Random faults, drawn from the seed.

use std::time::Duration;

use caravan_core::HostId;
use rand::Rng;
use rand::seq::IndexedRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fault;
use super::fold::Cause;
use crate::random;
use crate::scenario::Event;

#[derive(Clone, Debug, PartialEq)]
pub struct Storm {
    /// By this time every fault is over.
    pub until: Duration,
    /// The mean time between faults, which come as a Poisson process.
    pub every: Duration,
    /// Each lasts a time drawn evenly from 0 to this.
    pub lasting: Duration,
    pub of: Vec<Blow>,
    /// Its place in `events` as they are written, which picks its draws. Live events come after those.
    pub number: usize,
}

/// A kind of fault that a storm deals, and later undoes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Blow {
    Crash,
    Pause,
    Corrupt,
    Partition,
    Down,
    OneWay,
}

impl Blow {
    /// If it strikes a node: the fault, and the one that ends it.
    pub fn fault(self) -> Option<(Fault, Option<Fault>)> {
        match self {
            Self::Crash => Some((Fault::Crash, Some(Fault::Restart))),
            Self::Pause => Some((Fault::Pause, Some(Fault::Resume))),
            Self::Corrupt => Some((Fault::Corrupt, None)),
            Self::Partition | Self::Down | Self::OneWay => None,
        }
    }
}

impl Storm {
    /// A blow is left out if what it would strike has not recovered from the last one.
    pub(super) fn causes(&self, from: Duration, hosts: usize, rng: &mut impl Rng) -> Vec<(Duration, Cause)> {
        let (mut causes, mut at) = (Vec::new(), from);
        let (mut host_struck_until, mut partitioned_until) = (vec![Duration::ZERO; hosts], Duration::ZERO);
        loop {
            at += random::wait(self.every, rng);
            if at >= self.until {
                return causes;
            }
            let end = (at + self.lasting.mul_f64(rng.random())).min(self.until);
            let blow = *self.of.choose(rng).expect("a storm has a kind of fault");
            let (strike, undo) = if let Some((fault, undo)) = blow.fault() {
                let host = rng.random_range(0..hosts as u16);
                if at <= host_struck_until[usize::from(host)] {
                    continue;
                }
                host_struck_until[usize::from(host)] = end;
                let on_host = |fault| Cause::Event(Event::Fault(fault, vec![HostId(host)]));
                (on_host(fault), undo.map(on_host))
            } else if blow == Blow::Partition {
                if at <= partitioned_until {
                    continue;
                }
                partitioned_until = end;
                (Cause::Split(rng.random()), Some(Cause::Event(Event::Heal)))
            } else {
                let draw = rng.random();
                (Cause::Jam { draw, one_way: blow == Blow::OneWay }, Some(Cause::Unjam { draw }))
            };
            causes.extend([(at, strike)].into_iter().chain(undo.map(|undo| (end, undo))));
        }
    }
}
