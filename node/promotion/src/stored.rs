//! What a tier keeps on disk: its own state as JSON under keys, and at the server the database's rows too.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Kind;

/// The state that earlier lives left.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored(pub BTreeMap<String, String>);

/// To be written in one transaction.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    /// `None` deletes the key.
    pub state: BTreeMap<String, Option<String>>,
    pub rows: Vec<Row>,
}

/// A change to the server's database.
#[derive(Clone, Debug, PartialEq)]
pub enum Row {
    Item {
        name: String,
        kind: Kind,
        value: String,
    },
    Commit {
        host: String,
        tx: String,
        ruling: Ruling,
    },
    /// By the last `Commit`: the item's new value, and the records added to it.
    Change {
        item: String,
        value: String,
        appended: Vec<String>,
    },
}

/// What the server made of a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    Final,
    Confirmed,
    Redo,
    /// It broke the rules.
    Rejected,
}

#[derive(Debug, thiserror::Error)]
#[error("its entry `{key}` does not fit this host: {cause}")]
pub struct Damaged {
    pub(crate) key: String,
    pub(crate) cause: String,
}

impl Stored {
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Damaged> {
        self.0.get(key).map(|json| parse(key, json)).transpose()
    }

    /// The entries whose keys start with `prefix`, in order, each with the rest of its key.
    pub(crate) fn under<'a, T: DeserializeOwned>(
        &'a self,
        prefix: &'a str,
    ) -> impl Iterator<Item = Result<(String, T), Damaged>> + 'a {
        let entries = self.0.range(prefix.to_owned()..);
        entries
            .map_while(move |(key, json)| key.strip_prefix(prefix).map(|rest| Ok((rest.to_owned(), parse(key, json)?))))
    }
}

impl Ruling {
    pub fn name(self) -> &'static str {
        match self {
            Self::Final => "final",
            Self::Confirmed => "confirmed",
            Self::Redo => "redo",
            Self::Rejected => "rejected",
        }
    }
}

pub(crate) fn parse<T: DeserializeOwned>(key: &str, json: &str) -> Result<T, Damaged> {
    serde_json::from_str(json).map_err(|error| Damaged { key: key.to_owned(), cause: error.to_string() })
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("state is plain data, with names for keys")
}
