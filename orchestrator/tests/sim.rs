//! The simulator, and the choices of variant, routing, path and members that it is there to compare.

mod common;

use common::{Case, TRIO, number};

const SMALL: &str = "--set hosts=12 --set 'mobility.random_waypoint.area=[600m, 600m]'";

#[test]
fn a_seed_repeats_a_run_byte_for_byte_and_so_does_the_saved_scenario() {
    let case = Case::of("studies/storm.yaml");
    let files = |options: &str| {
        case.sim(options).passes();
        ["events.jsonl", "summary.json", "run.json"].map(|file| case.read(&format!("out/{file}")))
    };
    let options = format!("{SMALL} --set duration=40s --set events.0.storm.until=30s --seed");
    let (other, first) = (files(&format!("{options} 4")), files(&format!("{options} 3")));
    assert!(first == files(&format!("{options} 3")) && first[0] != other[0]);
    case.write("s.yaml", case.read("out/scenario.yaml"));
    assert!(first == files(""));
    case.caravan("check out").passes();
    assert_eq!(case.read("out/summary.json"), first[1]);
}

#[test]
fn it_agrees_with_a_real_run_on_hops_per_phase() {
    for example in ["topologies/convoy.yaml", "topologies/stabilize.yaml"] {
        let case = Case::of(example);
        // A busy machine would otherwise add retries, and tokens that a timeout makes.
        let options = "--set node.ack=200ms --set ssme.timeout=3s --set ssme.variant=tickets";
        case.run(options).passes();
        let real = case.figure("ssme/hops_per_phase");
        case.sim(options).passes();
        assert!((case.figure("ssme/hops_per_phase") / real - 1.0).abs() < 0.15, "{example}: {real} when real");
    }
}

#[test]
fn tickets_come_through_a_storm_that_catches_the_paper() {
    let case = Case::of("studies/storm.yaml");
    let options = "--set hosts=8 --set 'mobility.random_waypoint.area=[500m, 500m]' --set duration=30min \
                   --set events.0.storm.until=1790s --set events.0.storm.every=500ms --set ssme.hold=100ms";
    case.sim(options).passes();
    assert!(case.figure("ssme/overlaps") == 0.0 && case.figure("ssme/entries") > 1000.0);
    let kinds = ["crash", "restart", "pause", "resume", "partition", "heal", "link_one_way"];
    assert!(kinds.iter().all(|kind| case.events(&[kind]).len() > 10));
    assert!(case.events(&["token_discarded"]).iter().any(|record| record["reason"] == "duplicate"));

    assert_ne!(case.sim(&format!("{options} --set ssme.variant=paper")).status, 0);
    assert!(case.figure("ssme/overlaps") > 0.0);
}

#[test]
fn every_routing_and_path_serves_everyone_and_the_default_takes_the_fewest_hops() {
    let case = Case::of("studies/moving.yaml");
    let hops = |settings: &str| {
        case.sim(&format!("--set duration=40s --set mobility.random_waypoint.speed=15 {settings}")).passes();
        case.figure("ssme/hops_per_phase")
    };
    let default = hops("");
    assert!(case.summary()["ssme"]["variant"] == "tickets" && default < 1.3 * 50.0, "{default}");
    assert!(hops("--set ssme.variant=paper") > 10.0 * default);
    for variant in ["paper", "tickets"] {
        for (routing, path) in [("lrv", "fixed"), ("lrv", "tour"), ("map", "paper"), ("map", "fixed")] {
            let settings = format!("--set ssme.variant={variant} --set ssme.routing={routing} --set ssme.path={path}");
            assert!(hops(&settings) > default, "{settings}");
        }
    }
}

#[test]
fn only_members_take_part_and_the_first_is_p0() {
    let case = Case::new(TRIO);
    case.sim("--set 'ssme.members=[c, b]'").passes().expect(0, "2 of 2 hosts served");
    assert!(case.events(&["phase", "token_created"]).iter().all(|record| record["host"] == "c"));
    assert!(case.events(&["cs_enter", "token_sent"]).iter().all(|record| record["host"] != "a" && record["to"] != "a"));
    case.sim("--set 'ssme.members=[a, c]'").expect(3, "no links ever joined c to a");
}

#[test]
fn rounds_say_whether_mobility_was_lrv_friendly() {
    let case = Case::new(TRIO);
    case.sim("").passes().expect(0, "3 at most: LRV-friendly for RL_est = 12");
    let ring = "--set hosts=6 --set 'links=[[h0, h1], [h0, h2], [h0, h3], [h0, h4], [h0, h5]]' --set ssme.rl_est=6";
    case.sim(ring).expect(0, "not LRV-friendly for RL_est = 6");
    assert!(number(&case.summary()["ssme"]["rounds"]["mean"]) > 6.0);
}

#[test]
fn each_driver_says_what_only_the_other_can_do() {
    Case::of("topologies/ping.yaml").sim("").expect(2, "nothing to simulate");
    Case::of("topologies/counter.yaml").sim("--set duration=5s").passes().expect(0, "leaves out 21 commands");
    Case::of("studies/converge.yaml").run("").expect(2, "only `caravan sim` can `wait`");
    Case::of("studies/storm.yaml").run("").expect(2, "only `caravan sim` can duplicate");
}

#[test]
fn the_first_token_goes_round_nearest_first() {
    let case = Case::of("studies/static.yaml");
    case.sim("--set ssme.variant=tickets --set duration=5s").passes();
    let hops = case.events(&["token_sent", "phase"]).iter().take_while(|record| record["event"] != "phase").count();
    assert!((50..100).contains(&hops), "{hops} for 50 hosts");
}
