//! A replicated item at the server: who may read or write it, and who waits.
//!
//! A holder whose lease has expired stays on the books until another host's grant needs it gone. So a late writer is
//! accepted exactly if nothing, not even a read lease, has been granted since. (The paper counts only write leases,
//! which would leave a reader with a replica that disagrees.)

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{FIRST, Terms};
use crate::compact::{Desk, FOREIGN, Keeper, Objection};
use crate::message::{Ask, Offer, Plea, Step};
use crate::stored::json;
use crate::{Config, Item, Need};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::kinds) struct Master {
    value: String,
    version: String,
    grants: u64,
    holders: BTreeMap<String, Holder>,
    waiters: VecDeque<(String, Ask)>,
    #[serde(skip)]
    terms: Terms,
}

#[derive(Debug, Serialize, Deserialize)]
struct Holder {
    grant: u64,
    write: bool,
    recalled: bool,
    #[serde(skip)]
    expires: Duration,
}

impl Master {
    /// A restarted server cannot tell how old its leases are, so it waits them all out.
    pub(in crate::kinds) fn new(item: &Item, saved: Option<Self>, now: Duration, config: &Config) -> Self {
        let mut first = Self { value: item.value().unwrap_or_default(), version: FIRST.to_owned(), ..Self::default() };
        if let Item::Variable { host, .. } = item {
            first
                .holders
                .insert(host.clone(), Holder { grant: 0, write: true, recalled: false, expires: Duration::MAX });
        }
        let mut master = Self { terms: Terms::of(item), ..saved.unwrap_or(first) };
        let expires = master.expiry(now, config);
        master.holders.values_mut().for_each(|holder| holder.expires = expires);
        master
    }

    fn expiry(&self, granted: Duration, config: &Config) -> Duration {
        if let Terms::Lease { term, .. } = self.terms { granted + config.outlast(term) } else { Duration::MAX }
    }

    fn rivals<'a>(&'a mut self, host: &'a str, ask: &Ask) -> impl Iterator<Item = (&'a String, &'a mut Holder)> {
        let write = ask.need == Need::Write;
        self.holders.iter_mut().filter(move |(other, holder)| *other != host && (write || holder.write))
    }

    /// Recalls what stands in the request's way, and returns when the last of that ends by itself.
    fn clear_way(&mut self, host: &str, ask: &Ask, desk: &mut Desk<'_>) -> Duration {
        let extension = if let Terms::Lease { extension, .. } = self.terms { extension } else { Duration::ZERO };
        let mut last = Duration::ZERO;
        for (rival, holder) in self.rivals(host, ask) {
            if !holder.recalled {
                if holder.write {
                    holder.expires = holder.expires.max(desk.now + extension);
                }
                holder.recalled = desk.now < holder.expires;
                if holder.recalled {
                    desk.offer(rival, Offer::Recall { grant: holder.grant, reads: ask.need == Need::Read });
                }
            }
            last = last.max(holder.expires);
        }
        last
    }

    fn grant(&mut self, host: String, ask: Ask, desk: &mut Desk<'_>) {
        let write = ask.need == Need::Write;
        self.holders.retain(|_, holder| !write && !holder.write);
        self.grants += 1;
        let (grant, version) = (self.grants, self.version.clone());
        let value = (ask.has.as_ref() != Some(&version)).then(|| self.value.clone());
        desk.offer(&host, Offer::Grant { grant, write, version, value, stamp: ask.stamp });
        self.holders
            .insert(host, Holder { grant, write, recalled: false, expires: self.expiry(desk.now, desk.config) });
    }

    fn take_request(&mut self, host: &str, mut ask: Ask, desk: &mut Desk<'_>) {
        let (now, exclusive) = (desk.now, self.terms == Terms::Checkout);
        if exclusive {
            ask.need = Need::Write;
        }
        let rival = self.rivals(host, &ask).find(|(_, holder)| now < holder.expires).map(|(rival, _)| rival.clone());
        match rival.as_ref().or(self.waiters.front().map(|(waiter, _)| waiter)) {
            Some(rival) if exclusive => desk.offer(host, Offer::Denied(format!("{rival} has checked it out"))),
            Some(rival) if ask.polite => desk.offer(host, Offer::Denied(format!("{rival} needs it"))),
            _ => self.waiters.push_back((host.to_owned(), ask)),
        }
    }
}

impl Keeper for Master {
    fn value(&self) -> Option<String> {
        Some(self.value.clone())
    }

    fn checkpoint(&self) -> String {
        json(self)
    }

    fn judge(&self, host: &str, step: &Step) -> Result<(), Objection> {
        match step {
            Step::Write { .. } if self.holders.get(host).is_none_or(|holder| !holder.write) => {
                Err(Objection::Breach("it writes without the right to"))
            }
            Step::Read { base } | Step::Write { base, .. } if *base != self.version => {
                Err(Objection::Breach("it builds on an old value"))
            }
            Step::Read { .. } | Step::Write { .. } => Ok(()),
            Step::Add(_) | Step::Append(_) | Step::Move(_) => Err(FOREIGN),
        }
    }

    fn apply(&mut self, _: &str, version: &str, step: &Step) {
        if let Step::Write { value, .. } = step {
            (self.value, self.version) = (value.clone(), version.to_owned());
        }
    }

    fn negotiate(&mut self, host: &str, plea: Plea, desk: &mut Desk<'_>) -> Result<(), Objection> {
        match plea {
            _ if self.terms == Terms::Variable => return Err(FOREIGN),
            Plea::Ask(_) if self.waiters.iter().any(|(waiter, _)| waiter == host) => {
                return Err(Objection::Breach("it asks twice"));
            }
            Plea::Ask(ask) if ask.need <= Need::Write => self.take_request(host, ask, desk),
            // The host may have been given a newer grant since it said this.
            Plea::Yield { grant, reads } => match self.holders.get_mut(host).filter(|holder| holder.grant == grant) {
                Some(holder) if reads => (holder.write, holder.recalled) = (false, false),
                Some(_) => _ = self.holders.remove(host),
                None => {}
            },
            Plea::Return => _ = self.holders.remove(host),
            _ => return Err(FOREIGN),
        }
        Ok(())
    }

    fn advance(&mut self, desk: &mut Desk<'_>) -> Option<Duration> {
        while let Some((host, ask)) = self.waiters.pop_front() {
            let clear_at = self.clear_way(&host, &ask, desk);
            if desk.now < clear_at {
                self.waiters.push_front((host, ask));
                return Some(clear_at).filter(|&at| at < Duration::MAX);
            }
            self.grant(host, ask, desk);
        }
        None
    }
}
