//! Stops the copies that a lost acknowledgement makes of a token from multiplying.

use std::collections::VecDeque;

use crate::Tag;

/// Far more tokens than a sensible timeout has alive at once. Forgetting one costs hops, never safety.
const REMEMBERED: usize = 32;

/// The tokens seen lately, newest first, each at the highest hop count that it was seen with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Recent(VecDeque<Tag>);

impl Recent {
    /// Notes the token, unless a copy at least as far along has been here. The foremost copy always passes.
    pub(crate) fn admit(&mut self, tag: Tag) -> bool {
        match self.0.iter_mut().find(|seen| seen.serial == tag.serial) {
            Some(seen) if seen.hops >= tag.hops => return false,
            Some(seen) => *seen = tag,
            None => {
                self.0.truncate(REMEMBERED - 1);
                self.0.push_front(tag);
            }
        }
        true
    }
}
