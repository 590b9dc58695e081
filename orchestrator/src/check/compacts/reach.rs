//! Whether a host with commits still pending had the chance to settle them.

use std::collections::HashMap;

use caravan_core::HostId;

use super::commits::Pending;
use crate::check::line::LinkState;
use crate::check::{Clue, Finding};
use crate::folder::CompactsInfo;
use crate::hosts::Hosts;
use crate::link::Pair;
use crate::timeline::Fault;

/// A last connected period counts if it is this many retry times long, and at least this many seconds.
const ENOUGH: (f64, f64) = (16.0, 3.0);

/// Since when each link has been up, each node running and each radio on, for those that are.
pub(in crate::check) struct Reach {
    links: HashMap<Pair, f64>,
    running: Vec<Option<f64>>,
    radios: Vec<Option<f64>>,
}

impl Reach {
    pub(super) fn new(hosts: usize) -> Self {
        Self { links: HashMap::new(), running: vec![Some(0.0); hosts], radios: vec![Some(0.0); hosts] }
    }

    pub(in crate::check) fn observe_link(&mut self, t: f64, pair: Pair, state: LinkState) {
        match state {
            LinkState::Up | LinkState::Reshaped => self.links.insert(pair, t),
            LinkState::OneWay | LinkState::Down => self.links.remove(&pair),
        };
    }

    pub(in crate::check) fn observe_fault(&mut self, t: f64, host: HostId, fault: Fault) {
        if fault != Fault::Corrupt {
            self.running[host.index()] = matches!(fault, Fault::Restart | Fault::Resume).then_some(t);
        }
        if fault == Fault::Restart {
            self.observe_radio(t, host, true);
        }
    }

    pub(super) fn observe_radio(&mut self, t: f64, host: HostId, on: bool) {
        let radio = &mut self.radios[host.index()];
        *radio = radio.or(Some(t)).filter(|_| on);
    }

    /// No finite run can show that a commit would never be settled, so this is `unknown`.
    pub(super) fn judge(
        &self,
        (info, hosts): (&CompactsInfo, &Hosts),
        end: f64,
        pending: &[Pending],
    ) -> Option<Finding> {
        let server = hosts.get(&info.server)?;
        let since_via = |host: HostId, station: HostId| {
            let links = [host, server].map(|other| self.links.get(&Pair::new(station, other)).copied());
            let nodes = [host, station, server].map(|node| self.running[node.index()]);
            let all = links.into_iter().chain(nodes).chain([self.radios[host.index()]]);
            all.into_iter().try_fold(0.0, |latest: f64, since| Some(latest.max(since?)))
        };
        let enough = (ENOUGH.0 * info.retry_s).max(ENOUGH.1);
        pending.iter().find_map(|&Pending { host, ref tx, at }| {
            let since =
                |host| info.stations.iter().filter_map(|station| since_via(host, hosts.get(station)?)).reduce(f64::min);
            // What a host has spent of a peer's waits for that peer.
            let team =
                info.team.iter().filter(|_| info.team.contains(hosts.name(host))).filter_map(|peer| hosts.get(peer));
            let latest = team.chain([host]).try_fold(at, |latest, host| Some(latest.max(since(host)?)))?;
            let connected = Some(end - latest).filter(|&time| time >= enough)?;
            let host = hosts.name(host);
            let reason =
                format!("transaction {tx} of {host} is still pending, after {connected:.1} s with a way to the server");
            Some(Finding::unknown("settlement", reason).shown_by([Clue::commit(at, host, tx)]))
        })
    }
}
