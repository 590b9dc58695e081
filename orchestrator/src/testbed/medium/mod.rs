//! What carries frames between the hosts' ports. Both media are held to one conformance test.

mod kernel;
mod relay;

use caravan_core::HostId;
pub use kernel::{probe_shaping, probe_switching};
pub use relay::probe_packet_sockets;

use super::Sandbox;
use super::error::Error;
use super::netlink::Interface;
use crate::folder::Carriage;
use crate::link::{Change, Pair};

/// Ports' indexes differ from the radios': the kernel can take a second to notice the carrier of a veth whose ends
/// have the same index.
const FIRST_PORT: u32 = 100;

pub(super) trait Medium: Send {
    /// Returns once all the changes are in force, in both directions.
    fn apply(&mut self, changes: &[(Pair, Change)]) -> Result<(), Error>;

    /// Readies it for links that are not ideal, with no harm to those that are up.
    fn allow_shapes(&mut self) -> Result<(), Error>;

    /// Stops, and says how well it kept up.
    fn finish(self: Box<Self>) -> Result<Carriage, Error>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Choice {
    /// `kernel` where this kernel has what the scenario needs, else `relay`
    Auto,
    /// tc filters and a netem for each direction of each link
    Kernel,
    /// The orchestrator carries the frames, through a model of netem
    Relay,
}

/// The medium that a run will use.
#[derive(Clone, Debug)]
pub enum Plan {
    Kernel { shaped: bool },
    Relay { because: String },
}

impl Plan {
    /// Finds out by trying whether the kernel has what the links need.
    pub fn choose(sandbox: &Sandbox, choice: Choice, shaped: bool, most_neighbours: usize) -> Result<Self, Error> {
        let kernel = || {
            if most_neighbours > kernel::MOST_NEIGHBOURS {
                return Err(Error::Crowded { needed: most_neighbours, most: kernel::MOST_NEIGHBOURS });
            }
            probe_switching(sandbox)?;
            shaped.then(|| probe_shaping(sandbox)).transpose().map(|_| Self::Kernel { shaped })
        };
        let relay = |because: &str| Self::Relay { because: because.to_owned() };
        match choice {
            Choice::Kernel => kernel(),
            Choice::Relay => Ok(relay("as asked")),
            Choice::Auto => Ok(kernel().unwrap_or_else(|error| {
                tracing::info!(%error, "the kernel medium cannot run this scenario");
                relay(match error {
                    Error::Crowded { .. } => "a host has more neighbours than tc's filters can hold",
                    _ if shaped => "this kernel cannot shape links with netem",
                    _ => "this kernel cannot switch frames with tc",
                })
            })),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Kernel { .. } => "kernel",
            Self::Relay { .. } => "relay",
        }
    }

    pub fn reason(&self) -> &str {
        match self {
            Self::Kernel { shaped: true } => "a netem on each direction of each link",
            Self::Kernel { shaped: false } => "ideal links need no netem",
            Self::Relay { because } => because,
        }
    }

    /// Whether frames pass from host to host untouched.
    pub(super) fn is_transparent(&self) -> bool {
        matches!(self, Self::Kernel { shaped: false })
    }

    /// To be called while the ports are down, when attaching a qdisc need not wait for traffic to clear.
    pub(super) fn build(&self, hosts: usize) -> Result<Box<dyn Medium>, Error> {
        Ok(match *self {
            Self::Kernel { shaped } => Box::new(kernel::Kernel::new(hosts, shaped)?),
            Self::Relay { .. } => Box::new(relay::Relay::start(hosts)?),
        })
    }
}

/// The medium's end of a host's veth.
pub(super) fn port(host: HostId) -> Interface {
    Interface { index: port_index(host), name: format!("port{host}") }
}

fn port_index(host: HostId) -> u32 {
    FIRST_PORT + u32::from(host.0)
}
