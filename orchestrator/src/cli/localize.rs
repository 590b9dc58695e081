//! `caravan localize`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use caravan_localization::{Axis, Constraint, Effort, Goal, Interval, Number, Pace, Verdict, decide, grow, tidy};
use caravan_promotion::{Kind, first_compacts};
use clap::Args;
use serde::Serialize;

use crate::report::row;
use crate::scenario::{Question, Scenario, Subject};
use crate::text;

/// Up to this many variables, a found box is tried with no end wherever the domain has none.
const FEW: usize = 100;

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
        Subject::Find(axes, _) => axes.iter().map(|axis| axis.core.clone().into()).collect(),
    };
    let sides = match (decide(&constraints, &given, Effort::THOROUGH), subject) {
        (Verdict::Inside, Subject::Decide(sides)) => sides,
        (Verdict::Inside, Subject::Find(axes, swings)) => find(&constraints, &axes, swings),
        (Verdict::Unknown, _) => return Answer::default(),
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

fn find(constraints: &[Constraint], axes: &[Axis], swings: Option<Vec<f64>>) -> Vec<Interval> {
    let pace = |(axis, swing): (&Axis, f64)| Pace { value: axis.core.0.to_f64(), swing, weight: 1.0 };
    let paces: Option<Vec<_>> = swings.map(|swings| axes.iter().zip(swings).map(pace).collect());
    let found = grow(constraints, axes, paces.as_deref().map_or(Goal::Volume, Goal::Headroom), Effort::BRIEF);
    let mut sides: Vec<_> = found.into_iter().map(Interval::from).collect();
    let moves = |at: &usize| axes.len() <= FEW && paces.as_ref().is_none_or(|paces| paces[*at].swing > 0.0);
    for (at, is_upper) in (0..axes.len()).filter(moves).flat_map(|at| [(at, false), (at, true)]) {
        let (mut wider, Interval(low, high)) = (sides.clone(), axes[at].limit.clone());
        if is_upper {
            wider[at].1 = high
        } else {
            wider[at].0 = low
        }
        if wider != sides && decide(constraints, &wider, Effort::BRIEF) == Verdict::Inside {
            sides = wider;
        }
    }
    sides
}

fn describe(out: &mut dyn Write, answer: &Answer) -> std::io::Result<()> {
    for (host, rules) in answer.rules.iter().filter(|(_, rules)| !rules.is_empty()) {
        let label = |at| if at == 0 { format!("{} ", host.escape_debug()) } else { String::new() };
        rules.iter().enumerate().try_for_each(|(at, rule)| writeln!(out, "{}", row(&label(at), rule)))?;
    }
    let verdict = match (answer.inside, &answer.witness, &answer.breaks) {
        (_, Some(witness), Some(broken)) => {
            format!("not inside: {broken} fails at {}", text::list(witness.iter().map(|(name, value)| format!("{name} = {value}"))))
        }
        (Some(_), ..) => "inside".to_owned(),
        (None, ..) => "cannot tell: a degree above 2 on an unbounded side or that only touches zero, or too many variables that are multiplied together".to_owned(),
    };
    writeln!(out, "{}", row("verdict", verdict))
}
