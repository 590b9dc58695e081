//! Self-stabilization: how long each fault took to recover from, and which overlaps it excuses.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use caravan_core::HostId;
use caravan_ssme::Variant;

use super::Subject;
use super::legitimacy::{Search, State};
use crate::check::line::Act;
use crate::check::{Clue, Finding, Recovery, Span, StabilizationFigures};
use crate::scenario::LONGEST;
use crate::timeline::Fault;

/// Under tickets, corruption excuses overlaps for this many phases, and convergence must take no more. One or two is
/// usual; garbage whose id happens to be just ahead of p0's takes longer.
const TICKET_PHASES: u64 = 8;
const LISTED_FAULTS: usize = 1000;

pub(super) struct Stabilization {
    tids: Vec<Option<u64>>,
    last_entries: Vec<f64>,
    /// The first that are listed, and those that are not yet over. Of the rest only these figures are kept.
    faults: Vec<Noted>,
    unlisted: usize,
    slowest_unlisted: Span,
    /// The faults from these indexes on have not been converged from, or not been followed by everyone's service.
    unconverged: usize,
    unserved: usize,
    /// Set from a fault that changes the protocol's state until the state is certain to be legitimate.
    episode: Option<Episode>,
    /// Since when the network has been whole, and nothing has happened to it.
    static_since: Option<Span>,
    /// In order. The last may be still open, and end at infinity.
    excuses: Vec<RangeInclusive<f64>>,
    /// Under tickets, the phase at which the open excuse ends.
    excused_until_phase: u64,
    overrun: Option<Finding>,
}

struct Noted {
    at: Span,
    planned: f64,
    recovery: Recovery,
}

struct Episode {
    search: Search,
    /// The last fault to take effect.
    since: Span,
    /// The last to be sent.
    cause: Option<Clue>,
    /// The hosts whose nodes have yet to record a fault that was sent to them.
    awaited: BTreeSet<HostId>,
}

pub(super) struct Outcome {
    pub(super) figures: StabilizationFigures,
    pub(super) excuses: Vec<RangeInclusive<f64>>,
    pub(super) converged: bool,
}

impl Stabilization {
    pub(super) fn new(subject: &Subject<'_>) -> Self {
        Self {
            tids: vec![None; subject.hosts.count()],
            last_entries: vec![f64::NEG_INFINITY; subject.hosts.count()],
            faults: Vec::new(),
            unlisted: 0,
            slowest_unlisted: Span::default(),
            unconverged: 0,
            unserved: 0,
            episode: None,
            static_since: None,
            excuses: Vec::new(),
            excused_until_phase: 0,
            overrun: None,
        }
    }

    /// Whether the state is legitimate, or has looked so for two phases.
    pub(super) fn has_converged(&self, phases: u64) -> bool {
        self.episode.as_ref().is_none_or(|episode| episode.found().is_some_and(|(_, seen)| phases >= seen.phases + 2))
    }

    pub(super) fn observe_fault(&mut self, subject: &Subject<'_>, now: Span, host: HostId, fault: Fault, planned: f64) {
        let name = match fault {
            Fault::Crash => "crash",
            Fault::Restart => "restart",
            Fault::Pause => "pause",
            Fault::Resume => "resume",
            Fault::Corrupt => "corrupt",
        };
        if fault == Fault::Crash {
            self.tids[host.index()] = None;
            self.episode.iter_mut().for_each(|episode| _ = episode.awaited.remove(&host));
        } else if matches!(fault, Fault::Restart | Fault::Corrupt) {
            let episode = self.disturb(subject, now, fault);
            episode.awaited.insert(host);
            episode.cause = Some(Clue::new(now.seconds, name, subject.hosts.name(host)));
        }
        self.note_fault(subject, now, name, &[host], planned);
    }

    /// Faults of one kind that were planned together count as one.
    pub(super) fn note_fault(
        &mut self,
        subject: &Subject<'_>,
        now: Span,
        fault: &'static str,
        hosts: &[HostId],
        planned: f64,
    ) {
        let names = hosts.iter().map(|&host| subject.hosts.name(host).to_owned());
        let mut together = self.faults.iter_mut().rev().take_while(|noted| noted.planned == planned);
        if let Some(noted) = together.find(|noted| noted.recovery.fault == fault) {
            return noted.recovery.hosts.extend(names);
        }
        let recovery = Recovery { t: now.seconds, fault, hosts: names.collect(), converged: None, served_s: None };
        self.faults.push(Noted { at: now, planned, recovery });
        if self.episode.is_none() {
            self.converge(now);
        }
    }

    pub(super) fn observe_network(&mut self, subject: &Subject<'_>, now: Span, whole: bool) {
        self.check_bound(subject, now);
        self.static_since = whole.then_some(now);
    }

    pub(super) fn observe_act(&mut self, subject: &Subject<'_>, now: Span, host: HostId, act: Act, inside: usize) {
        if let Act::Boot(tid) | Act::Corrupted(tid) | Act::Enter(tid) | Act::EndPhase(tid) = act {
            self.tids[host.index()] = Some(tid);
        }
        let is_awaited = || self.episode.as_ref().is_some_and(|episode| episode.awaited.contains(&host));
        match act {
            Act::Corrupted(_) => _ = self.disturb(subject, now, Fault::Corrupt).awaited.remove(&host),
            Act::Boot(_) if is_awaited() => _ = self.disturb(subject, now, Fault::Restart).awaited.remove(&host),
            Act::Enter(_) => self.last_entries[host.index()] = now.seconds,
            _ => {}
        }
        if let Some(episode) = &mut self.episode {
            episode.search.observe(subject, now, host, act, &State { tids: &self.tids, inside });
        }
        if let Act::EndPhase(_) = act {
            self.observe_phase(subject, now);
        }
    }

    fn observe_phase(&mut self, subject: &Subject<'_>, now: Span) {
        let all_served_since =
            subject.members.iter().map(|member| self.last_entries[member.index()]).fold(f64::INFINITY, f64::min);
        for noted in self.faults[self.unserved..].iter_mut().take_while(|noted| noted.at.seconds <= all_served_since) {
            noted.recovery.served_s = Some(now.since(noted.at).seconds);
            self.unserved += 1;
        }
        let over = self.unserved.min(self.unconverged);
        for noted in self.faults.drain(over.min(LISTED_FAULTS)..over) {
            self.slowest_unlisted = most(self.slowest_unlisted, noted.recovery.converged.unwrap_or_default());
            (self.unlisted, self.unserved, self.unconverged) =
                (self.unlisted + 1, self.unserved - 1, self.unconverged - 1);
        }

        let Some(episode) = self.episode.as_ref().filter(|episode| episode.awaited.is_empty()) else { return };
        let nothing_can_undo_it = match subject.info.variant {
            // Lemma 2: no token lives longer.
            Variant::Paper => episode
                .found()
                .is_some_and(|(_, seen)| now.since(seen).seconds > subject.info.max_ts as f64 * subject.info.d_s),
            Variant::Tickets => now.phases >= self.excused_until_phase,
        };
        if nothing_can_undo_it {
            if subject.info.variant == Variant::Tickets {
                self.close_excuse(now.seconds);
            }
            self.settle(subject, now);
        }
    }

    /// A fault that changes the protocol's state is on its way, or has just taken effect.
    fn disturb(&mut self, subject: &Subject<'_>, now: Span, fault: Fault) -> &mut Episode {
        self.settle(subject, now);
        let variant = subject.info.variant;
        if fault == Fault::Corrupt || variant == Variant::Paper {
            self.excused_until_phase = now.phases + TICKET_PHASES;
            if self.excuses.last().is_none_or(|excuse| excuse.end().is_finite()) {
                self.excuses.push(now.seconds..=f64::INFINITY);
            }
        }
        let fresh = || Episode { search: Search::new(variant), since: now, cause: None, awaited: BTreeSet::new() };
        let episode = self.episode.get_or_insert_with(fresh);
        episode.search.restart();
        episode.since = now;
        episode
    }

    /// Ends the episode, if its search has found a legitimate state.
    fn settle(&mut self, subject: &Subject<'_>, now: Span) {
        let Some((moment, _)) = self.episode.as_ref().and_then(Episode::found) else { return };
        self.check_bound(subject, now);
        self.episode = None;
        self.converge(moment);
        if subject.info.variant == Variant::Paper {
            self.close_excuse(moment.seconds);
        }
    }

    fn converge(&mut self, moment: Span) {
        self.faults[self.unconverged..]
            .iter_mut()
            .for_each(|noted| noted.recovery.converged = Some(moment.since(noted.at)));
        self.unconverged = self.faults.len();
    }

    fn close_excuse(&mut self, at: f64) {
        if let Some(excuse) = self.excuses.last_mut().filter(|excuse| excuse.end().is_infinite()) {
            *excuse = *excuse.start()..=at;
        }
    }

    /// The bounds hold only while the network is static, so this is called whenever that ends.
    fn check_bound(&mut self, subject: &Subject<'_>, now: Span) {
        let (Some(episode), Some(static_since)) = (&self.episode, self.static_since) else { return };
        let since = if static_since.seconds > episode.since.seconds { static_since } else { episode.since };
        let taken = episode.found().map_or(now, |(moment, _)| moment).since(since);
        let bound = if taken.seconds > subject.info.bound_s {
            format!("Theorem 9's bound of {:.1} s", subject.info.bound_s)
        } else if subject.info.variant == Variant::Tickets && taken.phases > TICKET_PHASES {
            format!("the bound of {TICKET_PHASES} phases")
        } else {
            return;
        };
        let reason =
            format!("on a network that was static from {:.3} s, ssME had not converged within {bound}", since.seconds);
        self.overrun
            .get_or_insert(Finding::fail("stabilization", reason).shown_by(episode.cause.clone()).at(since.seconds));
    }

    pub(super) fn conclude(mut self, subject: &Subject<'_>, end: Span, findings: &mut Vec<Finding>) -> Outcome {
        self.check_bound(subject, end);
        self.settle(subject, end);
        let (info, tickets) = (subject.info, subject.info.variant == Variant::Tickets);
        let unfinished = self.episode.as_ref().map(|episode| {
            let (at, needed) = (episode.since.seconds, (episode.since.seconds + info.bound_s).ceil());
            let advice = match tickets {
                true => format!(
                    "it needs up to {TICKET_PHASES} phases and one more to show it, and had {}",
                    end.since(episode.since).phases
                ),
                false if needed > LONGEST.as_secs_f64() => {
                    format!("Theorem 9's bound is {:.1e} s, which no run can reach", info.bound_s)
                }
                false => format!("to be sure of it, Theorem 9 needs a static network and `duration: {needed}s`"),
            };
            Finding::unknown(
                "stabilization",
                format!("the run ended before ssME had converged from the fault at {at:.3} s; {advice}"),
            )
            .shown_by(episode.cause.clone())
            .at(at)
        });
        findings.extend(self.overrun.or(unfinished));

        let figures = StabilizationFigures {
            bound_s: info.bound_s,
            bound_phases: tickets.then_some(TICKET_PHASES),
            faults: self.faults.len() + self.unlisted,
            slowest: self
                .faults
                .iter()
                .try_fold(self.slowest_unlisted, |so_far, noted| Some(most(so_far, noted.recovery.converged?))),
            recoveries: self.faults.into_iter().take(LISTED_FAULTS).map(|noted| noted.recovery).collect(),
        };
        Outcome { figures, excuses: self.excuses, converged: self.episode.is_none() }
    }
}

fn most(a: Span, b: Span) -> Span {
    Span { seconds: a.seconds.max(b.seconds), phases: a.phases.max(b.phases), hops: a.hops.max(b.hops) }
}

impl Episode {
    fn found(&self) -> Option<(Span, Span)> {
        self.search.found().filter(|_| self.awaited.is_empty())
    }
}
