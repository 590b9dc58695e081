//! The keys `constants` and `constraints`, in a scenario or in a question for `caravan localize`.

use std::collections::{BTreeMap, HashSet};

use caravan_localization::Number;
use caravan_promotion::Named;

use super::file::Formulas;
use super::problem::{Place, Problem};
use crate::formulas::Reader;

const MOST_CONSTRAINTS: usize = 20_000;

/// `variables` are in order of name.
pub(super) fn reader<'a>(
    variables: impl IntoIterator<Item = &'a String>,
    constants: Option<&'a Formulas>,
    place: &Place,
) -> Result<Reader<'a>, Problem> {
    let mut reader = Reader::new(variables);
    for (name, formula) in constants.iter().flat_map(|constants| &constants.0) {
        reader.define(name, formula).map_err(|cause| place.at("constants").at(name).problem(cause))?;
    }
    Ok(reader)
}

/// One for each comparison. With `values`, each must have a variable and hold at them.
pub(super) fn constraints(
    reader: &Reader<'_>,
    formulas: Option<&Formulas>,
    values: Option<&BTreeMap<String, Number>>,
    place: &Place,
) -> Result<Vec<Named>, Problem> {
    let (mut all, mut names) = (Vec::new(), HashSet::new());
    let point = values.map(|values| Vec::from_iter(values.values().cloned()));
    for (name, text) in formulas.iter().flat_map(|formulas| &formulas.0) {
        let place = place.at(name);
        for (number, constraint) in (1..).zip(reader.read(text).map_err(|cause| place.problem(cause))?) {
            if let Some(point) = &point {
                place.require(constraint.polynomial.degree() > 0, "it does not depend on any variable")?;
                place.require(constraint.holds_at(point), "it does not hold at the variables' first values")?;
            }
            let name = if number == 1 { name.clone() } else { format!("{name}.{number}") };
            let name = if name.starts_with(|c: char| c.is_ascii_digit()) { format!("constraint {name}") } else { name };
            let is_plain = name.len() <= 64 && !name.contains(char::is_control) && names.insert(name.clone());
            place.require(is_plain, "a constraint's name is its own, and at most 64 bytes of printable text")?;
            place.require(all.len() < MOST_CONSTRAINTS, format_args!("there may be {MOST_CONSTRAINTS} comparisons"))?;
            all.push(Named { name, text: text.split_whitespace().collect::<Vec<_>>().join(" "), constraint });
        }
    }
    Ok(all)
}
