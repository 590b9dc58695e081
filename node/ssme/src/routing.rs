//! Which neighbour gets the token.

use crate::map::Graph;
use crate::{Params, ProcessorId, Routing, Token, lrv};

/// Chooses among the holder's present neighbours, and writes them into the token's map if it keeps one. It may be
/// called again, with other neighbours, when a hop fails.
pub fn route(
    params: &Params,
    token: &mut Token,
    holder: ProcessorId,
    neighbours: &[ProcessorId],
) -> Option<ProcessorId> {
    if params.needs_map() {
        token.map.refresh(holder, neighbours);
    }
    let by_map = if params.routing == Routing::Map { by_map(token, neighbours) } else { None };
    by_map.or_else(|| lrv::next(&token.ts, neighbours.iter().copied()))
}

/// A step along a shortest way to the target or, if the map shows none, to where the token can learn more. Blank
/// tickets, which are all that p0's first token has, are taken round nearest first.
fn by_map(token: &Token, neighbours: &[ProcessorId]) -> Option<ProcessorId> {
    let target = token.target();
    let in_any_order = token.is_blank_for(target);
    if !in_any_order && neighbours.contains(&target) {
        return Some(target);
    }
    let graph = token.map.graph(token.ts.len());
    // Of equally short ways, the least recently visited refreshes the stalest part of the map.
    let step = |distances: Vec<u16>| {
        let leading = neighbours.iter().copied().filter(|id| distances[id.index()] != Graph::UNREACHABLE);
        leading.min_by_key(|&id| (distances[id.index()], token.ts[id.index()], id))
    };
    let untouched = (0..).map(ProcessorId).zip(&token.ts).filter(|&(_, &ts)| ts == 0).map(|(id, _)| id);
    if in_any_order {
        return step(graph.distances(token.predefined_path.iter().copied().filter(|&id| token.is_blank_for(id))));
    }
    step(graph.distances([target])).or_else(|| step(graph.distances(untouched)))
}
