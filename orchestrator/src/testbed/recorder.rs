//! The orchestrator's own part of the history, which its threads share.

use std::fs::File;
use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use caravan_core::history::{Journal, seconds};
use caravan_node::clock::Clock;

use super::error::{Attempt, Error};
use crate::folder::NetworkEvent;

pub(super) struct Recorder(Mutex<History>);

struct History {
    journal: Journal,
    file: File,
    /// Until there is one, everything happens at time 0.
    clock: Option<Clock>,
}

impl Recorder {
    pub(super) fn new(file: File) -> Self {
        Self(Mutex::new(History { journal: Journal::of_network(), file, clock: None }))
    }

    pub(super) fn start_clock(&self) -> Result<Clock, Error> {
        let mut history = self.0.lock().expect(UNPOISONED);
        let (clock, unix) = (Clock::start(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        history.write([NetworkEvent::Start { unix_s: seconds(unix), boottime_s: clock.epoch() as f64 / 1e9 }])?;
        history.clock = Some(clock);
        Ok(clock)
    }

    /// The time is read under the lock, which keeps the file in order.
    pub(super) fn record(&self, events: impl IntoIterator<Item = NetworkEvent>) -> Result<(), Error> {
        self.0.lock().expect(UNPOISONED).write(events)
    }
}

const UNPOISONED: &str = "no thread panics while it records";

impl History {
    fn write(&mut self, events: impl IntoIterator<Item = NetworkEvent>) -> Result<(), Error> {
        let (t, mut lines) = (self.clock.map_or(Duration::ZERO, Clock::now), Vec::new());
        let encoded = events.into_iter().try_for_each(|event| self.journal.append(&mut lines, t, &event));
        encoded.and_then(|()| self.file.write_all(&lines)).attempt("write the history")
    }
}
