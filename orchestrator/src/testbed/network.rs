//! The hosts' namespaces, each with one veth whose other end is a port in the medium's namespace.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use caravan_core::HostId;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};

use super::error::{Attempt, Error};
use super::medium::{self, Medium, port};
use super::namespace::Namespace;
use super::netlink::{Interface, Netlink};
use crate::link::{Change, Pair};
use crate::{hosts, sys};

pub(super) const LOOPBACK: u32 = 1;
const RADIO: u32 = 2;
/// Multicast and the limited broadcast address, which a host without a default route could not otherwise send to.
const GROUPS: (Ipv4Addr, u8) = (Ipv4Addr::new(224, 0, 0, 0), 3);

/// Where processes can be started.
pub(super) struct Namespaces {
    medium: Namespace,
    hosts: Vec<Namespace>,
}

/// What changes links.
pub(super) struct Network {
    /// A socket in each host's namespace.
    hosts: Vec<Netlink>,
    /// The pairs that have each other's ARP entries.
    acquainted: HashSet<Pair>,
    medium: Box<dyn Medium>,
}

impl Namespaces {
    /// Calls `work` with this thread in the host's namespace.
    pub(super) fn within<T>(&self, host: HostId, work: impl FnOnce() -> T) -> Result<T, Error> {
        self.hosts[host.index()].enter()?;
        let outcome = work();
        self.medium.enter().map(|()| outcome)
    }

    /// As [`Self::within`], with a /sys that shows the host's interfaces too. That takes a mount namespace, and so a
    /// thread that can be thrown away.
    pub(super) fn fully_within<T: Send>(&self, host: HostId, work: impl FnOnce() -> T + Send) -> Result<T, Error> {
        let inside = || {
            self.hosts[host.index()].enter()?;
            unshare(CloneFlags::CLONE_NEWNS).attempt("create a mount namespace")?;
            // A container that hides part of /sys allows no new one, and most programs do without.
            if let Err(error) = mount(Some("sysfs"), "/sys", Some("sysfs"), MsFlags::empty(), None::<&str>) {
                tracing::warn!(%host, %error, "the host's /sys/class/net will show the machine's interfaces");
            }
            Ok(work())
        };
        std::thread::scope(|scope| scope.spawn(inside).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Builds `count` hosts with no links. The calling thread's namespace becomes the medium's.
///
/// With `whole_frames`, hosts finish each frame themselves, as a real radio would: shaping, relaying and capturing
/// would otherwise meet 64 kB batches without checksums.
pub(super) fn build(count: usize, plan: &medium::Plan, whole_frames: bool) -> Result<(Namespaces, Network), Error> {
    let mut namespaces = Namespaces { medium: Namespace::adopt()?, hosts: Vec::new() };
    let radio = Interface { index: RADIO, name: "radio0".into() };
    let mut sockets = Vec::new();
    for host in HostId::all(count) {
        namespaces.hosts.push(Namespace::create()?);
        let mut netlink = Netlink::open()?;
        netlink.bring_up(LOOPBACK);
        netlink.add_veth(&radio, hosts::mac(host), &port(host), namespaces.medium.as_fd());
        netlink.add_address(RADIO, hosts::address(host), hosts::PREFIX_LEN);
        netlink.add_route(RADIO, GROUPS.0, GROUPS.1);
        netlink.add_neighbour(RADIO, hosts::BROADCAST, [0xff; 6]);
        netlink.flush()?;
        if whole_frames {
            sys::disable_offloads(netlink.as_fd(), &radio.name).attempt("turn a radio's offloads off")?;
        }
        sockets.push(netlink);
    }
    namespaces.medium.enter()?;

    let medium = plan.build(count)?;
    let mut netlink = Netlink::open()?;
    HostId::all(count).for_each(|host| netlink.bring_up(port(host).index));
    netlink.flush()?;
    sockets.iter_mut().try_for_each(await_carrier)?;
    Ok((namespaces, Network { hosts: sockets, acquainted: HashSet::new(), medium }))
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
    /// Returns once all the changes are in force.
    pub(super) fn apply(&mut self, changes: &[(Pair, Change)]) -> Result<(), Error> {
        let strangers = changes.iter().filter(|&&(pair, _)| self.acquainted.insert(pair));
        let introductions: Vec<_> = strangers.flat_map(|(pair, _)| pair.directions()).collect();
        for &(host, other) in &introductions {
            self.hosts[host.index()].add_neighbour(RADIO, hosts::address(other), hosts::mac(other));
        }
        for (host, _) in introductions {
            // A command may have taken its host's radio down or away, which is its own affair.
            if let Err(error) = self.hosts[host.index()].flush() {
                tracing::warn!(%host, %error, "the host will have to use ARP");
            }
        }
        self.medium.apply(changes)
    }

    /// Stops the medium, and says how many frames it lost by falling behind.
    pub(super) fn finish(self) -> Result<u64, Error> {
        self.medium.finish()
    }
}
