//! Movement and layouts that are drawn from a seed. Lengths are in metres, and times in seconds.

mod layouts;
mod roaming;
mod waypoint;

use std::ops::RangeInclusive;

use caravan_core::HostId;
pub use layouts::{Layout, random_layout};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{Point, Track};
use crate::random::{self, Use};

pub const MOST_LEGS: usize = 10_000_000;

#[derive(Debug, thiserror::Error)]
#[error("the hosts would travel more than {MOST_LEGS} legs, which is the limit")]
pub struct TooManyLegs;

#[derive(Clone, Debug)]
pub struct Model {
    /// Width and height.
    pub area: [f64; 2],
    /// Above 0. Each leg's is drawn evenly from it.
    pub speed: RangeInclusive<f64>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// Straight to a random point, and then a pause.
    RandomWaypoint { pause: f64 },
    /// A new direction and speed `every` so often, with reflection at the edges.
    RandomWalk { every: f64 },
    /// Straight to an edge, and then a pause.
    RandomDirection { pause: f64 },
    /// Speed and direction keep `alpha` of their last values' offsets from their means. `deviation` and `turn` are
    /// their standard deviations, the second in radians.
    GaussMarkov { every: f64, alpha: f64, deviation: f64, turn: f64 },
    /// Along the streets between so many blocks, with this chance of turning at a crossing.
    Manhattan { blocks: [u32; 2], turn: f64 },
    /// Groups of `size` follow a point that moves by random waypoint. `every` so often, each member heads for another
    /// place within `radius` of it.
    ReferencePoint { pause: f64, size: usize, radius: f64, every: f64 },
}

/// One host's track in the making.
struct Journey<'a> {
    track: Track,
    time: f64,
    until: f64,
    rng: ChaCha8Rng,
    /// How many more legs all hosts may have.
    budget: &'a mut usize,
}

impl Journey<'_> {
    fn is_over(&self) -> bool {
        self.time >= self.until
    }

    fn here(&self) -> Point {
        self.track.position(self.time)
    }

    fn go(&mut self, target: Point, takes: f64) -> Result<(), TooManyLegs> {
        *self.budget = self.budget.checked_sub(1).ok_or(TooManyLegs)?;
        self.track.travel(self.time, target, self.time + takes);
        self.time += takes;
        Ok(())
    }
}

impl Model {
    /// Each host has its own stream, so more hosts or a longer run leave the others' movement as it was. `budget` is
    /// what is left of [`MOST_LEGS`].
    pub fn tracks(
        &self,
        hosts: &[HostId],
        duration: f64,
        seed: u64,
        budget: &mut usize,
    ) -> Result<Vec<(HostId, Track)>, TooManyLegs> {
        let (mut tracks, mut leader) = (Vec::new(), Track::resting_at(Point::default()));
        for (place, &host) in hosts.iter().enumerate() {
            let rng = random::stream(seed, Use::Movement, host.index());
            let mut journey =
                Journey { track: Track::resting_at(Point::default()), time: 0.0, until: duration + 1.0, rng, budget };
            match self.kind {
                Kind::RandomWaypoint { pause } => self.random_waypoint(&mut journey, pause),
                Kind::RandomWalk { every } => self.random_walk(&mut journey, every),
                Kind::RandomDirection { pause } => self.random_direction(&mut journey, pause),
                Kind::GaussMarkov { every, alpha, deviation, turn } => {
                    self.gauss_markov(&mut journey, every, alpha, [deviation, turn])
                }
                Kind::Manhattan { blocks, turn } => self.manhattan(&mut journey, blocks, turn),
                Kind::ReferencePoint { pause, size, radius, every } => {
                    if place % size == 0 {
                        let rng = random::stream(seed, Use::Leaders, host.index());
                        let mut own =
                            Journey { track: leader, time: 0.0, until: journey.until, rng, budget: journey.budget };
                        self.random_waypoint(&mut own, pause)?;
                        leader = own.track;
                    }
                    self.follow(&mut journey, &leader, radius, every)
                }
            }?;
            tracks.push((host, journey.track));
        }
        Ok(tracks)
    }

    fn pace(&self, rng: &mut impl Rng) -> f64 {
        rng.random_range(self.speed.clone())
    }

    fn inside(&self, point: Point) -> Point {
        point.zip(Point([self.area[0], self.area[1], 0.0]), |value, most| value.clamp(0.0, most))
    }
}

fn anywhere([width, height]: [f64; 2], rng: &mut impl Rng) -> Point {
    Point([width * rng.random::<f64>(), height * rng.random::<f64>(), 0.0])
}

fn heading(angle: f64) -> Point {
    Point([angle.cos(), angle.sin(), 0.0])
}
