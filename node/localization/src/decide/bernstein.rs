//! Closes in on any polynomial's least value on a box.
//!
//! On each cell it is no less than the least of its coefficients in that cell's Bernstein basis, and those at the
//! corners are its values there.

use std::collections::BTreeMap;

use super::Effort;
use crate::{Number, Polynomial, Span};

const MOST_COEFFICIENTS: usize = 1 << 16;

pub(super) struct Search {
    /// For each variable: its degree, and the distance between two of its coefficients.
    axes: Vec<(usize, usize)>,
    /// By their least coefficients, and then by age.
    cells: BTreeMap<(Number, usize), Cell>,
    made: usize,
    /// The least value that has been seen, and where.
    pub(super) best: (Number, Vec<Number>),
}

struct Cell {
    sides: Vec<Span>,
    coefficients: Vec<Number>,
}

/// Changes each line of coefficients that runs along the axis.
fn along((degree, stride): (usize, usize), coefficients: &mut [Number], mut change: impl FnMut(&mut [Number])) {
    for start in (0..coefficients.len()).filter(|at| at / stride % (degree + 1) == 0) {
        let places = (start..).step_by(stride).take(degree + 1);
        let mut line: Vec<_> = places.clone().map(|at| std::mem::take(&mut coefficients[at])).collect();
        change(&mut line);
        places.zip(line).for_each(|(at, number)| coefficients[at] = number);
    }
}

/// From the coefficients of the powers of x, to those of the Bernstein basis on the side.
fn convert(line: &mut [Number], Span(low, high): &Span) {
    let degree = line.len() - 1;
    for at in (0..degree).flat_map(|first| (first..degree).rev()) {
        line[at] = &line[at] + &line[at + 1] * low;
    }
    // The width's power, over the binomial coefficient.
    let mut factor = Number::ONE;
    for (power, number) in line.iter_mut().enumerate().skip(1) {
        factor = factor * (high - low) * Number::from(power as i64) / Number::from((degree + 1 - power) as i64);
        *number = &*number * &factor;
    }
    for at in (1..=degree).flat_map(|first| (first..=degree).rev()) {
        line[at] = &line[at] + &line[at - 1];
    }
}

/// De Casteljau's rule: keeps the coefficients of the part that is before `t`.
fn keep_start(line: &mut [Number], t: &Number) {
    let len = line.len();
    for at in (1..len).flat_map(|first| (first..len).rev()) {
        line[at] = &line[at - 1] + (&line[at] - &line[at - 1]) * t;
    }
}

impl Search {
    pub(super) fn new(polynomial: &Polynomial, sides: Vec<Span>, effort: &mut Effort) -> Option<Self> {
        let (mut axes, mut count) = (Vec::new(), 1_usize);
        for variable in 0..sides.len() {
            let power = |monomial: &[usize]| monomial.iter().filter(|&&other| other == variable).count();
            let degree = polynomial.terms().map(|term| power(term.0)).max()?;
            axes.push((degree, count));
            count = Some(count * (degree + 1)).filter(|&count| count <= MOST_COEFFICIENTS)?;
        }
        effort.spend(2 * count * axes.iter().map(|axis| axis.0).sum::<usize>())?;
        let mut coefficients = vec![Number::ZERO; count];
        for (monomial, coefficient) in polynomial.terms() {
            coefficients[monomial.iter().map(|&variable| axes[variable].1).sum::<usize>()] = coefficient.clone();
        }
        axes.iter().zip(&sides).for_each(|(&axis, side)| along(axis, &mut coefficients, |line| convert(line, side)));
        let best = (coefficients[0].clone(), sides.iter().map(|side| side.0.clone()).collect());
        let mut search = Self { axes, cells: BTreeMap::new(), made: 0, best };
        search.add(Cell { sides, coefficients });
        Some(search)
    }

    pub(super) fn at_least(&self) -> &Number {
        self.cells.first_key_value().map_or(&self.best.0, |((least, _), _)| least.min(&self.best.0))
    }

    /// Splits the most doubtful cell, across the axis along which it bends the most. The cut is at a simple number,
    /// because where a polynomial only touches zero, nothing but a cut at that very place decides.
    pub(super) fn refine(&mut self, effort: &mut Effort) -> Option<()> {
        let (_, cell) = self.cells.pop_first()?;
        let floats: Vec<_> = cell.coefficients.iter().map(Number::to_f64).collect();
        let bend = |&(degree, stride): &(usize, usize)| {
            let inner = (0..floats.len()).filter(|at| (1..degree).contains(&(at / stride % (degree + 1))));
            inner.map(|at| (floats[at - stride] - 2.0 * floats[at] + floats[at + stride]).abs()).fold(0.0, f64::max)
        };
        let (variable, _) = self.axes.iter().map(bend).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let (axis, Span(low, high)) = (self.axes[variable], &cell.sides[variable]);
        let words = 1 + cell.coefficients[0].bits() / 64;
        effort.spend(floats.len() * (3 * axis.0 + self.axes.len()) * words)?;

        let quarter = (high - low) / Number::from(4);
        let cut = Number::simplest_between(low + &quarter, high - &quarter);
        let t = (&cut - low) / (high - low);
        for (side, t, is_end) in
            [(Span(low.clone(), cut.clone()), t.clone(), false), (Span(cut, high.clone()), Number::ONE - t, true)]
        {
            let mut half = Cell { sides: cell.sides.clone(), coefficients: cell.coefficients.clone() };
            half.sides[variable] = side;
            let turn = |line: &mut [Number]| {
                if is_end {
                    line.reverse()
                }
            };
            along(axis, &mut half.coefficients, |line| {
                turn(line);
                keep_start(line, &t);
                turn(line);
            });
            self.add(half);
        }
        Some(())
    }

    fn add(&mut self, cell: Cell) {
        for corner in 0..1_usize << self.axes.len() {
            let is_high = |variable: usize| corner >> variable & 1 == 1;
            let highs = self.axes.iter().enumerate().filter(|(variable, _)| is_high(*variable));
            let value = &cell.coefficients[highs.map(|(_, (degree, stride))| degree * stride).sum::<usize>()];
            if *value < self.best.0 {
                let end =
                    |(variable, side): (usize, &Span)| if is_high(variable) { side.1.clone() } else { side.0.clone() };
                self.best = (value.clone(), cell.sides.iter().enumerate().map(end).collect());
            }
        }
        if let Some(least) = cell.coefficients.iter().min().filter(|least| **least < self.best.0) {
            self.cells.insert((least.clone(), self.made), cell);
            self.made += 1;
        }
    }
}
