//! A table of samples with a header, as a logger or a spreadsheet saves it.

use std::collections::HashSet;
use std::io::{BufRead, Cursor, Read};

use csv::{ReaderBuilder, StringRecord, Trim};

use super::columns::{Column, Layout};
use super::input::{Numbers, next_line, words};
use super::samples::{Reading, Samples};
use super::times::Calendar;
use super::{Dates, Error, Settings, Trace, note};
use crate::mobility::{FARTHEST, Point};
use crate::text;

/// How many lines the header is looked for in.
const TOP: usize = 50;
/// Numbers over these are not seconds since 1970, which would be after the year 5000, but so many to the second.
const FINE_TIMES: [(f64, f64); 3] = [(1e17, 1e9), (1e14, 1e6), (1e11, 1e3)];

/// Where the order of day and month matters and is not given, both are tried.
pub(super) fn read<R: BufRead>(open: impl Fn() -> Result<R, Error>, settings: &Settings) -> Result<Trace, Error> {
    let attempt = |order| {
        let mut calendar = Calendar { order, relied_on: None };
        (open().and_then(|input| read_as(input, &mut calendar, settings)), calendar.relied_on)
    };
    let (first, relied_on) = attempt(settings.dates.unwrap_or(Dates::DayFirst));
    let Some(date) = relied_on.filter(|_| settings.dates.is_none()) else { return first };
    match (first, attempt(Dates::MonthFirst).0) {
        (Ok(one), Ok(other)) if one != other => Err(Error::whole(format!(
            "dates such as `{date}` may have the day or the month first; set `dates: day_first` or `dates: month_first`"
        ))),
        (Ok(trace), _) | (_, Ok(trace)) => Ok(trace),
        (Err(one), Err(other)) => Err(if other.line > one.line { other } else { one }),
    }
}

fn builder(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    builder
}

/// A space as the delimiter stands for any run of them.
fn fields(record: &StringRecord, delimiter: u8) -> Vec<&str> {
    match delimiter {
        b' ' => record
            .iter()
            .filter(|field| !field.is_empty())
            .flat_map(|field| if field.contains('\t') { words(field) } else { vec![field] })
            .collect(),
        // The reader takes quotes as such only at the very start of a field.
        _ => record
            .iter()
            .map(|field| field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(field))
            .collect(),
    }
}

fn read_as(mut input: impl BufRead, calendar: &mut Calendar, settings: &Settings) -> Result<Trace, Error> {
    let (mut top, mut bytes) = (Vec::new(), Vec::new());
    while top.len() < TOP
        && next_line(&mut input, &mut bytes).map_err(|cause| Error::at(top.len() + 1, cause))?.is_some()
    {
        top.push(String::from_utf8_lossy(&bytes).into_owned());
    }
    let split = |(at, delimiter): (usize, u8)| {
        let record = builder(delimiter).from_reader(top[at].as_bytes()).into_records().next()?.ok()?;
        let row: Vec<_> = fields(&record, delimiter).into_iter().map(str::to_owned).collect();
        Some((settings.columns.fit(&row), row.len() > 1, at, delimiter, row))
    };
    let candidates = (0..top.len()).flat_map(|at| b"\t;,| ".map(|delimiter| (at, delimiter))).filter_map(split);
    let best = candidates.min_by_key(|&(fit, splits, ..)| std::cmp::Reverse((fit, splits)));
    let (_, _, at, delimiter, header) =
        best.ok_or_else(|| Error::whole(format!("it is empty, or its first {TOP} lines are")))?;
    let mut layout = settings.columns.find(&header).map_err(|cause| Error::at(at + 1, cause))?;
    layout.geo = settings.geo.unwrap_or(layout.geo);
    let has_header = header[layout.place[0].0].replace(',', ".").parse::<f64>().is_err();
    let titles = top[..at].iter().filter(|line| line.contains(char::is_alphanumeric)).count();

    let skipped = at + usize::from(has_header);
    let rest = Cursor::new(top[skipped..].iter().map(|line| format!("{line}\n")).collect::<String>());
    let (mut reader, mut record) =
        (builder(delimiter).from_reader(Unix(rest.chain(input), Vec::new(), 0)), StringRecord::new());
    let (numbers, samples) = (Numbers::new(settings.decimal), Samples::default());
    let mut table = Table {
        layout,
        header,
        numbers,
        calendar,
        samples,
        ids: HashSet::new(),
        kinds: [0; 3],
        unplaced: 0,
        comments: 0,
    };
    loop {
        let more = reader.read_record(&mut record);
        // Blank lines come before a record, and its own line end has been read.
        let line = skipped + reader.position().line() as usize - 1;
        if !more.map_err(|cause| Error::at(line + 1, cause))? {
            break;
        }
        table.take(&fields(&record, delimiter), line).map_err(|cause| Error::at(line, cause))?;
    }

    table.numbers.finish()?;
    let all = || table.samples.hosts.iter().flatten();
    let spread = |axis: usize| {
        all().map(|sample| sample.1.0[axis]).fold(f64::MIN, f64::max)
            - all().map(|sample| sample.1.0[axis]).fold(f64::MAX, f64::min)
    };
    let could_be_degrees = all().all(|(_, Point([x, y, _]), _)| x.abs() <= 180.0 && y.abs() <= 90.0)
        && (1e-9..2.0).contains(&spread(0).max(spread(1)));
    if settings.geo.is_none() && !table.layout.geo && could_be_degrees {
        return Err(Error::whole(
            "as metres, all its places are within 2 m, so x and y may be degrees; set `geo: true` or `geo: false`",
        ));
    }
    let is_moving = all().zip(all().skip(1)).any(|(one, next)| one.0 != next.0);
    if table.layout.host_is_guessed && is_moving && table.samples.hosts.iter().all(|samples| samples.len() == 1) {
        return Err(Error::whole(
            "`id` never repeats, so it may only number the rows; say which column is the host, with `columns: { host: NAME }`",
        ));
    }
    let reading = Reading { geo: table.layout.geo, rests: [false, false, true], ..Reading::default() };
    let mut trace = table.samples.join(reading, settings)?;
    let notes = [
        note(titles, "lines above the header, which were left out"),
        note(table.comments, "comments and repeated headers, which were left out"),
        note(table.unplaced, "rows with no position, which were left out"),
        note(table.kinds[1], "times that were read as fractions of seconds since 1970"),
    ];
    let strange = table.layout.strange_units.iter().map(|&at| {
        format!("`{}` has no known unit, so its numbers are taken as they stand", text::excerpt(&table.header[at]))
    });
    trace.notes.extend(notes.into_iter().flatten().chain(strange));
    Ok(trace)
}

/// Ends every line with LF, by which the reader counts them, and bounds their length.
struct Unix<R>(R, Vec<u8>, usize);

impl<R: BufRead> Read for Unix<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let Self(input, line, done) = self;
        if *done == line.len() {
            *done = 0;
            let more = next_line(input, line)?;
            line.extend(more.map(|()| b'\n'));
        }
        let len = (&line[*done..]).read(buffer)?;
        *done += len;
        Ok(len)
    }
}

struct Table<'a> {
    layout: Layout,
    header: Vec<String>,
    numbers: Numbers,
    calendar: &'a mut Calendar,
    samples: Samples,
    /// What the layout's rival has held.
    ids: HashSet<String>,
    /// How many times were plain numbers, fine ones since 1970, and dates.
    kinds: [usize; 3],
    unplaced: usize,
    comments: usize,
}

impl Table<'_> {
    fn take(&mut self, row: &[&str], line: usize) -> Result<(), String> {
        let Layout { host, rival, place: [x, y], z, geo, .. } = self.layout;
        let field = |at: usize| row.get(at).copied().unwrap_or_default();
        let filled = row.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
        if filled == 0 {
            return Ok(());
        } else if (row[0].starts_with('#') && filled <= x.0.max(y.0)) || *row == self.header {
            self.comments += 1;
            return Ok(());
        } else if filled > self.header.len() || row.len() <= x.0.max(y.0) {
            let hint = if filled > self.header.len() { "; between commas, a decimal comma needs quotes" } else { "" };
            return Err(format!("it has {} fields, and the header {}{hint}", row.len(), self.header.len()));
        } else if [x, y]
            .iter()
            .all(|column| ["", "na", "nan", "null"].iter().any(|none| none.eq_ignore_ascii_case(field(column.0))))
        {
            self.unplaced += 1;
            return Ok(());
        }
        if let Some((host, rival)) = host.zip(rival)
            && self.ids.len() < 100_000
            && !self.ids.insert(field(rival).to_owned())
        {
            let [host, rival] = [host, rival].map(|at| text::excerpt(&self.header[at]));
            return Err(format!("the host may be `{host}` or `{rival}`; say which, with `columns: {{ host: NAME }}`"));
        }

        let mut length = |(at, scale): Column| {
            self.numbers
                .within(field(at), "coordinate", -FARTHEST / scale, FARTHEST / scale)
                .map(|length| length * scale)
        };
        let z = z.filter(|z| !field(z.0).is_empty()).map_or(Ok(0.0), &mut length)?;
        let place = match geo {
            false => Point([length(x)?, length(y)?, z]),
            true => Point([
                self.numbers.within(field(x.0), "longitude", -180.0, 360.0)?,
                self.numbers.within(field(y.0), "latitude", -90.0, 90.0)?,
                z,
            ]),
        };
        let time = self.time(self.layout.date.map(field), field(self.layout.time.0))?;
        self.samples.add(host.map_or("0", field), time, place, line)
    }

    fn time(&mut self, date: Option<&str>, time: &str) -> Result<f64, String> {
        let is_compact =
            time.len() == 14 && time.starts_with(['1', '2']) && time.bytes().all(|byte| byte.is_ascii_digit());
        let spelt = is_compact.then(|| {
            format!("{}-{}-{} {}:{}:{}", &time[..4], &time[4..6], &time[6..8], &time[8..10], &time[10..12], &time[12..])
        });
        let time = spelt.as_deref().unwrap_or(time);
        let is_number = !time.contains([':', '/']) && time.replace(',', ".").parse::<f64>().is_ok();
        let (kind, seconds) = if is_number || time.is_empty() {
            let number = self.numbers.within(time, "time", -1e19, 1e19)? * self.layout.time.1;
            if date.is_some() && number < 1e8 {
                return Err(format!(
                    "beside a date, `{time}` may be seconds or a time of day; write it with colons, or set `columns: {{ date: none }}`"
                ));
            } else if self.layout.expects_dates && self.kinds == [0; 3] && (30_000.0..60_000.0).contains(&number) {
                return Err(format!(
                    "`{time}` may be seconds, or a spreadsheet's days; put `(s)` or `(days)` in the header"
                ));
            }
            FINE_TIMES
                .iter()
                .find(|(least, _)| number > *least)
                .map_or((0, number), |(_, in_a_second)| (1, number / in_a_second))
        } else {
            // A date column beside a whole timestamp adds nothing.
            let joined = date.and_then(|date| self.calendar.read(&format!("{date} {time}")));
            let has_own_date = |_: &f64| {
                date.is_none() || time.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['-', '/', '.'])
            };
            let wrong = || {
                format!(
                    "`{}` is neither seconds, nor a date and time such as 2026-01-26 15:57:02",
                    text::excerpt(format!("{} {time}", date.unwrap_or_default()).trim())
                )
            };
            (2, joined.or_else(|| self.calendar.read(time).filter(has_own_date)).ok_or_else(wrong)?)
        };
        self.kinds[kind] += 1;
        let is_mixed = self.kinds.iter().filter(|&&count| count > 0).count() > 1;
        if is_mixed {
            Err(format!("`{}` is not the same kind of time as those above", text::excerpt(time)))
        } else {
            Ok(seconds)
        }
    }
}
