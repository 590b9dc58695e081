//! `caravan sim`.

use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::{Input, Output};
use crate::scenario::Until;
use crate::{interrupt, sim, text};

#[derive(Args)]
pub(super) struct Sim {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
}

impl Sim {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let (scenario, timeline) = self.input.load()?;
        let Some(protocols) = &scenario.protocols else {
            bail!(
                "{}: there is nothing to simulate without `ssme` or `compacts`; commands need `caravan run`",
                self.input.file.display()
            );
        };
        ensure!(
            scenario.until != Until::Interrupted,
            "{}: until: virtual time cannot wait for Ctrl-C; add `--set until=duration`",
            self.input.file.display()
        );
        self.input.survey(&scenario, &timeline);
        if !scenario.commands.is_empty() {
            eprintln!(
                "note: real programs cannot be simulated, so the verdict leaves out {}",
                text::count(scenario.commands.len(), "command")
            );
        }
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in interrupt::signals() {
            signal_hook::flag::register(signal as i32, Arc::clone(&interrupted))?;
        }

        let folder = self.output.begin(&self.input, &scenario)?;
        let (bar, mut drawn) = (super::progress_bar(scenario.duration).with_prefix("sim"), Instant::now());
        sim::run(&scenario, protocols, &timeline, &folder, |sim::Progress { now, waited }| {
            if drawn.elapsed() > Duration::from_millis(50) {
                drawn = Instant::now();
                bar.set_message(format!(
                    "{:.0} of {:.0} s",
                    now.as_secs_f64(),
                    (scenario.duration + waited).as_secs_f64()
                ));
                bar.set_position(now.saturating_sub(waited).as_millis() as u64);
            }
            if interrupted.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        self.output.conclude(&folder, bar)
    }
}
