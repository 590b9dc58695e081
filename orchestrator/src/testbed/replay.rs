//! Applies the timeline on absolute deadlines, so that lateness never adds up.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use caravan_node::clock::Clock;

use super::error::{Attempt, Error};
use super::network::Network;
use super::recorder::Recorder;
use super::supervisor::Message;
use crate::folder::NetworkEvent;
use crate::hosts::Hosts;
use crate::timeline::{Entry, Timeline};
use crate::worker::Stop;

/// The most changes that go to the medium together. All are recorded when the last is in force.
const BATCH: usize = 64;

pub(super) struct Replay {
    pub(super) network: Network,
    pub(super) timeline: Timeline,
    pub(super) hosts: Hosts,
    pub(super) clock: Clock,
    pub(super) recorder: Arc<Recorder>,
    pub(super) supervisor: Sender<Message>,
}

impl Replay {
    /// Runs until it is stopped, which leaves undone only what is not yet due. Hands the network back.
    pub(super) fn run(mut self, stop: &Stop) -> Result<Network, Error> {
        let mut rest = self.timeline.entries().peekable();
        while let Some(&next) = rest.peek() {
            let (stopping, now) = (stop.is_asked(), self.clock.now());
            if now < next.at {
                if stopping {
                    break;
                }
                stop.sleep(next.at - now).attempt("wait for the next link change")?;
            } else if next.link().is_none() {
                // Nobody listens once the run is ending, and then nothing more should start.
                let _ = self.supervisor.send(Message::Due(next));
                rest.next();
            } else {
                let due = std::iter::from_fn(|| rest.next_if(|entry| entry.at <= now && entry.link().is_some()));
                let due: Vec<_> = due.take(BATCH).collect();
                self.network.apply(&due.iter().filter_map(Entry::link).collect::<Vec<_>>())?;
                self.recorder
                    .record(due.iter().filter_map(|entry| NetworkEvent::of(entry.action, &self.hosts, entry.at)))?;
            }
        }
        while !stop.is_asked() {
            stop.sleep(std::time::Duration::from_secs(3600)).attempt("wait for the end")?;
        }
        Ok(self.network)
    }
}
