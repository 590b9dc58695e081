//! Plays a scenario an instant at a time. A timeline is all that it gives when nothing is added on the way.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use caravan_core::HostId;

use super::fold::{Cause, Fold};
use super::log::Log;
use super::motion::Motion;
use super::reach::Moment;
use super::{Entry, Status, Ways};
use crate::link::{Pair, Shape};
use crate::mobility::Point;
use crate::random::{self, Use};
use crate::scenario::{Event, Scenario};

pub struct Player<'a> {
    scenario: &'a Scenario,
    fold: Fold,
    motion: Motion,
    /// All but movement, in order of time, and then as the scenario has them.
    causes: VecDeque<(Duration, Cause)>,
}

impl<'a> Player<'a> {
    pub(super) fn new(scenario: &'a Scenario, moments: Arc<Vec<Moment>>) -> Self {
        let listed = scenario.links.iter().map(|&(pair, shape)| (Duration::ZERO, Cause::Listed(pair, shape)));
        let scheduled = scenario.schedules.iter().map(|&(at, pair, up)| (at, Cause::Scheduled(pair, up)));
        let (fold, motion) = (Fold::new(scenario), Motion::new(scenario, moments));
        let mut player = Self { scenario, fold, motion, causes: listed.chain(scheduled).collect() };
        scenario.events.iter().for_each(|(at, event)| player.queue(*at, event.clone()));
        let commands = scenario.commands.iter().enumerate();
        player.causes.extend(commands.map(|(index, command)| (command.at, Cause::Command(index))));
        player.causes.make_contiguous().sort_by_key(|&(at, _)| at);
        player
    }

    /// The next instant at which something may happen.
    pub fn next_time(&self) -> Option<Duration> {
        self.motion.next_time().into_iter().chain(self.causes.front().map(|&(at, _)| at)).min()
    }

    /// Plays the next instant, if it is not after `limit`, and says whether it did.
    pub fn step(&mut self, limit: Duration) -> bool {
        let Some(now) = self.next_time().filter(|&next| next <= limit.min(self.scenario.end())) else { return false };
        loop {
            while let Some(moment) = self.motion.take(now) {
                self.fold.cross(moment);
            }
            match self.causes.pop_front_if(|(at, _)| *at == now) {
                Some((_, Cause::Event(Event::Moving(moving)))) => _ = self.motion.set_moving(now, moving),
                Some((_, Cause::Event(Event::Move(host, to, speed)))) => {
                    self.fold.forget_distances(host);
                    self.motion.send(now, host, to, speed, self.scenario);
                }
                Some((_, cause)) => self.fold.take(&cause),
                None => break,
            }
        }
        self.fold.commit(now);
        true
    }

    /// What the instants played since the last call have brought.
    pub fn take(&mut self) -> Vec<Entry> {
        self.fold.log.take()
    }

    /// Adds an event, which must come after every instant that has been played.
    pub fn add(&mut self, at: Duration, event: Event) {
        if matches!(event, Event::Storm(_)) {
            self.queue(at, event);
            self.causes.make_contiguous().sort_by_key(|&(at, _)| at);
        } else {
            self.causes.insert(self.causes.partition_point(|&(other, _)| other <= at), (at, Cause::Event(event)));
        }
    }

    /// The links that are up, in order.
    pub fn links(&self) -> Vec<(Pair, Ways, Shape)> {
        self.fold.links()
    }

    /// What a `shape` event would amend.
    pub fn shape_of(&self, pair: Pair) -> Shape {
        self.fold.own_shape(pair)
    }

    pub fn status(&self, host: HostId) -> Status {
        self.fold.hosts[host.index()]
    }

    pub fn position(&self, now: Duration, host: HostId) -> Option<Point> {
        self.motion.position(now, host)
    }

    pub(super) fn into_log(self) -> Log {
        self.fold.log
    }

    fn queue(&mut self, at: Duration, event: Event) {
        if let Event::Storm(storm) = &event {
            let rng = &mut random::stream(self.scenario.seed, Use::Storm, storm.number);
            self.causes.extend(storm.causes(at, self.scenario.hosts.count(), rng));
        }
        self.causes.push_back((at, Cause::Event(event)));
    }
}
