//! One host's movement, as straight legs at constant speed.

use std::ops::{Add, Mul, Sub};

/// No coordinate is larger than this many metres, which keeps squares and roots accurate to well under a millimetre.
pub const FARTHEST: f64 = 1e9;

/// A position in metres, or a velocity in metres a second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point(pub [f64; 3]);

impl Point {
    pub fn dot(self, other: Self) -> f64 {
        self.zip(other, f64::mul).0.iter().sum()
    }

    pub fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    pub(super) fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self([0, 1, 2].map(|axis| combine(self.0[axis], other.0[axis])))
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, f64::add)
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, f64::sub)
    }
}

impl Mul<f64> for Point {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0.map(|value| value * factor))
    }
}

/// Movement from `start` until `end`, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Leg {
    pub(super) start: f64,
    pub(super) end: f64,
    from: Point,
    pub(super) velocity: Point,
    /// A host that is not there has no links.
    pub(super) is_there: bool,
}

impl Leg {
    pub(super) fn position(&self, time: f64) -> Point {
        self.from + self.velocity * (time - self.start)
    }
}

/// Legs that follow each other from time 0 for ever. It is built in order of time: each step replaces whatever the
/// host was going to do from then on.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    legs: Vec<Leg>,
}

impl Track {
    pub fn resting_at(position: Point) -> Self {
        let mut track = Self { legs: Vec::new() };
        track.place(0.0, position);
        track
    }

    /// Puts the host at `position` at once, and leaves it there.
    pub fn place(&mut self, time: f64, position: Point) {
        self.begin(time, position, Point::default());
    }

    /// Moves the host in a straight line from wherever it is at `time`, to rest at `target` from `arrival` on.
    pub fn travel(&mut self, time: f64, target: Point, arrival: f64) {
        // A shorter leg is a jump, since its speed could overflow.
        if arrival - time > 1e-12 {
            let from = self.position(time);
            self.begin(time, from, (target - from) * (arrival - time).recip());
        }
        self.place(arrival, target);
    }

    /// Takes the host away, until it is next placed.
    pub fn vanish(&mut self, time: f64) {
        self.place(time, self.position(time));
        self.legs.last_mut().into_iter().for_each(|leg| leg.is_there = false);
    }

    pub fn is_there(&self, time: f64) -> bool {
        self.legs_from(time)[0].is_there
    }

    /// Whether the host is there at some time before `end`, and whether it is away at some.
    pub fn presence(&self, end: f64) -> [bool; 2] {
        [true, false].map(|there| self.legs.iter().any(|leg| leg.start < end && leg.is_there == there))
    }

    /// The same movement, with the host there or not from each of these times on. They are in order, from 0.
    pub(super) fn switched(&self, switches: impl Iterator<Item = (f64, bool)>) -> Self {
        let (mut legs, mut switches) = (Vec::new(), switches.peekable());
        while let Some((start, is_there)) = switches.next() {
            let end = switches.peek().map_or(f64::INFINITY, |next| next.0);
            legs.extend(self.between(start, end).map(|leg| Leg { is_there, ..leg }));
        }
        Self { legs }
    }

    /// The part from `start` to `end`, so many times as fast. The host then rests.
    pub fn excerpt(&self, start: f64, end: f64, speed: f64) -> Self {
        let time = |time: f64| (time - start) / speed;
        let rest = end.is_finite().then(|| {
            let last = self.legs_from(end)[0];
            Leg { start: end, end: f64::INFINITY, from: last.position(end), velocity: Point::default(), ..last }
        });
        let legs = self.between(start, end).chain(rest);
        Self {
            legs: legs
                .map(|leg| Leg { start: time(leg.start), end: time(leg.end), velocity: leg.velocity * speed, ..leg })
                .collect(),
        }
    }

    /// Both ends of each leg until `end`: the time, and the position unless the host is away.
    pub fn corners(&self, end: f64) -> impl Iterator<Item = (f64, Option<Point>)> {
        let ends = |leg: Leg| [leg.start, leg.end].map(|time| (time, leg.is_there.then(|| leg.position(time))));
        self.between(0.0, end).flat_map(ends)
    }

    pub fn shift(&mut self, by: Point) {
        self.legs.iter_mut().for_each(|leg| leg.from = leg.from + by);
    }

    fn between(&self, start: f64, end: f64) -> impl Iterator<Item = Leg> {
        let legs = self.legs_from(start).iter().take_while(move |leg| leg.start.max(start) < end);
        legs.map(move |leg| Leg {
            start: leg.start.max(start),
            end: leg.end.min(end),
            from: leg.position(leg.start.max(start)),
            ..*leg
        })
    }

    pub fn position(&self, time: f64) -> Point {
        self.legs_from(time)[0].position(time)
    }

    /// The leg in progress at `time`, and all later ones.
    pub(super) fn legs_from(&self, time: f64) -> &[Leg] {
        &self.legs[self.legs.partition_point(|leg| leg.end <= time)..]
    }

    fn begin(&mut self, start: f64, from: Point, velocity: Point) {
        self.legs.truncate(self.legs.partition_point(|leg| leg.start < start));
        if let Some(last) = self.legs.last_mut() {
            last.end = start;
        }
        self.legs.push(Leg { start, end: f64::INFINITY, from, velocity, is_there: true });
    }
}
