//! The records of whoever runs the network. The hosts' own are `caravan_core::history`.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use caravan_core::history::seconds;
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use super::Lateness;
use crate::hosts::Hosts;
use crate::link::Change;
use crate::timeline::{Action, Fault};

/// A link's record is written once the change is in force, so `t` less `planned` is its lateness.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum NetworkEvent {
    /// Time 0 on the clocks that captures and other programs use.
    Start {
        unix_s: f64,
        boottime_s: f64,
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
    /// Only from `a` to `b`.
    LinkOneWay {
        a: String,
        b: String,
        planned: f64,
    },
    Partition {
        planned: f64,
    },
    Heal {
        planned: f64,
    },
    /// Written once the host's processes are dead. The other faults are written just before they happen.
    Crash {
        host: String,
        planned: f64,
    },
    Restart {
        host: String,
        planned: f64,
    },
    Pause {
        host: String,
        planned: f64,
    },
    Resume {
        host: String,
        planned: f64,
    },
    Corrupt {
        host: String,
        planned: f64,
    },
    CommandStart {
        host: String,
        command: usize,
        /// Unless it had to wait for its host, or started before time 0.
        #[serde(skip_serializing_if = "Option::is_none")]
        planned: Option<f64>,
    },
    CommandExit {
        host: String,
        command: usize,
        exit: Exit,
        /// Its host's crash has killed it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        crashed: bool,
    },
    /// It was due while its host was down, and is no daemon.
    CommandSkipped {
        host: String,
        command: usize,
    },
    /// Its probe had not succeeded when the waiting ended.
    NotReady {
        host: String,
        command: usize,
    },
    /// An event from the control socket, as it was given. What it does has records of its own.
    Live {
        given: serde_json::Map<String, serde_json::Value>,
    },
    /// A program from outside has joined the host. `exec` numbers them.
    ExecStart {
        host: String,
        exec: u64,
        argv: Vec<String>,
    },
    /// There is no `exit` if its client went away without saying.
    ExecExit {
        host: String,
        exec: u64,
        exit: Option<Exit>,
    },
    /// The orchestrator overslept by more than the tolerance.
    Stalled {
        late_s: f64,
    },
    /// The timeline has stood still for this long, until now, for a `wait`.
    Waited {
        seconds: f64,
    },
    /// A node has ended that was not asked to, or has not stopped cleanly.
    NodeDied {
        host: String,
        exit: Exit,
    },
    /// The run is over, and its processes are about to be stopped.
    End {
        ending: Ending,
        /// If its time is up.
        #[serde(skip_serializing_if = "Option::is_none")]
        planned: Option<f64>,
    },
    /// The last record.
    Closed(Closing),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Closing {
    #[serde(flatten)]
    pub carriage: Carriage,
    pub capture: Option<CaptureCounts>,
    /// The share of the run for which the machine's processors were busy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busy: Option<f64>,
}

impl NetworkEvent {
    /// The record of a change to the links or a fault.
    pub fn of(action: Action, hosts: &Hosts, planned: Duration) -> Option<Self> {
        let (name, planned) = (|host| hosts.name(host).to_owned(), seconds(planned));
        Some(match action {
            Action::Link(pair, change) => {
                let [a, b] = pair.ends().map(name);
                match change {
                    Change::Up(_) => Self::LinkUp { a, b, planned },
                    Change::Down => Self::LinkDown { a, b, planned },
                    Change::Reshape(_) => Self::LinkReshaped { a, b, planned },
                    Change::OneWay(from, _) if from == pair.ends()[0] => Self::LinkOneWay { a, b, planned },
                    Change::OneWay(..) => Self::LinkOneWay { a: b, b: a, planned },
                }
            }
            Action::Fault(host, Fault::Crash) => Self::Crash { host: name(host), planned },
            Action::Fault(host, Fault::Restart) => Self::Restart { host: name(host), planned },
            Action::Fault(host, Fault::Pause) => Self::Pause { host: name(host), planned },
            Action::Fault(host, Fault::Resume) => Self::Resume { host: name(host), planned },
            Action::Fault(host, Fault::Corrupt) => Self::Corrupt { host: name(host), planned },
            Action::Partition => Self::Partition { planned },
            Action::Heal => Self::Heal { planned },
            Action::AwaitConvergence | Action::Command(_) => return None,
        })
    }
}

/// How well the medium kept up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Carriage {
    /// Frames that were lost by anything but the links' own shapes.
    pub medium_dropped: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relayed: Option<Relayed>,
}

/// The frames that the relay delivered, and how long after their links' shapes said.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relayed {
    pub frames: u64,
    pub lateness_ms: Lateness,
}

/// How a process ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Exit {
    Status(i32),
    Signal(String),
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        let name = |number| Signal::try_from(number).map_or(format!("signal {number}"), |signal| signal.to_string());
        status.signal().map_or(Self::Status(status.code().unwrap_or(0)), |number| Self::Signal(name(number)))
    }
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
    /// A `ready` probe never succeeded.
    NotReady,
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
