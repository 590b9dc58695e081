//! run.json: what was set up, which the history is judged against.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use caravan_core::Ssme;
use caravan_core::history::seconds;
use caravan_promotion::{Item, Kind, Policy, Sides, first_sides};
use caravan_ssme::{Path, Routing, Variant};
use serde::{Deserialize, Serialize};

use super::FORMAT;
use crate::scenario::{Scenario, Tiers};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// The version of Caravan that made the run.
    pub caravan: String,
    pub medium: String,
    pub medium_reason: String,
    pub setup_s: f64,
    pub duration_s: f64,
    /// How late the machine might be. A run that has none is not judged on that.
    pub tolerance_s: Option<f64>,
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
    /// The sides that each rule starts with, for those that have any.
    #[serde(default)]
    pub bounds: BTreeMap<String, Sides>,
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
            bounds: (config.items.iter())
                .map(|(name, item)| (name.clone(), first_sides(item, config)))
                .filter(|(_, sides)| !sides.is_empty())
                .collect(),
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
            tolerance_s: Some(seconds(scenario.tolerance)),
            hosts: scenario.hosts.names().to_vec(),
            ssme,
            compacts,
            commands: commands.collect(),
        }
    }
}
