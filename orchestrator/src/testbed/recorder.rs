//! The orchestrator's own part of the history, which its threads share.

use std::fs::File;
use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use caravan_core::history::{Journal, seconds};
use caravan_node::clock::Clock;

use super::error::{Attempt, Error};
use crate::folder::NetworkEvent;

pub(super) struct Recorder {
    clock: Clock,
    history: Mutex<(Journal, File)>,
}

impl Recorder {
    /// Starts the clock, once the history has what was so before it started.
    pub(super) fn start(mut file: File, at_first: impl IntoIterator<Item = NetworkEvent>) -> Result<Self, Error> {
        let mut journal = Journal::of_network();
        write(&mut journal, &mut file, Duration::ZERO, at_first)?;
        let (clock, unix) = (Clock::start(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let start = NetworkEvent::Start { unix_s: seconds(unix), boottime_s: clock.epoch() as f64 / 1e9 };
        write(&mut journal, &mut file, Duration::ZERO, [start])?;
        Ok(Self { clock, history: Mutex::new((journal, file)) })
    }

    pub(super) fn clock(&self) -> Clock {
        self.clock
    }

    /// The time is read under the lock, which keeps the file in order.
    pub(super) fn record(&self, events: impl IntoIterator<Item = NetworkEvent>) -> Result<(), Error> {
        let (journal, file) = &mut *self.history.lock().expect("no thread panics while it records");
        write(journal, file, self.clock.now(), events)
    }
}

fn write(
    journal: &mut Journal,
    file: &mut File,
    t: Duration,
    events: impl IntoIterator<Item = NetworkEvent>,
) -> Result<(), Error> {
    let mut lines = Vec::new();
    let encoded = events.into_iter().try_for_each(|event| journal.append(&mut lines, t, &event));
    encoded.and_then(|()| file.write_all(&lines)).attempt("write the history")
}
