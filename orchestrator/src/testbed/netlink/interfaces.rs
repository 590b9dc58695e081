//! Requests about interfaces, addresses, routes and neighbours.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::{AsRawFd, BorrowedFd};

use rtnetlink::packet_core::{NLM_F_CREATE, NLM_F_REPLACE};
use rtnetlink::packet_route::address::AddressHeaderFlags;
use rtnetlink::packet_route::link::{InfoData, InfoKind, InfoVeth, LinkAttribute, State};
use rtnetlink::packet_route::neighbour::{NeighbourAddress, NeighbourAttribute, NeighbourMessage, NeighbourState};
use rtnetlink::packet_route::route::RouteScope;
use rtnetlink::packet_route::{AddressFamily, RouteNetlinkMessage as Message};
use rtnetlink::{AddressMessageBuilder, LinkMessageBuilder, LinkUnspec, RouteMessageBuilder};

use super::{Error, NEW, Netlink};

#[derive(Clone, Debug)]
pub(in crate::testbed) struct Interface {
    pub(in crate::testbed) index: u32,
    pub(in crate::testbed) name: String,
}

impl Interface {
    /// The kernel would allocate a queue each way for every processor.
    fn describe<T>(&self, builder: LinkMessageBuilder<T>) -> LinkMessageBuilder<T> {
        builder
            .index(self.index)
            .name(&self.name)
            .append_extra_attribute(LinkAttribute::NumTxQueues(1))
            .append_extra_attribute(LinkAttribute::NumRxQueues(1))
    }
}

impl Netlink {
    /// Creates a veth with its `near` end here, up, and its `far` end in another namespace, down.
    pub(in crate::testbed) fn add_veth(&mut self, near: &Interface, mac: [u8; 6], far: &Interface, far_in: BorrowedFd) {
        let peer = far.describe(LinkMessageBuilder::<LinkUnspec>::new()).setns_by_fd(far_in.as_raw_fd());
        let veth = near
            .describe(LinkMessageBuilder::<LinkUnspec>::new_with_info_kind(InfoKind::Veth))
            .address(mac.to_vec())
            .up()
            .set_info_data(InfoData::Veth(InfoVeth::Peer(peer.build())));
        self.request("create a veth", NEW, Message::NewLink(veth.build()));
    }

    pub(in crate::testbed) fn bring_up(&mut self, interface: u32) {
        self.request("bring an interface up", 0, Message::SetLink(LinkUnspec::new_with_index(interface).up().build()));
    }

    pub(in crate::testbed) fn add_address(&mut self, interface: u32, address: IpAddr, prefix_len: u8) {
        let message = match address {
            IpAddr::V4(v4) => AddressMessageBuilder::<Ipv4Addr>::new().index(interface).address(v4, prefix_len).build(),
            IpAddr::V6(v6) => {
                let mut message =
                    AddressMessageBuilder::<Ipv6Addr>::new().index(interface).address(v6, prefix_len).build();
                message.header.flags = AddressHeaderFlags::Nodad;
                message
            }
        };
        self.request("add an address", NEW, Message::NewAddress(message));
    }

    /// A route straight onto the link, with no gateway.
    pub(in crate::testbed) fn add_route(&mut self, interface: u32, network: Ipv4Addr, prefix_len: u8) {
        let route = RouteMessageBuilder::<Ipv4Addr>::new().destination_prefix(network, prefix_len);
        let message = route.output_interface(interface).scope(RouteScope::Link).build();
        self.request("add a route", NEW, Message::NewRoute(message));
    }

    /// A permanent ARP entry. Unlike a learned one, it does not count towards the machine-wide limit of 1,024.
    pub(in crate::testbed) fn add_neighbour(&mut self, interface: u32, address: IpAddr, mac: [u8; 6]) {
        let (family, address) = match address {
            IpAddr::V4(v4) => (AddressFamily::Inet, NeighbourAddress::Inet(v4)),
            IpAddr::V6(v6) => (AddressFamily::Inet6, NeighbourAddress::Inet6(v6)),
        };
        let mut message = NeighbourMessage::default();
        message.header.family = family;
        message.header.ifindex = interface;
        message.header.state = NeighbourState::Permanent;
        message.attributes =
            vec![NeighbourAttribute::Destination(address), NeighbourAttribute::LinkLayerAddress(mac.to_vec())];
        self.request("add an ARP entry", NLM_F_CREATE | NLM_F_REPLACE, Message::NewNeighbour(message));
    }

    /// Whether the kernel has noticed the interface's carrier. Until it has, it drops what the interface sends.
    pub(in crate::testbed) fn is_operational(&mut self, interface: u32) -> Result<bool, Error> {
        Ok(self.describe(interface)?.contains(&LinkAttribute::OperState(State::Up)))
    }

    /// How many frames the interface could not hand to its other end.
    pub(in crate::testbed) fn unsent(&mut self, interface: u32) -> Result<u64, Error> {
        let count = |attribute| if let LinkAttribute::Stats64(counts) = attribute { counts.tx_dropped } else { 0 };
        Ok(self.describe(interface)?.into_iter().map(count).sum())
    }

    fn describe(&mut self, interface: u32) -> Result<Vec<LinkAttribute>, Error> {
        self.request("read an interface's state", 0, Message::GetLink(LinkUnspec::new_with_index(interface).build()));
        Ok(if let Some(Message::NewLink(link)) = self.exchange()? { link.attributes } else { Vec::new() })
    }
}
