//! The keys `hosts` and `mobility`, which go together because a trace can name the hosts.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::Duration;

use caravan_core::HostId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::file::{self, File, Name, OneOrMore, Until};
use super::models::{Layout, Settings};
use super::problem::{Place, Problem};
use super::traces::{Origin, Trace};
use super::units::{LONGEST, Metres, Time};
use crate::hosts::Hosts;
use crate::link::Pair;
use crate::mobility::models::MOST_LEGS;
use crate::mobility::trace::Frame;
use crate::mobility::{Contact, Point, Track};
use crate::text;

/// The key itself, or one of its `groups`.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a key such as `paths`, `trace` or `random_waypoint`")]
pub(super) struct Mobility {
    paths: Option<BTreeMap<Name, Vec<Waypoint>>>,
    pub(super) trace: Option<Trace>,
    groups: Option<Vec<Mobility>>,
    pub(super) connected: Option<bool>,
    hosts: Option<OneOrMore<Name>>,
    origin: Option<Position>,
    layout: Option<Layout>,
    random_waypoint: Option<Settings>,
    random_walk: Option<Settings>,
    random_direction: Option<Settings>,
    gauss_markov: Option<Settings>,
    manhattan: Option<Settings>,
    reference_point: Option<Settings>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a waypoint such as { at: 10s, x: 300, y: 0 }")]
struct Waypoint {
    #[serde(default)]
    at: Time,
    x: Option<Metres>,
    y: Option<Metres>,
    lat: Option<f64>,
    lon: Option<f64>,
    #[serde(default)]
    z: Metres,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a position such as { x: 0, y: 0 }")]
pub(super) struct Position {
    x: Metres,
    y: Metres,
}

impl Position {
    pub(super) fn point(self) -> Point {
        Point([self.x.0, self.y.0, 0.0])
    }
}

#[derive(Default)]
pub(super) struct Movement {
    pub(super) hosts: Hosts,
    pub(super) tracks: Vec<(HostId, Track)>,
    pub(super) contacts: Vec<Contact>,
    pub(super) trace: Option<Origin>,
    pub(super) duration: Duration,
    pub(super) notes: Vec<String>,
}

struct Placer {
    movement: Movement,
    is_placed: Vec<bool>,
    legs_left: usize,
    radio: (Metres, bool),
    seed: u64,
}

/// Also fills in the models' defaults.
pub(super) fn resolve(file: &mut File, folder: &Path) -> Result<Movement, Problem> {
    let place = Place::of("mobility");
    let excerpt = file
        .mobility
        .as_ref()
        .and_then(|mobility| mobility.trace.as_ref())
        .map(|trace| trace.resolve(folder))
        .transpose()?;
    let hosts = match &excerpt {
        Some(excerpt) => with_trace(file, &excerpt.names)?,
        None => named(file.hosts.as_ref())?,
    };
    let duration = duration(file, excerpt.as_ref().and_then(|excerpt| excerpt.length))?;
    let (is_placed, movement) = (vec![false; hosts.count()], Movement { hosts, duration, ..Movement::default() });
    let Some(mobility) = &mut file.mobility else { return Ok(movement) };
    let connected = mobility.connected == Some(true);
    let mut placer =
        Placer { movement, is_placed, legs_left: MOST_LEGS, radio: (file.radio.range, connected), seed: file.seed };

    let mut frame = None;
    if let Some(excerpt) = excerpt {
        let (movement, end) = (&mut placer.movement, duration.as_secs_f64());
        let is_steady = !excerpt.tracks.is_empty() && !excerpt.tracks.iter().any(|(_, track)| track.presence(end)[1]);
        place
            .at("connected")
            .require(!connected || is_steady, "this needs a trace whose hosts all have positions all the time")?;
        let ids: Vec<_> = excerpt.names.iter().filter_map(|name| movement.hosts.get(name)).collect();
        movement.tracks.extend(excerpt.tracks.into_iter().map(|(host, track)| (ids[host], track)));
        movement.contacts.extend(
            excerpt.contacts.into_iter().map(|([a, b], during)| Contact { pair: Pair::new(ids[a], ids[b]), during }),
        );
        (movement.trace, movement.notes, frame) = (Some(excerpt.origin), excerpt.notes, excerpt.frame);
        placer.claim(&ids, &place.at("trace"))?;
    }
    for (name, waypoints) in mobility.paths.iter().flatten() {
        let place = place.at("paths").at(&name.0);
        let host = super::host(&placer.movement.hosts, name, &place)?;
        placer.claim(&[host], &place)?;
        placer.movement.tracks.push((host, path(waypoints, frame.as_ref(), &place)?));
    }
    for (index, group) in mobility.groups.iter_mut().flatten().enumerate() {
        let place = place.at("groups").at(index);
        let is_plain =
            group.paths.is_none() && group.trace.is_none() && group.groups.is_none() && group.connected.is_none();
        place.require(
            is_plain && group.hosts.is_some(),
            "a group has `hosts`, one model or layout, and perhaps `origin`",
        )?;
        placer.model(group, false, &place)?;
    }
    let has_others = mobility.paths.is_some() || mobility.trace.is_some() || mobility.groups.is_some();
    placer.model(mobility, has_others, &place)?;
    Ok(placer.movement)
}

impl Placer {
    fn claim(&mut self, hosts: &[HostId], place: &Place) -> Result<(), Problem> {
        match hosts.iter().find(|host| std::mem::replace(&mut self.is_placed[host.index()], true)) {
            Some(&host) => {
                Err(place.problem(format!("`{}` is placed by something else already", self.movement.hosts.name(host))))
            }
            None => Ok(()),
        }
    }

    /// Without `hosts`, it is for all that nothing else has placed.
    fn model(&mut self, given: &mut Mobility, may_lack: bool, place: &Place) -> Result<(), Problem> {
        let all = [
            ("random_waypoint", &mut given.random_waypoint),
            ("random_walk", &mut given.random_walk),
            ("random_direction", &mut given.random_direction),
            ("gauss_markov", &mut given.gauss_markov),
            ("manhattan", &mut given.manhattan),
            ("reference_point", &mut given.reference_point),
        ];
        let mut models: Vec<_> =
            all.into_iter().filter_map(|(name, settings)| Some((name, settings.as_mut()?))).collect();
        match models.len() + usize::from(given.layout.is_some()) {
            0 if may_lack && given.hosts.is_none() && given.origin.is_none() => return Ok(()),
            0 => return Err(place.problem("give `paths`, a `trace`, a `layout`, or a model such as `random_waypoint`")),
            count => place.require(count == 1, "give one model or layout here, and the others in `groups`")?,
        }
        let hosts = match &given.hosts {
            Some(names) => super::some_hosts(&self.movement.hosts, &names.0, &place.at("hosts"))?,
            None => self.movement.hosts.ids().filter(|host| !self.is_placed[host.index()]).collect(),
        };
        place.require(!hosts.is_empty(), "every host is placed by something else already")?;
        self.claim(&hosts, &place.at("hosts"))?;
        let (mut tracks, contacts) = match (&given.layout, models.pop()) {
            (_, Some((name, settings))) => {
                let (place, end) = (place.at(name), self.movement.duration.as_secs_f64());
                let tracks =
                    settings.resolve(name, self.radio.0, &place)?.tracks(&hosts, end, self.seed, &mut self.legs_left);
                (tracks.map_err(|error| place.problem(error))?, Vec::new())
            }
            (layout, None) => layout
                .iter()
                .map(|layout| layout.resolve(&hosts, self.radio, self.seed, &place.at("layout")))
                .next()
                .transpose()?
                .unwrap_or_default(),
        };
        given.origin.iter().for_each(|origin| tracks.iter_mut().for_each(|(_, track)| track.shift(origin.point())));
        self.movement.tracks.extend(tracks);
        self.movement.contacts.extend(contacts);
        Ok(())
    }
}

/// The scenario's, or else the trace's `length`.
fn duration(file: &File, length: Option<Duration>) -> Result<Duration, Problem> {
    let is_open = file.until == Until::Interrupted;
    let is_timeless = file.compacts.is_none()
        && file.links.iter().all(|link| link.0.schedule.is_none())
        && file.mobility.iter().all(|given| given.layout.is_some() && given.paths.is_none() && given.groups.is_none());
    let why = if is_open { ", which says how long movement, schedules and workloads go on" } else { "" };
    let missing = || Place::default().problem(format!("missing key `duration`, such as `duration: 20s`{why}"));
    let any = (is_open && is_timeless).then_some(Duration::from_secs(1));
    let duration = file.duration.map(|Time(duration)| duration).or(length).or(any).ok_or_else(missing)?;
    let cause = "it lasts over a year; is a time in it wrong? Choose a part with `from` and `until`, or set `speedup`";
    Place::of("mobility.trace").require(duration <= LONGEST, cause)?;
    Place::of("duration").require(!duration.is_zero(), "must be more than 0").map(|()| duration)
}

fn named(given: Option<&file::Hosts>) -> Result<Hosts, Problem> {
    let place = Place::of("hosts");
    let hosts = match given {
        None => return Err(Place::default().problem("missing key `hosts`, such as `hosts: [a, b, c]` or `hosts: 3`")),
        Some(file::Hosts::Count(count)) => collect((0..*count).map(|index| format!("h{index}")), |_| place.clone())?,
        Some(file::Hosts::Names(names)) => collect(names.iter().map(|name| name.0.clone()), |index| place.at(index))?,
    };
    place.require(hosts.count() > 0, "there must be at least one")?;
    Ok(hosts)
}

/// `hosts` lists all of the trace's, to order them, or else none, and they come after. Without it, those of `paths` do.
fn with_trace(file: &File, traced: &[String]) -> Result<Hosts, Problem> {
    let place = Place::of("hosts");
    let scripted = file.mobility.iter().flat_map(|mobility| mobility.paths.iter().flatten()).map(|(name, _)| &name.0);
    let names: Vec<_> = match &file.hosts {
        Some(file::Hosts::Names(listed)) => {
            let known: HashSet<_> = listed.iter().map(|name| &name.0).collect();
            let unlisted: Vec<_> = traced.iter().filter(|name| !known.contains(name)).collect();
            let cause = format_args!(
                "list all of the trace's hosts or none, and choose some with `mobility.trace.only`; not listed: {}",
                text::list(&unlisted)
            );
            place.require(unlisted.is_empty() || unlisted.len() == traced.len(), cause)?;
            listed.iter().map(|name| &name.0).chain(unlisted).collect()
        }
        Some(file::Hosts::Count(count)) if *count != traced.len() as u64 => {
            return Err(place.problem(format!("the trace has {} hosts, not {count}", traced.len())));
        }
        _ => traced.iter().chain(scripted.filter(|name| !traced.contains(name))).collect(),
    };
    collect(names.into_iter().cloned(), |index| place.at(index))
}

fn collect(names: impl Iterator<Item = String>, place: impl Fn(usize) -> Place) -> Result<Hosts, Problem> {
    let mut hosts = Hosts::default();
    for (index, name) in names.enumerate() {
        hosts.add(&name).map_err(|error| place(index).problem(error))?;
    }
    Ok(hosts)
}

/// A host rests at its first waypoint until that one's time, and at its last for ever after.
fn path(waypoints: &[Waypoint], frame: Option<&Frame>, place: &Place) -> Result<Track, Problem> {
    let stop = |(index, &Waypoint { at, x, y, lat, lon, z }): (usize, &Waypoint)| match (x, y, lat, lon, frame) {
        (Some(x), Some(y), None, None, _) => Ok((at, Point([x.0, y.0, z.0]), index)),
        (None, None, Some(lat), Some(lon), Some(frame)) if lat.abs() <= 90.0 && lon.abs() <= 360.0 => {
            Ok((at, frame.place(Point([lon, lat, z.0])), index))
        }
        _ => Err(place
            .at(index)
            .problem("a waypoint has `x` and `y`, or `lat` and `lon` in degrees beside a trace that has those")),
    };
    let mut stops = waypoints.iter().enumerate().map(stop).collect::<Result<Vec<_>, _>>()?;
    stops.sort_by_key(|(at, ..)| at.0);
    let mut track = Track::resting_at(stops.first().ok_or_else(|| place.problem("a path needs a waypoint"))?.1);
    for &[(leaving, from, _), (at, to, index)] in stops.array_windows() {
        if leaving == at && from != to {
            return Err(place.at(index).problem(format!("the host cannot be in two places at {at}; check `at`")));
        }
        track.travel(leaving.0.as_secs_f64(), to, at.0.as_secs_f64());
    }
    Ok(track)
}
