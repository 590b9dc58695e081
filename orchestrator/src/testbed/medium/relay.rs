//! The `relay` medium, for kernels without netem: a thread moves frames between the ports through the link model.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use caravan_core::HostId;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::{FIRST_PORT, Medium, port_index};
use crate::folder::{Carriage, Delays, Relayed};
use crate::hosts;
use crate::link::{Change, Channels, EVERYONE, Pair};
use crate::sys::{Direction, Tap};
use crate::testbed::Sandbox;
use crate::testbed::error::{Attempt, Error};
use crate::worker::{Stop, Worker};

pub(super) struct Relay {
    links: Arc<Mutex<Links>>,
    worker: Worker<io::Result<Carriage>>,
}

/// A broadcast's copies share their bytes.
type Links = Channels<Arc<[u8]>>;

struct Carrier {
    tap: Tap,
    hosts: usize,
    links: Arc<Mutex<Links>>,
    /// When a frame arrives, from whom and at whom. An entry outlives a frame whose link goes down.
    arrivals: BinaryHeap<Reverse<(Duration, HostId, HostId)>>,
    started: Instant,
    rng: ChaCha8Rng,
    undelivered: u64,
    lateness: Delays,
}

impl Relay {
    pub(super) fn start(hosts: usize) -> Result<Self, Error> {
        let links = Arc::new(Mutex::new(Channels::new(hosts)));
        let carrier = Carrier {
            tap: open_tap()?,
            hosts,
            links: Arc::clone(&links),
            arrivals: BinaryHeap::new(),
            started: Instant::now(),
            // Like netem's, the draws differ from run to run: real traffic would not repeat under a seed anyway.
            rng: ChaCha8Rng::seed_from_u64(since_unix_epoch().as_nanos() as u64),
            undelivered: 0,
            lateness: Delays::default(),
        };
        Ok(Self { links, worker: Worker::start("relay", |stop| carrier.run(stop)).attempt("start the relay")? })
    }
}

impl Medium for Relay {
    fn apply(&mut self, changes: &[(Pair, Change)]) -> Result<(), Error> {
        let mut links = lock(&self.links);
        changes.iter().for_each(|&(pair, change)| links.apply(pair, change));
        Ok(())
    }

    fn allow_shapes(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Carriage, Error> {
        self.worker.finish().attempt("relay frames")
    }
}

impl Carrier {
    fn run(mut self, stop: &Stop) -> io::Result<Carriage> {
        while !stop.is_asked() {
            let now = self.started.elapsed();
            // A frame's delay counts from the kernel's timestamp, however long the frame then waited for this thread.
            let taken = self.tap.receive(|frame| {
                let age = since_unix_epoch().saturating_sub(frame.time);
                (frame.interface, self.started.elapsed().saturating_sub(age), Arc::from(frame.bytes))
            });
            if let Some((interface, sent, frame)) = taken {
                self.deliver(sent);
                self.accept(interface, sent, frame);
            } else {
                self.deliver(now);
                let next = self.arrivals.peek().map(|Reverse((at, ..))| at.saturating_sub(self.started.elapsed()));
                stop.wait(&self.tap, next)?;
            }
        }
        let relayed = Relayed { frames: self.lateness.count(), lateness_ms: self.lateness.lateness() };
        Ok(Carriage { medium_dropped: self.undelivered + self.tap.dropped()?, relayed: Some(relayed) })
    }

    fn accept(&mut self, interface: u32, sent: Duration, frame: Arc<[u8]>) {
        let from = interface.checked_sub(FIRST_PORT).filter(|&from| (from as usize) < self.hosts);
        let (Some(from), Some(&destination)) = (from.map(|from| HostId(from as u16)), frame.first_chunk::<6>()) else {
            return;
        };
        let receivers = match hosts::owner_of_mac(destination) {
            Some(host) => host..=host,
            None if destination[0] & 1 == 1 => EVERYONE,
            None => return,
        };
        let (mut links, bytes) = (lock(&self.links), frame.len());
        let copies = links.send(sent, (from, receivers), (frame, bytes), &mut self.rng);
        self.arrivals.extend(copies.map(|(arrival, to)| Reverse((arrival, from, to))));
    }

    fn deliver(&mut self, until: Duration) {
        while let Some(&Reverse((at, from, to))) = self.arrivals.peek().filter(|Reverse((at, ..))| *at <= until) {
            self.arrivals.pop();
            // The lock is held while sending, so that nothing arrives once a link's going down has been recorded.
            let mut links = lock(&self.links);
            if let Some(frame) = links.receive(at, from, to) {
                self.lateness.add(self.started.elapsed().saturating_sub(at));
                self.undelivered += u64::from(self.tap.send(port_index(to), &frame).is_err());
            }
        }
    }
}

fn lock(links: &Mutex<Links>) -> MutexGuard<'_, Links> {
    links.lock().expect("no thread panics while it holds the links")
}

fn since_unix_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn open_tap() -> Result<Tap, Error> {
    let remedy = "The relay medium and the capture need packet sockets (CONFIG_PACKET) and Linux 4.20 or later.";
    Tap::open(Direction::Incoming).attempt("open a packet socket").map_err(|error| error.with_remedy(remedy))
}

/// Whether the relay medium and the capture can run.
pub fn probe_packet_sockets(_: &Sandbox) -> Result<(), Error> {
    open_tap().map(drop)
}
