//! Some hosts that stay connected for a while, to suggest where ssME's members never are.

use std::time::Duration;

use caravan_core::HostId;
use rustc_hash::FxHashMap;

use super::Timeline;
use crate::graph::Graph;
use crate::link::{Change, Pair};

/// The most hosts that are suggested, and the least time in which they could complete some phases.
const MOST: usize = 20;
const LEAST: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq)]
pub struct Together {
    pub hosts: Vec<HostId>,
    pub from: Duration,
    pub until: Duration,
}

impl Together {
    /// The best by the hosts and the root of the time, among those that start at one of so many even `starts`. They
    /// are joined by links that last throughout.
    pub fn find(timeline: &Timeline, hosts: usize, duration: Duration, starts: u32) -> Option<Self> {
        let (mut live, mut contacts) = (FxHashMap::default(), Vec::new());
        for (at, pair, change) in timeline.link_changes() {
            match change {
                Change::Up(_) | Change::Reshape(_) => _ = live.entry(pair).or_insert(at),
                _ => {
                    contacts.extend(live.remove(&pair).filter(|&from| at - from >= LEAST).map(|from| (at, from, pair)))
                }
            }
        }
        contacts.extend(live.into_iter().map(|(pair, from)| (duration, from, pair)));
        // The longest contact is as good a start as any.
        let longest = contacts.iter().max_by_key(|&&(until, from, pair)| (until - from, pair)).map(|contact| contact.1);
        let starts = (0..starts).map(|at| duration / starts * at).chain(longest.filter(|_| starts > 1));
        let found =
            starts.map(|from| Duration::from_millis(from.as_nanos().div_ceil(1_000_000) as u64)).filter_map(|from| {
                let lasting = contacts.iter().filter(|contact| contact.1 <= from && from + LEAST <= contact.0);
                Self::starting(from, lasting.map(|&(until, _, pair)| (until, pair)).collect(), hosts)
            });
        found.max_by(|a, b| a.worth().total_cmp(&b.worth()))
    }

    /// Adds the links from the longest lasting down, until enough hosts are joined.
    fn starting(from: Duration, mut links: Vec<(Duration, Pair)>, hosts: usize) -> Option<Self> {
        links.sort_unstable();
        let (mut graph, everyone, mut best) = (Graph::new(hosts), vec![true; hosts], None::<Self>);
        for (until, pair) in links.into_iter().rev() {
            if graph.joins(pair, &everyone) {
                continue;
            }
            graph.set(pair, true);
            let found =
                Self { hosts: graph.reachable_from(pair.ends()[0], &everyone).take(MOST).collect(), from, until };
            let is_enough = found.hosts.len() == MOST;
            best = best.filter(|best| best.worth() >= found.worth()).or(Some(found));
            if is_enough {
                break;
            }
        }
        best
    }

    fn worth(&self) -> f64 {
        (self.hosts.len() - 1) as f64 * (self.until - self.from).as_secs_f64().sqrt()
    }
}
