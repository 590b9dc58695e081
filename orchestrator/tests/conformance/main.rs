//! One set of tests, with real packets, that both media must pass.
//!
//! The `netem::` half is listed as ignored, and `scripts/test-netem` runs it; where there is no netem it then fails.
//! A busy machine can only add delay, so bounds from below are strict, and those from above use the quickest packets.

#[path = "../common/mod.rs"]
mod common;
mod probe;
mod rig;

use libtest_mimic::{Arguments, Trial};
use rig::{Heard, Rig};

const BROADCAST: &str = "10.77.255.255";

fn main() -> anyhow::Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [role] if role == "listen" => return probe::listen(),
        [role, arguments @ ..] if role == "send" => return probe::send(arguments),
        [role, address] if role == "upload" => return probe::upload(address),
        [role] if role == "download" => return probe::download(),
        _ => {}
    }
    macro_rules! named {
        ($($test:ident),*) => { [$((stringify!($test), $test as fn(&str))),*] };
    }
    let both = named![
        delay_in_each_direction,
        jitter_keeps_order,
        loss_is_binomial,
        rate_and_queue,
        links_into_one_host_are_independent,
        reshaping_keeps_frames_in_flight,
        only_neighbours_hear,
        nothing_arrives_after_link_down,
        a_one_way_link_carries_one_way,
        tcp_crosses_a_shaped_link,
        forty_neighbours,
        seventy_neighbours
    ];
    let trial = |group: &str, medium: &'static str, (name, test): (&str, fn(&str))| {
        let run = move || {
            test(medium);
            Ok(())
        };
        Trial::test(format!("{group}::{name}"), run).with_ignored_flag(group == "netem")
    };
    let mut trials = Vec::from(both.map(|test| trial("relay", "relay", test)));
    trials.extend(both.into_iter().chain(named![tc_reads_back_the_shape]).map(|test| trial("netem", "kernel", test)));
    trials.extend(named![only_neighbours_hear_on_ideal_links].map(|test| trial("ideal", "kernel", test)));
    // One at a time, since they would disturb each other's timing.
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials).exit()
}

fn sorted_delays(heard: &[Heard]) -> Vec<f64> {
    let mut delays: Vec<f64> = heard.iter().map(Heard::delay_ms).collect();
    delays.sort_by(f64::total_cmp);
    delays
}

/// No packet is quicker than `ms`, and the quickest quarter are within 4 ms of it.
#[track_caller]
fn assert_delay(heard: &[Heard], ms: f64) {
    let delays = sorted_delays(heard);
    assert!(
        !delays.is_empty() && delays[0] > ms - 0.1 && delays[delays.len() / 4] < ms + 4.0,
        "not {ms} ms: {delays:?}"
    );
}

#[track_caller]
fn assert_all_in_order(heard: &[Heard], count: u32) {
    assert_eq!(heard.iter().map(|packet| packet.seq).collect::<Vec<_>>(), Vec::from_iter(0..count));
}

fn delay_in_each_direction(medium: &str) {
    let jobs = [("a", "send 50 10 200 {b}"), ("b", "send 50 10 200 {a}")];
    let rig = Rig::run(medium, "hosts: [a, b]\nlinks: [{ between: [a, b], delay: 40ms }]", &["a", "b"], &jobs, 0.5);
    for heard in [rig.heard("b", "a"), rig.heard("a", "b")] {
        assert_all_in_order(&heard, 50);
        assert_delay(&heard, 40.0);
    }
}

fn jitter_keeps_order(medium: &str) {
    // Packets 45 ms apart each get their own draw. Those 1 ms apart would overtake each other if they could.
    let network = "hosts: [a, b, c]\nradio: { delay: 50ms, jitter: 20ms }\nlinks: [[a, c], [b, c]]";
    let rig = Rig::run(medium, network, &["c"], &[("a", "send 80 45 200 {c}"), ("b", "send 300 1 200 {c}")], 0.5);
    assert_all_in_order(&rig.heard("c", "b"), 300);
    let delays = sorted_delays(&rig.heard("c", "a"));
    let (least, median, high) = (delays[0], delays[40], delays[72]);
    assert!(
        (29.9..40.0).contains(&least) && (40.0..62.0).contains(&median) && (58.0..78.0).contains(&high),
        "{delays:?}"
    );
}

fn loss_is_binomial(medium: &str) {
    let network = "hosts: [a, b, c]\nlinks: [{ between: [a, b], loss: 20% }, { between: [a, c], loss: 100% }]";
    let rig = Rig::run(medium, network, &["b", "c"], &[("a", "send 2000 1 200 {b} && send 50 1 200 {c}")], 0.5);
    // Five standard deviations each way: a right medium falls outside once in two million runs.
    let (arrived, deviation) = (rig.heard("b", "a").len() as f64, (2000.0_f64 * 0.2 * 0.8).sqrt());
    assert!((arrived - 1600.0).abs() < 5.0 * deviation, "{arrived} of 2000 arrived");
    assert!(rig.heard("c", "a").is_empty());
}

fn rate_and_queue(medium: &str) {
    let network = "hosts: [a, b]\nlinks: [{ between: [a, b], rate: 500kbit }]";
    let heard = Rig::run(medium, network, &["b"], &[("a", "send 400 0 958 {b}")], 2.5).heard("b", "a");
    assert!((100..250).contains(&heard.len()), "the queue holds 100, and {} arrived", heard.len());
    // With 42 bytes of headers, each frame is 8,000 bits.
    let rate = (heard.len() - 1) as f64 * 8000.0 / (heard[heard.len() - 1].arrived - heard[0].arrived);
    assert!((rate / 500e3 - 1.0).abs() < 0.1, "{rate} bit/s");
}

fn links_into_one_host_are_independent(medium: &str) {
    let network = "hosts: [slow, quick, c]
links:
  - { between: [slow, c], delay: 500ms, rate: 200kbit }
  - { between: [quick, c], delay: 5ms }";
    let jobs = [("slow", "send 400 2 958 {c}"), ("quick", "send 150 10 200 {c}")];
    let rig = Rig::run(medium, network, &["c"], &jobs, 0.5);
    assert!(sorted_delays(&rig.heard("c", "slow"))[0] > 500.0);
    assert_all_in_order(&rig.heard("c", "quick"), 150);
    assert_delay(&rig.heard("c", "quick"), 5.0);
    assert!(sorted_delays(&rig.heard("c", "quick"))[135] < 100.0, "the slow link's backlog held it up");
}

fn reshaping_keeps_frames_in_flight(medium: &str) {
    // The first rate would add 16 ms to each frame, if it outlived the change.
    let network = "hosts: [a, b]
links: [{ between: [a, b], delay: 200ms, rate: 500kbit }]
events: [{ at: 3s, shape: { between: [a, b], delay: 10ms, rate: unlimited } }]";
    let rig = Rig::run(medium, network, &["b"], &[("a", "send 200 25 958 {b}")], 0.5);
    let (heard, changed) = (rig.heard("b", "a"), rig.time_of("link_reshaped"));
    assert_all_in_order(&heard, 200);
    let (before, after): (Vec<_>, Vec<_>) = heard.into_iter().partition(|packet| packet.sent < 2.95);
    assert_delay(&before, 216.0);
    assert!(before.iter().any(|packet| packet.arrived > 3.0), "none was in flight");
    assert_delay(&after.into_iter().filter(|packet| packet.sent > changed + 0.3).collect::<Vec<_>>(), 10.0);
}

fn only_neighbours_hear(medium: &str) {
    neighbourhood(medium, "delay: 1ms");
}

fn only_neighbours_hear_on_ideal_links(medium: &str) {
    neighbourhood(medium, "");
}

/// `far` is a neighbour's neighbour, and `gone` leaves a's range at once.
fn neighbourhood(medium: &str, shape: &str) {
    let network = format!(
        "hosts: [a, b, c, far, gone]
radio: {{ range: 100m, {shape} }}
mobility:
  paths:
    a: [{{ x: 0, y: 0 }}]
    b: [{{ x: 100, y: 0 }}]
    c: [{{ x: 0, y: 50 }}]
    far: [{{ x: 100.01, y: -10 }}]
    gone: [{{ x: -50, y: 0 }}, {{ at: 1ms, x: -500, y: 0 }}]"
    );
    let job = format!("sleep 0.5; send 10 2 200 {{b}} {{far}} {{gone}} {BROADCAST} 255.255.255.255");
    let rig = Rig::run(medium, &network, &["b", "c", "far", "gone"], &[("a", &job)], 0.5);
    let counts = |host| {
        let heard = rig.heard(host, "a");
        let to = |address| heard.iter().filter(|packet| packet.to == address).count();
        (to(BROADCAST), to("255.255.255.255"), heard.len())
    };
    assert_eq!(["b", "c", "far", "gone"].map(counts), [(10, 10, 30), (10, 10, 20), (0, 0, 0), (0, 0, 0)]);
}

fn nothing_arrives_after_link_down(medium: &str) {
    // The link is back before the frames that it held would have arrived, and they must not.
    let network = "hosts: [a, b]
links: [{ between: [a, b], delay: 700ms }]
events: [{ at: 3s, down: [a, b] }, { at: 3.4s, up: [a, b] }]";
    let rig = Rig::run(medium, network, &["b"], &[("a", &format!("send 220 10 200 {{b}} {BROADCAST}"))], 1.0);
    let down = rig.time_of("link_down");
    let (before, after): (Vec<_>, Vec<_>) = rig.heard("b", "a").into_iter().partition(|packet| packet.arrived < down);
    assert_delay(&before, 700.0);
    assert_delay(&after, 700.0);
    assert!(after.iter().all(|packet| packet.sent > 3.3), "{:?} outlived the link", after[0]);
}

fn a_one_way_link_carries_one_way(medium: &str) {
    let network = "hosts: [a, b]
links: [{ between: [a, b], delay: 20ms }]
events: [{ at: 1ms, one_way: [a, b] }, { at: 2ms, one_way: [b, a] }]";
    let jobs = ["a", "b"].map(|peer| format!("sleep 0.5; send 20 5 200 {{{peer}}} {BROADCAST}"));
    let rig = Rig::run(medium, network, &["a", "b"], &[("b", &jobs[0]), ("a", &jobs[1])], 0.5);
    assert_eq!((rig.heard("a", "b").len(), rig.heard("b", "a").len()), (40, 0));
    assert_delay(&rig.heard("a", "b"), 20.0);
}

/// Checksums and segmentation are left to the network card, unless the testbed sees to them.
fn tcp_crosses_a_shaped_link(medium: &str) {
    let network = "hosts: [a, b]\nradio: { delay: 2ms, rate: 50mbit }\nlinks: [[a, b]]";
    let jobs = [("a", "./probe upload {b}"), ("b", "./probe download")];
    assert_eq!(Rig::run(medium, network, &[], &jobs, 0.0).job_output("b", 1), "1000000 bytes\n");
}

fn forty_neighbours(medium: &str) {
    star(medium, 40);
}

/// Enough for a third level of qdiscs.
fn seventy_neighbours(medium: &str) {
    star(medium, 70);
}

/// Each spoke has its own delay, and some flap first, so that they swap places in the hub's tables.
fn star(medium: &str, spokes: usize) {
    let delay = |spoke: usize| 10 * spoke;
    let mut network = format!("hosts: {}\nlinks:\n", spokes + 1);
    network.extend((1..=spokes).map(|spoke| format!("  - {{ between: [h0, h{spoke}], delay: {}ms }}\n", delay(spoke))));
    network += "events:\n";
    for (at, change) in [(1, "down"), (2, "up")] {
        network
            .extend((1..=spokes).step_by(3).map(|spoke| format!("  - {{ at: {at}ms, {change}: [h0, h{spoke}] }}\n")));
    }
    let names: Vec<String> = (0..=spokes).map(|host| format!("h{host}")).collect();
    let hub = format!("sleep 1; send 8 100 200 {BROADCAST}");
    let jobs: Vec<_> = names
        .iter()
        .map(|name| (name.as_str(), if name == "h0" { &hub } else { "sleep 1; send 8 100 200 {h0}" }))
        .collect();
    let rig = Rig::run(medium, &network, &names.iter().map(String::as_str).collect::<Vec<_>>(), &jobs, 1.5);
    for (spoke, name) in names.iter().enumerate().skip(1) {
        for mut heard in [rig.heard(name, "h0"), rig.heard("h0", name)] {
            // This many hosts can hold up one emulated processor's backlog until the other's has overtaken it.
            if medium == "kernel" {
                heard.sort_by_key(|packet| packet.seq);
            }
            assert_all_in_order(&heard, 8);
            let excess = sorted_delays(&heard)[0] - delay(spoke) as f64;
            assert!((-0.1..9.9).contains(&excess), "{name} is {excess} ms off its own delay");
        }
    }
}

fn tc_reads_back_the_shape(medium: &str) {
    let network = "hosts: [a, b]\nlinks: [{ between: [a, b], delay: 20ms, jitter: 5ms, loss: 2.5%, rate: 20mbit }]";
    // The orchestrator is process 1, and lives in the medium's namespace.
    let shown = Rig::run(medium, network, &[], &[("a", "sleep 1; nsenter -t 1 -n tc qdisc show | grep port")], 0.0)
        .job_output("a", 0);
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(shown.matches("limit 1076 delay 20ms 5ms loss 2.5% rate 20Mbit").count(), 2, "{shown}");
    assert_eq!(shown.matches("bands 16 priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0").count(), 2, "{shown}");
    assert_eq!(shown.matches("limit 0p").count(), 2, "{shown}");
}
