//! What whoever runs the network writes into the run folder. The hosts' own records are `caravan_core::history`.

use std::fmt;
use std::time::Duration;

use caravan_core::history::seconds;
use serde::{Deserialize, Serialize};

use super::FORMAT;
use crate::hosts::Hosts;
use crate::link::Pair;
use crate::scenario::Scenario;
use crate::timeline::Change;

/// run.json: what was set up, which the history is judged against.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// The version of Caravan that made the run.
    pub caravan: String,
    pub medium: String,
    pub medium_reason: String,
    pub setup_s: f64,
    pub duration_s: f64,
    pub hosts: Vec<String>,
    pub ssme: Option<SsmeInfo>,
    pub commands: Vec<CommandInfo>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SsmeInfo {
    pub hold_s: f64,
    pub rl_est: u32,
    pub max_ts: u64,
    pub max_tid: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandInfo {
    pub host: String,
    pub daemon: bool,
    pub may_fail: bool,
}

impl Manifest {
    pub fn new(scenario: &Scenario, medium: &str, medium_reason: &str, setup: Duration) -> Self {
        let ssme = scenario.protocols.as_ref().map(|protocols| &protocols.config).map(|config| SsmeInfo {
            hold_s: seconds(config.hold),
            rl_est: config.ssme.rl_est,
            max_ts: config.ssme.max_ts(),
            max_tid: config.ssme.max_tid(),
        });
        let commands = scenario.commands.iter().map(|command| CommandInfo {
            host: scenario.hosts.name(command.host).to_owned(),
            daemon: command.daemon,
            may_fail: command.may_fail,
        });
        Self {
            format: FORMAT,
            caravan: env!("CARGO_PKG_VERSION").to_owned(),
            medium: medium.to_owned(),
            medium_reason: medium_reason.to_owned(),
            setup_s: seconds(setup),
            duration_s: seconds(scenario.duration),
            hosts: scenario.hosts.names().to_vec(),
            ssme,
            commands: commands.collect(),
        }
    }
}

/// A link's record is written once the change is in force, so `t` less `planned` is its lateness.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum NetworkEvent {
    /// Time 0 on the clocks that captures and other programs use.
    Start {
        unix_s: f64,
        monotonic_s: f64,
    },
    LinkUp {
        a: String,
        b: String,
        planned: f64,
    },
    LinkDown {
        a: String,
        b: String,
        planned: f64,
    },
    LinkReshaped {
        a: String,
        b: String,
        planned: f64,
    },
    CommandStart {
        host: String,
        command: usize,
    },
    CommandExit {
        host: String,
        command: usize,
        exit: Exit,
    },
    /// A node has ended that was not asked to, or has not stopped cleanly.
    NodeDied {
        host: String,
        exit: Exit,
    },
    /// The run is over, and its processes are about to be stopped.
    End {
        ending: Ending,
    },
    /// The last record.
    Closed {
        medium_dropped: u64,
        capture: Option<CaptureCounts>,
    },
}

impl NetworkEvent {
    pub fn link(hosts: &Hosts, pair: Pair, change: Change, planned: Duration) -> Self {
        let ([a, b], planned) = (pair.ends().map(|host| hosts.name(host).to_owned()), seconds(planned));
        match change {
            Change::Up(_) => Self::LinkUp { a, b, planned },
            Change::Down => Self::LinkDown { a, b, planned },
            Change::Reshape(_) => Self::LinkReshaped { a, b, planned },
        }
    }
}

/// How a process ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Exit {
    Status(i32),
    Signal(String),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "exited with status {status}"),
            Self::Signal(signal) => write!(f, "was killed by {signal}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    /// By SIGINT or SIGTERM.
    Interrupted,
    NodeDied,
    /// The orchestrator failed or was killed. No record says so: it is what a history without an end means.
    Broken,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaptureCounts {
    /// In the file.
    pub frames: u64,
    /// Missed, because the capture fell behind.
    pub dropped: u64,
    /// Left out, because the file had reached its limit.
    pub over_limit: u64,
}
