//! `move`, `freeze` and the rest, played as they are added, against distances worked out the slow way.

use std::time::Duration;

use caravan_core::HostId;
use caravan_testbed::scenario::Scenario;
use caravan_testbed::timeline::{Timeline, Ways};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const RANGES: [f64; 5] = [100.0, 100.0, 100.0, 160.0, 100.0];

fn load(events: &[Value]) -> Scenario {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    let text = format!(
        "duration: 60s\nhosts: 5\nradio: {{ range: 100m, ranges: {{ h3: 160m }}, steps: [{{ beyond: 50m, delay: 1ms }}] }}
mobility: {{ random_waypoint: {{ area: [250m, 250m], speed: [5, 20] }} }}\nevents: {}",
        json!(events)
    );
    std::fs::write(&file, text).expect("a temporary file");
    Scenario::load(file.path(), &[]).expect("a valid scenario")
}

fn event() -> impl Strategy<Value = Value> {
    let journey = (0..5, -50.0..300.0, -50.0..300.0, prop::option::of(1.0..50.0)).prop_map(
        |(host, x, y, speed)| json!({ "move": { "host": format!("h{host}"), "x": x, "y": y, "speed": speed } }),
    );
    prop_oneof![3 => journey, 1 => prop::sample::select(&["freeze", "resume"][..]).prop_map(|motion| json!({ "mobility": motion }))]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn links_follow_positions_and_the_same_events_planned_give_the_same_timeline(events in prop::collection::vec(event(), 19)) {
        let scenario = load(&[]);
        let mut player = Timeline::of(&scenario).unwrap().into_player(&scenario);
        let (mut events, mut planned) = (events.into_iter(), Vec::new());
        for tenth in 1..=600 {
            let now = Duration::from_millis(100 * tenth);
            while player.step(now) {}
            if let Some(mut event) = (tenth % 30 == 0).then(|| events.next()).flatten() {
                let live = scenario.read_live(event.as_object().unwrap().clone(), (now, planned.len()), &|pair| player.shape_of(pair));
                player.add(now, live.unwrap().event);
                player.step(now);
                event["at"] = format!("{now:?}").into();
                planned.push(event);
            }
            let links = player.links();
            for (from, to) in HostId::all(5).flat_map(|from| HostId::all(5).map(move |to| (from, to))).filter(|(a, b)| a != b) {
                let distance = (player.position(now, from).unwrap() - player.position(now, to).unwrap()).length();
                let link = links.iter().find(|(pair, ways, _)| {
                    pair.directions().contains(&(from, to)) && [Ways::Both, Ways::From(from)].contains(ways)
                });
                let expected = (distance <= RANGES[from.index()]).then_some(distance > 50.0);
                prop_assert_eq!(link.map(|(.., shape)| !shape.is_ideal()), expected, "{} to {} at {:?}", from, to, now);
            }
        }
        let played: Vec<_> = player.take().iter().filter_map(|entry| entry.link().map(|(pair, change)| (entry.at, pair, change))).collect();
        prop_assert!(played.len() > 10);
        prop_assert_eq!(played, Timeline::of(&load(&planned)).unwrap().link_changes().collect::<Vec<_>>());
    }
}

#[test]
fn storms_blow_alike_live_and_when_the_live_events_are_saved() {
    let storm = |until: &str| json!({ "until": until, "every": "1s", "lasting": "1s", "of": ["crash", "down"] });
    let mut events = vec![json!({ "at": "20s", "storm": storm("40s") })];
    let scenario = load(&events);
    let mut player = Timeline::of(&scenario).unwrap().into_player(&scenario);
    for (earlier, mut event) in
        [json!({ "down": ["h0", "h1"] }), json!({ "storm": storm("15s") })].into_iter().enumerate()
    {
        let now = Duration::from_secs(1 + earlier as u64);
        let live =
            scenario.read_live(event.as_object().unwrap().clone(), (now, earlier), &|pair| player.shape_of(pair));
        player.add(now, live.unwrap().event);
        event["at"] = format!("{now:?}").into();
        events.push(event);
    }
    while player.step(scenario.duration) {}
    let played: Vec<_> = player.take().into_iter().filter(|entry| !entry.at.is_zero()).collect();
    assert!(played.iter().filter(|entry| entry.link().is_none()).count() > 10);
    assert_eq!(played, Timeline::of(&load(&events)).unwrap().entries().collect::<Vec<_>>());
}
