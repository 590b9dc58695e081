//! Finds neighbours by beacons, and keeps one connection to each.
//!
//! A neighbour is a host that is both heard and connected. Only the end with the lower id dials, once the other's
//! beacon shows that the link works both ways. Connections are closed as soon as the link is gone, because QUIC's own
//! retries would leave one silent for as long again as the outage lasted.

use std::time::Duration;

use crate::history::Event;
use crate::wire::{Beacon, Heard};
use crate::{Effect, HostId, Timing};

/// How many expiry times a handshake may take, at first and at most. It is slower than a beacon when all hosts dial at
/// once, and the time doubles with each that is given up, so that on a busy machine redialling does not crowd out all.
const DIAL_PATIENCE: (u32, u32) = (4, 32);

#[derive(Clone, Debug)]
pub(crate) struct Discovery {
    id: HostId,
    timing: Timing,
    /// The hosts that are heard, in order of id.
    peers: Vec<Peer>,
}

#[derive(Clone, Debug)]
struct Peer {
    id: HostId,
    heard_at: Duration,
    /// What the peer's clock read when it sent the beacon that arrived at `heard_at`.
    clock: Duration,
    link: Link,
    dial_patience: u32,
}

#[derive(Clone, Copy, Debug)]
enum Link {
    Idle,
    Dialling {
        since: Duration,
    },
    Connected {
        /// When the peer last showed that it has the connection too.
        confirmed_at: Duration,
        /// A hop went unacknowledged, and nothing has been heard from the peer since.
        suspect: bool,
    },
}

impl Discovery {
    pub(crate) fn new(id: HostId, timing: Timing) -> Self {
        Self { id, timing, peers: Vec::new() }
    }

    /// The hosts that a token may be sent to.
    pub(crate) fn neighbours(&self) -> impl Iterator<Item = HostId> + Clone {
        self.peers.iter().filter(|peer| matches!(peer.link, Link::Connected { suspect: false, .. })).map(|peer| peer.id)
    }

    pub(crate) fn is_connected(&self, id: HostId) -> bool {
        self.position(id).is_ok_and(|at| self.peers[at].is_connected())
    }

    /// A reading that the neighbour's clock will have reached by our `time`. Its last beacon took some time to come,
    /// so this errs only on the early side, and needs no synchronized clocks.
    pub(crate) fn on_clock_of(&self, neighbour: HostId, time: Duration) -> Duration {
        let peer = &self.peers[self.position(neighbour).expect("neighbours are heard")];
        (peer.clock + time).saturating_sub(peer.heard_at)
    }

    /// Gives up on what has been silent too long, and broadcasts a beacon.
    pub(crate) fn tick(&mut self, now: Duration, effects: &mut Vec<Effect>) {
        let expiry = self.timing.expiry;
        self.peers.retain_mut(|peer| {
            let heard = now <= peer.heard_at + expiry;
            let lapsed = match peer.link {
                Link::Idle => false,
                Link::Dialling { since } => now > since + expiry * peer.dial_patience,
                Link::Connected { confirmed_at, .. } => now > confirmed_at + expiry,
            };
            if lapsed && !peer.is_connected() {
                peer.dial_patience = (2 * peer.dial_patience).min(DIAL_PATIENCE.1);
            }
            if lapsed || !heard {
                peer.disconnect(effects);
            }
            heard
        });
        let hears = self.peers.iter().map(|peer| Heard { host: peer.id, connected: peer.is_connected() }).collect();
        effects.push(Effect::Broadcast(Beacon { from: self.id, clock: now.as_micros() as u64, hears }));
    }

    /// The radio has been switched off.
    pub(crate) fn forget_all(&mut self, effects: &mut Vec<Effect>) {
        self.peers.drain(..).for_each(|mut peer| peer.disconnect(effects));
    }

    pub(crate) fn handle_beacon(&mut self, now: Duration, beacon: &Beacon, effects: &mut Vec<Effect>) {
        let clock = Duration::from_micros(beacon.clock);
        let at = self.position(beacon.from).unwrap_or_else(|at| {
            self.peers.insert(
                at,
                Peer { id: beacon.from, heard_at: now, clock, link: Link::Idle, dial_patience: DIAL_PATIENCE.0 },
            );
            at
        });
        let peer = &mut self.peers[at];
        (peer.heard_at, peer.clock) = (now, clock);
        match (beacon.hears.iter().find(|heard| heard.host == self.id), peer.link) {
            (None, _) => peer.disconnect(effects),
            (Some(_), Link::Idle) if self.id < peer.id => {
                peer.link = Link::Dialling { since: now };
                effects.push(Effect::Connect(peer.id));
            }
            (Some(Heard { connected: true, .. }), Link::Connected { .. }) => peer.confirm(now),
            (Some(_), _) => {}
        }
    }

    pub(crate) fn handle_connected(&mut self, now: Duration, id: HostId, effects: &mut Vec<Effect>) {
        let Some(peer) = self.peer_mut(id) else { return effects.push(Effect::Disconnect(id)) };
        if !peer.is_connected() {
            effects.push(Effect::Record(Event::NeighbourUp { peer: id }));
        }
        peer.confirm(now);
    }

    pub(crate) fn handle_closed(&mut self, id: HostId, effects: &mut Vec<Effect>) {
        if let Some(peer) = self.peer_mut(id) {
            peer.disconnect(effects);
        }
    }

    /// A frame from a neighbour is as good a sign of its connection as a beacon.
    pub(crate) fn handle_frame(&mut self, now: Duration, id: HostId) {
        if let Some(peer) = self.peer_mut(id).filter(|peer| peer.is_connected()) {
            peer.confirm(now);
        }
    }

    /// Keeps tokens away from a neighbour until it is heard from again. The table lags the links, and without this
    /// every token would wait out the same dead link.
    pub(crate) fn suspect(&mut self, id: HostId) {
        if let Some(Peer { link: Link::Connected { suspect, .. }, .. }) = self.peer_mut(id) {
            *suspect = true;
        }
    }

    fn position(&self, id: HostId) -> Result<usize, usize> {
        self.peers.binary_search_by_key(&id, |peer| peer.id)
    }

    fn peer_mut(&mut self, id: HostId) -> Option<&mut Peer> {
        self.position(id).ok().map(|at| &mut self.peers[at])
    }
}

impl Peer {
    fn is_connected(&self) -> bool {
        matches!(self.link, Link::Connected { .. })
    }

    fn confirm(&mut self, now: Duration) {
        (self.link, self.dial_patience) = (Link::Connected { confirmed_at: now, suspect: false }, DIAL_PATIENCE.0);
    }

    fn disconnect(&mut self, effects: &mut Vec<Effect>) {
        if self.is_connected() {
            effects.push(Effect::Record(Event::NeighbourDown { peer: self.id }));
        }
        if !matches!(std::mem::replace(&mut self.link, Link::Idle), Link::Idle) {
            effects.push(Effect::Disconnect(self.id));
        }
    }
}
