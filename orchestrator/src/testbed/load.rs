//! The kernel's counts of how hard the whole machine is pressed.

use std::fs;
use std::time::Duration;

/// Clock ticks since the machine started, over all its processors.
#[derive(Clone, Copy)]
pub(super) struct Ticks {
    all: u64,
    idle: u64,
}

impl Ticks {
    pub(super) fn now() -> Option<Self> {
        // user, nice, system, idle, iowait, irq, softirq and steal. Those after them are counted in these.
        let text = fs::read_to_string("/proc/stat").ok()?;
        let ticks: Vec<u64> = text.split_whitespace().skip(1).take(8).map_while(|ticks| ticks.parse().ok()).collect();
        Some(Self { all: ticks.iter().sum(), idle: ticks.get(3..5)?.iter().sum() })
    }

    /// The share of their time since then that the processors have been busy, unless too little has passed to tell.
    pub(super) fn busy_since(self) -> Option<f64> {
        let now = Self::now()?;
        let all = now.all.checked_sub(self.all).filter(|&all| all >= 100)?;
        Some(1.0 - now.idle.saturating_sub(self.idle).min(all) as f64 / all as f64)
    }
}

/// Watches the processors for a moment, and says whether they had less than half of one's work between them.
pub(crate) fn is_quiet() -> bool {
    const TICKS: u64 = 10;
    let before = Ticks::now();
    std::thread::sleep(Duration::from_millis(10 * TICKS));
    let busy = |ticks: Ticks| ticks.all - ticks.idle;
    before.zip(Ticks::now()).is_none_or(|(before, now)| busy(now).saturating_sub(busy(before)) < TICKS / 2)
}

/// How many frames have been dropped for want of room in a processor's backlog, `net.core.netdev_max_backlog`.
pub(super) fn backlog_overflows() -> Option<u64> {
    let text = fs::read_to_string("/proc/net/softnet_stat").ok()?;
    text.lines().map(|line| u64::from_str_radix(line.split(' ').nth(1)?, 16).ok()).sum()
}
