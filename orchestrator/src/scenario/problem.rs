//! What is wrong with a scenario, and where.

use std::fmt;

/// A value's place in the scenario: the keys and list indexes that lead to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Place(pub(super) Vec<String>);

impl Place {
    /// The place named by keys with dots between them.
    pub(super) fn of(keys: &str) -> Self {
        Self(keys.split('.').map(str::to_owned).collect())
    }

    pub(super) fn at(&self, step: impl ToString) -> Self {
        Self([&self.0[..], &[step.to_string()]].concat())
    }

    pub(super) fn problem(&self, cause: impl ToString) -> Problem {
        Problem::Value { place: self.clone(), cause: cause.to_string() }
    }

    /// A problem here, unless `holds`.
    pub(super) fn require(&self, holds: bool, cause: impl ToString) -> Result<(), Problem> {
        if holds { Ok(()) } else { Err(self.problem(cause)) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

#[derive(Debug)]
pub(super) enum Problem {
    /// In the scenario itself. Its line is still to be found.
    Value { place: Place, cause: String },
    /// In a file that the scenario names.
    Elsewhere(Error),
}

/// Why a scenario is refused.
#[derive(Debug, thiserror::Error)]
#[error("{origin}{}: {cause}", line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct Error {
    /// The file, or the command-line option.
    pub origin: String,
    pub line: Option<usize>,
    pub cause: String,
}
