//! What the three tiers agree on beforehand. Hosts and items go by their names.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use caravan_localization::{Constraint, Interval, Number, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub server: String,
    pub stations: BTreeSet<String>,
    pub mobiles: BTreeSet<String>,
    /// The mobile hosts that pass escrow and slack among themselves while they have no station.
    pub team: BTreeSet<String>,
    pub items: BTreeMap<String, Item>,
    pub policy: Policy,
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

/// When escrow, slack and boxes are renegotiated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Policy {
    /// For every transaction, so that no host has any of its own.
    Ask,
    /// Never.
    Static,
    /// When a transaction does not fit.
    OnDemand,
    /// Then, and whenever the server sees that they no longer suit the hosts.
    #[default]
    Proactive,
}

/// One thing in the database, as it starts, or one of the rules that [`crate::localize`] makes for its variables.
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
        /// What each mobile host starts with.
        share: i64,
    },
    Records,
    /// A number that only one host writes.
    Variable {
        host: String,
        value: Number,
        /// How far it may move while its host is away, until the server has seen for itself. At 0 it gets no room.
        swing: f64,
        rules: Vec<String>,
    },
    /// A constraint on one host's variables, which it numbers in this order.
    Local {
        text: String,
        constraint: Constraint,
        variables: Vec<String>,
    },
    /// What a linear constraint has to spare, which is shared out like escrow.
    Slack {
        text: String,
        weights: BTreeMap<String, Number>,
        strict: bool,
        value: Number,
        hosts: BTreeSet<String>,
        share: Number,
    },
    /// Constraints that are kept by a box, with a side for each of their variables.
    Box {
        constraints: Vec<Constraint>,
        sides: Vec<Side>,
        /// How long a host may use its bounds without word from the server.
        term: Option<Duration>,
    },
}

/// Where one rule lets each of some variables be.
pub type Sides = BTreeMap<String, Interval>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Side {
    pub variable: String,
    pub host: String,
    pub value: Number,
    pub swing: f64,
    pub limit: Interval,
    pub start: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Lease,
    Callback,
    Checkout,
    Escrow,
    Records,
    Variable,
    Rule,
}

/// A mistake that can be switched on, to see a checker catch it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    /// The server hands out escrow as soon as it has asked for it back.
    FreeOnSend,
    /// Replies and acknowledgements do not wait for the disk.
    AckBeforeSync,
    /// A lease is timed from when its grant arrives.
    LeaseFromReceipt,
    /// A box counts as inside if its corners are.
    CornersOnly,
    /// Hosts' bounds grow at the same time, each checked against the others' old ones.
    BothEnlarge,
}

impl Item {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Lease { .. } => Kind::Lease,
            Self::Callback { .. } => Kind::Callback,
            Self::Checkout { .. } => Kind::Checkout,
            Self::Escrow { .. } => Kind::Escrow,
            Self::Records => Kind::Records,
            Self::Variable { .. } => Kind::Variable,
            Self::Local { .. } | Self::Slack { .. } | Self::Box { .. } => Kind::Rule,
        }
    }

    /// Its first value in the database, which has no rules. That of records is their number.
    pub fn value(&self) -> Option<String> {
        Some(match self {
            Self::Lease { value, .. } | Self::Callback { value } | Self::Checkout { value } => value.clone(),
            Self::Escrow { value, .. } => value.to_string(),
            Self::Records => "0".to_owned(),
            Self::Variable { value, .. } => value.to_string(),
            Self::Local { .. } | Self::Slack { .. } | Self::Box { .. } => return None,
        })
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
            Self::Variable => "variable",
            Self::Rule => "rule",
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
