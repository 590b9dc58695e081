//! What movement does to each pair: the moments at which it crosses each of the distances that matter to the radios.

use std::time::Duration;

use caravan_core::HostId;

use crate::link::Pair;
use crate::mobility::{self, Contact, Crossing, MOST_CONTACTS, TooManyContacts};
use crate::scenario::{Event, Scenario};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ring {
    /// Each hears the other.
    Both,
    /// The lower or the higher end has the longer range, and the other hears it.
    Lower,
    Higher,
    /// The distance at which one of the radio's steps begins.
    Step,
    /// A trace lists the contact, and there are no distances.
    Listed,
}

#[derive(Clone, Copy)]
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

/// In order of time, up to the end.
pub(super) fn moments(scenario: &Scenario) -> Result<Vec<Moment>, TooManyContacts> {
    let (tracks, radios) = (&scenario.tracks, &scenario.radios);
    // Solving a little past the end tells a contact that ends just then from one that is only cut off.
    let horizon = scenario.duration.as_secs_f64() + 1e-3;
    let ranges = |pair: Pair| pair.ends().map(|host: HostId| radios.ranges[host.index()]);
    let longest = tracks.iter().map(|(host, _)| radios.ranges[host.index()]).fold(0.0, f64::max);
    let solve = |longest, range: &dyn Fn([f64; 2]) -> Option<f64>| {
        mobility::contacts_within(tracks, longest, |pair| range(ranges(pair)), horizon)
    };

    let mut both = mobility::crossings(solve(longest, &|[a, b]| Some(a.min(b)))?);
    if scenario.keep_connected {
        both = mobility::keep_connected(&both, tracks, scenario.hosts.count());
    }
    let mut moments = timed(both, Ring::Both, scenario, horizon);
    let sorted = moments.len();
    let mut add = |contacts: Vec<Contact>, ring| {
        moments.extend(timed(mobility::crossings(contacts), ring, scenario, horizon));
        if moments.len() > 2 * MOST_CONTACTS { Err(TooManyContacts) } else { Ok(()) }
    };
    add(scenario.contacts.clone(), Ring::Listed)?;
    if tracks.iter().any(|(host, _)| radios.ranges[host.index()] < longest) {
        add(solve(longest, &|[a, b]| (a > b).then_some(a))?, Ring::Lower)?;
        add(solve(longest, &|[a, b]| (a < b).then_some(b))?, Ring::Higher)?;
    }
    for &(beyond, _) in &radios.steps {
        add(solve(beyond, &|_| Some(beyond))?, Ring::Step)?;
    }
    if moments.len() > sorted {
        moments.sort_by_key(|moment| moment.nanoseconds);
    }
    Ok(moments)
}

/// Puts off each crossing by the time that the hosts have stood frozen before it.
fn timed(crossings: Vec<Crossing>, ring: Ring, scenario: &Scenario, horizon: f64) -> Vec<Moment> {
    let (mut freezes, mut frozen) = (freezes(scenario).into_iter().peekable(), Duration::ZERO);
    let moment = |Crossing { at, pair, up }| {
        let moved = Duration::from_secs_f64(Some(at).filter(|&at| at <= horizon)?);
        while let Some((_, length)) = freezes.next_if(|&(start, _)| start < moved + frozen) {
            frozen += length;
        }
        (moved + frozen <= scenario.duration).then(|| Moment {
            nanoseconds: (moved + frozen).as_nanos() as u64,
            pair,
            ring,
            inside: up,
        })
    };
    crossings.into_iter().map_while(moment).collect()
}

/// When the hosts stop moving, and for how long. They then go on from where they were.
fn freezes(scenario: &Scenario) -> Vec<(Duration, Duration)> {
    let (mut freezes, mut since) = (Vec::new(), None);
    for (at, event) in &scenario.events {
        match event {
            Event::Moving(false) => since = since.or(Some(*at)),
            Event::Moving(true) => freezes.extend(since.take().map(|since| (since, *at - since))),
            _ => {}
        }
    }
    freezes.extend(since.map(|since| (since, scenario.duration)));
    freezes
}
