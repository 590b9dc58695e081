//! A timeline's entries, in 16 bytes each, since there may be tens of millions.

use std::collections::HashMap;
use std::time::Duration;

use caravan_core::HostId;

use super::{Action, Entry};
use crate::link::{Change, Pair, Shape};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Log {
    entries: Vec<Packed>,
    shapes: Vec<Shape>,
    numbers: HashMap<(Duration, Duration, u64, Option<u64>), ShapeId>,
    actions: Vec<Action>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ShapeId(u32);

/// What a link has become. A one-way link is from its lower end, or from its higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Up,
    Reshape,
    FromLower,
    FromHigher,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Packed {
    nanoseconds: u64,
    pair: Pair,
    /// Three bits for a [`Kind`] or for [`OTHER`], and above them the number of its shape or of its action.
    what: u32,
}

const KINDS: [Kind; 5] = [Kind::Up, Kind::Reshape, Kind::FromLower, Kind::FromHigher, Kind::Down];
const OTHER: u32 = 7;

impl Log {
    /// Equal shapes get the same one.
    pub(super) fn number(&mut self, shape: Shape) -> ShapeId {
        *self.numbers.entry((shape.delay, shape.jitter, shape.loss.to_bits(), shape.rate)).or_insert_with(|| {
            self.shapes.push(shape);
            ShapeId(self.shapes.len() as u32 - 1)
        })
    }

    pub(super) fn push_link(&mut self, at: Duration, pair: Pair, kind: Kind, shape: ShapeId) {
        self.entries.push(Packed { nanoseconds: at.as_nanos() as u64, pair, what: shape.0 << 3 | kind as u32 });
    }

    pub(super) fn push_other(&mut self, at: Duration, action: Action) {
        let what = (self.actions.len() as u32) << 3 | OTHER;
        self.entries.push(Packed { nanoseconds: at.as_nanos() as u64, pair: Pair::new(HostId(0), HostId(1)), what });
        self.actions.push(action);
    }

    pub(super) fn shape(&self, shape: ShapeId) -> Shape {
        self.shapes[shape.0 as usize]
    }

    /// Leaves it with no entries.
    pub(super) fn take(&mut self) -> Vec<Entry> {
        let entries = self.iter().collect();
        self.entries.clear();
        self.actions.clear();
        entries
    }

    pub(super) fn actions(&self) -> &[Action] {
        &self.actions
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Entry> + Clone {
        self.entries.iter().map(|&Packed { nanoseconds, pair, what }| {
            let (number, [lower, higher]) = (what as usize >> 3, pair.ends());
            let change = KINDS.get(what as usize & 7).map(|kind| match (kind, self.shapes[number]) {
                (Kind::Up, shape) => Change::Up(shape),
                (Kind::Reshape, shape) => Change::Reshape(shape),
                (Kind::FromLower, shape) => Change::OneWay(lower, shape),
                (Kind::FromHigher, shape) => Change::OneWay(higher, shape),
                (Kind::Down, _) => Change::Down,
            });
            Entry {
                at: Duration::from_nanos(nanoseconds),
                action: change.map_or_else(|| self.actions[number], |change| Action::Link(pair, change)),
            }
        })
    }
}
