//! Lists of who met whom, with no positions.

use std::collections::HashMap;
use std::io::BufRead;
use std::ops::Range;

use super::input::{Numbers, each_row};
use super::{Error, Roll, Settings, Trace, note};

/// The seconds before its time that a SocioPatterns row stands for.
const WINDOW: f64 = 20.0;

#[derive(Default)]
pub(super) struct Meetings {
    pub(super) roll: Roll,
    all: Vec<([usize; 2], Range<f64>)>,
    with_itself: usize,
}

impl Meetings {
    /// `None` for a host with itself.
    pub(super) fn pair(&mut self, a: &str, b: &str) -> Result<Option<[usize; 2]>, String> {
        let (a, b) = (self.roll.count_row().and_then(|()| self.roll.number(a))?, self.roll.number(b)?);
        self.with_itself += usize::from(a == b);
        Ok((a != b).then_some([a.min(b), a.max(b)]))
    }

    pub(super) fn add(&mut self, a: &str, b: &str, during: Range<f64>) -> Result<(), String> {
        let pair = self.pair(a, b)?;
        self.all.extend(pair.map(|pair| (pair, during)));
        Ok(())
    }

    /// Joins each pair's meetings that touch. `span` is the time that the file covers.
    pub(super) fn join(mut self, span: Option<Range<f64>>, headings: Option<String>) -> Trace {
        self.all.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.start.total_cmp(&b.1.start)));
        self.all.dedup_by(|(pair, next), (earlier, joined)| {
            let touches = pair == earlier && next.start <= joined.end;
            joined.end = if touches { joined.end.max(next.end) } else { joined.end };
            touches
        });
        let (count, origin) = (self.all.len(), span.as_ref().map_or(0.0, |span| span.start));
        let lasting = self.all.into_iter().filter(|(_, during)| !during.is_empty());
        let contacts: Vec<_> =
            lasting.map(|(pair, during)| (pair, during.start - origin..during.end - origin)).collect();
        let instants =
            note(count - contacts.len(), "contacts that take no time, and were left out (`pad` lengthens them)");
        let notes = [headings, instants, note(self.with_itself, "links of a host with itself, which were left out")];
        let (length, notes) = (span.map(|span| span.end - span.start), notes.into_iter().flatten().collect());
        Trace { contacts, length, notes, ..self.roll.into_trace() }
    }
}

/// Some formats count from 0, unless a file plainly counts from 1970.
fn from_zero(span: Range<f64>) -> Range<f64> {
    if span.start < 1e8 { 0.0..span.end } else { span }
}

/// The ONE reads `p12` as 12. That is not done in a file that has both `car1` and `bus1`.
fn addresses(names: &[String]) -> Vec<&str> {
    fn split(name: &str) -> (&str, &str) {
        let number = Some(name.trim_start_matches(char::is_alphabetic)).filter(|rest| rest.parse::<u64>().is_ok());
        name.split_at(name.len() - number.unwrap_or(name).len())
    }
    let (mut prefixes, mut prefixed) =
        (HashMap::new(), names.iter().map(|name| split(name)).filter(|(prefix, _)| !prefix.is_empty()));
    let clash = prefixed.any(|(prefix, number)| prefixes.insert(number, prefix).is_some());
    names.iter().map(|name| if clash { name } else { split(name).1 }).collect()
}

/// `observer seen first last …`: one-way sightings, each taken for a link both ways.
pub(super) fn haggle(input: impl BufRead, settings: &Settings) -> Result<Trace, Error> {
    let (mut numbers, mut meetings, mut span) =
        (Numbers::new(settings.decimal), Meetings::default(), f64::INFINITY..0.0_f64);
    let headings = each_row(input, |_, words| {
        let [a, b, first, last, ..] = words else { return Err("expected `OBSERVER SEEN FIRST LAST`".to_owned()) };
        let (first, last) = (numbers.time(first)?, numbers.time(last)?);
        span = span.start.min(first)..span.end.max(last);
        if last < first {
            Err("it ends before it begins".to_owned())
        } else {
            meetings.add(a, b, first..last + settings.pad)
        }
    })?;
    numbers.finish().map(|()| meetings.join(Some(from_zero(span)), headings))
}

/// `t i j …`
pub(super) fn sociopatterns(input: impl BufRead, settings: &Settings) -> Result<Trace, Error> {
    let (mut numbers, mut meetings, mut span) =
        (Numbers::new(settings.decimal), Meetings::default(), f64::INFINITY..0.0_f64);
    let headings = each_row(input, |_, words| {
        let ([time, a, b] | [time, a, b, _, _] | [time, a, b, _, _, _, _]) = words else {
            return Err("expected `TIME I J`, and perhaps their classes".to_owned());
        };
        let time = numbers.time(time)?;
        span = span.start.min(time - WINDOW)..span.end.max(time);
        meetings.add(a, b, time - WINDOW..time + settings.pad)
    })?;
    numbers.finish().map(|()| meetings.join(Some(span), headings))
}

/// `time CONN a b up|down`. An `up` on a link that is up does nothing, and nor does a `down` on one that is not.
pub(super) fn one(input: impl BufRead, settings: &Settings) -> Result<Trace, Error> {
    let (mut numbers, mut written) = (Numbers::new(settings.decimal), Roll::default());
    let (mut events, mut messages, mut span) = (Vec::new(), 0, f64::INFINITY..0.0_f64);
    let headings = each_row(input, |_, words| {
        let is = |word: &str, any: &[&str]| any.iter().any(|known| known.eq_ignore_ascii_case(word));
        match *words {
            [_, kind, ..] if is(kind, &["C", "S", "DE", "A", "DR", "R"]) => messages += 1,
            [time, kind, a, b, state] | [time, kind, a, b, state, _]
                if is(kind, &["CONN"]) && is(state, &["up", "down"]) =>
            {
                let time = numbers.time(time)?;
                span = span.start.min(time)..span.end.max(time);
                written.count_row()?;
                events.push((time, [written.number(a)?, written.number(b)?], is(state, &["up"])));
            }
            _ => return Err("expected `TIME CONN A B up` or `TIME CONN A B down`".to_owned()),
        }
        Ok(())
    })?;
    numbers.finish()?;

    events.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut live, mut redundant) = (HashMap::new(), 0);
    let (names, mut meetings) = (addresses(&written.names), Meetings::default());
    for (time, [a, b], up) in events {
        let Some(pair) = meetings.pair(names[a], names[b]).map_err(Error::whole)? else { continue };
        match (up, live.get(&pair).copied()) {
            (true, None) => _ = live.insert(pair, time),
            (false, Some(since)) => {
                live.remove(&pair);
                meetings.all.push((pair, since..time + settings.pad));
            }
            _ => redundant += 1,
        }
    }
    meetings.all.extend(live.into_iter().map(|(pair, since)| (pair, since..f64::INFINITY)));
    let mut trace = meetings.join(Some(from_zero(span)), headings);
    trace.notes.extend(
        [note(messages, "message events that were left out"), note(redundant, "lines that change nothing")]
            .into_iter()
            .flatten(),
    );
    Ok(trace)
}
