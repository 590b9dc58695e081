//! When hosts are within range of each other, solved exactly from their legs.
//!
//! Time is cut into windows, only to find the pairs that come near each other in one. For those, each stretch in which
//! both move straight gives a quadratic, whose roots do not depend on the windows.

use std::ops::Range;

use caravan_core::HostId;
use rustc_hash::FxHashMap;

use super::nearby::{Rectangle, each_near_pair};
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

/// Every contact within `range` metres up to `end` seconds, in no particular order.
pub fn contacts(tracks: &[(HostId, Track)], range: f64, end: f64) -> Result<Vec<Contact>, TooManyContacts> {
    contacts_within(tracks, range, |_| Some(range), end)
}

/// The same for the pairs that have a `range` of their own, which is at most the `longest`.
pub fn contacts_within(
    tracks: &[(HostId, Track)],
    longest: f64,
    range: impl Fn(Pair) -> Option<f64>,
    end: f64,
) -> Result<Vec<Contact>, TooManyContacts> {
    let mut found: Vec<Contact> = Vec::new();
    // The contacts that have lasted to the end of the window before, and of this one.
    let (mut lasting, mut still_lasting) = (FxHashMap::<Pair, usize>::default(), FxHashMap::default());
    let windows = window_count(tracks, longest, end);
    for index in 0..windows {
        let window = end * index as f64 / windows as f64..end * (index + 1) as f64 / windows as f64;
        let there = tracks.iter().map(|(host, track)| (*host, track.legs_from(window.start)));
        let (hosts, rectangles): (Vec<_>, Vec<_>) =
            there.filter_map(|host| Some((host, covered(host.1, &window)?))).unzip();
        let searched = each_near_pair(&rectangles, longest + NEGLIGIBLE, |a, b| {
            let ((a, a_legs), (b, b_legs)) = (hosts[a], hosts[b]);
            let (pair, mut latest) = (Pair::new(a, b), None);
            let Some(range) = range(pair) else { return Some(()) };
            solve(a_legs, b_legs, range, &window, |during| {
                let earlier =
                    latest.or_else(|| (during.start <= window.start + INSTANT).then(|| lasting.get(&pair).copied())?);
                latest = earlier
                    .filter(|&earlier| during.start <= found[earlier].during.end + INSTANT)
                    .or(Some(found.len()));
                match latest.and_then(|latest| found.get_mut(latest)) {
                    Some(contact) => contact.during.end = during.end,
                    None => found.push(Contact { pair, during }),
                }
            });
            still_lasting.extend(
                latest.filter(|&latest| found[latest].during.end + INSTANT >= window.end).map(|latest| (pair, latest)),
            );
            (found.len() <= MOST_CONTACTS).then_some(())
        });
        searched.ok_or(TooManyContacts)?;
        std::mem::swap(&mut lasting, &mut still_lasting);
        still_lasting.clear();
    }
    found.retain(|contact| contact.during.end - contact.during.start > INSTANT);
    Ok(found)
}

/// The times in `window` at which two hosts are within `range` metres, in order.
pub fn meetings([a, b]: [&Track; 2], range: f64, window: Range<f64>) -> Vec<Range<f64>> {
    let mut found: Vec<Range<f64>> = Vec::new();
    solve(a.legs_from(window.start), b.legs_from(window.start), range, &window, |during| match found.last_mut() {
        Some(last) if during.start <= last.end + INSTANT => last.end = during.end,
        _ => found.push(during),
    });
    found.retain(|during| during.end - during.start > INSTANT);
    found
}

/// Enough windows for a typical host to move about one range in each, but not out of proportion to the legs.
fn window_count(tracks: &[(HostId, Track)], range: f64, end: f64) -> usize {
    let legs =
        || tracks.iter().flat_map(|(_, track)| track.legs_from(0.0)).filter(|leg| leg.start < end && leg.is_there);
    let distance: f64 = legs().map(|leg| leg.velocity.length() * (leg.end.min(end) - leg.start)).sum();
    ((distance / range) as usize).min(64 * legs().count()) / tracks.len().max(1) + 1
}

/// What holds a host throughout a window, if it is ever there.
fn covered(legs: &[Leg], window: &Range<f64>) -> Option<Rectangle> {
    let legs = legs.iter().take_while(|leg| leg.start < window.end).filter(|leg| leg.is_there);
    let ends = legs.flat_map(|leg| [leg.position(leg.start.max(window.start)), leg.position(leg.end.min(window.end))]);
    let corners =
        ends.map(|end| [end; 2]).reduce(|[low, high], [end, _]| [low.zip(end, f64::min), high.zip(end, f64::max)]);
    Some(corners?.map(|Point([x, y, _])| [x, y]))
}

/// Reports, in order, the times within the window at which two hosts are in range.
fn solve(mut a: &[Leg], mut b: &[Leg], range: f64, window: &Range<f64>, mut report: impl FnMut(Range<f64>)) {
    loop {
        let (start, end) = (a[0].start.max(b[0].start), a[0].end.min(b[0].end));
        if a[0].is_there
            && b[0].is_there
            && let Some(within) =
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
