//! Contacts against brute force, and the meaning of ns-2 files.

use caravan_core::HostId;
use caravan_testbed::link::Pair;
use caravan_testbed::mobility::trace::{self, Error, Format, Settings, Trace};
use caravan_testbed::mobility::{Point, Track, contacts};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const START: &str = "$node_(4) set X_ 0\n$node_(4) set Y_ 0\n";

fn at(x: f64, y: f64) -> Point {
    Point([x, y, 0.0])
}

fn read(bytes: &[u8], start: Option<Point>) -> Result<Trace, Error> {
    trace::read(Format::Ns2, || Ok(bytes), None, &Settings { start, ..Settings::default() })
}

fn positions<const N: usize>(lines: &str, times: [f64; N]) -> [Point; N] {
    let trace = read(format!("{START}{lines}").as_bytes(), None).expect("a valid trace");
    times.map(|time| trace.tracks[0].1.position(time))
}

#[test]
fn a_setdest_turns_a_node_where_it_is_and_ends_on_arrival() {
    let lines = "$ns_ at 3 \"$node_(4) setdest 20 50 10\"\n$ns at 1.0E0 \"$node_(4) setdest 100 0 10\"";
    assert_eq!(positions(lines, [1.0, 3.0, 4.0, 99.0]), [at(0.0, 0.0), at(20.0, 0.0), at(20.0, 10.0), at(20.0, 50.0)]);
}

#[test]
fn speed_zero_stops_and_a_timed_set_jumps() {
    let lines = "$ns_ at 0 \"$node_(4) setdest 100 0 10\"
$ns_ at 2 \"$node_(4) setdest 500 500 0\"
$ns_ at 5 \"$node_(4) setdest 100 0 10\"
$ns_ at 6 \"$node_(4) set Y_ 70\"";
    assert_eq!(positions(lines, [4.0, 6.0, 9.0]), [at(20.0, 0.0), at(30.0, 70.0), at(30.0, 70.0)]);
}

#[test]
fn comments_and_god_are_skipped_however_lines_end() {
    let lines = "# $ns_ at 1 \"$node_(4) setdest 9 9 9\"\r\n\r\nset god_ [God instance]\r$god_ set-dist 0 1 2\r\
                 \t$ns_  at 1 {$node_(4) setdest 10 0 5} ;# east";
    assert_eq!(positions(lines, [2.0]), [at(5.0, 0.0)]);
}

#[test]
fn what_cannot_be_read_is_refused_by_line() {
    for (line, cause) in [
        ("$ns_ at 1 \"$node_(4) setdest 1 2 3 4\"", "four numbers"),
        ("$ns_ at 1 \"$node_(4) setdest 1,5 2.5 3\"", "both points and commas"),
        ("$ns_ at 1 \"$node_(4) setdest 1 2 -3\"", "`-3` is not a speed"),
        ("$ns_ at nan \"$node_(4) setdest 1 2 3\"", "`nan` is not a time"),
        ("$node_($i) set X_ 5", "`$node_($i)` is not a node"),
        ("$ns_ at 1 \"$node_(4) setdest 1 2 3", "cut short"),
        ("$ns_ at 1 \"$node_(4) setdest 1 2\"", "expected `$node_(N)"),
        ("$ns_ at 1", "expected `$node_(N)"),
    ] {
        let error = read(format!("{START}{line}").as_bytes(), None).unwrap_err();
        assert!(error.line == Some(3) && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn nodes_without_a_start_are_named_unless_one_is_given() {
    let text = format!("{START}$ns_ at 1 \"$node_(7) setdest 1 2 3\"");
    assert!(read(text.as_bytes(), None).unwrap_err().to_string().contains("for nodes 7;"));
    let trace = read(text.as_bytes(), Some(at(5.0, 6.0))).unwrap();
    assert_eq!((&*trace.names[1], trace.tracks[1].1.position(0.0), trace.length), ("7", at(5.0, 6.0), Some(1.0)));
}

#[test]
fn hosts_that_keep_exactly_the_range_apart_stay_linked() {
    let track = |offset: f64| {
        let mut track = Track::resting_at(at(offset, 0.0));
        (0..100).for_each(|step| {
            track.travel(step as f64 * 0.7, at(offset + step as f64 * 13.1, 0.0), step as f64 * 0.7 + 0.7)
        });
        track
    };
    let found = contacts(&[(HostId(0), track(0.3)), (HostId(1), track(100.3))], 100.0, 80.0).unwrap();
    assert!(found.len() == 1 && found[0].during == (0.0..80.0), "{found:?}");
}

fn track() -> impl Strategy<Value = Track> {
    let point = || (0.0..600.0, 0.0..600.0).prop_map(|(x, y)| at(x, y));
    // A leg may be cut short by the next, and one that takes no time is a jump.
    let leg = (0.0..20.0, point(), prop_oneof![1 => Just(0.0), 5 => 0.1..30.0], 0..8);
    (point(), prop::collection::vec(leg, 0..8)).prop_map(|(start, legs)| {
        let (mut track, mut time) = (Track::resting_at(start), 0.0);
        for (wait, target, takes, vanishes) in legs {
            time += wait;
            if vanishes == 0 { track.vanish(time) } else { track.travel(time, target, time + takes) }
        }
        track
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn contacts_agree_with_sampling(tracks in prop::collection::vec(track(), 2..14), range in 5.0..300.0) {
        let tracks: Vec<_> = HostId::all(tracks.len()).zip(tracks).collect();
        let found = contacts(&tracks, range, 100.0).unwrap();
        for (index, (a, first)) in tracks.iter().enumerate() {
            for (b, second) in &tracks[..index] {
                let own: Vec<_> = found.iter().filter(|contact| contact.pair == Pair::new(*a, *b)).collect();
                for time in (0..1000).map(|step| step as f64 * 0.1 + 0.01) {
                    let in_range = (first.position(time) - second.position(time)).length() <= range && first.is_there(time) && second.is_there(time);
                    prop_assert_eq!(own.iter().filter(|contact| contact.during.contains(&time)).count(), usize::from(in_range));
                }
            }
        }
    }

    /// Extreme numbers give a trace whose positions are all finite, or an error.
    #[test]
    fn extreme_traces_stay_finite(
        lines in prop::collection::vec(
            r#"\$ns_ at (0|-0|1|1e-300|1e9) "\$node_\([45]\) (setdest( (0|1|-1e9|1e9|1e-320)){2} (0|1|1e9|1e-320|inf)|set X_ 1e9)""#,
            1..6,
        ),
    ) {
        if let Ok(trace) = read(lines.join("\n").as_bytes(), Some(at(0.0, 0.0))) {
            let tracks: Vec<_> = HostId::all(2).zip(trace.tracks.into_iter().map(|(_, track)| track)).collect();
            for (_, track) in &tracks {
                prop_assert!([0.0, 0.5, 1.0, 2e9].iter().all(|&time| track.position(time).length().is_finite()));
            }
            prop_assert!(contacts(&tracks, 1.0, 10.0).unwrap().iter().all(|contact| contact.during.end <= 10.0));
        }
    }

    #[test]
    fn damaged_traces_are_read_or_refused(damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let mut bytes = format!("{START}$ns_ at 1.5 \"$node_(4) setdest 10 20 3\"\n").into_bytes();
        damage.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        match read(&bytes[..], None) {
            Ok(trace) => prop_assert!(!trace.tracks.is_empty()),
            Err(error) => prop_assert!(!error.to_string().is_empty()),
        }
    }
}
