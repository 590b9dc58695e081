//! Users' own programs on hosts: what they see there, and what their hosts' faults do to them.

mod common;

use common::{Case, number};

fn pair(rest: &str) -> Case {
    Case::new(&format!("duration: 2min\nuntil: commands_end\nhosts: [a, b]\nlinks: [[a, b]]\n{rest}"))
}

#[test]
fn each_host_has_a_name_and_a_run_folder_of_its_own_and_knows_the_others() {
    let case = pair(
        "commands:
  - { host: all, run: 'touch /run/$(hostname) /run/lock/mine; sleep 0.3; ls /var/run/' }
  - { host: a, run: 'ping -c 1 b; ip -6 address show radio0' }",
    );
    let before = std::fs::read_to_string("/etc/hosts").unwrap();
    case.run("").passes();
    assert_eq!(
        ["a", "b"].map(|host| case.read(&format!("out/hosts/{host}/command-0.out"))),
        ["a\nlock\n", "b\nlock\n"]
    );
    let output = case.read("out/hosts/a/command-1.out");
    assert!(output.contains("from b (10.77.0.2)") && !output.contains("inet6"), "{output}");
    assert_eq!(std::fs::read_to_string("/etc/hosts").unwrap(), before);
}

#[test]
fn a_scenario_under_the_machines_run_folder_stays_in_sight() {
    let case = pair("commands: [{ host: a, run: 'cp s.yaml $CARAVAN_HOST_DIR && test ! -e /run/other' }]");
    let script = format!(
        "mount -t tmpfs tmpfs /run && mkdir /run/mine /run/other && cp s.yaml /run/mine && \
         {} run /run/mine/s.yaml --out /run/out && test -s /run/out/hosts/a/s.yaml",
        common::CARAVAN
    );
    common::Outcome::from(case.command("unshare", &format!("-rm sh -c {script:?}")).output().unwrap()).passes();
}

#[test]
fn ipv6_and_forwarding_are_settings_on_either_medium() {
    let case = Case::new(
        "duration: 2min\nuntil: commands_end\nhosts: [a, b, c]\nlinks: [[a, b], [b, c]]\nipv6: true\ncommands:
  - { host: c, run: 'ip route add {a} via {b} && ip route add fd77::1 via fd77::2 && touch routed' }
  - host: a
    run: |
      ip route add {c} via {b}; ip route add fd77::3 via fd77::2; until rm routed; do sleep 0.02; done
      for target in '-6 b' fe80::ca:aff:fe4d:2%radio0 '-4 c' '-6 c'; do ping -c 2 -i 0.2 -W 1 $target; echo $? >>statuses; done",
    );
    for (options, statuses) in [
        ("--medium kernel", "0 0 1 1"),
        ("--medium kernel --set forwarding=true", "0 0 0 0"),
        ("--medium relay --set forwarding=true", "0 0 0 0"),
    ] {
        case.write("statuses", "");
        case.drive("run", options).passes();
        assert_eq!(case.read("statuses").trim().replace('\n', " "), statuses, "{options}");
    }
}

#[test]
fn faults_strike_every_process_of_a_host_and_no_other() {
    // The counter has left its group, its session and its network namespace. The daemon refuses a stale /run.
    let case = pair(
        "commands:
  - host: all
    daemon: true
    run: |
      mkdir /run/mine && echo up || exit
      setsid unshare -n sh -c 'while :; do echo >>$CARAVAN_HOST.count; sleep 0.01; done' &
      wait
  - { host: b, spared: true, run: 'until test -e finish; do sleep 0.02; done' }",
    );
    let running = case.start("");
    let count = |host: &str| std::fs::metadata(case.path(&format!("{host}.count"))).map_or(0, |file| file.len());
    let grows = |host: &str| {
        let before = count(host);
        common::eventually("the count grows", || count(host) > before + 10);
    };
    for (fault, undo) in [("pause", "resume"), ("crash", "restart"), ("pause", "restart")] {
        grows("b");
        case.caravan(&format!("ctl out {fault} b")).expect(0, "");
        case.caravan("exec out b true").expect(2, &format!("host b {}", if fault == "pause" { "is" } else { "has" }));
        grows("a");
        let before = count("b");
        grows("a");
        assert_eq!(count("b"), before, "{fault}");
        case.caravan(&format!("ctl out {undo} b")).expect(0, "");
    }
    grows("b");
    case.write("finish", "");
    running.wait().passes();
    assert_eq!(["a", "b"].map(|host| case.read(&format!("out/hosts/{host}/command-0.out"))), ["up\n", "up\nup\nup\n"]);
}

#[test]
fn a_process_whose_first_thread_has_ended_is_struck_too() {
    let case = pair(
        "commands: [{ host: b, daemon: true, run: './orphan & wait' }, { host: a, run: 'sleep 100', may_fail: true }]",
    );
    case.write(
        "orphan.c",
        "#include <pthread.h>\n#include <unistd.h>
        void *tick(void *first) { pthread_join((pthread_t)first, 0); while (write(1, \".\", 1)) usleep(1000); return 0; }
        int main(void) { pthread_t other; pthread_create(&other, 0, tick, (void *)pthread_self()); pthread_exit(0); }",
    );
    assert!(case.command("cc", "-pthread -o orphan orphan.c").status().unwrap().success());
    let running = case.start("");
    case.await_text("out/hosts/b/command-0.out", ".", 5);
    case.caravan("ctl out crash b").expect(0, "");
    let before = case.read("out/hosts/b/command-0.out");
    case.caravan("exec out a sleep 0.2").expect(0, "");
    assert_eq!(case.read("out/hosts/b/command-0.out"), before);
    running.ctrl_c().passes();
}

#[test]
fn a_command_that_a_fault_keeps_from_succeeding_fails_the_run() {
    let events = "events: [{ at: 0s, pause: a }, { at: 1s, resume: a }, { at: 1s, crash: b }, { at: 2s, restart: b }]";
    let with = |command: &str| pair(&format!("{events}\ncommands: [{command}, {{ host: a, at: 2.5s, run: 'true' }}]"));
    with("{ host: b, run: sleep 100 }").run("").expect(1, "command 0 on b was killed by its host's crash");
    with("{ host: b, run: sleep 100, may_fail: true }").run("").passes();
    with("{ host: b, at: 1.5s, run: 'true' }").run("").expect(1, "command 0 on b was due while its host was down");
    with("{ host: b, daemon: true, run: 'mkdir once || sleep 100' }").run("").expect(1, "is a daemon, but exited");
    with("{ host: a, at: 1.2s, daemon: true, run: 'kill -34 $$' }").run("").expect(1, "was killed by signal 34");
    for (command, starts) in
        [("{ host: a, at: 0.5s, run: 'true' }", 1.0), ("{ host: b, at: 1.5s, run: sleep 100, daemon: true }", 2.0)]
    {
        let case = with(command);
        case.run("").passes();
        let start = &case.events(&["command_start"])[0];
        assert!(start["command"] == 0 && number(&start["t"]) >= starts, "it waits for its host: {start}");
    }
}

#[test]
fn a_probe_holds_the_start_until_it_succeeds_or_cannot() {
    let case = pair(
        "commands:
  - { host: all, daemon: true, run: 'sleep 0.5; touch /run/up $CARAVAN_HOST; sleep 100', ready: 'ls /run/up' }
  - { host: a, run: ls a b }",
    );
    case.run("").passes();
    assert!(case.figure("setup_s") > 0.5 && case.events(&["command_start"]).len() == 3);

    let failure = |options: &str, words: &str| _ = case.drive("run", options).expect(1, words);
    failure("--set 'commands.0.ready=ls /none' --set commands.0.ready_within=1s", "command 0 on a never became ready");
    assert!(case.summary()["ending"] == "not_ready" && case.events(&["command_start"]).len() == 2);
    failure("--set 'commands.0.run=exit 4' --set commands.0.ready_within=1h", "is a daemon, but exited with status 4");

    let case =
        pair("commands: [{ host: a, daemon: true, run: sleep 100, ready: 'echo no >tried; false', ready_within: 1h }]");
    let running = case.start("--set until=interrupted");
    case.await_text("tried", "no", 1);
    running.ctrl_c().expect(3, "command 0 on a was not yet ready");
}
