//! The file that `caravan localize` reads. docs/localization.md describes it.

use std::collections::BTreeMap;
use std::path::Path;

use caravan_localization::{Axis, Interval, Number, Span};
use caravan_promotion::Named;
use serde::Deserialize;

use super::file::{Decimal, Formulas, Name, OneOrMore};
use super::problem::{Error, Place, Problem};
use super::rules;
use super::source::Source;
use crate::{formulas, text};

#[derive(Debug)]
pub struct Question {
    /// In order. The constraints and the subject number them so.
    pub variables: Vec<String>,
    pub constraints: Vec<Named>,
    /// The variables that each host has. One that no host has is listed alone.
    pub hosts: BTreeMap<String, Vec<usize>>,
    pub subject: Subject,
}

#[derive(Debug)]
pub enum Subject {
    Decide(Vec<Interval>),
    Find { axes: Vec<Axis>, swings: Vec<f64>, by_volume: bool },
}

type Sides = BTreeMap<String, Vec<Option<Decimal>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "`constraints`, with `box` or with `point`")]
struct File {
    #[serde(alias = "constraint")]
    constraints: Formulas,
    constants: Option<Formulas>,
    r#box: Option<Sides>,
    point: Option<BTreeMap<String, Decimal>>,
    domain: Option<Sides>,
    goal: Option<Goal>,
    swing: Option<BTreeMap<String, Decimal>>,
    #[serde(default)]
    hosts: BTreeMap<Name, OneOrMore<String>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Goal {
    Volume,
    Headroom,
}

impl Question {
    /// `None` if the file is a scenario.
    pub fn load(path: &Path) -> Result<Option<Self>, Error> {
        let source = Source::read(path, true)?;
        let question = (!source.is_scenario()).then(|| source.parse().and_then(File::resolve));
        question.transpose().map_err(|problem| source.explain(problem))
    }
}

/// How far a variable is taken to move, if nobody says.
pub(super) fn usual_swing(value: &Number) -> f64 {
    0.05 * value.to_f64().abs().max(1.0)
}

pub(super) fn swing(given: &Decimal, place: &Place) -> Result<f64, Problem> {
    let swing = given.0.to_f64();
    place.require(swing == 0.0 || (1e-30..=1e15).contains(&swing), "must be 0, or from 1e-30 to 1e15").map(|()| swing)
}

fn interval(ends: &[Option<Decimal>], place: &Place) -> Result<Interval, Problem> {
    let [low, high] = ends else { return Err(place.problem("a side is [LOW, HIGH], with null for no end")) };
    let [low, high] = [low, high].map(|end| end.clone().map(|end| end.0));
    place.require(low.is_none() || high.is_none() || low <= high, "its lower end is above its upper")?;
    Ok(Interval(low, high))
}

impl File {
    fn resolve(self) -> Result<Question, Problem> {
        let top = Place::default();
        let is_finding = self.domain.is_some() || self.goal.is_some() || self.swing.is_some();
        let (key, variables) = match (&self.r#box, &self.point) {
            (Some(sides), None) if !is_finding => ("box", Vec::from_iter(sides.keys().cloned())),
            (Some(_), None) => return Err(top.problem("`domain`, `goal` and `swing` go with `point`, not with `box`")),
            (None, Some(point)) => ("point", Vec::from_iter(point.keys().cloned())),
            _ => {
                return Err(
                    top.problem("give either `box`, to decide it, or `point` and perhaps `domain`, to find one")
                );
            }
        };
        variables
            .iter()
            .try_for_each(|name| formulas::require_name(name).map_err(|cause| top.at(key).at(name).problem(cause)))?;
        let number = |name: &String, place: Place| {
            let suggestion = || text::suggest(name, variables.iter().map(String::as_str));
            variables.binary_search(name).map_err(|_| place.problem(format!("`{key}` has no `{name}`{}", suggestion())))
        };
        let reader = rules::reader(&variables, self.constants.as_ref(), &top)?;
        let constraints = rules::constraints(&reader, Some(&self.constraints), None, &top.at("constraints"))?;
        top.at("constraints").require(!constraints.is_empty(), "give at least one")?;

        let mut owners = variables.clone();
        for (host, name) in self.hosts.iter().flat_map(|(host, own)| own.0.iter().map(move |name| (host, name))) {
            let (place, at) = (top.at("hosts").at(&host.0), number(name, top.at("hosts").at(&host.0))?);
            place.require(
                std::mem::replace(&mut owners[at], host.0.clone()) == *name,
                format_args!("`{name}` has two hosts"),
            )?;
        }
        let mut hosts = BTreeMap::<_, Vec<_>>::new();
        owners.into_iter().enumerate().for_each(|(at, host)| hosts.entry(host).or_default().push(at));

        let (sides_key, mut sides) =
            (if self.point.is_some() { "domain" } else { "box" }, vec![Interval::default(); variables.len()]);
        for (name, ends) in self.r#box.iter().chain(&self.domain).flatten() {
            let place = top.at(sides_key).at(name);
            sides[number(name, place.clone())?] = interval(ends, &place)?;
        }
        let Some(point) = self.point else {
            return Ok(Question { variables, constraints, hosts, subject: Subject::Decide(sides) });
        };

        let mut swings: Vec<_> = point.values().map(|value| usual_swing(&value.0)).collect();
        for (name, given) in self.swing.iter().flatten() {
            top.at("swing").require(self.goal != Some(Goal::Volume), "goes only with `goal: headroom`")?;
            swings[number(name, top.at("swing").at(name))?] = swing(given, &top.at("swing").at(name))?;
        }
        let axis = |((name, value), limit): ((String, Decimal), Interval)| {
            top.at("point").at(name).require(limit.contains(&value.0), "it is outside its `domain`")?;
            Ok(Axis { core: Span::point(value.0), limit })
        };
        let axes = point.into_iter().zip(sides).map(axis).collect::<Result<_, _>>()?;
        let subject = Subject::Find { axes, swings, by_volume: self.goal == Some(Goal::Volume) };
        Ok(Question { variables, constraints, hosts, subject })
    }
}
