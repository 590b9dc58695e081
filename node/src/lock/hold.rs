//! One application's hold on the lock, which is noted in a file so that it outlives the node.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, getpgrp};
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::clock::monotonic;

/// How long after its limit a group is left to its client, which should have ended it.
const GRACE: Duration = Duration::from_secs(1);

/// No holder outlives the machine's boot, and after one its group's id may be a stranger's.
static BOOT: LazyLock<String> =
    LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default());

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Hold {
    /// The limit, on the machine's monotonic clock.
    until: Duration,
    group: Option<Group>,
    boot: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Group {
    id: i32,
    /// When its leader started, which tells it from a later process with the same id.
    started: Option<u64>,
}

impl Group {
    /// Refuses a group that the node could not wait for, or should never kill.
    pub(super) fn new(id: i32) -> Result<Self, String> {
        if id <= 1 || id == getpgrp().as_raw() {
            return Err(format!("process group {id} cannot hold the lock"));
        }
        killpg(Pid::from_raw(id), None).map_err(|errno| format!("process group {id}: {}", errno.desc()))?;
        Ok(Self { id, started: start_time(id) })
    }

    fn is_gone(self) -> bool {
        // An id is not used again while a group has it, so a different process with this one means that none has.
        killpg(Pid::from_raw(self.id), None) == Err(Errno::ESRCH)
            || start_time(self.id).is_some_and(|started| Some(started) != self.started)
    }
}

fn start_time(pid: i32) -> Option<u64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // Field 22, counted from after the program's name, which may hold anything.
    stat.rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()
}

impl Hold {
    /// Notes the hold in `file`, which must come before anyone is told of it.
    pub(super) fn begin(file: &Path, limit: Duration, group: Option<Group>) -> io::Result<Self> {
        let hold = Self { until: monotonic() + limit, group, boot: BOOT.clone() };
        fs::write(file, serde_json::to_vec(&hold)?)?;
        Ok(hold)
    }

    /// The hold that an earlier life left in `file`. A torn note is of one that was never granted.
    pub(super) fn recover(file: &Path, limit: Duration) -> io::Result<Option<Self>> {
        match fs::read(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => Ok(serde_json::from_slice(&read?)
                .ok()
                .filter(|hold: &Self| hold.boot == *BOOT)
                .map(|hold: Self| Self { until: hold.until.min(monotonic() + limit), ..hold })),
        }
    }

    pub(super) fn has_group(&self) -> bool {
        self.group.is_some()
    }

    pub(super) fn time_left(&self) -> Duration {
        self.until.saturating_sub(monotonic())
    }

    /// Whether none of its processes is left. Those that have long overstayed are killed.
    pub(super) fn has_vacated(&self) -> bool {
        let Some(group) = self.group.filter(|group| !group.is_gone()) else { return true };
        if monotonic() > self.until + GRACE {
            warn!(group = group.id, "killing a process group that has held the lock past its limit");
            // If this fails the lock stays held, which is the safe side.
            let _ = killpg(Pid::from_raw(group.id), Signal::SIGKILL);
        }
        false
    }
}
