//! Whether every point of a box satisfies a constraint.
//!
//! The polynomial's least value is sought. Variables in which it is monotone go to their worse ends, and the rest falls
//! into parts that share no variable. A quadratic part's least value is found exactly, and any other's is closed in on.

mod bernstein;
mod faces;

use std::collections::BTreeMap;

use bernstein::Search;

use crate::{Constraint, Interval, Number, Polynomial, Span};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Inside,
    /// A point of the box that breaks a constraint.
    Outside(Vec<Number>),
    /// The effort ran out, or the degree is above 2 on an unbounded side.
    Unknown,
}

/// About how many exact operations one constraint may take.
#[derive(Clone, Copy, Debug)]
pub struct Effort(usize);

impl Effort {
    /// For a server, which has other things to do: some tens of milliseconds.
    pub const BRIEF: Self = Self(200_000);
    /// Some seconds.
    pub const THOROUGH: Self = Self(20_000_000);

    pub(crate) fn quartered(self) -> Self {
        Self(self.0 / 4)
    }

    /// Also spends what is left if that is too little.
    fn spend(&mut self, operations: usize) -> Option<()> {
        let left = self.0.checked_sub(operations);
        self.0 = left.unwrap_or(0);
        left.map(drop)
    }
}

/// Every variable must have a side, and no side may be empty.
pub fn decide(constraints: &[Constraint], sides: &[Interval], effort: Effort) -> Verdict {
    let mut verdict = Verdict::Inside;
    for constraint in constraints {
        match decide_one(constraint, sides, effort) {
            Verdict::Inside => {}
            Verdict::Unknown => verdict = Verdict::Unknown,
            outside => return outside,
        }
    }
    verdict
}

/// The witness in the fewest decimals that keep it one, if any do.
pub fn tidy(witness: Vec<Number>, constraints: &[Constraint], sides: &[Interval]) -> Vec<Number> {
    let rounded = |places: i32| {
        let step = Number::power_of_ten(-places);
        witness.iter().zip(sides).map(|(number, side)| side.clamp(number.round_to(&step))).collect::<Vec<_>>()
    };
    let breaks = |point: &Vec<Number>| constraints.iter().any(|constraint| !constraint.holds_at(point));
    (0..8).chain([12, 20, 40, 80]).map(rounded).find(breaks).unwrap_or(witness)
}

/// An unbounded side is cut off, near by at first so that a witness is small, and at last so far out that nothing
/// changes beyond.
fn decide_one(constraint: &Constraint, sides: &[Interval], mut effort: Effort) -> Verdict {
    let polynomial = &constraint.polynomial;
    let is_bounded = polynomial.variables().into_iter().all(|at| sides[at].0.is_some() && sides[at].1.is_some());
    let ends = || sides.iter().flat_map(|side| side.0.iter().chain(&side.1));
    let mut bits = ends().map(Number::bits).max().unwrap_or(0) + 4;
    let enough = if is_bounded { bits } else { bits.max(far_enough(polynomial, ends())) };
    loop {
        let far = Number::power_of_two(bits);
        let cut = |Interval(low, high): &Interval| {
            Span(low.clone().unwrap_or_else(|| -far.clone()), high.clone().unwrap_or_else(|| far.clone()))
        };
        match decide_bounded(constraint, &sides.iter().map(cut).collect::<Vec<_>>(), &mut effort) {
            Some(Verdict::Inside) if !is_bounded && polynomial.degree() > 2 && bits >= 64 => return Verdict::Unknown,
            Some(Verdict::Inside) if !is_bounded && polynomial.degree() > 2 => bits *= 4,
            Some(Verdict::Inside) if bits < enough => bits = enough.min(4 * bits),
            verdict => return verdict.unwrap_or(Verdict::Unknown),
        }
    }
}

/// The bits of an M such that a quadratic holds on the whole box if it holds up to ±M.
///
/// Scale all coefficients and ends to whole numbers below H, and let G = 4n²H². On each face, the stationary point is
/// (A + BM) / D, where A, B and D are determinants of order k, the number of squared variables, and so below G^k.
/// Whether it is on the face, and the sign of the value there, are then signs of polynomials in M with whole
/// coefficients below G^(2k+5). Those have no roots beyond that.
fn far_enough<'a>(polynomial: &Polynomial, ends: impl Iterator<Item = &'a Number> + Clone) -> usize {
    let coefficients = polynomial.terms().map(|term| term.1);
    let largest = coefficients.clone().map(Number::bits).chain(ends.clone().map(Number::bits)).max().unwrap_or(0);
    let h = largest + Number::common_denominator(coefficients).bits() + 2 * Number::common_denominator(ends).bits();
    let n = (polynomial.variables().len() + 1).ilog2() as usize + 1;
    let squares = polynomial.terms().filter(|(monomial, _)| matches!(monomial, [x, y] if x == y)).count();
    (2 * h + 2 * n + 2) * (2 * squares + 5) + 1
}

/// `None` if the effort runs out.
fn decide_bounded(constraint: &Constraint, sides: &[Span], effort: &mut Effort) -> Option<Verdict> {
    let mut point: Vec<_> = sides.iter().map(|side| side.0.clone()).collect();
    let mut rest = constraint.polynomial.given(|at| sides[at].is_point().then(|| &sides[at].0));
    loop {
        let worse = worse_ends(&rest, sides);
        if worse.is_empty() {
            break;
        }
        effort.spend(rest.terms().len())?;
        rest = rest.given(|at| worse.get(&at).copied());
        worse.into_iter().for_each(|(at, end)| point[at].clone_from(end));
    }

    if constraint.admits(&rest.terms().map(|term| least_of_term(term, sides)).sum()) {
        return Some(Verdict::Inside);
    }
    let (mut known, mut searches) = (rest.coefficient(&[]), Vec::new());
    for part in rest.parts() {
        let variables: Vec<_> = part.variables().into_iter().collect();
        let part = part.renumbered(|at| variables.partition_point(|&other| other < at));
        let sides: Vec<_> = variables.iter().map(|&at| sides[at].clone()).collect();
        if part.degree() > 2 {
            searches.push((Search::new(&part, sides, effort)?, variables));
        } else {
            let (least, place) = faces::least(&part, &sides, effort)?;
            known += &least;
            variables.into_iter().zip(place).for_each(|(at, number)| point[at] = number);
        }
    }

    loop {
        if constraint.admits(&(searches.iter().map(|(search, _)| search.at_least()).sum::<Number>() + &known)) {
            return Some(Verdict::Inside);
        } else if !constraint.admits(&(searches.iter().map(|(search, _)| &search.best.0).sum::<Number>() + &known)) {
            for (search, variables) in searches {
                variables.into_iter().zip(search.best.1).for_each(|(at, number)| point[at] = number);
            }
            return Some(Verdict::Outside(point));
        }
        effort.spend(searches.len())?;
        searches
            .iter_mut()
            .map(|(search, _)| search)
            .max_by_key(|search| &search.best.0 - search.at_least())?
            .refine(effort)?;
    }
}

/// The sum of these is a crude bound, but is quick at any size.
fn least_of_term((monomial, coefficient): (&[usize], &Number), sides: &[Span]) -> Number {
    let power = |power: &[usize]| {
        let Span(low, high) = power.iter().fold(Span::point(Number::ONE), |product, &at| product.times(&sides[at]));
        Span(if power.len().is_multiple_of(2) { low.max(Number::ZERO) } else { low }, high)
    };
    monomial
        .chunk_by(usize::eq)
        .map(power)
        .fold(Span::point(coefficient.clone()), |product, power| product.times(&power))
        .0
}

/// For each variable whose slope keeps one sign over the box, the end at which the polynomial is least.
fn worse_ends<'a>(polynomial: &Polynomial, sides: &'a [Span]) -> BTreeMap<usize, &'a Number> {
    let mut slopes = BTreeMap::new();
    for (monomial, coefficient) in polynomial.terms() {
        for (place, &variable) in monomial.iter().enumerate() {
            let others = monomial.iter().enumerate().filter(|&(other, _)| other != place);
            let term = others.fold(Span::point(coefficient.clone()), |product, (_, &at)| product.times(&sides[at]));
            let Span(low, high) = slopes.entry(variable).or_insert(Span::point(Number::ZERO));
            *low += &term.0;
            *high += &term.1;
        }
    }
    let end = |(at, Span(low, high)): (usize, Span)| match (low.is_negative(), high.is_positive()) {
        (false, _) => Some((at, &sides[at].0)),
        (true, false) => Some((at, &sides[at].1)),
        (true, true) => None,
    };
    slopes.into_iter().filter_map(end).collect()
}
