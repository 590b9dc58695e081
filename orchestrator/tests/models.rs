//! Each model against its definition, layouts, radios, schedules, and what `plan` makes of them.

mod common;

use std::f64::consts::PI;

use caravan_testbed::link::Change;
use caravan_testbed::mobility::{Point, Track};
use caravan_testbed::scenario::Scenario;
use caravan_testbed::timeline::{Survey, Timeline};
use common::Case;

const MODELS: [&str; 6] =
    ["random_waypoint", "random_walk", "random_direction", "gauss_markov", "manhattan", "reference_point"];

fn load(text: &str) -> Scenario {
    Scenario::load(&Case::new(text).path("s.yaml"), &[]).expect("a valid scenario")
}

fn survey(text: &str) -> Survey {
    let (scenario, hosts) = (load(text), load(text).hosts);
    Survey::of(
        &Timeline::of(&scenario).expect("few contacts"),
        hosts.count(),
        &Vec::from_iter(hosts.ids()),
        scenario.duration,
    )
}

/// Of 4,000 hosts in 600 by 300 m, which none of them ever leaves.
fn tracks(model: &str, settings: &str) -> Vec<Track> {
    let scenario =
        load(&format!("duration: 300s\nhosts: 4000\nmobility: {{ {model}: {{ area: [600, 300], {settings} }} }}"));
    let tracks: Vec<_> = scenario.tracks.into_iter().map(|(_, track)| track).collect();
    let is_inside = |Point([x, y, _])| (-1e-6..600.000_001).contains(&x) && (-1e-6..300.000_001).contains(&y);
    assert!(tracks.iter().all(|track| (0..300).step_by(7).all(|time| is_inside(track.position(time.into())))));
    tracks
}

fn velocity(track: &Track, time: f64) -> Point {
    (track.position(time + 1e-4) - track.position(time)) * 1e4
}

fn mean<T>(all: impl IntoIterator<Item = T>, of: impl Fn(T) -> f64) -> f64 {
    let values: Vec<_> = all.into_iter().map(of).collect();
    values.iter().sum::<f64>() / values.len() as f64
}

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() < tolerance, "{value}, not {expected}");
}

#[test]
fn random_waypoint_starts_in_its_steady_state() {
    let tracks = tracks("random_waypoint", "speed: [1, 9]");
    // Slow legs last longer, so the mean over hosts is the harmonic one, 8 / ln 9, and not 5.
    for time in [0.0, 290.0] {
        assert_near(mean(&tracks, |track| velocity(track, time).length()), 8.0 / 9_f64.ln(), 0.12);
    }
}

#[test]
fn a_random_walk_stays_even_over_the_area_and_keeps_each_speed_for_its_time() {
    let tracks = tracks("random_walk", "speed: [1, 9], every: 20s");
    assert_near(mean(&tracks, |track| velocity(track, 250.0).length()), 5.0, 0.12);
    assert_near(mean(&tracks, |track| f64::from(track.position(250.0).0[0] < 60.0)), 0.1, 0.015);
    assert_near(mean(&tracks, |track| velocity(track, 250.0).0[1]), 0.0, 0.2);
    let keeps = |track: &Track| (velocity(track, 100.0).length() - velocity(track, 105.0).length()).abs() < 1e-4;
    assert_near(mean(&tracks, |track| keeps(track).into()), 0.75, 0.025);
}

#[test]
fn random_direction_turns_and_pauses_only_at_edges_and_leaves_them_at_even_angles() {
    let (tracks, mut cosines) = (tracks("random_direction", "speed: 10, pause: 5s"), Vec::new());
    for (track, time) in tracks.iter().flat_map(|track| (100..200).map(move |time| (track, f64::from(time)))) {
        let (Point([x, y, _]), now, next) = (track.position(time), velocity(track, time), velocity(track, time + 1.0));
        if now.length() < 1e-6 {
            assert!([x, 600.0 - x, y, 300.0 - y].iter().any(|gap| gap.abs() < 1e-6));
            cosines.extend((next.length() > 9.99 && y.abs() < 1e-6).then_some(next.0[1] / 10.0));
        } else {
            assert!(next.length() < 9.99 || now.length() < 9.99 || (next - now).length() < 1e-3);
        }
    }
    assert_near(mean(cosines, |cosine| cosine), 2.0 / PI, 0.025);
}

#[test]
fn gauss_markov_speeds_have_their_mean_deviation_and_memory() {
    let tracks = tracks("gauss_markov", "speed: 10, deviation: 2, alpha: 0.8");
    let offset = |track: &Track, time| velocity(track, time).length() - 10.0;
    for time in [0.5, 200.5] {
        assert_near(mean(&tracks, |track| offset(track, time)), 0.0, 0.12);
        assert_near(mean(&tracks, |track| offset(track, time).powi(2)), 4.0, 0.3);
        assert_near(
            mean(&tracks, |track| offset(track, time) * offset(track, time + 3.0)) / 4.0,
            0.8_f64.powi(3),
            0.06,
        );
    }
}

#[test]
fn manhattan_keeps_to_the_streets_and_turns_as_often_as_it_should() {
    let (tracks, mut turns) = (tracks("manhattan", "speed: 10, blocks: [12, 6], turn: 40%"), Vec::new());
    for track in &tracks {
        // A block takes 5 s, so there is one crossing between these.
        let (Point([x, y, _]), before, after) = (track.position(100.0), velocity(track, 100.0), velocity(track, 105.0));
        assert!([x, y].iter().any(|at| (at / 50.0 - (at / 50.0).round()).abs() < 1e-6) && before.dot(after) > -1.0);
        turns.extend(
            ((51.0..549.0).contains(&x) && (51.0..249.0).contains(&y))
                .then_some((before.0[0] * after.0[1] - before.0[1] * after.0[0]) / 100.0),
        );
    }
    assert_near(mean(&turns, |turn| turn.abs()), 0.4, 0.035);
    assert_near(mean(&turns, |turn| *turn), 0.0, 0.045);
}

#[test]
fn reference_point_groups_keep_together_and_move_apart_from_each_other() {
    let tracks = tracks("reference_point", "speed: 5, size: 4, radius: 10m");
    let apart = |a: &Track, b: &Track, time| (a.position(time) - b.position(time)).length();
    for time in [0.0, 33.3, 250.0] {
        assert!(tracks.chunks(4).all(|group| group.iter().all(|member| apart(&group[0], member, time) <= 20.0)));
        assert!(mean(tracks.chunks(8), |two| apart(&two[0], &two[4], time)) > 150.0);
    }
    // Two points that are drawn evenly from a disc are 128 / 45π of its radius apart.
    assert_near(mean(tracks.chunks(4), |group| apart(&group[0], &group[1], 250.0)), 1280.0 / (45.0 * PI), 0.45);
}

#[test]
fn every_model_can_be_kept_connected_and_follows_its_seed() {
    for model in MODELS {
        let text = |rest| {
            format!("duration: 200s\nhosts: 30\nmobility: {{ {model}: {{ area: [1500, 1500], speed: [5, 20] }}{rest}")
        };
        let (loose, held) = (survey(&text("}")), survey(&text(", connected: true }")));
        assert!(loose.connected.as_secs() < 150 && held.connected.as_secs() == 200 && held.ups > 20, "{model}");
        assert!(loose == survey(&text("}")) && loose != survey(&text("}\nseed: 1")), "{model}");
    }
}

#[test]
fn layouts_give_their_graphs() {
    for (layout, links, most) in [
        ("line", 11, 2),
        ("ring", 12, 2),
        ("grid", 17, 4),
        ("grid, columns: 6", 16, 3),
        ("star", 11, 11),
        ("complete", 66, 11),
    ] {
        let survey = survey(&format!("duration: 1s\nhosts: 12\nmobility: {{ layout: {{ kind: {layout} }} }}"));
        assert_eq!(
            ((survey.mean_degree * 6.0).round(), survey.most_neighbours, survey.connected.as_secs()),
            (links.into(), most, 1),
            "{layout}"
        );
    }
}

#[test]
fn each_group_has_its_own_model_and_place() {
    let text = "duration: 99s\nhosts: 9\nmobility:\n  paths: { h8: [{ x: -5, y: 0 }] }\n  random_walk: { area: [9, 9], speed: 1 }
  groups: [{ hosts: h0..h2, origin: { x: 0, y: 1km }, layout: { kind: line, spacing: 10m } }]";
    let scenario = load(text);
    let place =
        |number: u16, time| scenario.tracks.iter().find(|(host, _)| host.0 == number).unwrap().1.position(time).0;
    assert_eq!([place(2, 50.0), place(8, 50.0)], [[20.0, 1000.0, 0.0], [-5.0, 0.0, 0.0]]);
    assert!(place(3, 0.0) != place(3, 50.0) && place(3, 50.0)[1] <= 9.0);
    Case::new(&text.replace("h0..h2", "h0..h8")).caravan("plan s.yaml").expect(2, "`h8` is placed by something else");
}

/// b leaves a at 10 m/s.
fn parting(radio: &str) -> Vec<(f64, Change)> {
    let paths = "{ a: [{ x: 0, y: 0 }], b: [{ x: 0, y: 0 }, { at: 40s, x: 400, y: 0 }] }";
    let timeline =
        Timeline::of(&load(&format!("duration: 40s\nhosts: [a, b]\nradio: {radio}\nmobility: {{ paths: {paths} }}")));
    timeline.expect("few contacts").link_changes().map(|(at, _, change)| (at.as_secs_f64(), change)).collect()
}

#[test]
fn a_longer_range_makes_a_one_way_link_and_steps_reshape_in_place() {
    let changes =
        parting("{ range: 100, ranges: { b: 300 }, steps: [{ beyond: 200, rate: 1mbit }, { beyond: 50, loss: 5% }] }");
    let told = changes.iter().map(|(at, change)| {
        let kind = format!("{change:?}").split("Shape").next().unwrap().to_owned();
        format!("{at} {kind}{:?}", change.shape().map(|shape| (shape.loss, shape.rate)))
    });
    let expected = [
        "0 Up(Some((0.0, None))",
        "5 Reshape(Some((0.05, None))",
        "10 OneWay(HostId(1), Some((0.05, None))",
        "20 OneWay(HostId(1), Some((0.05, Some(1000000)))",
        "30 DownNone",
    ];
    assert_eq!(told.collect::<Vec<_>>(), expected);
}

#[test]
fn path_loss_follows_its_formulas() {
    let changes = parting("{ range: 200, rate: 10mbit, path_loss: { exponent: 2, shadowing: 5, snr: 0, steps: 2 } }");
    let [(_, near), (10.0, far), (20.0, Change::Down)] = changes[..] else { panic!("{changes:?}") };
    let [near, far] = [near, far].map(|change| change.shape().unwrap());
    // At 50 and 150 m the margins are 12.04 and 2.50 dB, or 2.408 and 0.500 deviations.
    assert_near(near.loss, 0.00801, 1e-4);
    assert_near(far.loss, 0.3086, 1e-4);
    assert_near(far.rate.unwrap() as f64 / 1e7, (25.0_f64 / 9.0).ln() / 17_f64.ln(), 1e-6);
}

#[test]
fn radios_by_distance_work_on_namespaces() {
    let case = Case::new(
        "duration: 4s\nhosts: [a, b]\nradio: { range: 100, steps: [{ beyond: 50, delay: 100ms }] }
mobility: { paths: { a: [{ x: 0, y: 0 }], b: [{ at: 1.9s, x: 0, y: 0 }, { at: 2s, x: 90, y: 0 }] } }
commands: [{ host: a, at: 2.5s, run: 'ping -c 1 {b}' }]",
    );
    case.run("").passes();
    let time = case
        .read("out/hosts/a/command-0.out")
        .split("time=")
        .nth(1)
        .and_then(|rest| rest.split(' ').next()?.parse::<f64>().ok());
    assert!(
        time >= Some(199.0) && case.events(&["link_reshaped"]).len() == 1 && case.events(&["link_down"]).is_empty()
    );
}

#[test]
fn plan_describes_scheduled_links() {
    let case = Case::new(
        "duration: 10s\nhosts: [a, b, c]
links: [{ between: [a, b], schedule: { from: 1s, up: 2s, down: 1s } }, { between: [b, c], during: [[6s, 9500ms], [0s, 2s]] }]",
    );
    let told = case.caravan("plan s.yaml").expect(0, "1 initial; then 5 ups, 5 downs: 1.00 changes a second").stdout;
    for words in [
        "contacts   4 whole, lasting 2.38 s on average, 2.00 s at the median",
        "gaps       4 whole, lasting 1.75 s on average, 1.00 s at the median",
        "connected  30.0% of the time; the longest partition is 5.00 s",
    ] {
        assert!(told.contains(words), "{told}");
    }
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let aliases = format!("x: &a [{}]\ny: [{}]", "1, ".repeat(100_000), "*a, ".repeat(5000));
    for (text, words) in [
        (&*aliases, "its aliases expand it to over 64 MiB"),
        ("duration: 1s\nhosts: 10001", "at most 10000 hosts"),
        ("duration: 1s\nhosts: 5000\nmobility: { layout: { kind: complete } }", "more than 10000000 times"),
        ("duration: 99h\nhosts: 99\nmobility: { gauss_markov: { area: [9, 9], speed: 1 } }", "more than 10000000 legs"),
        ("duration: 1h\nhosts: 2\nlinks: [{ between: [h0, h1], schedule: { up: 1us, down: 1us } }]", "a million times"),
    ] {
        Case::new(text).caravan("plan s.yaml").expect(2, words);
    }
}
