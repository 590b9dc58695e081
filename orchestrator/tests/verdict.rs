//! The checker, seen to fail: on real runs that go wrong, and on real histories that are then damaged.

mod common;

use common::{Case, TRIO, in_repository, number};

/// Six hosts in a line, with a timeout so short that new tokens keep catching up with the one that is held.
const CROWDED: &str = "
duration: 4s
hosts: 6
links: [[h0, h1], [h1, h2], [h2, h3], [h3, h4], [h4, h5]]
ssme: { variant: paper, hold: 50ms, timeout: 1ms, g: 1000 }
";

#[test]
fn a_node_without_the_guard_fails_where_one_with_it_passes() {
    let guarded = Case::new(CROWDED);
    guarded.run("").passes();
    assert!(guarded.events(&["token_discarded"]).iter().any(|record| record["reason"] == "busy"));

    let unguarded = Case::new(CROWDED);
    unguarded.run("--set ssme.guard=false").expect(1, "had been inside since");
    assert!(unguarded.summary()["verdict"] == "fail" && number(&unguarded.summary()["ssme"]["overlaps"]) > 0.0);
}

#[test]
fn damaged_histories_never_pass() {
    let case = Case::new(TRIO);
    case.run("").passes();
    let (history, summary) = (case.read("out/events.jsonl"), case.read("out/summary.json"));
    let lines: Vec<String> = history.lines().map(|line| format!("{line}\n")).collect();
    let find = |words: &str| lines.iter().rposition(|line| line.contains(words)).unwrap();
    let check = |edit: &dyn Fn(&mut Vec<String>)| {
        let mut lines = lines.clone();
        edit(&mut lines);
        case.write("out/events.jsonl", lines.concat());
        case.caravan("check out")
    };

    check(&|_| {}).passes();
    assert_eq!(case.read("out/summary.json"), summary);
    check(&|lines| lines.push(r#"{"t":3.5,"event":"cs_en"#.into())).passes();

    let enter = lines.iter().rposition(|line| line.contains("cs_enter") && line.contains(r#""host":"b""#)).unwrap();
    let intrusion =
        |event| format!("{},\"event\":\"{event}\",\"host\":\"c\"}}\n", lines[enter].split(',').next().unwrap());
    check(&|lines| drop(lines.splice(enter + 1..enter + 1, ["cs_enter", "cs_exit"].map(intrusion))))
        .expect(1, "safety: 1 overlap; first, c entered at");
    assert_eq!(case.summary()["ssme"]["overlaps"], 1);

    let exit = lines.iter().position(|line| line.contains(r#""cs_exit","host":"b""#)).unwrap();
    check(&|lines| drop(lines.remove(exit))).expect(3, "records are missing from b");
    assert_eq!(case.summary()["ssme"]["overlaps"], 0, "a lost exit is no evidence of an overlap");
    check(&|lines| drop(lines.remove(find("link_up")))).expect(3, "records of the network are missing");
    check(&|lines| drop(lines.remove(find(r#""stop","host":"c""#)))).expect(3, "the records of c break off");
    check(&|lines| lines.truncate(lines.len() / 2)).expect(3, "the history breaks off");
    check(&|lines| lines.insert(9, "{\"t\":\n".into())).expect(3, "line 10 of events.jsonl cannot be read");
    check(&|lines| lines.swap(20, find("token_sent"))).expect(3, "out of order");
    check(&|lines| lines.clear()).expect(3, "no host was served");

    std::fs::remove_file(case.path("out/events.jsonl")).unwrap();
    case.caravan("check out").passes();
    assert_eq!(case.read("out/events.jsonl"), history);

    case.write("out/run.json", r#"{ "format": 99 }"#);
    case.caravan("check out").expect(2, "has format 99");
    case.caravan("check .").expect(2, "it has no run.json");
}

/// The folder is from before `machine` and `spared`, when a command outlived its host's restart.
#[test]
fn a_stored_folder_is_judged_as_it_was() {
    let (case, stored) = (Case::new(""), in_repository("orchestrator/tests/folders/format-1"));
    assert!(case.command("cp", &format!("-r {stored:?} out")).status().unwrap().success());
    let before = case.summary();
    std::fs::remove_file(case.path("out/summary.json")).unwrap();
    case.caravan("check out").passes();
    let mut after = case.summary();
    // The one figure that has been added since.
    assert!(after["ssme"].as_object_mut().unwrap().remove("longest_wait_s").is_some());
    assert_eq!(after, before);
    case.caravan("plan out/scenario.yaml").expect(0, "");
}

#[test]
fn a_network_that_never_connects_is_unknown() {
    Case::new(TRIO).run("--set 'links=[[a, b]]'").expect(3, "no host was served: no links ever joined c to a");
}

#[test]
fn an_rl_est_that_is_too_small_is_named() {
    // Eight legs from p0, whose outer hosts are numbered against LRV's order: a round of 48 hops visits one of them.
    let legs = (1..=8).flat_map(|leg| [[0, leg], [leg, 17 - leg], [17 - leg, 25 - leg]]);
    let links: Vec<_> = legs.map(|ends| ends.map(|host| format!("h{host}"))).collect();
    let case = Case::new(&format!("duration: 3s\nhosts: 25\nlinks: {links:?}\nssme: {{ variant: paper, rl_est: 25 }}"));
    case.run("").expect(3, "`ssme.rl_est` = 25 may be too small");
}

#[test]
fn service_that_stops_on_a_connected_network_is_unknown() {
    let events = "events: [{ at: 1.5s, shape: { between: [b, c], loss: 100% } }]";
    Case::new(&format!("{TRIO}{events}")).run("--set duration=10s").expect(3, "although the network was connected");
}

#[test]
fn commands_decide_a_run_without_protocols() {
    let case =
        |commands: &str| Case::new(&format!("duration: 1s\nhosts: [a, b]\ncommands: [{{ host: b, {commands} }}]"));
    case("run: 'true'").run("").passes();
    case("run: exit 3").run("").expect(1, "command 0 on b exited with status 3; its output is hosts/b/command-0.out");
    case("run: exit 3, may_fail: true").run("").passes();
    case("run: sleep 100").run("").expect(1, "still running at the end");
    case("run: trap '' TERM; sleep 100, daemon: true").run("").passes();
    let tidy = case("run: \"sh -c 'trap \\\"sleep 0.3; echo done\\\" TERM; sleep 100 & wait' & wait\", daemon: true");
    tidy.run("").passes();
    assert_eq!(tidy.read("out/hosts/b/command-0.out"), "done\n", "a daemon's children get time to tidy up");
    case("run: 'true', daemon: true").run("").expect(1, "is a daemon, but exited with status 0");
}
