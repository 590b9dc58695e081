//! Liveness: every member is served, and goes on being served.
//!
//! No finite run can show that a host never would be, so what falls short is `unknown`, with the likeliest cause.

use caravan_core::HostId;

use super::Subject;
use crate::check::line::{Act, Step};
use crate::check::links::Links;
use crate::check::{Clue, Finding, HostService, Span};
use crate::text;

/// A last wait is a stall if it is longer than a quarter of the run, within these bounds in seconds...
const STALL_SECONDS: (f64, f64) = (1.0, 5.0);
/// ...and longer than this many of any wait between two entries, counting only the time that the network was whole.
const STALL_FACTOR: f64 = 3.0;

pub(super) struct Liveness {
    hosts: Vec<Service>,
    /// The longest that a host has waited between two entries, on the clock that runs while the network is whole.
    usual: f64,
    /// The tokens that have reached Max_ts in this phase.
    exhausted: u64,
}

#[derive(Clone)]
struct Service {
    entries: u64,
    /// On both clocks. `None` while the host is inside.
    waiting_since: Option<(f64, f64)>,
    /// The record with which it last came out.
    left_by: &'static str,
    longest_wait: f64,
    /// As its node sees them.
    neighbours: usize,
}

pub(super) struct Context<'a> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) links: &'a Links,
    /// The end of the run.
    pub(super) now: Span,
    pub(super) converged: bool,
}

impl Liveness {
    pub(super) fn new(subject: &Subject<'_>) -> Self {
        let waiting = Service {
            entries: 0,
            waiting_since: Some((0.0, 0.0)),
            left_by: "cs_exit",
            longest_wait: 0.0,
            neighbours: 0,
        };
        Self { hosts: vec![waiting; subject.hosts.count()], usual: 0.0, exhausted: 0 }
    }

    pub(super) fn observe(&mut self, t: f64, host: HostId, act: Act, links: &Links) {
        let service = &mut self.hosts[host.index()];
        match act {
            Act::Enter(_) => {
                service.longest_wait = service.longest_wait_by(t);
                if let Some((_, since)) = service.waiting_since.take().filter(|_| service.entries > 0) {
                    self.usual = self.usual.max(links.connected_by(t) - since);
                }
                service.entries += 1;
            }
            Act::Exit => (service.waiting_since, service.left_by) = (Some((t, links.connected_by(t))), "cs_exit"),
            Act::Neighbour { up } => {
                service.neighbours = service.neighbours.saturating_add_signed(if up { 1 } else { -1 })
            }
            Act::Token(_, Step::Exhausted) => self.exhausted += 1,
            Act::EndPhase(_) => self.exhausted = 0,
            _ => {}
        }
    }

    pub(super) fn observe_crash(&mut self, t: f64, host: HostId, links: &Links) {
        let service = &mut self.hosts[host.index()];
        if service.waiting_since.is_none() {
            (service.waiting_since, service.left_by) = (Some((t, links.connected_by(t))), "crash");
        }
        service.neighbours = 0;
    }

    pub(super) fn conclude(self, context: &Context<'_>, findings: &mut Vec<Finding>) -> Vec<HostService> {
        let unserved = self.unserved(context).map(|reason| Finding::unknown("liveness", reason));
        findings.extend(unserved.or_else(|| self.stalled(context)));
        let service = |&member: &HostId| HostService {
            host: context.subject.hosts.name(member).to_owned(),
            entries: self.hosts[member.index()].entries,
            longest_wait_s: self.hosts[member.index()].longest_wait_by(context.now.seconds),
        };
        context.subject.members.iter().map(service).collect()
    }

    fn unserved(&self, context: &Context<'_>) -> Option<String> {
        let (subject, links, end) = (context.subject, context.links, context.now.seconds);
        let who = match context.names(|member| self.hosts[member.index()].entries == 0)? {
            _ if self.hosts.iter().all(|service| service.entries == 0) => "no host was served".to_owned(),
            some => format!("{some} never entered"),
        };
        let (p0, connected) = (subject.hosts.name(subject.members[0]), links.connected_by(end));
        let cause = if let Some(down) = context.down() {
            down
        } else if let Some(away) = context.names(|member| links.cut_off_by(member, end) > 0.999 * end) {
            format!("no links ever joined {away} to {p0}, and ssME serves nobody unless it reaches every member")
        } else if connected < end / 2.0 {
            let times =
                subject.members.iter().map(|&member| (subject.hosts.name(member), links.cut_off_by(member, end)));
            let (host, time) = times.max_by(|a, b| a.1.total_cmp(&b.1))?;
            format!(
                "the network was whole for only {connected:.1} s, and {host} was down or cut off from {p0} for {time:.1} s"
            )
        } else if end < 1.5 * subject.info.warmup_s {
            format!(
                "p0 warms up for {:.2} s before its first token, so the run needs a longer `duration`",
                subject.info.warmup_s
            )
        } else {
            self.cause_on_a_whole_network(context)
        };
        Some(format!("{who}: {cause}"))
    }

    fn stalled(&self, context: &Context<'_>) -> Option<Finding> {
        let (subject, links, end) = (context.subject, context.links, context.now.seconds);
        let waiting =
            subject.members.iter().filter_map(|&member| Some((member, self.hosts[member.index()].waiting_since?)));
        let (member, (since, connected_since)) = waiting.min_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
        let (wait, connected_wait) = (end - since, links.connected_by(end) - connected_since);
        let patience = (end / 4.0).clamp(STALL_SECONDS.0, STALL_SECONDS.1).max(STALL_FACTOR * self.usual);

        let cause = if connected_wait > patience {
            format!(
                "although the network was connected for {connected_wait:.1} s of them: {}",
                self.cause_on_a_whole_network(context)
            )
        } else if wait > patience {
            let (away, p0) =
                (context.names(|member| !links.is_joined(member))?, subject.hosts.name(subject.members[0]));
            let unreachable =
                || format!("no links join {away} to {p0}, and ssME serves nobody unless it reaches every member");
            format!("since {}", context.down().unwrap_or_else(unreachable))
        } else {
            return None;
        };
        let name = subject.hosts.name(member);
        let finding = Finding::unknown("liveness", format!("{name} was not served in the last {wait:.1} s, {cause}"));
        Some(finding.shown_by([Clue::new(since, self.hosts[member.index()].left_by, name)]))
    }

    fn cause_on_a_whole_network(&self, context: &Context<'_>) -> String {
        let is_deaf = |member: HostId| context.links.is_joined(member) && self.hosts[member.index()].neighbours == 0;
        if let Some(deaf) = context.names(is_deaf) {
            format!("{deaf} found no neighbour over the links that were up, which may lose too much")
        } else if !context.converged {
            "ssME had not converged from the last fault".to_owned()
        } else if self.exhausted > 0 {
            let (tokens, info) = (text::count(self.exhausted, "token"), context.subject.info);
            format!(
                "{tokens} reached Max_ts = {} before ending a phase, so `ssme.rl_est` = {} may be too small",
                info.max_ts, info.rl_est
            )
        } else {
            format!("the run ended after {}; it may need a longer `duration`", text::count(context.now.phases, "phase"))
        }
    }
}

impl Service {
    fn longest_wait_by(&self, t: f64) -> f64 {
        self.waiting_since.map_or(0.0, |(since, _)| t - since).max(self.longest_wait)
    }
}

impl Context<'_> {
    /// The members that are `chosen`, if any are.
    fn names(&self, chosen: impl Fn(HostId) -> bool) -> Option<String> {
        let members = self.subject.members.iter().copied();
        let mut names =
            members.filter(|&member| chosen(member)).map(|member| self.subject.hosts.name(member)).peekable();
        names.peek().is_some().then(|| text::list(names))
    }

    /// The cause, if it is that a node is crashed or paused at the end.
    fn down(&self) -> Option<String> {
        let p0 = self.subject.members[0];
        if !self.links.is_running(p0) {
            return Some(format!("p0 is down (host {}), and there is no election", self.subject.hosts.name(p0)));
        }
        let down = self.names(|member| !self.links.is_running(member))?;
        Some(format!("the node of {down} is down, and ssME serves nobody unless it reaches every member"))
    }
}
