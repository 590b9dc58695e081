//! A timeline in a few numbers.

use std::time::Duration;

use caravan_core::HostId;
use hdrhistogram::Histogram;
use rustc_hash::FxHashSet;

use super::{Action, Timeline};
use crate::graph::Graph;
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
    /// Of two-way links: those that both begin and end in the run, and the gaps between two of one pair.
    pub contacts: Option<Lengths>,
    pub gaps: Option<Lengths>,
    /// For how long two-way links among the group join all of it, and the longest stretch in which they do not.
    pub connected: Duration,
    pub longest_partition: Duration,
}

/// In seconds. The median has three digits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lengths {
    pub count: u64,
    pub mean: f64,
    pub median: f64,
}

struct Tally(Histogram<u64>, Duration);

impl Tally {
    fn new() -> Self {
        Self(Histogram::new(3).expect("three digits are supported"), Duration::ZERO)
    }

    fn add(&mut self, length: Duration) {
        self.0.record(length.as_micros() as u64).expect("the histogram grows to fit");
        self.1 += length;
    }

    fn lengths(self) -> Option<Lengths> {
        let (count, median) = (self.0.len(), self.0.value_at_quantile(0.5) as f64 / 1e6);
        (count > 0).then(|| Lengths { count, mean: self.1.as_secs_f64() / count as f64, median })
    }
}

impl Survey {
    /// `group` is those hosts that ought to be connected.
    pub fn of(timeline: &Timeline, hosts: usize, group: &[HostId], duration: Duration) -> Self {
        let is_fault = |action: &&Action| matches!(action, Action::Fault(..) | Action::Partition | Action::Heal);
        let mut survey = Self { faults: timeline.other_actions().iter().filter(is_fault).count(), ..Self::default() };
        let (mut one_way, mut degrees, mut peaks) = (FxHashSet::default(), vec![0_usize; hosts], vec![0; hosts]);
        let (mut two_way, mut in_group) = (Graph::new(hosts), vec![false; hosts]);
        group.iter().for_each(|host| in_group[host.index()] = true);
        // For each host, when its links to higher ones have come up and gone down, in nanoseconds.
        let mut switches = vec![Vec::new(); hosts];
        let mut parts = Parts { count: group.len(), ..Parts::default() };

        for (at, pair, change) in timeline.link_changes() {
            let counter = match change {
                Change::Up(_) => &mut survey.ups,
                Change::Down => &mut survey.downs,
                Change::Reshape(_) | Change::OneWay(..) => &mut survey.reshapes,
            };
            *counter += usize::from(!at.is_zero());
            let was_up = two_way.has(pair);
            let was_one_way =
                if let Change::OneWay(..) = change { !one_way.insert(pair) } else { one_way.remove(&pair) };
            let step = isize::from(change != Change::Down) - isize::from(was_up || was_one_way);
            survey.mean_degree += 2.0 * step as f64 * (duration - at).div_duration_f64(duration) / hosts as f64;
            for host in pair.ends().map(HostId::index) {
                degrees[host] = degrees[host].saturating_add_signed(step);
                peaks[host] = degrees[host].max(peaks[host]);
            }

            let up = matches!(change, Change::Up(_) | Change::Reshape(_));
            if up == was_up {
                continue;
            }
            let [lower, higher] = pair.ends();
            switches[lower.index()].push((higher, at.as_nanos() as u64));
            if was_up {
                two_way.set(pair, false);
            }
            if pair.ends().iter().all(|host| in_group[host.index()]) && !two_way.joins(pair, &in_group) {
                parts.pass(at, &mut survey);
                parts.count = if up { parts.count - 1 } else { parts.count + 1 };
            }
            if up {
                two_way.set(pair, true);
            }
        }
        parts.pass(duration, &mut survey);
        let mut tallies = [Tally::new(), Tally::new()];
        for mut own in switches {
            own.sort_unstable();
            let stretches = own.chunk_by(|a, b| a.0 == b.0).flat_map(|of_pair| of_pair.array_windows().enumerate());
            for (number, [(_, from), (_, until)]) in stretches.filter(|(_, [(_, from), _])| *from > 0) {
                tallies[number % 2].add(Duration::from_nanos(until - from));
            }
        }
        [survey.contacts, survey.gaps] = tallies.map(Tally::lengths);
        survey.most_neighbours = peaks.iter().copied().max().unwrap_or(0);
        survey.isolated = HostId::all(hosts).filter(|host| peaks[host.index()] == 0).collect();
        survey
    }
}

/// How many parts the group has been in since a moment, and when it was last in one for any time.
#[derive(Default)]
struct Parts {
    count: usize,
    since: Duration,
    last_whole: Duration,
}

impl Parts {
    fn pass(&mut self, now: Duration, survey: &mut Survey) {
        if self.count > 1 {
            survey.longest_partition = survey.longest_partition.max(now - self.last_whole);
        } else if now > self.since {
            (survey.connected, self.last_whole) = (survey.connected + (now - self.since), now);
        }
        self.since = now;
    }
}
