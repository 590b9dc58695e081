//! The time to decide a box, and to find one.

#[path = "../tests/common/mod.rs"]
mod common;

use std::hint::black_box;
use std::time::Instant;

use caravan_localization::{Axis, Constraint, Effort, Goal, Interval, Pace, Span, Verdict, decide, grow};
use common::{PICKUP, number, parse, sides};

fn time<T>(label: &str, job: impl Fn() -> T) {
    let once = |_| {
        let start = Instant::now();
        black_box(job());
        start.elapsed()
    };
    let mut times: Vec<_> = (0..101).map(once).collect();
    times.sort();
    println!("{label:<52}{:8.3} ms", times[50].as_secs_f64() * 1e3);
}

fn time_growth(label: &str, constraints: &[Constraint], values: &[&str], swing: impl Fn(usize) -> f64) {
    let axis = |value: &&str| Axis { core: Span::point(number(value)), limit: Interval::default() };
    let axes: Vec<_> = values.iter().map(axis).collect();
    let pace = |(at, axis): (usize, &Axis)| Pace { value: axis.core.0.to_f64(), swing: swing(at), weight: 1.0 };
    let paces: Vec<_> = axes.iter().enumerate().map(pace).collect();
    let job = || grow(constraints, &axes, Goal::Headroom(&paces), Effort::BRIEF);
    assert!(job().iter().all(|side| !side.is_point()));
    time(label, job);
}

fn main() {
    let pickup = parse(&PICKUP, &["mu1", "v1", "mu2", "v2"]);
    let figure_5 = sides("1..1.1 0.6..0.75 1..1.1 0.6..0.75");
    time("decide P1 to P4 on Figure 5's box", || {
        assert_eq!(decide(&pickup, &figure_5, Effort::BRIEF), Verdict::Inside)
    });
    // Convex, with every product and no monotone variable, so that all 81 faces are visited.
    let dense = "3.1*a^2 + 2.7*b^2 + 4.3*c^2 + 3.9*d^2 + 1.1*a*b - 0.7*a*c + 0.3*a*d + 1.3*b*c - 0.9*b*d + 1.7*c*d \
                 + 0.2*a - 0.4*b + 0.6*c + 0.1*d + 0.5 > 0";
    let (dense, around) =
        (parse(&[dense], &["a", "b", "c", "d"]), sides("-1.13..0.97 -0.81..1.29 -1.07..1.01 -0.93..1.19"));
    time("decide a dense quadratic in 4 variables", || {
        assert_eq!(decide(&dense, &around, Effort::BRIEF), Verdict::Inside)
    });
    time_growth("find a box for P1 to P4", &pickup, &["1.05", "0.66", "1.05", "0.66"], |_| 0.05);

    let names: Vec<_> = (0..1000).map(|at| format!("x{at}")).collect();
    let terms: Vec<_> = names.iter().enumerate().map(|(at, name)| format!("{}*{name}", 1 + at % 7)).collect();
    let linear = parse(&[terms.join(" + ") + " <= 50000"], &names);
    time_growth("find a box for a linear constraint in 1,000", &linear, &["10"; 1000], |at| 1.0 + (at % 13) as f64);
}
