//! What the tiers put in the history.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::api::Status;
use crate::{Op, Sides};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Record {
    Attach {
        station: String,
    },
    Detach,
    Radio {
        on: bool,
    },
    /// A compact's status has changed, or the server has just `granted` it.
    Compact {
        item: String,
        status: Status,
        value: Option<String>,
        granted: bool,
    },
    /// The host's sides of a box have moved, or the bound that its share of some slack sets on its one variable.
    Bounds {
        item: String,
        sides: Sides,
    },
    /// An application has asked to commit.
    Attempt {
        tx: String,
        ops: Vec<Op>,
    },
    /// A transaction has found this value in a replica. It is written at that moment, without waiting for the disk.
    Use {
        tx: String,
        item: String,
        value: String,
        tentative: bool,
        wrote: Option<String>,
    },
    /// It is on the host's disk. A new life repeats those that the server has not acknowledged.
    Commit {
        tx: String,
        tentative: bool,
        local: bool,
        writes: BTreeMap<String, String>,
    },
    Refused {
        tx: String,
        reason: String,
    },
    Confirmed {
        tx: String,
    },
    Redo {
        tx: String,
    },
    /// The database has this value. A new life of the server repeats them all.
    Stored {
        item: String,
        value: String,
    },
    /// A message between a mobile host and a station.
    CompactSent {
        to: String,
    },
    /// A peer has broken the rules, and was not heeded.
    Breach {
        peer: String,
        reason: String,
    },
}
