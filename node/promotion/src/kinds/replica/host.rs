//! A replica on a mobile host: the table of section 5.1.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{FIRST, Terms};
use crate::api::{Standing, Status};
use crate::compact::{Commit, Compact, Context, Hindrance, News};
use crate::message::{Offer, Plea, Step};
use crate::stored::json;
use crate::{Action, Flaw, Item, Need, quantity};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::kinds) struct Replica {
    /// The server's number for the latest grant, and what is left of that grant.
    grant: u64,
    held: Option<Access>,
    /// The server wants it back, and says whether the host may go on reading.
    recall: Option<bool>,
    /// The value that nothing can take back, and then each tentative transaction's on top of it.
    settled: Option<Copy>,
    unsettled: Vec<(String, Copy)>,
    #[serde(skip)]
    terms: Terms,
    /// The host whose variable it is, if that is another.
    #[serde(skip)]
    owner: Option<String>,
    /// When a lease ends. It is not stored, so a new life finds every lease over.
    #[serde(skip)]
    until: Duration,
    #[serde(skip)]
    draft: Draft,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Access {
    Read,
    Write,
}

impl Access {
    fn of(need: Option<&Need>) -> Self {
        if need == Some(&Need::Write) { Self::Write } else { Self::Read }
    }

    fn need(self) -> Need {
        if self == Self::Write { Need::Write } else { Need::Read }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Copy {
    version: String,
    value: String,
}

#[derive(Debug, Default)]
enum Draft {
    #[default]
    Untouched,
    Read,
    Written(String),
}

impl Replica {
    pub(in crate::kinds) fn new(item: &Item, saved: Option<Self>, host: &str) -> Self {
        let (first, owner) = match item {
            Item::Variable { host: owner, value, .. } if owner == host => {
                let settled = Some(Copy { version: FIRST.to_owned(), value: value.to_string() });
                (Self { held: Some(Access::Write), settled, ..Self::default() }, None)
            }
            Item::Variable { host: owner, .. } => (Self::default(), Some(owner.clone())),
            _ => (Self::default(), None),
        };
        Self { terms: Terms::of(item), owner, ..saved.unwrap_or(first) }
    }

    /// A variable's value has one spelling.
    fn spelt(&self, text: &str) -> Result<String, Hindrance> {
        if self.terms == Terms::Variable {
            quantity(text).map(String::from).map_err(Hindrance::Refused)
        } else {
            Ok(text.to_owned())
        }
    }

    fn copy(&self) -> Option<&Copy> {
        self.unsettled.last().map(|(_, copy)| copy).or(self.settled.as_ref())
    }

    /// The moment at which only this many tenths of the lease are left.
    fn with_left(&self, tenths: u32) -> Duration {
        match self.terms {
            Terms::Lease { term, .. } => self.until.saturating_sub(term / 10 * tenths),
            _ => Duration::MAX,
        }
    }

    /// A writer only reads in its lease's last tenth, which gives its last value time to arrive.
    fn access(&self, now: Duration) -> Option<Access> {
        let held = self.held.filter(|_| now < self.with_left(0));
        if now < self.with_left(1) { held } else { held.min(Some(Access::Read)) }
    }

    fn take_grant(&mut self, offer: Offer, context: &Context<'_>) {
        let Offer::Grant { grant, write, version, value, stamp } = offer else { return };
        (self.grant, self.held, self.recall) = (grant, Some(if write { Access::Write } else { Access::Read }), None);
        if let Terms::Lease { term, .. } = self.terms {
            let asked = if context.config.flaw == Some(Flaw::LeaseFromReceipt) { context.now } else { stamp.at };
            self.until = if stamp.life == context.life { asked.min(context.now) + term } else { Duration::ZERO };
        }
        // Tentative values that were built on another version are sure to be redone.
        if let Some(value) = value.filter(|_| self.settled.as_ref().is_none_or(|copy| copy.version != version)) {
            self.settled = Some(Copy { version, value });
            self.unsettled.clear();
        }
    }

    fn review(&mut self, pinned: bool, hoard: Option<Access>, context: &mut Context<'_>) {
        let (now, access) = (context.now, self.access(context.now));
        let recall = self.recall.take_if(|_| !pinned || access.is_none());
        let kept = recall.map_or(access, |reads| access.min(reads.then_some(Access::Read)));
        // A read lease that runs out needs no word.
        if recall.is_some() || (self.held == Some(Access::Write) && kept != self.held) {
            context.pleas.push(Plea::Yield { grant: self.grant, reads: kept.is_some() });
        }
        self.held = kept;

        // Asking for less than it has would end a writer's lease under its feet.
        let is_ending = now >= self.with_left(4) && hoard >= kept;
        context.wish = hoard.filter(|_| (hoard > kept || is_ending) && self.owner.is_none()).map(Access::need);
        let moments = [4, 1, 0].map(|tenths| self.with_left(tenths));
        context.wake = moments.into_iter().find(|&at| kept.is_some() && now < at && at < Duration::MAX);
    }
}

impl Compact for Replica {
    fn inquire(&self, now: Duration) -> Standing {
        let access = self.access(now);
        Standing {
            status: match (self.copy(), access) {
                (None, _) => Status::NonResident,
                (_, None) => Status::Stale,
                (_, Some(Access::Read)) => Status::ReadOnly,
                (_, Some(_)) => Status::ReadWrite,
            },
            value: self.copy().map(|copy| copy.value.clone()),
            version: self.copy().map(|copy| copy.version.clone()),
            deadline_s: access.and(self.until.checked_sub(now)).map(|left| left.as_secs_f64()),
            rule: None,
            unsettled: self.unsettled.iter().map(|(tx, _)| tx.clone()).collect(),
        }
    }

    fn dispatch(&mut self, now: Duration, action: &Action) -> Result<Option<String>, Hindrance> {
        if let Some(owner) = &self.owner {
            return Err(Hindrance::Refused(format!("only {owner} has it")));
        }
        let need = match action {
            Action::Set(_) | Action::Add(_) => Access::Write,
            Action::Request(need) => Access::of(need.as_ref()),
            _ => Access::Read,
        };
        let copy = self.copy().filter(|_| self.access(now) >= Some(need)).ok_or(Hindrance::Lacks(need.need()))?;
        let value = if let Draft::Written(value) = &self.draft { value } else { &copy.value }.clone();
        let (written, returned) = match action {
            Action::Request(_) => return Ok(None),
            Action::Expect(expected) if self.spelt(expected)? != value => {
                return Err(Hindrance::Refused(format!("it is `{value}`, not `{expected}`")));
            }
            Action::Set(new) => (Some(self.spelt(new)?), None),
            Action::Add(units) => {
                let sum = quantity(&value).and_then(|number| quantity(&(number + units).to_string()));
                let sum = sum.map_err(Hindrance::Refused)?.to_string();
                (Some(sum.clone()), Some(sum))
            }
            _ => (None, Some(value)),
        };
        match (written, &self.draft) {
            (Some(value), _) => self.draft = Draft::Written(value),
            (None, Draft::Untouched) => self.draft = Draft::Read,
            (None, _) => {}
        }
        Ok(returned)
    }

    fn is_tentative(&self) -> bool {
        match self.draft {
            Draft::Untouched => false,
            Draft::Written(_) if matches!(self.terms, Terms::Lease { .. }) => true,
            Draft::Read | Draft::Written(_) => !self.unsettled.is_empty(),
        }
    }

    fn checkpoint(&self) -> String {
        json(self)
    }

    fn is_blank(&self) -> bool {
        self.copy().is_none()
    }

    fn commit(&mut self, commit: &Commit<'_>) -> Option<Step> {
        let (draft, base) = (std::mem::take(&mut self.draft), self.copy()?.version.clone());
        let Draft::Written(value) = draft else {
            return (commit.tentative && matches!(draft, Draft::Read)).then_some(Step::Read { base });
        };
        let copy = Copy { version: commit.version.to_owned(), value: value.clone() };
        if commit.tentative {
            self.unsettled.push((commit.tx.to_owned(), copy));
        } else {
            self.settled = Some(copy);
        }
        Some(Step::Write { base, value })
    }

    fn abort(&mut self) {
        self.draft = Draft::Untouched;
    }

    fn notify(&mut self, news: News<'_>, context: &mut Context<'_>) {
        match news {
            News::Offer(Offer::Recall { grant, reads }) if grant == self.grant => self.recall = Some(reads),
            News::Offer(offer) => self.take_grant(offer, context),
            // The server settles in order, and whatever was built on a value that is redone will be too.
            News::Settled { tx, confirmed } => match self.unsettled.first() {
                Some((first, _)) if first == tx && confirmed => self.settled = Some(self.unsettled.remove(0).1),
                Some((first, _)) if first == tx => self.unsettled.clear(),
                _ => {}
            },
            News::Review { pinned, hoard, .. } => {
                self.review(pinned, hoard.map(|need| Access::of(need.as_ref())), context)
            }
            News::Return if self.terms != Terms::Variable => {
                *self = Self { terms: self.terms, ..Self::default() };
                context.pleas.push(Plea::Return);
            }
            News::Return | News::Turn { .. } => {}
        }
    }
}
