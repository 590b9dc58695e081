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
        // A corrupted p0 may use serials again, and would lose a timeout to each one that is remembered here.
        match self.0.iter_mut().find(|seen| (seen.id, seen.serial) == (tag.id, tag.serial)) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_serial_used_again_under_another_id_is_no_duplicate() {
        let mut recent = Recent::default();
        assert!(recent.admit(Tag { serial: 8, hops: 5, id: 1 }));
        assert!(recent.admit(Tag { serial: 8, hops: 1, id: 2 }));
        assert!(!recent.admit(Tag { serial: 8, hops: 1, id: 2 }));
        assert!(!recent.admit(Tag { serial: 8, hops: 4, id: 1 }));
    }
}
