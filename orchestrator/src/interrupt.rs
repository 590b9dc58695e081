//! The signals that end a run early, leaving it complete and checked.

use nix::sys::signal::Signal;

/// Ctrl-C, `kill`, and the terminal closing unless `nohup` has asked for that to be ignored.
pub(crate) fn signals() -> impl Iterator<Item = Signal> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let hang_up = ignored.is_some_and(|mask| mask & 1 << (Signal::SIGHUP as i32 - 1) == 0).then_some(Signal::SIGHUP);
    [Signal::SIGINT, Signal::SIGTERM].into_iter().chain(hang_up)
}
