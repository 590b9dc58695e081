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
use crate::folder::Carriage;
use crate::hosts;
use crate::link::{Change, Pair, Shape};
use crate::testbed::Sandbox;
use crate::testbed::error::Error;
use crate::testbed::netlink::{Filter, Handle, Netlink, Qdisc, Rule};
use crate::testbed::network::LOOPBACK;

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

#[derive(Default)]
struct Port {
    /// The hosts that hear this one. Their slots number the filters that lead to them.
    listeners: Slots,
    /// The hosts that this one hears. Their slots place the netems that their frames pass.
    speakers: Slots,
    prios: u16,
}

#[derive(Default)]
struct Slots {
    taken: HashMap<HostId, Slot>,
    vacant: Vec<Slot>,
}

impl Slots {
    fn take(&mut self, host: HostId) -> Slot {
        let slot = self.vacant.pop().unwrap_or(Slot(self.taken.len() as u16));
        self.taken.insert(host, slot);
        slot
    }

    fn vacate(&mut self, host: HostId) -> Option<Slot> {
        self.taken.remove(&host).inspect(|&slot| self.vacant.push(slot))
    }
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
        self.add_open(netlink, interface);
        self.close(netlink, interface);
    }

    /// Until it is closed, what no filter claims passes unshaped.
    fn add_open(self, netlink: &mut Netlink, interface: u32) {
        let parent = self.parent().map_or(Handle::ROOT, |(parent, band)| parent.band(band));
        netlink.add_qdisc(interface, parent, self.handle(), Qdisc::Prio);
        netlink.add_filter(Filter { interface, qdisc: self.handle(), number: ANCHOR }, Rule::Anchor);
    }

    fn close(self, netlink: &mut Netlink, interface: u32) {
        netlink.add_qdisc(interface, self.band(1), Handle::UNSPEC, Qdisc::Drain);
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

    /// From the far end back, since an empty band would forward frames unshaped.
    fn bring_up(&mut self, from: HostId, to: HostId, shape: Shape) -> Result<(), Error> {
        let needed =
            1 + self.ports[from.index()].listeners.taken.len().max(self.ports[to.index()].speakers.taken.len());
        if needed > MOST_NEIGHBOURS {
            return Err(Error::Crowded { needed, most: MOST_NEIGHBOURS });
        } else if self.shaped {
            self.add_netem(from, to, shape);
        }
        let [unicast, multicast] = self.ports[from.index()].listeners.take(to).ingress(port_index(from));
        self.netlink.add_filter(unicast, Rule::Redirect { mac: hosts::mac(to), to: port_index(to) });
        self.netlink.add_filter(multicast, Rule::MirrorMulticast { to: port_index(to) });
        Ok(())
    }

    fn add_netem(&mut self, from: HostId, to: HostId, shape: Shape) {
        let (receiver, interface) = (&mut self.ports[to.index()], port_index(to));
        let slot = receiver.speakers.take(from);
        if slot.leaf().0.0 == receiver.prios {
            Prio(receiver.prios).add(&mut self.netlink, interface);
            receiver.prios += 1;
        }
        let (parent, handle) = slot.netem();
        self.netlink.add_qdisc(interface, parent, handle, Qdisc::Netem(shape));
        for (filter, class) in slot.egress(interface) {
            self.netlink.add_filter(filter, Rule::Classify { from: &port(from).name, class });
        }
    }

    fn take_down(&mut self, from: HostId, to: HostId) {
        if let Some(slot) = self.ports[from.index()].listeners.vacate(to) {
            slot.ingress(port_index(from)).into_iter().for_each(|filter| self.netlink.delete_filter(filter));
        }
        if let Some(slot) = self.ports[to.index()].speakers.vacate(from) {
            slot.egress(port_index(to)).for_each(|(filter, _)| self.netlink.delete_filter(filter));
            // Frames that wait in a netem would still arrive, and would hold up the slot's next link.
            let (parent, handle) = slot.netem();
            self.netlink.delete_qdisc(port_index(to), parent, handle);
        }
    }

    fn reshape(&mut self, from: HostId, to: HostId, shape: Shape) {
        if let Some((parent, handle)) = self.ports[to.index()].speakers.taken.get(&from).map(|slot| slot.netem()) {
            self.netlink.change_netem(port_index(to), parent, handle, shape);
        }
    }
}

impl Medium for Kernel {
    fn apply(&mut self, changes: &[(Pair, Change)]) -> Result<(), Error> {
        for &(pair, change) in changes {
            for (from, to) in pair.directions() {
                match change.shape_from(from) {
                    None => self.take_down(from, to),
                    Some(shape) if self.ports[from.index()].listeners.taken.contains_key(&to) => {
                        self.reshape(from, to, shape)
                    }
                    Some(shape) => self.bring_up(from, to, shape)?,
                }
            }
        }
        Ok(self.netlink.flush()?)
    }

    fn allow_shapes(&mut self) -> Result<(), Error> {
        if self.shaped {
            return Ok(());
        }
        const REMEDY: &str = "This kernel cannot shape links with netem. Start the run with `--medium relay`.";
        shaping_requests(&mut self.netlink);
        self.netlink.flush().map_err(|error| Error::from(error).with_remedy(REMEDY))?;
        let all = HostId::all(self.ports.len());
        all.clone().for_each(|host| Prio(0).add_open(&mut self.netlink, port_index(host)));
        for from in all.clone() {
            let listeners: Vec<_> = self.ports[from.index()].listeners.taken.keys().copied().collect();
            listeners.into_iter().for_each(|to| self.add_netem(from, to, Shape::default()));
        }
        all.for_each(|host| Prio(0).close(&mut self.netlink, port_index(host)));
        self.shaped = true;
        Ok(self.netlink.flush()?)
    }

    fn finish(self: Box<Self>) -> Result<Carriage, Error> {
        Ok(Carriage::default())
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
    probe(sandbox, REMEDY, shaping_requests)
}

fn shaping_requests(netlink: &mut Netlink) {
    Prio(0).add(netlink, LOOPBACK);
    let (parent, handle) = Slot(0).netem();
    netlink.add_qdisc(LOOPBACK, parent, handle, Qdisc::Netem(Shape::default()));
}

/// Tries requests on the sandbox's own loopback interface, which is down and carries nothing.
fn probe(_: &Sandbox, remedy: &'static str, requests: impl FnOnce(&mut Netlink)) -> Result<(), Error> {
    let mut netlink = Netlink::open()?;
    requests(&mut netlink);
    netlink.flush().map_err(|error| Error::from(error).with_remedy(remedy))
}
