//! A good box around a core that is known to be inside.

mod barrier;
mod surface;

use std::cell::Cell;

use barrier::{End, Problem, Worth};
use surface::Surface;

use crate::{Constraint, Effort, Interval, Number, Span, Verdict, decide};

/// Up to this many variables, the search for volume starts afresh along each, to get out of a region's pockets; and a
/// proposal that fails is tried an end at a time.
const FEW: usize = 12;
/// The furthest that an end reaches where there is no limit, in swings.
const FURTHEST: f64 = 100.0;
/// The search counts a value beyond this from its core, or floats would lose a small region in the powers of it.
const FAR: f64 = 1e3;

#[derive(Clone, Debug)]
pub struct Axis {
    /// What the side must cover, and what it must stay within, unless the core does not.
    pub core: Span,
    pub limit: Interval,
}

#[derive(Clone, Copy, Debug)]
pub enum Goal<'a> {
    /// A poor goal for hosts, as it often leaves a value on its bound.
    Volume,
    /// The least chance of a value running into its bound.
    Headroom(&'a [Pace]),
}

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub value: f64,
    /// How far it is likely to move before it gets new bounds. At 0 it gets no room.
    pub swing: f64,
    /// How often it changes, beside the others.
    pub weight: f64,
}

/// The core must be inside the constraints. So is the result, which covers it.
pub fn grow(constraints: &[Constraint], axes: &[Axis], goal: Goal<'_>, effort: Effort) -> Vec<Span> {
    let origin = |axis: &Axis| if axis.core.0.to_f64().abs() > FAR { axis.core.0.clone() } else { Number::ZERO };
    let origin: Vec<_> = axes.iter().map(origin).collect();
    let is_far = origin.iter().any(|value| !value.is_zero());
    let surface = |Constraint { polynomial, .. }: &Constraint| match is_far {
        true => Surface::of(&polynomial.shifted(&origin)),
        false => Surface::of(polynomial),
    };
    let surfaces: Vec<_> = constraints.iter().map(surface).collect();
    let ends = ends(axes, &origin, goal);
    let problem = Problem::new(&surfaces, &ends);
    let start: Vec<_> = ends.iter().map(|end| end.room / (4.0 * FURTHEST)).collect();
    let reach = match goal {
        Goal::Headroom(_) => problem.solve(start, &[0.02, 0.002, 0.0002]),
        Goal::Volume => {
            let has_pockets =
                axes.len() <= FEW && constraints.iter().any(|constraint| constraint.polynomial.degree() > 1);
            let stretched = (0..axes.len()).filter(|_| has_pockets).map(|axis| {
                let mut ends = ends.clone();
                ends[2 * axis..][..2].iter_mut().for_each(|end| end.worth = end.worth.times(30.0));
                problem.solve(Problem::new(&surfaces, &ends).solve(start.clone(), &[1.0, 0.3, 0.1]), &FINE[1..])
            });
            let all = stretched.chain([problem.solve(start.clone(), &FINE)]);
            all.max_by(|a, b| problem.worth(a).total_cmp(&problem.worth(b))).expect("there is a plain start")
        }
    };

    // A box that is too hard to decide is likely to be followed by more.
    let effort = Cell::new(effort);
    let is_inside = |sides: &Vec<Span>| {
        let verdict = decide(constraints, &sides.iter().cloned().map(Interval::from).collect::<Vec<_>>(), effort.get());
        if verdict == Verdict::Unknown {
            effort.update(Effort::quartered);
        }
        verdict == Verdict::Inside
    };
    let rounded = |share: f64, digits: i32, nearest: bool| -> Vec<Span> {
        let side =
            |(axis, reach): (&Axis, &[f64])| axis.reaching([share * reach[0], share * reach[1]], digits, nearest);
        axes.iter().zip(reach.chunks(2)).map(side).collect()
    };
    // The largest box often has round numbers, which a barrier stops just short of.
    let volume = |sides: &[Span]| {
        sides.iter().filter(|side| !side.is_point()).map(|side| (&side.1 - &side.0).to_f64().ln()).sum::<f64>()
    };
    let is_volume = matches!(goal, Goal::Volume);
    let plain = rounded(1.0, if is_volume { 5 } else { 3 }, false);
    let neat = (2..5).filter(|_| is_volume).map(|digits| rounded(1.0, digits, true));
    let neat = neat.filter(|sides| volume(sides) >= volume(&plain) - 1e-4);
    let shy = [0.99, 0.9, 0.7, 0.4, 0.1].into_iter().map(|share| rounded(share, 4, false));
    neat.chain([plain.clone()]).chain(shy).find(is_inside).unwrap_or_else(|| {
        let mut sides: Vec<_> = axes.iter().map(|axis| axis.core.clone()).collect();
        for (share, end) in
            [1.0, 0.5, 0.1].into_iter().flat_map(|share| (0..2 * axes.len().min(FEW)).map(move |end| (share, end)))
        {
            let (mut wider, mut one) = (sides.clone(), [0.0; 2]);
            one[end % 2] = share * reach[end];
            wider[end / 2] = sides[end / 2].hull(&axes[end / 2].reaching(one, 3, false));
            sides = Some(wider).filter(|wider| *wider != sides && is_inside(wider)).unwrap_or(sides);
        }
        sides
    })
}

/// The barriers' weights on the way to the largest volume.
const FINE: [f64; 5] = [0.3, 0.03, 0.002, 1e-4, 1e-6];

fn ends(axes: &[Axis], origin: &[Number], goal: Goal<'_>) -> Vec<End> {
    let heaviest =
        if let Goal::Headroom(paces) = goal { paces.iter().map(|pace| pace.weight).fold(0.0, f64::max) } else { 1.0 };
    let both = axes.iter().enumerate().flat_map(|(at, Axis { core, limit })| {
        [(&core.0, &limit.0, -1.0), (&core.1, &limit.1, 1.0)].map(|(end, limit, sign)| {
            let (room, position) = (limit.as_ref().map(|limit| (sign * (limit - end).to_f64()).max(0.0)), end.to_f64());
            let (room, worth) = match goal {
                Goal::Volume => {
                    let room = room.unwrap_or(FURTHEST * position.abs().max(1.0));
                    (room, Worth::Width { weight: 1.0, had: (&core.1 - &core.0).to_f64() })
                }
                Goal::Headroom(paces) => {
                    let Pace { value, swing, weight } = paces[at];
                    let had = (sign * (position - value)).max(0.0);
                    let room = room.unwrap_or(f64::INFINITY).min(FURTHEST * swing - had).max(0.0);
                    (room, Worth::Headroom { weight: weight / heaviest, swing: swing.max(f64::MIN_POSITIVE), had })
                }
            };
            End { core: (end - &origin[at]).to_f64(), room, worth }
        })
    });
    both.collect()
}

impl Axis {
    /// The core and this much more, in decimals: the nearest with so many digits of the width, or else inwards, with so
    /// many of each reach.
    fn reaching(&self, reach: [f64; 2], digits: i32, nearest: bool) -> Span {
        let width = reach[0] + reach[1] + (&self.core.1 - &self.core.0).to_f64();
        let [low, high] = [(&self.core.0, reach[0], -1), (&self.core.1, reach[1], 1)].map(|(core, reach, sign)| {
            let magnitude = if nearest { width } else { reach.max(width / 100.0) }.log10().floor();
            if reach == 0.0 || !(-40.0..=40.0).contains(&magnitude) {
                return core.clone();
            }
            let (step, sign) = (Number::power_of_ten(magnitude as i32 + 1 - digits), Number::from(sign));
            let further = core * &sign + Number::from_f64(reach);
            self.limit.clamp(if nearest { further.round_to(&step) } else { further.floor_to(&step) } * sign)
        });
        Span(low, high).hull(&self.core)
    }
}
