//! Expanded polynomials, and the constraints that compare one with zero.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Number;

/// A product of variables, in order, each as often as its power.
type Monomial = Vec<usize>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<(Monomial, Number)>", into = "Vec<(Monomial, Number)>")]
pub struct Polynomial(BTreeMap<Monomial, Number>);

/// The polynomial is above zero or, unless it is strict, at zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constraint {
    pub polynomial: Polynomial,
    pub strict: bool,
}

impl Polynomial {
    pub fn constant(number: Number) -> Self {
        Self::from_iter([(Vec::new(), number)])
    }

    pub fn variable(index: usize) -> Self {
        Self::from_iter([(vec![index], Number::ONE)])
    }

    /// None has a coefficient of zero.
    pub fn terms(&self) -> impl ExactSizeIterator<Item = (&[usize], &Number)> + Clone {
        self.0.iter().map(|(monomial, coefficient)| (&monomial[..], coefficient))
    }

    pub fn coefficient(&self, monomial: &[usize]) -> Number {
        self.0.get(monomial).cloned().unwrap_or_default()
    }

    pub fn degree(&self) -> usize {
        self.0.keys().map(Vec::len).max().unwrap_or(0)
    }

    pub fn variables(&self) -> BTreeSet<usize> {
        self.0.keys().flatten().copied().collect()
    }

    pub fn at(&self, point: &[Number]) -> Number {
        let term = |(monomial, coefficient): (&[usize], &Number)| {
            monomial.iter().fold(coefficient.clone(), |product, &variable| product * &point[variable])
        };
        self.terms().map(term).sum()
    }

    pub fn renumbered(&self, new: impl Fn(usize) -> usize) -> Self {
        let term = |(monomial, coefficient): (&[usize], &Number)| {
            (monomial.iter().map(|&old| new(old)).collect(), coefficient.clone())
        };
        self.terms().map(term).collect()
    }

    /// The same function, of each variable's distance from the origin.
    pub fn shifted(&self, origin: &[Number]) -> Self {
        let expanded = |(monomial, coefficient): (&[usize], &Number)| {
            monomial.iter().fold(vec![(Vec::new(), coefficient.clone())], |terms, &variable| {
                let both = |(rest, factor): (Monomial, Number)| {
                    [([&rest[..], &[variable]].concat(), factor.clone()), (rest, factor * &origin[variable])]
                };
                terms.into_iter().flat_map(both).filter(|(_, factor)| !factor.is_zero()).collect()
            })
        };
        self.terms().flat_map(expanded).collect()
    }

    /// With the variables that have a `value` replaced by it.
    pub(crate) fn given<'a>(&self, value: impl Fn(usize) -> Option<&'a Number>) -> Self {
        let term = |(monomial, coefficient): (&[usize], &Number)| {
            let factors = monomial.iter().filter_map(|&variable| value(variable));
            let rest = monomial.iter().copied().filter(|&variable| value(variable).is_none());
            (rest.collect(), factors.fold(coefficient.clone(), |product, factor| product * factor))
        };
        self.terms().map(term).collect()
    }

    pub(crate) fn times(&self, other: &Self) -> Self {
        let pairs = self.terms().flat_map(|own| other.terms().map(move |other| (own, other)));
        pairs.map(|(own, other)| ([own.0, other.0].concat(), own.1 * other.1)).collect()
    }

    pub(crate) fn add(&mut self, other: Self) {
        other.0.into_iter().for_each(|(monomial, coefficient)| self.add_term(monomial, &coefficient));
    }

    /// Parts that share no variable, and add up to all but the constant term.
    pub(crate) fn parts(self) -> Vec<Self> {
        let mut terms: Vec<_> = self.0.into_iter().filter(|(monomial, _)| !monomial.is_empty()).collect();
        let groups = connected(terms.iter().map(|(monomial, _)| monomial.iter().copied()));
        groups.into_iter().map(|group| group.into_iter().map(|at| std::mem::take(&mut terms[at])).collect()).collect()
    }

    fn add_term(&mut self, mut monomial: Monomial, coefficient: &Number) {
        monomial.sort_unstable();
        let sum = self.0.remove(&monomial).unwrap_or_default() + coefficient;
        self.0.extend((!sum.is_zero()).then_some((monomial, sum)));
    }
}

impl Constraint {
    /// Whether it holds where the polynomial has this value.
    pub fn admits(&self, value: &Number) -> bool {
        if self.strict { value.is_positive() } else { !value.is_negative() }
    }

    pub fn holds_at(&self, point: &[Number]) -> bool {
        self.admits(&self.polynomial.at(point))
    }
}

/// Groups the sets, by their numbers, so that no two groups have a variable in common.
pub fn connected(sets: impl Iterator<Item = impl IntoIterator<Item = usize>>) -> Vec<Vec<usize>> {
    fn root(parents: &mut [usize], mut set: usize) -> usize {
        while parents[set] != set {
            parents[set] = parents[parents[set]];
            set = parents[set];
        }
        set
    }
    let (mut parents, mut first_with) = (Vec::new(), BTreeMap::new());
    for (set, variables) in sets.enumerate() {
        parents.push(set);
        for variable in variables {
            let [own, other] = [set, *first_with.entry(variable).or_insert(set)].map(|set| root(&mut parents, set));
            parents[own.max(other)] = own.min(other);
        }
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    (0..parents.len()).for_each(|set| groups.entry(root(&mut parents, set)).or_default().push(set));
    groups.into_values().collect()
}

impl FromIterator<(Monomial, Number)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, Number)>>(terms: I) -> Self {
        let mut sum = Self::default();
        terms.into_iter().for_each(|(monomial, coefficient)| sum.add_term(monomial, &coefficient));
        sum
    }
}

impl From<Vec<(Monomial, Number)>> for Polynomial {
    fn from(terms: Vec<(Monomial, Number)>) -> Self {
        terms.into_iter().collect()
    }
}

impl From<Polynomial> for Vec<(Monomial, Number)> {
    fn from(polynomial: Polynomial) -> Self {
        polynomial.0.into_iter().collect()
    }
}
