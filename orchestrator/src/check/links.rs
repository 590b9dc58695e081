//! What the links did: how late they changed, and which hosts they joined to the first.

use caravan_core::HostId;
use hdrhistogram::Histogram;

use super::{Lateness, LinkFigures};
use crate::graph::Graph;
use crate::link::Pair;

pub(super) struct Links {
    graph: Graph,
    /// Whether each host is joined to the first, as has been so since `since`.
    joined: Vec<bool>,
    since: f64,
    reach: Reach,
    initial: u64,
    /// In nanoseconds.
    lateness: Histogram<u64>,
}

pub(super) struct Reach {
    /// For each host, how long no chain of links joined it to the first.
    pub(super) cut_off: Vec<f64>,
    /// How long all were joined.
    pub(super) connected: f64,
    /// Since when all have been joined, if they are at the end.
    pub(super) connected_since: Option<f64>,
}

impl Links {
    pub(super) fn new(hosts: usize) -> Self {
        Self {
            graph: Graph::new(hosts),
            joined: (0..hosts).map(|host| host == 0).collect(),
            since: 0.0,
            reach: Reach { cut_off: vec![0.0; hosts], connected: 0.0, connected_since: None },
            initial: 0,
            lateness: Histogram::new(3).expect("three digits are supported"),
        }
    }

    pub(super) fn observe(&mut self, t: f64, pair: Pair, up: Option<bool>, planned: f64) {
        if planned == 0.0 {
            self.initial += 1;
        } else {
            let nanoseconds = ((t - planned) * 1e9).round().clamp(0.0, 1e18) as u64;
            self.lateness.record(nanoseconds).expect("the histogram grows to fit");
        }
        let Some(up) = up else { return };
        self.graph.set(pair, up);
        let [a, b] = pair.ends();
        // Most changes neither join nor split anything, and a lost link's detour is usually found in a few steps.
        let matters = match up {
            true => self.joined[a.index()] != self.joined[b.index()],
            false => self.joined[a.index()] && !self.graph.reachable_from(a).any(|host| host == b),
        };
        if matters {
            self.account(t);
            self.joined.fill(false);
            self.graph.reachable_from(HostId(0)).for_each(|host| self.joined[host.index()] = true);
        }
    }

    pub(super) fn conclude(mut self, end: f64) -> (LinkFigures, Reach) {
        self.account(end);
        let milliseconds = |quantile| self.lateness.value_at_quantile(quantile) as f64 / 1e6;
        let figures = LinkFigures {
            initial: self.initial,
            changes: self.lateness.len(),
            lateness_ms: Lateness { p50: milliseconds(0.5), p99: milliseconds(0.99), max: milliseconds(1.0) },
            connected_s: self.reach.connected,
        };
        (figures, self.reach)
    }

    /// Books the time up to `t` to the present state.
    fn account(&mut self, t: f64) {
        let elapsed = (t - self.since).max(0.0);
        for (cut_off, _) in self.reach.cut_off.iter_mut().zip(&self.joined).filter(|(_, joined)| !**joined) {
            *cut_off += elapsed;
        }
        self.reach.connected_since = (!self.joined.contains(&false)).then_some(self.since);
        self.reach.connected += self.reach.connected_since.map_or(0.0, |_| elapsed);
        self.since = t;
    }
}
