//! Other people's files: positions over time, lists of contacts, and graphs. docs/mobility.md gives each one's meaning.

mod columns;
mod contacts;
mod csv;
mod fcd;
mod geo;
mod graph;
mod input;
mod ns2;
mod samples;
mod times;
mod waypoints;

use std::collections::HashMap;
use std::io::{self, BufRead};
use std::ops::Range;

pub use columns::Columns;
pub use geo::Frame;
pub use input::open;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Point, Track};

/// The most hosts that a file may name, before a subset is chosen, and the most samples or contacts in it.
const MOST_NAMES: usize = 1_000_000;
const MOST_ROWS: usize = 10_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Ns2,
    Bonnmotion,
    SumoFcd,
    One,
    OneConn,
    Haggle,
    Sociopatterns,
    Csv,
    Netjson,
}

/// What settles the things that a file may leave open.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub start: Option<Point>,
    pub dimensions: Option<usize>,
    pub geo: Option<bool>,
    pub columns: Columns,
    pub dates: Option<Dates>,
    pub decimal: Option<Decimal>,
    pub repeats: Option<Repeats>,
    pub rest: bool,
    /// In seconds.
    pub gap: Option<f64>,
    pub pad: f64,
    pub types: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Dates {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    Point,
    Comma,
}

/// Which row counts, of those that put one host in two places at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Repeats {
    First,
    Last,
}

/// Times are in seconds from the trace's start, and hosts are numbered by their places in `names`.
#[derive(Debug, Default, PartialEq)]
pub struct Trace {
    pub names: Vec<String>,
    pub tracks: Vec<(usize, Track)>,
    /// Those of one pair neither touch nor overlap.
    pub contacts: Vec<([usize; 2], Range<f64>)>,
    /// A graph has none.
    pub length: Option<f64>,
    /// How latitudes and longitudes became metres, if the file has those.
    pub frame: Option<Frame>,
    /// The samples, rows or links that were read.
    pub rows: usize,
    /// What was left out or assumed.
    pub notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    pub line: Option<usize>,
    pub cause: String,
    /// The fault is in ns-2's activity file.
    pub in_activity: bool,
}

impl Error {
    fn at(line: usize, cause: impl ToString) -> Self {
        Self { line: Some(line), ..Self::whole(cause) }
    }

    fn whole(cause: impl ToString) -> Self {
        Self { line: None, cause: cause.to_string(), in_activity: false }
    }
}

/// Some files are read twice, so this takes the way to `open` one. `activity` goes with ns-2.
pub fn read<R: BufRead>(
    format: Format,
    open: impl Fn() -> io::Result<R>,
    activity: Option<R>,
    settings: &Settings,
) -> Result<Trace, Error> {
    let input = || open().map_err(Error::whole);
    let trace = match format {
        Format::Ns2 => ns2::read(input()?, activity, settings),
        Format::Bonnmotion => waypoints::bonnmotion(input()?, settings),
        Format::SumoFcd => fcd::read(input()?, settings),
        Format::One => waypoints::one(input()?, settings),
        Format::OneConn => contacts::one(input()?, settings),
        Format::Haggle => contacts::haggle(input()?, settings),
        Format::Sociopatterns => contacts::sociopatterns(input()?, settings),
        Format::Csv => csv::read(input, settings),
        Format::Netjson => graph::read(input()?, settings),
    }?;
    if trace.names.is_empty() { Err(Error::whole("it has no hosts")) } else { Ok(trace) }
}

/// Numbers the hosts as they appear, and counts the rows.
#[derive(Default)]
struct Roll {
    numbers: HashMap<String, usize>,
    names: Vec<String>,
    rows: usize,
}

impl Roll {
    fn number(&mut self, name: &str) -> Result<usize, String> {
        match self.numbers.get(name) {
            Some(&number) => Ok(number),
            None if name.is_empty() => Err("the host is missing".to_owned()),
            None if name.len() > 1000 => Err("a host's name may be at most 1,000 bytes".to_owned()),
            None if name.contains(char::REPLACEMENT_CHARACTER) => {
                Err("this line is not UTF-8; save the file in that encoding".to_owned())
            }
            None if self.names.len() == MOST_NAMES => Err(format!("a file may name at most {MOST_NAMES} hosts")),
            None => {
                self.numbers.insert(name.to_owned(), self.names.len());
                self.names.push(name.to_owned());
                Ok(self.names.len() - 1)
            }
        }
    }

    fn count_row(&mut self) -> Result<(), String> {
        self.rows += 1;
        if self.rows > MOST_ROWS {
            Err(format!("a trace may have at most {MOST_ROWS} samples or contacts"))
        } else {
            Ok(())
        }
    }

    fn into_trace(self) -> Trace {
        Trace { names: self.names, rows: self.rows, ..Trace::default() }
    }
}

/// A note on how many of something there were, if there were any.
fn note(count: usize, what: &str) -> Option<String> {
    (count > 0).then(|| format!("{what}: {count}"))
}
