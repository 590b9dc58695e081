//! Who a host is.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A host's place in the scenario's list of hosts, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct HostId(pub u16);

impl HostId {
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// The ids of `count` hosts, in order.
    pub fn all(count: usize) -> impl Iterator<Item = Self> + Clone {
        (0..=u16::MAX).take(count).map(Self)
    }
}

impl fmt::Display for HostId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
