//! `caravan run`.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use caravan_node::cli::Logging;
use clap::Args;

use super::{Input, Output};
use crate::scenario::Until;
use crate::testbed::{Options, Sandbox, Testbed, medium};
use crate::text;
use crate::timeline::Action;

#[derive(Args)]
pub(super) struct Run {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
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
        let scenario = Arc::new(scenario);
        let (file, disorder) = (self.input.file.display(), scenario.disorder);
        let waits = timeline.other_actions().contains(&Action::AwaitConvergence);
        ensure!(!waits, "{file}: events: only `caravan sim` can `wait`; a real run keeps to its clock");
        ensure!(
            disorder.duplicate + disorder.reorder + disorder.drift == 0.0,
            "{file}: sim: only `caravan sim` can duplicate, reorder and drift; `--set sim=` leaves that out"
        );
        self.output.require_vacant()?;

        let survey = self.input.survey(&scenario, &timeline);
        let changes = timeline.entries().filter(|entry| matches!(entry.action, Action::Link(..)));
        let changes: Vec<Duration> = changes.map(|entry| entry.at).collect();
        let sandbox = Sandbox::enter()?;
        // A live event can bring up a link that the timeline never has.
        let shaped = timeline.is_shaped() || scenario.radios.shapes().any(|shape| !shape.is_ideal());
        let plan = medium::Plan::choose(&sandbox, self.medium, shaped, survey.most_neighbours)?;
        let bar = super::progress_bar(scenario.duration).with_prefix(plan.name()).with_message("setting up");
        bar.tick();
        let testbed = Testbed::build(sandbox, Arc::clone(&scenario), timeline, plan)?;

        // Only now, so that a machine that cannot run the scenario is left with no folder.
        let folder = self.output.begin(&self.input, &scenario)?;
        let is_open = scenario.until == Until::Interrupted;
        if is_open {
            let dir = text::quoted(&folder.path().display().to_string());
            bar.suspend(|| {
                eprintln!("running until Ctrl-C; try `caravan exec {dir} HOST` or `caravan ctl {dir} links`")
            });
        }
        testbed.run(&folder, &Options { asked, log_filter: &logging.filter() }, |now| {
            let total = if is_open { String::new() } else { format!(" of {:.1}", scenario.duration.as_secs_f64()) };
            let (now_s, done) = (now.as_secs_f64(), changes.partition_point(|&at| at <= now));
            bar.set_message(format!("{now_s:.1}{total} s, {done} of {} link changes", changes.len()));
            bar.set_position(now.as_millis() as u64);
        })?;
        self.output.conclude(&folder, bar)
    }
}
