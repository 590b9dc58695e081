//! The transient fault that self-stabilization is about: any value, in or out of range, in any variable.

use std::time::Duration;

use rand::Rng;
use rand::seq::SliceRandom;

use super::{Generator, Processor, Section};
use crate::recent::Recent;
use crate::tickets::Nonce;
use crate::timer::Timer;
use crate::{Map, Params, ProcessorId, ProcessorSet, Tag, Ticket, Token};

impl Processor {
    /// Overwrites every variable, whether it is in its critical section among them, and returns up to three garbage
    /// tokens for the driver to put in its queue.
    pub fn corrupt(&mut self, now: Duration, rng: &mut impl Rng) -> Vec<Token> {
        let mut any = Arbitrary { rng, params: &self.params, now };
        self.tid = any.id();
        self.nonce = Nonce { value: any.ticket(), counter: any.number(u64::MAX) };
        self.recent = Recent::default();
        for _ in 0..any.rng.random_range(0..8) {
            self.recent.admit(any.tag());
        }
        let held = any.rng.random_bool(0.5).then(|| (any.token(), any.time()));
        self.inside = any.rng.random_ratio(1, 4).then_some(Section { held });
        if let Some(generator) = &mut self.generator {
            let timer = Timer { due: any.time(), paced_until: any.time(), timeout: any.time(), generated: any.count() };
            *generator = Generator {
                predefined_path: any.permutation(),
                tickets: any.tickets(),
                map: any.map(),
                next_serial: any.count(),
                timer,
            };
        }
        (0..any.rng.random_range(0..=3)).map(|_| any.token()).collect()
    }
}

/// Most values are in range, since those that are not are caught at once and test little.
struct Arbitrary<'a, R> {
    rng: &'a mut R,
    params: &'a Params,
    now: Duration,
}

impl<R: Rng> Arbitrary<'_, R> {
    fn is_wild(&mut self) -> bool {
        self.rng.random_ratio(1, 12)
    }

    /// A quarter are tiny, so that values which should never be equal often are.
    fn number(&mut self, max: u64) -> u64 {
        let max = if self.rng.random_ratio(1, 4) { max.min(3) } else { max };
        self.rng.random_range(0..=max)
    }

    fn count(&mut self) -> u32 {
        self.number(u32::MAX.into()) as u32
    }

    fn id(&mut self) -> u64 {
        if self.is_wild() { self.rng.random() } else { self.number(self.params.max_tid()) }
    }

    fn time(&mut self) -> Duration {
        let horizon = if self.is_wild() { Duration::from_secs(1 << 40) } else { self.now + self.params.max_timeout };
        horizon.mul_f64(self.rng.random())
    }

    /// N, or else some other length.
    fn n(&mut self) -> u16 {
        if self.is_wild() { self.rng.random_range(0..=2 * self.params.n) } else { self.params.n }
    }

    fn permutation(&mut self) -> Vec<ProcessorId> {
        let mut list: Vec<_> = (0..self.params.n).map(ProcessorId).collect();
        list.shuffle(self.rng);
        if self.is_wild() {
            list[0] = ProcessorId(self.number(u16::MAX.into()) as u16);
            list.truncate(self.rng.random_range(0..=list.len()));
        }
        list
    }

    fn ticket(&mut self) -> Ticket {
        Ticket(self.number(u64::MAX).to_le_bytes())
    }

    fn tickets(&mut self) -> Vec<Ticket> {
        let len = if self.is_wild() { self.rng.random_range(0..=self.params.n).into() } else { self.params.tickets() };
        (0..len).map(|_| self.ticket()).collect()
    }

    fn map(&mut self) -> Map {
        let (n, len) = (self.n().max(2), self.rng.random_range(0..=5 * usize::from(self.params.n)));
        let link = |_| {
            let high = self.rng.random_range(1..n);
            (ProcessorId(self.rng.random_range(0..high)), ProcessorId(high))
        };
        Map((0..len).map(link).collect())
    }

    fn tag(&mut self) -> Tag {
        Tag { serial: self.count(), hops: self.count(), id: self.id() }
    }

    fn token(&mut self) -> Token {
        let age = if self.is_wild() { u64::MAX } else { self.number(self.params.max_ts()) };
        let (n, share) = (self.n(), if self.rng.random_ratio(1, 4) { 1.0 } else { self.rng.random() });
        let mut visited_set = ProcessorSet::empty(n);
        for id in (0..n).filter(|_| self.rng.random_bool(share)) {
            visited_set.insert(ProcessorId(id));
        }
        let mut routing_order = self.permutation();
        routing_order.truncate(self.rng.random_range(0..=2 * routing_order.len()));
        Token {
            tag: self.tag(),
            ts: (0..self.n()).map(|_| self.number(age)).collect(),
            predefined_path: self.permutation(),
            visited_set,
            routing_order,
            tickets: self.tickets(),
            map: self.map(),
        }
    }
}
