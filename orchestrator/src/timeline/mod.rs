//! What happens to the network and when: a pure function of the scenario.
//!
//! Whoever applies a timeline knows nothing of positions or trace formats.

mod survey;

use std::collections::HashMap;
use std::time::Duration;

pub use survey::Survey;

use crate::link::{Pair, Shape};
use crate::mobility::{self, TooManyContacts};
use crate::scenario::{LinkEvent, Scenario};

#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    /// The links that are up at time 0.
    pub initial: Vec<(Pair, Shape)>,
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
    /// Start the scenario's command with this index.
    Command(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Up(Shape),
    Reshape(Shape),
    Down,
}

/// One of the things that decide a link's state.
enum Cause {
    Listed(Shape),
    InRange(bool),
    Event(LinkEvent),
}

struct LinkState {
    listed: bool,
    in_range: bool,
    forced: Option<bool>,
    shape: Shape,
}

impl LinkState {
    fn apply(&mut self, cause: &Cause) {
        match *cause {
            Cause::Listed(shape) => (self.listed, self.shape) = (true, shape),
            Cause::InRange(in_range) => self.in_range = in_range,
            Cause::Event(LinkEvent::Force(forced)) => self.forced = forced,
            Cause::Event(LinkEvent::Shape(shape)) => self.shape = shape,
        }
    }

    /// The link's shape, if it is up.
    fn live(&self) -> Option<Shape> {
        self.forced.unwrap_or(self.listed || self.in_range).then_some(self.shape)
    }
}

impl Timeline {
    pub fn of(scenario: &Scenario) -> Result<Self, TooManyContacts> {
        let mut timeline = Self { initial: Vec::new(), entries: Vec::new() };
        let mut links: HashMap<Pair, LinkState> = HashMap::new();
        for together in causes(scenario)?.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (at, pair, _) = together[0];
            let unlinked = LinkState { listed: false, in_range: false, forced: None, shape: scenario.radio };
            let link = links.entry(pair).or_insert(unlinked);
            let before = link.live();
            together.iter().for_each(|(_, _, cause)| link.apply(cause));
            let change = match (before, link.live()) {
                (None, Some(shape)) if at.is_zero() => {
                    timeline.initial.push((pair, shape));
                    continue;
                }
                (None, Some(shape)) => Change::Up(shape),
                (Some(old), Some(new)) if old != new => Change::Reshape(new),
                (Some(_), None) => Change::Down,
                _ => continue,
            };
            timeline.entries.push(Entry { at, action: Action::Link(pair, change) });
        }
        let commands = scenario.commands.iter().enumerate();
        timeline
            .entries
            .extend(commands.map(|(index, command)| Entry { at: command.at, action: Action::Command(index) }));
        timeline.entries.sort_by_key(|entry| entry.at);
        Ok(timeline)
    }

    /// Every change to a link, with the initial links as coming up at time 0.
    pub fn link_changes(&self) -> impl Iterator<Item = (Duration, Pair, Change)> {
        let initial = self.initial.iter().map(|&(pair, shape)| (Duration::ZERO, pair, Change::Up(shape)));
        initial.chain(self.entries.iter().filter_map(|entry| match entry.action {
            Action::Link(pair, change) => Some((entry.at, pair, change)),
            Action::Command(_) => None,
        }))
    }

    /// Whether any link ever has delay, loss or a rate.
    pub fn is_shaped(&self) -> bool {
        self.link_changes()
            .any(|(.., change)| matches!(change, Change::Up(shape) | Change::Reshape(shape) if !shape.is_ideal()))
    }
}

/// In order of time and then of pair; after that, in the scenario's order.
fn causes(scenario: &Scenario) -> Result<Vec<(Duration, Pair, Cause)>, TooManyContacts> {
    let mut causes: Vec<_> =
        scenario.links.iter().map(|&(pair, shape)| (Duration::ZERO, pair, Cause::Listed(shape))).collect();
    // Solving a little past the end tells a contact that ends just then from one that is only cut off.
    let horizon = scenario.duration.as_secs_f64() + 1e-3;
    for contact in mobility::contacts(&scenario.tracks, scenario.range.0, horizon)? {
        let edges = [(contact.during.start, true), (contact.during.end, false)];
        causes.extend(edges.map(|(at, up)| (Duration::from_secs_f64(at), contact.pair, Cause::InRange(up))));
    }
    causes.extend(scenario.events.iter().map(|&(at, pair, event)| (at, pair, Cause::Event(event))));
    causes.retain(|&(at, ..)| at <= scenario.duration);
    causes.sort_by_key(|&(at, pair, _)| (at, pair));
    Ok(causes)
}
