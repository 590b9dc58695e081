//! When p0 generates tokens: at the start of a phase or on a timeout, and never faster than g.

use std::time::Duration;

use crate::Params;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Timer {
    pub(crate) due: Duration,
    /// The earliest time at which g allows another token.
    pub(crate) paced_until: Duration,
    /// The timeout, with its back-off.
    pub(crate) timeout: Duration,
    /// The tokens generated in this phase. All but the first come from timeouts.
    pub(crate) generated: u32,
}

impl Timer {
    pub(crate) fn new(now: Duration, params: &Params) -> Self {
        Self { due: now + params.warmup, paced_until: now, timeout: params.timeout, generated: 0 }
    }

    pub(crate) fn deadline(&self) -> Duration {
        self.due.max(self.paced_until)
    }

    /// Brings every value into its range. One that a fault had set far ahead would stop p0 for good.
    pub(crate) fn repair(&mut self, now: Duration, params: &Params) {
        self.timeout = self.timeout.min(params.max_timeout).max(params.timeout);
        self.due = self.due.min(now + params.max_timeout.max(params.warmup));
        self.paced_until = self.paced_until.min(now + params.pace());
    }

    /// Line 19. A timeout shorter than a phase would flood the network, so each one doubles the next.
    pub(crate) fn handle_generated(&mut self, now: Duration, params: &Params) {
        if self.generated > 0 {
            self.timeout = (self.timeout * 2).min(params.max_timeout);
        }
        self.generated = self.generated.saturating_add(1);
        self.due = now + self.timeout;
        self.paced_until = now + params.pace();
    }

    /// A token of this phase has passed by, so not all are lost. Tokens grow old, so this cannot go on for ever.
    pub(crate) fn handle_sighting(&mut self, now: Duration) {
        if self.generated > 0 {
            self.due = now + self.timeout;
        }
    }

    /// A new phase's first token is due at once. A phase that needed no timeout undoes one doubling.
    pub(crate) fn handle_new_phase(&mut self, now: Duration, params: &Params) {
        if self.generated <= 1 {
            self.timeout = (self.timeout / 2).max(params.timeout);
        }
        self.generated = 0;
        self.due = now;
    }
}
