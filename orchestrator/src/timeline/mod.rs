//! What happens to the network and when: a pure function of the scenario and its seed.
//!
//! Whoever applies a timeline knows nothing of positions or trace formats.

mod fold;
mod storm;
mod survey;

use std::time::Duration;

use caravan_core::HostId;
use fold::{Cause, Fold};
pub use storm::{Blow, Storm};
pub use survey::Survey;

use crate::link::{Change, Pair};
use crate::mobility::{self, TooManyContacts};
use crate::random::{self, Use};
use crate::scenario::{Event, Scenario};

#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    /// The links that are up at time 0.
    pub initial: Vec<(Pair, Change)>,
    /// In order of time. At one instant, links change before anything else happens.
    pub entries: Vec<Entry>,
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
        let mut fold = Fold::new(scenario.hosts.count(), scenario.radio);
        for together in causes(scenario)?.chunk_by(|a, b| a.0 == b.0) {
            together.iter().for_each(|(_, cause)| fold.take(cause));
            fold.commit(together[0].0);
        }
        let mut entries = fold.entries;
        let initial: Vec<_> = entries.iter().take_while(|entry| entry.at.is_zero()).map_while(Entry::link).collect();
        entries.drain(..initial.len());
        Ok(Self { initial, entries })
    }

    /// Every change to a link, with the initial links as coming up at time 0.
    pub fn link_changes(&self) -> impl Iterator<Item = (Duration, Pair, Change)> {
        let later = self.entries.iter().filter_map(|entry| entry.link().map(|(pair, change)| (entry.at, pair, change)));
        self.initial.iter().map(|&(pair, change)| (Duration::ZERO, pair, change)).chain(later)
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

/// In order of time, and then as the scenario has them.
fn causes(scenario: &Scenario) -> Result<Vec<(Duration, Cause)>, TooManyContacts> {
    let mut causes: Vec<_> =
        scenario.links.iter().map(|&(pair, shape)| (Duration::ZERO, Cause::Listed(pair, shape))).collect();

    // Solving a little past the end tells a contact that ends just then from one that is only cut off.
    let horizon = scenario.duration.as_secs_f64() + 1e-3;
    let mut crossings = mobility::crossings(mobility::contacts(&scenario.tracks, scenario.range.0, horizon)?);
    if scenario.keep_connected {
        crossings = mobility::keep_connected(&crossings, &scenario.tracks, scenario.hosts.count());
    }
    let (mut freezes, mut frozen) = (freezes(scenario).into_iter().peekable(), Duration::ZERO);
    for crossing in crossings {
        let moved = Duration::from_secs_f64(crossing.at);
        while let Some((_, length)) = freezes.next_if(|&(start, _)| start < moved + frozen) {
            frozen += length;
        }
        causes.push((moved + frozen, Cause::InRange(crossing.pair, crossing.up)));
    }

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
    Ok(causes)
}

/// When the hosts stop moving, and for how long. They then go on from where they were.
fn freezes(scenario: &Scenario) -> Vec<(Duration, Duration)> {
    let (mut freezes, mut since) = (Vec::new(), None);
    for (at, event) in &scenario.events {
        match event {
            Event::Moving(false) => since = since.or(Some(*at)),
            Event::Moving(true) => freezes.extend(since.take().map(|since| (since, *at - since))),
            _ => {}
        }
    }
    freezes.extend(since.map(|since| (since, scenario.duration)));
    freezes
}
