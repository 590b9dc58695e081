//! Virtual time, and what is due in it.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::time::Duration;

use caravan_core::HostId;
use caravan_core::wire::Frame;

use super::streams::Retry;

pub(super) enum Task {
    Timer(HostId),
    Arrival {
        from: HostId,
        to: HostId,
    },
    Retry(Retry),
    /// The disk has finished a write for the host's life of this number.
    Written(HostId, u32),
    /// A message that was held back, or a second copy of one.
    Late {
        from: HostId,
        to: HostId,
        frame: Box<Frame>,
    },
}

/// Tasks that are due together come in the order in which they were added.
#[derive(Default)]
pub(super) struct Agenda {
    pub(super) now: Duration,
    tasks: BinaryHeap<Reverse<Due>>,
    added: u64,
}

struct Due {
    /// Nanoseconds, and then the number of tasks added before.
    order: u128,
    task: Task,
}

impl Agenda {
    pub(super) fn add(&mut self, at: Duration, task: Task) {
        self.tasks.push(Reverse(Due { order: at.max(self.now).as_nanos() << 64 | u128::from(self.added), task }));
        self.added += 1;
    }

    /// Moves the time on to the next task if that comes before `limit`, and else to `limit`.
    pub(super) fn next_before(&mut self, limit: Duration) -> Option<Task> {
        let at = self.tasks.peek().map(|Reverse(due)| Duration::from_nanos((due.order >> 64) as u64));
        self.now = at.map_or(limit, |at| at.min(limit));
        (self.now < limit).then(|| self.tasks.pop()).flatten().map(|Reverse(due)| due.task)
    }
}

impl Ord for Due {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order.cmp(&other.order)
    }
}

impl PartialOrd for Due {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Due {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl Eq for Due {}
