//! Turns everything that bears on the network, in order of time, into what changes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use caravan_core::HostId;
use rand::Rng;
use rustc_hash::FxHashMap;

use super::log::{Kind, Log, ShapeId};
use super::reach::{Moment, Ring};
use super::{Action, Fault, Status, Ways};
use crate::link::{Pair, Shape};
use crate::random::{self, Use};
use crate::scenario::{Event, Scenario};

pub(super) enum Cause {
    Listed(Pair, Shape),
    Scheduled(Pair, bool),
    Event(Event),
    /// A storm partitions the hosts, by sides that follow from this number.
    Split(u64),
    /// A storm strikes one of the links that are up just then. `draw` picks it, and names it for `Unjam`.
    Jam {
        draw: u64,
        one_way: bool,
    },
    Unjam {
        draw: u64,
    },
    Command(usize),
}

pub(super) struct Fold {
    /// The radio's shapes, the nearest first.
    steps: Vec<ShapeId>,
    /// Every link that anything bears on.
    links: FxHashMap<Pair, Link>,
    /// Each host's side, during a partition.
    sides: Option<Vec<u16>>,
    jams: HashMap<u64, Pair>,
    pub(super) hosts: Vec<Status>,
    /// What this instant's causes have touched, and what they ask for besides link changes.
    touched: Vec<Pair>,
    actions: Vec<Action>,
    pub(super) log: Log,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Link {
    /// Whether `links` has it up or down just now, if it has it at all.
    listed: Option<bool>,
    in_contact: bool,
    in_range: bool,
    /// The host whose longer range reaches the other.
    heard: Option<HostId>,
    /// How many of the radio's steps lie beyond it.
    steps_beyond: u8,
    forced: Option<Ways>,
    jammed: Option<Ways>,
    own_shape: Option<ShapeId>,
    /// What the timeline last said of it, unless that was that it is down.
    state: Option<(Ways, ShapeId)>,
}

impl Link {
    fn ways(&self) -> Ways {
        let unforced = match self.listed {
            Some(true) => Ways::Both,
            Some(false) => Ways::Neither,
            None if self.in_range || self.in_contact => Ways::Both,
            None => self.heard.map_or(Ways::Neither, Ways::From),
        };
        match self.forced.unwrap_or(unforced) {
            Ways::Both => self.jammed.unwrap_or(Ways::Both),
            fewer => fewer,
        }
    }

    /// A link that has no length, being only listed or forced, has the radio's own shape.
    fn shape(&self, steps: &[ShapeId]) -> ShapeId {
        let has_length = self.in_range || self.heard.is_some();
        self.own_shape.unwrap_or(steps[if has_length { steps.len() - 1 - usize::from(self.steps_beyond) } else { 0 }])
    }
}

impl Fold {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let mut log = Log::default();
        Self {
            steps: scenario.radios.shapes().map(|shape| log.number(shape)).collect(),
            links: FxHashMap::default(),
            sides: None,
            jams: HashMap::new(),
            hosts: vec![Status::Running; scenario.hosts.count()],
            touched: Vec::new(),
            actions: Vec::new(),
            log,
        }
    }

    pub(super) fn cross(&mut self, Moment { pair, ring, inside, .. }: Moment) {
        let (link, [lower, higher]) = (self.link(pair), pair.ends());
        match ring {
            Ring::Both => link.in_range = inside,
            Ring::Lower => link.heard = inside.then_some(lower),
            Ring::Higher => link.heard = inside.then_some(higher),
            Ring::Step(_) => link.steps_beyond = if inside { link.steps_beyond + 1 } else { link.steps_beyond - 1 },
            Ring::Listed => link.in_contact = inside,
        }
    }

    pub(super) fn take(&mut self, cause: &Cause) {
        match *cause {
            Cause::Listed(pair, shape) => {
                let own_shape = Some(self.log.number(shape));
                *self.link(pair) = Link { listed: Some(true), own_shape, ..*self.link(pair) };
            }
            Cause::Scheduled(pair, up) => self.link(pair).listed = Some(up),
            Cause::Event(Event::Force(pair, forced)) => self.link(pair).forced = forced,
            Cause::Event(Event::Shape(pair, amendment, _)) => {
                self.link(pair).own_shape = Some(self.log.number(amendment.to(self.own_shape(pair))));
            }
            Cause::Event(Event::Partition(ref sides)) => self.partition(Some(sides.clone())),
            Cause::Event(Event::Heal) => self.partition(None),
            Cause::Event(Event::Fault(fault, ref hosts)) => {
                // Hosts that are to restart while they are up crash first, all together.
                for fault in (fault == Fault::Restart).then_some(Fault::Crash).into_iter().chain([fault]) {
                    hosts.iter().for_each(|&host| self.strike(host, fault));
                }
            }
            Cause::Event(Event::Wait) => self.actions.push(Action::AwaitConvergence),
            // These act through other causes, and through movement.
            Cause::Event(Event::Storm(_) | Event::Moving(_) | Event::Move(..)) => {}
            Cause::Split(draw) => {
                let rng = &mut random::stream(draw, Use::Storm, 0);
                self.partition(Some(self.hosts.iter().map(|_| rng.random_range(0..2)).collect()));
            }
            Cause::Jam { draw, one_way } => self.jam(draw, one_way),
            Cause::Unjam { draw } => self.jams.remove(&draw).into_iter().for_each(|pair| self.link(pair).jammed = None),
            Cause::Command(index) => self.actions.push(Action::Command(index)),
        }
    }

    /// Adds the net effect of the causes taken since the last call: links that come up, links that go down, the rest.
    pub(super) fn commit(&mut self, at: Duration) {
        self.touched.sort_unstable();
        self.touched.dedup();
        let mut downs = Vec::new();
        for pair in self.touched.drain(..) {
            let Entry::Occupied(mut entry) = self.links.entry(pair) else { continue };
            let (link, [a, b]) = (entry.get_mut(), pair.ends());
            let cut = self.sides.as_ref().is_some_and(|sides| sides[a.index()] != sides[b.index()]);
            let now = Some((link.ways(), link.shape(&self.steps))).filter(|&(ways, _)| !cut && ways != Ways::Neither);
            match (std::mem::replace(&mut link.state, now), now) {
                (before, _) if before == now => {}
                (_, None) => downs.push(pair),
                (_, Some((Ways::From(from), shape))) => {
                    self.log.push_link(at, pair, if from == a { Kind::FromLower } else { Kind::FromHigher }, shape)
                }
                (Some((Ways::Both, _)), Some((_, shape))) => self.log.push_link(at, pair, Kind::Reshape, shape),
                (_, Some((_, shape))) => self.log.push_link(at, pair, Kind::Up, shape),
            }
            if *link == Link::default() {
                entry.remove();
            }
        }
        downs.into_iter().for_each(|pair| self.log.push_link(at, pair, Kind::Down, self.steps[0]));
        self.actions.drain(..).for_each(|action| self.log.push_other(at, action));
    }

    /// Puts the host outside every other's rings.
    pub(super) fn forget_distances(&mut self, host: HostId) {
        for pair in HostId::all(self.hosts.len()).map(|other| Pair::new(host, other)) {
            if let Some(link) = self.links.get_mut(&pair) {
                (link.in_range, link.heard, link.steps_beyond) = (false, None, 0);
                self.touched.push(pair);
            }
        }
    }

    pub(super) fn own_shape(&self, pair: Pair) -> Shape {
        self.log.shape(self.links.get(&pair).and_then(|link| link.own_shape).unwrap_or(self.steps[0]))
    }

    pub(super) fn links(&self) -> Vec<(Pair, Ways, Shape)> {
        let up =
            self.links.iter().filter_map(|(&pair, link)| link.state.map(|(ways, id)| (pair, ways, self.log.shape(id))));
        let mut links: Vec<_> = up.collect();
        links.sort_unstable_by_key(|&(pair, ..)| pair);
        links
    }

    fn link(&mut self, pair: Pair) -> &mut Link {
        self.touched.push(pair);
        self.links.entry(pair).or_default()
    }

    fn partition(&mut self, sides: Option<Vec<u16>>) {
        if self.sides != sides {
            self.actions.push(if sides.is_some() { Action::Partition } else { Action::Heal });
            self.touched.extend(self.links.keys());
            self.sides = sides;
        }
    }

    fn jam(&mut self, draw: u64, one_way: bool) {
        let is_up = |link: &Link| matches!(link.state, Some((Ways::Both, _))) && link.jammed.is_none();
        let mut up: Vec<_> = self.links.iter().filter(|(_, link)| is_up(link)).map(|(&pair, _)| pair).collect();
        if let Some(pair) =
            (draw >> 1).checked_rem(up.len() as u64).map(|index| *up.select_nth_unstable(index as usize).1)
        {
            self.link(pair).jammed =
                Some(if one_way { Ways::From(pair.ends()[draw as usize & 1]) } else { Ways::Neither });
            self.jams.insert(draw, pair);
        }
    }

    /// Leaves out what would do nothing.
    fn strike(&mut self, host: HostId, fault: Fault) {
        let status = self.hosts[host.index()];
        self.hosts[host.index()] = match (fault, status) {
            (Fault::Restart, _) => Status::Running,
            (_, Status::Down) | (Fault::Pause, Status::Paused) | (Fault::Resume, Status::Running) => return,
            (Fault::Crash, _) => Status::Down,
            (Fault::Pause, _) => Status::Paused,
            (Fault::Resume, _) => Status::Running,
            (Fault::Corrupt, _) => status,
        };
        self.actions.push(Action::Fault(host, fault));
    }
}
