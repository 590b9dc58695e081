//! Faults under both drivers, and the verdicts on recovering from them.

mod common;

use common::{Case, TRIO, number};

fn trio(events: &str) -> Case {
    Case::new(&format!("{}events: [{events}]", TRIO.replace("variant: paper", "variant: tickets")))
}

/// How many critical sections began strictly between the first records of two kinds.
fn entries_between(case: &Case, from: &str, to: &str, margin: f64) -> usize {
    let [from, to] = [from, to].map(|kind| number(&case.events(&[kind])[0]["t"]));
    case.events(&["cs_enter"]).iter().filter(|record| (from + margin..to).contains(&number(&record["t"]))).count()
}

#[test]
fn each_fault_stops_service_until_it_is_undone_in_both_drivers() {
    for (fault, undo, events) in [
        ("crash", "restart", "{ at: 1s, crash: b }, { at: 3s, restart: b }"),
        ("pause", "resume", "{ at: 1s, pause: [b] }, { at: 3s, resume: all }"),
        ("partition", "heal", "{ at: 1s, partition: [[a]] }, { at: 3s, heal: all }"),
        ("link_one_way", "end", "{ at: 1s, one_way: [c, b] }"),
    ] {
        let case = trio(events);
        for driver in ["run", "sim"] {
            let outcome = case.drive(driver, "--set duration=6s");
            assert_eq!(entries_between(&case, fault, undo, 1.0), 0, "{fault}");
            if undo == "end" {
                outcome.expect(3, "no links join c to a");
            } else {
                outcome.passes();
                assert!(entries_between(&case, undo, "end", 0.0) > 9 && case.figure("ssme/overlaps") == 0.0);
                assert!(case.figure("ssme/stabilization/recoveries/0/served_s") > 1.0);
            }
        }
    }
}

#[test]
fn corrupting_every_real_node_is_recovered_from() {
    let case = Case::of("topologies/stabilize.yaml");
    case.run("").passes().expect(0, "corrupt 10 hosts: converged in");
    assert_eq!(case.events(&["corrupted"]).len(), 10);
    assert!((1.0..=8.0).contains(&case.figure("ssme/stabilization/recoveries/0/converged/phases")));
}

#[test]
fn any_corruption_is_recovered_from_and_excuses_its_overlaps() {
    let case = trio("{ at: 1s, corrupt: all }, { at: 1s, wait: converged }");
    for variant in ["paper", "tickets"] {
        let mut overlaps = 0.0;
        for seed in 0..20 {
            case.sim(&format!("--seed {seed} --set ssme.variant={variant} --set ssme.g=10")).passes();
            assert_eq!(case.figure("ssme/overlaps"), case.figure("ssme/overlaps_excused"));
            assert!(case.figure("ssme/stabilization/slowest/seconds") < case.figure("ssme/stabilization/bound_s"));
            overlaps += case.figure("ssme/overlaps");
        }
        assert!(overlaps > 0.0, "{variant}: corruption did no harm");
    }
}

#[test]
fn ending_unconverged_is_unknown_with_the_duration_that_it_needs() {
    let case = trio("{ at: 1s, corrupt: all }");
    let outcome = case.sim("--set ssme.variant=paper").expect(3, "Theorem 9 needs a static network and `duration: ");
    assert!(case.summary()["ssme"]["stabilization"]["slowest"].is_null());
    let needed = outcome.stdout.split("`duration: ").nth(1).unwrap().split('`').next().unwrap();
    case.sim(&format!("--set ssme.variant=paper --set duration={needed}")).passes();
    trio("{ at: 2999ms, corrupt: all }").sim("").expect(3, "it needs up to 8 phases");
}

#[test]
fn passing_the_bound_on_a_static_network_fails() {
    let case = trio("{ at: 1s, corrupt: all }, { at: 1s, wait: converged }");
    case.sim("--set ssme.variant=paper").passes();
    let mut manifest: serde_json::Value = serde_json::from_str(&case.read("out/run.json")).unwrap();
    manifest["ssme"]["bound_s"] = (case.figure("ssme/stabilization/slowest/seconds") / 2.0).into();
    case.write("out/run.json", manifest.to_string());
    case.caravan("check out").expect(1, "had not converged within Theorem 9's bound");
}

#[test]
fn only_corruption_or_a_restart_under_paper_excuses_an_overlap_and_not_for_long() {
    for (event, variant, after, excused) in [
        ("corrupt: b", "tickets", 0, true),
        ("corrupt: b", "tickets", 30, false),
        ("restart: b", "paper", 0, true),
        ("restart: b", "tickets", 0, false),
        ("partition: [[a]] }, { at: 1.1s, heal: all", "paper", 0, false),
    ] {
        let case = trio(&format!("{{ at: 1s, {event} }}, {{ at: 1.2s, wait: converged }}"));
        case.sim(&format!("--set ssme.variant={variant} --set duration=6s")).passes();
        let history = case.read("out/events.jsonl");
        let mut lines: Vec<String> = history.lines().map(str::to_owned).collect();
        let fault = lines.iter().position(|line| line.contains(r#""planned":1.0"#)).unwrap();
        let mut entries = (fault..lines.len()).filter(|&at| lines[at].contains(r#""cs_enter","id""#));
        let entry = entries.by_ref().filter(|&at| lines[at].contains(r#""host":"a""#)).nth(after).unwrap();
        let t = lines[entry].split(',').next().unwrap().to_owned();
        let intrusion = ["cs_enter", "cs_exit"].map(|event| format!(r#"{t},"event":"{event}","host":"c"}}"#));
        lines.splice(entry + 1..entry + 1, intrusion);
        case.write("out/events.jsonl", lines.join("\n") + "\n");
        let outcome = case.caravan("check out");
        assert_eq!(outcome.stdout.contains("first, c entered at"), !excused, "{event}, {variant}: {}", outcome.stdout);
    }
}

#[test]
fn the_cause_is_named_when_service_stops() {
    trio("{ at: 0s, crash: a }").sim("").expect(3, "p0 is down (host a), and there is no election");
    trio("{ at: 1s, crash: c }").sim("").expect(3, "the node of c is down");
    trio("{ at: 1s, down: [b, c] }").sim("").expect(3, "no links join c to a");
    trio("").sim("--set duration=300ms").expect(3, "the run needs a longer `duration`");
}

#[test]
fn frozen_hosts_go_on_from_where_they_were() {
    let case = Case::new(
        "duration: 30s\nhosts: [a, b]\nradio: { range: 100m }
mobility: { paths: { a: [{ x: 0, y: 0 }], b: [{ x: 0, y: 0 }, { at: 20s, x: 200, y: 0 }] } }
events: [{ at: 4s, mobility: freeze }, { at: 11s, mobility: resume }]",
    );
    case.caravan("plan s.yaml --events").expect(0, "\n17");
}

#[test]
fn connected_keeps_a_sparse_moving_network_whole() {
    let case = Case::of("studies/moving.yaml");
    let options = "--set hosts=15 --set duration=60s --set mobility.random_waypoint.speed=20";
    case.sim(options).passes();
    assert_eq!(case.figure("links/connected_s"), 60.0);
    case.sim(&format!("{options} --set mobility.connected=false"));
    assert!(case.figure("links/connected_s") < 30.0);
}
