//! Writes on a thread of its own, so that the network is served during an fsync.

use std::io;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use caravan_promotion::Batch;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{Error, Store};

/// The host has one write under way at most, so neither queue grows.
pub(crate) struct Disk {
    batches: mpsc::Sender<Batch>,
    outcomes: UnboundedReceiver<Result<(), Error>>,
    thread: JoinHandle<()>,
}

impl Disk {
    pub(crate) fn start(store: Store) -> io::Result<Self> {
        let ((batches, queue), (reporter, outcomes)) = (mpsc::channel(), unbounded_channel());
        let thread = thread::Builder::new().name("disk".into()).spawn(move || {
            // Nobody listens once the node is stopping.
            queue.iter().for_each(|batch| drop(reporter.send(store.write(&batch))));
            store.close();
        })?;
        Ok(Self { batches, outcomes, thread })
    }

    pub(crate) fn write(&self, batch: Batch) {
        self.batches.send(batch).expect("the thread lasts until it is closed");
    }

    /// Cancel-safe.
    pub(crate) async fn written(&mut self) -> Result<(), Error> {
        self.outcomes.recv().await.expect("the thread lasts until it is closed")
    }

    pub(crate) fn close(mut self) -> Result<(), Error> {
        drop(self.batches);
        self.thread.join().expect("the thread does not panic");
        self.outcomes.try_recv().unwrap_or(Ok(()))
    }
}
