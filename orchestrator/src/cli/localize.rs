//! `caravan localize`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use caravan_localization::{Axis, Constraint, Effort, Goal, Interval, Number, Pace, Verdict, decide, grow, tidy};
use caravan_promotion::{Kind, Named, first_compacts};
use clap::Args;
use serde::Serialize;

use crate::report::row;
use crate::scenario::{Question, Scenario, Subject};
use crate::text;

/// Up to this many variables, each end of a found box is then pushed as far as it will go.
const FEW: usize = 12;

#[derive(Args)]
#[command(after_help = "Exit status: 0 inside; 1 not inside; 2 bad input; 3 cannot tell.")]
pub(super) struct Localize {
    /// YAML or JSON with `constraints`, and `box` or `point`; or a scenario
    file: PathBuf,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Answer {
    /// `None` if that cannot be told.
    inside: Option<bool>,
    witness: Option<BTreeMap<String, Number>>,
    /// The constraint that the witness breaks.
    breaks: Option<String>,
    /// The constraint that cannot be decided, and why.
    undecided: Option<String>,
    r#box: Option<BTreeMap<String, Interval>>,
    /// Each host's local rule.
    rules: BTreeMap<String, Vec<String>>,
}

impl Localize {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let answer = match Question::load(&self.file)? {
            Some(question) => answer(question),
            None => first_rules(&Scenario::load(&self.file, &[])?).context("the scenario has no `compacts`")?,
        };
        super::print(|out| {
            if self.json { writeln!(out, "{}", serde_json::to_string(&answer)?) } else { describe(out, &answer) }
        })?;
        Ok(ExitCode::from(answer.inside.map_or(3, |inside| (!inside).into())))
    }
}

fn first_rules(scenario: &Scenario) -> Option<Answer> {
    let config = &scenario.tiers()?.config;
    let rules = |host: &String| {
        let rules = first_compacts(host, config.clone()).into_iter().filter_map(|listing| match listing.kind {
            Kind::Escrow => Some(format!("sell at most {} of {}", listing.standing.value?, listing.item)),
            _ => listing.standing.rule,
        });
        (host.clone(), rules.collect())
    };
    Some(Answer { inside: Some(true), rules: config.mobiles.iter().map(rules).collect(), ..Answer::default() })
}

fn answer(Question { variables, constraints: named, hosts, subject }: Question) -> Answer {
    let constraints: Vec<_> = named.iter().map(|named| named.constraint.clone()).collect();
    let given = match &subject {
        Subject::Decide(sides) => sides.clone(),
        Subject::Find { axes, .. } => axes.iter().map(|axis| axis.core.clone().into()).collect(),
    };
    let sides = match (decide(&constraints, &given, Effort::THOROUGH), subject) {
        (Verdict::Inside, Subject::Decide(sides)) => sides,
        (Verdict::Inside, Subject::Find { axes, swings, by_volume }) => find(&constraints, &axes, &swings, by_volume),
        (Verdict::Unknown, _) => {
            let is_hard = |named: &Named| {
                decide(std::slice::from_ref(&named.constraint), &given, Effort::THOROUGH) == Verdict::Unknown
            };
            let hard = if named.len() == 1 { named.first() } else { named.iter().find(|named| is_hard(named)) };
            return Answer {
                undecided: hard.map(|hard| format!("{}: {}", hard.text, difficulty(&hard.constraint, &given))),
                ..Answer::default()
            };
        }
        (Verdict::Outside(witness), _) => {
            let witness = tidy(witness, &constraints, &given);
            let breaks = named.into_iter().find(|named| !named.constraint.holds_at(&witness)).map(|named| named.text);
            let witness = Some(variables.into_iter().zip(witness).collect());
            return Answer { inside: Some(false), witness, breaks, ..Answer::default() };
        }
    };
    let rule =
        |(host, own): (String, Vec<usize>)| (host, own.into_iter().map(|at| sides[at].rule(&variables[at])).collect());
    let rules = hosts.into_iter().map(rule).collect();
    Answer { inside: Some(true), r#box: Some(variables.into_iter().zip(sides).collect()), rules, ..Answer::default() }
}

fn difficulty(Constraint { polynomial, .. }: &Constraint, sides: &[Interval]) -> &'static str {
    match polynomial.variables().into_iter().any(|at| sides[at].0.is_none() || sides[at].1.is_none()) {
        _ if polynomial.degree() <= 2 => "too many of its variables are multiplied together",
        true => "its degree is above 2, and a side has no end",
        false => "its degree is above 2, and it is too large, or comes too near to failing in the box",
    }
}

fn find(constraints: &[Constraint], axes: &[Axis], swings: &[f64], by_volume: bool) -> Vec<Interval> {
    let pace = |(axis, &swing): (&Axis, &f64)| Pace { value: axis.core.0.to_f64(), swing, weight: 1.0 };
    let paces: Vec<_> = axes.iter().zip(swings).map(pace).collect();
    let found = grow(constraints, axes, if by_volume { Goal::Volume } else { Goal::Headroom(&paces) }, Effort::BRIEF);
    let mut sides: Vec<_> = found.into_iter().map(Interval::from).collect();
    let moves = |at: &usize| axes.len() <= FEW && swings[*at] > 0.0;
    for (at, sign) in (0..axes.len()).filter(moves).flat_map(|at| [(at, -1), (at, 1)]) {
        push_out(constraints, &mut sides, (at, sign), &axes[at].limit);
    }
    // All boxes with no end have the same volume.
    let is_endless = sides.iter().any(|side| side.0.is_none() || side.1.is_none());
    if by_volume && is_endless { find(constraints, axes, swings, false) } else { sides }
}

/// Moves one end to its limit, or else outwards by ever smaller round steps, for as long as the box stays inside.
fn push_out(constraints: &[Constraint], sides: &mut Vec<Interval>, (at, sign): (usize, i64), limit: &Interval) {
    let end = |side: &Interval| if sign < 0 { side.0.clone() } else { side.1.clone() };
    let reaches = |sides: &mut Vec<Interval>, new: Option<Number>| {
        let mut wider = sides.clone();
        *if sign < 0 { &mut wider[at].0 } else { &mut wider[at].1 } = new;
        let is_better = wider != *sides && decide(constraints, &wider, Effort::BRIEF) == Verdict::Inside;
        is_better.then(|| *sides = wider).is_some()
    };
    reaches(sides, end(limit));
    let magnitude = end(&sides[at]).map_or(0.0, |end| end.to_f64().abs().log10().clamp(0.0, 30.0)) as i32;
    for step in (magnitude - 3..=magnitude + 2).rev().map(Number::power_of_ten) {
        let further =
            |end: Number| limit.clamp(((end * Number::from(sign)).floor_to(&step) + &step) * Number::from(sign));
        (0..10).take_while(|_| end(&sides[at]).is_some_and(|end| reaches(sides, Some(further(end))))).for_each(drop);
    }
}

fn describe(out: &mut dyn Write, answer: &Answer) -> std::io::Result<()> {
    for (host, rules) in answer.rules.iter().filter(|(_, rules)| !rules.is_empty()) {
        let label = |at| if at == 0 { format!("{} ", host.escape_debug()) } else { String::new() };
        rules.iter().enumerate().try_for_each(|(at, rule)| writeln!(out, "{}", row(&label(at), rule)))?;
    }
    let verdict = match (answer.inside, &answer.witness, &answer.breaks) {
        (_, Some(witness), Some(broken)) => {
            format!(
                "not inside: {broken} fails at {}",
                text::list(witness.iter().map(|(name, value)| format!("{name} = {value}")))
            )
        }
        (Some(_), ..) => "inside".to_owned(),
        (None, ..) => format!("cannot tell of {}", answer.undecided.as_deref().unwrap_or_default()),
    };
    writeln!(out, "{}", row("verdict", verdict))
}
