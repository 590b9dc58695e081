//! Runs a timeline on virtual time, with the nodes' own state machines, and leaves the same history as a real run.
//!
//! Nothing here reads a clock or ambient randomness, or iterates in an arbitrary order, so a seed repeats a run byte
//! for byte.

mod agenda;
mod air;
mod machine;
mod streams;
mod world;

use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow;
use std::time::Duration;

use caravan_core::Input;
use world::World;

use crate::check::Judge;
use crate::folder::{Closing, Ending, Error, Folder, Manifest, NetworkEvent, at};
use crate::scenario::{Protocols, Scenario};
use crate::timeline::{Action, Timeline};

/// The virtual time between looks at whether to go on.
const STEP: Duration = Duration::from_millis(250);
/// A wait for convergence is given up if no phase ends for this long.
const PATIENCE: Duration = Duration::from_secs(600);
const BUFFER: usize = 256 << 10;

/// How far a simulation has got.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub now: Duration,
    /// The part of `now` that was spent waiting for convergence, and does not count towards the duration.
    pub waited: Duration,
}

struct Simulation<'a, F> {
    world: World<'a>,
    folder: &'a Folder,
    file: File,
    /// Reads along, if the timeline will wait for its word.
    judge: Option<Judge<'a>>,
    /// How much of the world's unwritten history it has seen.
    judged: usize,
    waited: Duration,
    interrupted: bool,
    progress: F,
}

/// `progress` is called now and then, and may cut the run short. The scenario's commands are left out.
pub fn run(
    scenario: &Scenario,
    protocols: &Protocols,
    timeline: &Timeline,
    folder: &Folder,
    progress: impl FnMut(Progress) -> ControlFlow<()>,
) -> Result<(), Error> {
    let manifest = Manifest {
        commands: Vec::new(),
        tolerance_s: None,
        ..Manifest::new(scenario, "sim", "virtual time", Duration::ZERO)
    };
    folder.write_manifest(&manifest)?;
    if scenario.tiers().is_some() {
        folder.make_host_folders(scenario.hosts.names())?;
    }
    let waits = timeline.other_actions().contains(&Action::AwaitConvergence);
    let mut simulation = Simulation {
        world: World::new(scenario, protocols, folder)?,
        folder,
        file: folder.create(&folder.events())?,
        judge: waits.then(|| Judge::new(&manifest, &scenario.hosts)),
        judged: 0,
        waited: Duration::ZERO,
        interrupted: false,
        progress,
    };

    timeline.initial().iter().for_each(|&(pair, change)| simulation.world.apply(Action::Link(pair, change)));
    scenario.hosts.ids().for_each(|host| simulation.world.boot(host));
    for entry in timeline.entries() {
        simulation.run_until(entry.at + simulation.waited)?;
        match entry.action {
            _ if simulation.interrupted => break,
            Action::AwaitConvergence => {
                simulation.await_convergence(manifest.ssme.as_ref().map_or(0.0, |ssme| ssme.bound_s))?
            }
            action => simulation.world.apply(action),
        }
    }
    simulation.run_until(scenario.duration + simulation.waited)?;

    let ending = if simulation.interrupted { Ending::Interrupted } else { Ending::Completed };
    simulation.world.record(&NetworkEvent::End { ending, planned: None });
    scenario.hosts.ids().for_each(|host| simulation.world.input(host, Input::Stop));
    simulation.world.save_stores()?;
    simulation.world.record(&NetworkEvent::Closed(Closing::default()));
    simulation.write_history(0)
}

impl<F: FnMut(Progress) -> ControlFlow<()>> Simulation<'_, F> {
    fn run_until(&mut self, limit: Duration) -> Result<(), Error> {
        while self.world.now() < limit && !self.interrupted {
            self.world.run_until(limit.min(self.world.now() + STEP));
            self.write_history(BUFFER)?;
            self.interrupted = (self.progress)(Progress { now: self.world.now(), waited: self.waited }).is_break();
        }
        Ok(())
    }

    /// Gives up once `bound` seconds have passed, or once phases have stopped.
    fn await_convergence(&mut self, bound: f64) -> Result<(), Error> {
        let since = self.world.now();
        let mut last_phase = (0, since);
        loop {
            self.write_history(BUFFER)?;
            let (judge, now) = (self.judge.as_ref().expect("a timeline that waits has a judge"), self.world.now());
            if judge.phases() != last_phase.0 {
                last_phase = (judge.phases(), now);
            }
            if judge.has_converged()
                || self.interrupted
                || now > last_phase.1 + PATIENCE
                || (now - since).as_secs_f64() > bound
            {
                self.world.record(&NetworkEvent::Waited { seconds: (now - since).as_secs_f64() });
                return Ok(());
            }
            self.waited += STEP;
            self.run_until(now + STEP)?;
        }
    }

    /// Shows the judge what is new, and writes the history out if there are more than `least` bytes of it.
    fn write_history(&mut self, least: usize) -> Result<(), Error> {
        let history = &mut self.world.history;
        if let Some(judge) = &mut self.judge {
            history[self.judged..].split_inclusive(|&byte| byte == b'\n').for_each(|line| judge.read(line));
        }
        if history.len() > least {
            self.file.write_all(history).map_err(at(&self.folder.events()))?;
            history.clear();
        }
        self.judged = history.len();
        Ok(())
    }
}
