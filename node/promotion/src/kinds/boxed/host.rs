//! A host's sides of a box: the compact of Figure 5.

use std::collections::BTreeMap;
use std::time::Duration;

use caravan_localization::{Number, Span};
use serde::{Deserialize, Serialize};

use crate::api::{Standing, Status};
use crate::compact::{Commit, Compact, Context, Hindrance, News};
use crate::message::{Offer, Plea, Step};
use crate::stored::json;
use crate::{Action, Need, Policy, Side, Sides};

type Values = BTreeMap<String, Number>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::kinds) struct Bounds {
    version: u64,
    bounds: BTreeMap<String, Span>,
    /// The values that nothing can take back, and those of each tentative transaction.
    settled: Values,
    unsettled: BTreeMap<String, Values>,
    #[serde(skip)]
    policy: Policy,
    #[serde(skip)]
    term: Option<Duration>,
    /// When the term ends. That stops new commits, and frees nothing.
    #[serde(skip)]
    until: Duration,
    #[serde(skip)]
    draft: Option<Values>,
    /// The values of a waiting transaction that fitted, and whether it is to keep room for them.
    #[serde(skip)]
    claimed: Values,
    #[serde(skip)]
    pinned: bool,
    /// The server has just answered, which is all that lets a commit through under [`Policy::Ask`].
    #[serde(skip)]
    answered: bool,
}

impl Bounds {
    pub(in crate::kinds) fn new<'a>(
        own: impl Iterator<Item = &'a Side>,
        (policy, term): (Policy, Option<Duration>),
        saved: Option<Self>,
    ) -> Self {
        let first =
            |side: &Side| ((side.variable.clone(), side.start.clone()), (side.variable.clone(), side.value.clone()));
        let (bounds, settled) = own.map(first).unzip();
        Self { policy, term, ..saved.unwrap_or(Self { bounds, settled, ..Self::default() }) }
    }

    fn is_current(&self, now: Duration) -> bool {
        self.term.is_none() || now < self.until
    }

    /// The least bounds that cover these, and every way in which the tentative transactions may end.
    fn around_values(&self, offered: &BTreeMap<String, Span>) -> BTreeMap<String, Span> {
        let side = |(name, value): (&String, &Number)| {
            let claimed = self.claimed.get(name).filter(|value| self.pinned && self.bounds[name].contains(value));
            let possible =
                self.unsettled.values().filter_map(|values| values.get(name)).chain(claimed).cloned().map(Span::point);
            let all = possible.chain(offered.get(name).cloned());
            (name.clone(), all.fold(Span::point(value.clone()), |hull, span| hull.hull(&span)))
        };
        self.settled.iter().map(side).collect()
    }

    fn report(&self, context: &mut Context<'_>) {
        context.pleas.push(Plea::Keeps { version: self.version, bounds: self.bounds.clone() });
    }

    fn rule(&self) -> String {
        self.sides().iter().map(|(name, side)| side.rule(name)).collect::<Vec<_>>().join(", ")
    }
}

impl Compact for Bounds {
    fn inquire(&self, now: Duration) -> Standing {
        Standing {
            status: match self.is_current(now) {
                false if self.version == 0 => Status::NonResident,
                false => Status::Stale,
                true if self.bounds.values().all(Span::is_point) => Status::ReadOnly,
                true => Status::ReadWrite,
            },
            deadline_s: self.term.and(self.until.checked_sub(now)).map(|left| left.as_secs_f64()),
            rule: Some(self.rule()),
            unsettled: self.unsettled.keys().cloned().collect(),
            ..Standing::default()
        }
    }

    fn sides(&self) -> Sides {
        self.bounds.iter().map(|(name, span)| (name.clone(), span.clone().into())).collect()
    }

    fn dispatch(&mut self, now: Duration, action: &Action) -> Result<Option<String>, Hindrance> {
        let Action::Move(moves) = action else { return Ok(None) };
        let values: Values = moves.iter().map(|step| (step.variable.clone(), step.to.clone())).collect();
        let fits = values.iter().all(|(name, value)| self.bounds.get(name).is_some_and(|span| span.contains(value)));
        if !fits && self.policy == Policy::Static {
            return Err(Hindrance::Refused(format!("the host's bounds are {}, and are static", self.rule())));
        } else if !fits || !self.is_current(now) || (self.policy == Policy::Ask && !self.answered) {
            return Err(Hindrance::Lacks(Need::Room(values)));
        }
        self.draft = Some(values);
        Ok(None)
    }

    fn checkpoint(&self) -> String {
        json(self)
    }

    fn commit(&mut self, commit: &Commit<'_>) -> Option<Step> {
        let values = self.draft.take()?;
        if commit.tentative {
            self.unsettled.insert(commit.tx.to_owned(), values);
        } else {
            self.settled.extend(values);
        }
        self.answered = false;
        None
    }

    fn abort(&mut self) {
        self.claimed.extend(self.draft.take().into_iter().flatten());
    }

    fn notify(&mut self, news: News<'_>, context: &mut Context<'_>) {
        if let News::Review { pinned, used, .. } = news {
            self.pinned = pinned;
            self.claimed.retain(|_, _| used);
        }
        match news {
            News::Offer(Offer::Bounds { version, bounds, report, asked }) => {
                (self.version, self.bounds) = (version, self.around_values(&bounds));
                (self.until, self.answered) = (context.now + self.term.unwrap_or_default(), self.answered || asked);
                if report {
                    self.report(context);
                }
            }
            News::Settled { tx, confirmed } => {
                self.settled.extend(self.unsettled.remove(tx).into_iter().flatten().filter(|_| confirmed));
            }
            // A host may tighten alone (section 4).
            News::Review { used: false, .. } if self.policy == Policy::Ask => {
                let least = self.around_values(&BTreeMap::new());
                self.answered = false;
                if std::mem::replace(&mut self.bounds, least) != self.bounds {
                    self.report(context);
                }
            }
            _ => {}
        }
        context.wake = Some(self.until).filter(|&until| context.now < until);
    }
}
