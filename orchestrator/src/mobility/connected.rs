//! Keeps a moving network connected, by holding a link up past the range for as long as nothing else joins its ends.
//!
//! The hosts move exactly as they would have, so this suits any model or trace.

use caravan_core::HostId;

use super::{Crossing, Track};
use crate::graph::Graph;
use crate::link::Pair;

/// Amends `crossings`, which are in order of time, so that links always join the hosts that have tracks.
pub fn keep_connected(crossings: &[Crossing], tracks: &[(HostId, Track)], hosts: usize) -> Vec<Crossing> {
    let (mut graph, everyone) = (Graph::new(hosts), vec![true; hosts]);
    let (initial, later) = crossings.split_at(crossings.partition_point(|crossing| crossing.at == 0.0));
    initial.iter().for_each(|crossing| graph.set(crossing.pair, true));
    let mut stretched = spanning_tree(tracks);
    stretched.retain(|&pair| !graph.joins(pair, &everyone));
    stretched.iter().for_each(|&pair| graph.set(pair, true));

    let mut amended = initial.to_vec();
    amended.extend(stretched.iter().map(|&pair| Crossing { at: 0.0, pair, up: true }));
    for &crossing in later {
        if let Some(index) = stretched.iter().position(|&pair| pair == crossing.pair) {
            // It is back in range.
            stretched.remove(index);
            continue;
        }
        let doubtful = if crossing.up {
            graph.set(crossing.pair, true);
            amended.push(crossing);
            std::mem::take(&mut stretched)
        } else {
            vec![crossing.pair]
        };
        for pair in doubtful {
            graph.set(pair, false);
            if graph.joins(pair, &everyone) {
                amended.push(Crossing { at: crossing.at, pair, up: false });
            } else {
                graph.set(pair, true);
                stretched.push(pair);
            }
        }
    }
    amended
}

/// The shortest links that join the hosts where they start, by Prim's method.
fn spanning_tree(tracks: &[(HostId, Track)]) -> Vec<Pair> {
    let mut outside: Vec<_> =
        tracks.iter().map(|(host, track)| (*host, track.position(0.0), f64::INFINITY, *host)).collect();
    let mut tree = Vec::new();
    while let Some(closest) = (0..outside.len()).min_by(|&a, &b| outside[a].2.total_cmp(&outside[b].2)) {
        let (host, position, _, anchor) = outside.swap_remove(closest);
        tree.extend((anchor != host).then(|| Pair::new(anchor, host)));
        for (_, other, distance, anchor) in &mut outside {
            let squared = (*other - position).dot(*other - position);
            if squared < *distance {
                (*distance, *anchor) = (squared, host);
            }
        }
    }
    tree
}
