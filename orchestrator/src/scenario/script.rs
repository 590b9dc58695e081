//! The key `compacts.script`: requests at set times, and workloads that are drawn from the seed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use caravan_core::{Cue, HostId};
use caravan_promotion::api::Request;
use caravan_promotion::{Config, Op};
use rand::Rng;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::file::{Name, OneOrMore};
use super::problem::{Place, Problem};
use super::units::Time;
use crate::hosts::Hosts;
use crate::random::{self, Use};
use crate::text;

const MOST_REQUESTS: f64 = 1e6;

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a request such as { host: a, at: 1s, tx: [add stock -3] }")]
pub(super) struct Entry {
    host: OneOrMore<Name>,
    #[serde(default)]
    at: Time,
    every: Option<Time>,
    until: Option<Time>,
    tx: Option<OneOrMore<String>>,
    wait: Option<Time>,
    hoard: Option<String>,
    #[serde(rename = "return")]
    give_back: Option<String>,
    radio: Option<Switch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Switch {
    On,
    Off,
}

pub(super) fn resolve(
    entries: &[Entry],
    hosts: &Hosts,
    config: &Config,
    (seed, duration): (u64, Duration),
) -> Result<BTreeMap<HostId, Arc<[Cue]>>, Problem> {
    let (mut scripts, mut expected) = (BTreeMap::<_, Vec<_>>::new(), 0.0);
    for (index, entry) in entries.iter().enumerate() {
        let place = Place::of("compacts.script").at(index);
        let (chosen, from) = (entry.hosts(hosts, config, &place.at("host"))?, entry.at.0);
        let until = entry.until.map_or(duration, |until| until.0.min(duration));
        place.at("until").require(entry.until.is_none_or(|until| until.0 > from), "must be after `at`")?;
        place.at("until").require(entry.until.is_none() || entry.every.is_some(), "goes only with `every`")?;
        place.at("wait").require(entry.wait.is_none() || entry.tx.is_some(), "goes only with `tx`")?;
        let each = entry.every.map_or(1.0, |every| until.saturating_sub(from).div_duration_f64(every.0));
        expected += each * chosen.len() as f64;
        place.require(expected <= MOST_REQUESTS, "a script may make at most a million requests")?;
        // Checked even if it would never be made, and at both ends of its ranges.
        for end in [|low, _| low, |_, high| high] {
            entry.request(String::from("s"), end, config).map_err(|cause| place.problem(cause))?;
        }

        let rng = &mut random::stream(seed, Use::Workload, index);
        for host in chosen {
            let (script, mut at) = (scripts.entry(host).or_default(), from);
            for number in 0..if entry.every.is_some() { usize::MAX } else { 1 } {
                at += entry.every.map_or(Duration::ZERO, |every| random::wait(every.0, rng));
                if at >= until {
                    break;
                }
                let id = if entry.every.is_some() { format!("s{index}.{number}") } else { format!("s{index}") };
                let request = entry.request(id, |low, high| rng.random_range(low..=high), config);
                script.push(Cue { at, request: request.map_err(|cause| place.problem(cause))? });
            }
        }
    }
    scripts.values_mut().for_each(|script| script.sort_by_key(|cue| cue.at));
    Ok(scripts.into_iter().map(|(host, script)| (host, script.into())).collect())
}

impl Entry {
    /// Here `all` is all the mobile hosts.
    fn hosts(&self, hosts: &Hosts, config: &Config, place: &Place) -> Result<Vec<HostId>, Problem> {
        let mut chosen = super::some_hosts(hosts, &self.host.0, place)?;
        let is_mobile = |host: &HostId| config.mobiles.contains(hosts.name(*host));
        if chosen.len() > self.host.0.len() {
            chosen.retain(is_mobile);
        }
        match chosen.iter().find(|host| !is_mobile(host)) {
            Some(&fixed) => Err(place.problem(format!("`{}` is not a mobile host", hosts.name(fixed)))),
            None => Ok(chosen),
        }
    }

    /// In a repeated transaction, `draw` picks a number for each operation that ends in a range such as `1..5`.
    fn request(&self, id: String, mut draw: impl FnMut(i64, i64) -> i64, config: &Config) -> Result<Request, String> {
        let known = |item: &str| match config.items.contains_key(item) {
            true => Ok(item.to_owned()),
            false => Err(format!(
                "there is no item `{item}`{}",
                text::suggest(item, config.items.keys().map(String::as_str))
            )),
        };
        let op = |text: &String| {
            let op: Op = match range(text).filter(|_| self.every.is_some()) {
                Some((start, low, high)) => format!("{start} {}", draw(low, high)).parse()?,
                None => text.parse()?,
            };
            known(&op.item).map(|_| op)
        };
        let request = match (&self.tx, &self.hoard, &self.give_back, self.radio) {
            (Some(ops), None, None, None) => {
                let wait_s = self.wait.map(|wait| wait.0.as_secs_f64());
                Request::Tx { id, ops: ops.0.iter().map(op).collect::<Result<_, _>>()?, wait_s }
            }
            (None, Some(words), None, None) => {
                let (item, need) = words.split_once(' ').map_or((&**words, None), |(item, need)| (item, Some(need)));
                Request::Hoard { item: known(item)?, need: need.map(str::to_owned) }
            }
            (None, None, Some(item), None) => Request::Return { item: known(item)? },
            (None, None, None, Some(switch)) => Request::Radio { on: switch == Switch::On },
            _ => return Err("give exactly one of `tx`, `hoard`, `return` and `radio`".to_owned()),
        };
        request.check(config).map(|()| request)
    }
}

/// The text before a last word such as `-1..-5`, and that range's lower and upper ends.
fn range(text: &str) -> Option<(&str, i64, i64)> {
    let (start, range) = text.rsplit_once(' ')?;
    let (first, last) = range.split_once("..")?;
    let (first, last): (i64, i64) = (first.parse().ok()?, last.parse().ok()?);
    Some((start, first.min(last), first.max(last)))
}
