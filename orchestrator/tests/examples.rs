//! The examples in topologies/, and the ssME vectors, on real namespaces.

mod common;

use std::fs;

use common::{Case, UNTIMED, in_repository, number};
use serde_json::Value;

/// The names of the examples with compacts, or of the others.
fn examples(with_compacts: bool) -> Vec<String> {
    let files = fs::read_dir(in_repository("topologies")).expect("topologies/").flatten();
    let chosen = files.filter(|file| {
        file.path().extension() == Some("yaml".as_ref())
            && fs::read_to_string(file.path()).is_ok_and(|text| text.contains("\ncompacts:") == with_compacts)
    });
    let names: Vec<_> = chosen.map(|file| file.file_name().display().to_string()).collect();
    assert!(!names.is_empty());
    names
}

fn passes(example: &str, options: &str) {
    let case = Case::new("");
    case.caravan(&format!("run {:?} --out out {UNTIMED} {options}", in_repository("topologies").join(example)))
        .passes();
    let summary = case.summary();
    assert!(summary.get("compacts").is_none_or(|compacts| number(&compacts["commits"]) > 0.0), "{example}");
    if example == "counter.yaml" {
        assert_eq!(case.read("out/hosts/counter"), "500\n");
    }
    if example == "convoy.yaml" {
        assert!(summary["hosts"] == 12 && number(&summary["links"]["changes"]) >= 20.0);
        let per_host = summary["ssme"]["per_host"].as_array().expect("a list");
        assert!(per_host.len() == 12 && per_host.iter().all(|host| number(&host["entries"]) > 0.0));
    }
}

#[test]
fn on_whatever_this_machine_has() {
    examples(false).iter().for_each(|example| passes(example, ""));
}

/// Two are made for `sim`, and would take eight minutes.
#[test]
fn those_with_compacts_side_by_side() {
    std::thread::scope(|scope| {
        for example in examples(true) {
            let is_long = ["pickup.yaml", "stock-ample.yaml"].contains(&&*example);
            scope.spawn(move || passes(&example, if is_long { "--set duration=20s" } else { "" }));
        }
    });
}

/// An emulated processor can keep a beacon waiting for longer than the usual expiry.
#[test]
#[ignore = "needs netem: scripts/test-netem runs it"]
fn netem_carries_the_examples() {
    for example in ["ping.yaml", "convoy.yaml", "stabilize.yaml", "stock.yaml", "field-team.yaml"] {
        passes(
            example,
            if example == "ping.yaml" { "--medium kernel" } else { "--medium kernel --set node.expiry=2s" },
        );
    }
}

#[test]
fn real_nodes_give_the_vectors_holders_and_entries() {
    let vectors: Value =
        serde_json::from_slice(&fs::read(in_repository("node/ssme/tests/vectors/ssme.json")).unwrap()).unwrap();
    for graph in vectors["graphs"].as_array().unwrap() {
        let (names, edges, rl_est) =
            (Vec::from_iter(0..graph["n"].as_u64().unwrap()), &graph["edges"], &graph["rl_est"]);
        // The vectors have one token and no retry, however slow the machine is.
        let case = Case::new(&format!(
            "duration: 10min\nhosts: {names:?}\nlinks: {edges}\nnode: {{ ack: 1min, expiry: 1min }}
ssme: {{ variant: paper, hold: 1ms, rl_est: {rl_est}, warmup: 2s }}"
        ));
        let phases = graph["phases"].as_array().unwrap();
        let running = case.start("");
        case.await_text("out/hosts/0/history-0.jsonl", "cs_exit", phases.len());
        running.ctrl_c().passes();

        for (list, skip, event, key) in [("holders", 1, "token_sent", "to"), ("cs_order", 0, "cs_enter", "host")] {
            let expected = phases.iter().flat_map(|phase| &phase[list].as_array().unwrap()[skip..]);
            let expected: Vec<Value> = expected.map(|host| host.to_string().into()).collect();
            let seen: Vec<Value> = case.events(&[event]).iter().map(|record| record[key].clone()).collect();
            assert_eq!(seen[..expected.len()], expected, "{list} of {}", graph["name"]);
        }
    }
}
