//! Escrow: the constraint stock ≥ 0, localized as a share for each host, which must stay ≥ 0.
//!
//! Units move only once whoever gives them up has that on disk. So those of a host that never returns stay its own.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::api::{Standing, Status};
use crate::compact::{Commit, Compact, Context, Desk, FOREIGN, Hindrance, Keeper, News};
use crate::message::{Offer, Plea, Step};
use crate::stored::json;
use crate::{Action, Flaw, Need};

/// How many hosts are asked at a time to give units back.
const ASKED_AT_ONCE: usize = 3;

pub(super) fn methods(action: &Action) -> Result<(), &'static str> {
    let offered = matches!(action, Action::Read | Action::Add(_) | Action::Request(None | Some(Need::Units(_))));
    if offered { Ok(()) } else { Err("`read`, `add` and `request ITEM [UNITS]`") }
}

/// One message carries at most this much of a sum.
fn clamped(units: i128) -> i64 {
    units.clamp(0, i64::MAX.into()) as i64
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Share {
    /// What the host can spend however its tentative transactions end. `None` until it has had any.
    units: Option<i128>,
    /// What each of those adds. What they take is gone from `units` already; what they bring is not yet there.
    unsettled: BTreeMap<String, i64>,
    #[serde(skip)]
    usual: i64,
    #[serde(skip)]
    draft: i64,
}

impl Share {
    pub(super) fn new(usual: i64, saved: Option<Self>) -> Self {
        Self { usual, ..saved.unwrap_or_default() }
    }

    fn units(&self) -> i128 {
        self.units.unwrap_or(0) + i128::from(self.draft)
    }

    fn add(&mut self, units: i64) {
        *self.units.get_or_insert(0) += i128::from(units);
    }

    fn wanted(&self, need: Option<Need>) -> i128 {
        if let Some(Need::Units(units)) = need { units } else { self.usual.max(1) }.into()
    }

    fn give(&mut self, most: i128, context: &mut Context<'_>) {
        let units = clamped(most.min(self.units()));
        self.units = self.units.map(|had| had - i128::from(units));
        context.pleas.push(Plea::Give(units));
    }
}

impl Compact for Share {
    fn inquire(&self, _: Duration) -> Standing {
        Standing {
            status: if self.units.is_some() { Status::ReadWrite } else { Status::NonResident },
            value: self.units.map(|units| units.to_string()),
            rule: Some("share >= 0".to_owned()),
            unsettled: self.unsettled.keys().cloned().collect(),
            ..Standing::default()
        }
    }

    fn dispatch(&mut self, _: Duration, action: &Action) -> Result<Option<String>, Hindrance> {
        let least = match *action {
            Action::Add(units) => {
                self.draft += units;
                0
            }
            Action::Request(need) => self.wanted(need),
            _ => return Ok(Some(self.units().to_string())),
        };
        if self.units() < least { Err(Hindrance::Lacks(Need::Units(clamped(least - self.units())))) } else { Ok(None) }
    }

    fn checkpoint(&self) -> String {
        json(self)
    }

    fn commit(&mut self, commit: &Commit<'_>) -> Option<Step> {
        let units = Some(std::mem::take(&mut self.draft)).filter(|&units| units != 0)?;
        if commit.tentative {
            self.unsettled.insert(commit.tx.to_owned(), units);
        }
        self.add(if commit.tentative { units.min(0) } else { units });
        Some(Step::Add(units))
    }

    fn abort(&mut self) {
        self.draft = 0;
    }

    fn notify(&mut self, news: News<'_>, context: &mut Context<'_>) {
        match news {
            News::Offer(Offer::Units(units)) => self.add(units),
            News::Offer(Offer::Shrink(units)) => self.give(units.into(), context),
            News::Settled { tx, confirmed } => {
                if let Some(units) = self.unsettled.remove(tx) {
                    self.add(if confirmed { units.max(0) } else { -units.min(0) });
                }
            }
            // Between half and twice the hoard nothing is said, so that small changes cost no messages.
            News::Review { hoard: Some(need), pinned } => {
                let (wanted, units) = (self.wanted(need), self.units());
                context.wish = (2 * units < wanted).then(|| Need::Units(clamped(wanted - units)));
                if units > 2 * wanted && !pinned {
                    self.give(units - wanted, context);
                }
            }
            News::Offer(_) | News::Review { .. } => {}
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Stock {
    value: i128,
    /// As far as each host has told. What is in no share is the server's to give.
    shares: BTreeMap<String, i128>,
    /// The hosts that have yet to answer a request to give units back.
    shrinking: BTreeSet<String>,
    waiters: VecDeque<(String, i64)>,
    #[serde(skip)]
    usual: i64,
    /// For the first waiter: who has been asked, and how long the latest of them get to answer.
    #[serde(skip)]
    asked: BTreeSet<String>,
    #[serde(skip)]
    patient_until: Duration,
}

impl Stock {
    pub(super) fn new(value: i64, usual: i64, saved: Option<Self>) -> Self {
        let fresh = || Self {
            value: value.into(),
            shares: BTreeMap::new(),
            shrinking: BTreeSet::new(),
            waiters: VecDeque::new(),
            usual,
            asked: BTreeSet::new(),
            patient_until: Duration::ZERO,
        };
        Self { usual, ..saved.unwrap_or_else(fresh) }
    }

    fn share(&self, host: &str) -> i128 {
        self.shares.get(host).copied().unwrap_or(0)
    }

    fn pool(&self) -> i128 {
        self.value - self.shares.values().sum::<i128>()
    }

    fn grant(&mut self, host: &str, most: i128, desk: &mut Desk<'_>) {
        let units = clamped(most.min(self.pool()));
        *self.shares.entry(host.to_owned()).or_default() += i128::from(units);
        desk.offer(host, Offer::Units(units));
    }

    /// Asks the largest holders that have not been asked, and says whether there were any.
    fn ask_holders(&mut self, waiter: &str, short: i128, desk: &mut Desk<'_>) -> bool {
        let is_fresh = |host: &String| host != waiter && !self.asked.contains(host) && !self.shrinking.contains(host);
        let mut holders: Vec<_> =
            self.shares.iter_mut().filter(|(host, share)| **share > 0 && is_fresh(host)).collect();
        holders.sort_by_key(|(_, share)| -**share);
        let any = !holders.is_empty();
        for (host, share) in holders.into_iter().take(ASKED_AT_ONCE) {
            let units = short.max(*share / 2);
            desk.offer(host, Offer::Shrink(clamped(units)));
            self.asked.insert(host.clone());
            self.shrinking.insert(host.clone());
            if desk.config.flaw == Some(Flaw::FreeOnSend) {
                *share -= units.min(*share);
            }
        }
        self.patient_until = desk.now + desk.config.retry;
        any
    }
}

impl Keeper for Stock {
    fn value(&self) -> String {
        self.value.to_string()
    }

    fn checkpoint(&self) -> String {
        json(self)
    }

    fn judge(&self, host: &str, step: &Step) -> Result<(), &'static str> {
        let Step::Add(units) = *step else { return Err(FOREIGN) };
        if self.share(host) + i128::from(units) >= 0 { Ok(()) } else { Err("it spends more than its share") }
    }

    fn apply(&mut self, host: &str, _: &str, step: &Step) {
        if let Step::Add(units) = *step {
            self.value += i128::from(units);
            *self.shares.entry(host.to_owned()).or_default() += i128::from(units);
        }
    }

    fn negotiate(&mut self, host: &str, plea: Plea, desk: &mut Desk<'_>) -> Result<(), &'static str> {
        match plea {
            Plea::Ask(ask) => match ask.need {
                Need::Units(1..) if self.waiters.iter().any(|(waiter, _)| waiter == host) => {
                    return Err("it asks twice");
                }
                Need::Units(units @ 1..) if !ask.polite => self.waiters.push_back((host.to_owned(), units)),
                Need::Units(units @ 1..) if self.waiters.is_empty() && self.pool() > 0 => {
                    self.grant(host, units.into(), desk);
                }
                Need::Units(1..) => desk.offer(host, Offer::Denied("the server has none to spare".to_owned())),
                _ => return Err(FOREIGN),
            },
            Plea::Give(units) if (0..=self.share(host)).contains(&units.into()) => {
                self.shares.entry(host.to_owned()).and_modify(|share| *share -= i128::from(units));
                self.shrinking.remove(host);
            }
            Plea::Give(_) => return Err("it gives back more than its share"),
            Plea::Return => _ = (self.shares.remove(host), self.shrinking.remove(host)),
            Plea::Yield { .. } => return Err(FOREIGN),
        }
        Ok(())
    }

    fn advance(&mut self, desk: &mut Desk<'_>) -> Option<Duration> {
        while let Some((host, need)) = self.waiters.front().cloned() {
            let short = i128::from(need) - self.pool();
            if short <= 0 {
                self.grant(&host, i128::from(need) + i128::from(self.usual), desk);
            } else if desk.now < self.patient_until && !self.asked.is_disjoint(&self.shrinking) {
                return Some(self.patient_until);
            } else if self.ask_holders(&host, short, desk) {
                continue;
            } else {
                let elsewhere = self.value - self.pool() - self.share(&host);
                let absent =
                    if elsewhere > 0 { format!(", and other hosts hold up to {elsewhere}") } else { String::new() };
                desk.offer(&host, Offer::Denied(format!("the server is {short} short{absent}")));
            }
            self.waiters.pop_front();
            self.asked.clear();
        }
        None
    }
}
