//! Finds a host's programs by its UTS namespace, which they keep however they fork, and whatever groups, sessions and
//! network namespaces they make. A cgroup would need root.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::error::{Attempt, Error};
use super::namespace::Kind;

/// A process that is stuck in the kernel can outlast SIGKILL, but runs no more of its own code.
const PATIENCE: Duration = Duration::from_secs(5);

/// Those in the testbed, apart from the orchestrator.
pub(super) fn all() -> Result<impl Iterator<Item = Pid>, Error> {
    let entries = fs::read_dir("/proc").attempt("list the hosts' processes")?.flatten();
    Ok(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|&id| id != 1).map(Pid::from_raw))
}

pub(super) fn is_alive(process: Pid) -> bool {
    Kind::Uts.of(process).is_some()
}

/// Signals each process in these namespaces, and returns them. A signal that stops or kills also reaches any that one
/// forks meanwhile.
pub(super) fn signal(
    namespaces: &HashSet<u64>,
    signal: Signal,
    skip: impl Fn(Pid) -> bool,
) -> Result<HashSet<Pid>, Error> {
    let (mut struck, mut is_done) = (HashSet::new(), namespaces.is_empty());
    while !is_done {
        let is_inside = |process| Kind::Uts.of(process).is_some_and(|namespace| namespaces.contains(&namespace));
        let found = all()?.filter(|&process| !skip(process) && !struck.contains(&process) && is_inside(process));
        // One may have ended by itself just now.
        let found: Vec<_> = found.inspect(|&process| _ = kill(process, signal)).collect();
        if signal == Signal::SIGSTOP {
            // A fork that is under way goes through, and its child shows only then.
            await_none(found.clone(), is_on_a_processor);
        }
        is_done = found.is_empty() || signal == Signal::SIGCONT;
        struck.extend(found);
    }
    Ok(struck)
}

pub(super) fn await_death(dying: HashSet<Pid>) {
    await_none(dying.into_iter().collect(), is_alive);
}

/// Or waiting for one.
fn is_on_a_processor(process: Pid) -> bool {
    // The state follows the program's name, which may hold anything.
    let stat = fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
    stat.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" R"))
}

fn await_none(mut processes: Vec<Pid>, is_still: fn(Pid) -> bool) {
    let since = Instant::now();
    while !processes.is_empty() && since.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_micros(200));
        processes.retain(|&process| is_still(process));
    }
}
