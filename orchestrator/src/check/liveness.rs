//! Liveness: every host is served, and goes on being served.
//!
//! No finite run can show that a host never would be, so what falls short is `unknown`, with the likeliest cause.

use caravan_core::HostId;

use super::line::Act;
use super::links::Reach;
use super::{Finding, HostService, SsmeFigures};
use crate::folder::SsmeInfo;
use crate::hosts::Hosts;
use crate::text;

/// A last wait counts as a stall if it is longer than this many seconds, and than this many of any wait before it.
const STALL_SECONDS: f64 = 5.0;
const STALL_FACTOR: f64 = 3.0;

pub(super) struct Liveness {
    hosts: Vec<Service>,
    phases: u64,
    hops: u64,
    hops_in_ended_phases: u64,
    exhausted: u64,
}

#[derive(Clone)]
struct Service {
    entries: u64,
    /// `None` while the host is inside.
    waiting_since: Option<f64>,
    longest_wait: f64,
}

pub(super) struct Context<'a> {
    pub(super) hosts: &'a Hosts,
    pub(super) info: &'a SsmeInfo,
    pub(super) reach: &'a Reach,
    pub(super) end: f64,
}

impl Liveness {
    pub(super) fn new(hosts: usize) -> Self {
        let hosts = vec![Service { entries: 0, waiting_since: Some(0.0), longest_wait: 0.0 }; hosts];
        Self { hosts, phases: 0, hops: 0, hops_in_ended_phases: 0, exhausted: 0 }
    }

    pub(super) fn observe(&mut self, t: f64, host: HostId, act: Act) {
        let service = &mut self.hosts[host.index()];
        match act {
            Act::Enter => {
                service.entries += 1;
                service.longest_wait = service.longest_wait_by(t);
                service.waiting_since = None;
            }
            Act::Exit => service.waiting_since = Some(t),
            Act::SendToken => self.hops += 1,
            Act::ExhaustToken => self.exhausted += 1,
            Act::EndPhase => (self.phases, self.hops_in_ended_phases) = (self.phases + 1, self.hops),
            Act::Stop | Act::Other => {}
        }
    }

    pub(super) fn conclude(self, context: &Context<'_>, overlaps: u64, findings: &mut Vec<Finding>) -> SsmeFigures {
        let doubt = self.unserved(context).or_else(|| self.stalled(context));
        findings.extend(doubt.map(|reason| Finding::unknown("liveness", reason)));
        let per_host = self.hosts.iter().zip(context.hosts.names()).map(|(service, name)| HostService {
            host: name.clone(),
            entries: service.entries,
            longest_wait_s: service.longest_wait_by(context.end),
        });
        SsmeFigures {
            phases: self.phases,
            hops: self.hops,
            hops_per_phase: (self.phases > 0).then(|| self.hops_in_ended_phases as f64 / self.phases as f64),
            entries: self.hosts.iter().map(|service| service.entries).sum(),
            overlaps,
            hold_s: context.info.hold_s,
            per_host: per_host.collect(),
        }
    }

    fn unserved(&self, context: &Context<'_>) -> Option<String> {
        let Context { hosts, reach, end, .. } = *context;
        let who = match names(hosts, |host| self.hosts[host].entries == 0)? {
            _ if self.hosts.iter().all(|service| service.entries == 0) => "no host was served".to_owned(),
            some => format!("{some} never entered"),
        };
        let first = hosts.name(HostId(0));
        let cause = if let Some(away) = names(hosts, |host| reach.cut_off[host] > 0.999 * end) {
            format!("no links ever joined {away} to {first}, and ssME serves nobody unless it reaches every host")
        } else if reach.connected < end / 2.0 {
            let (host, time) = hosts.ids().zip(&reach.cut_off).max_by(|a, b| a.1.total_cmp(b.1))?;
            let (host, connected) = (hosts.name(host), reach.connected);
            format!(
                "the network was connected for only {connected:.1} s, and {host} was cut off from {first} for {time:.1} s"
            )
        } else {
            self.cause_when_connected(context)
        };
        Some(format!("{who}: {cause}"))
    }

    fn stalled(&self, context: &Context<'_>) -> Option<String> {
        let connected_since = context.reach.connected_since?;
        let usual = self.hosts.iter().map(|service| service.longest_wait).fold(0.0, f64::max);
        let longest_waiting = self.hosts.iter().filter_map(|service| service.waiting_since).reduce(f64::min)?;
        let wait = context.end - longest_waiting.max(connected_since);
        let who = names(context.hosts, |host| self.hosts[host].waiting_since == Some(longest_waiting))?;
        (wait > STALL_SECONDS.max(STALL_FACTOR * usual)).then(|| {
            let cause = self.cause_when_connected(context);
            format!("{who} waited through the last {wait:.1} s, although the network was connected: {cause}")
        })
    }

    fn cause_when_connected(&self, context: &Context<'_>) -> String {
        let SsmeInfo { max_ts, rl_est, .. } = context.info;
        match self.exhausted {
            0 => format!("the run ended after {}; it may need a longer `duration`", text::count(self.phases, "phase")),
            tokens => format!(
                "{} reached Max_ts = {max_ts} before ending a phase, so `ssme.rl_est` = {rl_est} may be too small",
                text::count(tokens, "token"),
            ),
        }
    }
}

impl Service {
    fn longest_wait_by(&self, t: f64) -> f64 {
        self.waiting_since.map_or(0.0, |since| t - since).max(self.longest_wait)
    }
}

/// The hosts whose indexes are `chosen`, if any are.
fn names(hosts: &Hosts, chosen: impl Fn(usize) -> bool) -> Option<String> {
    let mut names = hosts.ids().filter(|host| chosen(host.index())).map(|host| hosts.name(host)).peekable();
    names.peek().is_some().then(|| text::list(names))
}
