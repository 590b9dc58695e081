//! The hosts' movement as it is played: frozen, resumed, and changed by `move` events.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use caravan_core::HostId;

use super::reach::{self, Moment, Ring};
use crate::mobility::{Point, Track};
use crate::scenario::Scenario;

pub(super) struct Motion {
    /// What the scenario's `mobility` gives, and how much of it is past.
    planned: Arc<Vec<Moment>>,
    passed: usize,
    /// The hosts that have left their paths. Their moments are in `replanned`, in order.
    strays: Vec<bool>,
    replanned: VecDeque<Moment>,
    tracks: Vec<Option<Track>>,
    /// How far the clock of movement is behind the run's, and since when it has stood still.
    lost: Duration,
    frozen_since: Option<Duration>,
}

impl Motion {
    pub(super) fn new(scenario: &Scenario, planned: Arc<Vec<Moment>>) -> Self {
        let mut tracks = vec![None; scenario.hosts.count()];
        scenario.tracks.iter().for_each(|(host, track)| tracks[host.index()] = Some(track.clone()));
        let strays = vec![false; tracks.len()];
        Self {
            planned,
            passed: 0,
            strays,
            replanned: VecDeque::new(),
            tracks,
            lost: Duration::ZERO,
            frozen_since: None,
        }
    }

    /// When there may next be a moment to take, on the run's clock.
    pub(super) fn next_time(&self) -> Option<Duration> {
        let next = self.planned.get(self.passed).into_iter().chain(self.replanned.front()).map(Moment::at).min()?;
        self.frozen_since.is_none().then_some(next + self.lost)
    }

    /// A moment that has come by `now`.
    pub(super) fn take(&mut self, now: Duration) -> Option<Moment> {
        let now = self.clock(now);
        while let Some(&moment) = self.planned.get(self.passed).filter(|moment| moment.at() <= now) {
            self.passed += 1;
            if moment.ring == Ring::Listed || !moment.pair.ends().iter().any(|host| self.strays[host.index()]) {
                return Some(moment);
            }
        }
        self.replanned.pop_front_if(|moment| moment.at() <= now)
    }

    /// Returns the freeze that this ends, if any.
    pub(super) fn set_moving(&mut self, now: Duration, moving: bool) -> Option<Range<Duration>> {
        if !moving {
            self.frozen_since.get_or_insert(now);
            return None;
        }
        let since = self.frozen_since.take()?;
        self.lost += now.saturating_sub(since);
        Some(since..now)
    }

    /// Changes only its track. A host that has no position yet is put there at once.
    pub(super) fn turn(&mut self, now: Duration, host: HostId, to: Point, speed: Option<f64>) {
        let time = self.clock(now).as_secs_f64();
        let track = self.tracks[host.index()].get_or_insert_with(|| Track::resting_at(to));
        let takes = speed.map_or(0.0, |speed| (to - track.position(time)).length() / speed);
        track.travel(time, to, time + takes);
    }

    /// Its later moments start from outside every ring.
    pub(super) fn send(&mut self, now: Duration, host: HostId, to: Point, speed: Option<f64>, scenario: &Scenario) {
        self.turn(now, host, to, speed);
        let now = self.clock(now);
        self.strays[host.index()] = true;
        self.replanned.retain(|moment| !moment.pair.ends().contains(&host));
        self.replanned.extend(reach::moments_of(host, &self.tracks, scenario, now));
        self.replanned.make_contiguous().sort_by_key(Moment::at);
    }

    pub(super) fn position(&self, now: Duration, host: HostId) -> Option<Point> {
        let time = self.clock(now).as_secs_f64();
        self.tracks[host.index()].as_ref().filter(|track| track.is_there(time)).map(|track| track.position(time))
    }

    pub(super) fn into_tracks(self) -> Vec<Option<Track>> {
        self.tracks
    }

    fn clock(&self, now: Duration) -> Duration {
        self.frozen_since.unwrap_or(now) - self.lost
    }
}
