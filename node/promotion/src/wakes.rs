//! When each of many named things next needs attention, so that an input costs nothing for those that it leaves alone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(Debug, Default)]
pub(crate) struct Wakes {
    times: BTreeMap<String, Duration>,
    in_order: BTreeSet<(Duration, String)>,
}

impl Wakes {
    /// Replaces any earlier time.
    pub(crate) fn set(&mut self, name: &str, at: Option<Duration>) {
        if let Some((name, before)) = self.times.remove_entry(name) {
            self.in_order.remove(&(before, name));
        }
        if let Some(at) = at {
            self.times.insert(name.to_owned(), at);
            self.in_order.insert((at, name.to_owned()));
        }
    }

    /// Makes it due at once.
    pub(crate) fn stir(&mut self, name: &str) {
        self.set(name, Some(Duration::ZERO));
    }

    pub(crate) fn is_due(&self, name: &str, now: Duration) -> bool {
        self.times.get(name).is_some_and(|&at| at <= now)
    }

    pub(crate) fn next(&self) -> Option<Duration> {
        self.in_order.first().map(|&(at, _)| at)
    }

    pub(crate) fn take_due(&mut self, now: Duration) -> Vec<String> {
        let due: Vec<_> = self.in_order.iter().take_while(|(at, _)| *at <= now).map(|(_, name)| name.clone()).collect();
        due.iter().for_each(|name| self.set(name, None));
        due
    }
}
