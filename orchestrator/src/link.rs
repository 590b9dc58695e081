//! What a link does to the frames that cross it. The model follows netem's, so that every medium behaves alike.

use std::collections::VecDeque;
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

/// One direction of a link that is up, with the frames that are on their way. Dropping it loses them.
#[derive(Debug)]
pub struct Channel<T> {
    /// May be changed in place: frames that are on their way keep their times.
    pub shape: Shape,
    frames: VecDeque<(Duration, T)>,
}

impl<T> Channel<T> {
    pub fn new(shape: Shape) -> Self {
        Self { shape, frames: VecDeque::new() }
    }

    /// Takes a frame of `bytes` bytes and says when it will arrive, or loses it. No frame overtakes another.
    pub fn send(&mut self, now: Duration, frame: T, bytes: usize, rng: &mut impl Rng) -> Option<Duration> {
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

    /// The next frame, if it has arrived.
    pub fn receive(&mut self, now: Duration) -> Option<T> {
        self.frames.pop_front_if(|(arrival, _)| *arrival <= now).map(|(_, frame)| frame)
    }
}
