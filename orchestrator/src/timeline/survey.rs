//! A timeline in a few numbers.

use std::time::Duration;

use caravan_core::HostId;

use super::{Change, Timeline};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    pub ups: usize,
    pub downs: usize,
    pub reshapes: usize,
    /// A host's neighbours, averaged over hosts and time.
    pub mean_degree: f64,
    /// The most neighbours that any host ever has.
    pub most_neighbours: usize,
    /// The hosts that never have a link.
    pub isolated: Vec<HostId>,
}

impl Survey {
    pub fn of(timeline: &Timeline, hosts: usize, duration: Duration) -> Self {
        let mut survey = Self::default();
        let (mut degrees, mut peaks) = (vec![0_usize; hosts], vec![0; hosts]);
        for (at, pair, change) in timeline.link_changes() {
            let (counter, step) = match change {
                Change::Up(_) => (&mut survey.ups, 1),
                Change::Down => (&mut survey.downs, -1),
                Change::Reshape(_) => (&mut survey.reshapes, 0),
            };
            *counter += usize::from(!at.is_zero());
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
