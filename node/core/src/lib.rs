//! One Caravan host as a state machine without I/O.
//!
//! A [`Host`] composes neighbour discovery, acknowledged hops, ssME and compacts. [`Input`]s and the time go in, and
//! [`Effect`]s come out; a driver owns the sockets, the clock and the files.

mod compacts;
mod config;
mod discovery;
pub mod history;
mod hops;
mod host;
mod id;
mod mutex;
pub mod wire;

pub use compacts::{Compacts, Cue};
pub use config::{Config, Ssme, Timing};
pub use host::{Effect, Host, Input};
pub use id::HostId;
