//! The simulated medium: packets on the relay's link model, in virtual time.

use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::Duration;

use caravan_core::HostId;
use caravan_core::wire::Beacon;
use rand_chacha::ChaCha8Rng;

use super::agenda::{Agenda, Task};
use super::streams::End;
use crate::link::Channels;

/// What it takes a real node to answer a packet. It also keeps cause and effect apart on links with no delay.
const PROCESSING: Duration = Duration::from_micros(50);
/// Ethernet, IP and UDP headers, and a beacon's signature or QUIC's header and tag.
const OVERHEAD: usize = 42 + 32;

#[derive(Clone)]
pub(super) enum Packet {
    Beacon(Rc<Beacon>),
    /// The segment with this number in the stream that `End` sends.
    Segment(End, u64),
    Close(End),
}

pub(super) struct Air {
    pub(super) agenda: Agenda,
    pub(super) channels: Channels<Packet>,
    pub(super) rng: ChaCha8Rng,
}

impl Air {
    pub(super) fn send(&mut self, from: HostId, receivers: RangeInclusive<HostId>, packet: Packet, bytes: usize) {
        let leaving = self.agenda.now + PROCESSING;
        for (arrival, to) in self.channels.send(leaving, (from, receivers), (packet, OVERHEAD + bytes), &mut self.rng) {
            self.agenda.add(arrival, Task::Arrival { from, to });
        }
    }
}
