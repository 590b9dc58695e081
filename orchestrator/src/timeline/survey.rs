//! A timeline in a few numbers.

use std::collections::HashSet;
use std::time::Duration;

use caravan_core::HostId;

use super::{Action, Timeline};
use crate::link::Change;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    /// Link changes after time 0. Becoming one-way counts as a reshape.
    pub ups: usize,
    pub downs: usize,
    pub reshapes: usize,
    pub faults: usize,
    /// The hosts that a host is linked with in either direction, averaged over hosts and time.
    pub mean_degree: f64,
    /// The most that any host ever has.
    pub most_neighbours: usize,
    /// The hosts that never have a link.
    pub isolated: Vec<HostId>,
}

impl Survey {
    pub fn of(timeline: &Timeline, hosts: usize, duration: Duration) -> Self {
        let faults = timeline
            .entries
            .iter()
            .filter(|entry| matches!(entry.action, Action::Fault(..) | Action::Partition | Action::Heal));
        let mut survey = Self { faults: faults.count(), ..Self::default() };
        let (mut linked, mut degrees, mut peaks) = (HashSet::new(), vec![0_usize; hosts], vec![0; hosts]);
        for (at, pair, change) in timeline.link_changes() {
            let counter = match change {
                Change::Up(_) => &mut survey.ups,
                Change::Down => &mut survey.downs,
                Change::Reshape(_) | Change::OneWay(..) => &mut survey.reshapes,
            };
            *counter += usize::from(!at.is_zero());
            let step =
                if change == Change::Down { -isize::from(linked.remove(&pair)) } else { linked.insert(pair).into() };
            survey.mean_degree += 2.0 * step as f64 * (duration - at).div_duration_f64(duration) / hosts as f64;
            for host in pair.ends().map(HostId::index) {
                degrees[host] = degrees[host].saturating_add_signed(step);
                peaks[host] = degrees[host].max(peaks[host]);
            }
        }
        survey.most_neighbours = peaks.iter().copied().max().unwrap_or(0);
        survey.isolated = HostId::all(hosts).filter(|host| peaks[host.index()] == 0).collect();
        survey
    }
}
