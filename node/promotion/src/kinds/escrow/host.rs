//! A host's share.

use std::collections::BTreeMap;
use std::time::Duration;

use caravan_localization::Number;
use serde::{Deserialize, Serialize};

use super::{Lever, Terms};
use crate::api::{Standing, Status};
use crate::board::{Sheet, Want};
use crate::compact::{Commit, Compact, Context, Hindrance, News};
use crate::message::{Offer, Plea, Step};
use crate::stored::json;
use crate::{Action, Need, Policy, Sides};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::kinds) struct Purse {
    /// What the host can spend however its tentative transactions end. `None` while it has no compact.
    units: Option<Number>,
    /// What each of those adds. What they take is gone from `units` already; what they bring is not yet there.
    unsettled: BTreeMap<String, Number>,
    /// The totals for the server and for each peer. They outlast a return.
    got: BTreeMap<String, Number>,
    gave: BTreeMap<String, Number>,
    want: Want,
    #[serde(skip)]
    terms: Terms,
    #[serde(skip)]
    lever: Option<Lever>,
    #[serde(skip)]
    draft: Option<Number>,
    /// The most that a waiting transaction would take, and whether it is to keep that.
    #[serde(skip)]
    claimed: Number,
    #[serde(skip)]
    pinned: bool,
    /// What the application hoards.
    #[serde(skip)]
    hoard: Number,
    /// The server has just answered, which is all that lets a commit through under [`Policy::Ask`].
    #[serde(skip)]
    answered: bool,
}

impl Purse {
    pub(in crate::kinds) fn new(terms: Terms, lever: Option<Lever>, saved: Option<Self>, takes_part: bool) -> Self {
        let units = Some(terms.share.clone()).filter(|share| takes_part && share.is_positive());
        Self { terms, lever, ..saved.unwrap_or(Self { units, ..Self::default() }) }
    }

    fn units(&self) -> Number {
        self.units.iter().chain(&self.draft).sum()
    }

    fn spare(&self) -> Number {
        if self.pinned { self.units() - &self.claimed } else { self.units() }
    }

    fn add(&mut self, units: &Number) {
        *self.units.get_or_insert_default() += units;
    }

    fn wanted(&self, need: Option<&Need>) -> Number {
        if let Some(Need::Units(units)) = need { units.clone() } else { self.terms.share.clone().max(Number::ONE) }
    }

    fn give(&mut self, to: &str, most: Number, context: &mut Context<'_>) {
        let units = most.min(self.spare()).max(Number::ZERO);
        self.units.iter_mut().for_each(|had| *had -= &units);
        let total = self.gave.entry(to.to_owned()).or_default();
        *total += &units;
        context.pleas.push(Plea::Gave { to: to.to_owned(), total: total.clone() });
    }

    /// Returns what is new of the total.
    fn receive(&mut self, from: &str, total: &Number, context: &mut Context<'_>) -> Number {
        let new = (total - self.got.get(from).unwrap_or(&Number::ZERO)).max(Number::ZERO);
        if new.is_positive() {
            self.add(&new);
            self.got.insert(from.to_owned(), total.clone());
            if from != context.config.server {
                context.pleas.push(Plea::Got { from: from.to_owned(), total: total.clone() });
            }
        }
        new
    }

    fn trade(&mut self, seen: &Sheet, lacks: Option<&Number>, post: &mut Sheet, context: &mut Context<'_>) {
        let (host, team) = (context.host, &context.config.team);
        let is_peer = |other: &String| other != host && team.contains(other);
        let transfers = seen.transfers_to(host).filter(|(from, _)| is_peer(from));
        let new: Number = transfers.map(|(from, total)| self.receive(from, total, context)).sum();

        let short = lacks.map(|lacks| lacks - new).filter(Number::is_positive);
        let had: Number = self.got.iter().filter(|(from, _)| is_peer(from)).map(|(_, total)| total).sum();
        let total = short.map(|short| short + had).unwrap_or_default();
        if total != self.want.total {
            self.want = Want { number: self.want.number + 1, total };
        }
        for (peer, want) in seen.wants.iter().filter(|(peer, _)| is_peer(peer) && lacks.is_none()) {
            let others = seen.transfers_to(peer).filter(|(from, _)| *from != host).map(|(_, total)| total);
            let short = &want.total - others.chain(self.gave.get(peer)).sum::<Number>();
            if short.is_positive() && self.spare().is_positive() && (short.is_whole() || self.terms.rule.is_some()) {
                self.give(peer, self.terms.relief(&short, &self.units()), context);
            }
        }

        post.wants.extend((self.want.number > 0).then(|| (host.to_owned(), self.want.clone())));
        let gifts = self.gave.iter().filter(|(to, _)| is_peer(to));
        post.transfers.extend(gifts.map(|(to, total)| (to.clone(), [(host.to_owned(), total.clone())].into())));
    }

    /// Between half and twice the hoard nothing is said, so that small changes cost no messages.
    fn review(&mut self, used: bool, hoard: Option<Number>, context: &mut Context<'_>) {
        let (units, server) = (self.units(), &context.config.server);
        (self.hoard, self.answered) = (hoard.clone().unwrap_or_default(), self.answered && used);
        let most = match (self.terms.policy, hoard) {
            (Policy::Ask, _) => Number::ZERO,
            (Policy::OnDemand | Policy::Proactive, Some(hoard)) if &units + &units < hoard => {
                return context.wish = Some(Need::Units(hoard - units));
            }
            (Policy::OnDemand, Some(hoard)) if units > &hoard + &hoard => hoard,
            _ => return,
        };
        if units > most && !used {
            self.give(server, units - most, context);
        }
    }
}

impl Compact for Purse {
    fn inquire(&self, _: Duration) -> Standing {
        let rule = self.terms.rule.as_ref().map_or("share >= 0".to_owned(), |(text, _)| {
            format!("{text}: use at most {} more of its slack", self.units())
        });
        Standing {
            status: if self.units.is_some() { Status::ReadWrite } else { Status::NonResident },
            value: self.units.as_ref().map(Number::to_string),
            rule: Some(rule),
            unsettled: self.unsettled.keys().cloned().collect(),
            ..Standing::default()
        }
    }

    fn sides(&self) -> Sides {
        let allowance =
            || self.got.values().chain([&self.terms.share]).sum::<Number>() - self.gave.values().sum::<Number>();
        self.lever.iter().map(|lever| lever.side(&allowance())).collect()
    }

    fn dispatch(&mut self, _: Duration, action: &Action) -> Result<Option<String>, Hindrance> {
        let (gain, least) = match action {
            Action::Add(units) => (units.clone(), Number::ZERO),
            Action::Move(moves) => (self.terms.gain(moves), Number::ZERO),
            Action::Request(need) => (Number::ZERO, self.wanted(need.as_ref())),
            _ => return Ok(Some(self.units().to_string())),
        };
        *self.draft.get_or_insert_default() += &gain;
        match ((least - self.units()).max(Number::ZERO), self.terms.policy) {
            (short, policy) if short.is_zero() && (policy != Policy::Ask || self.answered) => Ok(None),
            (short, Policy::Static) => {
                Err(Hindrance::Refused(format!("the host's share is {short} short, and is static")))
            }
            (short, _) => Err(Hindrance::Lacks(Need::Units(short))),
        }
    }

    fn checkpoint(&self) -> String {
        json(self)
    }

    fn is_blank(&self) -> bool {
        self.units.is_none() && self.got.is_empty() && self.gave.is_empty() && self.want.number == 0
    }

    fn commit(&mut self, commit: &Commit<'_>) -> Option<Step> {
        let units = self.draft.take().inspect(|_| self.answered = false).filter(|units| !units.is_zero())?;
        if commit.tentative {
            self.unsettled.insert(commit.tx.to_owned(), units.clone());
        }
        self.add(&if commit.tentative { units.clone().min(Number::ZERO) } else { units.clone() });
        self.terms.rule.is_none().then_some(Step::Add(units))
    }

    fn abort(&mut self) {
        self.claimed = (-self.draft.take().unwrap_or_default()).max(std::mem::take(&mut self.claimed));
    }

    fn notify(&mut self, news: News<'_>, context: &mut Context<'_>) {
        let server = &context.config.server;
        match news {
            News::Offer(Offer::Units { from, total, asked }) => {
                self.receive(&from, &total, context);
                self.answered |= asked;
            }
            News::Offer(Offer::Shrink { units, polite: true }) => {
                self.give(server, units.min(self.units() - &self.hoard), context)
            }
            News::Offer(Offer::Shrink { units, .. }) => self.give(server, units, context),
            News::Offer(_) => {}
            News::Settled { tx, confirmed } => {
                if let Some(units) = self.unsettled.remove(tx) {
                    self.add(&if confirmed { units } else { -units }.max(Number::ZERO));
                }
            }
            News::Review { hoard, used, pinned } => {
                self.pinned = pinned;
                if !used {
                    self.claimed = Number::ZERO;
                }
                self.review(used, hoard.map(|need| self.wanted(need.as_ref())), context);
            }
            News::Return => {
                self.give(server, self.units(), context);
                self.units = None;
                context.pleas.push(Plea::Return);
            }
            News::Turn { seen, lacks, post } => self.trade(seen, lacks, post, context),
        }
    }
}
