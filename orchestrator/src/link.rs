//! What a link does to the frames that cross it. The model follows netem's, so that every medium behaves alike.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::time::Duration;

use caravan_core::HostId;
use rand::Rng;

/// Frames that may wait for a link of limited rate, beyond those that are only waiting out its delay.
const QUEUE: u32 = 100;
/// The most frames that any link holds.
const MOST_FRAMES: u32 = 100_000;
const SMALLEST_FRAME: f64 = 64.0;

/// Two different hosts, the lower id first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pair(HostId, HostId);

impl Pair {
    pub fn new(a: HostId, b: HostId) -> Self {
        Self(a.min(b), a.max(b))
    }

    pub fn ends(self) -> [HostId; 2] {
        [self.0, self.1]
    }

    /// Each direction, as (from, to).
    pub fn directions(self) -> [(HostId, HostId); 2] {
        [(self.0, self.1), (self.1, self.0)]
    }
}

/// The qualities of one direction of a link. The default is ideal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shape {
    pub delay: Duration,
    /// Each frame's delay is drawn evenly from `delay` ± this, which is at most `delay`.
    pub jitter: Duration,
    /// The chance, from 0 to 1, that a frame is lost.
    pub loss: f64,
    /// Bits a second, Ethernet headers included.
    pub rate: Option<u64>,
}

impl Shape {
    pub fn is_ideal(&self) -> bool {
        *self == Self::default()
    }

    /// How long the link is busy with this many bytes.
    pub fn transmission(&self, bytes: usize) -> Duration {
        self.rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(bytes as f64 * 8.0 / rate as f64))
    }

    /// How many frames the link holds. Traffic within the rate never fills it.
    pub fn limit(&self) -> u32 {
        self.rate.map_or(MOST_FRAMES, |rate| {
            let in_flight = rate as f64 / 8.0 * (self.delay + self.jitter).as_secs_f64() / SMALLEST_FRAME;
            (in_flight as u32).saturating_add(QUEUE).min(MOST_FRAMES)
        })
    }
}

/// Some of a shape's qualities, to take the place of those that a link has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amendment {
    pub delay: Option<Duration>,
    pub jitter: Option<Duration>,
    pub loss: Option<f64>,
    pub rate: Option<Option<u64>>,
}

impl Amendment {
    /// The jitter may come out longer than the delay.
    pub fn to(self, base: Shape) -> Shape {
        Shape {
            delay: self.delay.unwrap_or(base.delay),
            jitter: self.jitter.unwrap_or(base.jitter),
            loss: self.loss.unwrap_or(base.loss),
            rate: self.rate.unwrap_or(base.rate),
        }
    }
}

/// What a link has just become.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// It works both ways, as it did not before.
    Up(Shape),
    /// It still works both ways, with another shape.
    Reshape(Shape),
    /// It carries only what this host sends.
    OneWay(HostId, Shape),
    Down,
}

impl Change {
    /// The shape of the direction that `from` sends on, if that is up.
    pub fn shape_from(self, from: HostId) -> Option<Shape> {
        self.shape().filter(|_| !matches!(self, Self::OneWay(sender, _) if sender != from))
    }

    pub fn shape(self) -> Option<Shape> {
        match self {
            Self::Up(shape) | Self::Reshape(shape) | Self::OneWay(_, shape) => Some(shape),
            Self::Down => None,
        }
    }
}

/// For each sender, its channel to each host that hears it.
#[derive(Debug)]
pub struct Channels<T>(Vec<BTreeMap<HostId, Channel<T>>>);

/// The receivers of a broadcast.
pub const EVERYONE: RangeInclusive<HostId> = HostId(0)..=HostId(u16::MAX);

impl<T: Clone> Channels<T> {
    pub fn new(hosts: usize) -> Self {
        Self((0..hosts).map(|_| BTreeMap::new()).collect())
    }

    /// Frames that are on their way keep their times if their direction stays up, and are lost if it does not.
    pub fn apply(&mut self, pair: Pair, change: Change) {
        for (from, to) in pair.directions() {
            let channels = &mut self.0[from.index()];
            match change.shape_from(from) {
                Some(shape) => channels.entry(to).or_insert(Channel { shape, frames: VecDeque::new() }).shape = shape,
                None => drop(channels.remove(&to)),
            }
        }
    }

    /// Sends a frame of `bytes` bytes to those of `receivers` that hear `from`. For each copy that is not lost, yields
    /// when it arrives and where, which is when to [`Self::receive`] it.
    pub fn send(
        &mut self,
        now: Duration,
        (from, receivers): (HostId, RangeInclusive<HostId>),
        (frame, bytes): (T, usize),
        rng: &mut impl Rng,
    ) -> impl Iterator<Item = (Duration, HostId)> {
        let channels = self.0[from.index()].range_mut(receivers);
        channels.filter_map(move |(&to, channel)| Some((channel.send(now, frame.clone(), bytes, rng)?, to)))
    }

    /// The next frame, if it has arrived.
    pub fn receive(&mut self, now: Duration, from: HostId, to: HostId) -> Option<T> {
        let channel = self.0[from.index()].get_mut(&to)?;
        channel.frames.pop_front_if(|(arrival, _)| *arrival <= now).map(|(_, frame)| frame)
    }
}

/// One direction of a link that is up, with the frames that are on their way. Dropping it loses them.
#[derive(Debug)]
struct Channel<T> {
    shape: Shape,
    frames: VecDeque<(Duration, T)>,
}

impl<T> Channel<T> {
    /// No frame overtakes another.
    fn send(&mut self, now: Duration, frame: T, bytes: usize, rng: &mut impl Rng) -> Option<Duration> {
        let Shape { delay, jitter, loss, .. } = self.shape;
        if (loss > 0.0 && rng.random_bool(loss)) || self.frames.len() >= self.shape.limit() as usize {
            return None;
        }
        let delay = if jitter.is_zero() { delay } else { rng.random_range(delay - jitter..=delay + jitter) };
        let free = self.frames.back().map_or(now, |&(arrival, _)| arrival);
        let arrival = (now + delay).max(free) + self.shape.transmission(bytes);
        self.frames.push_back((arrival, frame));
        Some(arrival)
    }
}
