//! When hosts are within range of each other, solved exactly from their legs.
//!
//! Time is cut into windows, only to find the pairs that come near each other in one. For those, each stretch in which
//! both move straight gives a quadratic, whose roots do not depend on the windows.

use std::collections::HashMap;
use std::ops::Range;

use caravan_core::HostId;

use super::track::{Leg, Point, Track};
use crate::link::Pair;

pub const MOST_CONTACTS: usize = 10_000_000;

/// Contacts, and gaps between contacts, shorter than this many seconds are rounding error where two legs meet.
const INSTANT: f64 = 1e-7;
/// Metres, or metres a second, that are rounding error.
const NEGLIGIBLE: f64 = 1e-9;

/// A time in seconds during which a pair is in range.
#[derive(Clone, Debug, PartialEq)]
pub struct Contact {
    pub pair: Pair,
    pub during: Range<f64>,
}

/// The start or end of a contact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing {
    pub at: f64,
    pub pair: Pair,
    pub up: bool,
}

/// In order of time. At one instant links come up first, so that the network is not cut for no time.
pub fn crossings(contacts: Vec<Contact>) -> Vec<Crossing> {
    let ends = |Contact { pair, during }| {
        [(during.start, true), (during.end, false)].map(|(at, up)| Crossing { at, pair, up })
    };
    let mut crossings: Vec<_> = contacts.into_iter().flat_map(ends).collect();
    crossings.sort_unstable_by_key(|crossing| (crossing.at.to_bits(), !crossing.up, crossing.pair));
    crossings
}

#[derive(Debug, thiserror::Error)]
#[error("hosts come into range of each other more than {MOST_CONTACTS} times, which is the limit")]
pub struct TooManyContacts;

/// The box that holds a host throughout a window.
struct Bounds<'a> {
    host: HostId,
    legs: &'a [Leg],
    low: Point,
    high: Point,
}

/// Every contact within `range` metres up to `end` seconds, in no particular order.
pub fn contacts(tracks: &[(HostId, Track)], range: f64, end: f64) -> Result<Vec<Contact>, TooManyContacts> {
    let mut found: Vec<Contact> = Vec::new();
    let mut latest: HashMap<Pair, usize> = HashMap::new();
    let windows = window_count(tracks, range, end);
    for index in 0..windows {
        let window = end * index as f64 / windows as f64..end * (index + 1) as f64 / windows as f64;
        let mut boxes: Vec<_> = tracks.iter().map(|(host, track)| Bounds::new(*host, track, &window)).collect();
        boxes.sort_unstable_by(|a, b| a.low.0[0].total_cmp(&b.low.0[0]));
        for (at, a) in boxes.iter().enumerate() {
            let near = |b: &Bounds, axis: usize| {
                (b.low.0[axis] - a.high.0[axis]).max(a.low.0[axis] - b.high.0[axis]) <= range + NEGLIGIBLE
            };
            for b in boxes[at + 1..].iter().take_while(|b| near(b, 0)).filter(|b| near(b, 1)) {
                let pair = Pair::new(a.host, b.host);
                solve(a.legs, b.legs, range, &window, |during| match latest.get(&pair) {
                    Some(&last) if during.start <= found[last].during.end + INSTANT => {
                        found[last].during.end = during.end
                    }
                    _ => {
                        latest.insert(pair, found.len());
                        found.push(Contact { pair, during });
                    }
                });
            }
            if found.len() > MOST_CONTACTS {
                return Err(TooManyContacts);
            }
        }
    }
    found.retain(|contact| contact.during.end - contact.during.start > INSTANT);
    Ok(found)
}

/// Enough windows for a typical host to move about one range in each, but not out of proportion to the legs.
fn window_count(tracks: &[(HostId, Track)], range: f64, end: f64) -> usize {
    let legs = || tracks.iter().flat_map(|(_, track)| track.legs_from(0.0)).filter(|leg| leg.start < end);
    let distance: f64 = legs().map(|leg| leg.velocity.length() * (leg.end.min(end) - leg.start)).sum();
    ((distance / range) as usize).min(64 * legs().count()) / tracks.len().max(1) + 1
}

impl<'a> Bounds<'a> {
    fn new(host: HostId, track: &'a Track, window: &Range<f64>) -> Self {
        let legs = track.legs_from(window.start);
        let first = legs[0].position(window.start);
        let (low, high) = legs
            .iter()
            .take_while(|leg| leg.start < window.end)
            .flat_map(|leg| [leg.position(leg.start.max(window.start)), leg.position(leg.end.min(window.end))])
            .fold((first, first), |(low, high), point| (low.zip(point, f64::min), high.zip(point, f64::max)));
        Self { host, legs, low, high }
    }
}

/// Reports, in order, the times within the window at which two hosts are in range.
fn solve(mut a: &[Leg], mut b: &[Leg], range: f64, window: &Range<f64>, mut report: impl FnMut(Range<f64>)) {
    loop {
        let (start, end) = (a[0].start.max(b[0].start), a[0].end.min(b[0].end));
        if let Some(within) =
            in_range(a[0].position(start) - b[0].position(start), a[0].velocity - b[0].velocity, range)
        {
            let from = (start + within.start).max(start).max(window.start);
            let until = (start + within.end).min(end).min(window.end);
            if from < until {
                report(from..until);
            }
        }
        if end >= window.end {
            return;
        }
        (a, b) = (&a[usize::from(a[0].end == end)..], &b[usize::from(b[0].end == end)..]);
    }
}

/// The times t at which |offset + velocity · t| <= range.
fn in_range(offset: Point, velocity: Point, range: f64) -> Option<Range<f64>> {
    let speed_squared = velocity.dot(velocity);
    if speed_squared < NEGLIGIBLE * NEGLIGIBLE {
        return (offset.length() <= range + NEGLIGIBLE).then_some(f64::NEG_INFINITY..f64::INFINITY);
    }
    // Working from the closest approach avoids the cancellation in the textbook formula.
    let closest_at = -offset.dot(velocity) / speed_squared;
    let closest = offset + velocity * closest_at;
    let half_squared = (range * range - closest.dot(closest)) / speed_squared;
    (half_squared > 0.0).then(|| closest_at - half_squared.sqrt()..closest_at + half_squared.sqrt())
}
