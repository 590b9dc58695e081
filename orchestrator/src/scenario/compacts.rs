//! The key `compacts`: the three tiers, and the items in the database. docs/compacts.md describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use caravan_core::{Cue, HostId};
use caravan_promotion::{self as promotion, Config, Flaw, MOST_TEXT, MOST_UNITS, Policy, quantity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::file::{Decimal, Formulas, Name, OneOrMore, Text};
use super::problem::{Place, Problem};
use super::tuning::fill;
use super::units::{Bytes, Percent, Time};
use super::{question, rules, script};
use crate::formulas;
use crate::hosts::Hosts;
use crate::link::{Pair, Shape};

const MOST_ITEMS: usize = 100_000;
const MOST_SIDES: usize = 1000;
const LEAST_STORAGE: u64 = 2000;

#[derive(Clone, Debug)]
pub struct Tiers {
    pub config: Arc<Config>,
    /// What each mobile host asks of itself, in order of time.
    pub scripts: BTreeMap<HostId, Arc<[Cue]>>,
    /// The script's entries that the run ends before.
    pub too_late: usize,
    /// As written, by name, for the checker. The constraints include those that are only to be verified.
    pub constants: Vec<(String, String)>,
    pub constraints: Vec<(String, String)>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "keys such as `server`, `stations` and `items`")]
pub(super) struct Compacts {
    server: Name,
    stations: OneOrMore<Name>,
    mobiles: Option<OneOrMore<Name>>,
    items: BTreeMap<String, Item>,
    constants: Option<Formulas>,
    constraints: Option<Formulas>,
    verify: Option<Formulas>,
    #[serde(default)]
    policy: Policy,
    peers: Option<bool>,
    box_term: Option<Time>,
    drift: Option<Percent>,
    storage: Option<Bytes>,
    retry: Option<Time>,
    flaw: Option<Flaw>,
    #[serde(default)]
    script: Vec<script::Entry>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an item such as { kind: escrow, value: 100 }")]
struct Item {
    kind: Kind,
    value: Option<Text>,
    term: Option<Time>,
    extension: Option<Time>,
    share: Option<i64>,
    host: Option<Name>,
    swing: Option<Decimal>,
}

/// The kinds that a scenario can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Lease,
    Callback,
    Checkout,
    Escrow,
    Records,
    Variable,
}

impl Compacts {
    /// The server, and its stations.
    fn fixed(&self, hosts: &Hosts) -> Result<(HostId, Vec<HostId>), Problem> {
        let server = super::host(hosts, &self.server, &Place::of("compacts.server"))?;
        let place = Place::of("compacts.stations");
        let stations = super::some_hosts(hosts, &self.stations.0, &place)?;
        place.require(!stations.contains(&server), "the server cannot also be a station")?;
        Ok((server, stations))
    }

    /// Adds an ideal link from the server to each station, unless `links` has one.
    pub(super) fn wire(&self, hosts: &Hosts, links: &mut Vec<(Pair, Shape)>) -> Result<(), Problem> {
        let ((server, stations), listed) =
            (self.fixed(hosts)?, links.iter().map(|&(pair, _)| pair).collect::<BTreeSet<_>>());
        let wires =
            stations.into_iter().map(|station| Pair::new(server, station)).filter(|pair| !listed.contains(pair));
        links.extend(wires.map(|pair| (pair, Shape::default())));
        Ok(())
    }

    /// Also fills in the defaults. `members` are ssME's, and `run` is the seed and the duration.
    pub(super) fn resolve(
        &mut self,
        (hosts, members): (&Hosts, &[HostId]),
        retry: Duration,
        patience: Duration,
        run: (u64, Duration),
    ) -> Result<Tiers, Problem> {
        let (place, (server, stations)) = (Place::of("compacts"), self.fixed(hosts)?);
        let is_fixed = |host: &HostId| *host == server || stations.contains(host);
        let mobiles = match &self.mobiles {
            Some(names) => super::some_hosts(hosts, &names.0, &place.at("mobiles"))?,
            None => hosts.ids().filter(|host| !is_fixed(host)).collect(),
        };
        place.at("mobiles").require(!mobiles.iter().any(is_fixed), "a host is in one tier only")?;
        place.require(!mobiles.is_empty(), "no host is left to be mobile")?;

        let retry = fill(&mut self.retry, retry);
        place.at("retry").require(retry >= Duration::from_millis(1), "must be at least 1ms")?;
        let drift = self.drift.get_or_insert(Percent(0.1)).0;
        place.at("drift").require(drift <= 50.0, "may be at most 50%")?;
        let storage = self.storage.get_or_insert(Bytes(100_000_000)).0;
        place.at("storage").require(storage >= LEAST_STORAGE, "must be at least 2kB, to hold any compact")?;
        let count = self.items.len();
        place.at("items").require((1..=MOST_ITEMS).contains(&count), format_args!("list 1 to {MOST_ITEMS} items"))?;
        let item = |(name, item): (&String, &mut Item)| {
            let (place, is_plain) = (place.at("items").at(name), |c: char| c.is_alphanumeric() || "_-.".contains(c));
            let cause = "an item's name is one word of at most 64 bytes: letters, digits and `_ - .`";
            place.require((1..=64).contains(&name.len()) && name.chars().all(is_plain), cause)?;
            Ok((name.clone(), item.resolve(name, retry, (hosts, &mobiles), &place)?))
        };
        let mut items = self.items.iter_mut().map(item).collect::<Result<_, _>>()?;
        self.localize(&mut items, &place)?;

        let renegotiates = matches!(self.policy, Policy::OnDemand | Policy::Proactive);
        let is_additive =
            |item: &promotion::Item| matches!(item, promotion::Item::Escrow { .. } | promotion::Item::Slack { .. });
        let mut team: Vec<_> = members.iter().copied().filter(|member| mobiles.contains(member)).collect();
        place
            .at("peers")
            .require(self.peers != Some(true) || team.len() > 1, "this needs two mobile hosts in `ssme`")?;
        if team.len() < 2 || self.peers == Some(false) || !renegotiates || !items.values().any(is_additive) {
            team.clear();
        }

        let names = |ids: &[HostId]| ids.iter().map(|&host| hosts.name(host).to_owned()).collect();
        let config = Config {
            server: hosts.name(server).to_owned(),
            stations: names(&stations),
            mobiles: names(&mobiles),
            team: names(&team),
            items,
            policy: self.policy,
            drift: drift / 100.0,
            storage: storage as usize,
            retry,
            patience,
            flaw: self.flaw,
        };
        let written =
            |formulas: &[&Option<Formulas>]| formulas.iter().copied().flatten().flat_map(|all| all.0.clone()).collect();
        let (scripts, too_late) = script::resolve(&self.script, hosts, &config, run)?;
        Ok(Tiers {
            scripts,
            too_late,
            config: Arc::new(config),
            constants: written(&[&self.constants]),
            constraints: written(&[&self.constraints, &self.verify]),
        })
    }

    /// Adds the rules that the constraints come to.
    fn localize(&self, items: &mut BTreeMap<String, promotion::Item>, place: &Place) -> Result<(), Problem> {
        let variable = |(name, item): (&String, &promotion::Item)| match item {
            promotion::Item::Variable { value, .. } => Some((name.clone(), value.clone())),
            _ => None,
        };
        let values: BTreeMap<_, _> = items.iter().filter_map(variable).collect();
        let reader = rules::reader(values.keys(), self.constants.as_ref(), place)?;
        rules::constraints(&reader, self.verify.as_ref(), Some(&values), &place.at("verify"))?;
        let constraints =
            rules::constraints(&reader, self.constraints.as_ref(), Some(&values), &place.at("constraints"))?;
        let term = self.box_term.map(|term| term.0);
        place
            .at("box_term")
            .require(term.is_none_or(|term| term >= Duration::from_millis(1)), "must be at least 1ms")?;
        place
            .at("box_term")
            .require(term.is_none() || self.policy != Policy::Static, "a static box is never renewed")?;
        promotion::localize(items, &constraints, self.policy, term);
        let is_large =
            |item: &promotion::Item| matches!(item, promotion::Item::Box { sides, .. } if sides.len() > MOST_SIDES);
        let cause = format_args!("constraints that are not all linear may tie {MOST_SIDES} variables together");
        place.at("constraints").require(!items.values().any(is_large), cause)
    }
}

impl Item {
    fn resolve(
        &mut self,
        name: &str,
        retry: Duration,
        (hosts, mobiles): (&Hosts, &[HostId]),
        place: &Place,
    ) -> Result<promotion::Item, Problem> {
        let kind = self.kind;
        for (key, given, allowed) in [
            ("value", self.value.is_some(), kind != Kind::Records),
            ("term", self.term.is_some(), kind == Kind::Lease),
            ("extension", self.extension.is_some(), kind == Kind::Lease),
            ("share", self.share.is_some(), kind == Kind::Escrow),
            ("host", self.host.is_some(), kind == Kind::Variable),
            ("swing", self.swing.is_some(), kind == Kind::Variable),
        ] {
            place.at(key).require(allowed || !given, format!("an item of kind {kind:?} has none").to_lowercase())?;
        }
        place.require(self.value.is_some() || kind == Kind::Records, "missing key `value`")?;
        let value = self.value.clone().map(|text| text.0).unwrap_or_default();
        place.at("value").require(value.len() <= MOST_TEXT, format_args!("may be at most {MOST_TEXT} bytes"))?;

        Ok(match kind {
            Kind::Lease => {
                let term = fill(&mut self.term, Duration::from_secs(10));
                place.at("term").require(term >= Duration::from_millis(1), "must be at least 1ms")?;
                promotion::Item::Lease { value, term, extension: fill(&mut self.extension, retry.min(term / 4)) }
            }
            Kind::Callback => promotion::Item::Callback { value },
            Kind::Checkout => promotion::Item::Checkout { value },
            Kind::Escrow => {
                let (range, cause) = (0..=MOST_UNITS, "must be a whole number from 0 to 10^15");
                let value = value.parse().ok().filter(|value| range.contains(value));
                let value = value.ok_or_else(|| place.at("value").problem(cause))?;
                let even = value / mobiles.len() as i64;
                let share = *self.share.get_or_insert(even);
                place
                    .at("share")
                    .require((0..=even).contains(&share), format_args!("must be from 0 to an even split, {even}"))?;
                promotion::Item::Escrow { value, share }
            }
            Kind::Records => promotion::Item::Records,
            Kind::Variable => {
                formulas::require_name(name).map_err(|cause| place.problem(cause))?;
                let value = quantity(&value).map_err(|cause| place.at("value").problem(cause))?;
                let host = self.host.as_ref().ok_or_else(|| place.problem("missing key `host`"))?;
                let is_mobile = mobiles.contains(&super::host(hosts, host, &place.at("host"))?);
                place.at("host").require(is_mobile, format_args!("`{}` is not a mobile host", host.0))?;
                let swing = self.swing.as_ref().map(|swing| question::swing(swing, &place.at("swing"))).transpose()?;
                let swing = swing.unwrap_or_else(|| question::usual_swing(&value));
                promotion::Item::Variable { host: host.0.clone(), value, swing, rules: Vec::new() }
            }
        })
    }
}
