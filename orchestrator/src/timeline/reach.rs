//! What movement does to each pair: the moments at which it crosses each of the distances that matter to the radios.
//!
//! Their times are on the clock of movement, which stops while the hosts are frozen.

use std::time::Duration;

use caravan_core::HostId;

use crate::link::Pair;
use crate::mobility::{self, Contact, Crossing, MOST_CONTACTS, TooManyContacts, Track};
use crate::scenario::{Radios, Scenario};

/// Solving this many seconds past the end tells a contact that ends just then from one that is only cut off.
const OVERRUN: f64 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ring {
    /// Each hears the other.
    Both,
    /// The lower or the higher end has the longer range, and the other hears it.
    Lower,
    Higher,
    /// The distance at which the radio's step with this index begins.
    Step(u8),
    /// A trace lists the contact, and there are no distances.
    Listed,
}

impl Ring {
    /// Those that have a radius for some pair.
    fn all(radios: &Radios) -> impl Iterator<Item = Self> + Clone + use<> {
        let differ = radios.ranges.iter().any(|&range| range != radios.ranges[0]);
        let one_way = [Self::Lower, Self::Higher].into_iter().filter(move |_| differ);
        [Self::Both].into_iter().chain(one_way).chain((0..radios.steps.len() as u8).map(Self::Step))
    }

    fn radius(self, pair: Pair, radios: &Radios) -> Option<f64> {
        let [lower, higher] = pair.ends().map(|host| radios.ranges[host.index()]);
        match self {
            Self::Both => Some(lower.min(higher)),
            Self::Lower => (lower > higher).then_some(lower),
            Self::Higher => (lower < higher).then_some(higher),
            Self::Step(step) => Some(radios.steps[usize::from(step)].0),
            Self::Listed => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Moment {
    nanoseconds: u64,
    pub(super) pair: Pair,
    pub(super) ring: Ring,
    pub(super) inside: bool,
}

impl Moment {
    pub(super) fn at(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds)
    }
}

/// In order of time, up to the duration.
pub(super) fn moments(scenario: &Scenario) -> Result<Vec<Moment>, TooManyContacts> {
    let (tracks, radios, end) = (&scenario.tracks, &scenario.radios, scenario.duration);
    let longest = tracks.iter().map(|(host, _)| radios.ranges[host.index()]).fold(0.0, f64::max);
    let (mut moments, mut sorted) = (Vec::new(), 0);
    for ring in Ring::all(radios).chain([Ring::Listed]) {
        let solve = |longest| {
            mobility::contacts_within(tracks, longest, |pair| ring.radius(pair, radios), end.as_secs_f64() + OVERRUN)
        };
        let mut crossings = mobility::crossings(match ring {
            Ring::Listed => scenario.contacts.clone(),
            Ring::Step(step) => solve(radios.steps[usize::from(step)].0)?,
            Ring::Both | Ring::Lower | Ring::Higher => solve(longest)?,
        });
        if ring == Ring::Both && scenario.keep_connected {
            crossings = mobility::keep_connected(&crossings, tracks, scenario.hosts.count());
        }
        if ring == Ring::Both {
            moments = timed(crossings, ring, Duration::ZERO, end).collect();
            sorted = moments.len();
        } else {
            moments.extend(timed(crossings, ring, Duration::ZERO, end));
        }
        if moments.len() > 2 * MOST_CONTACTS {
            return Err(TooManyContacts);
        }
    }
    if moments.len() > sorted {
        moments.sort_by_key(Moment::at);
    }
    Ok(moments)
}

/// Those of one host, as if it had been outside every ring until `from`. Each pair's, for each ring, are in order.
pub(super) fn moments_of(host: HostId, tracks: &[Option<Track>], scenario: &Scenario, from: Duration) -> Vec<Moment> {
    let (radios, end) = (&scenario.radios, scenario.end());
    let window = from.as_secs_f64()..end.as_secs_f64() + OVERRUN;
    let mut moments = Vec::new();
    for ring in Ring::all(radios) {
        let with = |other: HostId| {
            let (pair, both) =
                (Pair::new(host, other), [tracks[host.index()].as_ref()?, tracks[other.index()].as_ref()?]);
            let meetings = mobility::meetings(both, ring.radius(pair, radios)?, window.clone());
            Some(meetings.into_iter().map(move |during| Contact { pair, during }))
        };
        let contacts = scenario.hosts.ids().filter(|&other| other != host).filter_map(with).flatten();
        moments.extend(timed(mobility::crossings(contacts.collect()), ring, from, end));
    }
    moments
}

fn timed(crossings: Vec<Crossing>, ring: Ring, from: Duration, end: Duration) -> impl Iterator<Item = Moment> {
    let start = from.as_secs_f64();
    crossings.into_iter().map_while(move |Crossing { at, pair, up }| {
        // What is so from the start must not be rounded to just after it.
        let at = if at <= start { from } else { Duration::try_from_secs_f64(at).ok()?.max(from) };
        (at <= end).then_some(Moment { nanoseconds: at.as_nanos() as u64, pair, ring, inside: up })
    })
}
