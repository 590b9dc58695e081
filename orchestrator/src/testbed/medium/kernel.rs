//! The `kernel` medium: tc decides who hears whom, and netem shapes each direction of each link.
//!
//! There is no bridge. The direction s → r is two ingress filters on s's port, which send r's frames and copies of
//! broadcasts to r's port. There, if the run has shaped links, egress filters lead whatever came from s to that
//! direction's own netem.
//!
//! The netems hang in a tree of `prio` qdiscs. (HTB would be flatter, but each of its classes joins a machine-wide list
//! that is searched linearly.) In each `prio`, band 1 drains strays, [`LEAVES`] bands hold netems and [`BRANCHES`] hold
//! further `prio`s, which are made when they are first needed.

use std::collections::HashMap;

use caravan_core::HostId;

use super::{Medium, port, port_index};
use crate::hosts;
use crate::link::{Pair, Shape};
use crate::testbed::Sandbox;
use crate::testbed::error::Error;
use crate::testbed::netlink::{Filter, Handle, Netlink, Qdisc, Rule};
use crate::testbed::network::LOOPBACK;
use crate::timeline::Change;

const LEAVES: u16 = 10;
const BRANCHES: u16 = 5;

/// Filters are numbered up to this, and a neighbour takes two.
const ANCHOR: u16 = 0xfff;
pub(super) const MOST_NEIGHBOURS: usize = 2000;

const INGRESS: Handle = Handle { major: 0xffff, minor: 0 };

pub(super) struct Kernel {
    netlink: Netlink,
    shaped: bool,
    ports: Vec<Port>,
}

/// Each of a port's neighbours has a slot, which numbers the filters towards it and the netem from it.
#[derive(Default)]
struct Port {
    slots: HashMap<HostId, Slot>,
    vacant: Vec<Slot>,
    prios: u16,
}

#[derive(Clone, Copy)]
struct Slot(u16);

/// A `prio` of a port's tree, numbered breadth first from the root.
#[derive(Clone, Copy)]
struct Prio(u16);

impl Prio {
    fn handle(self) -> Handle {
        Handle { major: 1 + self.0, minor: 0 }
    }

    fn band(self, band: u16) -> Handle {
        Handle { minor: band, ..self.handle() }
    }

    /// The `prio` that holds this one, and in which band.
    fn parent(self) -> Option<(Self, u16)> {
        let place = self.0.checked_sub(1)?;
        Some((Self(place / BRANCHES), 2 + LEAVES + place % BRANCHES))
    }

    fn add(self, netlink: &mut Netlink, interface: u32) {
        let parent = self.parent().map_or(Handle::ROOT, |(parent, band)| parent.band(band));
        netlink.add_qdisc(interface, parent, self.handle(), Qdisc::Prio);
        netlink.add_qdisc(interface, self.band(1), Handle::UNSPEC, Qdisc::Drain);
        netlink.add_filter(Filter { interface, qdisc: self.handle(), number: ANCHOR }, Rule::Anchor);
    }
}

impl Slot {
    /// The `prio` and band that hold the slot's netem.
    fn leaf(self) -> (Prio, u16) {
        (Prio(self.0 / LEAVES), 2 + self.0 % LEAVES)
    }

    /// The netem's parent and handle.
    fn netem(self) -> (Handle, Handle) {
        let (prio, band) = self.leaf();
        (prio.band(band), Handle { major: 0x1000 + self.0, minor: 0 })
    }

    /// The filters that lead to the netem, from the leaf to the root, each with the class that it selects.
    fn egress(self, interface: u32) -> impl Iterator<Item = (Filter, Handle)> {
        std::iter::successors(Some(self.leaf()), |(prio, _)| prio.parent())
            .map(move |(prio, band)| (Filter { interface, qdisc: prio.handle(), number: 1 + self.0 }, prio.band(band)))
    }

    /// The filters for unicast and for multicast.
    fn ingress(self, interface: u32) -> [Filter; 2] {
        [1, 2].map(|offset| Filter { interface, qdisc: INGRESS, number: 2 * self.0 + offset })
    }
}

impl Kernel {
    pub(super) fn new(hosts: usize, shaped: bool) -> Result<Self, Error> {
        let mut netlink = Netlink::open()?;
        for interface in HostId::all(hosts).map(port_index) {
            netlink.add_qdisc(interface, Handle::INGRESS, INGRESS, Qdisc::Ingress);
            netlink.add_filter(Filter { interface, qdisc: INGRESS, number: ANCHOR }, Rule::Anchor);
            if shaped {
                Prio(0).add(&mut netlink, interface);
            }
        }
        netlink.flush()?;
        let ports = (0..hosts).map(|_| Port { prios: 1, ..Port::default() }).collect();
        Ok(Self { netlink, shaped, ports })
    }

    fn slot(&self, host: HostId, neighbour: HostId) -> Slot {
        self.ports[host.index()].slots[&neighbour]
    }

    /// From the far end back, since an empty band would forward frames unshaped.
    fn bring_up(&mut self, pair: Pair, shape: Shape) {
        for (host, neighbour) in pair.directions() {
            let (state, interface) = (&mut self.ports[host.index()], port_index(host));
            let slot = state.vacant.pop().unwrap_or(Slot(state.slots.len() as u16));
            state.slots.insert(neighbour, slot);
            if self.shaped {
                if slot.leaf().0.0 == state.prios {
                    Prio(state.prios).add(&mut self.netlink, interface);
                    state.prios += 1;
                }
                let (parent, handle) = slot.netem();
                self.netlink.add_qdisc(interface, parent, handle, Qdisc::Netem(shape));
                for (filter, class) in slot.egress(interface) {
                    self.netlink.add_filter(filter, Rule::Classify { from: &port(neighbour).name, class });
                }
            }
        }
        for (host, neighbour) in pair.directions() {
            let ([unicast, multicast], to) =
                (self.slot(host, neighbour).ingress(port_index(host)), port_index(neighbour));
            self.netlink.add_filter(unicast, Rule::Redirect { mac: hosts::mac(neighbour), to });
            self.netlink.add_filter(multicast, Rule::MirrorMulticast { to });
        }
    }

    fn take_down(&mut self, pair: Pair) {
        for (host, neighbour) in pair.directions() {
            let filters = self.slot(host, neighbour).ingress(port_index(host));
            filters.into_iter().for_each(|filter| self.netlink.delete_filter(filter));
        }
        for (host, neighbour) in pair.directions() {
            let (state, interface) = (&mut self.ports[host.index()], port_index(host));
            let slot = state.slots.remove(&neighbour).expect("the timeline takes down only links that are up");
            state.vacant.push(slot);
            if self.shaped {
                slot.egress(interface).for_each(|(filter, _)| self.netlink.delete_filter(filter));
                // Frames that wait in a netem would still arrive, and would hold up the slot's next link.
                let (parent, handle) = slot.netem();
                self.netlink.delete_qdisc(interface, parent, handle);
            }
        }
    }

    fn reshape(&mut self, pair: Pair, shape: Shape) {
        for (host, neighbour) in pair.directions() {
            let (parent, handle) = self.slot(host, neighbour).netem();
            self.netlink.change_netem(port_index(host), parent, handle, shape);
        }
    }
}

impl Medium for Kernel {
    fn apply(&mut self, changes: &[(Pair, Change)]) -> Result<(), Error> {
        for &(pair, change) in changes {
            match change {
                Change::Up(shape) => self.bring_up(pair, shape),
                Change::Reshape(shape) => self.reshape(pair, shape),
                Change::Down => self.take_down(pair),
            }
        }
        Ok(self.netlink.flush()?)
    }

    fn finish(self: Box<Self>) -> Result<u64, Error> {
        Ok(0)
    }
}

/// Whether the kernel can carry ideal links.
pub fn probe_switching(sandbox: &Sandbox) -> Result<(), Error> {
    const REMEDY: &str = "The kernel medium needs the modules sch_ingress, cls_u32 and act_mirred. \
                          The relay medium needs none.";
    probe(sandbox, REMEDY, |netlink| {
        netlink.add_qdisc(LOOPBACK, Handle::INGRESS, INGRESS, Qdisc::Ingress);
        netlink.add_filter(Slot(0).ingress(LOOPBACK)[0], Rule::MirrorMulticast { to: LOOPBACK });
    })
}

/// Whether the kernel can also give links delay, loss and a rate.
pub fn probe_shaping(sandbox: &Sandbox) -> Result<(), Error> {
    const REMEDY: &str = "Shaped links on the kernel medium need the modules sch_prio and sch_netem: Debian and Ubuntu \
                          have them, Fedora and RHEL in kernel-modules-extra, and so has the Vagrant VM. The relay \
                          medium needs neither.";
    probe(sandbox, REMEDY, |netlink| {
        Prio(0).add(netlink, LOOPBACK);
        let (parent, handle) = Slot(0).netem();
        netlink.add_qdisc(LOOPBACK, parent, handle, Qdisc::Netem(Shape::default()));
    })
}

/// Tries requests on the sandbox's own loopback interface, which is down and carries nothing.
fn probe(_: &Sandbox, remedy: &'static str, requests: impl FnOnce(&mut Netlink)) -> Result<(), Error> {
    let mut netlink = Netlink::open()?;
    requests(&mut netlink);
    netlink.flush().map_err(|error| Error::from(error).with_remedy(remedy))
}
