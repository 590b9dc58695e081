//! summary.json: the verdict, and the figures behind it.

use std::collections::BTreeMap;

use caravan_promotion::Policy;
use caravan_ssme::{Path, Routing, Variant};
use serde::{Deserialize, Serialize};

use crate::folder::{CaptureCounts, Ending, Exit, Lateness, Relayed};

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Unknown,
    Fail,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Unknown => "unknown",
            Self::Fail => "fail",
        }
    }
}

/// One reason why a run does not pass.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub check: &'static str,
    pub reason: String,
    /// The moment that shows it, if one does.
    pub t: Option<f64>,
    /// The records that show it, in order.
    pub proof: Vec<Clue>,
}

/// Enough of a record's fields to find it in the history.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Clue {
    pub t: f64,
    pub event: &'static str,
    pub host: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tx: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
}

impl Finding {
    pub(super) fn fail(check: &'static str, reason: String) -> Self {
        Self { verdict: Verdict::Fail, check, reason, t: None, proof: Vec::new() }
    }

    pub(super) fn unknown(check: &'static str, reason: String) -> Self {
        Self { verdict: Verdict::Unknown, ..Self::fail(check, reason) }
    }

    pub(super) fn at(self, t: f64) -> Self {
        Self { t: Some(t), ..self }
    }

    /// Its moment is that of the last.
    pub(super) fn shown_by(self, clues: impl IntoIterator<Item = Clue>) -> Self {
        let mut proof = Vec::from_iter(clues);
        proof.sort_by(|one, other| one.t.total_cmp(&other.t));
        proof.dedup();
        Self { t: proof.last().map(|clue| clue.t), proof, ..self }
    }
}

impl Clue {
    pub(super) fn new(t: f64, event: &'static str, host: &str) -> Self {
        Self { t, event, host: host.to_owned(), tx: None, item: None }
    }

    pub(super) fn commit(t: f64, host: &str, tx: &str) -> Self {
        Self { tx: Some(tx.to_owned()), ..Self::new(t, "commit", host) }
    }

    pub(super) fn about(self, item: &str) -> Self {
        Self { item: Some(item.to_owned()), ..self }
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
    /// Frames that were lost by anything but the links' own shapes.
    pub medium_dropped: u64,
    pub hosts: usize,
    pub setup_s: f64,
    /// How long the run really lasted.
    pub duration_s: f64,
    pub ending: Ending,
    pub links: LinkFigures,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<MachineFigures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ssme: Option<SsmeFigures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compacts: Option<CompactsFigures>,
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
    /// The time during which two-way links joined all the hosts, or all of ssME's members with none of them down.
    pub connected_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct MachineFigures {
    pub kept_up: bool,
    /// Each way in which it did not, in words.
    pub lapses: Vec<String>,
    pub tolerance_s: f64,
    pub late_changes: u64,
    pub starved_nodes: usize,
    pub relayed: Option<Relayed>,
    /// The share of the run for which its processors were busy, with whatever they ran.
    pub busy: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SsmeFigures {
    pub variant: Variant,
    pub routing: Routing,
    pub path: Path,
    pub hold_s: f64,
    #[serde(flatten)]
    pub traffic: TrafficFigures,
    pub entries: u64,
    /// Entries that began while another host was inside, and how many of those a fault excuses.
    pub overlaps: u64,
    pub overlaps_excused: u64,
    /// Of any member.
    pub longest_wait_s: f64,
    pub stabilization: StabilizationFigures,
    pub per_host: Vec<HostService>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TrafficFigures {
    /// Those that ended.
    pub phases: u64,
    /// Every sending of a token, copies and retries included.
    pub hops: u64,
    /// Over the phases that ended. Bytes are those of the encoded tokens.
    pub hops_per_phase: Option<f64>,
    pub bytes_per_phase: Option<f64>,
    pub rounds: Option<Rounds>,
    pub rl_est: u32,
    /// Whether phases ended, and rounds were no longer than RL_est on average. Only LRV routing has an answer.
    pub lrv_friendly: Option<bool>,
}

/// The lengths of the stretches in which one token was held by every member (section 4.1).
#[derive(Clone, Debug, Serialize)]
pub struct Rounds {
    pub count: u64,
    pub mean: f64,
    pub max: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct StabilizationFigures {
    /// Theorem 9's bound.
    pub bound_s: f64,
    /// Under tickets: how many phases convergence may take, and overlaps are excused for.
    pub bound_phases: Option<u64>,
    pub faults: usize,
    /// The most of each that any fault took, if ssME converged from all.
    pub slowest: Option<Span>,
    /// The first thousand faults.
    pub recoveries: Vec<Recovery>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Recovery {
    pub t: f64,
    pub fault: &'static str,
    pub hosts: Vec<String>,
    /// Until the state was legitimate. It is zero for a fault that leaves it so.
    pub converged: Option<Span>,
    /// Until the end of the first phase by which every member had entered again.
    pub served_s: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Span {
    pub seconds: f64,
    pub phases: u64,
    pub hops: u64,
}

impl Span {
    /// The span between two moments, each given as the span since the run's start.
    pub(super) fn since(self, earlier: Self) -> Self {
        Self {
            seconds: (self.seconds - earlier.seconds).max(0.0),
            phases: self.phases.saturating_sub(earlier.phases),
            hops: self.hops.saturating_sub(earlier.hops),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct HostService {
    pub host: String,
    pub entries: u64,
    /// The longest time outside the critical section, the run's start and end included.
    pub longest_wait_s: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct CompactsFigures {
    pub policy: Policy,
    /// The transactions that asked to commit.
    pub attempts: u64,
    /// Those that are final or confirmed, and how many of them waited for no message.
    pub commits: u64,
    pub local_commits: u64,
    /// How many of the attempts one database would commit, if every host could always reach it.
    pub oracle_commits: u64,
    /// `commits` over those. It can pass 1, as a refusal may leave room for more.
    pub oracle_share: Option<f64>,
    pub confirmed: u64,
    pub redone: u64,
    pub refused: u64,
    /// Those that a crash, or the end of the run, cut off before they had an outcome.
    pub unanswered: u64,
    /// Commits that the database has yet to get, or whose hosts have yet to hear that they are settled.
    pub pending: u64,
    /// Between mobile hosts and stations.
    pub messages: u64,
    pub hand_offs: u64,
    pub violations: u64,
    pub lost_commits: u64,
    /// The database at the end.
    pub items: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CommandOutcome {
    pub command: usize,
    pub host: String,
    pub started: bool,
    /// How it ended, if it did so before the run and has not been started again.
    pub exit: Option<Exit>,
}
