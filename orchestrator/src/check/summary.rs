//! summary.json: the verdict, and the figures behind it.

use serde::Serialize;

use crate::folder::{CaptureCounts, Ending, Exit};

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Unknown,
    Fail,
}

/// One reason why a run does not pass.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub check: &'static str,
    pub reason: String,
    /// The moment that shows it, if one does.
    pub t: Option<f64>,
}

impl Finding {
    pub(super) fn fail(check: &'static str, reason: String) -> Self {
        Self { verdict: Verdict::Fail, check, reason, t: None }
    }

    pub(super) fn unknown(check: &'static str, reason: String) -> Self {
        Self { verdict: Verdict::Unknown, check, reason, t: None }
    }

    pub(super) fn at(self, t: f64) -> Self {
        Self { t: Some(t), ..self }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub format: u32,
    pub verdict: Verdict,
    /// The worst first. There are none if the run passes.
    pub findings: Vec<Finding>,
    pub medium: String,
    pub medium_reason: String,
    /// Frames that the relay lost by falling behind.
    pub medium_dropped: u64,
    pub hosts: usize,
    pub setup_s: f64,
    /// How long the run really lasted.
    pub duration_s: f64,
    pub ending: Ending,
    pub links: LinkFigures,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ssme: Option<SsmeFigures>,
    pub commands: Vec<CommandOutcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture: Option<CaptureCounts>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LinkFigures {
    pub initial: u64,
    /// After time 0.
    pub changes: u64,
    pub lateness_ms: Lateness,
    /// The time during which links joined all the hosts.
    pub connected_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Lateness {
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct SsmeFigures {
    /// Those that ended.
    pub phases: u64,
    /// Every sending of a token, copies and retries included.
    pub hops: u64,
    /// Over the phases that ended.
    pub hops_per_phase: Option<f64>,
    pub entries: u64,
    /// Entries that began while another host was inside.
    pub overlaps: u64,
    pub hold_s: f64,
    pub per_host: Vec<HostService>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HostService {
    pub host: String,
    pub entries: u64,
    /// The longest time outside the critical section, the run's start and end included.
    pub longest_wait_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct CommandOutcome {
    pub host: String,
    pub started: bool,
    /// How it ended, if it did so before the run.
    pub exit: Option<Exit>,
}
