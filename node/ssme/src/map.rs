//! What a token has seen of the network.

use serde::{Deserialize, Serialize};

use crate::ProcessorId;

/// Links, each with its lower end first. A list, since a bit for every pair would be 125 kB at N = 1,000.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Map(pub Vec<(ProcessorId, ProcessorId)>);

impl Map {
    pub(crate) fn is_well_formed(&self, n: u16) -> bool {
        self.0.iter().all(|&(a, b)| a < b && b.0 < n)
    }

    /// Replaces all that the map says of `holder`'s links.
    pub(crate) fn refresh(&mut self, holder: ProcessorId, neighbours: &[ProcessorId]) {
        self.0.retain(|&(a, b)| a != holder && b != holder);
        self.0.extend(neighbours.iter().map(|&other| (holder.min(other), holder.max(other))));
    }

    pub(crate) fn graph(&self, n: usize) -> Graph {
        let mut starts = vec![0; n + 1];
        let both_ways = || self.0.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        both_ways().for_each(|(from, _)| starts[from.index()] += 1);
        (1..=n).for_each(|index| starts[index] += starts[index - 1]);
        let mut ends = vec![ProcessorId::P0; starts[n]];
        for (from, to) in both_ways() {
            starts[from.index()] -= 1;
            ends[starts[from.index()]] = to;
        }
        Graph { starts, ends }
    }
}

/// A map arranged for searching: processor i's neighbours are `ends[starts[i]..starts[i + 1]]`.
pub(crate) struct Graph {
    starts: Vec<usize>,
    ends: Vec<ProcessorId>,
}

impl Graph {
    pub(crate) const UNREACHABLE: u16 = u16::MAX;

    pub(crate) fn are_neighbours(&self, a: ProcessorId, b: ProcessorId) -> bool {
        self.neighbours(a.index()).contains(&b)
    }

    fn neighbours(&self, of: usize) -> &[ProcessorId] {
        &self.ends[self.starts[of]..self.starts[of + 1]]
    }

    /// For each processor, the hops to the nearest of `goals`.
    pub(crate) fn distances(&self, goals: impl IntoIterator<Item = ProcessorId>) -> Vec<u16> {
        let mut distances = vec![Self::UNREACHABLE; self.starts.len() - 1];
        let mut reached = Vec::with_capacity(distances.len());
        reached.extend(goals.into_iter().inspect(|goal| distances[goal.index()] = 0));
        let mut done = 0;
        while let Some(from) = reached.get(done).map(|id| id.index()) {
            for &next in self.neighbours(from) {
                if distances[next.index()] == Self::UNREACHABLE {
                    distances[next.index()] = distances[from] + 1;
                    reached.push(next);
                }
            }
            done += 1;
        }
        distances
    }
}
