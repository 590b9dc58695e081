//! `caravan exec`, `caravan ctl` and their socket, on runs that are going on.

mod common;

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use common::{CARAVAN, Case, Outcome, Running, TRIO, number};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, geteuid};
use serde_json::{Value, json};

/// a and c each reach only b.
const LINE: &str = "
until: interrupted
hosts: [a, b, c]
radio: { range: 100m }
events:
  - { at: 0s, move: { host: a, x: 0, y: 0 } }
  - { at: 0s, move: { host: b, x: 80, y: 0 } }
  - { at: 0s, move: { host: c, x: 160, y: 0 } }
";

fn started(scenario: &str, options: &str) -> (Case, Running) {
    let case = Case::new(scenario);
    let running = case.start(options);
    case.caravan("ctl out --wait 2min hosts").expect(0, "10.77.0.1");
    (case, running)
}

fn ctl(case: &Case, order: &str) -> Outcome {
    case.caravan(&format!("ctl out {order}")).expect(0, "")
}

fn links(case: &Case) -> String {
    let links: Vec<Value> = serde_json::from_str(&ctl(case, "links --json").stdout).expect("JSON");
    let name = |link: &Value| format!("{}{}{}", link["a"], if link["one_way"] == true { ">" } else { "-" }, link["b"]);
    links.iter().map(name).collect::<Vec<_>>().join(" ").replace('"', "")
}

#[test]
fn what_is_done_live_takes_effect_enters_the_history_and_can_be_repeated() {
    for medium in ["kernel", "relay"] {
        let (case, running) = started(LINE, &format!("--medium {medium}"));
        for (order, after) in [
            ("hosts", "a-b b-c"),
            ("move c -50m 0", "a-b a-c"),
            ("down a c", "a-b"),
            ("move c -10 0", "a-b b-c"),
            ("release a c", "a-b a-c b-c"),
            ("partition c", "a-b"),
            ("heal", "a-b a-c b-c"),
            ("event 'one_way: [b, a]'", "b>a a-c b-c"),
        ] {
            ctl(&case, order);
            assert_eq!(links(&case), after, "{order}");
            let wait = if after.contains("a-c") { 30.0 } else { 0.2 };
            let ping = case.caravan(&format!("exec out a -- ping -c 1 -W {wait} c"));
            assert_eq!(ping.status == 0, after.contains("a-c"), "{order}: {ping:?}");
        }
        ctl(&case, "move c -1km 0 --speed 2000");
        common::eventually("c has driven off", || links(&case) == "b>a");
        ctl(&case, "stop");
        assert_eq!(case.summary()["ending"], "completed");
        running.wait().passes();
        assert!(!case.path("out/control.socket").exists());
        case.caravan("ctl out links").expect(2, "has ended");

        assert_eq!(case.events(&["live"])[1]["given"], json!({ "down": ["a", "c"] }));
        assert_eq!(case.events(&["exec_start", "exec_exit"]).len(), 16);
        let change = |record: &Value| {
            let kind = if record["event"] == "link_up" { "up" } else { "down" };
            format!("{:.9},{},{},{kind}", number(&record["planned"]), record["a"], record["b"]).replace('"', "")
        };
        let seen: Vec<_> = case.events(&["link_up", "link_down"]).iter().map(change).collect();
        let again = case.caravan("plan out/scenario.yaml --events --set duration=1h").stdout;
        assert!(seen.len() == 13 && seen.iter().all(|line| again.contains(line)), "{seen:?}\n{again}");
    }
}

fn reshapes(medium: &str) {
    let (case, running) = started(LINE, &format!("--medium {medium} --no-capture"));
    ctl(&case, "shape a b --delay 150ms");
    ctl(&case, "shape b a --rate 1mbit");
    ctl(&case, "links").expect(0, "a  b  both  150ms  0s      0%    1mbit");
    let round_trip = |from: &str| {
        let ping = case.caravan(&format!("exec out {from} ping -c 3 -i 0.2 b")).expect(0, " 0% packet loss").stdout;
        ping.rsplit("= ").next().and_then(|times| times.split('/').next()?.parse::<f64>().ok()).expect("the least")
    };
    assert!(round_trip("a") >= 300.0 && round_trip("c") < 300.0);
    running.ctrl_c().passes();
}

#[test]
fn a_link_is_reshaped_on_the_relay() {
    reshapes("relay");
}

#[test]
#[ignore = "needs netem: scripts/test-netem runs it"]
fn netem_is_added_to_a_network_that_began_ideal() {
    reshapes("kernel");
}

#[test]
fn the_manuals_example_works_as_written() {
    let manual = std::fs::read_to_string(common::in_repository("docs/live.md")).unwrap();
    let block = |kind: &str| manual.split(&format!("```{kind}\n")).nth(1).unwrap().split("```").next().unwrap();
    let case = Case::new("");
    case.write("lab.yaml", format!("{}tolerance: 2min", block("yaml")));
    case.write(
        "lab.sh",
        format!("caravan() {{ {CARAVAN:?} \"$@\"; }}\ntrap 'caravan ctl lab stop' ERR\n{}wait $!", block("sh")),
    );
    Outcome::from(case.command("bash", "-e lab.sh").output().unwrap()).passes().expect(0, "h0  h2  both");
}

#[test]
fn what_the_scenarios_own_commands_ask_for_is_not_saved_as_well() {
    let case = Case::new(&format!("{LINE}commands: [{{ host: a, run: caravan ctl $CARAVAN_RUN_DIR down a b }}]"));
    case.run("--set until=commands_end --set duration=2min").passes();
    assert!(case.events(&["link_down"]).len() == 1 && !case.read("out/scenario.yaml").contains("down:"));
}

#[test]
fn a_live_fault_is_judged_like_any_other() {
    let (case, running) = started(&TRIO.replace("paper", "tickets"), "--set until=interrupted");
    case.await_text("out/hosts/b/history-0.jsonl", "cs_exit", 2);
    ctl(&case, "crash b");
    ctl(&case, "hosts").expect(0, "b     10.77.0.2  down");
    ctl(&case, "restart b");
    ctl(&case, "corrupt all");
    case.await_text("out/hosts/b/history-1.jsonl", "cs_exit", 20);
    case.caravan("exec out c caravan-node lock true").expect(0, "");
    running.ctrl_c().passes().expect(0, "corrupt a, b, c: converged in");
}

#[test]
fn bad_requests_are_refused_by_cause_and_leave_the_run_as_it_was() {
    let (case, running) = started(&format!("{LINE}  - {{ at: 1h, shape: {{ between: [b, c], delay: 0s }} }}"), "");
    for (order, cause) in [
        ("ctl out shape b c --delay 9ms --jitter 5ms", "the scenario's `shape` at 3600s"),
        ("ctl out down a z", "there is no host `z`"),
        ("ctl out move a 1,5 0", "move.x: "),
        ("ctl out shape a b --delay 5", "a time with its unit"),
        ("ctl out shape a b --jitter 5ms", "is more than the delay"),
        ("ctl out corrupt a", "has no `ssme`"),
        ("ctl out event 'dwn: [a, b]'", "did you mean `down`"),
        ("ctl out event '{ at: 9s, heal: all }'", "happens at once"),
        ("ctl out event heal", "expected an event"),
        ("exec out z true", "there is no host `z`"),
        ("ctl elsewhere links", "no run is going on in elsewhere"),
    ] {
        case.caravan(order).expect(2, cause);
    }
    let mut socket = UnixStream::connect(case.path("out/control.socket")).unwrap();
    let lines = [&b"\xff{"[..], br#"{"op":"leave","exit":0}"#, b"", br#"{"op":"state"}"#, &vec![b'x'; 2 << 20]];
    // It hangs up on the last, perhaps before it has all been written.
    let _ = socket.write_all(&lines.join(&b'\n'));
    let replies: Vec<_> = BufReader::new(socket).lines().map_while(Result::ok).collect();
    let expected = [r#""reply":"error""#, "on no host", r#""position":[80.0,0.0,0.0]"#, "under 2 MiB"];
    assert!(
        replies.len() == 4 && replies.iter().zip(expected).all(|(reply, words)| reply.contains(words)),
        "{replies:?}"
    );
    running.ctrl_c().passes();
    assert!(case.events(&["live"]).is_empty());
}

#[test]
fn exec_keeps_its_callers_files_signals_and_terminal() {
    let (case, running) = started(LINE, "");
    let shell = |script: &str| {
        Outcome::from(case.command("sh", &format!("-c {script:?}")).env("SHELL", "/bin/sh").output().unwrap())
    };
    shell(&format!("echo 'hostname; ls s.yaml; exit 7' | {CARAVAN} exec out b")).expect(7, "b\ns.yaml\n");
    case.caravan("exec out a no-such-program").expect(127, "cannot run no-such-program");
    case.caravan("exec out a -- sh -c 'kill -34 $$'").expect(162, "");
    case.caravan("exec out a -- caravan exec out c hostname").expect(0, "c\n");
    let typed = shell(&format!(
        "echo 'sleep 0.1 & fg; echo on $CARAVAN_HOST; exit 3' | script -qec '{CARAVAN} exec out c' /dev/null"
    ));
    assert!(!typed.expect(3, "on c").stdout.contains("/bin/sh: "), "the shell has job control");

    let sleeper = |note: &str| {
        let client =
            case.command(CARAVAN, &format!("exec out b sh -c 'echo up >{note}; exec sleep 100'")).spawn().unwrap();
        case.await_text(note, "up", 1);
        client
    };
    let status = |client: std::process::Child| client.wait_with_output().unwrap().status.code();
    let [signalled, crashed] = ["one", "two"].map(sleeper);
    kill(Pid::from_raw(signalled.id() as i32), Signal::SIGHUP).unwrap();
    assert_eq!(status(signalled), Some(129));
    ctl(&case, "restart b");
    assert_eq!(status(crashed), Some(137));
    let [outlasting, suspended] = ["three", "four"].map(sleeper);
    let client = Pid::from_raw(suspended.id() as i32);
    kill(client, Signal::SIGSTOP).unwrap();
    common::eventually("it stops", || {
        std::fs::read_to_string(format!("/proc/{client}/stat")).unwrap().contains(") T ")
    });
    running.ctrl_c().passes();
    kill(client, Signal::SIGCONT).unwrap();
    assert_eq!([outlasting, suspended].map(status), [Some(143); 2]);
    assert_eq!(case.events(&["exec_exit"]).last().unwrap()["exit"], "SIGTERM");
}

#[test]
fn an_ordinary_user_steers_their_own_run_however_long_its_path_and_no_other() {
    let (case, theirs) = started(LINE, "");
    let socket = case.path("out/control.socket");
    assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let nobody = case.open_to_an_ordinary_user();
    let as_user = |arguments: &str| case.command("setpriv", &format!("{nobody} ./caravan {arguments}"));
    let outcome = |arguments: &str| Outcome::from(as_user(arguments).output().unwrap());
    if geteuid().is_root() {
        outcome("ctl out stop").expect(2, "Permission denied");
        std::fs::set_permissions(socket, std::fs::Permissions::from_mode(0o666)).unwrap();
        outcome("ctl out stop").expect(2, "another user's");
    }
    assert_eq!(links(&case), "a-b b-c");
    theirs.ctrl_c().passes();

    let dir = "long".repeat(50);
    let own = Running::from(as_user(&format!("run s.yaml --out {dir}")));
    outcome(&format!("exec --wait 2min {dir} a -- sh -c 'ping -c 1 b && touch /run/mine && ip link set lo down'"))
        .expect(0, "");
    outcome(&format!("ctl {dir} stop")).expect(0, "");
    own.wait().passes();
}
