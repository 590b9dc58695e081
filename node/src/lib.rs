//! What runs on one host: the driver that connects `caravan_core`'s state machine to a radio, a clock and a disk.

mod beacons;
pub mod cli;
pub mod clock;
pub mod credentials;
mod driver;
mod life;
pub mod lock;
mod network;
mod socket;
mod standalone;
pub mod store;
mod supervised;
pub mod tls;
mod transactions;
mod transport;

pub use network::{Address, Network};
pub use socket::SOCKET_VARIABLE;
