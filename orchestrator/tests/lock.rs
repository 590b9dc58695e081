//! The lock, for real programs on real nodes. tests/examples.rs runs the counter with it.

mod common;

use common::{Case, number};

/// Three hosts in a line. Commands start in the case's folder, and faults strike only the nodes.
fn with(commands: &[(&str, &str)], rest: &str) -> Case {
    let commands: String =
        commands.iter().map(|(host, run)| format!("  - {{ host: {host}, run: {run:?}, spared: true }}\n")).collect();
    Case::new(&format!(
        "duration: 2min\nuntil: commands_end\nhosts: [a, b, c]\nlinks: [[a, b], [b, c]]\ncommands:\n{commands}{rest}"
    ))
}

/// Once b holds the lock, asks for it and notes when it has it.
const RIVAL: (&str, &str) =
    ("c", "until test -s log; do sleep 0.02; done; caravan-node lock -- sh -c 'echo rival >>log'; sleep 1");

#[test]
fn the_counter_falls_short_without_it() {
    let case = Case::of("topologies/counter.yaml");
    case.write("s.yaml", case.read("s.yaml").replace("caravan-node lock -- ", ""));
    case.run("").expect(1, "command 1 on h0 exited with status 1");
    assert!(case.read("out/hosts/counter").trim().parse::<u32>().unwrap() < 500);
}

#[test]
fn a_holder_keeps_it_through_the_death_of_its_node() {
    let holder = "caravan-node lock -- sh -c 'echo in >>log; until test -e out/hosts/b/history-2.jsonl; do sleep 0.1; done; \
                  sleep 2; echo out >>log'";
    let case = with(&[("b", holder), RIVAL], "ssme:\nevents: [{ at: 4s, restart: b }, { at: 5s, restart: b }]");
    case.run("").passes();
    assert_eq!(case.read("log"), "in\nout\nrival\n");
    assert!(case.events(&["cs_enter"]).iter().any(|record| record["host"] == "b" && record["life"] == 2));
}

#[test]
fn a_crash_ends_the_holder_and_so_frees_it() {
    let case =
        with(&[("b", "caravan-node lock -- sh -c 'echo in >>log; sleep 100'"), RIVAL], "ssme: { hold_limit: 1h }");
    let running = case.start("--set commands.0.spared=false --set commands.0.may_fail=true");
    case.await_text("log", "in", 1);
    case.caravan("ctl out restart b").expect(0, "");
    running.wait().passes();
    assert_eq!(case.read("log"), "in\nrival\n");
}

#[test]
fn it_is_kept_until_the_last_process_of_a_killed_clients_command_is_gone() {
    let holder =
        "caravan-node lock -- sh -c 'echo in >>log; kill -9 $PPID; (sleep 1.5; echo out >>log) &'; test $? = 137";
    let case = with(&[("b", holder), RIVAL], "ssme:");
    case.run("").passes();
    assert_eq!(case.read("log"), "in\nout\nrival\n");
}

#[test]
fn the_limit_is_enforced_by_the_client_alone_and_by_the_node_alone() {
    for (sabotage, events) in [("", "{ at: 4s, pause: b }, { at: 10s, resume: b }"), ("kill -9 $PPID;", "")] {
        let holder = format!("caravan-node lock -- sh -c 'echo in >>log; {sabotage} sleep 100'; echo $? >status");
        let case = with(&[("b", &holder), RIVAL], &format!("ssme: {{ hold_limit: 4s }}\nevents: [{events}]"));
        case.run("").passes();
        assert_eq!((case.read("log"), case.read("status")), ("in\nrival\n".into(), "137\n".into()));
        if let Some(resume) = case.events(&["resume"]).first() {
            assert!(number(&case.events(&["command_exit"])[0]["t"]) < number(&resume["t"]));
        }
    }
}

#[test]
fn statuses_follow_flock_and_the_shell() {
    let script = "for command in 'sh -c \"exit 7\"' no-such-program true; do eval caravan-node lock -- $command; \
                  echo $? >>statuses; done; stat -c %a $CARAVAN_SOCKET >>statuses; sleep 1";
    let outsider = "caravan-node lock true 2>refusal; test $? = 2";
    let case = with(&[("a", script), ("c", outsider)], "ssme: { members: [a, b] }");
    case.run("").passes();
    assert_eq!(case.read("statuses"), "7\n127\n0\n600\n");
    assert!(case.read("refusal").contains("not one of `ssme.members`"));

    let case = with(&[("a", "caravan-node lock -w 1.5 -E 9 touch ran; echo $? >status")], "ssme:");
    case.run("--set 'links=[[a, b]]'").expect(3, "no links ever joined c to a");
    assert!(case.read("status") == "9\n" && !case.path("ran").exists());
}

#[test]
fn the_socket_speaks_json_lines_and_survives_anything_else() {
    let case = with(&[("b", "perl talk.pl >replies")], "ssme: { hold_limit: 500ms }");
    case.write(
        "talk.pl",
        r#"use IO::Socket::UNIX;
        my $node = IO::Socket::UNIX->new($ENV{CARAVAN_SOCKET}) or die;
        for ('{"op":"lock"}', '{"op":"unlock"}', "\xff{", '{"op":"lock","group":1}', '{"op":"lock"}', '', 'x' x 20000) {
            print $node "$_\n";
            print scalar <$node>;
        }"#,
    );
    case.run("").passes();
    let replies = case.read("replies");
    let expected = ["granted", "unlocked", "error", "cannot hold the lock", "granted", "expired", "must be under"];
    assert!(replies.lines().count() == 7 && replies.lines().zip(expected).all(|(r, e)| r.contains(e)), "{replies}");
}
