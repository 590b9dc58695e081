//! A constraint's polynomial in floats, and the low points that it has on a box.

use crate::Polynomial;

/// Up to this many variables, the search for low points starts from every corner.
const ALL_CORNERS: usize = 6;

pub(super) struct Surface {
    /// The variables that it has. All else here counts them in this order.
    pub(super) variables: Vec<usize>,
    terms: Vec<(f64, Vec<usize>)>,
    /// For each variable, the terms that have it.
    terms_with: Vec<Vec<usize>>,
    is_linear: bool,
}

/// A polynomial in one variable, from the constant term up.
struct Section([f64; 9], usize);

impl Section {
    fn at(&self, x: f64) -> f64 {
        self.0[..=self.1].iter().rfold(0.0, |sum, coefficient| sum * x + coefficient)
    }

    fn slope(&self, x: f64) -> f64 {
        (1..=self.1).rfold(0.0, |sum, power| sum * x + power as f64 * self.0[power])
    }

    /// Where it is lower than at `place`, if anywhere. Places run from 0 at `low` to 1 at `high`.
    fn descend(&self, place: f64, [low, high]: [f64; 2]) -> f64 {
        let x = |place: f64| low + place * (high - low);
        let lower = |best: f64, other: f64| if self.at(x(other)) < self.at(x(best)) { other } else { best };
        match self.1 {
            ..=1 => {
                if self.0[1] == 0.0 {
                    place
                } else {
                    f64::from(self.0[1] < 0.0)
                }
            }
            2 if self.0[2] > 0.0 && high > low => {
                ((-self.0[1] / (2.0 * self.0[2]) - low) / (high - low)).clamp(0.0, 1.0)
            }
            // It keeps to its own end while that is a low point, since the other end has a search of its own.
            2 if (place == 0.0 || place == 1.0) && self.slope(x(place)) * (0.5 - place) > 0.0 => place,
            2 => lower(0.0, 1.0),
            _ => (2..12).fold(place, |best, halvings| {
                [-1.0, 1.0]
                    .map(|sign| (best + sign * 0.5_f64.powi(halvings)).clamp(0.0, 1.0))
                    .into_iter()
                    .fold(best, lower)
            }),
        }
    }
}

impl Surface {
    pub(super) fn of(polynomial: &Polynomial) -> Self {
        let variables: Vec<_> = polynomial.variables().into_iter().collect();
        let (mut terms, mut terms_with) = (Vec::new(), vec![Vec::new(); variables.len()]);
        for (monomial, coefficient) in polynomial.terms() {
            let own: Vec<_> = monomial.iter().map(|at| variables.partition_point(|other| other < at)).collect();
            own.chunk_by(usize::eq).for_each(|power| terms_with[power[0]].push(terms.len()));
            terms.push((coefficient.to_f64(), own));
        }
        Self { variables, terms, terms_with, is_linear: polynomial.degree() <= 1 }
    }

    /// Its value, and the sum of its terms' sizes.
    pub(super) fn at(&self, point: &[f64]) -> (f64, f64) {
        let terms = self.terms.iter().map(|(factor, own)| own.iter().fold(*factor, |product, &at| product * point[at]));
        terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()))
    }

    pub(super) fn slope(&self, variable: usize, point: &[f64]) -> f64 {
        self.section(variable, point).slope(point[variable])
    }

    /// The places from which to look for low points: the middle, and corners.
    pub(super) fn starts(&self) -> impl Iterator<Item = Vec<f64>> {
        let n = self.variables.len();
        let is_high = move |corner: usize, at: usize| match n {
            ..=ALL_CORNERS => corner >> at & 1 == 1,
            _ => ((corner * n + at + 1) as u64).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 63 == 1,
        };
        let corners = 0..if self.is_linear { 0 } else { 1 << n.min(ALL_CORNERS) };
        corners.map(move |corner| (0..n).map(|at| f64::from(is_high(corner, at))).collect()).chain([vec![0.5; n]])
    }

    /// Moves `places` downhill in the box, a variable at a time, and returns the point that they come to.
    pub(super) fn settle(&self, places: &mut [f64], sides: &[[f64; 2]]) -> Vec<f64> {
        let x = |at: usize, place: f64| {
            let [low, high] = sides[self.variables[at]];
            low + place * (high - low)
        };
        let mut point: Vec<_> = places.iter().enumerate().map(|(at, &place)| x(at, place)).collect();
        for _ in 0..4 {
            let mut moved = false;
            for (at, place) in places.iter_mut().enumerate().filter(|(_, place)| !self.is_linear || **place == 0.5) {
                let lower = self.section(at, &point).descend(*place, sides[self.variables[at]]);
                moved |= (lower - *place).abs() > 1e-3;
                (*place, point[at]) = (lower, x(at, lower));
            }
            if !moved {
                break;
            }
        }
        point
    }

    /// Without the terms that lack the variable.
    fn section(&self, variable: usize, point: &[f64]) -> Section {
        let mut section = Section([0.0; 9], 0);
        for (factor, own) in self.terms_with[variable].iter().map(|&term| &self.terms[term]) {
            let step = |(power, product), &at: &usize| {
                if at == variable { (power + 1, product) } else { (power, product * point[at]) }
            };
            let (power, product) = own.iter().fold((0_usize, *factor), step);
            section.0[power.min(8)] += product;
            section.1 = section.1.max(power.min(8));
        }
        section
    }
}
