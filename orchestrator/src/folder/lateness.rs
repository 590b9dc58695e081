//! How late many things were, in constant space.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

/// In milliseconds, to three digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lateness {
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

/// In nanoseconds.
pub(crate) struct Delays(Histogram<u64>);

impl Default for Delays {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three digits are supported"))
    }
}

impl Delays {
    pub(crate) fn add(&mut self, delay: Duration) {
        self.0.record(delay.as_nanos().min(1 << 60) as u64).expect("the histogram grows to fit");
    }

    pub(crate) fn count(&self) -> u64 {
        self.0.len()
    }

    pub(crate) fn lateness(&self) -> Lateness {
        let [p50, p99, max] = [0.5, 0.99, 1.0].map(|quantile| self.0.value_at_quantile(quantile) as f64 / 1e6);
        Lateness { p50, p99, max }
    }
}
