//! Turns everything that bears on the network, in order of time, into what changes.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use caravan_core::HostId;
use rand::Rng;

use super::{Action, Entry, Fault, Ways};
use crate::link::{Change, Pair, Shape};
use crate::random::{self, Use};
use crate::scenario::Event;

pub(super) enum Cause {
    Listed(Pair, Shape),
    InRange(Pair, bool),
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
    radio: Shape,
    /// Every link that is up, or that anything but range bears on.
    links: BTreeMap<Pair, Link>,
    /// Each host's side, during a partition.
    sides: Option<Vec<u16>>,
    jams: HashMap<u64, Pair>,
    nodes: Vec<Node>,
    /// What this instant's causes have touched, and what they ask for besides link changes.
    touched: Vec<Pair>,
    actions: Vec<Action>,
    pub(super) entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq)]
struct Link {
    listed: bool,
    in_range: bool,
    forced: Option<Ways>,
    jammed: Option<Ways>,
    shape: Shape,
    /// What the timeline last said of it.
    state: (Ways, Shape),
}

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Running,
    Paused,
    Down,
}

impl Link {
    fn unlinked(shape: Shape) -> Self {
        Self { listed: false, in_range: false, forced: None, jammed: None, shape, state: (Ways::Neither, shape) }
    }

    fn ways(&self) -> Ways {
        match self.forced.unwrap_or(if self.listed || self.in_range { Ways::Both } else { Ways::Neither }) {
            Ways::Both => self.jammed.unwrap_or(Ways::Both),
            fewer => fewer,
        }
    }
}

impl Fold {
    pub(super) fn new(hosts: usize, radio: Shape) -> Self {
        Self {
            radio,
            links: BTreeMap::new(),
            sides: None,
            jams: HashMap::new(),
            nodes: vec![Node::Running; hosts],
            touched: Vec::new(),
            actions: Vec::new(),
            entries: Vec::new(),
        }
    }

    pub(super) fn take(&mut self, cause: &Cause) {
        match *cause {
            Cause::Listed(pair, shape) => *self.link(pair) = Link { listed: true, shape, ..*self.link(pair) },
            Cause::InRange(pair, in_range) => self.link(pair).in_range = in_range,
            Cause::Event(Event::Force(pair, forced)) => self.link(pair).forced = forced,
            Cause::Event(Event::Shape(pair, shape)) => self.link(pair).shape = shape,
            Cause::Event(Event::Partition(ref sides)) => self.partition(Some(sides.clone())),
            Cause::Event(Event::Heal) => self.partition(None),
            Cause::Event(Event::Fault(fault, ref hosts)) => hosts.iter().for_each(|&host| self.strike(host, fault)),
            Cause::Event(Event::Wait) => self.actions.push(Action::AwaitConvergence),
            // These have been turned into other causes.
            Cause::Event(Event::Storm(_) | Event::Moving(_)) => {}
            Cause::Split(draw) => {
                let rng = &mut random::stream(draw, Use::Storm, 0);
                self.partition(Some(self.nodes.iter().map(|_| rng.random_range(0..2)).collect()));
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
        let first = self.entries.len();
        for pair in self.touched.drain(..) {
            let link = self.links.get_mut(&pair).expect("touched links exist");
            let [a, b] = pair.ends();
            let cut = self.sides.as_ref().is_some_and(|sides| sides[a.index()] != sides[b.index()]);
            let now = (if cut { Ways::Neither } else { link.ways() }, link.shape);
            let change = match (std::mem::replace(&mut link.state, now), now) {
                (before, _) if before == now => None,
                ((Ways::Neither, _), (Ways::Neither, _)) => None,
                (_, (Ways::Neither, _)) => Some(Change::Down),
                (_, (Ways::From(from), shape)) => Some(Change::OneWay(from, shape)),
                ((Ways::Both, _), (Ways::Both, shape)) => Some(Change::Reshape(shape)),
                (_, (Ways::Both, shape)) => Some(Change::Up(shape)),
            };
            self.entries.extend(change.map(|change| Entry { at, action: Action::Link(pair, change) }));
            if *link == Link::unlinked(self.radio) {
                self.links.remove(&pair);
            }
        }
        self.entries[first..].sort_by_key(|entry| matches!(entry.action, Action::Link(_, Change::Down)));
        self.entries.extend(self.actions.drain(..).map(|action| Entry { at, action }));
    }

    fn link(&mut self, pair: Pair) -> &mut Link {
        self.touched.push(pair);
        self.links.entry(pair).or_insert(Link::unlinked(self.radio))
    }

    fn partition(&mut self, sides: Option<Vec<u16>>) {
        if self.sides != sides {
            self.actions.push(if sides.is_some() { Action::Partition } else { Action::Heal });
            self.touched.extend(self.links.keys());
            self.sides = sides;
        }
    }

    fn jam(&mut self, draw: u64, one_way: bool) {
        let up = || self.links.iter().filter(|(_, link)| link.state.0 == Ways::Both && link.jammed.is_none());
        let chosen = (draw >> 1).checked_rem(up().count() as u64).and_then(|index| up().nth(index as usize));
        if let Some((&pair, _)) = chosen {
            self.link(pair).jammed =
                Some(if one_way { Ways::From(pair.ends()[draw as usize & 1]) } else { Ways::Neither });
            self.jams.insert(draw, pair);
        }
    }

    /// Leaves out what would do nothing, and crashes a node that is to restart while it is up.
    fn strike(&mut self, host: HostId, fault: Fault) {
        let node = self.nodes[host.index()];
        self.nodes[host.index()] = match (fault, node) {
            (Fault::Restart, _) => {
                self.strike(host, Fault::Crash);
                Node::Running
            }
            (_, Node::Down) | (Fault::Pause, Node::Paused) | (Fault::Resume, Node::Running) => return,
            (Fault::Crash, _) => Node::Down,
            (Fault::Pause, _) => Node::Paused,
            (Fault::Resume, _) => Node::Running,
            (Fault::Corrupt, _) => node,
        };
        self.actions.push(Action::Fault(host, fault));
    }
}
