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
        if arrival > time {
            let from = self.position(time);
            self.begin(time, from, (target - from) * (arrival - time).recip());
        }
        self.place(arrival, target);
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
        self.legs.push(Leg { start, end: f64::INFINITY, from, velocity });
    }
}
