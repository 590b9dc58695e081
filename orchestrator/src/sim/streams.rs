//! What stands in for QUIC: a three-way handshake, and one ordered stream each way that repeats lost packets after a
//! timeout that doubles. It has no congestion control, and a sender learns of an arrival for free.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use caravan_core::wire::{self, Frame};
use caravan_core::{HostId, Input};

use super::agenda::Task;
use super::air::{Air, Packet};

/// The part of a frame that one packet carries, and the size of a handshake's.
const PACKET_BYTES: usize = 1150;
/// What quinn's probe timeout allows for a delayed acknowledgement.
const ACK_DELAY: Duration = Duration::from_millis(25);

/// One end of a connection.
#[derive(Clone, Copy)]
pub(super) struct End {
    connection: u64,
    dialled: bool,
}

/// A look at whether a segment has arrived.
pub(super) struct Retry {
    end: End,
    number: u64,
    waited: Duration,
}

pub(super) struct Streams {
    round_trip: Duration,
    /// The accepting side, and then the dialling one.
    connections: BTreeMap<u64, [Side; 2]>,
    dialled: u64,
    /// The end through which a host talks to a peer.
    current: BTreeMap<(HostId, HostId), End>,
}

struct Side {
    host: HostId,
    state: State,
    /// What this side has sent and the other has not read, starting with segment number `read`, and whether each has
    /// arrived.
    unread: VecDeque<(Segment, bool)>,
    read: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Listening,
    Shaking,
    Open,
    Closed,
}

enum Segment {
    Hello,
    /// A packet of a frame that takes more than one, other than its last.
    Part,
    Frame(Frame, usize),
}

impl End {
    fn other(self) -> Self {
        Self { dialled: !self.dialled, ..self }
    }
}

impl Streams {
    pub(super) fn new(round_trip: Duration) -> Self {
        Self { round_trip, connections: BTreeMap::new(), dialled: 0, current: BTreeMap::new() }
    }

    pub(super) fn connect(&mut self, air: &mut Air, host: HostId, peer: HostId) {
        let side = |host, state| Side { host, state, unread: VecDeque::new(), read: 0 };
        let end = End { connection: self.dialled, dialled: true };
        self.dialled += 1;
        self.connections.insert(end.connection, [side(peer, State::Listening), side(host, State::Shaking)]);
        self.adopt(air, host, peer, end);
        self.push(air, end, Segment::Hello);
    }

    pub(super) fn disconnect(&mut self, air: &mut Air, host: HostId, peer: HostId) {
        if let Some(end) = self.current.remove(&(host, peer)) {
            air.send(host, peer..=peer, Packet::Close(end), 0);
            self.close(end);
        }
    }

    /// A crash: the peers are told nothing.
    pub(super) fn forget(&mut self, host: HostId) {
        let lost: Vec<_> = self.current.extract_if((host, HostId(0))..=(host, HostId(u16::MAX)), |_, _| true).collect();
        lost.into_iter().for_each(|(_, end)| self.close(end));
    }

    pub(super) fn send(&mut self, air: &mut Air, host: HostId, peer: HostId, frame: Frame) {
        let Some(&end) = self.current.get(&(host, peer)) else { return };
        let bytes = 4 + wire::encoded_len(&frame);
        (1..bytes.div_ceil(PACKET_BYTES)).for_each(|_| self.push(air, end, Segment::Part));
        self.push(air, end, Segment::Frame(frame, (bytes - 1) % PACKET_BYTES + 1));
    }

    /// Sends the segment again if it has not arrived. A sender that `is_frozen` only waits.
    pub(super) fn retry(&mut self, air: &mut Air, retry: Retry, is_frozen: impl Fn(HostId) -> bool) {
        let Some(side) = self.side(retry.end).filter(|side| side.state != State::Closed) else { return };
        let host = side.host;
        if side.segment(retry.number).is_none_or(|(_, arrived)| *arrived) {
            return;
        }
        if is_frozen(host) {
            air.agenda.add(air.agenda.now + retry.waited, Task::Retry(retry));
        } else {
            self.transmit(air, Retry { waited: retry.waited * 2, ..retry });
        }
    }

    /// A segment from `sender` has reached its peer. Returns what the peer's host is to be told.
    pub(super) fn handle_segment(&mut self, air: &mut Air, sender: End, number: u64) -> Vec<Input<'static>> {
        let (receiver, mut inputs) = (sender.other(), Vec::new());
        let Some(host) = self.side(receiver).filter(|side| side.state != State::Closed).map(|side| side.host) else {
            return inputs;
        };
        let Some((_, arrived)) = self.side(sender).and_then(|side| side.segment(number)) else { return inputs };
        *arrived = true;
        while let Some((peer, segment)) = self.side(sender).and_then(Side::read) {
            let side = self.side(receiver).expect("a connection has two sides");
            match (segment, side.state) {
                (Segment::Frame(frame, _), _) => inputs.push(Input::Frame(peer, frame)),
                (Segment::Part, _) => {}
                (Segment::Hello, State::Listening) => {
                    side.state = State::Shaking;
                    self.push(air, receiver, Segment::Hello);
                }
                (Segment::Hello, _) => {
                    side.state = State::Open;
                    if receiver.dialled {
                        self.push(air, receiver, Segment::Hello)
                    } else {
                        self.adopt(air, host, peer, receiver)
                    }
                    inputs.push(Input::Connected(peer));
                }
            }
        }
        inputs
    }

    /// Whether the closing of `sender` ends the connection that `host` has with `peer`.
    pub(super) fn handle_close(&self, sender: End, host: HostId, peer: HostId) -> bool {
        self.current.get(&(host, peer)).is_some_and(|end| end.connection == sender.connection)
    }

    fn adopt(&mut self, air: &mut Air, host: HostId, peer: HostId, end: End) {
        self.disconnect(air, host, peer);
        self.current.insert((host, peer), end);
    }

    fn close(&mut self, end: End) {
        self.side(end).into_iter().for_each(|side| side.state = State::Closed);
        // An accepting side that never opened has no host to close it.
        let other_is_held = self
            .side(end.other())
            .is_some_and(|side| side.state == State::Open || (!end.dialled && side.state == State::Shaking));
        if !other_is_held {
            self.connections.remove(&end.connection);
        }
    }

    fn side(&mut self, end: End) -> Option<&mut Side> {
        Some(&mut self.connections.get_mut(&end.connection)?[usize::from(end.dialled)])
    }

    fn push(&mut self, air: &mut Air, end: End, segment: Segment) {
        let Some(side) = self.side(end) else { return };
        let number = side.read + side.unread.len() as u64;
        side.unread.push_back((segment, false));
        self.transmit(air, Retry { end, number, waited: self.round_trip + ACK_DELAY });
    }

    fn transmit(&mut self, air: &mut Air, retry: Retry) {
        let Some(peer) = self.side(retry.end.other()).map(|side| side.host) else { return };
        let side = self.side(retry.end).expect("a connection has two sides");
        let bytes =
            if let Some((Segment::Frame(_, bytes), _)) = side.segment(retry.number) { *bytes } else { PACKET_BYTES };
        air.send(side.host, peer..=peer, Packet::Segment(retry.end, retry.number), bytes);
        air.agenda.add(air.agenda.now + retry.waited, Task::Retry(retry));
    }
}

impl Side {
    fn segment(&mut self, number: u64) -> Option<&mut (Segment, bool)> {
        self.unread.get_mut(number.checked_sub(self.read)? as usize)
    }

    /// The next segment and its sender, if it has arrived.
    fn read(&mut self) -> Option<(HostId, Segment)> {
        let (segment, _) = self.unread.pop_front_if(|(_, arrived)| *arrived)?;
        self.read += 1;
        Some((self.host, segment))
    }
}
