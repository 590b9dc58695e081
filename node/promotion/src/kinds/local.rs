//! A constraint on one host's variables, which it checks exactly, and so does the server.

use std::time::Duration;

use caravan_localization::Constraint;

use crate::api::{Standing, Status};
use crate::compact::{Commit, Compact, Context, Desk, FOREIGN, Hindrance, Keeper, News, Objection};
use crate::message::{Plea, Step};
use crate::{Action, Item, Move};

#[derive(Debug)]
pub(super) struct Local {
    text: String,
    constraint: Constraint,
    variables: Vec<String>,
}

impl Local {
    pub(super) fn of(item: &Item) -> Self {
        let Item::Local { text, constraint, variables } = item.clone() else { unreachable!("each kind has its own") };
        Self { text, constraint, variables }
    }

    /// It is shown all of its variables.
    fn holds(&self, moves: &[Move]) -> bool {
        let value = |name: &String| moves.iter().find(|step| step.variable == *name).map(|step| step.to.clone());
        self.variables
            .iter()
            .map(value)
            .collect::<Option<Vec<_>>>()
            .is_some_and(|point| self.constraint.holds_at(&point))
    }
}

impl Compact for Local {
    fn inquire(&self, _: Duration) -> Standing {
        Standing { status: Status::ReadWrite, rule: Some(self.text.clone()), ..Standing::default() }
    }

    fn dispatch(&mut self, _: Duration, action: &Action) -> Result<Option<String>, Hindrance> {
        match action {
            Action::Move(moves) if self.holds(moves) => Ok(None),
            _ => Err(Hindrance::Refused(format!("it would break {}", self.text))),
        }
    }

    fn checkpoint(&self) -> String {
        "null".to_owned()
    }

    fn is_blank(&self) -> bool {
        true
    }

    fn commit(&mut self, _: &Commit<'_>) -> Option<Step> {
        None
    }

    fn abort(&mut self) {}

    fn notify(&mut self, _: News<'_>, _: &mut Context<'_>) {}
}

impl Keeper for Local {
    fn value(&self) -> Option<String> {
        None
    }

    fn checkpoint(&self) -> String {
        "null".to_owned()
    }

    fn judge(&self, _: &str, step: &Step) -> Result<(), Objection> {
        if matches!(step, Step::Move(moves) if self.holds(moves)) {
            Ok(())
        } else {
            Err(Objection::Breach("it breaks it"))
        }
    }

    fn apply(&mut self, _: &str, _: &str, _: &Step) {}

    fn negotiate(&mut self, _: &str, _: Plea, _: &mut Desk<'_>) -> Result<(), Objection> {
        Err(FOREIGN)
    }
}
