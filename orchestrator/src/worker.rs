//! A thread that works until it is told to stop.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::eventfd::{EfdFlags, EventFd};

/// Dropping it stops the thread, and does not wait.
pub(crate) struct Worker<T> {
    thread: JoinHandle<T>,
    stopper: Stopper,
}

struct Stopper(Arc<Stop>);

/// The thread's side: whether to stop, and sleep that ends when it should.
pub(crate) struct Stop {
    asked: AtomicBool,
    wake: EventFd,
}

impl<T: Send + 'static> Worker<T> {
    pub(crate) fn start(name: &str, work: impl FnOnce(&Stop) -> T + Send + 'static) -> io::Result<Self> {
        let stop = Arc::new(Stop { asked: AtomicBool::new(false), wake: EventFd::from_flags(EfdFlags::EFD_CLOEXEC)? });
        let stopper = Stopper(stop.clone());
        let thread = thread::Builder::new().name(name.to_owned()).spawn(move || {
            // Linux would otherwise let each timer run 50 µs over. Failure costs only that.
            let _ = nix::sys::prctl::set_timerslack(1);
            work(&stop)
        })?;
        Ok(Self { thread, stopper })
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.thread.is_finished()
    }

    pub(crate) fn finish(self) -> T {
        drop(self.stopper);
        outcome(self.thread.join())
    }
}

/// What a thread returned. If it panicked, so does this.
pub(crate) fn outcome<T>(joined: thread::Result<T>) -> T {
    joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Calls `work` for each of `items` in turn, on as many threads as pay: the kernel does much under one lock. The
/// threads are thrown away, so `work` may move them into other namespaces. It is also told how many it has done.
pub(crate) fn in_parallel<I: Sync, T: Send, E: Send>(
    items: &[I],
    work: impl Fn(&I, usize) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let (taken, most) = (AtomicUsize::new(0), items.len().min(4));
    let next = || Some(taken.fetch_add(1, Ordering::Relaxed)).and_then(|index| Some((index, items.get(index)?)));
    let share = || {
        let done = std::iter::from_fn(next).zip(0..).map(|((index, item), done)| Ok((index, work(item, done)?)));
        done.collect::<Result<Vec<_>, E>>()
    };
    let shares = thread::scope(|scope| {
        let threads: Vec<_> =
            (0..thread::available_parallelism().map_or(1, usize::from).min(most)).map(|_| scope.spawn(share)).collect();
        threads.into_iter().map(|thread| outcome(thread.join())).collect::<Result<Vec<_>, E>>()
    });
    let mut results: Vec<_> = shares?.into_iter().flatten().collect();
    results.sort_unstable_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

impl Drop for Stopper {
    fn drop(&mut self) {
        self.0.asked.store(true, Ordering::Release);
        self.0.wake.write(1).expect("an eventfd takes its first write");
    }
}

impl Stop {
    pub(crate) fn is_asked(&self) -> bool {
        self.asked.load(Ordering::Acquire)
    }

    /// Sleeps for at most `time`. The caller is to look at its clock again afterwards.
    pub(crate) fn sleep(&self, time: Duration) -> io::Result<()> {
        self.wait(&self.wake, Some(time)).map(drop)
    }

    /// Sleeps until `source` is readable, for at most `time`, and says whether it is.
    pub(crate) fn wait(&self, source: &impl AsFd, time: Option<Duration>) -> io::Result<bool> {
        let mut sources = [self.wake.as_fd(), source.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        // poll runs over by a thousandth of its timeout, so it is asked for less and the caller comes back for the rest.
        let timeout = time.map(|time| (time - time / 500).into());
        match ppoll(&mut sources, timeout, None) {
            Ok(_) | Err(Errno::EINTR) => Ok(sources[1].any() == Some(true)),
            Err(errno) => Err(errno.into()),
        }
    }
}
