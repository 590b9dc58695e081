//! A machine that does not keep up is never silent. Here it is held back with SIGSTOP.

mod common;

use std::time::Duration;

use common::{Case, Running, TRIO, children};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

fn hold_back(process: Pid, meanwhile: impl FnOnce()) {
    kill(process, Signal::SIGSTOP).expect("it is running");
    meanwhile();
    std::thread::sleep(Duration::from_millis(600));
    kill(process, Signal::SIGCONT).expect("it is stopped");
}

fn orchestrator(running: &Running) -> Pid {
    children(running.pid())[0]
}

#[test]
fn late_links_leave_a_run_unknown_unless_they_are_tolerated() {
    let scenario = "duration: 1min\nuntil: interrupted\nhosts: [a, b]
links: [{ between: [a, b], schedule: { up: 50ms, down: 50ms } }]";
    for (options, status, words) in [("--set tolerance=", 3, "link changes came up to"), ("", 0, "machine    kept up")]
    {
        let case = Case::new(scenario);
        let running = case.start(options);
        case.await_text("out/network.jsonl", "link_down", 1);
        hold_back(orchestrator(&running), || {});
        case.caravan("ctl out links").expect(0, "");
        running.ctrl_c().expect(status, words);
        assert_eq!(case.summary()["machine"]["kept_up"], status == 0);
        assert_eq!(case.figure("machine/late_changes") >= 5.0, status == 3);
    }
}

#[test]
fn frames_that_the_relay_drops_or_delays_leave_a_failed_command_in_doubt() {
    let case = Case::new(
        r#"
duration: 2min
until: commands_end
hosts: [a, b]
links: [[a, b]]
commands:
  - host: a
    run: |
      until test -e go; do sleep 0.02; done
      perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(PeerAddr => "b:9", Proto => "udp"); $s->send("x") for 1..40000'
      echo sent >sent; exit 1"#,
    );
    let running = case.start("--medium relay --no-capture --set tolerance=");
    case.await_text("out/network.jsonl", "command_start", 1);
    case.caravan("ctl out links").expect(0, "");
    hold_back(orchestrator(&running), || {
        case.write("go", "");
        case.await_text("sent", "sent", 1);
    });
    running.wait().expect(3, "frames were relayed up to").expect(3, "that the links would have carried");
    assert!(case.figure("medium_dropped") > 0.0 && case.summary()["findings"][0]["check"] == "commands");
}

#[test]
fn a_stall_across_the_end_loses_no_fault_and_passes_no_command_that_overran() {
    let case = Case::new(
        "duration: 4s\nhosts: [a, b]\nevents: [{ at: 3.9s, crash: b }]\ncommands: [{ host: a, run: 'sleep 4; echo done' }]",
    );
    let running = case.start("--set tolerance=");
    case.await_text("out/network.jsonl", "command_start", 1);
    case.caravan("exec out a true").expect(0, "");
    hold_back(orchestrator(&running), || case.await_text("out/hosts/a/command-0.out", "done", 1));
    running.wait().expect(3, "faults, or the end, came up to");
    assert_eq!(case.events(&["crash"]).len(), 1);
}

#[test]
fn a_starved_node_is_reported_and_a_paused_one_is_not() {
    let case = Case::new(&TRIO.replace("paper", "tickets"));
    let running = case.start("--set until=interrupted --set tolerance=400ms");
    case.await_text("out/hosts/c/history-0.jsonl", "cs_exit", 2);
    case.caravan("ctl out pause a").expect(0, "");
    let is_b = |pid: &Pid| std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap().contains("--host\0b\0");
    hold_back(children(orchestrator(&running)).into_iter().find(is_b).unwrap(), || {});
    case.caravan("ctl out resume a").expect(0, "");
    let entries = case.read("out/hosts/c/history-0.jsonl").matches("cs_exit").count();
    case.await_text("out/hosts/c/history-0.jsonl", "cs_exit", entries + 5);
    running.ctrl_c().passes().expect(0, "fell behind: 1 node ran up to");
    assert_eq!(case.events(&["starved"]).len(), 2);
}

#[test]
fn an_overlap_fails_a_run_whatever_the_machine_did() {
    let case = Case::new(TRIO);
    case.run("").passes();
    let history = case.read("out/events.jsonl").replace(r#""medium_dropped":0"#, r#""medium_dropped":1"#);
    case.write("out/events.jsonl", &history);
    case.caravan("check out").expect(3, "it dropped 1 frame");
    let entry = history.lines().find(|line| line.contains("cs_enter") && line.contains(r#""host":"b""#)).unwrap();
    let intrusion = format!(r#"{},"event":"cs_enter","host":"c"}}"#, entry.split(',').next().unwrap());
    case.write("out/events.jsonl", history.replace(entry, &format!("{entry}\n{intrusion}")));
    case.caravan("check out").expect(1, "had been inside since");
}
