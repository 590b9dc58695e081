//! The time since a run began, which all its processes read alike.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use nix::sys::timerfd::{self, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use nix::time::{ClockId, clock_gettime};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

/// The machine's monotonic clock, counted from an epoch. It is the one that goes on during a suspend, as a lease must.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    epoch: Duration,
}

impl Clock {
    pub fn start() -> Self {
        Self { epoch: monotonic() }
    }

    /// The same clock as the one, in another process, whose [`Self::epoch`] this is.
    pub fn from_epoch(nanoseconds: u64) -> Self {
        Self { epoch: Duration::from_nanos(nanoseconds) }
    }

    pub fn epoch(self) -> u64 {
        self.epoch.as_nanos() as u64
    }

    pub fn now(self) -> Duration {
        monotonic().saturating_sub(self.epoch)
    }
}

pub(crate) fn monotonic() -> Duration {
    clock_gettime(ClockId::CLOCK_BOOTTIME).expect("Linux has a monotonic clock").into()
}

/// Rings at a time on a [`Clock`]. tokio's timers move in milliseconds, which would stretch a short critical section.
pub(crate) struct Alarm {
    clock: Clock,
    timer: TimerFd,
    /// The timer again, as the type through which tokio reads any descriptor without `unsafe`.
    rings: pipe::Receiver,
    /// The deadline, and when it is due to ring, which is later if that had passed when it was set.
    armed: Option<(Duration, Duration)>,
}

impl Alarm {
    pub(crate) fn new(clock: Clock) -> io::Result<Self> {
        let flags = TimerFlags::TFD_NONBLOCK | TimerFlags::TFD_CLOEXEC;
        let timer = TimerFd::new(timerfd::ClockId::CLOCK_BOOTTIME, flags)?;
        let rings = pipe::Receiver::from_owned_fd_unchecked(timer.as_fd().try_clone_to_owned()?)?;
        Ok(Self { clock, timer, rings, armed: None })
    }

    /// Returns at `deadline`, or sooner: most deadlines are put off, and one early ring costs less than following
    /// them all. Says when it was due. Cancel-safe.
    pub(crate) async fn ring_by(&mut self, deadline: Duration) -> io::Result<Duration> {
        if self.armed.is_none_or(|(armed, _)| deadline < armed) {
            let expiration = Expiration::OneShot((self.clock.epoch + deadline).into());
            self.timer.set(expiration, TimerSetTimeFlags::TFD_TIMER_ABSTIME)?;
            self.armed = Some((deadline, deadline.max(self.clock.now())));
        }
        self.rings.read_exact(&mut [0; size_of::<u64>()]).await?;
        Ok(self.armed.take().map_or(deadline, |(_, due)| due))
    }
}
