//! Hosts that stand still.

use std::f64::consts::{PI, TAU};

use caravan_core::HostId;

use super::{anywhere, heading};
use crate::graph::Graph;
use crate::mobility::{Point, Track, contacts};
use crate::random::{self, Use};

/// How many layouts are drawn in search of a connected one.
const DRAWS: usize = 200;

#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Line,
    Ring,
    /// So many to a row.
    Grid(usize),
    /// On a circle that is one spacing across.
    Complete,
}

impl Layout {
    /// Neighbours are `spacing` apart.
    pub fn tracks(self, hosts: &[HostId], spacing: f64) -> Vec<(HostId, Track)> {
        let count = hosts.len() as f64;
        let place = |at: usize| match self {
            Self::Line => Point([at as f64, 0.0, 0.0]),
            Self::Grid(columns) => Point([(at % columns) as f64, (at / columns) as f64, 0.0]),
            Self::Ring => heading(TAU * at as f64 / count) * (0.5 / (PI / count.max(2.0)).sin()),
            Self::Complete => heading(TAU * at as f64 / count) * 0.5,
        };
        hosts.iter().enumerate().map(|(at, &host)| (host, Track::resting_at(place(at) * spacing))).collect()
    }
}

/// Spread evenly at random. Given a `range`, it is the first draw that is connected at that range, if any is.
pub fn random_layout(hosts: &[HostId], area: [f64; 2], range: Option<f64>, seed: u64) -> Vec<(HostId, Track)> {
    let (Some(&first), Some(all)) = (hosts.first(), hosts.iter().map(|host| host.index() + 1).max()) else {
        return Vec::new();
    };
    let rng = &mut random::stream(seed, Use::Movement, first.index());
    let mut draw = || hosts.iter().map(|&host| (host, Track::resting_at(anywhere(area, rng)))).collect::<Vec<_>>();
    let is_connected = |tracks: &Vec<_>, range| {
        let mut graph = Graph::new(all);
        // A layout that is too crowded to solve is refused later, with the reason.
        let Ok(contacts) = contacts(tracks, range, 1.0) else { return true };
        contacts.into_iter().for_each(|contact| graph.set(contact.pair, true));
        graph.reachable_from(first, &vec![true; all]).count() == hosts.len()
    };
    let connected = (0..DRAWS).map(|_| draw()).find(|tracks| range.is_none_or(|range| is_connected(tracks, range)));
    connected.unwrap_or_else(draw)
}
