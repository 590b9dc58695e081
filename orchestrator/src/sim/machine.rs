//! What a simulated host keeps from one life to the next: its clock and its disk.

use std::time::Duration;

use caravan_core::HostId;
use caravan_node::store::Store;
use caravan_promotion::{Batch, Stored};
use rand::Rng;

use crate::folder::{Error, Folder};
use crate::random::{self, Use};
use crate::scenario::Scenario;

const BILLION: u128 = 1_000_000_000;

pub(super) struct Machine {
    /// The nanoseconds that its clock counts in a true second.
    rate: u128,
    /// The nodes' own store, in memory. It holds only what has been synced.
    store: Option<Store>,
    unsynced: Option<Batch>,
}

impl Machine {
    pub(super) fn new(scenario: &Scenario, host: HostId, folder: &Folder) -> Result<Self, Error> {
        // Half of all clocks are as wrong as they may be, since that is where a margin runs out.
        let error =
            random::stream(scenario.seed, Use::Clocks, host.index()).random_range(-2.0..2.0_f64).clamp(-1.0, 1.0);
        let name = scenario.hosts.name(host);
        let config = scenario.tiers().map(|tiers| &tiers.config).filter(|config| config.includes(name));
        Ok(Self {
            rate: BILLION.saturating_add_signed((error * scenario.disorder.drift * 1e9) as i128),
            store: config.map(|config| Store::in_memory(&folder.store(name), config.server == name)).transpose()?,
            unsynced: None,
        })
    }

    pub(super) fn clock(&self, now: Duration) -> Duration {
        if self.rate == BILLION { now } else { Duration::from_nanos_u128(now.as_nanos() * self.rate / BILLION) }
    }

    pub(super) fn when_clock_reads(&self, time: Duration) -> Duration {
        if self.rate == BILLION {
            time
        } else {
            Duration::from_nanos_u128((time.as_nanos() * BILLION).div_ceil(self.rate))
        }
    }

    pub(super) fn stored(&self) -> Option<Stored> {
        self.store.as_ref().map(|store| store.load().expect("memory can be read"))
    }

    pub(super) fn begin_write(&mut self, batch: Batch) {
        self.unsynced = Some(batch);
    }

    pub(super) fn finish_write(&mut self) {
        if let (Some(store), Some(batch)) = (&mut self.store, self.unsynced.take()) {
            store.write(batch).expect("memory takes every write");
        }
    }

    /// A write that is under way is lost, or else is done without the host ever hearing of it.
    pub(super) fn crash(&mut self, rng: &mut impl Rng) {
        if self.unsynced.is_some() && rng.random() {
            self.unsynced = None;
        }
        self.finish_write();
    }

    pub(super) fn save(&mut self) -> Result<(), Error> {
        self.finish_write();
        Ok(self.store.iter_mut().try_for_each(Store::save)?)
    }
}
