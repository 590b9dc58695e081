//! The keys `hosts` and `mobility`, which go together because a trace can name the hosts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use caravan_core::HostId;

use super::file::{self, File, LayoutKind, Mobility, TraceFormat, Waypoint};
use super::problem::{Error, Place, Problem};
use super::units::{Metres, Time};
use crate::hosts::Hosts;
use crate::mobility::{Point, RandomWaypoint, Track, models, ns2};
use crate::text;

#[derive(Default)]
pub(super) struct Movement {
    pub(super) hosts: Hosts,
    pub(super) tracks: Vec<(HostId, Track)>,
    pub(super) trace: Option<PathBuf>,
    pub(super) duration: Duration,
}

pub(super) fn resolve(file: &File, folder: &Path) -> Result<Movement, Problem> {
    let Some(Mobility { paths, trace, random_waypoint, layout, connected }) = &file.mobility else {
        return Ok(Movement {
            hosts: named(file.hosts.as_ref())?,
            duration: duration(file, None)?,
            ..Movement::default()
        });
    };
    let given = [paths.is_some(), trace.is_some(), random_waypoint.is_some(), layout.is_some()];
    let one = given.into_iter().filter(|&given| given).count() == 1;
    Place::of("mobility").require(one, "give exactly one of `paths`, `trace`, `random_waypoint` and `layout`")?;
    if let Some(trace) = trace {
        return traced(trace, file, folder);
    }

    let (hosts, duration) = (named(file.hosts.as_ref())?, duration(file, None)?);
    let mut tracks = Vec::new();
    for (name, waypoints) in paths.iter().flatten() {
        let place = Place::of("mobility.paths").at(&name.0);
        tracks.push((super::host(&hosts, name, &place)?, path(waypoints, &place)?));
    }
    if let Some(settings) = random_waypoint {
        let place = Place::of("mobility.random_waypoint");
        let model = waypoint_model(settings, &place)?;
        tracks =
            model.tracks(hosts.count(), duration.as_secs_f64(), file.seed).map_err(|error| place.problem(error))?;
    }
    if let Some(file::Layout { kind: LayoutKind::Random, area: sides }) = layout {
        let area = area(sides, &Place::of("mobility.layout"))?;
        tracks = models::random_layout(hosts.count(), area, connected.then_some(file.radio.range.0), file.seed);
    }
    Ok(Movement { hosts, tracks, trace: None, duration })
}

/// The scenario's, or else the trace's `length`.
fn duration(file: &File, length: Option<Duration>) -> Result<Duration, Problem> {
    let missing = || Place::default().problem("missing key `duration`, such as `duration: 20s`");
    let duration = file.duration.map(|Time(duration)| duration).or(length).ok_or_else(missing)?;
    Place::of("duration").require(!duration.is_zero(), "must be more than 0").map(|()| duration)
}

fn area(sides: &[Metres], place: &Place) -> Result<[f64; 2], Problem> {
    match *sides {
        [Metres(width), Metres(height)] if width >= 0.0 && height >= 0.0 && width + height > 0.0 => Ok([width, height]),
        _ => Err(place.at("area").problem("expected a width and a height, such as [600m, 600m]")),
    }
}

fn waypoint_model(settings: &file::RandomWaypoint, place: &Place) -> Result<RandomWaypoint, Problem> {
    let (least, most) = match settings.speed.0[..] {
        [speed] => (speed.0, speed.0),
        [least, most] if least.0 <= most.0 => (least.0, most.0),
        _ => return Err(place.at("speed").problem("expected one speed, or the least and the most, such as [1, 5]")),
    };
    let cause = "the least speed must be above 0, and at least a thousandth of the most: hosts get stuck on their \
                 slowest legs, and the model then has no steady state";
    place.at("speed").require(least > 0.0 && least * 1000.0 >= most, cause)?;
    Ok(RandomWaypoint {
        area: area(&settings.area, place)?,
        speed: least..=most,
        pause: settings.pause.0.as_secs_f64(),
    })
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

fn collect(names: impl Iterator<Item = String>, place: impl Fn(usize) -> Place) -> Result<Hosts, Problem> {
    let mut hosts = Hosts::default();
    for (index, name) in names.enumerate() {
        hosts.add(&name).map_err(|error| place(index).problem(error))?;
    }
    Ok(hosts)
}

/// A host rests at its first waypoint until that one's time, and at its last for ever after.
fn path(waypoints: &[Waypoint], place: &Place) -> Result<Track, Problem> {
    let mut stops: Vec<_> =
        waypoints.iter().enumerate().map(|(index, w)| (w.at, Point([w.x.0, w.y.0, w.z.0]), index)).collect();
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

fn traced(trace: &file::Trace, file: &File, folder: &Path) -> Result<Movement, Problem> {
    let (given, place) = (file.hosts.as_ref(), Place::of("mobility.trace.file"));
    let path = folder.join(&trace.file);
    let input = text::open(&path).map_err(|error| place.problem(format!("{}: {error}", path.display())))?;
    let read = match trace.format {
        TraceFormat::Ns2 => ns2::read(input, trace.start.map(|start| Point([start.x.0, start.y.0, 0.0]))),
    };
    let ns2::Trace { tracks, length } = read.map_err(|error| {
        let line = if let ns2::Error::Line { line, .. } = error { Some(line) } else { None };
        Problem::Elsewhere(Error { origin: path.display().to_string(), line, cause: error.to_string() })
    })?;

    let hosts = match given {
        Some(file::Hosts::Names(_)) => named(given)?,
        Some(&file::Hosts::Count(count)) if count != tracks.len() as u64 => {
            return Err(Place::of("hosts").problem(format!("the trace has {} hosts, not {count}", tracks.len())));
        }
        _ => collect(tracks.iter().map(|(id, _)| id.to_string()), |_| place.clone())?,
    };
    let tracks = tracks.into_iter().map(|(id, track)| {
        let unlisted =
            || Place::of("hosts").problem(format!("the trace's ids are the names, and `{id}` is not listed"));
        Ok((hosts.get(&id.to_string()).ok_or_else(unlisted)?, track))
    });
    Ok(Movement {
        tracks: tracks.collect::<Result<_, _>>()?,
        hosts,
        trace: Some(path),
        duration: duration(file, (length > 0.0).then(|| Duration::from_secs_f64(length)))?,
    })
}
