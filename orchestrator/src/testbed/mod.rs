//! Runs a timeline on real network namespaces, and leaves its history in a run folder.

mod error;
mod launcher;
pub mod medium;
mod namespace;
mod netlink;
mod network;
mod recorder;
mod replay;
mod sandbox;
mod supervisor;

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use error::Attempt;
pub use error::Error;
use launcher::Launcher;
use network::{Namespaces, Network};
use recorder::Recorder;
use replay::Replay;
pub use sandbox::Sandbox;
use supervisor::Supervisor;

use crate::capture::Capture;
use crate::folder::{Folder, Manifest, NetworkEvent};
use crate::scenario::{Record, Scenario};
use crate::timeline::{Action, Timeline};
use crate::worker::Worker;

/// A network that is built, with its initial links up and nothing running on it.
pub struct Testbed<'a> {
    sandbox: Sandbox,
    scenario: &'a Scenario,
    timeline: Timeline,
    plan: medium::Plan,
    namespaces: Namespaces,
    network: Network,
}

pub struct Options<'a> {
    /// When the user asked for the run, which is where its set-up time counts from.
    pub asked: Instant,
    /// `RUST_LOG` for the nodes.
    pub log_filter: &'a str,
}

/// Whether hosts can be built at all.
pub fn probe_hosts(_: &Sandbox) -> Result<(), Error> {
    let plan = medium::Plan::Relay { because: String::new() };
    network::build(1, &plan, true).and_then(|(_, network)| network.finish()).map(drop)
}

impl<'a> Testbed<'a> {
    pub fn build(
        sandbox: Sandbox,
        scenario: &'a Scenario,
        timeline: Timeline,
        plan: medium::Plan,
    ) -> Result<Self, Error> {
        let whole_frames = !plan.is_transparent() || scenario.capture.record != Record::Off;
        let (namespaces, mut network) = network::build(scenario.hosts.count(), &plan, whole_frames)?;
        network.apply(&timeline.initial())?;
        Ok(Self { sandbox, scenario, timeline, plan, namespaces, network })
    }

    /// Runs to the scenario's end, or until SIGINT or SIGTERM. `progress` is told the time now and then.
    pub fn run(self, folder: &Folder, options: &Options<'_>, mut progress: impl FnMut(Duration)) -> Result<(), Error> {
        let Self { sandbox, scenario, timeline, plan, namespaces, network } = self;
        folder.make_host_folders(scenario.hosts.names())?;
        let private = sandbox.private_folder();
        let capture = (scenario.capture.record != Record::Off)
            .then(|| Capture::start(scenario.capture, folder, private.join("key.log")))
            .transpose()
            .attempt("start the capture")?;
        let key_log = capture.as_ref().map(|capture| capture.key_log.clone());
        let launcher = Launcher { scenario, folder, namespaces, private, key_log, log_filter: options.log_filter };
        let nodes = launcher.prepare()?;

        let (sender, messages) = mpsc::channel();
        supervisor::forward_signals(sandbox.signals, sender.clone())?;
        let initial = timeline.initial().into_iter().map(|(pair, change)| Action::Link(pair, change));
        let initial = initial.filter_map(|action| NetworkEvent::of(action, &scenario.hosts, Duration::ZERO));
        let history = folder.create(&folder.network_history())?;
        folder.write_manifest(&Manifest::new(scenario, plan.name(), plan.reason(), options.asked.elapsed()))?;
        let hosts = scenario.hosts.clone();
        let recorder = Arc::new(Recorder::start(history, initial)?);

        let clock = recorder.clock();
        let replay = Replay { network, timeline, hosts, clock, recorder: recorder.clone(), supervisor: sender };
        let replay = Worker::start("replay", |stop| replay.run(stop)).attempt("start the replay")?;
        let nodes = nodes.into_iter().map(|node| node.release(clock));
        let mut supervisor = Supervisor::new(&launcher, &recorder, messages, nodes);
        let ending = supervisor.watch(|now| {
            progress(now);
            !replay.has_ended()
        })?;

        let network = replay.finish()?;
        recorder.record([NetworkEvent::End { ending }])?;
        supervisor.dismiss()?;
        let medium_dropped = network.finish()?;
        let capture = capture.map(Capture::finish).transpose().attempt("write the capture")?;
        recorder.record([NetworkEvent::Closed { medium_dropped, capture }])
    }
}
