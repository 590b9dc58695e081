//! Where the hosts have been, once every event has had its effect.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::motion::Motion;
use crate::mobility::Track;
use crate::scenario::{Event, Scenario};

pub struct Course {
    /// For each host, on a clock that stands still during `freezes`.
    pub tracks: Vec<Option<Track>>,
    pub freezes: Vec<Range<Duration>>,
}

impl Course {
    pub fn of(scenario: &Scenario) -> Self {
        let (mut motion, mut freezes) = (Motion::new(scenario, Arc::default()), Vec::new());
        for &(at, ref event) in &scenario.events {
            match *event {
                Event::Moving(moving) => freezes.extend(motion.set_moving(at, moving)),
                Event::Move(host, to, speed) => motion.turn(at, host, to, speed),
                _ => {}
            }
        }
        freezes.extend(motion.set_moving(scenario.end(), true));
        Self { tracks: motion.into_tracks(), freezes }
    }
}
