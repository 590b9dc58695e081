//! A share of slack as a bound on a variable, as in Figure 3.

use std::collections::BTreeMap;

use caravan_localization::{Interval, Number};

use crate::{Config, Item};

/// The only variable that some host has in a linear constraint.
#[derive(Debug)]
pub(in crate::kinds) struct Lever {
    variable: String,
    weight: Number,
    first: Number,
}

impl Lever {
    /// By host. There are none unless the item is slack.
    pub(in crate::kinds) fn all<'a>(item: &Item, config: &'a Config) -> BTreeMap<&'a str, Self> {
        let Item::Slack { weights, .. } = item else { return BTreeMap::new() };
        let mut levers = BTreeMap::new();
        for (variable, weight) in weights {
            if let Some(Item::Variable { host, value, .. }) = config.items.get(variable) {
                let lever = || Some(Self { variable: variable.clone(), weight: weight.clone(), first: value.clone() });
                levers.entry(host.as_str()).and_modify(|shared| *shared = None).or_insert_with(lever);
            }
        }
        levers.into_iter().filter_map(|(host, lever)| Some((host, lever?))).collect()
    }

    /// For a host that has been given `allowance` in all, less what it has given away.
    pub(in crate::kinds) fn side(&self, allowance: &Number) -> (String, Interval) {
        let end = Some(&self.first - allowance / &self.weight);
        (self.variable.clone(), if self.weight.is_positive() { Interval(end, None) } else { Interval(None, end) })
    }
}
