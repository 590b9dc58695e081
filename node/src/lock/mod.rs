//! The network's lock, for real programs: JSON lines on a Unix socket. docs/lock.md is the reference.

mod client;
mod gate;
mod hold;
mod server;

pub(crate) use client::Client;
pub(crate) use gate::Gate;
use serde::{Deserialize, Serialize};
pub(crate) use server::Server;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Request {
    /// With a process group, the lock is not passed on until the whole group is gone.
    Lock { group: Option<i32> },
    /// Give the lock up, or stop waiting for it. Closing the connection does the same.
    Unlock {},
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Reply {
    Granted {
        limit_s: f64,
    },
    Unlocked,
    /// The hold has reached its limit.
    Expired,
    Error {
        reason: String,
    },
}
