//! The network's description, as a person writes it.
//!
//! A scenario derives its timers from links that it knows. Nothing is known of a real radio, so these defaults are
//! simply patient, and ssME runs with tickets, whose safety rests on no timer.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use caravan_core::{Config, HostId, Timing};
use caravan_ssme::{Params, Routing, Variant};
use serde::Deserialize;
use serde_yaml::Value;

use super::compacts::Compacts;
use super::values;
use crate::{Address, Network};

const MOST_HOSTS: usize = 1000;
/// The dissector knows it. Beacons use the next.
const PORT: u16 = 7700;

/// What would be unsafe for hosts to disagree on, by key.
pub(super) type Terms = BTreeMap<String, Value>;

pub(super) struct Description {
    pub(super) network: Network,
    pub(super) terms: Terms,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "keys such as `hosts`, `broadcast` and `ssme`")]
struct File {
    hosts: BTreeMap<String, Ipv4Addr>,
    broadcast: Ipv4Addr,
    port: Option<u16>,
    #[serde(default)]
    node: Node,
    ssme: Option<Ssme>,
    compacts: Option<Compacts>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "keys such as `beacon`")]
struct Node {
    beacon: Option<String>,
    expiry: Option<String>,
    ack: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "keys such as `members`, or {}")]
struct Ssme {
    members: Option<Vec<String>>,
    hold_limit: Option<String>,
    g: Option<f64>,
}

impl Description {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let read = || {
            let text = fs::read_to_string(path)?;
            // Only this reading refuses a key that is there twice.
            let written: Value = serde_yaml::from_str(&text)?;
            let network = serde_yaml::from_str::<File>(&text)?.resolve()?;
            let name = |id: &HostId| network.hosts[id.index()].name.as_str();
            let members = network.protocols.ssme.iter().flat_map(|ssme| &ssme.members);
            let terms = [
                ("hosts", Value::from_iter(network.hosts.iter().map(|host| host.name.as_str()))),
                ("ssme.members", Value::from_iter(members.map(name))),
                ("compacts", written["compacts"].clone()),
            ];
            anyhow::Ok(Self { terms: terms.map(|(key, value)| (key.to_owned(), value)).into(), network })
        };
        read().with_context(|| path.display().to_string())
    }
}

impl File {
    fn resolve(self) -> Result<Network> {
        let port = self.port.unwrap_or(PORT);
        ensure!((1..u16::MAX).contains(&port), "port: must be from 1 to 65534, since beacons use the next");
        let (hosts, timing) = (self.hosts(port)?, self.node.resolve()?);
        ensure!(
            self.ssme.is_some() || self.compacts.is_some(),
            "there is nothing to run: add `ssme: {{}}` or `compacts`"
        );
        let ssme = self.ssme.as_ref().map(|ssme| ssme.resolve(&hosts, timing)).transpose()?;
        let members = ssme.as_ref().map_or(&[][..], |ssme| &ssme.members);
        let hold_limit = self.ssme.as_ref().and_then(|ssme| ssme.hold_limit.as_deref());
        Ok(Network {
            beacons: (self.broadcast, port + 1).into(),
            initial_rtt: timing.ack / 4,
            hold_limit: values::time("ssme.hold_limit", hold_limit, Duration::from_secs(10))?,
            tolerance: None,
            compacts: self.compacts.map(|compacts| compacts.resolve(&hosts, members, timing)).transpose()?,
            protocols: Config { hosts: hosts.len() as u16, timing, ssme },
            hosts,
        })
    }

    /// In order of name, so that the file's own order means nothing.
    fn hosts(&self, port: u16) -> Result<Vec<Address>> {
        ensure!((2..=MOST_HOSTS).contains(&self.hosts.len()), "hosts: list 2 to {MOST_HOSTS} hosts");
        let is_single =
            |address: Ipv4Addr| !(address.is_unspecified() || address.is_multicast() || address.is_broadcast());
        ensure!(
            is_single(self.broadcast),
            "broadcast: give that of the radios' subnet, which `ip address` shows as `brd`"
        );
        let mut owners = HashMap::from([(self.broadcast, "broadcast".to_owned())]);
        let host = |(name, &address): (&String, &Ipv4Addr)| {
            values::name("hosts", name)?;
            ensure!(is_single(address), "hosts.{name}: {address} is not the address of one host");
            if let Some(owner) = owners.insert(address, format!("hosts.{name}")) {
                bail!("hosts.{name}: {address} is also `{owner}`, and each needs an address of its own");
            }
            Ok(Address { name: name.clone(), quic: (address, port).into() })
        };
        self.hosts.iter().map(host).collect()
    }
}

impl Node {
    fn resolve(&self) -> Result<Timing> {
        let beacon = values::time("node.beacon", self.beacon.as_deref(), Duration::from_millis(200))?;
        // Wi-Fi does not repeat a lost broadcast.
        let expiry = values::time("node.expiry", self.expiry.as_deref(), 10 * beacon)?;
        ensure!(expiry >= 2 * beacon, "node.expiry: must be at least two beacons, {:?}", 2 * beacon);
        Ok(Timing { beacon, expiry, ack: values::time("node.ack", self.ack.as_deref(), Duration::from_millis(200))? })
    }
}

impl Ssme {
    fn resolve(&self, hosts: &[Address], timing: Timing) -> Result<caravan_core::Ssme> {
        let members = match &self.members {
            Some(names) => values::hosts("ssme.members", names, hosts)?,
            None => HostId::all(hosts.len()).collect(),
        };
        ensure!(members.len() >= 2, "ssme.members: a token needs at least two hosts");
        let (n, g) = (members.len() as u16, self.g.unwrap_or(10.0));
        ensure!((0.1..=1000.0).contains(&g), "ssme.g: must be from 0.1 to 1000 tokens a second");
        let timeout = timing.ack * (4 + u32::from(n));
        let params = Params {
            variant: Variant::Tickets,
            routing: Routing::Map,
            path: caravan_ssme::Path::Tour,
            n,
            rl_est: 4 * u32::from(n),
            d: 4 * timing.ack + timing.expiry,
            g,
            warmup: 4 * timing.beacon,
            timeout,
            max_timeout: 2 * timeout,
            guard: true,
        };
        Ok(caravan_core::Ssme { members, params, hold: Duration::ZERO })
    }
}
