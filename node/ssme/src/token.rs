//! The token of section 4.2. Its fields' order is the wire format, which the Wireshark dissector also reads.

use serde::{Deserialize, Serialize};

use crate::{Map, Params, Ticket};

/// The i of p_i, in 0..N. (The paper writes its ranges 0..N inclusive, which would add a processor that nobody is.)
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProcessorId(pub u16);

impl ProcessorId {
    /// The distinguished processor.
    pub const P0: Self = Self(0);

    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A subset of the N processors, one bit each.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessorSet(Vec<u8>);

impl ProcessorSet {
    pub fn empty(n: u16) -> Self {
        Self(vec![0; usize::from(n).div_ceil(8)])
    }

    pub fn contains(&self, id: ProcessorId) -> bool {
        self.0.get(id.index() / 8).is_some_and(|byte| byte & (1 << (id.0 % 8)) != 0)
    }

    /// Adds one of the N processors, and says whether it was new.
    pub fn insert(&mut self, id: ProcessorId) -> bool {
        let new = !self.contains(id);
        self.0[id.index() / 8] |= 1 << (id.0 % 8);
        new
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|byte| byte.count_ones() as usize).sum()
    }

    fn fits(&self, n: u16) -> bool {
        let spare_bits_clear = n.is_multiple_of(8) || self.0.last().is_some_and(|last| last >> (n % 8) == 0);
        self.0.len() == usize::from(n).div_ceil(8) && spare_bits_clear
    }
}

/// What tells one token, at one point of its life, from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tag {
    /// Not in the paper: different for each token that p0 generates, and shared by the copies that rerouting makes.
    pub serial: u32,
    /// Not in the paper: how often the token has been passed on. Of two copies, the one with fewer hops is behind.
    pub hops: u32,
    /// t.id, shared by all tokens of a phase.
    pub id: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Token {
    pub tag: Tag,
    /// When each processor last held the token.
    pub ts: Vec<u64>,
    /// The order in which the processors are to be visited.
    pub predefined_path: Vec<ProcessorId>,
    pub visited_set: ProcessorSet,
    /// The processors, in the order in which the token first reached them.
    pub routing_order: Vec<ProcessorId>,
    /// Not in the paper, and empty under its variant: for each processor, the nonce that admits it.
    pub tickets: Vec<Ticket>,
    /// Not in the paper, and empty unless routing or the path needs it.
    pub map: Map,
}

impl Token {
    /// `GenerateToken`, lines 37 to 43.
    pub fn generate(serial: u32, id: u64, predefined_path: Vec<ProcessorId>) -> Self {
        let n = predefined_path.len() as u16;
        let mut visited_set = ProcessorSet::empty(n);
        visited_set.insert(ProcessorId::P0);
        Self {
            tag: Tag { serial, hops: 0, id },
            ts: vec![0; n.into()],
            predefined_path,
            visited_set,
            routing_order: vec![ProcessorId::P0],
            tickets: Vec::new(),
            map: Map::default(),
        }
    }

    /// Whether every field is in the range that section 4.2 gives it. The other methods rely on this.
    pub(crate) fn is_well_formed(&self, params: &Params) -> bool {
        self.tag.id <= params.max_tid()
            && self.ts.len() == usize::from(params.n)
            && is_permutation(&self.predefined_path, params.n)
            && self.visited_set.fits(params.n)
            && are_distinct(&self.routing_order, params.n)
            && self.tickets.len() == params.tickets()
            && self.map.is_well_formed(params.n)
    }

    /// Line 5: whether all the processors before `id` in the predefined path have been visited.
    pub(crate) fn is_due_at(&self, id: ProcessorId) -> bool {
        self.predefined_path.iter().take_while(|&&p| p != id).all(|&p| self.visited_set.contains(p))
    }

    /// Whether it has a blank ticket for `id`. That admits nobody, and so need not wait for its turn.
    pub(crate) fn is_blank_for(&self, id: ProcessorId) -> bool {
        self.tickets.get(id.index()) == Some(&Ticket::BLANK) && !self.visited_set.contains(id)
    }

    /// The processor that the token has to reach next.
    pub(crate) fn target(&self) -> ProcessorId {
        self.predefined_path.iter().copied().find(|&p| !self.visited_set.contains(p)).unwrap_or(ProcessorId::P0)
    }

    /// Line 24: P == t.visitedSet.
    pub(crate) fn is_complete(&self) -> bool {
        self.visited_set.count() == self.ts.len()
    }
}

pub(crate) fn is_permutation(list: &[ProcessorId], n: u16) -> bool {
    list.len() == usize::from(n) && are_distinct(list, n)
}

fn are_distinct(list: &[ProcessorId], n: u16) -> bool {
    let mut seen = ProcessorSet::empty(n);
    list.iter().all(|&id| id.0 < n && seen.insert(id))
}
