//! Answers that were computed independently, with z3, with SLSQP and in closed form.

mod common;

use std::collections::BTreeMap;

use caravan_localization::{Axis, Effort, Goal, Interval, Number, Span, Verdict, decide, grow, tidy};
use serde::Deserialize;

#[derive(Deserialize)]
struct Cases<T> {
    cases: Vec<T>,
}

#[test]
fn every_box_is_decided_rightly_with_a_witness_that_is_one() {
    #[derive(Deserialize)]
    struct Case {
        name: String,
        constraint: String,
        r#box: BTreeMap<String, Interval>,
        inside: bool,
    }
    let Cases::<Case> { cases } = serde_json::from_str(include_str!("vectors/boxes.json")).unwrap();
    assert_eq!(cases.len(), 150);
    for Case { name, constraint, r#box, inside } in cases {
        let (names, sides): (Vec<_>, Vec<_>) = r#box.into_iter().unzip();
        let constraints = common::parse(&[constraint], &names);
        match decide(&constraints, &sides, Effort::THOROUGH) {
            Verdict::Outside(witness) if !inside => {
                let witness = tidy(witness, &constraints, &sides);
                assert!(!constraints[0].holds_at(&witness), "{name}");
                assert!(sides.iter().zip(&witness).all(|(side, number)| side.contains(number)), "{name}");
            }
            verdict => assert!(inside && verdict == Verdict::Inside, "{name}: {verdict:?}"),
        }
    }
}

#[test]
fn each_largest_volume_is_all_but_reached() {
    #[derive(Deserialize)]
    struct Case {
        name: String,
        constraints: Vec<String>,
        domain: BTreeMap<String, Interval>,
        point: BTreeMap<String, Number>,
        max_volume: Number,
    }
    let Cases::<Case> { cases } = serde_json::from_str(include_str!("vectors/largest.json")).unwrap();
    assert_eq!(cases.len(), 15);
    for Case { name, constraints, domain, point, max_volume } in cases {
        let constraints = common::parse(&constraints, &Vec::from_iter(domain.keys()));
        let axis = |(limit, value)| Axis { core: Span::point(value), limit };
        let axes: Vec<_> = domain.into_values().zip(point.into_values()).map(axis).collect();
        let found = grow(&constraints, &axes, Goal::Volume, Effort::THOROUGH);
        let fits = |(side, axis): (&Span, &Axis)| {
            side.covers(&axis.core) && axis.limit.contains(&side.0) && axis.limit.contains(&side.1)
        };
        let sides: Vec<_> = found.iter().cloned().map(Interval::from).collect();
        assert!(found.iter().zip(&axes).all(fits) && decide(&constraints, &sides, Effort::THOROUGH) == Verdict::Inside);
        let share = found.iter().map(|side| (&side.1 - &side.0).to_f64()).product::<f64>() / max_volume.to_f64();
        println!("{name}: {share:.5} {found:?}");
        assert!((0.95..1.000_001).contains(&share), "{name}: {share} of the volume, {found:?}");
    }
}
