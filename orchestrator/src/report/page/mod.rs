//! report.html: the verdict as text, and the history as data for the scripts in `web/` to draw.

mod ledger;
mod mutex;
mod network;
mod places;
mod record;
mod region;
mod thinning;
mod words;

use std::io::Write;
use std::time::Duration;

use askama::Template;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use ledger::Ledger;
use mutex::Mutex;
use network::Network;
use record::Record;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Map, Value, json};
use thinning::{Budget, micros};

use super::figures::figures;
use crate::check::{Finding, Summary};
use crate::folder::{self, Ending, Error, Folder, Manifest};

const LARGEST: usize = 9_500_000;
/// The most link changes that are kept at first. Everything else has a share of this.
const ROWS: usize = 800_000;
const MOST_FINDINGS: usize = 20;
/// Of a record that is shown as proof.
const MOST_CHARACTERS: usize = 600;

macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../web/", $name)))),*] };
}

const MODULES: [(&str, &str); 11] = modules![
    "main.js",
    "canvas.js",
    "charts.js",
    "clock.js",
    "controls.js",
    "kinds.js",
    "layout.js",
    "map.js",
    "region.js",
    "run.js",
    "timeline.js"
];

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    name: String,
    summary: &'a Summary,
    /// Each with the lines of its proof.
    findings: Vec<(&'a Finding, Vec<Option<String>>)>,
    figures: Vec<(&'static str, String)>,
    notes: Vec<String>,
    /// Both are safe in a script: JSON that holds only base64, and base64.
    imports: Value,
    data: String,
}

/// What run.js reads. Times are in microseconds, and hosts go by their numbers.
#[derive(Serialize)]
struct Data<'a> {
    end: i64,
    hosts: &'a [String],
    /// The server and the stations.
    fixed: Vec<i64>,
    /// Of the findings.
    moments: Vec<i64>,
    places: places::Data,
    network: network::Data,
    mutex: Option<mutex::Data>,
    ledger: Option<ledger::Data<'a>>,
}

/// The hosts' numbers.
struct Index<'a>(FxHashMap<&'a str, i64>);

impl Index<'_> {
    /// It is -1 for a record that names no host of the run.
    fn host(&self, name: &str) -> i64 {
        self.0.get(name).copied().unwrap_or(-1)
    }
}

/// Each way in which the page shows less than the history.
#[derive(Default)]
struct Notes(Vec<String>);

impl Notes {
    fn add(&mut self, note: String) {
        self.0.push(note);
    }

    fn sampled(&mut self, what: &str, grain: Option<i64>) {
        match grain {
            None => self.add(format!("{what} are too many to be drawn.")),
            Some(grain @ 2..) => self.add(format!("{what} are sampled every {}.", time(grain))),
            Some(_) => {}
        }
    }

    fn joined(&mut self, what: &str, grain: i64) {
        self.0.extend(
            (grain > 0).then(|| format!("A pale bar stands for {what} that are less than {} apart.", time(grain))),
        );
    }
}

fn time(micros: i64) -> String {
    format!("{:.1?}", Duration::from_micros(micros.unsigned_abs()))
}

/// Writes report.html, from the folder and its summary alone.
pub(crate) fn draw(folder: &Folder, summary: &Summary) -> Result<(), Error> {
    let (manifest, mut rows) = (folder.read_manifest()?, ROWS);
    loop {
        let page = page(folder, &manifest, summary, rows)?.render().expect("the template only formats text");
        if page.len() <= LARGEST || rows < 1000 {
            return folder::replace(&folder.report(), &page);
        }
        rows = rows * 2 / 3;
    }
}

fn page<'a>(folder: &Folder, manifest: &Manifest, summary: &'a Summary, rows: usize) -> Result<Page<'a>, Error> {
    let shown = &summary.findings[..summary.findings.len().min(MOST_FINDINGS)];
    let mut findings: Vec<_> = shown.iter().map(|finding| (finding, vec![None; finding.proof.len()])).collect();
    let moments = shown.iter().flat_map(|finding| finding.proof.iter().map(|clue| clue.t).chain(finding.t));
    let mut budget = Budget { rows, end: micros(summary.duration_s), moments: moments.map(micros).collect() };
    budget.moments.sort_unstable();

    let index = Index(manifest.hosts.iter().map(String::as_str).zip(0..).collect());
    let (mut notes, mut waits, mut network) = (Notes::default(), Vec::new(), Network::new(&budget));
    let mut mutex = summary.ssme.as_ref().map(|figures| Mutex::new(&budget, figures));
    let mut ledger = manifest.compacts.as_ref().map(|info| Ledger::new(&budget, info, &mut notes));
    let mut is_steered = false;
    folder.read_events(|line| {
        // The checker has reported whatever cannot be read.
        let Ok(line) = str::from_utf8(line) else { return };
        let Ok(record) = serde_json::from_str::<Record<'_>>(line) else { return };
        let t = micros(record.t);
        if budget.moments.binary_search(&t).is_ok() {
            let clues = findings.iter_mut().flat_map(|(finding, lines)| finding.proof.iter().zip(lines));
            for (_, found) in clues.filter(|(clue, _)| record.is(clue)) {
                found.get_or_insert_with(|| console::truncate_str(line.trim_end(), MOST_CHARACTERS, "…").into_owned());
            }
        }
        network.observe(t, &record, &index);
        mutex.iter_mut().for_each(|mutex| mutex.observe(t, &record, &index));
        ledger.iter_mut().for_each(|ledger| ledger.observe(t, &record, &index));
        is_steered |= record.given.contains_key("move") || record.given.contains_key("mobility");
        waits.extend((record.event == "waited").then(|| [micros(record.t - record.seconds), t]));
    })?;

    if is_steered && summary.ending == Ending::Broken {
        notes.add("The run was killed, so the map lacks the moves that were given live.".to_owned());
    }
    let fixed = manifest.compacts.iter().flat_map(|info| info.stations.iter().chain([&info.server]));
    let data = Data {
        end: budget.end,
        hosts: &manifest.hosts,
        fixed: fixed.map(|name| index.host(name)).collect(),
        moments: shown.iter().filter_map(|finding| finding.t).map(micros).collect(),
        places: places::places(folder, &manifest.hosts, waits, &budget, &mut notes),
        network: network.finish(&mut notes),
        mutex: mutex.map(|mutex| mutex.finish(&mut notes)),
        ledger: ledger.map(|ledger| ledger.finish(&mut notes)),
    };
    let module = |(name, text): (&str, &str)| {
        (name.to_owned(), format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(text)).into())
    };
    let path = folder.path().canonicalize().unwrap_or_default();
    Ok(Page {
        name: path.file_name().unwrap_or_default().display().to_string(),
        summary,
        findings,
        figures: figures(summary),
        notes: notes.0,
        imports: json!({ "imports": Map::from_iter(MODULES.map(module)) }),
        data: packed(&data),
    })
}

fn packed(data: &Data<'_>) -> String {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
    let bytes = encoder.write_all(&serde_json::to_vec(data).expect("plain data")).and_then(|()| encoder.finish());
    BASE64_STANDARD.encode(bytes.expect("it is written to memory"))
}
