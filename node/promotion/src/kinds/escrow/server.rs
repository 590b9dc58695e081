//! The total at the server: each host's share as far as it has told, and the pool that is in none.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem::take;
use std::time::Duration;

use caravan_localization::Number;
use serde::{Deserialize, Serialize};

use super::Terms;
use crate::compact::{Desk, FOREIGN, Keeper, Objection};
use crate::kinds::rate::Rate;
use crate::message::{Ask, Offer, Plea, Step};
use crate::stored::json;
use crate::{Flaw, MOST_UNITS, Need, Policy};

/// How many hosts are asked at a time to give units back.
const ASKED_AT_ONCE: usize = 3;
/// What a proactive server shares out by demand. The rest stays in the pool, for whoever runs short.
const SHARED_OUT: f64 = 0.9;
/// It leaves alone a share that is within this factor of what it should be.
const TOLERANCE: f64 = 1.4;
/// How many retry times pass before it asks the same host to shrink again.
const CALM: u32 = 8;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::kinds) struct Stock {
    value: Number,
    pool: Number,
    accounts: BTreeMap<String, Account>,
    waiters: VecDeque<(String, Number)>,
    #[serde(skip)]
    terms: Terms,
    /// Who has been asked for the first waiter.
    #[serde(skip)]
    asked: BTreeSet<String>,
    /// The hosts that have just been heard from, and so are likely to be in reach.
    #[serde(skip)]
    heard: BTreeSet<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Account {
    share: Number,
    /// Totals: from the server; to the server and to peers; and from peers, as this host claims.
    granted: Number,
    gave: BTreeMap<String, Number>,
    got: BTreeMap<String, Number>,
    /// It has yet to answer a request to give units back.
    shrinking: bool,
    returned: bool,
    spending: Rate,
    #[serde(skip)]
    asked_at: Option<Duration>,
}

impl Stock {
    pub(in crate::kinds) fn new(terms: Terms, value: Number, hosts: &BTreeSet<String>, saved: Option<Self>) -> Self {
        let fresh = || {
            let account = |host: &String| (host.clone(), Account { share: terms.share.clone(), ..Account::default() });
            let pool = &value - &terms.share * Number::from(hosts.len() as i64);
            Self { value, pool, accounts: hosts.iter().map(account).collect(), ..Self::default() }
        };
        let stock = saved.unwrap_or_else(fresh);
        Self { terms, ..stock }
    }

    fn account(&mut self, host: &str) -> &mut Account {
        self.accounts.get_mut(host).expect("only hosts with accounts are heeded")
    }

    fn gain(&self, step: &Step) -> Result<Number, Objection> {
        // A transaction has at most 64 operations.
        let is_sum = |units: &Number| units.is_whole() && units.to_f64().abs() <= 65.0 * MOST_UNITS as f64;
        match (step, &self.terms.rule) {
            (Step::Add(units), None) if is_sum(units) => Ok(units.clone()),
            (Step::Move(moves), Some(_)) => Ok(self.terms.gain(moves)),
            _ => Err(FOREIGN),
        }
    }

    fn may_spend(&self, host: &str, units: &Number) -> Result<(), Objection> {
        let account = self.accounts.get(host).ok_or(FOREIGN)?;
        let is_unreported = |(from, total): (&String, &Number)| self.accounts[from].gave.get(host) < Some(total);
        match *units <= account.share {
            true => Ok(()),
            false if account.got.iter().any(is_unreported) => Err(Objection::Early),
            false => Err(Objection::Breach("it parts with more than its share")),
        }
    }

    fn has(&self, units: &Number) -> bool {
        if self.terms.strict { *units < self.pool } else { *units <= self.pool }
    }

    /// Grants what the pool [`Self::has`], and as much of `more` as it can.
    fn grant(&mut self, host: &str, least: Number, more: Number, asked: bool, desk: &mut Desk<'_>) {
        let left = &self.pool - &least;
        let units = least + more.min(if self.terms.strict { self.terms.portion(left / Number::from(2)) } else { left });
        if asked || units.is_positive() {
            self.pool -= &units;
            let account = self.account(host);
            account.share += &units;
            account.granted += &units;
            desk.offer(host, Offer::Units { from: desk.config.server.clone(), total: account.granted.clone(), asked });
        }
    }

    fn shrink(&mut self, host: &str, units: Number, polite: bool, desk: &mut Desk<'_>) {
        let account = self.account(host);
        (account.shrinking, account.asked_at) = (true, Some(desk.now));
        if desk.config.flaw == Some(Flaw::FreeOnSend) {
            let freed = units.clone().min(account.share.clone());
            account.share -= &freed;
            self.pool += &freed;
        }
        desk.offer(host, Offer::Shrink { units, polite });
    }

    fn take_request(&mut self, host: &str, ask: Ask, desk: &mut Desk<'_>) -> Result<(), Objection> {
        let Need::Units(units) = ask.need else { return Err(FOREIGN) };
        self.account(host).returned = false;
        match ask.polite {
            _ if self.terms.policy == Policy::Static || !self.is_amount(&units) => return Err(FOREIGN),
            _ if self.waiters.iter().any(|(waiter, _)| waiter == host) => {
                return Err(Objection::Breach("it asks twice"));
            }
            false => self.waiters.push_back((host.to_owned(), units)),
            true if self.waiters.is_empty() && self.pool.is_positive() => {
                self.grant(host, Number::ZERO, units, true, desk)
            }
            true => desk.offer(host, Offer::Denied("the server has none to spare".to_owned())),
        }
        Ok(())
    }

    /// Short enough that sums of such can be read back.
    fn is_amount(&self, units: &Number) -> bool {
        let is_round = if self.terms.rule.is_some() { units.is_decimal() } else { units.is_whole() };
        is_round && !units.is_negative() && units.to_string().len() <= 1500
    }

    /// The commits that freed the units came before this in the giver's queue.
    fn transfer(&mut self, from: &str, to: String, total: Number, desk: &mut Desk<'_>) -> Result<(), Objection> {
        let new = (&total - self.account(from).gave.get(&to).unwrap_or(&Number::ZERO)).max(Number::ZERO);
        self.may_spend(from, &new)?;
        if to == desk.config.server {
            self.pool += &new;
            self.account(from).shrinking = false;
        } else {
            let receiver = self.account(&to);
            receiver.share += &new;
            // The token may never reach it.
            if receiver.got.get(from) < Some(&total) {
                desk.offer(&to, Offer::Units { from: from.to_owned(), total, asked: false });
            }
        }
        let giver = self.account(from);
        giver.share -= &new;
        *giver.gave.entry(to).or_default() += &new;
        Ok(())
    }

    /// Asks the largest holders that have not been asked, and says whether there were any.
    fn ask_holders(&mut self, waiter: &str, short: &Number, desk: &mut Desk<'_>) -> bool {
        let is_fresh = |(host, account): &(&String, &Account)| {
            *host != waiter && account.share.is_positive() && !account.shrinking && !self.asked.contains(*host)
        };
        let mut holders: Vec<_> = self.accounts.iter().filter(is_fresh).collect();
        holders.sort_by(|a, b| b.1.share.cmp(&a.1.share));
        let relief = |(host, account): (&String, &Account)| {
            let reserve = if self.terms.strict {
                self.terms.portion((&account.share - short) / Number::from(2))
            } else {
                Number::ZERO
            };
            (host.clone(), self.terms.relief(&(short + reserve), &account.share))
        };
        let chosen: Vec<_> = holders.into_iter().take(ASKED_AT_ONCE).map(relief).collect();
        self.asked.extend(chosen.iter().map(|(host, _)| host.clone()));
        chosen.into_iter().map(|(host, units)| self.shrink(&host, units, false, desk)).count() > 0
    }

    /// Until when any of these hosts may yet answer a request to give units back.
    fn awaited<'a>(&self, hosts: impl Iterator<Item = &'a String>, desk: &Desk<'_>) -> Option<Duration> {
        let asked_at = hosts
            .map(|host| &self.accounts[host])
            .filter(|account| account.shrinking)
            .filter_map(|account| account.asked_at);
        asked_at.max().map(|at| at + desk.config.retry).filter(|&until| desk.now < until)
    }

    fn serve_waiters(&mut self, desk: &mut Desk<'_>) -> Option<Duration> {
        while let Some((host, need)) = self.waiters.front().cloned() {
            let short = &need - &self.pool;
            if self.has(&need) {
                self.grant(&host, need, self.terms.share.clone(), true, desk);
            } else if let Some(until) = self.awaited(self.asked.iter(), desk) {
                return Some(until);
            } else if self.ask_holders(&host, &short, desk) {
                continue;
            } else if let Some(until) = self.awaited(self.accounts.keys(), desk) {
                return Some(until);
            } else {
                let elsewhere = &self.value - &self.pool - &self.accounts[&host].share;
                let held = if elsewhere.is_positive() {
                    format!(", and other hosts hold up to {elsewhere}")
                } else {
                    String::new()
                };
                let lack =
                    if short.is_zero() { "would have none left".to_owned() } else { format!("is {short} short") };
                desk.offer(&host, Offer::Denied(format!("the server {lack}{held}")));
            }
            self.waiters.pop_front();
            self.asked.clear();
        }
        None
    }

    /// Each host's fair share: by its spending, with a little for the idle. One that has not been heard from counts as
    /// average.
    fn fair_shares(&self) -> impl Fn(&Account) -> f64 + use<> {
        let rates =
            || self.accounts.values().filter(|account| !account.returned).map(|account| account.spending.per_second());
        let mean = (rates().flatten().sum::<f64>() / rates().flatten().count() as f64).max(f64::MIN_POSITIVE);
        let weight = move |rate: Option<f64>| rate.map_or(1.0, |rate| rate / mean) + 0.1;
        let each = SHARED_OUT * self.value.to_f64() / rates().map(weight).sum::<f64>();
        move |account| if account.returned { 0.0 } else { each * weight(account.spending.per_second()) }
    }

    /// Brings the shares of the hosts in reach towards the fair ones, and turns to the others if the pool runs dry.
    fn rebalance(&mut self, heard: &BTreeSet<String>, desk: &mut Desk<'_>) {
        let (fair, now, calm) = (self.fair_shares(), desk.now, desk.config.retry * CALM);
        let surplus = |account: &Account| {
            let (share, fair) = (account.share.to_f64(), fair(account));
            (share > fair * TOLERANCE && !account.shrinking && account.asked_at.is_none_or(|at| at + calm <= now))
                .then_some(share - fair)
        };
        let mut givers: Vec<_> =
            heard.iter().filter_map(|host| Some((surplus(&self.accounts[host])?, host.clone()))).collect();
        let mut is_dry = false;
        for host in heard {
            let (share, fair) = (self.accounts[host].share.to_f64(), fair(&self.accounts[host]));
            if share * TOLERANCE < fair {
                is_dry |= 2.0 * (share + self.pool.to_f64()) < fair;
                self.grant(host, Number::ZERO, self.terms.portion(Number::from_f64(fair - share)), false, desk);
            }
        }
        if is_dry {
            givers =
                self.accounts.iter().filter_map(|(host, account)| Some((surplus(account)?, host.clone()))).collect();
            givers.sort_by(|a, b| b.0.total_cmp(&a.0));
            givers.truncate(ASKED_AT_ONCE);
        }
        for (surplus, host) in givers {
            let units = Some(self.terms.portion(Number::from_f64(surplus))).filter(Number::is_positive);
            units.into_iter().for_each(|units| self.shrink(&host, units, true, desk));
        }
    }
}

impl Keeper for Stock {
    fn value(&self) -> Option<String> {
        self.terms.rule.is_none().then(|| self.value.to_string())
    }

    fn checkpoint(&self) -> String {
        json(self)
    }

    fn judge(&self, host: &str, step: &Step) -> Result<(), Objection> {
        self.may_spend(host, &-self.gain(step)?)
    }

    fn apply(&mut self, host: &str, _: &str, step: &Step) {
        let gain = self.gain(step).unwrap_or_default();
        self.value += &gain;
        self.heard.insert(host.to_owned());
        let account = self.account(host);
        account.share += &gain;
        account.spending.count((-gain.to_f64()).max(0.0));
    }

    fn negotiate(&mut self, host: &str, plea: Plea, desk: &mut Desk<'_>) -> Result<(), Objection> {
        let is_peer = |other: &str| {
            other != host
                && [host, other].iter().all(|&one| desk.config.team.contains(one) && self.accounts.contains_key(one))
        };
        match plea {
            _ if !self.accounts.contains_key(host) => return Err(FOREIGN),
            Plea::Ask(ask) => self.take_request(host, ask, desk)?,
            Plea::Gave { to, total } if (to == desk.config.server || is_peer(&to)) && self.is_amount(&total) => {
                self.transfer(host, to, total, desk)?;
            }
            Plea::Got { from, total } if is_peer(&from) && self.is_amount(&total) => {
                _ = self.account(host).got.insert(from, total)
            }
            Plea::Return => self.account(host).returned = true,
            _ => return Err(FOREIGN),
        }
        self.heard.insert(host.to_owned());
        Ok(())
    }

    fn advance(&mut self, desk: &mut Desk<'_>) -> Option<Duration> {
        let (heard, again) = (take(&mut self.heard), self.serve_waiters(desk));
        heard.iter().for_each(|host| self.account(host).spending.catch_up(desk.now));
        if self.terms.policy == Policy::Proactive && again.is_none() && !heard.is_empty() {
            self.rebalance(&heard, desk);
        }
        again
    }
}
