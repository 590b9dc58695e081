//! What whoever runs the network writes into the run folder. The hosts' own records are `caravan_core::history`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use caravan_core::Ssme;
use caravan_core::history::seconds;
use caravan_promotion::{Item, Kind, Policy};
use caravan_ssme::{Path, Routing, Variant};
use serde::{Deserialize, Serialize};

use super::FORMAT;
use crate::hosts::Hosts;
use crate::link::Change;
use crate::scenario::{Scenario, Tiers};
use crate::timeline::{Action, Fault};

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
    pub compacts: Option<CompactsInfo>,
    pub commands: Vec<CommandInfo>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SsmeInfo {
    pub variant: Variant,
    pub routing: Routing,
    pub path: Path,
    /// p0 first.
    pub members: Vec<String>,
    pub warmup_s: f64,
    pub d_s: f64,
    /// Theorem 9's bound on convergence.
    pub bound_s: f64,
    pub hold_s: f64,
    pub rl_est: u32,
    pub max_ts: u64,
    pub max_tid: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompactsInfo {
    pub server: String,
    pub stations: BTreeSet<String>,
    pub mobiles: BTreeSet<String>,
    pub team: BTreeSet<String>,
    pub policy: Policy,
    pub items: BTreeMap<String, ItemInfo>,
    /// As the scenario has them, by name.
    pub constants: Vec<(String, String)>,
    pub constraints: Vec<(String, String)>,
    pub retry_s: f64,
}

/// As it starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ItemInfo {
    pub kind: Kind,
    pub value: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandInfo {
    pub command: usize,
    pub host: String,
    pub daemon: bool,
    pub may_fail: bool,
}

impl Manifest {
    /// The hosts that links have to join: ssME's members, or else all.
    pub fn members(&self) -> &[String] {
        self.ssme.as_ref().map_or(&self.hosts, |ssme| &ssme.members)
    }

    pub fn new(scenario: &Scenario, medium: &str, medium_reason: &str, setup: Duration) -> Self {
        let ssme = scenario.ssme().map(|Ssme { members, params, hold }| SsmeInfo {
            variant: params.variant,
            routing: params.routing,
            path: params.path,
            members: members.iter().map(|&host| scenario.hosts.name(host).to_owned()).collect(),
            warmup_s: seconds(params.warmup),
            d_s: seconds(params.d),
            bound_s: params.convergence_bound(),
            hold_s: seconds(*hold),
            rl_est: params.rl_est,
            max_ts: params.max_ts(),
            max_tid: params.max_tid(),
        });
        let item =
            |(name, item): (&String, &Item)| Some((name.clone(), ItemInfo { kind: item.kind(), value: item.value()? }));
        let compacts = scenario.tiers().map(|Tiers { config, constants, constraints, .. }| CompactsInfo {
            server: config.server.clone(),
            stations: config.stations.clone(),
            mobiles: config.mobiles.clone(),
            team: config.team.clone(),
            policy: config.policy,
            items: config.items.iter().filter_map(item).collect(),
            constants: constants.clone(),
            constraints: constraints.clone(),
            retry_s: seconds(config.retry),
        });
        let commands = scenario.commands.iter().map(|command| CommandInfo {
            command: command.number,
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
            compacts,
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
    /// Written once the node is dead. The other faults are written just before they happen.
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
