//! The keys `radio` and `links`.

use std::collections::HashSet;
use std::time::Duration;

use super::file::{self, Name};
use super::problem::{Place, Problem};
use crate::hosts::Hosts;
use crate::link::{Pair, Shape};

const LONGEST_DELAY: Duration = Duration::from_secs(3600);
/// netem keeps jitter in 31 bits of nanoseconds.
const LONGEST_JITTER: Duration = Duration::from_secs(2);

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

pub(super) fn pair(ends: &[Name], hosts: &Hosts, place: &Place) -> Result<Pair, Problem> {
    let [a, b] = ends else { return Err(place.problem(format!("a link has two ends, not {}", ends.len()))) };
    place.require(a != b, "a link needs two different hosts")?;
    Ok(Pair::new(super::host(hosts, a, place)?, super::host(hosts, b, place)?))
}

/// `base`, with whatever the link gives in its place.
pub(super) fn amended(base: Shape, link: &file::Link, place: &Place) -> Result<Shape, Problem> {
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
