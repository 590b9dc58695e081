//! Constraints in scenarios, their checker, and `caravan localize`.

mod common;

use std::fs;

use common::{Case, in_repository};
use rusqlite::Connection;
use serde_json::{Value, json};

fn localize(question: &str, status: i32) -> Value {
    serde_json::from_str(&Case::new(question).caravan("localize s.yaml --json").expect(status, "").stdout)
        .expect("JSON")
}

#[test]
fn trucking_accepts_offline_rejects_on_the_spot_renegotiates_and_changes_a_quantity() {
    let case = Case::of("topologies/trucking.yaml");
    for driver in ["sim", "run"] {
        case.drive(driver, "").passes();
        let outcome = |record: &Value| format!("{} {}", record["event"].as_str().unwrap(), record["local"]);
        let records = case.events(&["commit", "refused", "confirmed"]);
        let story = "commit true, refused null, commit false, refused null, commit false, confirmed null, commit true";
        assert_eq!(records.iter().map(outcome).collect::<Vec<_>>().join(", "), story);
        let items = &case.summary()["compacts"]["items"];
        assert_eq!([&items["q1"], &items["billing"], &items["manifest"]], ["400", "3", "42311: 400 and 700"]);
        // Truck 2 was away for the change, and could not read the old manifest after it.
        let of_truck2 = case
            .events(&["compact"])
            .into_iter()
            .filter(|record| record["host"] == "truck2" && record["item"] == "manifest");
        let before: Vec<_> = of_truck2.filter(|record| record["t"].as_f64() < records[4]["t"].as_f64()).collect();
        assert_eq!(before.last().unwrap()["status"], "stale");
    }
}

#[test]
fn seeded_chaos_breaks_no_constraint_and_the_saved_scenario_repeats_it() {
    let case = Case::of("studies/localized.yaml");
    for (seed, policy) in
        (0..12).zip(["proactive", "on_demand", "proactive", "ask", "proactive", "static"].iter().cycle())
    {
        case.sim(&format!("--seed {seed} --set compacts.policy={policy}")).passes();
        assert!(case.figure("compacts/commits") > 50.0 && case.figure("compacts/pending") == 0.0);
    }
    case.sim("").passes();
    let first = case.read("out/events.jsonl");
    case.write("s.yaml", case.read("out/scenario.yaml"));
    case.sim("").passes();
    assert!(first == case.read("out/events.jsonl"));
}

#[test]
fn the_checker_catches_corner_only_checking_simultaneous_enlargement_and_a_shortcut_that_is_wrong() {
    let case = Case::of("studies/localized.yaml");
    for flaw in ["corners_only", "both_enlarge"] {
        (0..40).find(|seed| case.sim(&format!("--seed {seed} --set compacts.flaw={flaw}")).status == 1).expect(flaw);
        assert_eq!(case.failed_checks(), ["constraints"]);
    }
    let case = Case::of("topologies/shortcut.yaml");
    case.sim("--set 'compacts.constraints.V1=v1 <= 1'").expect(1, "broke constraint P4");
}

#[test]
fn the_checker_judges_the_hosts_values_and_each_state_of_the_database_apart() {
    let case = Case::of("topologies/trucking.yaml");
    case.sim("").passes();
    let database = Connection::open(case.path("out/hosts/ladrone/store.sqlite")).unwrap();
    database.execute("UPDATE changes SET value = '0.5' WHERE value = '1.08'", []).unwrap();
    case.caravan("check out").expect(1, "commit 1 broke constraint P1 in the database");

    // 6/13 · 1.05 + 7/13 · 1.05 is exactly 1.05, and this commit never leaves its host.
    let case = Case::of("topologies/pickup.yaml");
    let script = "[{host: truck1, radio: off}, {host: truck1, at: 1s, tx: set mu1 1.049999999999999999999999}]";
    case.sim(&format!("--set duration=2s --set 'compacts.script={script}'")).passes();
    case.write("out/run.json", case.read("out/run.json").replace("\"0.95\"", "\"1.05\""));
    case.caravan("check out").expect(1, "transaction s1 of truck1 broke constraint P1");
}

#[test]
fn the_default_policy_nears_the_oracle_and_beats_the_others() {
    let figures = |case: &Case, options: &str| {
        case.sim(options).passes();
        [case.figure("compacts/local_commits") / case.figure("compacts/attempts"), case.figure("compacts/oracle_share")]
    };
    let pickup = Case::of("topologies/pickup.yaml");
    let [ask, fixed, best] = ["ask", "static", "proactive"]
        .map(|policy| figures(&pickup, &format!("--seed 1 --set compacts.policy={policy}")));
    assert!(ask[0] == 0.0 && ask[1] < fixed[1] && fixed[1] < best[1] && best[0] > 0.75, "{ask:?} {fixed:?} {best:?}");
    let stock = Case::of("topologies/stock-ample.yaml");
    let fifth = "--set duration=100s --set compacts.items.stock.value=30000";
    let [best, fixed] =
        ["", "--set compacts.policy=static"].map(|policy| figures(&stock, &format!("{fifth} {policy}")));
    assert!(best[0] > 0.9 && fixed[1] < 0.75, "{best:?} {fixed:?}");
}

#[test]
fn the_field_team_commits_half_as_much_again_by_trading_even_with_ssme_corrupted() {
    let case = Case::of("topologies/field-team.yaml");
    let commits = |options| {
        case.sim(options).passes();
        assert_eq!(case.figure("compacts/pending"), 0.0);
        case.figure("compacts/commits")
    };
    let alone = commits("--set compacts.peers=false");
    assert!(commits("") > 1.5 * alone && commits("--set 'events=[{at: 6s, corrupt: all}]'") > 1.5 * alone);
}

#[test]
fn localize_gives_the_vectors_answers() {
    let cases = |file| {
        let vectors: Value =
            serde_json::from_slice(&fs::read(in_repository("node/localization/tests/vectors").join(file)).unwrap())
                .unwrap();
        vectors["cases"].as_array().cloned().unwrap()
    };
    for case in cases("boxes.json") {
        let answer = localize(
            &json!({"constraints": [case["constraint"]], "box": case["box"]}).to_string(),
            (case["inside"] == false).into(),
        );
        assert!(answer["inside"] == case["inside"] && answer["witness"].is_null() == case["witness"].is_null());
    }
    let number = |text: &Value| text.as_str().unwrap().parse::<f64>().unwrap();
    for case in cases("largest.json") {
        let question = json!({"constraints": case["constraints"], "domain": case["domain"], "point": case["point"], "goal": "volume"});
        let sides = localize(&question.to_string(), 0)["box"].as_object().cloned().unwrap();
        let volume: f64 = sides.values().map(|side| number(&side[1]) - number(&side[0])).product();
        assert!(volume >= 0.95 * number(&case["max_volume"]), "{}", case["name"]);
    }
}

#[test]
fn localize_takes_unquoted_numbers_exactly_and_prints_each_hosts_rule() {
    let question =
        |high| format!("constraints: x + y <= C\nconstants: {{ C: 0.3 }}\nbox: {{ x: [0, 0.1], y: [null, {high}] }}");
    assert_eq!(localize(&question("0.2"), 0)["rules"], json!({"x": ["0 <= x <= 0.1"], "y": ["y <= 0.2"]}));
    for high in ["0.2000000000000000000001", "1e40"] {
        assert_eq!(localize(&question(high), 1)["breaks"], "x + y <= C");
    }
    assert_eq!(localize("{ constraints: (x^2 - 2)^2 >= 0, box: { x: [0, 2] } }", 3)["inside"], Value::Null);
    let found = localize("{ constraints: x1 < x2, point: { x1: 2, x2: 3 }, hosts: { a: x1, b: x2 } }", 0);
    assert!(
        found["box"]["x1"][0].is_null() && found["rules"]["b"][0].as_str().unwrap().starts_with("x2 >= 2."),
        "{found}"
    );
    assert_eq!(localize("{ constraints: x <= 3, point: { x: 1 } }", 0)["rules"]["x"][0], "x <= 3");
    assert_ne!(localize("{ constraints: x + y <= 3, point: { x: 1, y: 1 }, goal: volume }", 0)["box"]["y"][1], "1");
    Case::of("topologies/trucking.yaml").caravan("localize s.yaml").expect(0, "q1 = 600");
}

#[test]
fn wrong_constraints_are_refused_with_their_line_and_column() {
    for (question, words) in [
        (
            "box: { x: [0, 1] }\nconstraints:\n  - x > 0\n  - 2*x + xx < 3",
            "s.yaml:4: constraints.1: column 7: `xx` is neither",
        ),
        ("constraints: x > 0\nbox: { x: [1, 0] }", "s.yaml:2: box.x: its lower end is above"),
        ("constraints: x > 0\nbox: { x: [0, 1,5] }", "a side is [LOW, HIGH]"),
        ("constraints: x > 0\npoint: { x: 5 }\ndomain: { x: [0, 1] }", "point.x: it is outside its `domain`"),
        (
            "constraints: x > 0\nbox: { x: [0, 100000000000000000001] }",
            "box.x.1: a whole number this long needs quotes",
        ),
        ("constraints: x > 0", "give either `box`"),
    ] {
        Case::new(question).caravan("localize s.yaml").expect(2, words);
    }
    let case = Case::of("topologies/pickup.yaml");
    for (setting, words) in [
        ("constants.M0=1.1", "compacts.constraints.P1: it does not hold at the variables' first values"),
        ("constants.R1=mu1", "a constant cannot depend on a variable"),
        ("constants.Q1=R2", "`R2` is neither a variable nor a constant that comes before"),
        ("constraints.P1=K > 0", "does not depend on any variable"),
        ("items.mu1.host=depot", "`depot` is not a mobile host"),
        ("items.mu1.value=1,05", "`1,05` is not a number"),
        ("script.1.host=truck2", "`mu1` is truck1's variable, not truck2's"),
        ("peers=true", "two mobile hosts in `ssme`"),
        ("policy=ondemand", "did you mean `on_demand`?"),
        ("script.0.lasting=", "goes with `lasting`"),
    ] {
        case.caravan(&format!("plan s.yaml --set 'compacts.{setting}'")).expect(2, words);
    }
}

#[test]
fn a_region_far_from_zero_gets_as_good_a_box() {
    let box_round = |centre: i64| {
        let question =
            format!("constraints: (x - {centre})^2 + y^2 <= 50\npoint: {{ x: {centre}, y: 0 }}\ngoal: volume");
        let answer: serde_json::Value =
            serde_json::from_str(&Case::new(&question).caravan("localize s.yaml --json").stdout).unwrap();
        let end = |name: &str, side: usize| answer["box"][name][side].as_str().unwrap().parse::<f64>().unwrap();
        (end("x", 1) - end("x", 0)) * (end("y", 1) - end("y", 0))
    };
    for centre in [0, 5_300_000, 123_456_789] {
        assert!(box_round(centre) > 99.0, "{centre}: {}", box_round(centre));
    }
}
