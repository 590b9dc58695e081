//! The hosts' namespaces, each with one veth whose other end is a port in the medium's namespace.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use caravan_core::HostId;

use super::error::{Attempt, Error};
use super::load;
use super::medium::{self, Medium, port};
use super::namespace::{Kind, Namespace};
use super::netlink::{Interface, Netlink};
use super::stack::{self, Settings};
use crate::folder::Carriage;
use crate::link::{Change, Pair};
use crate::scenario::Ip;
use crate::{hosts, sys, worker};

pub(super) const LOOPBACK: u32 = 1;
const RADIO: u32 = 2;
const RADIO_NAME: &str = "radio0";
/// Multicast and the limited broadcast address, which a host without a default route could not otherwise send to.
const GROUPS: (Ipv4Addr, u8) = (Ipv4Addr::new(224, 0, 0, 0), 3);

/// What changes links.
pub(super) struct Network {
    /// A socket in each host's namespace, and one in the medium's.
    hosts: Vec<Netlink>,
    ports: Netlink,
    v6: bool,
    whole_frames: bool,
    /// The pairs that have each other's ARP entries.
    acquainted: HashSet<Pair>,
    medium: Box<dyn Medium>,
    overflows_before: Option<u64>,
}

/// Builds `count` hosts with no links, and returns their namespaces too. The calling thread's namespace becomes the medium's.
pub(super) fn build(count: usize, plan: &medium::Plan, ip: Ip) -> Result<(Vec<Namespace>, Network), Error> {
    let (settings, medium) = (Settings::for_stack(ip), Namespace::current(Kind::Net)?);
    // With IPv6, each port would announce itself.
    Settings::for_stack(Ip::default()).apply()?;
    let built = worker::in_parallel(&Vec::from_iter(HostId::all(count)), |&host, done| {
        stack::keep_lookups_short(done);
        build_host(host, &medium, &settings, ip.v6)
    });
    let (namespaces, mut sockets): (_, Vec<_>) = built?.into_iter().unzip();

    let medium = plan.build(count)?;
    let mut ports = Netlink::open()?;
    HostId::all(count).for_each(|host| ports.bring_up(port(host).index));
    ports.flush()?;
    sockets.iter_mut().try_for_each(await_carrier)?;
    let network = Network {
        hosts: sockets,
        ports,
        v6: ip.v6,
        whole_frames: false,
        acquainted: HashSet::new(),
        medium,
        overflows_before: load::backlog_overflows(),
    };
    Ok((namespaces, network))
}

/// Leaves this thread in the host's namespace.
fn build_host(host: HostId, medium: &Namespace, settings: &Settings, v6: bool) -> Result<(Namespace, Netlink), Error> {
    let namespace = Namespace::create(Kind::Net)?;
    settings.apply()?;
    let mut netlink = Netlink::open()?;
    netlink.bring_up(LOOPBACK);
    let radio = Interface { index: RADIO, name: RADIO_NAME.into() };
    netlink.add_veth(&radio, hosts::mac(host), &port(host), medium.as_fd());
    netlink.add_address(RADIO, hosts::address(host).into(), hosts::PREFIX_LEN);
    netlink.add_route(RADIO, GROUPS.0, GROUPS.1);
    netlink.add_neighbour(RADIO, hosts::BROADCAST.into(), [0xff; 6]);
    if v6 {
        netlink.add_address(RADIO, hosts::address_v6(host).into(), hosts::PREFIX_LEN_V6);
    }
    netlink.flush()?;
    Ok((namespace, netlink))
}

fn await_carrier(host: &mut Netlink) -> Result<(), Error> {
    let since = Instant::now();
    while !host.is_operational(RADIO)? {
        if since.elapsed() > Duration::from_secs(30) {
            return Err(std::io::ErrorKind::TimedOut).attempt("get a carrier on a host's radio");
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    Ok(())
}

impl Network {
    /// Makes hosts finish each frame themselves, as a real radio would: shaping, relaying and capturing would
    /// otherwise meet 64 kB batches without checksums.
    pub(super) fn use_whole_frames(&mut self) -> Result<(), Error> {
        if !self.whole_frames {
            let disable = |host: &Netlink| sys::disable_offloads(host.as_fd(), RADIO_NAME);
            self.hosts.iter().try_for_each(disable).attempt("turn a radio's offloads off")?;
        }
        self.whole_frames = true;
        Ok(())
    }

    /// Makes a network whose links have all been ideal ready for others. If it fails, the network is as it was.
    pub(super) fn allow_shapes(&mut self) -> Result<(), Error> {
        self.medium.allow_shapes().and_then(|()| self.use_whole_frames())
    }

    /// Returns once all the changes are in force.
    pub(super) fn apply(&mut self, changes: &[(Pair, Change)]) -> Result<(), Error> {
        let strangers = changes.iter().filter(|&&(pair, _)| self.acquainted.insert(pair));
        let introductions: Vec<_> = strangers.flat_map(|(pair, _)| pair.directions()).collect();
        for &(host, other) in &introductions {
            let v6 = [hosts::address_v6(other), hosts::link_local(other)].into_iter().filter(|_| self.v6);
            for address in [hosts::address(other).into()].into_iter().chain(v6.map(Into::into)) {
                self.hosts[host.index()].add_neighbour(RADIO, address, hosts::mac(other));
            }
        }
        for (host, _) in introductions {
            // A command may have taken its host's radio down or away, which is its own affair.
            if let Err(error) = self.hosts[host.index()].flush() {
                tracing::warn!(%host, %error, "the host will have to use ARP");
            }
        }
        self.medium.apply(changes)
    }

    /// Stops the medium, and says how well it kept up.
    pub(super) fn finish(mut self) -> Result<Carriage, Error> {
        let overflowed = self.overflowed();
        let carriage = self.medium.finish()?;
        Ok(Carriage { medium_dropped: carriage.medium_dropped + overflowed, ..carriage })
    }

    /// The frames that found a processor's backlog full. The machine's count has other programs' frames in it too, and
    /// the veths' have frames for a radio that its host has switched off, so this is the lesser of the two.
    fn overflowed(&mut self) -> u64 {
        let on_the_machine =
            load::backlog_overflows().zip(self.overflows_before).map(|(now, then)| now.wrapping_sub(then));
        if on_the_machine == Some(0) {
            return 0;
        }
        let ends = HostId::all(self.hosts.len())
            .flat_map(|host| [self.hosts[host.index()].unsent(RADIO), self.ports.unsent(port(host).index)]);
        ends.flatten().sum::<u64>().min(on_the_machine.unwrap_or(u64::MAX))
    }
}
