//! The links that are up at one moment.

use std::collections::VecDeque;
use std::mem;

use caravan_core::HostId;

use crate::link::Pair;

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    neighbours: Vec<Vec<HostId>>,
    /// For [`Self::joins`], so that a search costs only what it visits: which side of which search has seen each host.
    marks: Vec<u64>,
    searches: u64,
    sides: [Vec<HostId>; 2],
}

impl Graph {
    pub(crate) fn new(hosts: usize) -> Self {
        Self { neighbours: vec![Vec::new(); hosts], marks: vec![0; hosts], searches: 0, sides: Default::default() }
    }

    pub(crate) fn has(&self, pair: Pair) -> bool {
        let [a, b] = pair.ends();
        self.neighbours[a.index()].binary_search(&b).is_ok()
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
    pub(crate) fn joins(&mut self, pair: Pair, present: &[bool]) -> bool {
        self.searches += 2;
        for (side, end) in pair.ends().into_iter().enumerate() {
            self.sides[side].clear();
            self.sides[side].push(end);
            self.marks[end.index()] = self.searches + side as u64;
        }
        for turn in 0.. {
            let (side, own) = (turn % 2, self.searches + turn as u64 % 2);
            let Some(host) = self.sides[side].get(turn / 2).copied() else { break };
            for &next in self.neighbours[host.index()].iter().filter(|next| present[next.index()]) {
                match mem::replace(&mut self.marks[next.index()], own) {
                    mark if mark == own ^ 1 => return true,
                    mark if mark != own => self.sides[side].push(next),
                    _ => {}
                }
            }
        }
        false
    }
}
