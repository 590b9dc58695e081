//! The models that choose a direction, and not a place.

use std::f64::consts::{PI, TAU};

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::{Journey, Model, TooManyLegs, anywhere, heading};
use crate::mobility::Point;

impl Model {
    /// How long it takes to reach an edge, and the axis that the edge is across.
    fn to_edge(&self, from: Point, velocity: Point) -> (f64, usize) {
        let time = |axis: usize| match velocity.0[axis] {
            0.0 => f64::INFINITY,
            speed => ((if speed > 0.0 { self.area[axis] } else { 0.0 } - from.0[axis]) / speed).max(0.0),
        };
        if time(0) <= time(1) { (time(0), 0) } else { (time(1), 1) }
    }

    /// Moves for this long, and returns for each axis whether reflections have turned it round.
    fn bounce(&self, journey: &mut Journey<'_>, mut velocity: Point, mut left: f64) -> Result<[bool; 2], TooManyLegs> {
        let mut turned = [false; 2];
        loop {
            let (here, (takes, axis)) = (journey.here(), self.to_edge(journey.here(), velocity));
            journey.go(self.inside(here + velocity * takes.min(left)), takes.min(left))?;
            if takes >= left || journey.is_over() {
                return Ok(turned);
            }
            (left, velocity.0[axis], turned[axis]) = (left - takes, -velocity.0[axis], !turned[axis]);
        }
    }

    pub(super) fn random_walk(&self, journey: &mut Journey<'_>, every: f64) -> Result<(), TooManyLegs> {
        journey.track.place(0.0, anywhere(self.area, &mut journey.rng));
        // The first leg is a part of one, so that hosts do not all turn together.
        let mut takes = every * journey.rng.random::<f64>();
        while !journey.is_over() {
            let velocity = heading(journey.rng.random_range(0.0..TAU)) * self.pace(&mut journey.rng);
            self.bounce(journey, velocity, std::mem::replace(&mut takes, every))?;
        }
        Ok(())
    }

    pub(super) fn random_direction(&self, journey: &mut Journey<'_>, pause: f64) -> Result<(), TooManyLegs> {
        journey.track.place(0.0, anywhere(self.area, &mut journey.rng));
        let mut directions = 0.0..TAU;
        while !journey.is_over() {
            let velocity = heading(journey.rng.random_range(directions)) * self.pace(&mut journey.rng);
            let (takes, axis) = self.to_edge(journey.here(), velocity);
            journey.go(self.inside(journey.here() + velocity * takes), takes)?;
            journey.time += pause;
            let inwards = axis as f64 * PI / 2.0 + if velocity.0[axis] > 0.0 { PI } else { 0.0 };
            directions = inwards - PI / 2.0..inwards + PI / 2.0;
        }
        Ok(())
    }

    /// A reflection mirrors the mean direction too. A speed below 0 counts as 0.
    pub(super) fn gauss_markov(
        &self,
        journey: &mut Journey<'_>,
        every: f64,
        alpha: f64,
        deviations: [f64; 2],
    ) -> Result<(), TooManyLegs> {
        let rng = &mut journey.rng;
        journey.track.place(0.0, anywhere(self.area, rng));
        let (speed, mut direction) = (self.pace(rng), rng.random_range(0.0..TAU));
        let mut offsets = deviations.map(|deviation| deviation * rng.sample::<f64, _>(StandardNormal));
        while !journey.is_over() {
            let turned =
                self.bounce(journey, heading(direction + offsets[1]) * (speed + offsets[0]).max(0.0), every)?;
            for (_, mirror) in turned.into_iter().zip([PI, 0.0]).filter(|&(turned, _)| turned) {
                (direction, offsets[1]) = (mirror - direction, -offsets[1]);
            }
            for (offset, deviation) in offsets.iter_mut().zip(deviations) {
                *offset = alpha * *offset
                    + (1.0 - alpha * alpha).sqrt() * deviation * journey.rng.sample::<f64, _>(StandardNormal);
            }
        }
        Ok(())
    }

    /// It never turns back. At the edge of town it chooses among the ways that there are, by their usual chances.
    pub(super) fn manhattan(&self, journey: &mut Journey<'_>, blocks: [u32; 2], turn: f64) -> Result<(), TooManyLegs> {
        let place = |crossing: [i64; 2]| {
            let [x, y] = [0, 1].map(|axis| crossing[axis] as f64 * self.area[axis] / f64::from(blocks[axis]));
            Point([x, y, 0.0])
        };
        let next = |[x, y]: [i64; 2], [east, north]: [i64; 2]| {
            Some([x + east, y + north])
                .filter(|next| (0..2).all(|axis| (0..=blocks[axis].into()).contains(&next[axis])))
        };
        let (mut ahead, mut way) = loop {
            let behind = blocks.map(|count| journey.rng.random_range(0..=count.into()));
            let way = [[1, 0], [-1, 0], [0, 1], [0, -1]][journey.rng.random_range(0..4)];
            if let Some(ahead) = next(behind, way) {
                journey.track.place(0.0, place(behind) + (place(ahead) - place(behind)) * journey.rng.random());
                break (ahead, way);
            }
        };
        while !journey.is_over() {
            let takes = (place(ahead) - journey.here()).length() / self.pace(&mut journey.rng);
            journey.go(place(ahead), takes)?;
            let [east, north] = way;
            let ways = [(way, 1.0 - turn), ([-north, east], turn / 2.0), ([north, -east], turn / 2.0)];
            let open: Vec<_> =
                ways.into_iter().filter_map(|(way, chance)| Some((next(ahead, way)?, way, chance + 1e-12))).collect();
            (ahead, way, _) =
                *open.choose_weighted(&mut journey.rng, |way| way.2).expect("every crossing has two ways");
        }
        Ok(())
    }
}
