//! Escrow: a total that must stay ≥ 0, localized as a share for each host, which must stay ≥ 0. The total is a stock of
//! whole units, or the slack of a linear constraint.
//!
//! Units move only once whoever gives them up has that on disk. So those of a host that never returns stay its own.
//! Each transfer is told as the total that one party has ever given the other, so that telling it twice does nothing.

mod host;
mod lever;
mod server;

use std::collections::BTreeMap;

use caravan_localization::Number;
pub(super) use host::Purse;
pub(super) use lever::Lever;
pub(super) use server::Stock;

use crate::{Action, Config, Item, Move, Need, Policy};

#[derive(Debug, Default)]
pub(super) struct Terms {
    policy: Policy,
    /// What each host starts with.
    share: Number,
    /// For slack: the constraint, and each variable's coefficient in it.
    rule: Option<(String, BTreeMap<String, Number>)>,
    /// Whether the total must stay above 0. The server sees to that, by never giving away all that it has.
    strict: bool,
}

impl Terms {
    pub(super) fn of(item: &Item, config: &Config) -> Self {
        let (share, rule, strict) = match item.clone() {
            Item::Slack { text, weights, strict, share, .. } => (share, Some((text, weights)), strict),
            Item::Escrow { share, .. } if config.policy != Policy::Ask => (share.into(), None, false),
            _ => (Number::ZERO, None, false),
        };
        Self { policy: config.policy, share, rule, strict }
    }

    /// What the moves add to the slack.
    fn gain(&self, moves: &[Move]) -> Number {
        let weight = |step: &Move| self.rule.as_ref()?.1.get(&step.variable);
        moves.iter().filter_map(|step| Some(weight(step)? * (&step.to - &step.from))).sum()
    }

    fn portion(&self, amount: Number) -> Number {
        portion(amount, self.rule.is_none())
    }

    /// What one who is `short` is given by one who has `units`: enough that it need not ask again soon.
    fn relief(&self, short: &Number, units: &Number) -> Number {
        self.portion(units / Number::from(2)).max(short.clone())
    }
}

/// Rounds down an amount that may be anything: to whole units, or else to three digits, so that decimals stay short.
pub(crate) fn portion(amount: Number, whole: bool) -> Number {
    let magnitude = amount.to_f64().log10().floor().clamp(-60.0, 60.0) as i32;
    amount.floor_to(&Number::power_of_ten(if whole { 0 } else { magnitude - 2 })).max(Number::ZERO)
}

pub(super) fn methods(action: &Action) -> Result<(), &'static str> {
    match action {
        Action::Read | Action::Request(None) => Ok(()),
        Action::Add(units) | Action::Request(Some(Need::Units(units))) if units.is_whole() => Ok(()),
        _ => Err("`read`, `add` and `request ITEM [UNITS]`, in whole units"),
    }
}
