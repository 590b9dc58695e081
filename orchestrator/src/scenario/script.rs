//! The key `compacts.script`: requests at set times, and workloads that are drawn from the seed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use caravan_core::{Cue, HostId};
use caravan_promotion::api::Request;
use caravan_promotion::{Config, Item, Op};
use rand::Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::file::{Decimal, Name, OneOrMore};
use super::problem::{Place, Problem};
use super::units::{Percent, Time};
use super::workload::{self, Range, Walk};
use crate::hosts::Hosts;
use crate::random::{self, Use};
use crate::text;

const MOST_REQUESTS: f64 = 1e6;

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a request such as { host: a, at: 1s, tx: [add stock -3] }")]
pub(super) struct Entry {
    host: OneOrMore<Name>,
    #[serde(default)]
    at: Time,
    every: Option<Time>,
    until: Option<Time>,
    zipf: Option<Decimal>,
    tx: Option<OneOrMore<String>>,
    walk: Option<BTreeMap<String, Walk>>,
    wait: Option<Time>,
    hoard: Option<String>,
    #[serde(rename = "return")]
    give_back: Option<String>,
    radio: Option<Switch>,
    offline: Option<Percent>,
    lasting: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Switch {
    On,
    Off,
}

pub(super) type Scripts = BTreeMap<HostId, Arc<[Cue]>>;

/// Also counts the entries that the run ends before.
pub(super) fn resolve(
    entries: &[Entry],
    hosts: &Hosts,
    config: &Config,
    (seed, duration): (u64, Duration),
) -> Result<(Scripts, usize), Problem> {
    let (mut scripts, mut expected, mut late) = (BTreeMap::<_, Vec<_>>::new(), 0.0, 0);
    for (index, entry) in entries.iter().enumerate() {
        let place = Place::of("compacts.script").at(index);
        entry.check(&place)?;
        late += usize::from(entry.at.0 >= duration);
        let (chosen, from) = (entry.hosts(hosts, config, &place.at("host"))?, entry.at.0);
        let until = entry.until.map_or(duration, |until| until.0.min(duration));
        let times = |time: Time| until.saturating_sub(from).div_duration_f64(time.0);
        expected += entry.every.map(times).or(entry.lasting.map(|lasting| 2.0 * times(lasting))).unwrap_or(1.0)
            * chosen.len() as f64;
        place.require(expected <= MOST_REQUESTS, "a script may make at most a million requests")?;

        let rng = &mut random::stream(seed, Use::Workload, index);
        let weight = |rank: usize| (rank as f64 + 1.0).powf(-entry.zipf.as_ref().map_or(0.0, |zipf| zipf.0.to_f64()));
        let mean_weight = (0..chosen.len()).map(weight).sum::<f64>() / chosen.len() as f64;
        for (rank, host) in chosen.into_iter().enumerate() {
            let script = scripts.entry(host).or_default();
            if let Some((offline, lasting)) = entry.offline.zip(entry.lasting) {
                script.extend(workload::outages(offline.0 / 100.0, lasting.0, (from, until), rng));
            } else {
                entry.require_own_variables(hosts.name(host), config, &place)?;
                let every = entry.every.map(|every| (every.0.as_secs_f64() * mean_weight / weight(rank)).min(1e12));
                script.extend(entry.cues(index, every.map(Duration::from_secs_f64), until, config, rng, &place)?);
            }
        }
    }
    scripts.values_mut().for_each(|script| script.sort_by_key(|cue| cue.at));
    Ok((scripts.into_iter().map(|(host, script)| (host, script.into())).collect(), late))
}

impl Entry {
    fn check(&self, place: &Place) -> Result<(), Problem> {
        let (repeats, is_tx, is_outage) =
            (self.every.is_some(), self.tx.is_some() || self.walk.is_some(), self.offline.is_some());
        let kinds = [is_tx, self.hoard.is_some(), self.give_back.is_some(), self.radio.is_some(), is_outage];
        let cause = "give exactly one of `tx` (or `walk`), `hoard`, `return`, `radio` and `offline`";
        place.require(kinds.into_iter().filter(|&given| given).count() == 1, cause)?;
        let zipf = self.zipf.as_ref().map(|zipf| zipf.0.to_f64());
        [
            ("until", self.until.is_none_or(|until| until.0 > self.at.0), "must be after `at`"),
            ("until", self.until.is_none() || repeats || is_outage, "goes only with `every` or `offline`"),
            ("every", self.every.is_none_or(|every| !every.0.is_zero()), "must be more than 0"),
            (
                "tx",
                repeats
                    || self
                        .tx
                        .iter()
                        .flat_map(|ops| &ops.0)
                        .all(|op| !op.starts_with("add") || Range::ending(op).is_none()),
                "a range needs `every`",
            ),
            ("wait", self.wait.is_none() || is_tx, "goes only with `tx`"),
            (
                "zipf",
                zipf.is_none_or(|zipf| repeats && (0.0..=10.0).contains(&zipf)),
                "is from 0 to 10, and needs `every`",
            ),
            ("lasting", self.lasting.is_none() || is_outage, "goes only with `offline`"),
            (
                "offline",
                !is_outage || (self.lasting.is_some() && !repeats),
                "goes with `lasting`, and not with `every`",
            ),
        ]
        .into_iter()
        .try_for_each(|(key, holds, cause)| place.at(key).require(holds, cause))
    }

    fn require_own_variables(&self, host: &str, config: &Config, place: &Place) -> Result<(), Problem> {
        let named = self.tx.iter().flat_map(|ops| &ops.0).filter_map(|op| op.split_whitespace().nth(1));
        named.chain(self.walk.iter().flatten().map(|(item, _)| &**item)).try_for_each(|item| {
            match config.items.get(item) {
                Some(Item::Variable { host: owner, .. }) if owner != host => {
                    Err(place.problem(format!("`{item}` is {owner}'s variable, not {host}'s")))
                }
                _ => Ok(()),
            }
        })
    }

    /// One host's requests.
    fn cues(
        &self,
        index: usize,
        every: Option<Duration>,
        until: Duration,
        config: &Config,
        rng: &mut impl Rng,
        place: &Place,
    ) -> Result<Vec<Cue>, Problem> {
        let walker = |(item, walk): (&String, &Walk)| Ok((item.clone(), walk.start(&place.at("walk").at(item))?));
        let mut walkers = self.walk.iter().flatten().map(walker).collect::<Result<Vec<_>, Problem>>()?;
        let written = self.tx.iter().flat_map(|ops| &ops.0);
        let written: Vec<_> = written.map(|op| (op, every.and_then(|_| Range::ending(op)))).collect();
        let request = |id, pick: &mut dyn FnMut(i64) -> i64, walked: Vec<String>| {
            let ops = written
                .iter()
                .map(|(op, range)| range.as_ref().map_or((*op).clone(), |range| range.at(pick(range.steps))));
            self.request(id, ops.chain(walked), config).map_err(|cause| place.problem(cause))
        };
        // Checked even if it would never be made, and at both ends of its ranges.
        for end in [0, 1] {
            request(
                "s".to_owned(),
                &mut |steps| end * steps,
                walkers.iter().map(|(item, _)| format!("set {item} 0")).collect(),
            )?;
        }

        let (mut cues, mut at) = (Vec::new(), self.at.0);
        for number in 0..if every.is_some() { usize::MAX } else { 1 } {
            at += every.map_or(Duration::ZERO, |every| random::wait(every, rng));
            if at >= until {
                break;
            }
            let id = if every.is_some() { format!("s{index}.{number}") } else { format!("s{index}") };
            let walked = walkers.iter_mut().map(|(item, walker)| format!("set {item} {}", walker.next(rng))).collect();
            cues.push(Cue { at, request: request(id, &mut |steps| rng.random_range(0..=steps), walked)? });
        }
        Ok(cues)
    }

    /// Here `all` is all the mobile hosts.
    fn hosts(&self, hosts: &Hosts, config: &Config, place: &Place) -> Result<Vec<HostId>, Problem> {
        let mut chosen = super::some_hosts(hosts, &self.host.0, place)?;
        let is_mobile = |host: &HostId| config.mobiles.contains(hosts.name(*host));
        if self.host.0[0].0 == "all" && hosts.get("all").is_none() {
            chosen.retain(is_mobile);
        }
        match chosen.iter().find(|host| !is_mobile(host)) {
            Some(&fixed) => Err(place.problem(format!("`{}` is not a mobile host", hosts.name(fixed)))),
            None => Ok(chosen),
        }
    }

    fn request(&self, id: String, ops: impl Iterator<Item = String>, config: &Config) -> Result<Request, String> {
        let known = |item: &str| match config.items.contains_key(item) {
            true => Ok(item.to_owned()),
            false => Err(format!(
                "there is no item `{item}`{}",
                text::suggest(item, config.items.keys().map(String::as_str))
            )),
        };
        let op = |text: String| text.parse().and_then(|op: Op| known(&op.item).map(|_| op));
        let request = match (&self.hoard, &self.give_back, self.radio) {
            (Some(words), ..) => {
                let (item, need) = words.split_once(' ').map_or((&**words, None), |(item, need)| (item, Some(need)));
                Request::Hoard { item: known(item)?, need: need.map(str::to_owned) }
            }
            (_, Some(item), _) => Request::Return { item: known(item)? },
            (.., Some(switch)) => Request::Radio { on: switch == Switch::On },
            _ => Request::Tx {
                id,
                ops: ops.map(op).collect::<Result<_, _>>()?,
                wait_s: self.wait.map(|wait| wait.0.as_secs_f64()),
            },
        };
        request.check(config).map(|()| request)
    }
}
