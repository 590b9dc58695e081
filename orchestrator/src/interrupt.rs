//! The signals that end a run early, leaving it complete and checked.

use nix::sys::signal::Signal;

/// Ctrl-C, `kill`, and the terminal closing unless `nohup` has asked for that to be ignored.
pub(crate) fn signals() -> impl Iterator<Item = Signal> {
    let ignored = crate::sys::own_mask("SigIgn:");
    let hang_up = ignored.is_some_and(|mask| mask & 1 << (Signal::SIGHUP as i32 - 1) == 0).then_some(Signal::SIGHUP);
    [Signal::SIGINT, Signal::SIGTERM].into_iter().chain(hang_up)
}
