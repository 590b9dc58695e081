//! Published traces against their known answers. They are other people's files, so they are not in the repository:
//! set CARAVAN_TRACES to a folder that holds them and their expected.json, and pass `--ignored`.

mod common;

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use caravan_testbed::mobility::Point;
use caravan_testbed::mobility::trace::{self, Format, Settings};
use common::{Case, number};
use serde_json::Value;

type Change = (f64, u32, u32, bool);

fn traces() -> PathBuf {
    std::env::var_os("CARAVAN_TRACES").expect("CARAVAN_TRACES is set").into()
}

fn format_of(file: &str) -> &'static str {
    let formats = [
        ("ns2", "ns2"),
        ("bonn", "bonnmotion"),
        ("sumo", "sumo-fcd"),
        ("one_m", "one"),
        ("one_c", "one-conn"),
        ("con", "sociopatterns"),
        ("csv", "csv"),
    ];
    formats.into_iter().find(|(folder, _)| file.starts_with(folder)).map_or("netjson", |(_, format)| format)
}

fn case(file: &str, range: f64, end: f64) -> Case {
    let (format, start) = (format_of(file), if file.starts_with("ns2") { "start: { x: 0, y: 0 }" } else { "" });
    let trace = format!("{{ file: {:?}, format: {format}, {start} }}", traces().join(file));
    Case::new(&format!("duration: {end}s\nradio: {{ range: {range} }}\nmobility: {{ trace: {trace} }}\n"))
}

fn expected() -> serde_json::Map<String, Value> {
    let all: Value =
        serde_json::from_slice(&fs::read(traces().join("expected.json")).expect("expected.json")).expect("JSON");
    all["files"].as_object().cloned().expect("a map")
}

fn planned(case: &Case) -> Vec<Change> {
    let parse = |line: &str| {
        let [time, a, b, change] = line.split(',').collect::<Vec<_>>()[..] else { return None };
        Some((time.parse().ok()?, a.parse().ok()?, b.parse().ok()?, change == "up"))
    };
    let csv = case.caravan("plan s.yaml --events").expect(0, "").stdout;
    csv.lines().skip(1).map(|line| parse(line).expect(line)).collect()
}

fn counts(changes: &[Change]) -> [usize; 3] {
    let count = |initial, up| changes.iter().filter(|change| (change.0 == 0.0, change.3) == (initial, up)).count();
    [count(true, true), count(false, true), count(false, false)]
}

/// The link changes that setdest itself wrote into the file: a hop count becomes, or stops being, 1.
fn god(file: &str) -> Vec<Change> {
    let (mut linked, mut changes) = (HashSet::new(), Vec::new());
    for line in fs::read_to_string(traces().join(file)).expect(file).lines().filter(|line| line.contains("set-dist")) {
        let numbers: Vec<f64> = line.split([' ', '"']).filter_map(|word| word.parse().ok()).collect();
        let (time, a, b, up) = match numbers[..] {
            [a, b, hops] => (0.0, a as u32, b as u32, hops == 1.0),
            [time, a, b, hops] => (time, a as u32, b as u32, hops == 1.0),
            _ => panic!("{line}"),
        };
        if if up { linked.insert((a, b)) } else { linked.remove(&(a, b)) } {
            changes.push((time, a, b, up));
        }
    }
    changes
}

#[test]
#[ignore = "needs CARAVAN_TRACES"]
fn every_file_gives_its_expected_links() {
    assert_eq!(expected().len(), 22);
    for (file, answers) in expected() {
        for links in answers["links"].as_array().into_iter().flatten() {
            let changes = planned(&case(&file, links["range_m"].as_f64().unwrap_or(1.0), number(&links["end_s"])));
            assert_eq!(
                counts(&changes),
                ["links_at_0", "ups", "downs"].map(|key| number(&links[key]) as usize),
                "{file}"
            );
            for first in links["first_events"].as_array().into_iter().flatten() {
                let is_it = |change: &Change| {
                    (change.0 - number(&first[0])).abs() < 1e-6 && first[1] == change.1 && first[2] == change.2
                };
                assert!(
                    changes.iter().any(|change| is_it(change) && change.3 == (first[3] == "up")),
                    "{file}: {first}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs CARAVAN_TRACES"]
fn every_file_gives_its_expected_hosts_rows_and_times() {
    for (file, answers) in expected() {
        let (format, path): (Format, _) =
            (serde_json::from_value(format_of(&file).into()).unwrap(), traces().join(&file));
        let settings = Settings { start: Some(Point::default()), ..Settings::default() };
        let trace = trace::read(format, || trace::open(&path), None, &settings).unwrap();
        let (end, tracks) = (trace.length.unwrap_or(0.0), || trace.tracks.iter().map(|(_, track)| track));
        let ids = || trace.names.iter().filter_map(|name| name.parse::<u64>().ok());
        let comings = |track: &&caravan_testbed::mobility::Track| {
            let there = (0..end as u32).map(|second| track.is_there(f64::from(second) + 0.5));
            there.collect::<Vec<_>>().chunk_by(bool::eq).filter(|run| run[0]).count()
        };
        let figures = [
            ("hosts", trace.names.len()),
            ("rows", trace.rows),
            ("samples", trace.rows),
            ("link_entries", trace.rows),
            ("undirected_links", trace.contacts.len()),
            ("still_up_at_end", trace.contacts.iter().filter(|contact| contact.1.end.is_infinite()).count()),
            ("hosts_at_0", tracks().filter(|track| track.is_there(0.0)).count()),
            ("hosts_leaving_early", tracks().filter(|track| !track.is_there(end)).count()),
            ("hosts_with_gaps", tracks().filter(|track| comings(track) > 1).count()),
        ];
        figures.iter().for_each(|&(key, figure)| {
            assert!(answers.get(key).is_none_or(|answer| answer == figure), "{file}: {key} {figure}")
        });
        assert!(
            answers.get("id_range").is_none_or(|range| *range == serde_json::json!([ids().min(), ids().max()])),
            "{file}"
        );
        assert!((answers["duration_s"].as_f64().unwrap_or(0.0) - end).abs() < 1e-9, "{file}: {end}");
        if let Some(arrival) = answers["last_arrival_s"].as_f64() {
            let moves = |time| tracks().any(|track| track.position(time) != track.position(1e9));
            assert!(moves(arrival - 1e-3) && !moves(arrival + 1e-3), "{file}");
        }
        if let Some(components) = answers["components"].as_u64() {
            let sets = trace.contacts.iter().map(|contact| contact.0);
            assert_eq!(caravan_localization::connected(sets).len() as u64, components, "{file}");
        }
    }
}

#[test]
#[ignore = "needs CARAVAN_TRACES"]
fn a_bonnmotion_file_and_its_ns2_export_give_the_same_events() {
    let [own, export] = ["bonnmotion/rwp_10.movements.gz", "ns2/bonnmotion_rwp_10.ns_movements"]
        .map(|file| planned(&case(file, 250.0, 600.0)));
    let is_same = |(a, b): (&Change, &Change)| (a.0 - b.0).abs() < 1e-6 && (a.1, a.2, a.3) == (b.1, b.2, b.3);
    assert!(own.len() == 92 && export.len() == 92 && own.iter().zip(&export).all(is_same));
}

#[test]
#[ignore = "needs CARAVAN_TRACES"]
fn each_change_is_within_a_microsecond_of_setdests_own() {
    for (file, end) in [("setdest_v2_50n_a", 60.0), ("setdest_v2_10n", 60.0), ("setdest_cmu_50n_900s", 900.0)] {
        let file = format!("ns2/{file}.tcl");
        let [ours, theirs] = [planned(&case(&file, 250.0, end)), god(&file)].map(|mut changes| {
            changes.sort_by_key(|&(_, a, b, _)| (a, b));
            changes
        });
        assert_eq!(ours.len(), theirs.len(), "{file}");
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert!(
                (ours.0 - theirs.0).abs() < 1e-6
                    && (0.0, ours.1, ours.2, ours.3) == (0.0, theirs.1, theirs.2, theirs.3)
            );
        }
    }
}

#[test]
#[ignore = "needs CARAVAN_TRACES"]
fn fifty_hosts_replay_a_minute_with_no_overlap() {
    let case = case("ns2/setdest_v2_50n_a.tcl", 250.0, 60.0);
    assert_eq!(counts(&planned(&case)), [232, 608, 550]);
    case.run("--set ssme.variant=paper --set ssme.hold=1ms").passes();
    let summary = case.summary();
    assert_eq!([&summary["hosts"], &summary["links"]["changes"], &summary["ssme"]["overlaps"]], [50, 1158, 0]);
    assert!(number(&summary["ssme"]["phases"]) >= 2.0);
}
