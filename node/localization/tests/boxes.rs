//! Deciding and growing boxes. docs/localization.md lists the traps by these numbers.

mod common;

use caravan_localization::{Axis, Constraint, Effort, Goal, Interval, Number, Pace, Span, Verdict, decide, grow};
use common::{PICKUP, number, parse, sides};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const NAMES: [&str; 3] = ["x", "y", "z"];
const TRUCKS: [&str; 5] = ["mu1", "v1", "mu2", "v2", "q1"];
const P1: &str = "q1*mu1 + 700*mu2 >= 0.95*(q1 + 700)";
const P4: &str = "(q1 + 700)*(q1*v1 + 700*v2) + q1*700*(mu1 - mu2)^2 <= 0.8*(q1*mu1 + 700*mu2)^2";

fn is_inside(texts: &[&str], names: &[&str], text: &str) -> bool {
    let verdict = decide(&parse(texts, names), &sides(text), Effort::THOROUGH);
    assert_ne!(verdict, Verdict::Unknown);
    verdict == Verdict::Inside
}

#[test]
fn trap_1_corners_do_not_decide() {
    assert!(["-2 0.5", "2 0.5", "-2 2", "2 2"].iter().all(|corner| is_inside(&["x^2 + y^2 >= 1"], &NAMES, corner)));
    assert!(!is_inside(&["x^2 + y^2 >= 1"], &NAMES, "-2..2 0.5..2"));
}

#[test]
fn trap_2_strictness_is_kept_and_infinity_is_not_cut_short() {
    assert!(is_inside(&["x <= y"], &NAMES, "..5 5..") && !is_inside(&["x < y"], &NAMES, "..5 5.."));
    assert!(!is_inside(&["1e-90*x + y <= 1"], &NAMES, "0.. ..0.5"));
    assert!(!is_inside(&["(x - y)^2 + 1e40 >= 1e-40*x"], &NAMES, "0.. 0.."));
    assert!(is_inside(&["x*y < 1"], &NAMES, "0 .."));
}

#[test]
fn trap_3_floats_approve_nothing() {
    assert!(!is_inside(&["x + y < 0.8"], &NAMES, "0.1 0.7") && is_inside(&["x + y <= 0.3"], &NAMES, "0.1 0.2"));
    // Floats cannot tell these boxes from their cores, nor three thirds from a little more.
    for (text, value) in [("x + y + z <= 2", "0"), ("x*y + z <= 1e36 + 2", "1e18")] {
        let axis = |value| Axis { core: Span::point(number(value)), limit: Interval(Some(number(value)), None) };
        let (constraints, axes) = (parse(&[text], &NAMES), [value, value, "0"].map(axis));
        let highs: Vec<_> =
            grow(&constraints, &axes, Goal::Volume, Effort::BRIEF).into_iter().map(|side| side.1).collect();
        assert!(constraints[0].holds_at(&highs), "{highs:?}");
    }
}

#[test]
fn trap_15_a_change_of_quantity_is_checked_against_the_other_trucks_whole_box() {
    assert!(is_inside(&[P1, P4], &TRUCKS, "0.88..1 0..0.7 1.01..1.2 0..0.7 600"));
    assert!(!is_inside(&[P1], &TRUCKS, "0.88..1 0..0.7 1.01..1.2 0..0.7 600..601"));
    assert!(is_inside(&[P1, P4], &TRUCKS, "0.8975..1 0..0.7 1.01..1.2 0..0.7 600..800"));
}

#[test]
fn trap_16_the_ends_of_a_range_of_quantities_do_not_decide() {
    let with = |quantity| is_inside(&[P4], &TRUCKS, &format!("0.95 0.72 1.15 1.055 {quantity}"));
    assert!(with("0") && with("1000000") && !with("0..1000000"));
}

#[test]
fn figure_5s_box_is_inside_in_four_dimensions_and_so_is_the_shortcut_in_two() {
    assert!(is_inside(&PICKUP, &TRUCKS, "1..1.1 0.6..0.75 1..1.1 0.6..0.75"));
    let shortcut = PICKUP[2].replace("v1", "0.75*mu1^2").replace("v2", "0.75*mu2^2");
    assert!(
        is_inside(&[&shortcut], &TRUCKS, "1..1.1 .. 1..1.1")
            && !is_inside(&[&shortcut], &TRUCKS, "0.8..1.3 .. 0.8..1.3")
    );
}

#[test]
fn what_cannot_be_told_is_never_called_inside() {
    for (text, of) in [("(x^2 - 2)^2 >= 0", "0..2"), ("x^4 + 1 > 0", "..")] {
        assert_eq!(decide(&parse(&[text], &NAMES), &sides(of), Effort::BRIEF), Verdict::Unknown);
    }
}

#[test]
fn headroom_goes_where_values_move_and_even_a_core_on_the_edge_grows_away_from_it() {
    let grown = |values: [&str; 2], swings: [f64; 2]| {
        let axes = values.map(|value| Axis { core: Span::point(number(value)), limit: Interval::default() });
        let paces = [0, 1].map(|at| Pace { value: axes[at].core.0.to_f64(), swing: swings[at], weight: 1.0 });
        grow(&parse(&["x + y <= 10"], &NAMES), &axes, Goal::Headroom(&paces), Effort::BRIEF)
    };
    let sides = grown(["0", "0"], [2.0, 0.5]);
    assert!(sides[0].1 > &sides[1].1 * number("2") && &sides[0].1 + &sides[1].1 > number("9.5"), "{sides:?}");
    let sides = grown(["4", "6"], [1.0, 0.0]);
    assert!(sides[0].0 < number("0") && sides[0].1 == number("4") && sides[1].is_point(), "{sides:?}");
}

fn constraint(degree: usize) -> impl Strategy<Value = Vec<Constraint>> {
    let term = (-9..10, prop::collection::vec(prop::sample::select(&NAMES[..]), 0..=degree));
    (prop::collection::vec(term, 1..7), 0..40, prop::sample::select(&[">", ">="][..])).prop_map(
        |(terms, lift, sign)| {
            let terms = terms
                .iter()
                .map(|(factor, names)| names.iter().fold(format!("{factor}"), |text, name| text + "*" + name));
            parse(&[format!("{} + {lift} {sign} 0", terms.collect::<Vec<_>>().join(" + "))], &NAMES)
        },
    )
}

/// Seven points along each side, with far ones where it has no end.
fn grid(sides: &[Interval]) -> Vec<Vec<Number>> {
    sides.iter().fold(vec![Vec::new()], |points, side| {
        let (low, high) = (side.clamp(number("-3000")), side.clamp(number("3000")));
        let along = |step| &low + (&high - &low) * Number::from(step) / number("6");
        points.iter().flat_map(|point| (0..7).map(|step| [point.clone(), vec![along(step)]].concat())).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn inside_survives_sampling_and_outside_has_its_witness(
        constraints in prop_oneof![constraint(2), constraint(4)],
        ends in prop::collection::vec((-2..2_i64, 0..4_i64, 0..12_u8), 3),
    ) {
        let side = |&(low, width, open): &(i64, i64, u8)| {
            Interval((open != 0).then(|| low.into()), (open != 1).then(|| (low + width).into()))
        };
        let sides: Vec<_> = ends.iter().map(side).collect();
        match decide(&constraints, &sides, Effort::BRIEF) {
            Verdict::Inside => prop_assert!(grid(&sides).iter().all(|point| constraints[0].holds_at(point))),
            Verdict::Outside(point) => {
                prop_assert!(!constraints[0].holds_at(&point) && sides.iter().zip(&point).all(|(side, at)| side.contains(at)));
            }
            Verdict::Unknown => prop_assert!(constraints[0].polynomial.degree() > 2),
        }
    }

    #[test]
    fn a_grown_box_survives_sampling_and_has_room_if_its_point_has(constraints in constraint(3), by_volume: bool) {
        let origin = [const { Number::ZERO }; 3];
        prop_assume!(constraints[0].holds_at(&origin));
        let axes = origin.clone().map(|zero| Axis { core: Span::point(zero), limit: sides("-5..5").remove(0) });
        let paces = [Pace { value: 0.0, swing: 0.5, weight: 1.0 }; 3];
        let found = grow(&constraints, &axes, if by_volume { Goal::Volume } else { Goal::Headroom(&paces) }, Effort::BRIEF);
        let has_margin = constraints[0].polynomial.at(&origin).is_positive();
        prop_assert!(found.iter().all(|side| side.contains(&Number::ZERO) && !(has_margin && side.is_point())), "{found:?}");
        let sides: Vec<_> = found.into_iter().map(Interval::from).collect();
        prop_assert!(grid(&sides).iter().all(|point| constraints[0].holds_at(point)));
    }
}
