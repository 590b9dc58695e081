//! One line of events.jsonl, as far as the page cares.

use std::borrow::Cow;
use std::collections::BTreeMap;

use caravan_promotion::Sides;
use caravan_promotion::api::Status;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::check::Clue;

/// What a record lacks is empty.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Record<'a> {
    pub(super) t: f64,
    pub(super) event: &'a str,
    #[serde(borrow)]
    pub(super) host: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) a: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) b: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) to: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) tx: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) item: Cow<'a, str>,
    pub(super) command: usize,
    pub(super) seconds: f64,
    pub(super) on: bool,
    pub(super) status: Status,
    pub(super) tentative: bool,
    pub(super) local: bool,
    pub(super) writes: BTreeMap<String, String>,
    pub(super) sides: Sides,
    pub(super) given: BTreeMap<String, IgnoredAny>,
}

impl Record<'_> {
    pub(super) fn is(&self, clue: &Clue) -> bool {
        (self.t, self.event, &*self.host) == (clue.t, clue.event, &clue.host)
            && clue.tx.as_ref().is_none_or(|tx| *tx == self.tx)
            && clue.item.as_ref().is_none_or(|item| *item == self.item)
    }
}
