//! Published traces against their known answers. They are other people's files, so they are not in the repository:
//! set CARAVAN_TRACES to a folder that holds them and their expected.json, and pass `--ignored`.

mod common;

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use common::{Case, number};
use serde_json::Value;

type Change = (f64, u32, u32, bool);

fn traces() -> PathBuf {
    std::env::var_os("CARAVAN_TRACES").expect("CARAVAN_TRACES is set").into()
}

fn case(file: &str, range: f64, end: f64) -> Case {
    let trace = format!("{{ file: {:?}, format: ns2, start: {{ x: 0, y: 0 }} }}", traces().join(file));
    Case::new(&format!("duration: {end}s\nradio: {{ range: {range} }}\nmobility: {{ trace: {trace} }}\n"))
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
fn every_ns2_file_gives_its_expected_counts() {
    let expected: Value = serde_json::from_slice(&fs::read(traces().join("expected.json")).unwrap()).unwrap();
    let files: Vec<_> =
        expected["files"].as_object().unwrap().iter().filter(|(file, _)| file.starts_with("ns2/")).collect();
    assert_eq!(files.len(), 9);
    for (file, answers) in files {
        for links in answers["links"].as_array().unwrap() {
            let changes = planned(&case(file, number(&links["range_m"]), number(&links["end_s"])));
            assert_eq!(
                counts(&changes),
                ["links_at_0", "ups", "downs"].map(|key| number(&links[key]) as usize),
                "{file}"
            );
        }
    }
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
