//! The scenario's own constraints, evaluated exactly as the variables change. It knows nothing of boxes or slack.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use caravan_localization::{Constraint, Number};

use crate::check::Clue;
use crate::folder::CompactsInfo;
use crate::formulas;

const MOST_PROOF: usize = 6;

#[derive(Clone, Default)]
pub(super) struct Constraints {
    numbers: HashMap<String, usize>,
    values: Vec<Number>,
    setters: Vec<Option<Clue>>,
    /// Each with its name, and its polynomial's present value.
    all: Vec<(String, Constraint, Number)>,
    /// For each variable, the terms that have it, and whose they are. So a change costs only what it touches.
    terms: Vec<Vec<(usize, Vec<usize>, Number)>>,
}

pub(super) struct Broken<'a> {
    pub(super) name: &'a str,
    variables: BTreeSet<usize>,
    setters: &'a [Option<Clue>],
}

impl Broken<'_> {
    /// The latest commits to have set its variables.
    pub(super) fn proof(&self) -> Vec<Clue> {
        let mut commits: Vec<_> = self.variables.iter().filter_map(|&at| self.setters[at].clone()).collect();
        commits.sort_by(|one, other| other.t.total_cmp(&one.t));
        commits.dedup();
        commits.truncate(MOST_PROOF);
        commits
    }
}

impl Constraints {
    pub(super) fn of(info: &CompactsInfo) -> Result<Self, String> {
        let (variables, constraints) = formulas::recorded(info)?;
        let (names, values): (Vec<_>, Vec<_>) = variables.into_iter().unzip();
        let (mut all, mut terms) = (Vec::new(), vec![Vec::new(); values.len()]);
        for (name, constraint) in constraints {
            for (monomial, factor) in constraint.polynomial.terms() {
                monomial
                    .chunk_by(usize::eq)
                    .for_each(|power| terms[power[0]].push((all.len(), monomial.to_vec(), factor.clone())));
            }
            let value = constraint.polynomial.at(&values);
            all.push((name, constraint, value));
        }
        Ok(Self {
            numbers: names.into_iter().zip(0..).collect(),
            setters: vec![None; values.len()],
            values,
            all,
            terms,
        })
    }

    /// Takes the new values of those items that are variables, and gives a constraint on them that is now broken.
    pub(super) fn set(
        &mut self,
        writes: &BTreeMap<String, String>,
        by: impl Fn() -> Option<Clue>,
    ) -> Option<Broken<'_>> {
        let changes: Vec<_> =
            writes.iter().filter_map(|(name, value)| Some((*self.numbers.get(name)?, value))).collect();
        for &(variable, value) in &changes {
            self.setters[variable] = by();
            let Ok(value) = value.parse() else {
                return Some(Broken {
                    name: "that a variable is a number",
                    variables: [variable].into(),
                    setters: &self.setters,
                });
            };
            self.count_terms(variable, -1);
            self.values[variable] = value;
            self.count_terms(variable, 1);
        }
        let mut touched = changes.iter().flat_map(|&(variable, _)| &self.terms[variable]).map(|term| &self.all[term.0]);
        let (name, constraint, _) = touched.find(|(_, constraint, value)| !constraint.admits(value))?;
        Some(Broken { name, variables: constraint.polynomial.variables(), setters: &self.setters })
    }

    fn count_terms(&mut self, variable: usize, sign: i64) {
        for (constraint, monomial, factor) in &self.terms[variable] {
            self.all[*constraint].2 +=
                &monomial.iter().fold(factor * Number::from(sign), |product, &at| product * &self.values[at]);
        }
    }
}
