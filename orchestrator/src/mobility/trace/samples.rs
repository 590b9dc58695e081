//! Positions at moments, in any order, joined into tracks.

use super::{Error, Frame, Repeats, Roll, Settings, Trace, note};
use crate::mobility::{Point, Track};

#[derive(Default)]
pub(super) struct Samples {
    pub(super) roll: Roll,
    /// Each host's: the time, the place and the line.
    pub(super) hosts: Vec<Vec<(f64, Point, usize)>>,
}

/// What a format makes of its samples.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading<'a> {
    /// The trace's time 0, if that is not its first sample's.
    pub(super) origin: Option<f64>,
    /// Its end, if that may be after its last sample's.
    pub(super) end: Option<f64>,
    /// A place is a longitude, a latitude and a height.
    pub(super) geo: bool,
    /// Whether a host is there before its first sample, after its last, and always if it has only one.
    pub(super) rests: [bool; 3],
    /// The times at which every host that is there has a sample, in order.
    pub(super) steps: &'a [f64],
}

impl Samples {
    pub(super) fn add(&mut self, name: &str, time: f64, place: Point, line: usize) -> Result<(), String> {
        let host = self.roll.count_row().and_then(|()| self.roll.number(name))?;
        self.hosts.resize_with(self.hosts.len().max(host + 1), Vec::new);
        self.hosts[host].push((time, place, line));
        Ok(())
    }

    pub(super) fn join(mut self, reading: Reading<'_>, settings: &Settings) -> Result<Trace, Error> {
        let all = || self.hosts.iter().flatten();
        let origin = reading.origin.unwrap_or_else(|| all().map(|sample| sample.0).fold(f64::INFINITY, f64::min));
        let end = all().map(|sample| sample.0).chain(reading.end).fold(origin, f64::max);
        let frame = reading.geo.then(|| Frame::around(all().map(|sample| sample.1)));
        let [before, after, alone] = reading.rests.map(|rests| rests || settings.rest);
        let is_gap = |from: f64, to: f64| {
            let skips =
                reading.steps.get(reading.steps.partition_point(|&step| step <= from)).is_some_and(|&next| next < to);
            (skips && !settings.rest) || settings.gap.is_some_and(|gap| to - from > gap)
        };

        let (mut tracks, mut dropped) = (Vec::new(), 0);
        for (host, mut samples) in std::mem::take(&mut self.hosts).into_iter().enumerate() {
            samples.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut kept = Vec::with_capacity(samples.len());
            for together in samples.chunk_by(|a, b| a.0 == b.0) {
                let (first, rivals) = (together[0], || together.iter().filter(|other| other.1 != together[0].1));
                let (time, place, line) = match (rivals().next(), settings.repeats) {
                    (None, _) | (_, Some(Repeats::First)) => first,
                    (_, Some(Repeats::Last)) => together[together.len() - 1],
                    (Some(rival), None) => {
                        let (name, line) = (self.roll.names[host].escape_debug(), first.2);
                        let cause = format!(
                            "host `{name}` is in two places at once, here and on line {line}; set `repeats: first` or `repeats: last`"
                        );
                        return Err(Error::at(rival.2, cause));
                    }
                };
                dropped += rivals().count();
                if time < origin {
                    return Err(Error::at(line, format!("this is before the trace's start, {origin}")));
                }
                kept.push((time, frame.as_ref().map_or(place, |frame| frame.place(place))));
            }
            let (Some(&first), Some(&last)) = (kept.first(), kept.last()) else { continue };
            let is_fixed = kept.len() == 1 && alone;
            let mut track = Track::resting_at(first.1);
            if !before && !is_fixed {
                track.vanish(0.0);
                track.place(first.0 - origin, first.1);
            }
            for &[(from, _), (to, place)] in kept.array_windows() {
                if is_gap(from, to) {
                    track.vanish(from - origin);
                    track.place(to - origin, place);
                } else {
                    track.travel(from - origin, place, to - origin);
                }
            }
            // It is the trace that ends at its end, and not the host.
            if !after && !is_fixed && last.0 < end {
                track.vanish(last.0 - origin);
            }
            tracks.push((host, track));
        }
        let notes = Vec::from_iter(note(dropped, "rows that `repeats` left out"));
        Ok(Trace { tracks, frame, notes, length: Some(end - origin), ..self.roll.into_trace() })
    }
}
