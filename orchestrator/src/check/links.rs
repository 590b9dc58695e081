//! What the links did: how late they changed, and which members they joined to the first.

use std::time::Duration;

use caravan_core::HostId;

use super::LinkFigures;
use super::line::LinkState;
use crate::folder::Delays;
use crate::graph::Graph;
use crate::link::Pair;
use crate::timeline::Fault;

pub(super) struct Links {
    /// Only the links that work both ways.
    graph: Graph,
    /// The hosts that have to be joined, p0 first. No other passes a token on.
    members: Vec<HostId>,
    /// For each host: whether it is a member whose node is running, and whether it is joined to p0 through such.
    present: Vec<bool>,
    joined: Vec<bool>,
    whole: bool,
    /// The times below are counted up to this one, since which `joined` has not changed.
    since: f64,
    cut_off: Vec<f64>,
    connected: f64,
    initial: u64,
    lateness: Delays,
}

impl Links {
    pub(super) fn new(hosts: usize, members: Vec<HostId>) -> Self {
        let mut present = vec![false; hosts];
        members.iter().for_each(|member| present[member.index()] = true);
        let mut links = Self {
            graph: Graph::new(hosts),
            members,
            present,
            joined: vec![false; hosts],
            whole: false,
            since: 0.0,
            cut_off: vec![0.0; hosts],
            connected: 0.0,
            initial: 0,
            lateness: Delays::default(),
        };
        links.rejoin(0.0);
        links
    }

    pub(super) fn observe_link(&mut self, t: f64, pair: Pair, state: LinkState, planned: f64) {
        if planned == 0.0 {
            self.initial += 1;
        } else {
            self.lateness.add(Duration::from_nanos(((t - planned) * 1e9).round() as u64));
        }
        let up = matches!(state, LinkState::Up | LinkState::Reshaped);
        self.graph.set(pair, up);
        // Most changes neither join nor split anything.
        let [a, b] = pair.ends().map(|host| self.joined[host.index()]);
        if if up { a != b } else { a && b && !self.graph.joins(pair, &self.present) } {
            self.rejoin(t);
        }
    }

    pub(super) fn observe_fault(&mut self, t: f64, host: HostId, fault: Fault) {
        if fault != Fault::Corrupt && self.members.contains(&host) {
            self.present[host.index()] = matches!(fault, Fault::Restart | Fault::Resume);
            self.rejoin(t);
        }
    }

    /// Whether every member is running, and joined to the others.
    pub(super) fn is_whole(&self) -> bool {
        self.whole
    }

    pub(super) fn is_running(&self, member: HostId) -> bool {
        self.present[member.index()]
    }

    pub(super) fn is_joined(&self, member: HostId) -> bool {
        self.joined[member.index()]
    }

    /// For how long, up to `t`, the network has been whole.
    pub(super) fn connected_by(&self, t: f64) -> f64 {
        self.connected + if self.whole { (t - self.since).max(0.0) } else { 0.0 }
    }

    /// For how long, up to `t`, the member has not been joined to p0.
    pub(super) fn cut_off_by(&self, member: HostId, t: f64) -> f64 {
        self.cut_off[member.index()] + if self.is_joined(member) { 0.0 } else { (t - self.since).max(0.0) }
    }

    pub(super) fn figures(&self, end: f64) -> LinkFigures {
        LinkFigures {
            initial: self.initial,
            changes: self.lateness.count(),
            lateness_ms: self.lateness.lateness(),
            connected_s: self.connected_by(end),
        }
    }

    fn rejoin(&mut self, t: f64) {
        for &member in &self.members {
            self.cut_off[member.index()] = self.cut_off_by(member, t);
        }
        (self.connected, self.since) = (self.connected_by(t), t);
        self.joined.fill(false);
        let reached = self.graph.reachable_from(self.members[0], &self.present);
        self.whole = reached.inspect(|host| self.joined[host.index()] = true).count() == self.members.len();
    }
}
