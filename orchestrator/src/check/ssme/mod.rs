//! The checks on mutual exclusion.

mod legitimacy;
mod liveness;
mod safety;
mod stabilization;
mod traffic;

use std::collections::BTreeSet;

use caravan_core::HostId;
use liveness::Liveness;
use safety::Safety;
use stabilization::Stabilization;
use traffic::Traffic;

use super::line::Act;
use super::links::Links;
use super::{Finding, SsmeFigures};
use crate::folder::SsmeInfo;
use crate::hosts::Hosts;
use crate::timeline::Fault;

/// What is being judged.
struct Subject<'a> {
    info: &'a SsmeInfo,
    hosts: &'a Hosts,
    /// p0 first.
    members: Vec<HostId>,
}

pub(super) struct Ssme<'a> {
    subject: Subject<'a>,
    traffic: Traffic,
    safety: Safety,
    liveness: Liveness,
    stabilization: Stabilization,
}

impl<'a> Ssme<'a> {
    pub(super) fn new(info: &'a SsmeInfo, hosts: &'a Hosts, members: Vec<HostId>) -> Self {
        let subject = Subject { info, hosts, members };
        Self {
            traffic: Traffic::new(&subject),
            safety: Safety::default(),
            liveness: Liveness::new(&subject),
            stabilization: Stabilization::new(&subject),
            subject,
        }
    }

    pub(super) fn phases(&self) -> u64 {
        self.traffic.by(0.0).phases
    }

    pub(super) fn has_converged(&self) -> bool {
        self.stabilization.has_converged(self.phases())
    }

    pub(super) fn observe_act(&mut self, t: f64, host: HostId, act: Act, links: &Links) {
        self.traffic.observe(host, act);
        self.safety.observe(t, host, act);
        self.liveness.observe(t, host, act, links);
        self.stabilization.observe_act(&self.subject, self.traffic.by(t), host, act, self.safety.inside());
    }

    pub(super) fn observe_fault(&mut self, t: f64, host: HostId, fault: Fault, planned: f64, links: &Links) {
        if fault == Fault::Crash {
            self.safety.observe_crash(host);
            self.liveness.observe_crash(t, host, links);
        }
        if self.subject.members.contains(&host) {
            self.observe_network(t, links);
            self.stabilization.observe_fault(&self.subject, self.traffic.by(t), host, fault, planned);
        }
    }

    /// A fault that leaves the nodes alone. Its effect on links has been observed already.
    pub(super) fn observe_link_fault(&mut self, t: f64, fault: &'static str, hosts: &[HostId], planned: f64) {
        self.stabilization.note_fault(&self.subject, self.traffic.by(t), fault, hosts, planned);
    }

    /// The network has just changed.
    pub(super) fn observe_network(&mut self, t: f64, links: &Links) {
        self.stabilization.observe_network(&self.subject, self.traffic.by(t), links.is_whole());
    }

    pub(super) fn conclude(
        self,
        end: f64,
        links: &Links,
        holes: &BTreeSet<HostId>,
        findings: &mut Vec<Finding>,
    ) -> SsmeFigures {
        let (subject, now) = (&self.subject, self.traffic.by(end));
        let outcome = self.stabilization.conclude(subject, now, findings);
        let (overlaps, overlaps_excused) = self.safety.conclude(subject.hosts, holes, &outcome.excuses, findings);
        let context = liveness::Context { subject, links, now, converged: outcome.converged };
        let per_host = self.liveness.conclude(&context, findings);
        let SsmeInfo { variant, routing, path, hold_s, .. } = *subject.info;
        SsmeFigures {
            variant,
            routing,
            path,
            hold_s,
            traffic: self.traffic.figures(subject.info),
            entries: per_host.iter().map(|service| service.entries).sum(),
            overlaps,
            overlaps_excused,
            longest_wait_s: per_host.iter().map(|service| service.longest_wait_s).fold(0.0, f64::max),
            stabilization: outcome.figures,
            per_host,
        }
    }
}
