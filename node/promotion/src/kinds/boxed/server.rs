//! The box at the server, which changes it for one request at a time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use caravan_localization::{Axis, Constraint, Effort, Goal, Interval, Number, Pace, Span, Verdict, decide, grow};
use serde::{Deserialize, Serialize};

use crate::compact::{Desk, FOREIGN, Keeper, Objection};
use crate::kinds::rate::Rate;
use crate::message::{Ask, Offer, Plea, Step};
use crate::stored::json;
use crate::{Flaw, Need, Policy, Side, quantity};

/// The absence, in seconds, that bounds are made to last. A variable's own `swing` counts for as long.
const HORIZON: f64 = 10.0;
/// How often hosts are asked to tighten for one request, if their values keep getting in the way.
const ROUNDS: u32 = 3;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::kinds) struct Region {
    /// One for each side.
    variables: Vec<Variable>,
    members: BTreeMap<String, Member>,
    waiters: VecDeque<(String, BTreeMap<String, Number>)>,
    #[serde(skip)]
    terms: Terms,
    #[serde(skip)]
    round: Round,
    /// No round starts unasked before this. Each costs every host a message, so a larger box waits longer.
    #[serde(skip)]
    calm_until: Duration,
    /// The hosts that have just been heard from, and those that have let a request go unanswered since they were.
    #[serde(skip)]
    heard: BTreeSet<String>,
    #[serde(skip)]
    silent: BTreeSet<String>,
}

#[derive(Debug, Default)]
struct Terms {
    constraints: Vec<Constraint>,
    sides: Vec<Side>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Variable {
    value: Number,
    /// All that its host may be using.
    held: Span,
    /// Its changes, and their squares.
    changes: Rate,
    squares: Rate,
    /// Its value when the box was last planned.
    #[serde(skip)]
    planned_for: Option<f64>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Member {
    version: u64,
    /// It has yet to report on that version.
    owes: bool,
}

#[derive(Debug, Default)]
struct Round {
    /// The box is to be planned again, even if no host asks.
    restless: bool,
    /// How often hosts have been asked to tighten, and how long they now get to answer.
    tightenings: u32,
    until: Duration,
}

impl Region {
    pub(in crate::kinds) fn new(constraints: Vec<Constraint>, sides: Vec<Side>, saved: Option<Self>) -> Self {
        let variable = |side: &Side| {
            let (value, held) = (side.value.clone(), side.start.clone());
            Variable { value, held, changes: Rate::default(), squares: Rate::default(), planned_for: None }
        };
        let region = saved.unwrap_or_else(|| Self {
            variables: sides.iter().map(variable).collect(),
            members: sides.iter().map(|side| (side.host.clone(), Member::default())).collect(),
            ..Self::default()
        });
        Self { terms: Terms { constraints, sides }, ..region }
    }

    /// The number of a variable of this host's.
    fn find(&self, host: &str, name: &str) -> Option<usize> {
        let at = self.terms.sides.binary_search_by_key(&name, |side| &side.variable).ok();
        at.filter(|&at| self.terms.sides[at].host == host)
    }

    fn each(&self) -> impl Iterator<Item = (&Side, &Variable)> {
        self.terms.sides.iter().zip(&self.variables)
    }

    fn is_inside(&self, spans: &[Span], desk: &Desk<'_>) -> bool {
        let constraints = &self.terms.constraints;
        if desk.config.flaw == Some(Flaw::CornersOnly) {
            let end =
                |corner: usize, at: usize| if corner >> at.min(16) & 1 == 0 { &spans[at].0 } else { &spans[at].1 };
            let mut corners = (0..1 << spans.len().min(16))
                .map(|corner| (0..spans.len()).map(|at| end(corner, at).clone()).collect());
            return corners.all(|corner: Vec<_>| constraints.iter().all(|constraint| constraint.holds_at(&corner)));
        }
        decide(constraints, &spans.iter().cloned().map(Interval::from).collect::<Vec<_>>(), Effort::BRIEF)
            == Verdict::Inside
    }

    /// What a box must cover: the values, the first waiter's too, and all that is held by the hosts that keep theirs.
    fn core(&self, keeps: impl Fn(&String) -> bool) -> Vec<Span> {
        let span = |(side, variable): (&Side, &Variable)| {
            let own = if keeps(&side.host) { variable.held.clone() } else { Span::point(variable.value.clone()) };
            self.wanted(side).map_or(own.clone(), |wanted| own.hull(&Span::point(wanted.clone())))
        };
        self.each().map(span).collect()
    }

    fn wanted(&self, side: &Side) -> Option<&Number> {
        self.waiters.front()?.1.get(&side.variable)
    }

    fn pace(&self, (side, variable): (&Side, &Variable)) -> Pace {
        let swing = (variable.squares.per_second_or(side.swing.powi(2) / HORIZON, HORIZON) * HORIZON).sqrt();
        let (value, weight) =
            (self.wanted(side).unwrap_or(&variable.value).to_f64(), variable.changes.per_second_or(1.0, HORIZON));
        Pace { value, weight, swing: if side.swing == 0.0 { 0.0 } else { swing } }
    }

    /// A box around a core that is inside, with more room only for the hosts that `may_grow`.
    fn plan(&self, core: Vec<Span>, may_grow: impl Fn(&String) -> bool, desk: &Desk<'_>) -> Vec<Span> {
        if desk.config.policy == Policy::Ask {
            return core;
        }
        let pace = |pair @ (side, _): (&Side, _)| {
            if may_grow(&side.host) { self.pace(pair) } else { Pace { swing: 0.0, ..self.pace(pair) } }
        };
        let paces: Vec<_> = self.each().map(pace).collect();
        let axes: Vec<_> = core
            .into_iter()
            .zip(&self.terms.sides)
            .map(|(core, side)| Axis { core, limit: side.limit.clone() })
            .collect();
        grow(&self.terms.constraints, &axes, Goal::Headroom(&paces), Effort::BRIEF)
    }

    /// Offers each host its sides, if they are new to it or it is `answered`. The caller has made sure that they and
    /// all that is held make a box that is inside.
    fn offer(&mut self, spans: &[Span], answered: Option<&str>, desk: &mut Desk<'_>) {
        let mut offers = BTreeMap::<_, (BTreeMap<_, _>, bool, bool)>::new();
        for ((side, variable), span) in self.terms.sides.iter().zip(&mut self.variables).zip(spans) {
            let (bounds, is_new, is_tighter) = offers.entry(&side.host).or_default();
            bounds.insert(side.variable.clone(), span.clone());
            *is_new |= *span != variable.held;
            *is_tighter |= !span.covers(&variable.held);
            variable.held = variable.held.hull(span);
        }
        for (host, (bounds, is_new, report)) in offers {
            let (asked, member) = (answered == Some(host), self.members.entry(host.clone()).or_default());
            if is_new || asked {
                *member = Member { version: member.version + 1, owes: report };
                desk.offer(host, Offer::Bounds { version: member.version, bounds, report, asked });
            }
        }
    }

    /// Ends the round with a box, or with the reason why there is none, unless hosts have to tighten first.
    fn step(&mut self, desk: &mut Desk<'_>) -> Option<Result<Vec<Span>, String>> {
        let is_present = |host: &String| !self.silent.contains(host);
        let held = self.core(|_| true);
        if desk.config.flaw == Some(Flaw::BothEnlarge) && self.is_inside(&held, desk) {
            let alone =
                |(at, side): (usize, &Side)| self.plan(held.clone(), |host| *host == side.host, desk).swap_remove(at);
            return Some(Ok(self.terms.sides.iter().enumerate().map(alone).collect()));
        } else if self.round.tightenings > 0 && self.is_inside(&held, desk) {
            return Some(Ok(self.plan(held, is_present, desk)));
        } else if let Some((waiter, _)) =
            self.waiters.front().filter(|_| !self.round.restless && self.is_inside(&held, desk))
        {
            return Some(Ok(self.plan(held, |host| host == waiter, desk)));
        }

        let core = self.core(|host| !is_present(host));
        if self.round.tightenings == ROUNDS {
            return Some(Err("the other hosts' values keep moving into the room that it needs".to_owned()));
        } else if !self.is_inside(&core, desk) {
            return Some(Err(match self.silent.first().filter(|_| self.is_inside(&self.core(|_| false), desk)) {
                Some(absent) => format!("{absent} holds the room that it needs, and does not answer"),
                None => {
                    format!(
                        "{} would break a constraint, or so might a value on the way there",
                        Need::Room(self.waiters.front().map(|waiter| waiter.1.clone()).unwrap_or_default())
                    )
                }
            }));
        }
        let target = self.plan(core, is_present, desk);
        let joined = |join: fn(&Span, &Span) -> Span| -> Vec<_> {
            target.iter().zip(&self.variables).map(|(span, variable)| join(span, &variable.held)).collect()
        };
        if self.is_inside(&joined(Span::hull), desk) {
            return Some(Ok(target));
        }
        // All shrink to what the two boxes share, since going from one to the other a host at a time may be impossible.
        self.offer(&joined(Span::intersection), None, desk);
        self.round =
            Round { tightenings: self.round.tightenings + 1, until: desk.now + desk.config.retry, ..self.round };
        None
    }

    /// Whether a value has gone half its swing, or half the way to a bound, since the box was planned.
    fn has_strayed(&self) -> bool {
        self.each().any(|pair @ (_, variable)| {
            let (Pace { value, swing, .. }, Span(low, high)) = (self.pace(pair), &variable.held);
            variable.planned_for.is_none_or(|before| {
                let room = if value < before { before - low.to_f64() } else { high.to_f64() - before };
                2.0 * (value - before).abs() > room.min(swing)
            })
        })
    }
}

impl Keeper for Region {
    fn value(&self) -> Option<String> {
        None
    }

    fn checkpoint(&self) -> String {
        json(self)
    }

    fn judge(&self, host: &str, step: &Step) -> Result<(), Objection> {
        let Step::Move(moves) = step else { return Err(FOREIGN) };
        let fits = moves
            .iter()
            .all(|step| self.find(host, &step.variable).is_some_and(|at| self.variables[at].held.contains(&step.to)));
        if fits { Ok(()) } else { Err(Objection::Breach("it leaves its bounds")) }
    }

    fn apply(&mut self, host: &str, _: &str, step: &Step) {
        let Step::Move(moves) = step else { return };
        for step in moves {
            let Some(at) = self.find(host, &step.variable) else { continue };
            let variable = &mut self.variables[at];
            variable.value = step.to.clone();
            variable.changes.count(1.0);
            variable.squares.count((&step.to - &step.from).to_f64().powi(2));
        }
        self.heard.insert(host.to_owned());
    }

    fn negotiate(&mut self, host: &str, plea: Plea, desk: &mut Desk<'_>) -> Result<(), Objection> {
        let version = self.members.get(host).ok_or(FOREIGN)?.version;
        match plea {
            Plea::Ask(_) if self.waiters.iter().any(|(waiter, _)| waiter == host) => {
                return Err(Objection::Breach("it asks twice"));
            }
            Plea::Ask(Ask { need: Need::Room(values), .. }) if desk.config.policy != Policy::Static => {
                if !values
                    .iter()
                    .all(|(name, value)| self.find(host, name).is_some() && quantity(&value.to_string()).is_ok())
                {
                    return Err(FOREIGN);
                }
                self.waiters.push_back((host.to_owned(), values));
            }
            // It has been offered others since, which it may be using by now.
            Plea::Keeps { version: older, .. } if older != version => {}
            Plea::Keeps { bounds, .. } => {
                let fits = |at: &usize, span: &Span| {
                    self.variables[*at].held.covers(span) && span.contains(&self.variables[*at].value)
                };
                let spans = bounds
                    .into_iter()
                    .map(|(name, span)| Some((self.find(host, &name).filter(|at| fits(at, &span))?, span)));
                let spans: Vec<_> =
                    spans.collect::<Option<_>>().ok_or(Objection::Breach("it keeps to bounds that it cannot have"))?;
                spans.into_iter().for_each(|(at, span)| self.variables[at].held = span);
                self.members.insert(host.to_owned(), Member { version, owes: false });
            }
            _ => return Err(FOREIGN),
        }
        self.heard.insert(host.to_owned());
        Ok(())
    }

    fn advance(&mut self, desk: &mut Desk<'_>) -> Option<Duration> {
        let heard = std::mem::take(&mut self.heard);
        for (_, variable) in
            self.terms.sides.iter().zip(&mut self.variables).filter(|(side, _)| heard.contains(&side.host))
        {
            variable.changes.catch_up(desk.now);
            variable.squares.catch_up(desk.now);
        }
        let is_back = heard.iter().filter(|host| self.silent.remove(*host)).count() > 0;
        self.round.restless |= desk.config.policy == Policy::Proactive
            && !heard.is_empty()
            && self.calm_until <= desk.now
            && (is_back || self.has_strayed());

        while self.round.restless || !self.waiters.is_empty() {
            let is_awaited = |(host, member): &(&String, &Member)| {
                member.owes && self.round.tightenings > 0 && !self.silent.contains(*host)
            };
            let awaited: Vec<_> = self.members.iter().filter(is_awaited).map(|(host, _)| host.clone()).collect();
            if !awaited.is_empty() && desk.now < self.round.until {
                return Some(self.round.until);
            }
            self.silent.extend(awaited);
            self.calm_until = desk.now + desk.config.retry * (self.members.len() as u32).saturating_sub(2);
            let Some(outcome) = self.step(desk) else { continue };
            let values: Vec<_> = self.each().map(|pair| self.pace(pair).value).collect();
            let waiter = self.waiters.pop_front().map(|(host, _)| host);
            match outcome {
                Ok(spans) => {
                    self.offer(&spans, waiter.as_deref(), desk);
                    self.variables
                        .iter_mut()
                        .zip(values)
                        .for_each(|(variable, value)| variable.planned_for = Some(value));
                    self.round = Round::default();
                }
                Err(reason) => {
                    // Hosts that have tightened for nothing get their room back.
                    let restless = waiter.is_some() && (self.round.restless || self.round.tightenings > 0);
                    waiter.into_iter().for_each(|waiter| desk.offer(&waiter, Offer::Denied(reason.clone())));
                    self.round = Round { restless, ..Round::default() };
                }
            }
        }
        None
    }
}
