//! A yardstick: one database that every host can always reach, and that takes each attempt as it comes.

use std::collections::HashMap;

use caravan_promotion::Kind;

use super::words;
use crate::folder::CompactsInfo;

pub(super) struct Oracle(HashMap<String, (Kind, String)>);

impl Oracle {
    pub(super) fn new(info: &CompactsInfo) -> Self {
        Self(info.items.iter().map(|(name, item)| (name.clone(), (item.kind, item.value.clone()))).collect())
    }

    pub(super) fn commits(&mut self, ops: &[String]) -> bool {
        let mut draft = HashMap::new();
        let possible = ops.iter().all(|op| {
            let [verb, item, argument] = words(op);
            let Some((kind, value)) = self.0.get(item) else { return false };
            let value = draft.entry(item).or_insert_with(|| value.clone());
            match (verb, value.parse::<i128>(), argument.parse::<i128>()) {
                ("expect", ..) => return value == argument,
                ("set", ..) => argument.clone_into(value),
                ("add", Ok(had), Ok(units)) if *kind != Kind::Escrow || had.saturating_add(units) >= 0 => {
                    *value = had.saturating_add(units).to_string();
                }
                ("add", ..) => return false,
                _ => {}
            }
            true
        });
        for (item, value) in draft.into_iter().filter(|_| possible) {
            self.0.get_mut(item).expect("drafts are of known items").1 = value;
        }
        possible
    }
}
