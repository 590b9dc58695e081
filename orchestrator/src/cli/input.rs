//! A scenario as the command line gives it, and what the user should know before it runs.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;

use crate::mobility::trace::Format;
use crate::scenario::{Scenario, Time};
use crate::text;
use crate::timeline::{Survey, Timeline, Together};

/// How many moments of a trace are tried as the start of a window.
const STARTS: u32 = 64;

#[derive(Args)]
pub(super) struct Input {
    /// The scenario, in YAML; or a trace, with --format
    pub(super) file: PathBuf,
    /// Take FILE for a trace in this format, and run ssME on it
    #[arg(long)]
    format: Option<Format>,
    /// Use this seed for random mobility, storms and the simulator, instead of the scenario's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Change one value of the scenario, such as radio.delay=5ms or links.0.loss=1%; may be repeated
    #[arg(long, value_name = "KEY.PATH=VALUE")]
    pub(super) set: Vec<String>,
}

impl Input {
    pub(super) fn load(&self) -> Result<(Scenario, Timeline)> {
        let settings: Vec<_> = self.set.iter().cloned().chain(self.seed.map(|seed| format!("seed={seed}"))).collect();
        let scenario = Scenario::read(&self.file, self.format, &settings)?;
        let timeline = Timeline::of(&scenario).with_context(|| self.file.display().to_string())?;
        scenario.notes.iter().for_each(|note| eprintln!("note: {note}"));
        let late = scenario.events.iter().filter(|(at, ..)| *at > scenario.duration).count();
        match late + scenario.tiers().map_or(0, |tiers| tiers.too_late) {
            0 => {}
            late => eprintln!("note: the run ends before {}", text::count(late, "event")),
        }
        Ok((scenario, timeline))
    }

    /// Also warns if ssME has no chance.
    pub(super) fn survey(&self, scenario: &Scenario, timeline: &Timeline) -> Survey {
        let group = scenario.ssme().map_or_else(|| scenario.hosts.ids().collect(), |ssme| ssme.members.clone());
        let survey = Survey::of(timeline, scenario.hosts.count(), &group, scenario.duration);
        if let Some(ssme) = scenario.ssme().filter(|_| survey.connected.is_zero()) {
            let (p0, end) = (ssme.members[0], scenario.duration.as_secs_f64());
            let leaves = scenario.tracks.iter().any(|(host, track)| *host == p0 && track.presence(end)[1]);
            let p0 = if leaves {
                format!(", and p0, {}, is not always there", scenario.hosts.name(p0))
            } else {
                String::new()
            };
            eprintln!("warning: ssME's members are never all connected at once{p0}, so expect no phase to end");
            eprintln!(
                "  {}",
                suggestion(scenario, timeline).unwrap_or(
                    "no hosts were found that stay linked for a few seconds; `caravan plan --events` lists the links"
                        .into()
                )
            );
        }
        survey
    }
}

fn suggestion(scenario: &Scenario, timeline: &Timeline) -> Option<String> {
    let starts = if scenario.trace.is_some() { STARTS } else { 1 };
    let Together { hosts, from, until } = Together::find(timeline, scenario.hosts.count(), scenario.duration, starts)?;
    let names: Vec<_> = hosts.iter().map(|&host| scenario.hosts.name(host)).collect();
    let length = Time(Duration::from_millis((until - from).as_millis() as u64));
    let window = scenario
        .trace
        .as_ref()
        .filter(|_| !from.is_zero())
        .map(|trace| format!("mobility.trace.from={}", Time(trace.from + from.mul_f64(trace.speed))));
    let settings = window
        .into_iter()
        .chain([format!("duration={length}"), format!("ssme.members={}", serde_json::to_string(&names).ok()?)]);
    let options: Option<Vec<_>> =
        settings.map(|setting| Some(format!("--set {}", shlex::try_quote(&setting).ok()?))).collect();
    Some(format!("these {} stay connected: {}", hosts.len(), options?.join(" ")))
}
