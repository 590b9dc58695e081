//! Plans a predefined path that takes few hops: a travelling salesman's tour of the map, by local search.

use crate::{Map, ProcessorId};

/// The hops between each two processors.
struct Distances(Vec<Vec<u16>>);

/// The better of `previous` and a nearest-neighbour tour, once 2-opt has improved both. It starts at p0.
pub(crate) fn plan(map: &Map, previous: &[ProcessorId]) -> Vec<ProcessorId> {
    let mut previous = previous.to_vec();
    let start = previous.iter().position(|&id| id == ProcessorId::P0).unwrap_or(0);
    previous.rotate_left(start);

    let graph = map.graph(previous.len());
    if legs(&previous).all(|(from, to)| graph.are_neighbours(from, to)) {
        return previous;
    }
    let distances = Distances((0..previous.len() as u16).map(|id| graph.distances([ProcessorId(id)])).collect());
    let mut tours = [previous, distances.nearest_neighbour_tour()];
    tours.iter_mut().for_each(|tour| distances.two_opt(tour));
    let [kept, fresh] = tours;
    if distances.length(&fresh) < distances.length(&kept) { fresh } else { kept }
}

fn legs(tour: &[ProcessorId]) -> impl Iterator<Item = (ProcessorId, ProcessorId)> {
    tour.iter().copied().zip(tour.iter().copied().cycle().skip(1))
}

impl Distances {
    fn between(&self, a: ProcessorId, b: ProcessorId) -> u32 {
        self.0[a.index()][b.index()].into()
    }

    fn length(&self, tour: &[ProcessorId]) -> u32 {
        legs(tour).map(|(from, to)| self.between(from, to)).sum()
    }

    fn nearest_neighbour_tour(&self) -> Vec<ProcessorId> {
        let mut tour: Vec<_> = (0..self.0.len() as u16).map(ProcessorId).collect();
        for next in 1..tour.len() {
            let nearest = (next..tour.len()).min_by_key(|&at| self.between(tour[next - 1], tour[at]));
            tour.swap(next, nearest.unwrap_or(next));
        }
        tour
    }

    /// Reverses stretches of the tour for as long as that shortens it.
    fn two_opt(&self, tour: &mut [ProcessorId]) {
        let mut improved = true;
        while std::mem::take(&mut improved) {
            for first in 1..tour.len() {
                for last in first + 1..tour.len() {
                    let (before, after) = (tour[first - 1], tour.get(last + 1).copied().unwrap_or(tour[0]));
                    let now = self.between(before, tour[first]) + self.between(tour[last], after);
                    if self.between(before, tour[last]) + self.between(tour[first], after) < now {
                        tour[first..=last].reverse();
                        improved = true;
                    }
                }
            }
        }
    }
}
