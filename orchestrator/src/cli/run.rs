//! `caravan run`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use caravan_node::cli::Logging;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Input;
use crate::check;
use crate::folder::Folder;
use crate::testbed::{Options, Sandbox, Testbed, medium};
use crate::timeline::{Action, Survey};

#[derive(Args)]
pub(super) struct Run {
    #[command(flatten)]
    input: Input,
    /// A new or empty folder for the results [default: runs/NAME-TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// What carries the frames
    #[arg(long, default_value = "auto")]
    medium: medium::Choice,
    /// Record no frames
    #[arg(long)]
    no_capture: bool,
}

impl Run {
    pub(super) fn execute(mut self, asked: Instant, logging: Logging) -> Result<ExitCode> {
        self.input.set.extend(self.no_capture.then(|| "capture.record=off".to_owned()));
        let (scenario, timeline) = self.input.load()?;
        let out = self.out.map(Folder::at);
        out.iter().try_for_each(Folder::require_vacant)?;

        let survey = Survey::of(&timeline, scenario.hosts.count(), scenario.duration);
        let changes = timeline.entries.iter().filter(|entry| matches!(entry.action, Action::Link(..)));
        let changes: Vec<Duration> = changes.map(|entry| entry.at).collect();
        let sandbox = Sandbox::enter()?;
        let plan = medium::Plan::choose(&sandbox, self.medium, timeline.is_shaped(), survey.most_neighbours)?;
        let bar = progress_bar(scenario.duration).with_prefix(plan.name()).with_message("setting up");
        bar.tick();
        let testbed = Testbed::build(sandbox, &scenario, timeline, plan)?;

        // Only now, so that a machine that cannot run the scenario is left with no folder.
        let folder = out.map_or_else(|| Folder::fresh(&self.input.file), Ok)?;
        folder.begin(&scenario)?;
        testbed.run(&folder, &Options { asked, log_filter: &logging.filter() }, |now| {
            let (done, total) = (changes.partition_point(|&at| at <= now), scenario.duration.as_secs_f64());
            bar.set_message(format!(
                "{:.1} of {total:.1} s, {done} of {} link changes",
                now.as_secs_f64(),
                changes.len()
            ));
            bar.set_position(now.as_millis() as u64);
        })?;

        bar.set_message("checking");
        let summary = check::check(&folder)?;
        summary.save(&folder)?;
        drop(bar);
        super::announce(&summary, &folder)
    }
}

/// Drawn only on a terminal, and gone when it is dropped.
fn progress_bar(duration: Duration) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {msg}").expect("a valid template");
    ProgressBar::new(duration.as_millis() as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}
