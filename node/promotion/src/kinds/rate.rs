//! How fast something has lately been happening on a host that the server hears from only now and then.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The seconds in which the past fades by a factor of e.
const MEMORY: f64 = 120.0;

/// Rates only propose, so floats will do.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Rate {
    sum: f64,
    seconds: f64,
    #[serde(skip)]
    fresh: f64,
    /// When the host was last heard from, in this life.
    #[serde(skip)]
    at: Option<Duration>,
}

impl Rate {
    pub(super) fn count(&mut self, amount: f64) {
        self.fresh += amount;
    }

    /// All that happened up to `now` has been counted. A new life cannot tell how long its first news took to happen,
    /// so it drops that.
    pub(super) fn catch_up(&mut self, now: Duration) {
        let fresh = std::mem::take(&mut self.fresh);
        if let Some(before) = self.at.replace(now) {
            let passed = now.saturating_sub(before).as_secs_f64();
            let kept = (-passed / MEMORY).exp();
            // JSON has no infinity.
            (self.sum, self.seconds) = ((self.sum * kept + fresh).min(1e300), self.seconds * kept + passed);
        }
    }

    /// `None` until there is a second to go by.
    pub(super) fn per_second(&self) -> Option<f64> {
        (self.seconds >= 1.0).then(|| self.sum / self.seconds)
    }

    /// With a guess that counts for this many seconds.
    pub(super) fn per_second_or(&self, guess: f64, seconds: f64) -> f64 {
        (self.sum + guess * seconds) / (self.seconds + seconds)
    }
}
