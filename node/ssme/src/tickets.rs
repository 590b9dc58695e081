//! Admission by tickets, in place of the paper's token ids.
//!
//! Each processor has a nonce, and the token has a ticket for each. A processor enters when the token that is due to
//! visit it holds its nonce. It then draws another and writes that in, for p0 to put in the next phase's tokens.
//!
//! Once any token of a phase has visited a processor, that phase's ticket can never match its nonce again, and all the
//! tokens of a phase share one path. So nobody enters out of turn, however late, often or out of order tokens arrive
//! and whoever restarts, provided only that nonces do not repeat. `tests/model.rs` checks this for N = 2 and 3.

use serde::{Deserialize, Serialize};

/// Bytes, since a random number would grow in a variable-length encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ticket(pub [u8; 8]);

impl Ticket {
    /// What p0 issues until it has learned the nonces. It admits nobody.
    pub const BLANK: Self = Self([0; 8]);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Nonce {
    pub(crate) value: Ticket,
    /// Starts at random, and steps through all 2^64 values.
    pub(crate) counter: u64,
}

impl Nonce {
    pub(crate) fn new(entropy: u64) -> Self {
        let mut nonce = Self { value: Ticket::BLANK, counter: entropy };
        nonce.draw();
        nonce
    }

    /// Says whether the ticket admits this processor, and leaves in it the nonce that will admit it next.
    pub(crate) fn punch(&mut self, ticket: &mut Ticket) -> bool {
        let blank = *ticket == Ticket::BLANK;
        let admitted = !blank && *ticket == self.value;
        // A blank ticket means that p0 has restarted, and its earlier life's tickets must not stay valid.
        if admitted || blank {
            self.draw();
        }
        *ticket = self.value;
        admitted
    }

    fn draw(&mut self) {
        // An odd step, so no value comes twice. A large one, so small values that a fault leaves about are not met.
        const STEP: u64 = 0x9e37_79b9_7f4a_7c15;
        self.counter = self.counter.wrapping_add(STEP);
        if self.counter == 0 {
            self.counter = STEP;
        }
        self.value = Ticket(self.counter.to_le_bytes());
    }
}
