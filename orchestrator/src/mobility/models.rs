//! Movement and layouts that are drawn from a seed.

use std::ops::RangeInclusive;

use caravan_core::HostId;
use rand::Rng;

use super::{Point, Track, contacts};
use crate::graph::Graph;
use crate::random::{self, Use};

pub const MOST_LEGS: usize = 10_000_000;

/// How many layouts are drawn in search of a connected one.
const DRAWS: usize = 200;

#[derive(Debug, thiserror::Error)]
#[error("the hosts would travel more than {MOST_LEGS} legs, which is the limit")]
pub struct TooManyLegs;

/// Each host goes straight to a random point of the area at a random speed, pauses, and goes on to another.
#[derive(Clone, Debug)]
pub struct RandomWaypoint {
    /// Width and height, in metres.
    pub area: [f64; 2],
    /// Metres a second, above 0.
    pub speed: RangeInclusive<f64>,
    /// Seconds.
    pub pause: f64,
}

impl RandomWaypoint {
    /// Each host has its own stream, so more hosts or a longer run leave the others' movement as it was.
    pub fn tracks(&self, hosts: usize, duration: f64, seed: u64) -> Result<Vec<(HostId, Track)>, TooManyLegs> {
        let mut budget = 0..MOST_LEGS;
        let track = |host: HostId| {
            let rng = &mut random::stream(seed, Use::Movement, host.index());
            let (mut track, mut time) = self.start(rng);
            while time < duration + 1.0 {
                budget.next().ok_or(TooManyLegs)?;
                let target = point(self.area, rng);
                let arrival = time + (target - track.position(time)).length() / rng.random_range(self.speed.clone());
                track.travel(time, target, arrival);
                time = arrival + self.pause;
            }
            Ok((host, track))
        };
        HostId::all(hosts).map(track).collect()
    }

    /// Starts in the model's steady state, and says when the next leg begins. A host that has been moving for ever is
    /// on any trip with a chance in proportion to how long the trip takes, and equally likely anywhere in that time.
    fn start(&self, rng: &mut impl Rng) -> (Track, f64) {
        let longest = self.area[0].hypot(self.area[1]) / self.speed.start() + self.pause;
        loop {
            let (from, to) = (point(self.area, rng), point(self.area, rng));
            let travel = (to - from).length() / rng.random_range(self.speed.clone());
            let elapsed = rng.random::<f64>() * longest;
            if elapsed <= travel + self.pause {
                let mut track = Track::resting_at(from + (to - from) * (elapsed / travel).min(1.0));
                track.travel(0.0, to, (travel - elapsed).max(0.0));
                return (track, travel + self.pause - elapsed);
            }
        }
    }
}

/// Hosts that stand still, spread evenly at random. Given a `range`, it is the first draw that is connected at that
/// range, if any is.
pub fn random_layout(hosts: usize, area: [f64; 2], range: Option<f64>, seed: u64) -> Vec<(HostId, Track)> {
    let rng = &mut random::stream(seed, Use::Movement, 0);
    let mut draw = || HostId::all(hosts).map(|host| (host, Track::resting_at(point(area, rng)))).collect::<Vec<_>>();
    let is_connected = |tracks: &Vec<_>, range| {
        let mut graph = Graph::new(hosts);
        // A layout that is too crowded to solve is refused later, with the reason.
        let Ok(contacts) = contacts(tracks, range, 1.0) else { return true };
        contacts.into_iter().for_each(|contact| graph.set(contact.pair, true));
        graph.reachable_from(HostId(0), &vec![true; hosts]).count() == hosts
    };
    let connected = (0..DRAWS).map(|_| draw()).find(|tracks| range.is_none_or(|range| is_connected(tracks, range)));
    connected.unwrap_or_else(draw)
}

fn point([width, height]: [f64; 2], rng: &mut impl Rng) -> Point {
    Point([width * rng.random::<f64>(), height * rng.random::<f64>(), 0.0])
}
