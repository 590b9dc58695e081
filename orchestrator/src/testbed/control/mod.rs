//! The socket through which a running testbed is steered: JSON lines. docs/live.md is the reference.

mod server;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use caravan_core::history::seconds;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub(super) use server::Server;

use crate::folder::Exit;
use crate::hosts;
use crate::scenario::Scenario;
use crate::timeline::{Player, Status, Ways};

/// In the run folder, while the run lasts.
pub const SOCKET: &str = "control.socket";
/// In the environment of a scenario's command: its number.
pub const COMMAND_VARIABLE: &str = "CARAVAN_COMMAND";

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    /// An entry of a scenario's `events`, without its `at`.
    Event {
        event: Map<String, Value>,
        /// Keeps it out of the saved scenario, as suits a command of that scenario, which will give it again.
        #[serde(default)]
        unsaved: bool,
    },
    State {},
    /// As Ctrl-C.
    Stop {},
    /// The client is about to run `argv` on the host.
    Enter {
        host: String,
        argv: Vec<String>,
    },
    /// What it ran has ended.
    Leave {
        exit: Exit,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "reply", rename_all = "snake_case")]
pub enum Reply {
    /// The event is in force, and `t` is its `planned` in the history.
    Done {
        t: f64,
    },
    State(State),
    Stopping,
    Entered(Entrance),
    Left,
    Error {
        reason: String,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct State {
    pub t: f64,
    pub hosts: Vec<HostState>,
    pub links: Vec<LinkState>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct HostState {
    pub name: String,
    pub address: String,
    pub status: Status,
    /// In metres.
    pub position: Option<[f64; 3]>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LinkState {
    pub a: String,
    pub b: String,
    /// Only from `a` to `b`.
    pub one_way: bool,
    pub delay_s: f64,
    pub jitter_s: f64,
    /// From 0 to 1.
    pub loss: f64,
    pub rate_bps: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entrance {
    /// By their names in /proc/PID/ns: descriptors of the server's process, which stay open until the client leaves.
    pub namespaces: BTreeMap<String, i32>,
    /// What the scenario's commands get, apart from PATH; and the folder that goes first in that.
    pub environment: BTreeMap<String, String>,
    pub programs: PathBuf,
}

impl Reply {
    pub(super) fn refusal(reason: impl ToString) -> Self {
        Self::Error { reason: reason.to_string() }
    }

    pub(super) fn ended() -> Self {
        Self::refusal("the run has ended")
    }
}

impl State {
    pub(super) fn of(scenario: &Scenario, player: &Player<'_>, now: Duration) -> Self {
        let name = |host| scenario.hosts.name(host).to_owned();
        let host = |host| HostState {
            name: name(host),
            address: hosts::address(host).to_string(),
            status: player.status(host),
            position: player.position(now, host).map(|point| point.0),
        };
        let links = player.links().into_iter().map(|(pair, ways, shape)| {
            let [lower, higher] = pair.ends();
            let [a, b] = if ways == Ways::From(higher) { [higher, lower] } else { [lower, higher] }.map(name);
            let (delay_s, jitter_s) = (seconds(shape.delay), seconds(shape.jitter));
            LinkState { a, b, one_way: ways != Ways::Both, delay_s, jitter_s, loss: shape.loss, rate_bps: shape.rate }
        });
        Self { t: seconds(now), hosts: scenario.hosts.ids().map(host).collect(), links: links.collect() }
    }
}

/// Calls `work` with a path to the socket in `folder`, which is short enough for a socket's however long that is.
pub fn with_path<T>(folder: &Path, work: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(folder)?;
    work(Path::new(&format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd())))
}

/// The PATH of programs on a host. Tools such as ip and tc are in sbin, and there everyone may use them.
pub fn search_path(programs: &Path) -> std::ffi::OsString {
    let inherited = std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
    [programs.as_os_str(), &inherited, "/usr/sbin:/sbin".as_ref()].join(":".as_ref())
}
