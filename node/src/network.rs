//! The file that tells every node about its network.

use std::net::SocketAddr;
use std::time::Duration;

use caravan_core::{Config, HostId, Ssme};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    /// Every host, in order of id.
    pub hosts: Vec<Address>,
    /// The broadcast address and port of beacons.
    pub beacons: SocketAddr,
    /// A first guess at a link's round trip. quinn's own, 333 ms, makes a lost handshake packet cost a second.
    pub initial_rtt: Duration,
    /// The longest that an application may hold the lock.
    pub hold_limit: Duration,
    /// A timer that rings later than this is recorded.
    pub tolerance: Option<Duration>,
    pub protocols: Config,
    pub compacts: Option<caravan_promotion::Config>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Address {
    pub name: String,
    /// Where the host's QUIC endpoint is.
    pub quic: SocketAddr,
}

impl Network {
    /// Whether the parts agree on who there is, which the state machines take for granted.
    pub(crate) fn is_consistent(&self) -> bool {
        let Config { hosts, ssme, .. } = &self.protocols;
        let fits = |ssme: &Ssme| {
            ssme.members.len() == usize::from(ssme.params.n) && ssme.members.iter().all(|member| member.0 < *hosts)
        };
        self.hosts.len() == usize::from(*hosts) && ssme.as_ref().is_none_or(fits)
    }

    pub(crate) fn find(&self, wanted: impl Fn(&Address) -> bool) -> Option<HostId> {
        HostId::all(self.hosts.len()).find(|id| wanted(&self.hosts[id.index()]))
    }
}
