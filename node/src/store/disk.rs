//! Writes on another thread, so that the network and other applications are served during an fsync.

use std::time::{Duration, Instant};

use caravan_promotion::Batch;
use tokio::task::{JoinHandle, spawn_blocking};

use super::{Error, Store};

/// On a disk that is quicker than this, waking two threads is much of a commit, and a write holds nothing up for long.
const QUICK: Duration = Duration::from_micros(500);

/// The host has one write under way at most.
pub(crate) struct Disk {
    /// The store is with the thread while that writes.
    idle: Option<Writer>,
    busy: Option<JoinHandle<Writer>>,
}

struct Writer {
    store: Store,
    /// How long the last write took, and its outcome until that is collected.
    took: Duration,
    outcome: Option<Result<(), Error>>,
}

impl Writer {
    fn write(mut self, batch: Batch) -> Self {
        let start = Instant::now();
        self.outcome = Some(self.store.write(batch));
        Self { took: start.elapsed(), ..self }
    }
}

impl Disk {
    pub(crate) fn new(store: Store) -> Self {
        Self { idle: Some(Writer { store, took: Duration::MAX, outcome: None }), busy: None }
    }

    /// If the write is for a `lone` application, there is nobody to share the next one.
    pub(crate) fn write(&mut self, batch: Batch, lone: bool) {
        match self.idle.take().expect("the last write is done") {
            writer if lone && writer.took < QUICK => self.idle = Some(writer.write(batch)),
            writer => self.busy = Some(spawn_blocking(|| writer.write(batch))),
        }
    }

    /// `None` if no write is under way. Cancel-safe.
    pub(crate) async fn written(&mut self) -> Option<Result<(), Error>> {
        if let Some(thread) = &mut self.busy {
            (self.idle, self.busy) = (Some(thread.await.expect("a write does not panic")), None);
        }
        self.idle.as_mut()?.outcome.take()
    }

    pub(crate) async fn close(mut self) -> Result<(), Error> {
        self.written().await.transpose()?;
        self.idle.into_iter().for_each(|writer| writer.store.close());
        Ok(())
    }
}
