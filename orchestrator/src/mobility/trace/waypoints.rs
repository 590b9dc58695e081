//! Plain tables of waypoints: BonnMotion's own format, and the ONE's external movement.

use std::io::BufRead;

use super::input::{Numbers, each_line, each_row, words};
use super::samples::{Reading, Samples};
use super::{Error, MOST_ROWS, Settings, Trace, note};
use crate::mobility::{FARTHEST, Point};

/// A line for each host: `t x y t x y …`, or `t x y z …`.
pub(super) fn bonnmotion(input: impl BufRead, settings: &Settings) -> Result<Trace, Error> {
    let (mut numbers, mut dimensions) = (Numbers::new(settings.decimal), settings.dimensions);
    let (mut hosts, mut count) = (Vec::<(usize, Vec<f64>)>::new(), 0);
    each_line(input, |line, text| {
        if text.starts_with('#') {
            dimensions = dimensions.or(text.eq_ignore_ascii_case("#3D").then_some(3));
            return Ok(());
        }
        let row = words(text).into_iter().map(|word| numbers.within(word, "number", -FARTHEST, FARTHEST));
        hosts.push((line, row.collect::<Result<_, _>>()?));
        count += hosts[hosts.len() - 1].1.len() + 1;
        if count > 5 * MOST_ROWS { Err(format!("a trace may have at most {MOST_ROWS} samples")) } else { Ok(()) }
    })?;
    numbers.finish()?;

    let misfit = |dimensions: usize| {
        let fits =
            |row: &[f64]| row.len().is_multiple_of(dimensions + 1) && row.iter().step_by(dimensions + 1).is_sorted();
        hosts.iter().find(|(_, row)| !fits(row)).map(|&(line, _)| line)
    };
    let dimensions = match (dimensions, misfit(2), misfit(3)) {
        (Some(given), ..) => given,
        (None, None, None) if !hosts.is_empty() => {
            return Err(Error::whole(
                "its lines fit both `t x y` and `t x y z`; set `dimensions: 2` or `dimensions: 3`",
            ));
        }
        (None, Some(_), None) => 3,
        _ => 2,
    };
    if let Some(line) = misfit(dimensions) {
        let group = if dimensions == 2 { "t x y" } else { "t x y z" };
        return Err(Error::at(line, format!("expected `{group}` again and again, in order of time")));
    }

    let mut samples = Samples::default();
    for (host, (line, row)) in hosts.into_iter().enumerate() {
        let name = host.to_string();
        for waypoint in row.chunks(dimensions + 1) {
            let place = Point([waypoint[1], waypoint[2], waypoint.get(3).copied().unwrap_or(0.0)]);
            samples.add(&name, waypoint[0], place, line).map_err(|cause| Error::at(line, cause))?;
        }
    }
    samples.join(Reading { origin: Some(0.0), rests: [true; 3], ..Reading::default() }, settings)
}

/// `minTime maxTime minX maxX minY maxY`, and then `time id x y`.
pub(super) fn one(input: impl BufRead, settings: &Settings) -> Result<Trace, Error> {
    let (mut numbers, mut samples) = (Numbers::new(settings.decimal), Samples::default());
    let (mut least, mut heights) = (None::<[f64; 3]>, 0);
    let headings = each_row(input, |line, words| match (words, least) {
        ([time, _, x, _, y, _] | [time, _, x, _, y, _, _, _], None) => {
            least = Some([numbers.time(time)?, numbers.coordinate(x)?, numbers.coordinate(y)?]);
            Ok(())
        }
        (_, None) => Err("expected the header `minTime maxTime minX maxX minY maxY`".to_owned()),
        ([time, id, x, y] | [time, id, x, y, _], Some([_, least_x, least_y])) => {
            heights += words.len() - 4;
            let place = Point([numbers.coordinate(x)? - least_x, numbers.coordinate(y)? - least_y, 0.0]);
            samples.add(id, numbers.time(time)?, place, line)
        }
        _ => Err("expected `TIME ID X Y`".to_owned()),
    })?;
    numbers.finish()?;
    let reading = Reading { origin: least.map(|least| least[0]), rests: [false, true, false], ..Reading::default() };
    let mut trace = samples.join(reading, settings)?;
    trace.notes.extend(headings.into_iter().chain(note(heights, "heights that were left out, as the ONE does")));
    Ok(trace)
}
