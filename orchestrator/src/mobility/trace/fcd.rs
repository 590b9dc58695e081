//! SUMO's floating car data. A vehicle, person or container is there only in the time steps that list it.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, BufRead, Read};

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::input::Numbers;
use super::samples::{Reading, Samples};
use super::{Error, MOST_ROWS, Settings, Trace, note, times};
use crate::mobility::Point;

/// Counts the lines that have been consumed.
struct Lines<'a, R>(R, &'a Cell<usize>);

impl<R: BufRead> Read for Lines<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }
}

impl<R: BufRead> BufRead for Lines<'_, R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf()
    }

    fn consume(&mut self, len: usize) {
        let ends = self.0.fill_buf().map_or(0, |buffer| buffer.iter().take(len).filter(|&&byte| byte == b'\n').count());
        self.1.set(self.1.get() + ends);
        self.0.consume(len);
    }
}

struct Export {
    numbers: Numbers,
    samples: Samples,
    geo: Option<bool>,
    steps: Vec<f64>,
    /// The kind of thing that first had each id.
    kinds: HashMap<String, String>,
    /// Where the last thing was, which is where its riders are.
    last: Option<Point>,
    others: usize,
}

pub(super) fn read(input: impl BufRead, settings: &Settings) -> Result<Trace, Error> {
    let (line, mut buffer, mut depth) = (Cell::new(1), Vec::new(), 0);
    let mut reader = Reader::from_reader(Lines(input, &line));
    let (numbers, samples) = (Numbers::new(settings.decimal), Samples::default());
    let mut export =
        Export { numbers, samples, geo: settings.geo, steps: Vec::new(), kinds: HashMap::new(), last: None, others: 0 };
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer).map_err(|cause| Error::at(line.get(), cause))?;
        match &event {
            Event::Start(element) | Event::Empty(element) => {
                export.take(element, depth, line.get()).map_err(|cause| Error::at(line.get(), cause))?;
                depth += usize::from(matches!(event, Event::Start(_)));
            }
            Event::End(_) => depth = depth.saturating_sub(1),
            // The configuration in the first comment is the only sign that x is a longitude.
            Event::Comment(comment) if export.steps.is_empty() => {
                let is_geo = comment.contains(r#"<fcd-output.geo value="true""#);
                export.geo = export.geo.or(is_geo.then_some(true));
            }
            Event::Text(text) if !text.trim_ascii().is_empty() => {
                return Err(Error::at(line.get(), "expected SUMO's XML, and found plain text"));
            }
            Event::Eof if depth > 0 => {
                return Err(Error::at(line.get(), "an element is not closed; has the file been cut short?"));
            }
            Event::Eof => break,
            _ => {}
        }
    }

    let Export { numbers, samples, geo, mut steps, others, .. } = export;
    numbers.finish()?;
    steps.sort_by(f64::total_cmp);
    let (origin, end) = (steps.first().copied(), steps.last().copied());
    let mut trace =
        samples.join(Reading { origin, end, geo: geo == Some(true), rests: [false; 3], steps: &steps }, settings)?;
    trace.notes.extend(note(others, "elements that are no vehicle, person or container, and were left out"));
    Ok(trace)
}

impl Export {
    fn take(&mut self, element: &BytesStart<'_>, depth: usize, line: usize) -> Result<(), String> {
        let mut values = [const { None }; 5];
        for attribute in element.attributes().with_checks(false) {
            let attribute = attribute.map_err(|cause| cause.to_string())?;
            if let Some(at) = ["time", "id", "x", "y", "z"].iter().position(|key| *key == attribute.key.as_ref()) {
                values[at] = Some(
                    attribute
                        .normalized_value(quick_xml::XmlVersion::Implicit1_0)
                        .map_err(|cause| cause.to_string())?,
                );
            }
        }
        let [time, id, x, y, z] = values.each_ref().map(|value| value.as_deref().map(str::trim));
        let name = element.name();
        match (name.as_ref(), self.steps.last()) {
            ("timestep", _) if self.steps.len() == MOST_ROWS => {
                return Err(format!("a trace may have at most {MOST_ROWS} steps"));
            }
            ("timestep", _) => {
                let time = time.unwrap_or_default();
                self.steps.push(times::clock(time).map_or_else(|| self.numbers.time(time), Ok)?);
            }
            (kind @ ("vehicle" | "person" | "container"), Some(&time)) if depth >= 2 => {
                let [x, y] = [x, y].map(Option::unwrap_or_default);
                let place = match self.last.filter(|_| depth > 2 && x.is_empty()) {
                    Some(vehicle) => vehicle,
                    None if self.geo == Some(true) => {
                        let (longitude, latitude) = (
                            self.numbers.within(x, "longitude", -180.0, 360.0)?,
                            self.numbers.within(y, "latitude", -90.0, 90.0)?,
                        );
                        Point([longitude, latitude, self.numbers.coordinate(z.unwrap_or("0"))?])
                    }
                    None => Point([
                        self.numbers.coordinate(x)?,
                        self.numbers.coordinate(y)?,
                        self.numbers.coordinate(z.unwrap_or("0"))?,
                    ]),
                };
                self.last = Some(place);
                let id = id.unwrap_or_default();
                match self.kinds.get(id) {
                    Some(first) if first != kind => {
                        return self.samples.add(&format!("{kind} {id}"), time, place, line);
                    }
                    Some(_) => {}
                    None => _ = self.kinds.insert(id.to_owned(), kind.to_owned()),
                }
                self.samples.add(id, time, place, line)?;
            }
            ("fcd-export", _) => {}
            (other, _) if depth == 0 => {
                return Err(format!("expected <fcd-export>, and found <{}>", crate::text::excerpt(other)));
            }
            _ => self.others += 1,
        }
        Ok(())
    }
}
