//! Starts one life of a node: opens all that it needs, and hands that to the driver.

use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use caravan_core::history::Journal;
use caravan_core::{Compacts, Cue, HostId};
use ring::rand::SystemRandom;
use tokio::signal::unix::{SignalKind, signal};
use tracing::info;

use crate::beacons::Beacons;
use crate::clock::Clock;
use crate::credentials::Credentials;
use crate::driver::Driver;
use crate::socket::Socket;
use crate::store::{Disk, Store};
use crate::transport::Transport;
use crate::{Network, lock, tls};

pub(crate) struct Life {
    pub(crate) network: Network,
    pub(crate) id: HostId,
    pub(crate) credentials: PathBuf,
    pub(crate) socket: PathBuf,
    pub(crate) store: PathBuf,
    pub(crate) history: Option<PathBuf>,
    pub(crate) key_log: Option<PathBuf>,
    pub(crate) testbed: Option<Testbed>,
}

/// What only a testbed's node has.
pub(crate) struct Testbed {
    /// How many lives came before. Only the first may create the store.
    pub(crate) life: u32,
    pub(crate) script: Vec<Cue>,
    /// Called once the node is ready.
    pub(crate) await_start: fn() -> Result<Clock>,
}

impl Life {
    #[tokio::main(flavor = "current_thread")]
    pub(crate) async fn run(self) -> Result<()> {
        let (network, id, life) = (Arc::new(self.network), self.id, self.testbed.as_ref().map(|testbed| testbed.life));
        let stop = signal(SignalKind::terminate())?;
        let (name, quic) = (&network.hosts[id.index()].name, network.hosts[id.index()].quic);

        let credentials = Credentials::load(&self.credentials, id)?;
        let key_log = self.key_log.map(|path| {
            let file = File::options().append(true).create(true).mode(0o600).open(&path);
            file.with_context(|| format!("cannot open {}", path.display()))
        });
        let tls = tls::configure(&credentials, network.initial_rtt, key_log.transpose()?)
            .with_context(|| self.credentials.display().to_string())?;
        let transport = Transport::bind(network.clone(), id, tls).map_err(|error| unbound(quic, "own", error))?;
        let beacons = Beacons::bind(network.beacons, credentials.beacon_key);
        let beacons = beacons.map_err(|error| unbound(network.beacons, "broadcast", error))?;

        let is_member = network.protocols.ssme.as_ref().is_some_and(|ssme| ssme.members.contains(&id));
        let compacts = network.compacts.clone().filter(|config| config.includes(name));
        let store = compacts.as_ref().map(|config| Store::open(&self.store, life == Some(0), config.server == *name));
        let (store, stored) = store.transpose()?.unzip();
        let create =
            |path: &PathBuf| File::create_new(path).with_context(|| format!("cannot create {}", path.display()));
        let driver = Driver {
            socket: Socket::bind(&self.socket)
                .with_context(|| format!("cannot listen on {}", self.socket.display()))?,
            lock: lock::Server::recover(&self.socket, is_member.then_some(network.hold_limit))?,
            disk: store.map(Disk::new),
            stop,
            interrupt: life.is_none().then(|| signal(SignalKind::interrupt())).transpose()?,
            corrupt: life.map(|_| signal(SignalKind::user_defined1())).transpose()?,
            transport,
            beacons,
            journal: Journal::of_host(name, life.unwrap_or(0)),
            history: self.history.as_ref().map(create).transpose()?,
            network: network.clone(),
        };
        let seed =
            ring::rand::generate(&SystemRandom::new()).map_err(|_| anyhow!("the system gave no random numbers"))?;
        let seed = u64::from_ne_bytes(seed.expose());

        let (clock, script) = match self.testbed {
            Some(testbed) => ((testbed.await_start)()?, testbed.script),
            None => (Clock::start(), Vec::new()),
        };
        let names = network.hosts.iter().map(|host| host.name.clone()).collect();
        let recover = |(config, stored)| Compacts::recover((id, names), Arc::new(config), &stored, clock.now(), seed);
        let compacts = compacts.zip(stored).map(recover).transpose();
        let compacts = compacts.with_context(|| format!("{} is damaged", self.store.display()))?;
        let since = if life == Some(0) { Duration::ZERO } else { clock.now() };
        let compacts = compacts.map(|compacts| compacts.with_script(script.into(), since));
        info!("{name} is up at {quic}; its socket is {}", self.socket.display());
        // As a task: tokio polls the kernel once more each time that it goes back to the main future.
        tokio::spawn(driver.run(id, compacts, clock, seed)).await?
    }
}

fn unbound(address: SocketAddr, kind: &str, error: io::Error) -> anyhow::Error {
    let cause = match error.kind() {
        io::ErrorKind::AddrNotAvailable => format!("no interface that is up has that as its {kind} address"),
        io::ErrorKind::AddrInUse => "it is in use. Is this host running already?".to_owned(),
        _ => error.to_string(),
    };
    anyhow!("cannot listen on {address}: {cause}")
}
