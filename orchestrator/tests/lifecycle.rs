//! How runs start and end, whoever starts them and however they end.

mod common;

use std::fs;

use common::{CARAVAN, Case, Outcome, TRIO, children, eventually, number};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const LONG: &str = "--set duration=10min";

fn await_service(case: &Case) {
    case.await_text("out/hosts/c/history-0.jsonl", "cs_exit", 2);
}

fn descendants(pid: Pid) -> Vec<Pid> {
    children(pid).into_iter().flat_map(|child| descendants(child).into_iter().chain([child])).collect()
}

/// A process that has ended has no namespaces, even before it is reaped.
fn holds_namespaces(pid: &Pid) -> bool {
    fs::read_link(format!("/proc/{pid}/ns/net")).is_ok()
}

/// The machine's interfaces and mounts. A named namespace would be a mount.
fn machine() -> (Vec<std::ffi::OsString>, String) {
    let interfaces = fs::read_dir("/sys/class/net").expect("sysfs").flatten().map(|entry| entry.file_name());
    (interfaces.collect(), fs::read_to_string("/proc/self/mounts").expect("procfs"))
}

#[test]
fn ctrl_c_leaves_a_complete_checked_folder() {
    let case = Case::new(TRIO);
    let running = case.start(LONG);
    await_service(&case);
    running.ctrl_c().passes().expect(0, "(interrupted)");
    assert_eq!(case.events(&["stop"]).len(), 3, "the nodes were stopped, not interrupted");
    assert!(case.summary()["ending"] == "interrupted" && number(&case.summary()["capture"]["frames"]) > 0.0);
    case.caravan("check out").passes();
}

#[test]
fn sigkill_leaves_nothing_but_a_history_that_can_be_checked() {
    let escaping = "commands: [{ host: b, daemon: true, run: 'setsid sleep 600 & echo up; sleep 600' }]";
    // The process that the user started, and then the one inside the namespaces.
    for victim in [|outer| outer, |outer| children(outer)[0]] {
        let (before, case) = (machine(), Case::new(&format!("{TRIO}{escaping}")));
        let running = case.start(LONG);
        await_service(&case);
        case.await_text("out/hosts/b/command-0.out", "up", 1);
        let processes = descendants(running.pid());
        assert!(processes.len() >= 6 && processes.iter().all(holds_namespaces), "{processes:?}");
        assert_eq!(machine(), before);

        kill(victim(running.pid()), Signal::SIGKILL).unwrap();
        assert_ne!(running.wait().status, 0);
        eventually("every process is gone", || !processes.iter().any(holds_namespaces));
        assert_eq!(machine(), before);
        case.caravan("check out").expect(3, "the history breaks off");
        assert!(number(&case.summary()["ssme"]["entries"]) > 0.0);
    }
}

#[test]
fn a_node_that_dies_fails_the_run_by_name() {
    for (signal, how) in [(Signal::SIGKILL, "was killed by SIGKILL"), (Signal::SIGTERM, "exited with status 0")] {
        let case = Case::new(TRIO);
        let running = case.start(LONG);
        await_service(&case);
        let is_b = |pid: &Pid| fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap().contains("--host\0b\0");
        kill(descendants(running.pid()).into_iter().find(is_b).unwrap(), signal).unwrap();
        running.wait().expect(1, &format!("the node of host b {how}"));
    }
}

#[test]
fn two_runs_at_once_do_not_meet() {
    // Both use the same addresses. Only in the first is there a link.
    let scenario = "duration: 4s\nhosts: [a, b]\ncommands: [{ host: a, run: 'ping -c 3 -i 0.3 -w 2 {b}' }]\n";
    let (linked, apart) = (Case::new(&format!("{scenario}links: [[a, b]]")), Case::new(scenario));
    let (first, second) = (linked.start(""), apart.start(""));
    first.wait().passes();
    second.wait().expect(1, "exited with status 1");
    assert_eq!(linked.summary()["capture"]["frames"], 6, "three requests and three replies");
}

#[test]
fn a_folder_that_holds_anything_is_not_overwritten() {
    let case = Case::new(TRIO);
    fs::create_dir(case.path("out")).unwrap();
    case.write("out/.notes", "mine");
    case.run("").expect(2, "out already holds something");
    assert_eq!((fs::read_dir(case.path("out")).unwrap().count(), case.read("out/.notes")), (1, "mine".into()));

    fs::remove_file(case.path("out/.notes")).unwrap();
    let mut statuses = [case.start(""), case.start("")].map(|running| running.wait().status);
    statuses.sort();
    assert_eq!(statuses, [0, 2], "of two runs that want one empty folder, one gets it");
    case.caravan("check out").passes();
}

#[test]
fn an_ordinary_user_can_run_on_either_medium() {
    for medium in ["kernel", "relay"] {
        let case = Case::new(&format!("{TRIO}commands: [{{ host: a, run: 'ping -c 1 {{b}}' }}]"));
        let nobody = case.open_to_an_ordinary_user();
        let as_user = |arguments| {
            Outcome::from(case.command("setpriv", &format!("{nobody} ./caravan {arguments}")).output().unwrap())
        };
        as_user("doctor".to_owned()).expect(0, "yes  namespaces, as an ordinary user");
        as_user(format!("run s.yaml --medium {medium}")).passes().expect(0, "files      runs/s-20");
    }
}

#[test]
fn commands_get_their_hosts_folder_and_environment() {
    let script = "echo $CARAVAN_HOST $CARAVAN_ADDR > \"$CARAVAN_HOST_DIR/me\"; ls s.yaml; caravan-node -V >&2; ls /sys/class/net; ip -br addr";
    let case = Case::new(&format!(
        "duration: 1s\nhosts: [a, my b]\nlinks: [[a, my b]]\ncommands:\n- host: my b\n  run: {script}"
    ));
    let elsewhere = format!("run {:?} --out {:?}", case.path("s.yaml"), case.path("out"));
    Case::new("").caravan(&elsewhere).passes();
    assert_eq!(case.read("out/hosts/my b/me"), "my b 10.77.0.2\n");
    let output = case.read("out/hosts/my b/command-0.out");
    assert!(output.starts_with("s.yaml\ncaravan-node ") && output.trim_end().ends_with("10.77.0.2/16"), "{output}");
    assert!(output.contains("\nradio0\n"), "/sys is the host's own: {output}");
    assert_eq!(case.summary()["capture"]["frames"], 0, "without a protocol, nothing is sent");
    assert!(!case.path("out/hosts/a/node.log").exists());
}

#[test]
fn verbosity_reaches_every_host() {
    let logs = |options: &str, rust_log: Option<&str>| {
        let case = Case::new(TRIO);
        let mut command = case.command(CARAVAN, &format!("run s.yaml --out out {options}"));
        Outcome::from(command.envs(rust_log.map(|filter| ("RUST_LOG", filter))).output().unwrap()).passes();
        ["a", "b", "c"].map(|host| case.read(&format!("out/hosts/{host}/node.log")))
    };
    assert_eq!(logs("", None), ["", "", ""]);
    assert!(logs("-v", None).iter().all(|log| log.contains("NeighbourUp") && !log.contains("TokenSent")));
    assert!(logs("", Some("caravan_node=debug")).iter().all(|log| log.contains("TokenSent")));
}

#[test]
fn the_saved_scenario_repeats_the_run() {
    let case = Case::new("mobility: { trace: { file: walk.tcl, format: ns2 } }\nssme:");
    let start = "$node_(3) set X_ 0\n$node_(3) set Y_ 0\n$node_(8) set X_ 260\n$node_(8) set Y_ 0\n";
    case.write(
        "walk.tcl",
        format!("{start}$ns_ at 0 \"$node_(8) setdest 9 0 100\"\n$ns_ at 3 \"$node_(8) setdest 1 1 0\""),
    );
    case.run("--seed 5 --no-capture --set radio.delay=1ms").passes();
    assert!(!case.path("out/capture.pcapng").exists());
    fs::remove_file(case.path("walk.tcl")).unwrap();
    case.caravan("plan out/scenario.yaml --events").expect(0, "0.100000000,3,8,up");
    case.caravan("run out/scenario.yaml --out again").passes();
    let saved = case.read("out/scenario.yaml");
    assert!(
        ["duration: 3s", "seed: 5", "delay: 1ms", "rl_est: 8"].iter().all(|value| saved.contains(value)),
        "{saved}"
    );
    assert_eq!(case.read("again/scenario.yaml"), saved);
}
