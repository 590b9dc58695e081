//! The constraints, and the point and the box that move among them. Floats do here, since this is only
//! drawn; but they count from the first values, or a small region far from 0 would be lost in their rounding.

use std::collections::BTreeMap;

use caravan_localization::{Interval, Number};
use caravan_promotion::Sides;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::Notes;
use super::ledger::Tx;
use super::thinning::{Budget, Columns, Steps, columns};
use crate::folder::CompactsInfo;
use crate::formulas;

pub(super) struct Region {
    /// In order, each with its first value.
    variables: Vec<(String, Number)>,
    constraints: Vec<Value>,
    /// For each variable: its last value that stands, and then those of tentative transactions.
    values: Vec<Vec<(Option<Tx>, f64)>>,
    tentative: FxHashMap<Tx, Vec<usize>>,
    /// For each variable, its side under each rule.
    sides: Vec<BTreeMap<String, [f64; 2]>>,
    /// Signal 3v is the value of variable v, and the next two are its bounds.
    signals: Steps<usize, Option<f64>>,
}

#[derive(Serialize)]
pub(super) struct Data {
    variables: Vec<(String, f64)>,
    constraints: Vec<Value>,
    /// When each signal changes, and to what.
    signals: Columns,
    values: Vec<Option<f64>>,
}

impl Region {
    /// There is none without two variables and a constraint.
    pub(super) fn new(budget: &Budget, info: &CompactsInfo, notes: &mut Notes) -> Option<Self> {
        let (variables, constraints) =
            formulas::recorded(info).ok().filter(|(variables, all)| variables.len() > 1 && !all.is_empty())?;
        let monomials = constraints.iter().flat_map(|(_, one)| one.polynomial.terms());
        if monomials.map(|(monomial, _)| 1 << monomial.len()).sum::<usize>() > budget.share(10).rows {
            notes.add("The constraints have too many terms to be drawn.".to_owned());
            return None;
        }
        let firsts: Vec<_> = variables.iter().map(|(_, first)| first.clone()).collect();
        let constraints = constraints.iter().map(|(name, constraint)| {
            let polynomial = constraint.polynomial.shifted(&firsts);
            let terms = polynomial.terms().map(|(monomial, factor)| (factor.to_f64(), monomial));
            json!({ "name": name, "terms": Vec::from_iter(terms) })
        });
        let mut region = Self {
            constraints: constraints.collect(),
            values: vec![vec![(None, 0.0)]; variables.len()],
            tentative: FxHashMap::default(),
            sides: vec![BTreeMap::new(); variables.len()],
            variables,
            signals: Steps::new(budget.share(12)),
        };
        (0..region.variables.len()).for_each(|variable| region.show(0, variable));
        info.bounds.iter().for_each(|(rule, sides)| region.bound(0, rule, sides));
        Some(region)
    }

    pub(super) fn write(&mut self, t: i64, writes: &BTreeMap<String, String>, tentative: Option<Tx>) {
        for (name, value) in writes {
            let (Ok(variable), Ok(value)) = (self.find(name), value.parse::<Number>()) else {
                continue;
            };
            match tentative {
                Some(tx) => self.tentative.entry(tx).or_default().push(variable),
                None => self.values[variable].clear(),
            }
            self.values[variable].push((tentative, (value - &self.variables[variable].1).to_f64()));
            self.show(t, variable);
        }
    }

    pub(super) fn settle(&mut self, t: i64, tx: Tx, confirmed: bool) {
        for variable in self.tentative.remove(&tx).unwrap_or_default() {
            let values = &mut self.values[variable];
            let Some(at) = values.iter().position(|&(other, _)| other == Some(tx)) else { continue };
            values.drain(if confirmed { 0..at } else { at..at + 1 });
            self.show(t, variable);
        }
    }

    pub(super) fn bound(&mut self, t: i64, rule: &str, sides: &Sides) {
        for (name, Interval(low, high)) in sides {
            let Ok(variable) = self.find(name) else { continue };
            let end = |end: &Option<Number>, open| {
                end.as_ref().map_or(open, |end| (end - &self.variables[variable].1).to_f64())
            };
            let sides = &mut self.sides[variable];
            sides.insert(rule.to_owned(), [end(low, f64::NEG_INFINITY), end(high, f64::INFINITY)]);
            let low = sides.values().map(|side| side[0]).reduce(f64::max);
            let high = sides.values().map(|side| side[1]).reduce(f64::min);
            for (signal, end) in (3 * variable + 1..).zip([low, high]) {
                self.signals.set(t, signal, end.filter(|end| end.is_finite()));
            }
        }
    }

    fn find(&self, name: &String) -> Result<usize, usize> {
        self.variables.binary_search_by_key(&name, |(name, _)| name)
    }

    fn show(&mut self, t: i64, variable: usize) {
        self.signals.set(t, 3 * variable, self.values[variable].last().map(|&(_, value)| value));
    }

    pub(super) fn finish(self, notes: &mut Notes) -> Option<Data> {
        let (rows, grain) = self.signals.finish();
        notes.sampled("Variables and their bounds", grain);
        grain.map(|_| Data {
            variables: self.variables.into_iter().map(|(name, first)| (name, first.to_f64())).collect(),
            constraints: self.constraints,
            signals: columns(rows.iter().map(|&(t, signal, _)| [t, signal as i64])),
            values: rows.iter().map(|&(.., value)| value).collect(),
        })
    }
}
