//! Random waypoint, and the groups that follow it.

use std::f64::consts::TAU;

use rand::Rng;

use super::{Journey, Model, TooManyLegs, anywhere, heading};
use crate::mobility::Track;

impl Model {
    /// It starts in its steady state. A host that has been moving for ever is on any trip with a chance in proportion
    /// to how long the trip takes, and equally likely anywhere in that time.
    pub(super) fn random_waypoint(&self, journey: &mut Journey<'_>, pause: f64) -> Result<(), TooManyLegs> {
        let (longest, rng) = (self.area[0].hypot(self.area[1]) / self.speed.start() + pause, &mut journey.rng);
        loop {
            let (from, to) = (anywhere(self.area, rng), anywhere(self.area, rng));
            let (travel, elapsed) = ((to - from).length() / self.pace(rng), rng.random::<f64>() * longest);
            if elapsed <= travel + pause {
                journey.track = Track::resting_at(from + (to - from) * (elapsed / travel).min(1.0));
                journey.track.travel(0.0, to, (travel - elapsed).max(0.0));
                journey.time = travel + pause - elapsed;
                break;
            }
        }
        while !journey.is_over() {
            let target = anywhere(self.area, &mut journey.rng);
            let takes = (target - journey.here()).length() / self.pace(&mut journey.rng);
            journey.go(target, takes)?;
            journey.time += pause;
        }
        Ok(())
    }

    /// It also turns when the leader does, so that it is within the radius all the time.
    pub(super) fn follow(
        &self,
        journey: &mut Journey<'_>,
        leader: &Track,
        radius: f64,
        every: f64,
    ) -> Result<(), TooManyLegs> {
        let offset = |rng: &mut rand_chacha::ChaCha8Rng| {
            heading(rng.random_range(0.0..TAU)) * (radius * rng.random::<f64>().sqrt())
        };
        let mut from = offset(&mut journey.rng);
        journey.track.place(0.0, self.inside(leader.position(0.0) + from));
        while !journey.is_over() {
            let (start, to) = (journey.time, offset(&mut journey.rng));
            let turns = leader.legs_from(start).iter().map(|leg| leg.end).take_while(|&turn| turn < start + every);
            for time in turns.chain([start + every]) {
                journey.go(
                    self.inside(leader.position(time) + from + (to - from) * ((time - start) / every)),
                    (time - journey.time).max(0.0),
                )?;
            }
            from = to;
        }
        Ok(())
    }
}
