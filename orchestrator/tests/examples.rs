//! The examples in topologies/, and the ssME vectors, on real namespaces.

mod common;

use std::fs;

use common::{Case, in_repository, number};
use serde_json::Value;

fn every_example_passes(options: &str) {
    let examples: Vec<_> = fs::read_dir(in_repository("topologies")).expect("topologies/").flatten().collect();
    assert!(!examples.is_empty());
    for example in examples {
        let case = Case::new("");
        case.caravan(&format!("run {:?} --out out {options}", example.path())).passes();
        if example.file_name() == "counter.yaml" {
            assert_eq!(case.read("out/hosts/counter"), "500\n");
        }
        if example.file_name() == "convoy.yaml" {
            let summary = case.summary();
            assert!(summary["hosts"] == 12 && number(&summary["links"]["changes"]) >= 20.0);
            let per_host = summary["ssme"]["per_host"].as_array().expect("a list");
            assert!(per_host.len() == 12 && per_host.iter().all(|host| number(&host["entries"]) > 0.0));
        }
    }
}

#[test]
fn on_whatever_this_machine_has() {
    every_example_passes("");
}

#[test]
#[ignore = "needs netem: scripts/test-netem runs it"]
fn netem_carries_every_example() {
    every_example_passes("--medium kernel");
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
