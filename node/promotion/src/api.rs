//! What applications ask of the compact agent, and its answers. As JSON they are the socket's lines, for which
//! docs/transactions.md is the reference.

use serde::{Deserialize, Serialize};

use crate::{Kind, Op};

/// Tells a driver's applications apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Client(pub u64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    /// A whole transaction. Without `wait_s` it waits for the server only while the host is not offline.
    Tx {
        id: String,
        ops: Vec<Op>,
        wait_s: Option<f64>,
    },
    /// A transaction in steps. It takes effect, and is checked against what it read, only at `Commit`.
    Begin {
        id: String,
    },
    Dispatch {
        id: String,
        ops: Vec<Op>,
        wait_s: Option<f64>,
    },
    Commit {
        id: String,
        wait_s: Option<f64>,
    },
    Abort {
        id: String,
    },
    Inquire {},
    /// Keep the compact ready for use, without disturbing other hosts. `need` is `read`, `write` or a number of units.
    Hoard {
        item: String,
        need: Option<String>,
    },
    /// Give the compact back, once nothing is outstanding on it.
    Return {
        item: String,
    },
    Radio {
        on: bool,
    },
}

/// `values` has one entry for each operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Reply {
    /// It is on this host's disk, and will reach the database exactly once.
    Final {
        id: String,
        values: Vec<Option<String>>,
    },
    /// It is on this host's disk, and `Confirmed` or `Redo` will follow.
    Tentative {
        id: String,
        values: Vec<Option<String>>,
    },
    Confirmed {
        id: String,
    },
    /// None of it has taken effect, and the application may run it again under a new id.
    Redo {
        id: String,
    },
    Refused {
        id: String,
        reason: String,
    },
    /// Another reply will follow.
    Waiting {
        id: String,
        reason: String,
    },
    /// The transaction is open, and these are the values of the operations just dispatched.
    Open {
        id: String,
        values: Vec<Option<String>>,
    },
    Inquiry(Box<Inquiry>),
    Done,
    /// The request made no sense, and changed nothing.
    Error {
        id: Option<String>,
        reason: String,
    },
}

/// The compact registry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inquiry {
    pub server: String,
    pub station: Option<String>,
    pub free_storage: usize,
    /// The updates that the server has yet to acknowledge.
    pub unacknowledged: usize,
    /// The transactions that are open or waiting.
    pub open: Vec<String>,
    pub compacts: Vec<Listing>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub item: String,
    pub kind: Kind,
    pub hoarded: bool,
    /// On this host's clock.
    pub last_update_s: f64,
    #[serde(flatten)]
    pub standing: Standing,
}

/// What a compact says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub status: Status,
    /// A replica's value, or an escrow's share.
    pub value: Option<String>,
    /// Only a replica has one: the host whose update last set it, and that update's number.
    pub version: Option<String>,
    /// Its obligation: the time until the lease ends.
    pub deadline_s: Option<f64>,
    /// Its consistency rule.
    pub rule: Option<String>,
    /// The tentative transactions that it is part of.
    pub unsettled: Vec<String>,
}

/// Current_Status (section 5).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    #[default]
    #[serde(rename = "NR")]
    NonResident,
    #[serde(rename = "RO")]
    ReadOnly,
    #[serde(rename = "RW")]
    ReadWrite,
    #[serde(rename = "stale")]
    Stale,
}

impl Status {
    pub fn is_defined(self) -> bool {
        matches!(self, Self::ReadOnly | Self::ReadWrite)
    }
}
