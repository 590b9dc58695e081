//! The constants that every processor shares.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Who may enter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    /// Whoever's tid is one behind the token's id. Safe only while d and g hold and no host restarts.
    Paper,
    /// Whoever's nonce the token carries. Safe across restarts and any delay.
    #[default]
    Tickets,
}

/// Where the token goes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Routing {
    /// To the neighbour that it visited least recently.
    Lrv,
    /// Towards the processor that is due, by the map that it carries.
    Map,
}

/// How p0 chooses the next phase's predefined path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Path {
    /// The last token's routing order (line 27).
    Paper,
    /// It never changes.
    Fixed,
    /// A short tour of the last token's map.
    Tour,
}

/// The paper's constants (sections 2 and 4.2), and p0's timer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Params {
    pub variant: Variant,
    pub routing: Routing,
    pub path: Path,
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

    /// Max_tid = g · d · Max_ts + 2. Tickets need no such bound, and use all 64 bits.
    pub fn max_tid(&self) -> u64 {
        match self.variant {
            Variant::Paper => self.papers_max_tid(),
            Variant::Tickets => u64::MAX,
        }
    }

    /// Theorem 9's bound on the time to reach property SC, in seconds: (Max_tid + 2) · Max_ts · d.
    pub fn convergence_bound(&self) -> f64 {
        (self.papers_max_tid() as f64 + 2.0) * self.max_ts() as f64 * self.d.as_secs_f64()
    }

    fn papers_max_tid(&self) -> u64 {
        let generated_in_one_lifetime = (self.g * self.d.as_secs_f64() * self.max_ts() as f64).ceil() as u64;
        generated_in_one_lifetime.saturating_add(2)
    }

    /// (id + 1) mod (Max_tid + 1).
    pub(crate) fn successor(&self, id: u64) -> u64 {
        if id >= self.max_tid() { 0 } else { id + 1 }
    }

    /// How many tickets a token has.
    pub(crate) fn tickets(&self) -> usize {
        if self.variant == Variant::Tickets { self.n.into() } else { 0 }
    }

    pub(crate) fn needs_map(&self) -> bool {
        self.routing == Routing::Map || self.path == Path::Tour
    }

    /// The least time between two tokens that keeps p0 within g.
    pub(crate) fn pace(&self) -> Duration {
        Duration::from_nanos((1e9 / self.g).ceil() as u64)
    }
}
