//! LRV (section 4.1): the token goes to the neighbour that it visited least recently.
//!
//! `NextID` is in two halves, because a hop that fails must choose again without stamping again.

use crate::ProcessorId;

/// max(t.ts).
pub fn latest(ts: &[u64]) -> u64 {
    ts.iter().copied().max().unwrap_or(0)
}

/// Line 44. Its "mod (Max_ts + 1)" never applies: lines 2 and 21 discard a token before it could.
pub fn stamp(ts: &mut [u64], holder: ProcessorId) {
    ts[holder.index()] = latest(ts) + 1;
}

/// Line 45: the neighbour with the least timestamp, and among those the least id.
pub fn next(ts: &[u64], neighbours: impl IntoIterator<Item = ProcessorId>) -> Option<ProcessorId> {
    neighbours.into_iter().min_by_key(|&id| (ts[id.index()], id))
}
