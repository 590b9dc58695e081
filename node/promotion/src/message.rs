//! What the tiers say to each other. The order of fields and variants is the wire format, and their names are the
//! format of the stores.

use std::collections::BTreeMap;
use std::time::Duration;

use caravan_localization::{Number, Span};
use serde::{Deserialize, Serialize};

use crate::{Move, Need};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Message {
    /// From a host to the station that it has just chosen, with how many notices it has had.
    Attach {
        heard: u64,
    },
    /// From `host`, through a station, to the server.
    Up {
        host: String,
        parcel: Parcel<Update>,
    },
    Down {
        host: String,
        parcel: Parcel<Notice>,
    },
    /// From the server to a station: another holds the host's notices now.
    HandOff {
        host: String,
    },
}

/// Part of one side's queue, in which things are numbered from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parcel<T> {
    /// How much of the other side's queue has taken effect, and is on disk.
    pub ack: u64,
    pub first: u64,
    pub items: Vec<T>,
}

/// From a compact agent to the compact manager.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    Attached { station: String },
    Commit { tx: String, tentative: bool, steps: BTreeMap<String, Step> },
    Plea { item: String, plea: Plea },
}

/// What a transaction did to one item. `base` is the version that it found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Read {
        base: String,
    },
    Write {
        base: String,
        value: String,
    },
    Add(Number),
    Append(Vec<String>),
    /// What the server works out for a rule, from the other steps. No host can send it.
    #[serde(skip)]
    Move(Vec<Move>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Plea {
    /// Answered exactly once, by an offer that [`Offer::answers`].
    Ask(Ask),
    /// The host has stopped writing under this grant, and unless it `reads`, reading too.
    Yield { grant: u64, reads: bool },
    /// All that the host has ever taken out of its share for the server, or for a peer.
    Gave { to: String, total: Number },
    /// All that it has ever had from a peer, which that peer may have yet to report.
    Got { from: String, total: Number },
    /// The bounds that it keeps to, having seen those of this version.
    Keeps { version: u64, bounds: BTreeMap<String, Span> },
    /// The host has given up the compact.
    Return,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ask {
    pub need: Need,
    /// The need is only anticipated, so no other host is to be disturbed for it.
    pub polite: bool,
    /// The version that the host has, and need not be sent.
    pub has: Option<String>,
    pub stamp: Stamp,
}

/// A moment on one host's clock, which means nothing to its next life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub life: u64,
    pub at: Duration,
}

/// From the compact manager to a compact agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    Settled { tx: String, confirmed: bool },
    Offer { item: String, offer: Offer },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Offer {
    /// A lease runs from `stamp`, which is the request's.
    Grant {
        grant: u64,
        write: bool,
        version: String,
        value: Option<String>,
        stamp: Stamp,
    },
    /// All that the server, or a peer, has ever given the host.
    Units {
        from: String,
        total: Number,
        asked: bool,
    },
    /// The host widens them to hold its own values. If they are tighter anywhere, it is to `report` by [`Plea::Keeps`].
    Bounds {
        version: u64,
        bounds: BTreeMap<String, Span>,
        report: bool,
        asked: bool,
    },
    Denied(String),
    /// Answered by [`Plea::Yield`].
    Recall {
        grant: u64,
        reads: bool,
    },
    /// Answered by [`Plea::Gave`], of as many of these units as the host can spare. A polite one spares its hoard.
    Shrink {
        units: Number,
        polite: bool,
    },
}

impl Offer {
    pub(crate) fn answers(&self) -> bool {
        match self {
            Self::Grant { .. } | Self::Denied(_) => true,
            Self::Units { asked, .. } | Self::Bounds { asked, .. } => *asked,
            Self::Recall { .. } | Self::Shrink { .. } => false,
        }
    }
}

impl<T> Default for Parcel<T> {
    fn default() -> Self {
        Self { ack: 0, first: 1, items: Vec::new() }
    }
}

/// The version that a host's update of this number gives to what it writes.
pub(crate) fn version(host: &str, update: u64) -> String {
    format!("{host}/{update}")
}
