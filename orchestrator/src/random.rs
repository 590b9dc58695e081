//! The random numbers that follow from a scenario's seed.

use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Each use has streams of its own, so that changing one part of a scenario leaves the others' draws as they were.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    Movement = 1,
    Storm = 2,
    Simulation = 3,
    Workload = 4,
    Clocks = 5,
    Leaders = 6,
}

/// A named generator, since `StdRng` may change between releases and what a seed means must not.
pub(crate) fn stream(seed: u64, purpose: Use, index: usize) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream((purpose as u64) << 32 | index as u64);
    rng
}

/// The time to the next event of a Poisson process whose events are `mean` apart.
pub(crate) fn wait(mean: Duration, rng: &mut impl Rng) -> Duration {
    mean.mul_f64(-(1.0 - rng.random::<f64>()).ln())
}
