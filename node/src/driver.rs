//! The node's loop: feeds the host machine, and carries out its effects.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use caravan_core::history::{Event, Journal};
use caravan_core::{Effect, Host, HostId, Input};
use tokio::signal::unix::Signal;
use tracing::{debug, info};

use crate::Network;
use crate::beacons::Beacons;
use crate::clock::{Alarm, Clock};
use crate::transport::Transport;

/// Time for the last frames, which the history already says were sent, to leave.
const LINGER: Duration = Duration::from_millis(20);

pub(crate) struct Driver {
    pub(crate) network: Arc<Network>,
    pub(crate) transport: Transport,
    pub(crate) beacons: Beacons,
    pub(crate) journal: Journal,
    pub(crate) history: File,
}

impl Driver {
    /// Runs one life of host `id`, until `stop`.
    pub(crate) async fn run(mut self, id: HostId, clock: Clock, seed: u64, mut stop: Signal) -> io::Result<()> {
        let mut alarm = Alarm::new(clock)?;
        let now = clock.now();
        let (mut host, effects) = Host::boot(id, self.network.protocols.clone(), now, seed);
        self.perform(now, effects)?;
        loop {
            let beacon;
            let input = tokio::select! {
                _ = stop.recv() => Input::Stop,
                input = self.transport.next() => input,
                received = self.beacons.receive() => {
                    beacon = received?;
                    Input::Beacon(&beacon)
                }
                rung = alarm.ring_by(host.deadline()) => rung.map(|()| Input::Timer)?,
            };
            let (now, stopping) = (clock.now(), matches!(input, Input::Stop));
            self.perform(now, host.handle(now, input))?;
            if stopping {
                tokio::time::sleep(LINGER).await;
                return Ok(());
            }
        }
    }

    /// Writes all the records first, straight to the kernel, so that a kill cannot leave an effect unannounced.
    fn perform(&mut self, now: Duration, effects: Vec<Effect>) -> io::Result<()> {
        let mut records = Vec::new();
        for effect in &effects {
            if let Effect::Record(event) = effect {
                let event = event.clone().map(|host| self.network.hosts[host.index()].name.as_str());
                match event {
                    Event::Boot | Event::Stop | Event::NeighbourUp { .. } | Event::NeighbourDown { .. } => {
                        info!(t = now.as_secs_f64(), "{event:?}");
                    }
                    _ => debug!(t = now.as_secs_f64(), "{event:?}"),
                }
                self.journal.append(&mut records, now, &event)?;
            }
        }
        self.history.write_all(&records)?;

        for effect in effects {
            match effect {
                Effect::Record(_) => {}
                Effect::Broadcast(beacon) => self.beacons.send(&beacon),
                Effect::Connect(peer) => self.transport.connect(peer),
                Effect::Disconnect(peer) => self.transport.disconnect(peer),
                Effect::Send(peer, frame) => self.transport.send(peer, frame),
            }
        }
        Ok(())
    }
}
