//! The verdict, said to someone who has not read the docs.

use crate::check::{Summary, Verdict};
use crate::folder::Ending;
use crate::text::count;

pub(super) fn headline(summary: &Summary) -> &'static str {
    match summary.verdict {
        Verdict::Pass if summary.ending == Ending::Interrupted => {
            "Pass: every check held until the run was interrupted"
        }
        Verdict::Pass => "Pass: every check held",
        Verdict::Unknown => "Unknown: no check failed, but not all could be decided",
        Verdict::Fail => "Fail: a check did not hold",
    }
}

/// What a pass amounts to. Any other verdict has findings to speak for it.
pub(super) fn assurances(summary: &Summary) -> Vec<String> {
    if summary.verdict != Verdict::Pass {
        return Vec::new();
    }
    let ssme = summary.ssme.iter().map(|ssme| {
        let safety = match ssme.overlaps {
            0 => "No two hosts were ever in the critical section at once".to_owned(),
            overlaps => {
                format!("Hosts overlapped in the critical section only after faults, {}", count(overlaps, "time"))
            }
        };
        let stabilization = &ssme.stabilization;
        let is_served = stabilization.recoveries.iter().all(|recovery| recovery.served_s.is_some());
        let faults = match stabilization.faults {
            0 => "",
            _ if !is_served => " The run ended before all had been served again since the last fault.",
            faults if faults == stabilization.recoveries.len() => " All were served again after every fault.",
            _ => "",
        };
        format!("{safety}, and each of the {} was served.{faults}", count(ssme.per_host.len(), "member"))
    });
    let compacts = summary.compacts.iter().map(|compacts| {
        let (commits, local) = (count(compacts.commits, "commit"), compacts.local_commits);
        format!("No constraint was broken, and no commit was lost. Of {commits}, {local} waited for no message.")
    });
    let commands = (!summary.commands.is_empty()).then(|| "Every command did what the scenario asks of it.".to_owned());
    let all: Vec<_> = ssme.chain(compacts).chain(commands).collect();
    if all.is_empty() {
        vec!["The scenario has no protocol and no command, so only the network was checked.".into()]
    } else {
        all
    }
}
