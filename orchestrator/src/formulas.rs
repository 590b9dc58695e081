//! Constants and constraints as a user wrote them, each under its name.

use std::collections::BTreeMap;

use caravan_localization::{Constraint, Number, Polynomial, parse_constraints, parse_expression};
use caravan_promotion::Kind;

use crate::folder::CompactsInfo;
use crate::text;

/// Reads formulas over some variables, which it numbers in order of name.
pub(crate) struct Reader<'a> {
    variables: BTreeMap<&'a str, usize>,
    constants: BTreeMap<&'a str, Polynomial>,
}

impl<'a> Reader<'a> {
    /// The names must be in order.
    pub(crate) fn new(variables: impl IntoIterator<Item = &'a String>) -> Self {
        Self { variables: variables.into_iter().map(String::as_str).zip(0..).collect(), constants: BTreeMap::new() }
    }

    /// A constant may use those before it.
    pub(crate) fn define(&mut self, name: &'a str, formula: &str) -> Result<(), String> {
        require_name(name)?;
        let value = parse_expression(formula, &mut |name| self.find(name)).map_err(|error| error.to_string())?;
        match (self.variables.contains_key(name), value.degree()) {
            (true, _) => Err(format!("`{name}` is a variable already")),
            (_, 1..) => Err("a constant cannot depend on a variable".to_owned()),
            _ => Ok(_ = self.constants.insert(name, value)),
        }
    }

    pub(crate) fn read(&self, formula: &str) -> Result<Vec<Constraint>, String> {
        parse_constraints(formula, &mut |name| self.find(name)).map_err(|error| error.to_string())
    }

    fn find(&self, name: &str) -> Result<Polynomial, String> {
        let found =
            self.variables.get(name).map(|&at| Polynomial::variable(at)).or_else(|| self.constants.get(name).cloned());
        found.ok_or_else(|| {
            let suggestion = text::suggest(name, self.variables.keys().chain(self.constants.keys()).copied());
            format!("`{name}` is neither a variable nor a constant that comes before; add it{suggestion}")
        })
    }
}

/// A run's variables in order of name, each with its first value, and its constraints, each with its name.
pub(crate) type Recorded = (Vec<(String, Number)>, Vec<(String, Constraint)>);

pub(crate) fn recorded(info: &CompactsInfo) -> Result<Recorded, String> {
    let items = || info.items.iter().filter(|(_, item)| item.kind == Kind::Variable);
    let variables =
        items().map(|(name, item)| Ok((name.clone(), item.value.parse()?))).collect::<Result<_, String>>()?;
    let (mut reader, mut constraints) = (Reader::new(items().map(|(name, _)| name)), Vec::new());
    info.constants.iter().try_for_each(|(name, formula)| reader.define(name, formula))?;
    for (name, formula) in &info.constraints {
        constraints.extend(reader.read(formula)?.into_iter().map(|constraint| (name.clone(), constraint)));
    }
    Ok((variables, constraints))
}

/// Whether a formula could use it.
pub(crate) fn require_name(name: &str) -> Result<(), String> {
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_name {
        Ok(())
    } else {
        Err(format!(
            "{name:?} cannot be used in a formula: start with a letter, and go on with letters, digits and `_`"
        ))
    }
}
