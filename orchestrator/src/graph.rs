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

    /// The hosts that some chain of links joins to `origin`, nearest first, starting with itself.
    pub(crate) fn reachable_from(&self, origin: HostId) -> impl Iterator<Item = HostId> {
        let mut seen = vec![false; self.neighbours.len()];
        seen[origin.index()] = true;
        let mut frontier = VecDeque::from([origin]);
        std::iter::from_fn(move || {
            let host = frontier.pop_front()?;
            let neighbours = self.neighbours[host.index()].iter();
            frontier.extend(neighbours.filter(|next| !mem::replace(&mut seen[next.index()], true)));
            Some(host)
        })
    }
}
