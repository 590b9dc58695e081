//! The keys `radio`, `links` and `events`.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::file::{self, Name};
use super::problem::{Place, Problem};
use crate::hosts::Hosts;
use crate::link::{Pair, Shape};

const LONGEST_DELAY: Duration = Duration::from_secs(3600);
/// netem keeps jitter in 31 bits of nanoseconds.
const LONGEST_JITTER: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinkEvent {
    /// Holds the link up or down wherever its hosts are, or (with `None`) leaves it to them again.
    Force(Option<bool>),
    Shape(Shape),
}

impl LinkEvent {
    pub(super) fn shape(self) -> Option<Shape> {
        if let Self::Shape(shape) = self { Some(shape) } else { None }
    }
}

pub(super) fn radio(radio: &file::Radio) -> Result<Shape, Problem> {
    let shape = Shape { delay: radio.delay.0, jitter: radio.jitter.0, loss: radio.loss.0 / 100.0, rate: radio.rate.0 };
    checked(shape, &Place::of("radio"))
}

pub(super) fn listed(links: &[file::ShortLink], hosts: &Hosts, radio: Shape) -> Result<Vec<(Pair, Shape)>, Problem> {
    let mut seen = HashSet::new();
    let resolve = |(index, file::ShortLink(link)): (usize, &file::ShortLink)| {
        let place = Place::of("links").at(index);
        let pair = pair(&link.between, hosts, &place)?;
        place.require(seen.insert(pair), "these two hosts are already linked; a link works both ways")?;
        Ok((pair, amended(radio, link, &place)?))
    };
    links.iter().enumerate().map(resolve).collect()
}

pub(super) fn events(
    events: &[file::Event],
    hosts: &Hosts,
    radio: Shape,
    listed: &[(Pair, Shape)],
) -> Result<Vec<(Duration, Pair, LinkEvent)>, Problem> {
    let mut shapes: HashMap<Pair, Shape> = listed.iter().copied().collect();
    let mut in_order: Vec<_> = events.iter().enumerate().collect();
    in_order.sort_by_key(|(_, event)| event.at.0);

    let resolve = |(index, event): (usize, &file::Event)| {
        let place = Place::of("events").at(index);
        let force = |ends, key, forced| Ok((pair(ends, hosts, &place.at(key))?, LinkEvent::Force(forced)));
        let (pair, what) = match (&event.up, &event.down, &event.release, &event.shape) {
            (Some(ends), None, None, None) => force(ends, "up", Some(true))?,
            (None, Some(ends), None, None) => force(ends, "down", Some(false))?,
            (None, None, Some(ends), None) => force(ends, "release", None)?,
            (None, None, None, Some(link)) => {
                let place = place.at("shape");
                let pair = pair(&link.between, hosts, &place)?;
                let shape = shapes.entry(pair).or_insert(radio);
                *shape = amended(*shape, link, &place)?;
                (pair, LinkEvent::Shape(*shape))
            }
            _ => return Err(place.problem("an event does exactly one of `up`, `down`, `release` and `shape`")),
        };
        Ok((event.at.0, pair, what))
    };
    in_order.into_iter().map(resolve).collect()
}

fn pair(ends: &[Name], hosts: &Hosts, place: &Place) -> Result<Pair, Problem> {
    let [a, b] = ends else { return Err(place.problem(format!("a link has two ends, not {}", ends.len()))) };
    place.require(a != b, "a link needs two different hosts")?;
    Ok(Pair::new(super::host(hosts, a, place)?, super::host(hosts, b, place)?))
}

/// `base`, with whatever the link gives in its place.
fn amended(base: Shape, link: &file::Link, place: &Place) -> Result<Shape, Problem> {
    let shape = Shape {
        delay: link.delay.map_or(base.delay, |delay| delay.0),
        jitter: link.jitter.map_or(base.jitter, |jitter| jitter.0),
        loss: link.loss.map_or(base.loss, |loss| loss.0 / 100.0),
        rate: link.rate.map_or(base.rate, |rate| rate.0),
    };
    checked(shape, place)
}

fn checked(shape: Shape, place: &Place) -> Result<Shape, Problem> {
    let Shape { delay, jitter, .. } = shape;
    place.at("delay").require(delay <= LONGEST_DELAY, "may be at most an hour")?;
    place.at("jitter").require(jitter <= LONGEST_JITTER, "may be at most 2s")?;
    place.at("jitter").require(jitter <= delay, format_args!("{jitter:?} is more than the delay, {delay:?}"))?;
    Ok(shape)
}
