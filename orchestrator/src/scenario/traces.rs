//! The key `mobility.trace`: which file, how to read it, and which part of it to replay.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::file::{Name, OneOrMore};
use super::movement::Position;
use super::problem::{Error, Place, Problem};
use super::units::Time;
use crate::hosts;
use crate::mobility::Track;
use crate::mobility::trace::{self, Columns, Dates, Decimal, Format, Frame, Repeats, Settings};
use crate::text;

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a trace such as { file: city.tcl, format: ns2 }")]
pub(super) struct Trace {
    pub(super) file: PathBuf,
    pub(super) format: Format,
    from: Option<Time>,
    until: Option<Time>,
    speedup: Option<f64>,
    only: Option<OneOrMore<Name>>,
    pub(super) activity: Option<PathBuf>,
    start: Option<Position>,
    dimensions: Option<u32>,
    geo: Option<bool>,
    columns: Option<Columns>,
    dates: Option<Dates>,
    decimal: Option<Decimal>,
    repeats: Option<Repeats>,
    rest: Option<bool>,
    gap: Option<Time>,
    pad: Option<Time>,
    types: Option<OneOrMore<String>>,
}

/// Where a scenario's movement came from.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The trace, and then its activity file if it has one.
    pub files: Vec<PathBuf>,
    /// The trace's time at the run's start, and how much faster than the run's it goes.
    pub from: Duration,
    pub speed: f64,
}

/// What is replayed, in the run's time. Hosts are numbered by their places in `names`.
pub(super) struct Excerpt {
    pub(super) origin: Origin,
    /// In a natural order, and harmless.
    pub(super) names: Vec<String>,
    pub(super) tracks: Vec<(usize, Track)>,
    pub(super) contacts: Vec<([usize; 2], Range<f64>)>,
    pub(super) length: Option<Duration>,
    pub(super) frame: Option<Frame>,
    pub(super) notes: Vec<String>,
}

impl Trace {
    pub(super) fn resolve(&self, folder: &Path) -> Result<Excerpt, Problem> {
        let place = Place::of("mobility.trace");
        let (from, speed) = (self.from.unwrap_or_default().0, self.speedup.unwrap_or(1.0));
        place.at("speedup").require((1e-3..=1e6).contains(&speed), "must be from 0.001 to a million")?;
        place.at("until").require(self.until.is_none_or(|until| until.0 > from), "must be after `from`")?;
        let files: Vec<_> = [&self.file].into_iter().chain(&self.activity).map(|file| folder.join(file)).collect();
        let mut read = self.read(&files, &place)?;
        let renamed = rename(&mut read.names);

        let (start, end) = (from.as_secs_f64(), self.until.map_or(f64::INFINITY, |until| until.0.as_secs_f64()));
        let length = read
            .length
            .filter(|&length| length > 0.0)
            .or(self.until.map(|_| end))
            .map(|length| length.min(end) - start);
        let too_late =
            format_args!("the trace is only {} s long, counted from its own start", read.length.unwrap_or_default());
        place.at("from").require(length.is_none_or(|length| length > 0.0), too_late)?;
        let mut is_kept = self.chosen(&read.names, &place.at("only"))?;
        let tracks = read.tracks.into_iter().filter(|(host, _)| is_kept[*host]);
        let tracks: Vec<_> = tracks.map(|(host, track)| (host, track.excerpt(start, end, speed))).collect();
        read.contacts.retain(|(pair, during)| {
            pair.iter().all(|&host| is_kept[host]) && start < during.end && during.start < end
        });
        if self.only.is_none() && (self.from.is_some() || self.until.is_some()) && read.length.is_some() {
            is_kept.fill(false);
            let there =
                tracks.iter().filter(|(_, track)| track.presence((end - start) / speed)[0]).map(|(host, _)| host);
            there.chain(read.contacts.iter().flat_map(|(pair, _)| pair)).for_each(|&host| is_kept[host] = true);
        }

        let mut order: Vec<_> = (0..is_kept.len()).filter(|&host| is_kept[host]).collect();
        order.sort_by_cached_key(|&host| natural(&read.names[host]));
        let cause = format_args!(
            "it has {} hosts here, and a run has 1 to {}; choose with `only`, or `from` and `until`",
            order.len(),
            hosts::MOST_HOSTS
        );
        place.require((1..=hosts::MOST_HOSTS).contains(&order.len()), cause)?;
        let numbers: HashMap<_, _> = order.iter().copied().zip(0..).collect();
        let time = |time: f64| if time > end { f64::INFINITY } else { (time - start).max(0.0) / speed + 0.0 };
        let absent = Some(is_kept.len() - order.len()).filter(|&absent| absent > 0 && self.only.is_none());
        let notes =
            read.notes.into_iter().chain(renamed).chain(
                absent.map(|absent| format!("hosts that are not there in the window, and were left out: {absent}")),
            );
        Ok(Excerpt {
            names: order.iter().map(|&host| std::mem::take(&mut read.names[host])).collect(),
            tracks: tracks.into_iter().filter_map(|(host, track)| Some((*numbers.get(&host)?, track))).collect(),
            contacts: read
                .contacts
                .into_iter()
                .map(|(pair, during)| (pair.map(|host| numbers[&host]), time(during.start)..time(during.end)))
                .collect(),
            length: length.map(|length| Duration::try_from_secs_f64(length / speed).unwrap_or(Duration::MAX)),
            frame: read.frame,
            notes: notes.map(|note| format!("{}: {note}", files[0].display())).collect(),
            origin: Origin { files, from, speed },
        })
    }

    fn read(&self, files: &[PathBuf], place: &Place) -> Result<trace::Trace, Problem> {
        use Format::{Bonnmotion, Csv, Haggle, Netjson, Ns2, One, OneConn, Sociopatterns, SumoFcd};
        for (key, given, formats) in [
            ("activity", self.activity.is_some(), &[Ns2][..]),
            ("start", self.start.is_some(), &[Ns2]),
            ("dimensions", self.dimensions.is_some(), &[Bonnmotion]),
            ("geo", self.geo.is_some(), &[SumoFcd, Csv]),
            ("columns", self.columns.is_some(), &[Csv]),
            ("dates", self.dates.is_some(), &[Csv]),
            ("repeats", self.repeats.is_some(), &[Bonnmotion, SumoFcd, One, Csv]),
            ("rest", self.rest.is_some(), &[SumoFcd, One, Csv]),
            ("gap", self.gap.is_some(), &[SumoFcd, One, Csv]),
            ("pad", self.pad.is_some(), &[OneConn, Haggle, Sociopatterns]),
            ("types", self.types.is_some(), &[Netjson]),
        ] {
            place.at(key).require(!given || formats.contains(&self.format), "this format has no use for it")?;
        }
        place
            .at("dimensions")
            .require(self.dimensions.is_none_or(|count| count == 2 || count == 3), "must be 2 or 3")?;
        let settings = Settings {
            start: self.start.map(Position::point),
            dimensions: self.dimensions.map(|count| count as usize),
            geo: self.geo,
            columns: self.columns.clone().unwrap_or_default(),
            dates: self.dates,
            decimal: self.decimal,
            repeats: self.repeats,
            rest: self.rest == Some(true),
            gap: self.gap.map(|gap| gap.0.as_secs_f64()),
            pad: self.pad.unwrap_or_default().0.as_secs_f64(),
            types: self.types.clone().map(|types| types.0),
        };
        let open = |(path, key): (&PathBuf, _)| {
            let refusal = |error: &dyn std::fmt::Display| place.at(key).problem(format!("{}: {error}", path.display()));
            // It may be read twice, and is copied to the run's folder.
            if !path.metadata().map_err(|error| refusal(&error))?.is_file() {
                return Err(refusal(&"it must be a plain file, not a pipe or a folder"));
            }
            trace::open(path).map_err(|error| refusal(&error))
        };
        let activity =
            files.iter().zip(["file", "activity"]).map(open).collect::<Result<Vec<_>, _>>()?.into_iter().nth(1);
        trace::read(self.format, || trace::open(&files[0]), activity, &settings).map_err(
            |trace::Error { line, cause, in_activity }| {
                Problem::Elsewhere(Error { origin: files[usize::from(in_activity)].display().to_string(), line, cause })
            },
        )
    }

    fn chosen(&self, names: &[String], place: &Place) -> Result<Vec<bool>, Problem> {
        let Some(only) = &self.only else { return Ok(vec![true; names.len()]) };
        let (numbers, mut is_chosen): (HashMap<_, _>, _) =
            (names.iter().map(String::as_str).zip(0..).collect(), vec![false; names.len()]);
        for Name(name) in &only.0 {
            let ends = name.split_once("..").map(|(first, last)| natural(first)..=natural(last));
            match (numbers.get(&**name), ends) {
                (Some(&host), _) => is_chosen[host] = true,
                (None, Some(ends)) if !ends.is_empty() => {
                    names.iter().zip(&mut is_chosen).for_each(|(name, chosen)| *chosen |= ends.contains(&natural(name)))
                }
                (None, _) => {
                    let suggestion = text::suggest(name, names.iter().take(hosts::MOST_HOSTS).map(String::as_str));
                    return Err(place.problem(format!(
                        "the trace has no host `{name}`{suggestion} (known: {})",
                        text::list(names)
                    )));
                }
            }
        }
        Ok(is_chosen)
    }
}

/// A key by which `car2` comes before `car10`.
fn natural(name: &str) -> (Vec<(usize, Vec<u8>)>, String) {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    (
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec())).collect(),
        name.to_owned(),
    )
}

/// Gives each host whose name would not be harmless as a folder's one that is, and returns a note on them.
fn rename(names: &mut [String]) -> Option<String> {
    let mut unfit: Vec<_> = (0..names.len()).filter(|&host| !hosts::is_harmless(&names[host])).collect();
    unfit.sort_by_key(|&host| &names[host]);
    let (mut taken, mut counts): (HashSet<_>, HashMap<_, u32>) =
        (names.iter().filter(|_| !unfit.is_empty()).cloned().collect(), HashMap::new());
    let changes = unfit.into_iter().map(|host| {
        let mut new = hosts::made_harmless(&names[host]);
        let (plain, count) = (new.clone(), counts.entry(new.clone()).or_insert(1));
        while !taken.insert(new.clone()) {
            *count += 1;
            new = format!("{plain}_{count}");
        }
        format!("`{}` as `{new}`", text::excerpt(&std::mem::replace(&mut names[host], new.clone())))
    });
    Some(text::list(changes)).filter(|list| !list.is_empty()).map(|list| format!("hosts that were renamed: {list}"))
}
