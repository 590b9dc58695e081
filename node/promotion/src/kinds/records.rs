//! Records that are final where they are made, and uploaded later: the paper's BILLING. They need nobody's leave.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Action;
use crate::api::{Standing, Status};
use crate::compact::{Commit, Compact, Context, Desk, FOREIGN, Hindrance, Keeper, News, Objection};
use crate::message::{Plea, Step};

pub(super) fn methods(action: &Action) -> Result<(), &'static str> {
    if matches!(action, Action::Append(_) | Action::Request(None)) { Ok(()) } else { Err("`append`") }
}

/// The draft. Committed records wait among the host's updates.
#[derive(Debug, Default)]
pub(super) struct Pad(Vec<String>);

impl Compact for Pad {
    fn inquire(&self, _: Duration) -> Standing {
        Standing { status: Status::ReadWrite, rule: Some("append only".to_owned()), ..Standing::default() }
    }

    fn dispatch(&mut self, _: Duration, action: &Action) -> Result<Option<String>, Hindrance> {
        if let Action::Append(text) = action {
            self.0.push(text.clone());
        }
        Ok(None)
    }

    fn checkpoint(&self) -> String {
        "null".to_owned()
    }

    fn is_blank(&self) -> bool {
        true
    }

    fn commit(&mut self, _: &Commit<'_>) -> Option<Step> {
        (!self.0.is_empty()).then(|| Step::Append(std::mem::take(&mut self.0)))
    }

    fn abort(&mut self) {
        self.0.clear();
    }

    fn notify(&mut self, _: News<'_>, _: &mut Context<'_>) {}
}

/// How many records there are.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger(usize);

impl Keeper for Ledger {
    fn value(&self) -> Option<String> {
        Some(self.0.to_string())
    }

    fn checkpoint(&self) -> String {
        self.0.to_string()
    }

    fn judge(&self, _: &str, step: &Step) -> Result<(), Objection> {
        if matches!(step, Step::Append(_)) { Ok(()) } else { Err(FOREIGN) }
    }

    fn apply(&mut self, _: &str, _: &str, step: &Step) {
        if let Step::Append(texts) = step {
            self.0 += texts.len();
        }
    }

    fn negotiate(&mut self, _: &str, _: Plea, _: &mut Desk<'_>) -> Result<(), Objection> {
        Err(FOREIGN)
    }
}
