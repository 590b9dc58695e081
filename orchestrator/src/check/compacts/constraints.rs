//! The scenario's own constraints, evaluated exactly as the variables change. It knows nothing of boxes or slack.

use std::collections::{BTreeMap, HashMap};

use caravan_localization::{Constraint, Number};
use caravan_promotion::Kind;

use crate::folder::CompactsInfo;
use crate::formulas::Reader;

#[derive(Clone, Default)]
pub(super) struct Constraints {
    numbers: HashMap<String, usize>,
    values: Vec<Number>,
    /// Each with its name, and its polynomial's present value.
    all: Vec<(String, Constraint, Number)>,
    /// For each variable, the terms that have it, and whose they are. So a change costs only what it touches.
    terms: Vec<Vec<(usize, Vec<usize>, Number)>>,
}

impl Constraints {
    pub(super) fn of(info: &CompactsInfo) -> Result<Self, String> {
        let variables = || info.items.iter().filter(|(_, item)| item.kind == Kind::Variable);
        let values: Vec<_> = variables().map(|(_, item)| item.value.parse()).collect::<Result<_, _>>()?;
        let mut reader = Reader::new(variables().map(|(name, _)| name));
        info.constants.iter().try_for_each(|(name, formula)| reader.define(name, formula))?;
        let (mut all, mut terms) = (Vec::new(), vec![Vec::new(); values.len()]);
        for (name, formula) in &info.constraints {
            for constraint in reader.read(formula)? {
                for (monomial, factor) in constraint.polynomial.terms() {
                    monomial
                        .chunk_by(usize::eq)
                        .for_each(|power| terms[power[0]].push((all.len(), monomial.to_vec(), factor.clone())));
                }
                let value = constraint.polynomial.at(&values);
                all.push((name.clone(), constraint, value));
            }
        }
        Ok(Self { numbers: variables().map(|(name, _)| name.clone()).zip(0..).collect(), values, all, terms })
    }

    /// Takes the new values of those items that are variables, and names a constraint on them that is now broken.
    pub(super) fn set(&mut self, writes: &BTreeMap<String, String>) -> Option<&str> {
        let changes: Vec<_> =
            writes.iter().filter_map(|(name, value)| Some((*self.numbers.get(name)?, value))).collect();
        for &(variable, value) in &changes {
            let Ok(value) = value.parse() else { return Some("that a variable is a number") };
            self.count_terms(variable, -1);
            self.values[variable] = value;
            self.count_terms(variable, 1);
        }
        let mut touched = changes.iter().flat_map(|&(variable, _)| &self.terms[variable]).map(|term| &self.all[term.0]);
        touched.find(|(_, constraint, value)| !constraint.admits(value)).map(|(name, ..)| &**name)
    }

    fn count_terms(&mut self, variable: usize, sign: i64) {
        for (constraint, monomial, factor) in &self.terms[variable] {
            self.all[*constraint].2 +=
                &monomial.iter().fold(factor * Number::from(sign), |product, &at| product * &self.values[at]);
        }
    }
}
