//! Records the medium's frames in one pcapng, with the nodes' TLS secrets ahead of the frames that they decrypt.
//!
//! The file is written as the run goes, so it is readable however the run ends.

mod dissector;
mod pcapng;
mod secrets;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

pub(crate) use dissector::DISSECTOR;
use pcapng::Encoder;
use secrets::Secrets;

use crate::folder::{CaptureCounts, Folder};
use crate::scenario::{self, Record};
use crate::sys::{Direction, Tap};
use crate::worker::{Stop, Worker};

/// The ring is emptied this often, which spares the sender of every frame from waking a thread.
const INTERVAL: Duration = Duration::from_millis(10);
const BATCH: usize = 1024;

pub(crate) struct Capture(Worker<io::Result<CaptureCounts>>);

struct Writer {
    tap: Tap,
    encoder: Encoder,
    file: File,
    secrets: Secrets,
    /// The bytes that the file may still grow by.
    room: u64,
    counts: CaptureCounts,
}

impl Capture {
    /// Taps the calling thread's namespace, which is the medium's: what a host sends comes in, and what reaches one
    /// goes out. The kernel takes some milliseconds over it.
    pub(crate) fn tap(record: Record) -> io::Result<Option<Tap>> {
        let direction = if record == Record::Arrived { Direction::Outgoing } else { Direction::Incoming };
        (record != Record::Off).then(|| Tap::open(direction)).transpose()
    }

    /// Makes the `key_logs`, for nodes to write their secrets to.
    pub(crate) fn start(
        tap: Tap,
        settings: scenario::Capture,
        folder: &Folder,
        key_logs: impl Iterator<Item = PathBuf>,
    ) -> io::Result<Self> {
        fs::write(folder.dissector(), DISSECTOR)?;
        let (encoder, header) = Encoder::new();
        let mut file = File::create_new(folder.capture())?;
        file.write_all(&header)?;
        let writer = Writer {
            tap,
            encoder,
            file,
            secrets: Secrets::open(key_logs)?,
            room: settings.limit.0.saturating_sub(header.len() as u64 + pcapng::TRAILER_LEN),
            counts: CaptureCounts::default(),
        };
        Worker::start("capture", |stop| writer.run(stop)).map(Self)
    }

    pub(crate) fn finish(self) -> io::Result<CaptureCounts> {
        self.0.finish()
    }
}

impl Writer {
    fn run(mut self, stop: &Stop) -> io::Result<CaptureCounts> {
        // After the stop, a process that outlives its command may still be sending, so the last drain is bounded.
        let mut last_batches = 0..Tap::SLOTS / BATCH;
        loop {
            let stopping = stop.is_asked();
            let drained = self.write_batch()? < BATCH;
            if stopping && (drained || last_batches.next().is_none()) {
                break;
            } else if drained {
                stop.sleep(INTERVAL)?;
            }
        }
        self.counts.dropped = self.tap.dropped()?;
        self.file.write_all(&self.encoder.trailer(&self.counts))?;
        Ok(self.counts)
    }

    /// Says how many frames it took from the ring.
    fn write_batch(&mut self) -> io::Result<usize> {
        let ends: Vec<usize> =
            std::iter::from_fn(|| self.tap.receive(|frame| self.encoder.push(&frame))).take(BATCH).collect();
        let frames = self.encoder.take();

        // A secret is logged before it is used, so reading the log after the frames finds all that they need.
        let secrets = self.encoder.secrets(&self.secrets.take()?);

        let kept = ends.partition_point(|&end| (secrets.len() + end) as u64 <= self.room);
        let bytes = [&secrets[..], &frames[..ends[..kept].last().copied().unwrap_or(0)]].concat();
        if let Some(room) = self.room.checked_sub(bytes.len() as u64) {
            self.file.write_all(&bytes)?;
            self.room = room;
        }
        if kept < ends.len() {
            // Smaller frames might still fit, but a capture that just ends misleads less than one with gaps.
            self.room = 0;
        }
        self.counts.frames += kept as u64;
        self.counts.over_limit += (ends.len() - kept) as u64;
        Ok(ends.len())
    }
}
