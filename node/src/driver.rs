//! The node's loop: feeds the host machine, and carries out its effects.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use caravan_core::history::{Event, Journal};
use caravan_core::wire::Frame;
use caravan_core::{Compacts, Effect, Host, HostId, Input};
use caravan_promotion::Record;
use caravan_promotion::api::Reply;
use tokio::signal::unix::Signal;
use tracing::{debug, info, warn};

use crate::Network;
use crate::beacons::Beacons;
use crate::clock::{Alarm, Clock};
use crate::lock::Server;
use crate::socket::{Connection, Request, Socket};
use crate::store::Disk;
use crate::transport::Transport;

/// Time for the last frames, which the history already says were sent, to leave.
const LINGER: Duration = Duration::from_millis(20);

pub(crate) struct Driver {
    pub(crate) network: Arc<Network>,
    pub(crate) transport: Transport,
    pub(crate) beacons: Beacons,
    pub(crate) socket: Socket,
    pub(crate) lock: Server,
    /// Only on a host with compacts.
    pub(crate) disk: Option<Disk>,
    /// SIGTERM; SIGINT, outside a testbed; and the SIGUSR1 by which a testbed injects a transient fault.
    pub(crate) stop: Signal,
    pub(crate) interrupt: Option<Signal>,
    pub(crate) corrupt: Option<Signal>,
    pub(crate) journal: Journal,
    pub(crate) history: Option<File>,
}

impl Driver {
    /// Runs one life of host `id`, until it is told to stop.
    pub(crate) async fn run(mut self, id: HostId, compacts: Option<Compacts>, clock: Clock, seed: u64) -> Result<()> {
        let outcome = self.live(id, compacts, clock, seed).await;
        if let Err(error) = &outcome {
            let reason =
                format!("the node has stopped, and what it had not answered may or may not be done: {error:#}");
            self.socket.tell_all(&Reply::Error { id: None, reason });
        }
        tokio::time::sleep(LINGER).await;
        match self.disk {
            Some(disk) if outcome.is_ok() => Ok(disk.close().await?),
            _ => outcome,
        }
    }

    async fn live(&mut self, id: HostId, compacts: Option<Compacts>, clock: Clock, seed: u64) -> Result<()> {
        let mut alarm = Alarm::new(clock)?;
        let now = clock.now();
        let (mut host, effects) = Host::boot(id, &self.network.protocols, compacts, now, seed);
        self.perform(now, effects)?;
        if self.lock.is_held() {
            self.perform(now, host.handle(now, Input::Occupied))?;
        }
        loop {
            while let Some(input) = self.lock.news()? {
                let now = clock.now();
                self.perform(now, host.handle(now, input))?;
            }
            let beacon;
            let input = tokio::select! {
                _ = self.stop.recv() => Input::Stop,
                Some(()) = async { self.interrupt.as_mut()?.recv().await } => Input::Stop,
                Some(()) = async { self.corrupt.as_mut()?.recv().await } => Input::Corrupt,
                () = self.lock.wait() => continue,
                (client, request) = self.socket.next() => {
                    let Some(input) = self.route(client, request) else { continue };
                    input
                }
                Some(written) = async { self.disk.as_mut()?.written().await } => written.map(|()| Input::Written)?,
                input = self.transport.next() => input,
                received = self.beacons.receive() => {
                    beacon = received?;
                    Input::Beacon(&beacon)
                }
                due = alarm.ring_by(host.deadline()) => self.note_lateness(clock.now(), due?).map(|()| Input::Timer)?,
            };
            let (now, stopping) = (clock.now(), matches!(input, Input::Stop));
            self.perform(now, host.handle(now, input))?;
            if stopping {
                return Ok(());
            }
        }
    }

    fn note_lateness(&mut self, now: Duration, due: Duration) -> io::Result<()> {
        let late = now.saturating_sub(due);
        if self.network.tolerance.is_some_and(|tolerance| late > tolerance) {
            self.perform(now, vec![Effect::Record(Event::Starved { late_us: late.as_micros() as u64 })])?;
        }
        Ok(())
    }

    /// Returns the request as an input, if it is for the host itself.
    fn route(&mut self, client: Connection, request: Option<Request>) -> Option<Input<'static>> {
        match request {
            Some(Request::Compacts(request)) if self.disk.is_some() => return Some(Input::Request(client.id, request)),
            Some(Request::Compacts(_)) => {
                let reason = "this host has no part in `compacts`".to_owned();
                self.socket.tell(client.id, &Reply::Error { id: None, reason });
            }
            Some(Request::Lock(request)) => self.lock.handle(client, Some(request)),
            None => self.lock.handle(client, None),
        }
        None
    }

    /// Writes all the records first, straight to the kernel, so that a kill cannot leave an effect unannounced.
    fn perform(&mut self, now: Duration, mut effects: Vec<Effect>) -> io::Result<()> {
        let mut records = Vec::new();
        for effect in &effects {
            if let Effect::Record(event) = effect {
                let event = event.clone().map(|host| self.network.hosts[host.index()].name.as_str());
                match &event {
                    Event::Boot { .. }
                    | Event::Corrupted { .. }
                    | Event::Stop
                    | Event::NeighbourUp { .. }
                    | Event::NeighbourDown { .. } => {
                        info!(t = now.as_secs_f64(), "{event:?}");
                    }
                    Event::Compacts(Record::Breach { peer, reason }) => warn!("{peer} is not heeded: {reason}"),
                    _ => debug!(t = now.as_secs_f64(), "{event:?}"),
                }
                self.journal.append(&mut records, now, &event)?;
            }
        }
        self.history.iter_mut().try_for_each(|history| history.write_all(&records))?;

        put_acknowledgement_last(&mut effects);
        for effect in effects {
            match effect {
                Effect::Record(_) => {}
                Effect::Broadcast(beacon) => self.beacons.send(&beacon),
                Effect::Grant => self.lock.grant()?,
                Effect::Reply(client, reply) => self.socket.tell(client, &reply),
                Effect::Write(batch) => {
                    self.disk.as_mut().expect("compacts have a disk").write(batch, self.socket.is_lone())
                }
                Effect::Connect(peer) => self.transport.connect(peer),
                Effect::Disconnect(peer) => self.transport.disconnect(peer),
                Effect::Send(peer, frame) => self.transport.send(peer, frame),
            }
        }
        Ok(())
    }
}

/// Nobody is waiting for it yet, and everybody is for the token. Frames for one host keep their order.
fn put_acknowledgement_last(effects: &mut [Effect]) {
    let Some(at) = effects.iter().position(|effect| matches!(effect, Effect::Send(_, Frame::Ack { .. }))) else {
        return;
    };
    if let [Effect::Send(peer, _), later @ ..] = &effects[at..]
        && !later.iter().any(|effect| matches!(effect, Effect::Send(to, _) if to == peer))
    {
        effects[at..].rotate_left(1);
    }
}
