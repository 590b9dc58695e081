//! What all the hosts of one network must agree on.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::HostId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// How many hosts there are.
    pub hosts: u16,
    pub timing: Timing,
    pub ssme: Option<Ssme>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ssme {
    /// The hosts that take part, p0 first. The others neither enter nor pass tokens on.
    pub members: Vec<HostId>,
    pub params: caravan_ssme::Params,
    /// How long each host stays in its critical section on every turn.
    pub hold: Duration,
}

/// The timers of discovery and acknowledgement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    /// The mean time between a host's beacons.
    pub beacon: Duration,
    /// The silence after which a neighbour counts as gone.
    pub expiry: Duration,
    /// How long a hop waits for its acknowledgement before it tries another neighbour.
    pub ack: Duration,
}
