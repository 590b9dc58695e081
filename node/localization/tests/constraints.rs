//! Reading constraints and numbers.

mod common;

use caravan_localization::Number;
use common::{number, parse, try_parse};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const NAMES: [&str; 3] = ["x", "y", "μ1"];

#[test]
fn ways_of_writing_one_constraint_agree() {
    let plain = parse(&["x^2 - 2*x*y + y^2 - 0.5 <= 0"], &NAMES);
    for text in
        ["(x-y)^2<=1/2", "0.5 >= (y − x)**2", "\t-(x - y)^2 ≥ -.5 ", "(x-y)·(x-y) ≤ 5e-1", "+(x-y)^2 <= 2^3/4/4"]
    {
        assert_eq!(parse(&[text], &NAMES), plain, "{text}");
    }
    assert_eq!(parse(&["1 < x <= y"], &NAMES), parse(&["x > 1", "y >= x"], &NAMES));
    assert_eq!(parse(&["6/13*x + 7/13*y >= 0.95"], &NAMES), parse(&["6*x + 7*y >= 12.35"], &NAMES));
}

#[test]
fn an_error_points_at_its_column_and_what_is_past_a_limit_is_refused() {
    let (deep, long) = ("(".repeat(100_000), "x+".repeat(200_000));
    let wide = format!("({})^8 > 0", (0..40).map(|at| format!("v{at}")).collect::<Vec<_>>().join("+"));
    let names: Vec<_> = NAMES.map(String::from).into_iter().chain((0..40).map(|at| format!("v{at}"))).collect();
    for (text, column, cause) in [
        ("μ1 + z > 0", 6, "no z"),
        ("2x > 0", 2, "a product is written with `*`"),
        ("x > 0,5", 6, "a decimal has a point"),
        ("x + y", 6, "expected <, <=, > or >="),
        ("x + y = 1", 7, "an equation"),
        ("x / y > 1", 3, "only a constant can divide"),
        ("x / (y - y) > 1", 3, "divides by zero"),
        ("(x + 1 > 0", 8, "`)`"),
        ("x > ", 5, "found the end"),
        ("x^y > 0", 3, "a power is a whole number"),
        ("x^0.5 > 0", 3, "a power is a whole number"),
        ("x > 1.2.3", 5, "not a number"),
        ("x^5 * y^4 > 0", 5, "the degree may be at most 8"),
        ("(9^200)^200 > x", 9, "over 300 digits"),
        (&deep, 66, "may nest 64 deep"),
        (&long, 1, "at most 256 KiB"),
        (&wide, 153, "multiplied out"),
    ] {
        let error = try_parse(text, &names).expect_err(cause);
        assert!(error.column == column && error.cause.contains(cause), "{cause}: {error}");
    }
}

/// Its text, and its value at x = 3/2 and y = -2, worked out without the parser.
fn expression() -> impl Strategy<Value = (String, Number)> {
    let leaf = prop_oneof![
        Just(("x".to_owned(), number("1.5"))),
        Just(("y".to_owned(), number("-2"))),
        (0..50_i64)
            .prop_map(|tenths| (format!("{}.{}", tenths / 10, tenths % 10), Number::from(tenths) / Number::from(10))),
    ];
    leaf.prop_recursive(3, 12, 2, |inner| {
        (inner.clone(), inner, 0..5).prop_map(|((a, x), (b, y), operator)| match operator {
            0 => (format!("{a} + {b}"), x + y),
            1 => (format!("{a} - ({b})"), x - y),
            2 => (format!("({a}) * ({b})"), x * y),
            3 => (format!("-({a})^2"), -(&x * &x)),
            _ => (format!("({a}) / 4"), x / Number::from(4)),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn multiplying_out_keeps_the_value((text, value) in expression()) {
        let constraints = parse(&[format!("{text} >= 0")], &NAMES);
        prop_assert_eq!(constraints[0].polynomial.at(&[number("1.5"), number("-2")]), value);
    }

    #[test]
    fn a_number_reads_back_as_itself(above: i64, below in prop_oneof![1..200_i64, Just(1 << 40)]) {
        let number = Number::from(above) / Number::from(below);
        prop_assert_eq!(number.to_string().parse(), Ok(number.clone()));
        prop_assert_eq!(number.to_string().contains('/'), !number.is_decimal());
    }

    #[test]
    fn no_text_causes_a_panic(text in "[xyμ0-9e.()^*/+<>= −-]{0,24}") {
        if let Err(error) = try_parse(&text, &NAMES) {
            prop_assert!((1..=text.chars().count() + 1).contains(&error.column));
        }
    }
}
