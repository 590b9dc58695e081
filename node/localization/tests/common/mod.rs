//! Constraints and boxes from text.
#![allow(dead_code, reason = "each test program uses its own part of this")]

use caravan_localization::{Constraint, Interval, Number, ParseError, Polynomial, parse_constraints};

pub(crate) const PICKUP: [&str; 3] = [
    "12.35 <= 6*mu1 + 7*mu2 <= 14.95",
    "78*v1 + 91*v2 + 42*(mu1 - mu2)^2 >= 0",
    "78*v1 + 91*v2 + 13.2*mu1^2 + 2.8*mu2^2 - 151.2*mu1*mu2 <= 0",
];

pub(crate) fn try_parse(text: &str, names: &[impl AsRef<str>]) -> Result<Vec<Constraint>, ParseError> {
    let find = |name: &str| names.iter().position(|known| known.as_ref() == name);
    parse_constraints(text, &mut |name| find(name).map(Polynomial::variable).ok_or(format!("no {name}")))
}

pub(crate) fn parse(texts: &[impl AsRef<str>], names: &[impl AsRef<str>]) -> Vec<Constraint> {
    texts.iter().flat_map(|text| try_parse(text.as_ref(), names).expect("a constraint")).collect()
}

pub(crate) fn number(text: &str) -> Number {
    text.parse().expect(text)
}

/// Such as `0..1 2.. ..5 7`.
pub(crate) fn sides(text: &str) -> Vec<Interval> {
    let ends = text.split(' ').map(|side| side.split_once("..").unwrap_or((side, side)));
    ends.map(|(low, high)| Interval(low.parse().ok(), high.parse().ok())).collect()
}
