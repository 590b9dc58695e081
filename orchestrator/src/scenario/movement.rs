//! The keys `hosts` and `mobility`, which go together because a trace can name the hosts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use caravan_core::HostId;

use super::file::{self, File, Mobility, TraceFormat, Waypoint};
use super::problem::{Error, Place, Problem};
use crate::hosts::Hosts;
use crate::mobility::{Point, Track, ns2};
use crate::text;

#[derive(Default)]
pub(super) struct Movement {
    pub(super) hosts: Hosts,
    pub(super) tracks: Vec<(HostId, Track)>,
    pub(super) trace: Option<PathBuf>,
    /// The trace's own length.
    pub(super) length: Option<Duration>,
}

pub(super) fn resolve(file: &File, folder: &Path) -> Result<Movement, Problem> {
    match &file.mobility {
        None => Ok(Movement { hosts: named(file.hosts.as_ref())?, ..Movement::default() }),
        Some(Mobility { paths: Some(paths), trace: None }) => {
            let hosts = named(file.hosts.as_ref())?;
            let tracks = paths.iter().map(|(name, waypoints)| {
                let place = Place::of("mobility.paths").at(&name.0);
                Ok((super::host(&hosts, name, &place)?, path(waypoints, &place)?))
            });
            Ok(Movement { tracks: tracks.collect::<Result<_, _>>()?, hosts, ..Movement::default() })
        }
        Some(Mobility { paths: None, trace: Some(trace) }) => traced(trace, file.hosts.as_ref(), folder),
        Some(_) => Err(Place::of("mobility").problem("give exactly one of `paths` and `trace`")),
    }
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

fn traced(trace: &file::Trace, given: Option<&file::Hosts>, folder: &Path) -> Result<Movement, Problem> {
    let place = Place::of("mobility.trace.file");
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
        length: (length > 0.0).then(|| Duration::from_secs_f64(length)),
    })
}
