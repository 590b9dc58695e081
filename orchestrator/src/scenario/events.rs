//! The key `events`.

use std::collections::HashMap;
use std::time::Duration;

use caravan_core::HostId;

use super::file::{self, File, Motion, Name, OneOrMore};
use super::links::{amended, amendment, pair};
use super::problem::{Place, Problem};
use crate::hosts::Hosts;
use crate::link::{Amendment, Pair, Shape};
use crate::mobility::Point;
use crate::timeline::{Blow, Fault, Storm, Ways};

const MOST_BLOWS: f64 = 1e6;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Holds the link so wherever its hosts are, or (with `None`) leaves it to them again.
    Force(Pair, Option<Ways>),
    /// The shape is what the amendment makes of the link's, unless that is also changed live.
    Shape(Pair, Amendment, Shape),
    /// Each host's side. No link joins two sides.
    Partition(Vec<u16>),
    Heal,
    Fault(Fault, Vec<HostId>),
    Storm(Storm),
    /// Whether hosts move from now on.
    Moving(bool),
    /// The host leaves its path for a straight line, at this speed or else at once, and rests at its end.
    Move(HostId, Point, Option<f64>),
    /// Hold the timeline until ssME has converged.
    Wait,
}

struct Resolver<'a> {
    file: &'a File,
    hosts: &'a Hosts,
    /// The event's place among all.
    number: usize,
    /// The shape that a link has before the event.
    shape_of: &'a dyn Fn(Pair) -> Shape,
}

/// In order of time, and then as written.
pub(super) fn resolve(
    file: &File,
    hosts: &Hosts,
    radio: Shape,
    listed: &[(Pair, Shape)],
) -> Result<Vec<(Duration, Event)>, Problem> {
    let mut shapes: HashMap<Pair, Shape> = listed.iter().copied().collect();
    let mut in_order: Vec<_> = file.events.iter().enumerate().collect();
    in_order.sort_by_key(|(_, event)| event.at.0);
    let resolve = |(index, written): (usize, &file::Event)| {
        let shape_of = |pair| shapes.get(&pair).copied().unwrap_or(radio);
        let event = one(file, hosts, &shape_of, (index, written), &Place::of("events").at(index))?;
        if let Event::Shape(pair, _, shape) = event {
            shapes.insert(pair, shape);
        }
        Ok((written.at.0, event))
    };
    in_order.into_iter().map(resolve).collect()
}

pub(super) fn one(
    file: &File,
    hosts: &Hosts,
    shape_of: &dyn Fn(Pair) -> Shape,
    (number, written): (usize, &file::Event),
    place: &Place,
) -> Result<Event, Problem> {
    let resolver = Resolver { file, hosts, number, shape_of };
    resolver.event(written, place).and_then(|event| resolver.fitting(event, place))
}

impl Resolver<'_> {
    fn fitting(&self, event: Event, place: &Place) -> Result<Event, Problem> {
        let needs_ssme = match &event {
            Event::Storm(Storm { of, .. }) => of.contains(&Blow::Corrupt),
            event => matches!(event, Event::Fault(Fault::Corrupt, _) | Event::Wait),
        };
        place.require(self.file.ssme.is_some() || !needs_ssme, "this acts on ssME, and the scenario has no `ssme`")?;
        let needs_mobility = matches!(event, Event::Moving(_));
        place.require(self.file.mobility.is_some() || !needs_mobility, "the scenario has no `mobility`")?;
        Ok(event)
    }

    fn event(&self, event: &file::Event, place: &Place) -> Result<Event, Problem> {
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
            event.storm.as_ref().map(|settings| storm(settings, (self.number, event.at.0), &place.at("storm"))),
            event.mobility.map(|motion| Ok(Event::Moving(motion == Motion::Resume))),
            event.r#move.as_ref().map(|to| self.journey(to, &place.at("move"))),
            event.wait.map(|_| Ok(Event::Wait)),
        ];
        let mut given = given.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(event), None) => event,
            _ => Err(place.problem("an event does exactly one thing, such as `down: [a, b]` or `crash: a`")),
        }
    }

    fn shape(&self, link: &file::Link, place: &Place) -> Result<Event, Problem> {
        place.require(link.schedule.is_none() && link.during.is_none(), "a schedule belongs in `links`")?;
        let pair = pair(&link.between, self.hosts, place)?;
        Ok(Event::Shape(pair, amendment(link), amended((self.shape_of)(pair), link, place)?))
    }

    fn journey(&self, to: &file::Move, place: &Place) -> Result<Event, Problem> {
        let speed = to.speed.map(|speed| speed.0);
        place.at("speed").require(speed.is_none_or(|speed| speed >= 1e-6), "must be at least 1e-6 m/s")?;
        Ok(Event::Move(super::host(self.hosts, &to.host, &place.at("host"))?, Point([to.x.0, to.y.0, to.z.0]), speed))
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

fn storm(storm: &file::Storm, (number, at): (usize, Duration), place: &Place) -> Result<Event, Problem> {
    let (until, every, lasting) = (storm.until.0, storm.every.0, storm.lasting.0);
    place.at("until").require(until > at, "must be after `at`")?;
    place
        .at("every")
        .require((until - at).div_duration_f64(every) <= MOST_BLOWS, "a storm may have at most a million faults")?;
    place.at("lasting").require(!lasting.is_zero(), "must be more than 0")?;
    place.at("of").require(!storm.of.0.is_empty(), "name at least one kind of fault")?;
    Ok(Event::Storm(Storm { until, every, lasting, of: storm.of.0.clone(), number }))
}
