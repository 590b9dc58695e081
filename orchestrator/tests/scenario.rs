//! Reading scenarios: what they mean, and how wrong ones are refused.

mod common;

use caravan_testbed::scenario::Scenario;
use common::{Case, in_repository};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const HEAD: &str = "duration: 10s\nhosts: [alpha, beta, gamma]\n";

fn planned(scenario: &str, options: &str) -> Vec<String> {
    let outcome =
        Case::new(scenario).caravan(&format!("plan s.yaml --events {options}")).expect(0, "time,a,b,change\n");
    outcome.stdout.lines().skip(1).map(|line| line.replace("00000000,", ",")).collect()
}

#[test]
fn wrong_scenarios_are_refused_with_line_and_cause() {
    // Each follows HEAD, so it starts on line 3.
    for (rest, message) in [
        ("\nraido: {}", "s.yaml:4: raido: unknown key `raido`; did you mean `radio`?"),
        ("radio:\n  range: 5\n  dealy: 1ms", "s.yaml:5: radio.dealy: unknown key `dealy`; did you mean `delay`?"),
        ("ssme: { RL_est: 9 }", "s.yaml:3: ssme.RL_est: unknown key `RL_est`; did you mean `rl_est`?"),
        ("ssme: { variant: papre }", "s.yaml:3: ssme.variant: unknown value `papre`; did you mean `paper`?"),
        (
            "links:\n- [alpha, beta]\n- [beta, gama]",
            "s.yaml:5: links.1: there is no host `gama`; did you mean `gamma`?",
        ),
        (
            "links:\n- between: [alpha, beta]\n  los: 1%",
            "s.yaml:5: links.0.los: unknown key `los`; did you mean `loss`?",
        ),
        ("links: [[alpha, alpha]]", "s.yaml:3: links.0: a link needs two different hosts"),
        ("links: [[alpha, beta], [beta, alpha]]", "links.1: these two hosts are already linked"),
        ("links: [[alpha, beta, gamma]]", "a link has two ends, not 3"),
        ("links: [alpha, beta]", "s.yaml:3: links.0: found string \"alpha\", expected a link such as [a, b]"),
        ("radio: { delay: 2 }", "s.yaml:3: radio.delay: found `2`, expected a time with its unit"),
        ("radio: { loss: 0.05 }", "radio.loss: found `0.05`, expected a percentage"),
        ("radio: { range: .nan }", "radio.range: found `NaN`, expected a distance"),
        ("radio: { range: -5m }", "radio.range: must be more than 0"),
        ("radio:\n  delay: 1ms\n  jitter: 2ms", "s.yaml:5: radio.jitter: 2ms is more than the delay, 1ms"),
        ("radio:\n  delay: 1ms\n  delay: 2ms", "s.yaml:5: radio.delay: this key is given twice"),
        ("seed: 1\nhosts: 4", "s.yaml:4: hosts: this key is given twice"),
        ("radio:\n\tdelay: 1ms", "s.yaml:4: found character that cannot start any token"),
        ("events:\n- { down: [alpha, beta] }", "s.yaml:4: events.0: missing key `at`"),
        ("events: [{ at: 1s }]", "events.0: an event does exactly one thing"),
        ("events: [{ at: 1s, corrupt: beta }]", "events.0: this acts on ssME, and the scenario has no `ssme`"),
        ("events: [{ at: 1s, move: { host: beta, x: 1, y: 2, speed: 0 } }]", "events.0.move.speed: must be at least"),
        ("commands: [{ host: beta, run: a, ready: b }]", "commands.0.ready: a probe holds the timeline's start"),
        ("commands: [{ host: beta, run: a, ready_within: 1s }]", "commands.0.ready_within: this needs `ready`"),
        ("tolerance: 0s", "tolerance: must be at least 1ms"),
        ("ssme:\nevents: [{ at: 1s, pause: [beta, beta] }]", "s.yaml:4: events.0.pause: `beta` is listed twice"),
        ("events: [{ at: 1s, partition: [[alpha], [alpha]] }]", "`alpha` is on two sides"),
        ("events: [{ at: 1s, storm: { until: 9s, every: 0, lasting: 1s, of: down } }]", "at most a million faults"),
        ("mobility: { random_waypoint: { area: [9, 9], speed: [0, 5] } }", "the least speed must be above 0"),
        ("ssme: { members: [beta] }", "ssme.members: a token needs at least two hosts"),
        (
            "mobility:\n  paths:\n    Alpha: [{ x: 0, y: 0 }]",
            "s.yaml:5: mobility.paths.Alpha: there is no host `Alpha`",
        ),
        (
            "mobility:\n  paths:\n    beta:\n    - { x: 0, y: 0 }\n    - { x: 1, y: 0 }",
            "s.yaml:7: mobility.paths.beta.1",
        ),
        ("mobility: { trace: { file: no.tcl, format: ns2 } }", "s.yaml:3: mobility.trace.file: no.tcl: No such file"),
        ("mobility: { trace: { file: s.yaml, format: ns2 } }", "s.yaml:1: expected `$node_(N) set X_ NUMBER`"),
        (
            "commands:\n- host: bta\n  run: ls",
            "s.yaml:4: commands.0.host: there is no host `bta`; did you mean `beta`?",
        ),
        ("commands: [{ host: beta, at: 10s, run: ls }]", "commands.0.at: the run ends at 10s"),
        ("ssme: { hold: 1s, d: 1s }", "ssme.d: every hop would expire"),
        ("ssme: { rl_est: 2 }", "ssme.rl_est: a round visits every host"),
        ("ssme: { g: .nan }", "ssme.g: must be from"),
    ] {
        let case = Case::new(&format!("{HEAD}{rest}"));
        case.caravan("run s.yaml --out out").expect(2, message);
        assert!(!case.path("out").exists(), "{rest}");
    }
    for (scenario, message) in [
        ("", "s.yaml: missing key `hosts`"),
        ("hosts: 2", "s.yaml:1: missing key `duration`"),
        ("just words", "s.yaml:1: found string \"just words\", expected a scenario"),
        ("duration: 1s\nhosts: 99999999999", "s.yaml:2: hosts: there may be at most 10000 hosts"),
        ("duration: 1s\nhosts:\n- a\n- a", "s.yaml:4: hosts.1: `a` is listed twice"),
        ("duration: 1s\nhosts: [../up]", "hosts.0: \"../up\" cannot name a host"),
        ("duration: 1s\nhosts: [1.10]", "hosts.0: found floating point `1.1`, expected a host's name (in quotes"),
    ] {
        Case::new(scenario).caravan("run s.yaml --out out").expect(2, message);
    }
}

#[test]
fn a_wrong_setting_is_blamed_on_its_option() {
    let case = Case::new(HEAD);
    case.run("--set radio.dealy=1ms").expect(2, "--set radio.dealy=1ms: radio.dealy: unknown key `dealy`; did you");
    case.run("--set raido.delay=1ms").expect(2, "--set raido.delay=1ms: raido: unknown key");
    case.run("--set hosts.7=x").expect(2, "--set hosts.7=x: `7` is no index into a list of 3");
    case.run("--set duration").expect(2, "--set duration: expected key.path=value");
}

const PASSING: &str = "
duration: 10s
hosts: [a, b, c]
radio: { range: 100m }
mobility:
  paths:
    a: [{ x: 0, y: 0 }]
    b: [{ at: 0s, x: -240, y: 60 }, { at: 6s, x: 240, y: 60 }]
";

#[test]
fn links_change_exactly_where_legs_cross_the_range() {
    assert_eq!(planned(PASSING, ""), ["2.0,a,b,up", "4.0,a,b,down"]);
    assert_eq!(planned(PASSING, "--set duration=4s"), ["2.0,a,b,up", "4.0,a,b,down"]);
    assert_eq!(planned(PASSING, "--set duration=3s"), ["2.0,a,b,up"]);
    assert_eq!(planned(PASSING, "--set radio.range=60m"), [""; 0], "touching the range is no contact");
}

#[test]
fn events_override_mobility_until_released() {
    let events = "events: [{ at: 3s, down: [b, a] }, { at: 1s, up: [a, c] }, { at: 3.5s, release: [a, b] }]";
    let expected = ["1.0,a,c,up", "2.0,a,b,up", "3.0,a,b,down", "3.5,a,b,up", "4.0,a,b,down"];
    assert_eq!(planned(&format!("{PASSING}{events}"), ""), expected);
    assert_eq!(planned(&format!("{PASSING}events: [{{ at: 3s, up: [a, b] }}]"), ""), ["2.0,a,b,up"]);
    assert_eq!(planned(&format!("{PASSING}links: [[a, b]]"), ""), ["0.0,a,b,up"]);
}

#[test]
fn files_as_people_save_them_read_the_same() {
    let windows = format!("\u{feff}{}", PASSING.replace('\n', "  \r\n\r\n"));
    assert_eq!(planned(&windows, ""), planned(PASSING, ""));
    let case = Case::new("");
    case.write("s.yaml", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    case.caravan("plan s.yaml").expect(0, "0 initial; then 1 up, 1 down");

    case.write("s.yaml", b"duration: 1s\nhosts: [Zo\xeb, b]");
    case.caravan("plan s.yaml").expect(2, "s.yaml:2");

    let names = "duration: 1s\nhosts: [7, Zoë, truck 2, no]\nlinks: [[7, Zoë], [truck 2, no]]";
    assert_eq!(planned(names, ""), ["0.0,7,Zoë,up", "0.0,truck 2,no,up"]);
    let merged = "links:\n- &slow { between: [alpha, beta], delay: 1s }\n- { <<: *slow, between: [beta, gamma] }";
    assert_eq!(planned(&format!("{HEAD}{merged}"), "").len(), 2);
}

#[test]
fn only_a_hosts_name_in_braces_is_substituted() {
    let case = Case::new(&format!(
        "{HEAD}commands: [{{ host: beta, run: '{{beta}}:{{{{gamma}}}} ${{beta}} {{x}} {{}} {{' }}]"
    ));
    let scenario = Scenario::load(&case.path("s.yaml"), &[]).unwrap();
    assert_eq!(scenario.commands[0].script, "10.77.0.2:{10.77.0.3} ${beta} {x} {} {");
}

#[test]
fn derived_constants_leave_room_for_the_links_and_the_hold() {
    let case = Case::new(&format!("{HEAD}radio: {{ delay: 300ms, loss: 30% }}\nssme: {{ hold: 2s }}"));
    let own_links = ["links=[[alpha, beta]]", "links.0.delay=1ms"].map(str::to_owned);
    let config = Scenario::load(&case.path("s.yaml"), &own_links).unwrap().protocols.unwrap().config;
    assert!(config.timing.ack.as_millis() < 100, "no link has the radio's delay");
    let config = Scenario::load(&case.path("s.yaml"), &own_links[..1]).unwrap().protocols.unwrap().config;
    let (timing, caravan_core::Ssme { params, hold, .. }) = (config.timing, config.ssme.unwrap());
    assert!(timing.ack.as_millis() > 600 && params.d > hold + timing.ack);
    assert!(0.3_f64.powf(timing.expiry.div_duration_f64(timing.beacon)) < 1e-4);
    assert!(params.timeout > 3 * hold + params.rl_est * std::time::Duration::from_millis(300));
    assert_eq!((params.n, params.rl_est, params.max_ts()), (3, 12, 36));
}

#[test]
fn a_key_with_nothing_after_it_takes_the_defaults() {
    Case::new(&format!("{HEAD}ssme:\nlinks:\nradio:\n")).caravan("plan s.yaml").expect(0, "RL_est 12");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Whatever one word is changed to, the scenario is refused with a line, or is saved in a form that means the same.
    #[test]
    fn any_value_is_refused_or_saved_faithfully(
        at in any::<prop::sample::Index>(),
        word in r#"(0|1|7|999999999|1e300|-1|0\.0000001|\.inf|~|\[\]|\{\}|""|a|lead)(|s|ms|ns|h|days|m|km|%|kbit|gbit)"#,
    ) {
        let extras = "links: [{ between: [lead, tail], delay: 1ms }]
events: [{ at: 1s, shape: { between: [lead, tail], rate: 1mbit } }]
node: { beacon: 50ms, ack: 20ms }";
        let text = std::fs::read_to_string(in_repository("topologies/convoy.yaml")).unwrap() + extras;
        let mut words: Vec<&str> = text.split_inclusive([' ', ',', '\n']).collect();
        let values: Vec<usize> = (1..words.len()).filter(|&i| words[i - 1].ends_with(": ")).collect();
        let at = *at.get(&values);
        let changed = format!("{word}{}", &words[at][words[at].len() - 1..]);
        words[at] = &changed;

        let case = Case::new(&words.concat());
        match Scenario::load(&case.path("s.yaml"), &[]) {
            Err(error) => prop_assert!(error.line.is_some(), "{error}"),
            Ok(scenario) => {
                case.write("saved.yaml", scenario.to_yaml([""; 2]));
                let saved = Scenario::load(&case.path("saved.yaml"), &[]).unwrap();
                let timeline = caravan_testbed::timeline::Timeline::of;
                prop_assert_eq!(timeline(&saved).unwrap(), timeline(&scenario).unwrap());
                prop_assert_eq!(saved.protocols.map(|p| p.config), scenario.protocols.map(|p| p.config));
            }
        }
    }
}
