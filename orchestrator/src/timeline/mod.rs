//! What happens to the network and when: a pure function of the scenario and its seed.
//!
//! Whoever applies a timeline knows nothing of positions or trace formats.

mod fold;
mod log;
mod reach;
mod storm;
mod survey;
mod together;

use std::time::Duration;

use caravan_core::HostId;
use fold::{Cause, Fold};
use log::Log;
pub use storm::{Blow, Storm};
pub use survey::{Lengths, Survey};
pub use together::Together;

use crate::link::{Change, Pair};
use crate::mobility::TooManyContacts;
use crate::random::{self, Use};
use crate::scenario::{Event, Scenario};

#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    log: Log,
    /// How many of its entries are the links that are up at time 0.
    initial: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    pub at: Duration,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Link(Pair, Change),
    /// It always has an effect: only a node that is down restarts, only a paused one resumes, and so on.
    Fault(HostId, Fault),
    /// These two are only to be recorded. The links' changes are entries of their own.
    Partition,
    Heal,
    /// Put off all later entries, and the end, until ssME has converged.
    AwaitConvergence,
    /// Start the scenario's command with this index.
    Command(usize),
}

/// What can happen to a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Crash,
    Restart,
    Pause,
    Resume,
    Corrupt,
}

/// The directions in which a link works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ways {
    Neither,
    From(HostId),
    Both,
}

impl Timeline {
    pub fn of(scenario: &Scenario) -> Result<Self, TooManyContacts> {
        let mut fold = Fold::new(scenario);
        let (mut moments, mut causes) =
            (reach::moments(scenario)?.into_iter().peekable(), causes(scenario).into_iter().peekable());
        while let Some(now) =
            moments.peek().map(|moment| moment.at()).into_iter().chain(causes.peek().map(|cause| cause.0)).min()
        {
            while let Some(moment) = moments.next_if(|moment| moment.at() == now) {
                fold.cross(moment);
            }
            while let Some((_, cause)) = causes.next_if(|cause| cause.0 == now) {
                fold.take(&cause);
            }
            fold.commit(now);
        }
        let initial = fold.log.iter().take_while(|entry| entry.at.is_zero() && entry.link().is_some()).count();
        Ok(Self { log: fold.log, initial })
    }

    /// The links that are up at time 0.
    pub fn initial(&self) -> Vec<(Pair, Change)> {
        self.log.iter().take(self.initial).filter_map(|entry| entry.link()).collect()
    }

    /// All that follows, in order of time. At one instant, links change before anything else happens.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + Clone {
        self.log.iter().skip(self.initial)
    }

    /// Those that are not links' changes.
    pub fn other_actions(&self) -> &[Action] {
        self.log.actions()
    }

    /// Every change to a link, with the initial links as coming up at time 0.
    pub fn link_changes(&self) -> impl Iterator<Item = (Duration, Pair, Change)> {
        self.log.iter().filter_map(|entry| entry.link().map(|(pair, change)| (entry.at, pair, change)))
    }

    /// Whether any link ever has delay, loss or a rate.
    pub fn is_shaped(&self) -> bool {
        self.link_changes().any(|(.., change)| change.shape().is_some_and(|shape| !shape.is_ideal()))
    }
}

impl Entry {
    pub fn link(&self) -> Option<(Pair, Change)> {
        if let Action::Link(pair, change) = self.action { Some((pair, change)) } else { None }
    }
}

/// All but movement, in order of time, and then as the scenario has them.
fn causes(scenario: &Scenario) -> Vec<(Duration, Cause)> {
    let mut causes: Vec<_> =
        scenario.links.iter().map(|&(pair, shape)| (Duration::ZERO, Cause::Listed(pair, shape))).collect();
    causes.extend(scenario.schedules.iter().map(|&(at, pair, up)| (at, Cause::Scheduled(pair, up))));
    for (index, (at, event)) in scenario.events.iter().enumerate() {
        if let Event::Storm(storm) = event {
            causes.extend(storm.causes(
                *at,
                scenario.hosts.count(),
                &mut random::stream(scenario.seed, Use::Storm, index),
            ));
        }
        causes.push((*at, Cause::Event(event.clone())));
    }
    causes.extend(scenario.commands.iter().enumerate().map(|(index, command)| (command.at, Cause::Command(index))));
    causes.retain(|&(at, _)| at <= scenario.duration);
    causes.sort_by_key(|&(at, _)| at);
    causes
}
