//! The key `events`.

use std::collections::HashMap;
use std::time::Duration;

use caravan_core::HostId;

use super::file::{self, File, Motion, Name, OneOrMore};
use super::links::{amended, pair};
use super::problem::{Place, Problem};
use crate::hosts::Hosts;
use crate::link::{Pair, Shape};
use crate::timeline::{Blow, Fault, Storm, Ways};

const MOST_BLOWS: f64 = 1e6;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Holds the link so wherever its hosts are, or (with `None`) leaves it to them again.
    Force(Pair, Option<Ways>),
    Shape(Pair, Shape),
    /// Each host's side. No link joins two sides.
    Partition(Vec<u16>),
    Heal,
    Fault(Fault, Vec<HostId>),
    Storm(Storm),
    /// Whether hosts move from now on.
    Moving(bool),
    /// Hold the timeline until ssME has converged.
    Wait,
}

struct Resolver<'a> {
    hosts: &'a Hosts,
    radio: Shape,
    /// Each link's shape, as of the event being resolved.
    shapes: HashMap<Pair, Shape>,
}

/// In order of time, and then as written.
pub(super) fn resolve(
    file: &File,
    hosts: &Hosts,
    radio: Shape,
    listed: &[(Pair, Shape)],
) -> Result<Vec<(Duration, Event)>, Problem> {
    let mut resolver = Resolver { hosts, radio, shapes: listed.iter().copied().collect() };
    let mut in_order: Vec<_> = file.events.iter().enumerate().collect();
    in_order.sort_by_key(|(_, event)| event.at.0);
    let resolve = |(index, written): (usize, &file::Event)| {
        let place = Place::of("events").at(index);
        let event = resolver.event(written, &place)?;
        let (needs_nodes, needs_ssme) = match &event {
            Event::Storm(Storm { of, .. }) => {
                (of.iter().any(|blow| blow.fault().is_some()), of.contains(&Blow::Corrupt))
            }
            Event::Fault(fault, _) => (true, *fault == Fault::Corrupt),
            event => (false, *event == Event::Wait),
        };
        let has_nodes = file.ssme.is_some() || file.compacts.is_some();
        place.require(has_nodes || !needs_nodes, "this acts on nodes, and none starts without `ssme` or `compacts`")?;
        place.require(file.ssme.is_some() || !needs_ssme, "this acts on ssME, and the scenario has no `ssme`")?;
        place.require(file.mobility.is_some() || written.mobility.is_none(), "the scenario has no `mobility`")?;
        Ok((written.at.0, event))
    };
    in_order.into_iter().map(resolve).collect()
}

impl Resolver<'_> {
    fn event(&mut self, event: &file::Event, place: &Place) -> Result<Event, Problem> {
        let hosts = self.hosts;
        let force = |ends: &Option<Vec<Name>>, key, ways: fn(HostId) -> Option<Ways>| {
            let (ends, place) = (ends.as_ref()?, place.at(key));
            Some(
                pair(ends, hosts, &place)
                    .and_then(|pair| Ok(Event::Force(pair, ways(super::host(hosts, &ends[0], &place)?)))),
            )
        };
        let strike = |names: &Option<OneOrMore<Name>>, key, fault| {
            Some(super::some_hosts(hosts, &names.as_ref()?.0, &place.at(key)).map(|struck| Event::Fault(fault, struck)))
        };
        let given = [
            force(&event.up, "up", |_| Some(Ways::Both)),
            force(&event.down, "down", |_| Some(Ways::Neither)),
            force(&event.one_way, "one_way", |from| Some(Ways::From(from))),
            force(&event.release, "release", |_| None),
            strike(&event.crash, "crash", Fault::Crash),
            strike(&event.restart, "restart", Fault::Restart),
            strike(&event.pause, "pause", Fault::Pause),
            strike(&event.resume, "resume", Fault::Resume),
            strike(&event.corrupt, "corrupt", Fault::Corrupt),
            event.shape.as_ref().map(|link| self.shape(link, &place.at("shape"))),
            event.partition.as_ref().map(|sides| self.partition(sides, &place.at("partition"))),
            event.heal.map(|_| Ok(Event::Heal)),
            event.storm.as_ref().map(|settings| storm(settings, event.at.0, &place.at("storm"))),
            event.mobility.map(|motion| Ok(Event::Moving(motion == Motion::Resume))),
            event.wait.map(|_| Ok(Event::Wait)),
        ];
        let mut given = given.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(event), None) => event,
            _ => Err(place.problem("an event does exactly one thing, such as `down: [a, b]` or `crash: a`")),
        }
    }

    fn shape(&mut self, link: &file::Link, place: &Place) -> Result<Event, Problem> {
        place.require(link.schedule.is_none() && link.during.is_none(), "a schedule belongs in `links`")?;
        let pair = pair(&link.between, self.hosts, place)?;
        let shape = self.shapes.entry(pair).or_insert(self.radio);
        *shape = amended(*shape, link, place)?;
        Ok(Event::Shape(pair, *shape))
    }

    /// The hosts that are not named make one more side.
    fn partition(&self, groups: &[Vec<Name>], place: &Place) -> Result<Event, Problem> {
        let mut sides = vec![0; self.hosts.count()];
        for (number, group) in (1..=u16::MAX).zip(groups) {
            for (host, name) in
                super::some_hosts(self.hosts, group, place)?.into_iter().map(|host| (host, self.hosts.name(host)))
            {
                place.require(sides[host.index()] == 0, format_args!("`{name}` is on two sides"))?;
                sides[host.index()] = number;
            }
        }
        place.require(sides.iter().any(|&side| side != sides[0]), "this leaves every host on one side")?;
        Ok(Event::Partition(sides))
    }
}

fn storm(storm: &file::Storm, at: Duration, place: &Place) -> Result<Event, Problem> {
    let (until, every, lasting) = (storm.until.0, storm.every.0, storm.lasting.0);
    place.at("until").require(until > at, "must be after `at`")?;
    place
        .at("every")
        .require((until - at).div_duration_f64(every) <= MOST_BLOWS, "a storm may have at most a million faults")?;
    place.at("lasting").require(!lasting.is_zero(), "must be more than 0")?;
    place.at("of").require(!storm.of.0.is_empty(), "name at least one kind of fault")?;
    Ok(Event::Storm(Storm { until, every, lasting, of: storm.of.0.clone() }))
}
