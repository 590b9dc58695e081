//! Any text is a constraint or an error, and a witness against a constraint is one.
#![no_main]

use caravan_localization::{
    Axis, Effort, Goal, Interval, Number, Polynomial, Span, Verdict, decide, grow, parse_constraints,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let find = &mut |name: &str| {
        ["x", "y", "z"].iter().position(|known| *known == name).map(Polynomial::variable).ok_or_else(String::new)
    };
    let Ok(constraints) = parse_constraints(text, find) else { return };
    let sides = [Interval(Some((-1).into()), Some(2.into())), Interval(Some(Number::ZERO), None), Interval::default()];
    if let Verdict::Outside(point) = decide(&constraints, &sides, Effort::BRIEF) {
        assert!(constraints.iter().any(|constraint| !constraint.holds_at(&point)));
        assert!(sides.iter().zip(&point).all(|(side, number)| side.contains(number)));
    }
    if constraints.iter().all(|constraint| constraint.holds_at(&[const { Number::ONE }; 3])) {
        let axes = sides.map(|limit| Axis { core: Span::point(Number::ONE), limit });
        let highs: Vec<_> =
            grow(&constraints, &axes, Goal::Volume, Effort::BRIEF).into_iter().map(|side| side.1).collect();
        assert!(constraints.iter().all(|constraint| constraint.holds_at(&highs)));
    }
});
