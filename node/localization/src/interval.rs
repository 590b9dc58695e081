//! The sides of boxes. All are closed, so that a strict constraint is the only thing that is strict.

use serde::{Deserialize, Serialize};

use crate::Number;

/// `None` is unbounded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interval(pub Option<Number>, pub Option<Number>);

/// An interval with two ends, the lower first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span(pub Number, pub Number);

impl Interval {
    /// Its nearest point.
    pub fn clamp(&self, number: Number) -> Number {
        let raised = self.0.iter().cloned().fold(number, Number::max);
        self.1.iter().cloned().fold(raised, Number::min)
    }

    pub fn contains(&self, number: &Number) -> bool {
        self.0.as_ref().is_none_or(|low| low <= number) && self.1.as_ref().is_none_or(|high| number <= high)
    }

    /// Such as `1 <= x <= 1.1`.
    pub fn rule(&self, name: &str) -> String {
        match self {
            Self(Some(low), Some(high)) if low == high => format!("{name} = {low}"),
            Self(Some(low), Some(high)) => format!("{low} <= {name} <= {high}"),
            Self(Some(low), None) => format!("{name} >= {low}"),
            Self(None, Some(high)) => format!("{name} <= {high}"),
            Self(None, None) => format!("{name} is free"),
        }
    }
}

impl Span {
    pub fn point(number: Number) -> Self {
        Self(number.clone(), number)
    }

    pub fn is_point(&self) -> bool {
        self.0 == self.1
    }

    pub fn contains(&self, number: &Number) -> bool {
        self.0 <= *number && *number <= self.1
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.0 <= other.0 && other.1 <= self.1
    }

    pub fn hull(&self, other: &Self) -> Self {
        Self((&self.0).min(&other.0).clone(), (&self.1).max(&other.1).clone())
    }

    /// Only for two that share a point.
    pub fn intersection(&self, other: &Self) -> Self {
        Self((&self.0).max(&other.0).clone(), (&self.1).min(&other.1).clone())
    }

    /// The range of a product.
    pub(crate) fn times(&self, other: &Self) -> Self {
        let mut products = [&self.0 * &other.0, &self.0 * &other.1, &self.1 * &other.0, &self.1 * &other.1];
        products.sort();
        let [low, .., high] = products;
        Self(low, high)
    }
}

impl From<Span> for Interval {
    fn from(Span(low, high): Span) -> Self {
        Self(Some(low), Some(high))
    }
}
