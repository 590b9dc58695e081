//! What tshark finds, given only a run's capture and the dissector.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use common::{Case, Outcome, TRIO, number};

/// The values of these fields, in each packet that matches the filter.
fn tshark(case: &Case, options: &str, filter: &str, fields: &[&str]) -> Vec<Vec<String>> {
    let fields: String = fields.iter().map(|field| format!(" -e {field}")).collect();
    let arguments =
        format!("-n {options} -X lua_script:out/caravan.lua -r out/capture.pcapng -Y {filter:?} -T fields{fields}");
    // Wireshark prefers a dissector that is installed in the home folder.
    let output = case.command("tshark", &arguments).env("HOME", case.path("")).output();
    let outcome = Outcome::from(output.expect("tshark is installed")).expect(0, "");
    assert!(!outcome.stderr.contains("Lua"), "{}", outcome.stderr);
    outcome.stdout.lines().map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

/// Asserts that the capture holds each sending that the history has, as often as it has it, and no other.
fn assert_same_tokens(case: &Case, options: &str) {
    let mut balance: BTreeMap<String, i32> = BTreeMap::new();
    let sent = case.events(&["token_sent"]);
    for record in &sent {
        let [from, to] = ["host", "to"].map(|key| &record[key].as_str().expect("a name")[1..]);
        *balance.entry(format!("{from}>{to} {} {} {}", record["serial"], record["hops"], record["id"])).or_default() +=
            1;
    }
    let fields = ["caravan.from", "caravan.to", "caravan.token.serial", "caravan.token.hops", "caravan.token.id"];
    for packet in tshark(case, options, "caravan.token", &fields) {
        let column = |index: usize| packet[index].split(',');
        for ((((from, to), serial), hops), id) in column(0).zip(column(1)).zip(column(2)).zip(column(3)).zip(column(4))
        {
            *balance.entry(format!("{from}>{to} {serial} {hops} {id}")).or_default() -= 1;
        }
    }
    balance.retain(|_, count| *count != 0);
    assert!(sent.len() > 100 && balance.is_empty(), "of {} sent, these differ: {balance:?}", sent.len());
    assert!(tshark(case, options, "_ws.malformed or _ws.lua.error or caravan.malformed", &["frame.number"]).is_empty());
}

#[test]
fn every_token_is_found_through_loss_and_redialling() {
    let case = Case::new(
        "duration: 6s
hosts: 4
radio: { delay: 1ms, loss: 3% }
links: [[h0, h1], [h1, h2], [h2, h3], [h3, h0]]
events: [{ at: 1.5s, down: [h1, h2] }, { at: 3s, up: [h1, h2] }]
ssme: { variant: paper, hold: 1ms }",
    );
    case.run("").passes().expect(0, "wireshark -X lua_script:out/caravan.lua -r out/capture.pcapng");
    assert!(case.events(&["neighbour_up"]).len() >= 10, "the link was dialled again");
    assert_same_tokens(&case, "");
    assert_same_tokens(&case, "-2");
    assert_eq!(
        tshark(&case, "", "frame", &["frame.number"]).len() as f64,
        number(&case.summary()["capture"]["frames"])
    );
}

#[test]
fn tokens_that_span_packets_are_found() {
    let ring: Vec<_> = (0..400).map(|host| format!("[h{host}, h{}]", (host + 1) % 400)).collect();
    let case = Case::new(&format!(
        "duration: 10min\nhosts: 400\nlinks: [{}]\nssme: {{ variant: paper, g: 1 }}",
        ring.join(",")
    ));
    let running = case.start("");
    case.await_text("out/hosts/h0/history-0.jsonl", "\"phase\"", 2);
    running.ctrl_c().passes();
    assert_same_tokens(&case, "");
    let spanning = tshark(&case, "", "caravan.token and caravan.packets > 1", &["caravan.token.predefined_path"]);
    assert!(spanning.len() > 100 && spanning.iter().all(|path| path[0].split(',').count() == 400));
}

#[test]
fn a_tokens_fields_can_be_read_and_filtered() {
    let case = Case::new(TRIO);
    case.run("--set node.ack=2s").passes();
    let fields =
        ["ts", "predefined_path", "visited_set", "routing_order"].map(|field| format!("caravan.token.{field}"));
    let filter = "caravan.token.id == 1 and caravan.token.visited_set == 1 and caravan.to == 2";
    assert_eq!(tshark(&case, "", filter, &fields.each_ref().map(String::as_str)), [["1,2,0", "0,1,2", "0,1", "0,1"]]);
    let beacons = tshark(&case, "", "caravan.beacon.from == 1", &["caravan.beacon.connected"]);
    assert!(beacons.contains(&vec!["0,2".to_owned()]));
}

#[test]
fn tickets_and_the_map_can_be_read() {
    let case = Case::new(&TRIO.replace("[a, b, c]", "3").replace("[[a, b], [b, c]]", "[[h0, h1], [h1, h2]]"));
    case.run("--set ssme.variant=tickets").passes();
    assert_same_tokens(&case, "");
    let tokens =
        tshark(&case, "", "caravan.token and caravan.from == 2", &["caravan.token.tickets", "caravan.token.map"]);
    // A packet may carry two tokens, whose values then share a row.
    assert!(tokens.iter().any(|row| row[0].split(',').count() == 3 && row[1] == "0-1,1-2"), "{tokens:?}");
}

/// Two vans trade on the token while they are offline, and then report.
const VANS: &str = "
duration: 2min
hosts: [office, depot, a, b]
links: [[a, b]]
ssme: { members: [a, b] }
compacts:
  server: office
  stations: depot
  retry: 30s
  items:
    stock: { kind: escrow, value: 100 }
    bills: { kind: records }
    price: { kind: callback, value: '7' }
    x: { kind: variable, host: a, value: 1 }
    y: { kind: variable, host: b, value: 2 }
  constraints: x^2 + y^2 <= 25
commands:
  - host: a
    run: |
      set -e
      caravan-node tx --id sale --wait 100s 'add stock -60' 'append bills sold sixty'
      echo traded
      caravan-node tx --id move --wait 100s 'set x 4.125' 'set price 8.50'
";

#[test]
fn compact_messages_say_what_the_history_does() {
    let case = Case::new(VANS);
    let running = case.start("");
    case.await_text("out/hosts/a/command-0.out", "traded", 1);
    // b comes first, so that the server can ask it to make room for a.
    for van in ["b", "a"] {
        case.caravan(&format!("ctl out up depot {van}")).expect(0, "");
        case.await_text("out/hosts/depot/history-0.jsonl", &format!("\"compact_sent\",\"to\":\"{van}\""), 1);
    }
    case.await_text("out/hosts/office/history-0.jsonl", "\"value\":\"4.125\"", 1);
    case.await_text("out/network.jsonl", "command_exit", 1);
    running.ctrl_c().passes();
    let values = |filter: &str, field: &str| -> Vec<String> {
        tshark(&case, "", filter, &[field]).iter().flat_map(|row| row[0].split(',').map(str::to_owned)).collect()
    };
    let distinct = |filter, field| Vec::from_iter(BTreeSet::from_iter(values(filter, field)));

    // The history counts messages on the radio, and not those on the server's wire.
    let on_air = values("caravan.compact and caravan.from != 0 and caravan.to != 0", "caravan.compact");
    assert_eq!(on_air.len(), case.events(&["compact_sent"]).len());

    let commits = case.events(&["commit"]);
    let writes = |tx: &str| &commits.iter().find(|commit| commit["tx"] == tx).unwrap()["writes"];
    let sale = "caravan.compact.tx == \"sale\" and caravan.compact.add.approx < -59.5";
    assert_eq!(distinct(sale, "caravan.compact.add"), ["-60"]);
    assert_eq!(distinct(sale, "caravan.compact.record"), ["sold sixty"]);
    let written = ["x", "price"].map(|item| writes("move")[item].as_str().unwrap());
    assert_eq!(distinct("caravan.compact.tx == \"move\"", "caravan.compact.value"), written);
    assert_eq!(distinct("caravan.compact.need == \"room\"", "caravan.compact.room"), [written[0]]);
    assert!(
        !values("caravan.compact.host == \"a\" and caravan.compact.high.approx >= 4.125", "frame.number").is_empty()
    );

    // What the token carried is what its giver later told the server.
    let given = distinct("caravan.board.receiver == \"a\" and caravan.board.giver == \"b\"", "caravan.board.given");
    let told = distinct("caravan.compact.host == \"b\" and caravan.compact.peer == \"a\"", "caravan.compact.total");
    assert!(given.iter().any(|total| told.contains(total)), "{given:?} and {told:?}");
    assert!(values("_ws.lua.error or caravan.malformed", "frame.number").is_empty());
}

#[test]
fn the_dissector_may_be_installed_and_named_at_once() {
    let case = Case::new(TRIO);
    let running = case.start("--set duration=2min");
    case.await_text("out/hosts/a/history-0.jsonl", "\"phase\"", 3);
    running.ctrl_c().passes();
    let beacons = tshark(&case, "", "caravan_beacon", &["caravan.beacon.from"]);
    fs::create_dir_all(case.path(".local/lib/wireshark/plugins")).unwrap();
    fs::copy(case.path("out/caravan.lua"), case.path(".local/lib/wireshark/plugins/caravan.lua")).unwrap();
    assert!(!beacons.is_empty() && tshark(&case, "", "caravan_beacon", &["caravan.beacon.from"]) == beacons);
    // Now only the installed one can be at work.
    case.write("out/caravan.lua", "");
    assert_eq!(tshark(&case, "", "caravan_beacon", &["caravan.beacon.from"]), beacons);
}

#[test]
fn a_broadcast_is_recorded_once_as_sent_or_once_for_each_arrival() {
    let scenario = "duration: 2s
hosts: 4
links: [[h0, h1], [h0, h2], [h0, h3]]
commands: [{ host: h0, run: 'ping -b -c 1 -w 1 10.77.255.255', may_fail: true }]";
    for medium in ["kernel", "relay"] {
        for (record, frames) in [("sent", 1), ("arrived", 3)] {
            let case = Case::new(scenario);
            case.run(&format!("--medium {medium} --set capture.record={record}")).passes();
            assert_eq!(tshark(&case, "", "frame", &["ip.dst"]), vec![["10.77.255.255"]; frames], "{medium}, {record}");
        }
    }
}

#[test]
fn the_file_stops_at_its_limit_and_says_what_it_left_out() {
    let case = Case::new(TRIO);
    case.run("--set capture.limit=50kB").passes().expect(0, "left out at `capture.limit`");
    assert!((45_000..=50_000).contains(&case.path("out/capture.pcapng").metadata().unwrap().len()));
    assert_eq!(
        tshark(&case, "", "frame", &["frame.number"]).len() as f64,
        number(&case.summary()["capture"]["frames"])
    );
}

#[test]
fn frames_that_find_the_ring_full_are_counted() {
    // The test stops the orchestrator, and the command floods meanwhile.
    let flood = "echo up; until test -e stopped; do sleep 0.05; done; ping -q -f -c 6000 {b}; echo done";
    let case = Case::new(&format!(
        "duration: 2min\nhosts: [a, b]\nlinks: [[a, b]]\ncommands: [{{ host: a, run: '{flood}' }}]"
    ));
    let running = case.start("--medium kernel");
    case.await_text("out/hosts/a/command-0.out", "up", 1);
    let orchestrator = common::children(running.pid())[0];
    nix::sys::signal::kill(orchestrator, nix::sys::signal::SIGSTOP).unwrap();
    case.write("stopped", "");
    case.await_text("out/hosts/a/command-0.out", "done", 1);
    nix::sys::signal::kill(orchestrator, nix::sys::signal::SIGCONT).unwrap();
    case.await_text("out/network.jsonl", "command_exit", 1);
    running.ctrl_c().passes();
    let [frames, dropped] = ["frames", "dropped"].map(|key| number(&case.summary()["capture"][key]));
    assert!(dropped > 0.0 && frames + dropped == 12_000.0, "{frames} and {dropped}");
}
