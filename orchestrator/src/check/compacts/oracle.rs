//! A yardstick: one database that every host can always reach, and that takes each attempt as it comes.

use std::collections::{BTreeMap, HashMap};

use caravan_localization::Number;
use caravan_promotion::Kind;

use super::constraints::Constraints;
use super::words;
use crate::folder::CompactsInfo;

pub(super) struct Oracle {
    items: HashMap<String, (Kind, String)>,
    constraints: Constraints,
}

impl Oracle {
    pub(super) fn new(info: &CompactsInfo, constraints: Constraints) -> Self {
        Self {
            items: info.items.iter().map(|(name, item)| (name.clone(), (item.kind, item.value.clone()))).collect(),
            constraints,
        }
    }

    pub(super) fn commits(&mut self, ops: &[String]) -> bool {
        let Some(draft) = self.draft(ops) else { return false };
        if self.constraints.set(&draft, || None).is_some() {
            let before = draft.into_keys().map(|item| (item.clone(), self.items[&item].1.clone()));
            self.constraints.set(&before.collect(), || None);
            return false;
        }
        draft.into_iter().for_each(|(item, value)| _ = self.items.entry(item).and_modify(|item| item.1 = value));
        true
    }

    /// The values that the operations leave, if they can be done.
    fn draft(&self, ops: &[String]) -> Option<BTreeMap<String, String>> {
        let mut draft = BTreeMap::new();
        for [verb, item, argument] in ops.iter().map(|op| words(op)) {
            let (kind, value) = self.items.get(item)?;
            let (value, number) = (draft.entry(item.to_owned()).or_insert_with(|| value.clone()), |text: &str| {
                text.parse::<Number>().ok()
            });
            match verb {
                "expect" if *kind == Kind::Variable => (number(value) == number(argument)).then_some(())?,
                "expect" => (value == argument).then_some(())?,
                "set" => argument.clone_into(value),
                "add" => {
                    *value = Some(number(value)? + number(argument)?)
                        .filter(|sum| *kind != Kind::Escrow || !sum.is_negative())?
                        .to_string()
                }
                _ => {}
            }
        }
        Some(draft)
    }
}
