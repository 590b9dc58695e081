//! What a team's members tell each other on the token, item by item: what each wants, and what each has given.
//!
//! Both are totals since the start, so any two boards merge, and a token that is lost, repeated, late or one of
//! several does no harm.

use std::collections::BTreeMap;

use caravan_localization::Number;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Board(pub(crate) BTreeMap<String, Sheet>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sheet {
    pub(crate) wants: BTreeMap<String, Want>,
    /// By receiver, and then by giver.
    pub(crate) transfers: BTreeMap<String, BTreeMap<String, Number>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Want {
    /// The later of a host's wants has the higher one.
    pub(crate) number: u64,
    /// What it would like all its peers' transfers to come to.
    pub(crate) total: Number,
}

fn keep_greater<T: Ord + Default>(own: &mut BTreeMap<String, T>, others: BTreeMap<String, T>) {
    for (name, other) in others {
        let own = own.entry(name).or_default();
        *own = std::mem::take(own).max(other);
    }
}

impl Board {
    pub fn merge(&mut self, other: Self) {
        for (item, Sheet { wants, transfers }) in other.0 {
            let sheet = self.0.entry(item).or_default();
            keep_greater(&mut sheet.wants, wants);
            transfers.into_iter().for_each(|(to, totals)| keep_greater(sheet.transfers.entry(to).or_default(), totals));
        }
    }
}

impl Sheet {
    pub(crate) fn transfers_to(&self, host: &str) -> impl Iterator<Item = (&String, &Number)> {
        self.transfers.get(host).into_iter().flatten()
    }
}
