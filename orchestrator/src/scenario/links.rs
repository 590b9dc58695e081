//! The key `links`.

use std::collections::HashSet;
use std::time::Duration;

use super::file::{self, Name};
use super::problem::{Place, Problem};
use super::units::Time;
use crate::hosts::Hosts;
use crate::link::{Amendment, Pair, Shape};

const MOST_SWITCHES: usize = 1_000_000;
const LONGEST_DELAY: Duration = Duration::from_secs(3600);
/// netem keeps jitter in 31 bits of nanoseconds.
const LONGEST_JITTER: Duration = Duration::from_secs(2);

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

/// When each link that has a schedule is up (`true`) or down, each link's in order of time.
pub(super) fn schedules(
    links: &[file::ShortLink],
    listed: &[(Pair, Shape)],
    duration: Duration,
) -> Result<Vec<(Duration, Pair, bool)>, Problem> {
    let mut switches = Vec::new();
    for (index, (file::ShortLink(link), &(pair, _))) in links.iter().zip(listed).enumerate() {
        let place = Place::of("links").at(index);
        let mut periods = match (link.schedule, &link.during) {
            (None, None) => continue,
            (Some(file::Schedule { from, up, down }), None) => {
                let (place, period) = (place.at("schedule"), up.0 + down.0);
                place.require(!up.0.is_zero() && !down.0.is_zero(), "`up` and `down` must be more than 0")?;
                let starts = std::iter::successors(Some(from.0), |&start| Some(start + period))
                    .take_while(|&start| start <= duration);
                starts.map(|start| (start, start + up.0)).take(MOST_SWITCHES).collect()
            }
            (None, Some(during)) => {
                let period = |(index, period): (usize, &Vec<Time>)| match period[..] {
                    [from, until] if from.0 < until.0 => Ok((from.0, until.0)),
                    _ => {
                        Err(place.at("during").at(index).problem("expected a start and a later end, such as [1s, 3s]"))
                    }
                };
                during.iter().enumerate().map(period).collect::<Result<Vec<_>, _>>()?
            }
            _ => return Err(place.problem("give `schedule` or `during`, not both")),
        };
        periods.sort_unstable();
        place
            .at("during")
            .require(periods.array_windows().all(|[one, next]| one.1 <= next.0), "two of them overlap")?;
        switches.push((Duration::ZERO, pair, false));
        switches.extend(periods.into_iter().flat_map(|(from, until)| [(from, pair, true), (until, pair, false)]));
        place.require(switches.len() <= MOST_SWITCHES, "schedules may switch links a million times in all")?;
    }
    Ok(switches)
}

pub(super) fn pair(ends: &[Name], hosts: &Hosts, place: &Place) -> Result<Pair, Problem> {
    let [a, b] = ends else { return Err(place.problem(format!("a link has two ends, not {}", ends.len()))) };
    place.require(a != b, "a link needs two different hosts")?;
    Ok(Pair::new(super::host(hosts, a, place)?, super::host(hosts, b, place)?))
}

/// `base`, with whatever the link gives in its place.
pub(super) fn amended(base: Shape, link: &file::Link, place: &Place) -> Result<Shape, Problem> {
    checked(amendment(link).to(base), place)
}

pub(super) fn amendment(link: &file::Link) -> Amendment {
    Amendment {
        delay: link.delay.map(|delay| delay.0),
        jitter: link.jitter.map(|jitter| jitter.0),
        loss: link.loss.map(|loss| loss.0 / 100.0),
        rate: link.rate.map(|rate| rate.0),
    }
}

pub(super) fn checked(shape: Shape, place: &Place) -> Result<Shape, Problem> {
    let Shape { delay, jitter, .. } = shape;
    place.at("delay").require(delay <= LONGEST_DELAY, "may be at most an hour")?;
    place.at("jitter").require(jitter <= LONGEST_JITTER, "may be at most 2s")?;
    place.at("jitter").require(jitter <= delay, format_args!("{jitter:?} is more than the delay, {delay:?}"))?;
    Ok(shape)
}
