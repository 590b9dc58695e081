//! Where the hosts were. The history does not say, so this plays the folder's scenario again.

use serde::Serialize;

use super::Notes;
use super::thinning::{Budget, micros};
use crate::folder::Folder;
use crate::mobility::{Point, Track};
use crate::scenario::Scenario;
use crate::timeline::Course;

/// A time, and x and y in centimetres unless the host is away.
type Corner = (i64, Option<[i64; 2]>);

#[derive(Default, Serialize)]
pub(super) struct Data {
    /// For each host that has a position.
    paths: Vec<Option<Vec<Corner>>>,
    /// When the whole timeline stood still; and when, on the timeline's clock, the hosts did.
    waits: Vec<[i64; 2]>,
    freezes: Vec<[i64; 2]>,
}

pub(super) fn places(
    folder: &Folder,
    hosts: &[String],
    waits: Vec<[i64; 2]>,
    budget: &Budget,
    notes: &mut Notes,
) -> Data {
    let Course { tracks, freezes } = match Scenario::load_movement(&folder.scenario()) {
        Ok(scenario) if scenario.hosts.names() == hosts => Course::of(&scenario),
        failed => {
            let cause = failed.err().map_or("its hosts are not the run's".to_owned(), |error| error.cause);
            notes.add(format!("The map has no positions, because scenario.yaml cannot be used: {cause}."));
            return Data::default();
        }
    };
    let (end, most) = (budget.end.max(1) as f64 / 1e6, budget.share(15).rows);
    let mut paths: Vec<_> = tracks.iter().map(|track| track.as_ref().map(|track| corners(track, end))).collect();
    if paths.iter().flatten().map(Vec::len).sum::<usize>() > most {
        let steps = (most / paths.iter().flatten().count()).max(1);
        notes.sampled("Positions", Some(budget.end / steps as i64));
        let both = paths.iter_mut().flatten().zip(tracks.iter().flatten());
        for (path, track) in both.filter(|(path, _)| path.len() > steps) {
            let times = (0..=steps).map(|step| end * step as f64 / steps as f64);
            *path = times.map(|t| corner((t, track.is_there(t).then(|| track.position(t))))).collect();
        }
    }
    let freezes = freezes.iter().map(|freeze| [freeze.start, freeze.end].map(|at| micros(at.as_secs_f64())));
    Data { paths, waits, freezes: freezes.collect() }
}

fn corners(track: &Track, end: f64) -> Vec<Corner> {
    let mut corners: Vec<_> = track.corners(end).map(corner).collect();
    corners.dedup();
    corners
}

fn corner((t, position): (f64, Option<Point>)) -> Corner {
    (micros(t), position.map(|Point([x, y, _])| [x, y].map(|metres| (metres * 100.0).round() as i64)))
}
