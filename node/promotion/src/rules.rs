//! Localization (section 4): turns constraints on variables into rules that each host can keep alone.
//!
//! A constraint on one host's variables is a rule as it stands. The others fall into groups that share no variable. In
//! a linear group each constraint's slack is shared out, which is the demarcation protocol. Any other gets a box.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use caravan_localization::{Axis, Constraint, Effort, Goal, Interval, Number, Pace, Span, connected, grow};

use crate::kinds::portion;
use crate::{Action, Config, Item, Move, Op, Policy, Side};

/// One comparison. No two have the same name.
#[derive(Clone, Debug)]
pub struct Named {
    pub name: String,
    pub text: String,
    pub constraint: Constraint,
}

/// Adds the rules to the items. The constraints number the variables in order of name, and hold at their first values.
pub fn localize(items: &mut BTreeMap<String, Item>, constraints: &[Named], policy: Policy, term: Option<Duration>) {
    let side = |(name, item): (&String, &Item)| {
        let Item::Variable { host, value, swing, .. } = item.clone() else { return None };
        let start = Span::point(value.clone());
        Some(Side { variable: name.clone(), host, value, swing, limit: Interval::default(), start })
    };
    let mut sides: Vec<_> = items.iter().filter_map(side).collect();
    let values: Vec<_> = sides.iter().map(|side| side.value.clone()).collect();
    let variables = |named: &Named| Vec::from_iter(named.constraint.polynomial.variables());
    let hosts =
        |named: &Named, sides: &[Side]| BTreeSet::from_iter(variables(named).iter().map(|&at| sides[at].host.clone()));
    let (local, shared): (Vec<_>, Vec<_>) = constraints.iter().partition(|named| hosts(named, &sides).len() <= 1);

    let mut rules = Vec::new();
    for named in local {
        let (own, polynomial) = (variables(named), &named.constraint.polynomial);
        if let (&[only], 1) = (&own[..], polynomial.degree()) {
            let (slope, limit) = (polynomial.coefficient(&own), &mut sides[only].limit);
            let end = Some(limit.clamp(-polynomial.coefficient(&[]) / &slope));
            *if slope.is_positive() { &mut limit.0 } else { &mut limit.1 } = end;
        }
        let names = own.iter().map(|&at| sides[at].variable.clone()).collect();
        let rule = Item::Local { text: named.text.clone(), constraint: among(named, &own), variables: names };
        rules.push((format!("rule {}", named.name), rule, own));
    }
    for group in connected(shared.iter().map(|named| variables(named))) {
        let group: Vec<_> = group.into_iter().map(|at| shared[at]).collect();
        if group.iter().any(|named| named.constraint.polynomial.degree() > 1) {
            let own = Vec::from_iter(BTreeSet::from_iter(group.iter().flat_map(|named| variables(named))));
            let constraints: Vec<_> = group.iter().map(|named| among(named, &own)).collect();
            let sides = first_box(&constraints, own.iter().map(|&at| sides[at].clone()).collect(), policy);
            rules.push((format!("the box of {}", group[0].name), Item::Box { constraints, sides, term }, own));
            continue;
        }
        for named @ Named { name, text, constraint: Constraint { polynomial, strict } } in group {
            let (own, hosts, value) = (variables(named), hosts(named, &sides), polynomial.at(&values));
            let weights = own.iter().map(|&at| (sides[at].variable.clone(), polynomial.coefficient(&[at]))).collect();
            let parts = Number::from(hosts.len() as i64 + i64::from(*strict));
            let share = if policy == Policy::Ask { Number::ZERO } else { portion(&value / parts, false) };
            let rule = Item::Slack { text: text.clone(), weights, strict: *strict, value, hosts, share };
            rules.push((format!("the slack of {name}"), rule, own));
        }
    }

    for (name, rule, own) in rules {
        for at in own {
            if let Some(Item::Variable { rules, .. }) = items.get_mut(&sides[at].variable) {
                rules.push(name.clone());
            }
        }
        items.insert(name, rule);
    }
}

/// With the variables numbered by their places in `own`, which is in order.
fn among(named: &Named, own: &[usize]) -> Constraint {
    let polynomial = named.constraint.polynomial.renumbered(|at| own.partition_point(|&other| other < at));
    Constraint { polynomial, strict: named.constraint.strict }
}

fn first_box(constraints: &[Constraint], mut sides: Vec<Side>, policy: Policy) -> Vec<Side> {
    if policy != Policy::Ask {
        let axes: Vec<_> =
            sides.iter().map(|side| Axis { core: side.start.clone(), limit: side.limit.clone() }).collect();
        let paces: Vec<_> =
            sides.iter().map(|side| Pace { value: side.value.to_f64(), swing: side.swing, weight: 1.0 }).collect();
        let starts = grow(constraints, &axes, Goal::Headroom(&paces), Effort::BRIEF);
        sides.iter_mut().zip(starts).for_each(|(side, start)| side.start = start);
    }
    sides
}

impl Config {
    pub(crate) fn rules_of(&self, item: &str) -> &[String] {
        if let Some(Item::Variable { rules, .. }) = self.items.get(item) { rules } else { &[] }
    }

    /// The variables that a rule needs the values of, whether or not they have moved.
    fn needed_by(&self, rule: &str) -> &[String] {
        if let Some(Item::Local { variables, .. }) = self.items.get(rule) { variables } else { &[] }
    }

    /// The items that the operations name, the rules that they answer to, and what those read.
    pub(crate) fn touched_by(&self, ops: &[Op]) -> BTreeSet<String> {
        let rules = ops.iter().filter(|op| op.writes()).flat_map(|op| self.rules_of(&op.item));
        let implied = rules.flat_map(|rule| self.needed_by(rule).iter().chain([rule]));
        ops.iter().map(|op| &op.item).chain(implied).cloned().collect()
    }

    /// What each rule is to be shown of these moves. `value` gives that of a variable which has not moved.
    pub(crate) fn moves_by_rule(
        &self,
        moves: &[Move],
        mut value: impl FnMut(&str) -> Number,
    ) -> BTreeMap<&str, Vec<Move>> {
        let mut by_rule = BTreeMap::<&str, Vec<_>>::new();
        for step in moves {
            self.rules_of(&step.variable).iter().for_each(|rule| by_rule.entry(rule).or_default().push(step.clone()));
        }
        for (rule, shown) in &mut by_rule {
            for variable in self.needed_by(rule).iter().filter(|&name| moves.iter().all(|step| step.variable != *name))
            {
                let from = value(variable);
                shown.push(Move { variable: variable.clone(), to: from.clone(), from });
            }
        }
        by_rule
    }
}

impl Op {
    pub(crate) fn writes(&self) -> bool {
        matches!(self.action, Action::Set(_) | Action::Add(_))
    }
}
