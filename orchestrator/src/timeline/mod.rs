//! What happens to the network and when: a pure function of the scenario and its seed.
//!
//! Whoever applies a timeline knows nothing of positions or trace formats.

mod course;
mod fold;
mod log;
mod motion;
mod player;
mod reach;
mod storm;
mod survey;
mod together;

use std::sync::Arc;
use std::time::Duration;

use caravan_core::HostId;
pub use course::Course;
use log::Log;
pub use player::Player;
use reach::Moment;
use serde::{Deserialize, Serialize};
pub use storm::{Blow, Storm};
pub use survey::{Lengths, Survey};
pub use together::Together;

use crate::link::{Change, Pair};
use crate::mobility::TooManyContacts;
use crate::scenario::Scenario;

#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    log: Log,
    /// How many of its entries are the links that are up at time 0.
    initial: usize,
    /// Kept so that playing it again need not solve the movement again.
    moments: Arc<Vec<Moment>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    pub at: Duration,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Link(Pair, Change),
    /// It always has an effect: only a host that is down restarts, only a paused one resumes, and so on.
    Fault(HostId, Fault),
    /// These two are only to be recorded. The links' changes are entries of their own.
    Partition,
    Heal,
    /// Put off all later entries, and the end, until ssME has converged.
    AwaitConvergence,
    /// Start the scenario's command with this index.
    Command(usize),
}

/// What can happen to a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Crash,
    Restart,
    Pause,
    Resume,
    Corrupt,
}

/// What its faults have left a host as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Paused,
    Down,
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
        let moments = Arc::new(reach::moments(scenario)?);
        let mut player = Player::new(scenario, Arc::clone(&moments));
        while player.step(scenario.duration) {}
        let log = player.into_log();
        let initial = log.iter().take_while(|entry| entry.at.is_zero() && entry.link().is_some()).count();
        Ok(Self { log, initial, moments })
    }

    /// A player that gives the same entries, the initial links among them, and to which events can be added.
    pub fn into_player(self, scenario: &Scenario) -> Player<'_> {
        Player::new(scenario, self.moments)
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
