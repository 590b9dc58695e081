//! `caravan sweep`.

mod common;

use std::collections::BTreeMap;
use std::fs;

use common::{CARAVAN, Case, Running, TRIO, UNTIMED, children, eventually, in_repository, number};
use nix::sys::signal::{Signal, kill};

const GRID: &str = "sweep s.yaml --vary ssme.variant=paper,tickets --vary radio.loss=0%,10% --set radio.delay=1ms";

fn rows(case: &Case, folder: &str) -> Vec<BTreeMap<String, String>> {
    let mut reader = csv::Reader::from_path(case.path(folder).join("results.csv")).expect("results.csv");
    reader.deserialize().collect::<Result<_, _>>().expect("rows as long as the header")
}

fn names(case: &Case, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(case.path(folder)).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().display().to_string()).collect();
    names.sort();
    names
}

#[test]
fn each_row_is_what_that_run_alone_gives() {
    let case = Case::new(TRIO);
    let outcome = case.caravan(&format!("{GRID} --seeds 3 --out grid")).expect(0, "12 runs: 12 pass");
    let rows = rows(&case, "grid");
    for row in &rows {
        let (variant, loss, seed) = (&row["ssme.variant"], &row["radio.loss"], &row["seed"]);
        case.sim(&format!("--set ssme.variant={variant} --set radio.delay=1ms --set radio.loss={loss} --seed {seed}"));
        assert_eq!(row["ssme.hops"].parse(), Ok(case.figure("ssme/hops")));
        assert_eq!(row["ssme.longest_wait_s"].parse(), Ok(case.figure("ssme/longest_wait_s")));
    }
    let last = rows[9..].iter().map(|row| row["ssme.hops_per_phase"].parse::<f64>().unwrap());
    let line = outcome.stdout.lines().find(|line| line.split_whitespace().take(2).eq(["tickets", "10%"])).unwrap();
    let mean: f64 = line.split_whitespace().nth(3).unwrap().parse().unwrap();
    assert!(rows.len() == 12 && (mean - last.sum::<f64>() / 3.0).abs() < 1e-3, "{line}");
    assert_eq!(names(&case, "grid"), ["results", "results.csv", "sweep.html", "sweep.json"]);
}

#[test]
fn shards_and_a_sweep_that_grew_give_the_same_table() {
    let case = Case::new(TRIO);
    case.caravan(&format!("{GRID} --seeds 3 --out whole -j 1")).expect(0, "");
    for shard in [3, 1, 5, 2] {
        case.caravan(&format!("{GRID} --seeds 3 --out parts --shard {shard}/5")).expect(0, "");
    }
    case.caravan(&format!("{GRID} --seeds 3 --out parts --merge")).expect(3, "10 pass, 2 not done");
    case.caravan(&format!("{GRID} --seeds 3 --out parts --shard 4/5")).expect(0, "2 runs: 2 pass");
    case.caravan(&format!("{GRID} --seeds 3 --out parts --merge")).expect(0, "12 pass");

    case.caravan(&format!("{GRID} --seeds 2 --out grown --vary radio.loss=10%")).expect(0, "4 pass");
    case.write(&format!("grown/results/{}", names(&case, "grown/results")[0]), "{\"format\":1,\"sett");
    case.caravan(&format!("{GRID} --seeds 3 --out grown")).expect(0, "has 3 of the 12 runs already");
    assert!(case.command("sh", "-c 'mkdir copied; cp -r parts/results copied'").status().unwrap().success());
    case.caravan(&format!("{GRID} --seeds 3 --out copied --merge")).expect(0, "12 pass");
    for folder in ["parts", "grown", "copied"] {
        assert_eq!(case.read(&format!("{folder}/results.csv")), case.read("whole/results.csv"));
    }
}

#[test]
fn a_sweep_that_is_stopped_keeps_only_whole_runs_and_leaves_no_process() {
    let case = Case::new(TRIO);
    let sweep = "sweep s.yaml --vary duration=3s,300days --seeds 1 --out out -j 2";
    for signal in [Signal::SIGKILL, Signal::SIGINT] {
        let running = Running::from(case.command(CARAVAN, sweep));
        eventually("only the long run is left", || {
            names(&case, "out/results").iter().any(|name| name.ends_with(".json")) && children(running.pid()).len() == 1
        });
        let child = children(running.pid())[0];
        case.caravan(sweep).expect(2, "another sweep is doing the same runs");
        kill(running.pid(), signal).unwrap();
        running.wait().expect(if signal == Signal::SIGINT { 3 } else { -1 }, "");
        eventually("its run ends", || fs::read(format!("/proc/{child}/cmdline")).unwrap_or_default().is_empty());
    }
    assert_eq!(rows(&case, "out").len(), 1);
    assert_eq!(names(&case, "out"), ["results", "results.csv", "sweep.html", "sweep.json"]);
}

#[test]
fn results_that_do_not_belong_together_are_never_mixed() {
    let case = Case::new("mobility: { trace: { file: t.txt, format: one-conn } }\nduration: 3s\nssme:");
    case.write("t.txt", "0 CONN a b up\n");
    let sweep = || case.caravan("sweep s.yaml --seeds 2 --out out");
    sweep().expect(0, "2 pass");
    case.write("t.txt", "1 CONN a b up\n");
    sweep().expect(2, "has results from another scenario, trace or driver");
    case.write("t.txt", "0 CONN a b up\n");

    let result = format!("out/results/{}", names(&case, "out/results")[0]);
    case.write(&result, case.read(&result).replace("\"build\":\"", "\"build\":\"0"));
    sweep().expect(2, "another build of Caravan");
    case.caravan("sweep s.yaml --seeds 1 --out out --merge").expect(0, "1 pass");
    case.write(&result, "{ \"format\": 9 }");
    sweep().expect(2, "is of format 9");
    case.caravan("sweep t.txt --format one-conn --set duration=3s --seeds 1 --out bare").expect(0, "1 pass");
    case.caravan("sweep s.yaml --out .").expect(2, "holds something other than a sweep");
}

#[test]
fn runs_that_do_not_pass_are_named_with_a_command_that_repeats_them() {
    let case = Case::new(TRIO);
    case.write("w.yaml", "scenario: s.yaml\nseeds: 1\nplot: [pass, ssme.hop]\nvary:\n  net:\n    '=1+1': {}\n    <b>cut: { links: [[a, b]] }");
    let outcome =
        case.caravan("sweep w.yaml --out out").expect(3, "1 pass, 1 unknown").expect(3, "did you mean `ssme.hops`");
    let command = outcome.stdout.lines().last().unwrap().trim().strip_prefix("caravan ").unwrap();
    case.caravan(command).expect(3, "no links ever joined c to a");
    let rows = rows(&case, "out");
    assert_eq!([&rows[0]["net"], &rows[1]["findings"]], ["'=1+1", "liveness"]);
    assert!(case.read("out/sweep.html").contains("b&#62;cut") && !case.read("out/sweep.html").contains("<b>"));
}

#[test]
fn mistakes_are_named_before_anything_runs() {
    let case = Case::new(TRIO);
    for (rest, words) in [
        ("vary:\n  ssme.variant: [paper, tikets]", "did you mean `tickets`"),
        ("vary:\n  ssme.variant: paper", "w.yaml:3: vary.ssme.variant: expected a list"),
        ("vary:\n  ssme:\n    variant: [paper]", "written in full, with dots"),
        ("vary: { hosts: [3, 3] }", "`3` is given twice"),
        ("vary: { hosts: [] }", "at least one value"),
        ("set: { seed: 3 }", "give `seeds`"),
        ("vary: { radio.delay: [1ms], radio: [{}] }", "clashes with the factor `radio`"),
        ("vary: { radio.loss: [1%], net: { a: { radio.loss: 2% } } }", "which sets `radio.loss`"),
        ("set: { radio.loss: 1% }\nvary: { radio: [{}] }", "would undo the setting of `radio.loss`"),
        ("seeds: 0", "w.yaml:2: seeds"),
        ("seed: 3", "did you mean `seeds`"),
        ("seeds: 18446744073709551615", "at most"),
    ] {
        case.write("w.yaml", format!("scenario: s.yaml\n{rest}\n"));
        case.caravan("sweep w.yaml --out out").expect(2, words);
    }
    case.caravan("sweep s.yaml --out out --shard 0/2").expect(2, "from 1 to N");
    case.caravan("sweep s.yaml --out out --vary hosts").expect(2, "expected key.path=one,other");
    case.caravan("sweep s.yaml --out out --merge").expect(2, "has no results of this sweep");
    case.caravan("sweep s.yaml --out out --set seed=5").expect(2, "sets the seed itself");
    case.caravan("sweep s.yaml --out out --set radio.loss=1% --vary radio.loss=2%").expect(2, "would undo it");
    case.write("w.yaml", "scenario: s.yaml\nvary: { net: { lossy: { radio.loss: 2% } } }");
    case.caravan("sweep w.yaml --out out --set radio.loss=1%").expect(2, "the factor `net` would undo it");
    case.caravan("sweep w.yaml --out out --vary radio.loss=1%").expect(2, "clashes with the factor `net`");
    case.write("w.yaml", "duration: 1s\nhosts: 2");
    case.caravan("sweep w.yaml --out out").expect(2, "commands need `--driver run`");
    assert!(!case.path("out").exists());
    case.caravan("sweep s.yaml --out out --seeds 500 --set until=interrupted").expect(2, "cannot wait for Ctrl-C");
}

#[test]
fn real_runs_never_overlap_even_across_sweeps() {
    let case = Case::new("duration: 500ms\nhosts: 2\ncommands: [{ host: h0, run: 'true' }]");
    let sweep =
        |shard| format!("sweep s.yaml --driver run --seeds 4 --keep all -j 4 --out out {UNTIMED} --shard {shard}/2");
    let shards = [1, 2].map(|shard| Running::from(case.command(CARAVAN, &sweep(shard))));
    shards.into_iter().for_each(|shard| _ = shard.wait().expect(0, "2 pass"));
    let start = |run: &String| {
        let events = case.read(&format!("out/runs/{run}/events.jsonl"));
        let line = events.lines().find(|line| line.contains("boottime_s")).unwrap();
        number(&serde_json::from_str::<serde_json::Value>(line).unwrap()["boottime_s"])
    };
    let mut starts: Vec<_> = names(&case, "out/runs").iter().map(start).collect();
    starts.sort_by(f64::total_cmp);
    assert!(starts.len() == 4 && starts.windows(2).all(|pair| pair[1] - pair[0] >= 0.5), "{starts:?}");
}

#[test]
fn the_shipped_sweeps_are_sound() {
    for file in fs::read_dir(in_repository("studies/sweeps")).unwrap().flatten() {
        let case = Case::new("");
        // As merging reads every cell's scenario first, this shows that all are sound.
        case.caravan(&format!("sweep {:?} --merge", file.path())).expect(2, "has no results of this sweep");
    }
    let case = Case::new("");
    let outcome = case.caravan(&format!("sweep {:?} --seeds 1", in_repository("studies/sweeps/policies-team.yaml")));
    assert_eq!(outcome.expect(0, "compacts.messages / compacts.commits").stderr, "");
}

#[test]
fn a_scenario_that_is_edited_meanwhile_stops_the_sweep() {
    let case = Case::new(TRIO);
    let running = Running::from(case.command(CARAVAN, "sweep s.yaml --seeds 100000 --out out"));
    eventually("a run ends", || !names(&case, "out/results").is_empty());
    case.write("s.yaml", TRIO.replace("3s", "4s"));
    running.wait().expect(2, "s.yaml has changed");
    case.write("s.yaml", TRIO);
    case.caravan("sweep s.yaml --seeds 100000 --out out --merge").expect(3, "not done");
    assert!(rows(&case, "out").iter().all(|row| row["duration_s"] == "3.0"));
}

#[test]
fn values_reach_their_runs_as_they_were_written() {
    let case = Case::new(
        "{ duration: 1s, hosts: [o, d, a], compacts: { server: o, stations: d, items: {
            x: { kind: variable, host: a, value: 1 }, note: { kind: callback, value: a } } } }",
    );
    let (long, notes) = ("0.1234567890123456789012", ["007", "a, b: c", "true", "7.50"]);
    case.write("w.yaml", format!("scenario: s.yaml\nseeds: 1\nvary: {{ compacts.items.note.value: {notes:?} }}"));
    case.caravan(&format!("sweep w.yaml --out out --vary compacts.items.x.value={long}")).expect(0, "4 pass");
    let items = |name: &String| {
        let kept: serde_json::Value = serde_json::from_str(&case.read(&format!("out/results/{name}"))).unwrap();
        kept["summary"]["compacts"]["items"].clone()
    };
    let all: Vec<_> = names(&case, "out/results").iter().map(items).collect();
    assert!(notes.iter().all(|note| all.contains(&serde_json::json!({ "note": note, "x": long }))), "{all:?}");
}
