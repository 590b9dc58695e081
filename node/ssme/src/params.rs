//! The constants that every processor shares.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The paper's constants (sections 2 and 4.2), and p0's timer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Params {
    /// N, the number of processors.
    pub n: u16,
    /// RL_est, the estimated length of an LRV round.
    pub rl_est: u32,
    /// The bound on one hop, from a token's arrival at a processor to its arrival at the next.
    pub d: Duration,
    /// The bound on the tokens that p0 generates in a second.
    pub g: f64,
    /// How long p0 waits after booting, for hosts to find each other, before its first `Timeout`.
    pub warmup: Duration,
    /// How long p0 goes without seeing a token of the current phase before it generates another.
    pub timeout: Duration,
    /// Where the back-off of `timeout` stops.
    pub max_timeout: Duration,
    /// Whether tokens that arrive during a critical section are discarded. The paper's critical section takes no
    /// time, so its code has no such rule; without it, one that does take time is not safe.
    pub guard: bool,
}

impl Params {
    /// Max_ts = N · RL_est.
    pub fn max_ts(&self) -> u64 {
        u64::from(self.n) * u64::from(self.rl_est)
    }

    /// Max_tid = g · d · Max_ts + 2.
    pub fn max_tid(&self) -> u64 {
        let generated_in_one_lifetime = (self.g * self.d.as_secs_f64() * self.max_ts() as f64).ceil() as u64;
        generated_in_one_lifetime.min(u64::MAX - 3) + 2
    }

    /// (id + 1) mod (Max_tid + 1).
    pub(crate) fn successor(&self, id: u64) -> u64 {
        id.wrapping_add(1) % (self.max_tid() + 1)
    }

    /// The least time between two tokens that keeps p0 within g.
    pub(crate) fn pace(&self) -> Duration {
        Duration::from_nanos((1e9 / self.g).ceil() as u64)
    }
}
