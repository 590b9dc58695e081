//! The links that are up at one moment.

use std::collections::VecDeque;
use std::mem;

use caravan_core::HostId;

use crate::link::Pair;

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    neighbours: Vec<Vec<HostId>>,
}

impl Graph {
    pub(crate) fn new(hosts: usize) -> Self {
        Self { neighbours: vec![Vec::new(); hosts] }
    }

    pub(crate) fn set(&mut self, pair: Pair, up: bool) {
        for (from, to) in pair.directions() {
            let neighbours = &mut self.neighbours[from.index()];
            match (neighbours.binary_search(&to), up) {
                (Err(at), true) => neighbours.insert(at, to),
                (Ok(at), false) => drop(neighbours.remove(at)),
                _ => {}
            }
        }
    }

    /// The hosts that some chain of links through `present` hosts joins to `origin`, nearest first, itself included.
    pub(crate) fn reachable_from(&self, origin: HostId, present: &[bool]) -> impl Iterator<Item = HostId> + use<'_> {
        let mut unseen = present.to_vec();
        let mut frontier = VecDeque::from_iter(mem::take(&mut unseen[origin.index()]).then_some(origin));
        std::iter::from_fn(move || {
            let host = frontier.pop_front()?;
            frontier.extend(self.neighbours[host.index()].iter().filter(|next| mem::take(&mut unseen[next.index()])));
            Some(host)
        })
    }

    /// Searches from both ends, so it stops as soon as it finds a detour or has seen the smaller side.
    pub(crate) fn joins(&self, pair: Pair, present: &[bool]) -> bool {
        let [a, b] = pair.ends();
        self.reachable_from(a, present).zip(self.reachable_from(b, present)).any(|found| found.0 == b || found.1 == a)
    }
}
