//! Whether the machine kept up, and what that leaves of the verdict.
//!
//! Late links and faults, and late or dropped frames, mean that the network was not the scenario's, so the run cannot pass. A
//! process that waited for a processor breaks no promise of the scenario's, and only puts in doubt a failure that
//! timing can cause. A failure that no timing excuses, such as an overlap, stands whatever the machine did.

use std::collections::BTreeSet;

use caravan_core::HostId;

use super::{Finding, MachineFigures, Verdict};
use crate::folder::{Closing, Lateness};
use crate::text::count;

/// The checks whose failure can come from timing alone.
const TIMED: [&str; 2] = ["commands", "stabilization"];
/// With this many link changes or frames, their median must also be within a tenth of the tolerance.
const MANY: u64 = 100;

pub(super) struct Pace {
    tolerance: f64,
    links: Tally,
    /// Faults, and the end.
    faults: Tally,
    /// Commands' starts, and the orchestrator's own stalls.
    actions: Tally,
    nodes: Tally,
    starved: BTreeSet<HostId>,
    /// When each host was last let go on.
    resumed: Vec<f64>,
}

/// Of what was later than the tolerance.
#[derive(Clone, Copy)]
struct Tally {
    count: u64,
    worst: f64,
    /// When the first of them was due.
    since: f64,
}

impl Tally {
    const NONE: Self = Self { count: 0, worst: 0.0, since: f64::INFINITY };

    fn add(&mut self, t: f64, late: f64, tolerance: f64) -> bool {
        if late > tolerance {
            *self = Self { count: self.count + 1, worst: self.worst.max(late), since: self.since.min(t - late) };
        }
        late > tolerance
    }

    fn say(self, what: String) -> Option<(f64, String)> {
        (self.count > 0).then(|| (self.since, format!("{what} up to {:.0} ms late", self.worst * 1e3)))
    }
}

impl Pace {
    pub(super) fn new(tolerance: f64, hosts: usize) -> Self {
        let (none, resumed) = (Tally::NONE, vec![f64::NEG_INFINITY; hosts]);
        Self { tolerance, links: none, faults: none, actions: none, nodes: none, starved: BTreeSet::new(), resumed }
    }

    pub(super) fn observe_link(&mut self, t: f64, planned: f64) {
        self.links.add(t, t - planned, self.tolerance);
    }

    pub(super) fn observe_fault(&mut self, t: f64, planned: f64) {
        self.faults.add(t, t - planned, self.tolerance);
    }

    pub(super) fn observe_action(&mut self, t: f64, planned: f64) {
        self.actions.add(t, t - planned, self.tolerance);
    }

    pub(super) fn observe_resume(&mut self, t: f64, host: HostId) {
        self.resumed[host.index()] = t;
    }

    /// The time that it spent paused is not the machine's doing.
    pub(super) fn observe_starved(&mut self, t: f64, host: HostId, late: f64) {
        if self.nodes.add(t, late.min(t - self.resumed[host.index()]), self.tolerance) {
            self.starved.insert(host);
        }
    }

    /// To be called last, as it amends the other checks' findings. `changes` is the links' count and lateness.
    pub(super) fn conclude(
        self,
        changes: (u64, Lateness),
        Closing { carriage, busy, .. }: Closing,
        findings: &mut Vec<Finding>,
    ) -> MachineFigures {
        let steadily = |(number, Lateness { p50, .. }), what| {
            (number >= MANY && p50 > 1e3 * self.tolerance / 10.0)
                .then(|| (0.0, format!("half of {what} were {p50:.1} ms late or more")))
        };
        let frames = carriage.relayed.map(|relayed| (relayed.frames, relayed.lateness_ms)).unwrap_or_default();
        let (dropped, slowest) = (carriage.medium_dropped, frames.1.max);
        let unfaithful = [
            self.links
                .say(format!("{} came", count(self.links.count, "link change")))
                .or(steadily(changes, "the link changes")),
            self.faults.say("faults, or the end, came".to_owned()),
            (slowest > 1e3 * self.tolerance)
                .then(|| (0.0, format!("frames were relayed up to {slowest:.0} ms late")))
                .or(steadily(frames, "the relayed frames")),
            (dropped > 0)
                .then(|| (0.0, format!("it dropped {} that the links would have carried", count(dropped, "frame")))),
        ];
        let slow = [
            self.nodes.say(format!("{} ran", count(self.starved.len(), "node"))),
            self.actions.say("the orchestrator acted".to_owned()),
        ];
        let is_unfaithful = unfaithful.iter().any(Option::is_some);
        let (times, lapses): (Vec<f64>, Vec<String>) = unfaithful.into_iter().chain(slow).flatten().unzip();
        let since = times.into_iter().reduce(f64::min);

        // A failure to converge is dated from when convergence began.
        let may_follow = |finding: &Finding, since| finding.check != "commands" || finding.t.is_none_or(|t| t >= since);
        let mut doubted = false;
        for finding in findings.iter_mut().filter(|finding| since.is_some_and(|since| may_follow(finding, since))) {
            if finding.verdict == Verdict::Fail && TIMED.contains(&finding.check) {
                finding.verdict = Verdict::Unknown;
            }
            doubted |= finding.verdict == Verdict::Unknown;
        }
        if is_unfaithful || doubted {
            let advice = "lighten the load, or raise `tolerance` if such lateness does not matter";
            findings
                .push(Finding::unknown("machine", format!("it did not keep up: {}; {advice}", lapses.join(", and "))));
        }
        MachineFigures {
            kept_up: lapses.is_empty(),
            lapses,
            tolerance_s: self.tolerance,
            late_changes: self.links.count,
            starved_nodes: self.starved.len(),
            relayed: carriage.relayed,
            busy,
        }
    }
}
