//! What the three tiers agree on beforehand. Hosts and items go by their names.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub server: String,
    pub stations: BTreeSet<String>,
    pub mobiles: BTreeSet<String>,
    pub items: BTreeMap<String, Item>,
    /// The most by which any clock's rate is wrong, as a fraction.
    pub drift: f64,
    /// The bytes that a mobile host may spend on compacts and on updates that the server has yet to acknowledge.
    pub storage: usize,
    /// How long a message waits for its acknowledgement before it is sent again.
    pub retry: Duration,
    /// How long finding a station may take. A host that has had none for longer counts as offline.
    pub patience: Duration,
    pub flaw: Option<Flaw>,
}

/// One thing in the database, as it starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Item {
    Lease {
        value: String,
        term: Duration,
        /// How long a writer whose lease has expired gets to send its last value. Zero means that it is not asked.
        extension: Duration,
    },
    Callback {
        value: String,
    },
    Checkout {
        value: String,
    },
    Escrow {
        value: i64,
        /// What a host is given beyond its immediate need.
        share: i64,
    },
    Records,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Lease,
    Callback,
    Checkout,
    Escrow,
    Records,
}

/// A mistake that can be switched on, to see a checker catch it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    /// The server hands out escrow as soon as it has asked for it back.
    FreeOnSend,
    /// Replies and acknowledgements do not wait for the disk.
    AckBeforeSync,
    /// A lease is timed from when its grant arrives.
    LeaseFromReceipt,
}

impl Item {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Lease { .. } => Kind::Lease,
            Self::Callback { .. } => Kind::Callback,
            Self::Checkout { .. } => Kind::Checkout,
            Self::Escrow { .. } => Kind::Escrow,
            Self::Records => Kind::Records,
        }
    }

    /// Its first value. That of records is their number.
    pub fn value(&self) -> String {
        match self {
            Self::Lease { value, .. } | Self::Callback { value } | Self::Checkout { value } => value.clone(),
            Self::Escrow { value, .. } => value.to_string(),
            Self::Records => "0".to_owned(),
        }
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lease => "lease",
            Self::Callback => "callback",
            Self::Checkout => "checkout",
            Self::Escrow => "escrow",
            Self::Records => "records",
        }
    }
}

impl Config {
    /// Whether the host is in any of the three tiers.
    pub fn includes(&self, host: &str) -> bool {
        self.server == host || self.stations.contains(host) || self.mobiles.contains(host)
    }

    /// What the server's clock must count before a term is over on any host's.
    pub(crate) fn outlast(&self, term: Duration) -> Duration {
        term.mul_f64((1.0 + self.drift) / (1.0 - self.drift))
    }
}
