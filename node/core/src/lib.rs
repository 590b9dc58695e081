//! One Caravan host as a state machine without I/O.
//!
//! A [`Host`] composes neighbour discovery, acknowledged hops and ssME. [`Input`]s and the time go in, and
//! [`Effect`]s come out; a driver owns the sockets, the clock and the files.

mod config;
mod discovery;
pub mod history;
mod hops;
mod host;
mod id;
mod mutex;
pub mod wire;

pub use config::{Config, Timing};
pub use host::{Effect, Host, Input};
pub use id::HostId;
