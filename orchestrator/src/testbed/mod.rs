//! Runs a timeline on real network namespaces, and leaves its history in a run folder.

pub mod control;
mod error;
mod interior;
pub(crate) mod load;
pub mod medium;
mod namespace;
mod netlink;
mod network;
mod processes;
mod recorder;
mod replay;
mod sandbox;
mod stack;
mod supervisor;

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use error::Attempt;
pub use error::Error;
use load::Ticks;
use namespace::Namespace;
use network::Network;
use recorder::Recorder;
use replay::Replay;
pub use sandbox::{FILES_PER_HOST, Sandbox};
use supervisor::{Site, Supervisor};

use crate::capture::Capture;
use crate::folder::{Closing, Folder, Manifest, NetworkEvent};
use crate::scenario::{Ip, Record, Scenario};
use crate::sys::Tap;
use crate::timeline::{Action, Timeline};
use crate::worker;

/// A network that is built, with its initial links up and nothing running on it.
pub struct Testbed {
    sandbox: Sandbox,
    scenario: Arc<Scenario>,
    timeline: Timeline,
    plan: medium::Plan,
    namespaces: Vec<Namespace>,
    network: Network,
    /// For the capture.
    tap: Option<Tap>,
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
    let (_, mut network) = network::build(1, &plan, Ip::default())?;
    network.use_whole_frames().and_then(|()| network.finish()).map(drop)
}

impl Testbed {
    pub fn build(
        sandbox: Sandbox,
        scenario: Arc<Scenario>,
        timeline: Timeline,
        plan: medium::Plan,
    ) -> Result<Self, Error> {
        sandbox.make_room_for(scenario.hosts.count());
        let record = scenario.capture.record;
        let tapping = thread::Builder::new().spawn(move || Capture::tap(record)).attempt("start a thread")?;
        let (namespaces, mut network) = network::build(scenario.hosts.count(), &plan, scenario.ip)?;
        if !plan.is_transparent() || record != Record::Off {
            network.use_whole_frames()?;
        }
        network.apply(&timeline.initial())?;
        let tap = worker::outcome(tapping.join()).attempt("start the capture")?;
        Ok(Self { sandbox, scenario, timeline, plan, namespaces, network, tap })
    }

    /// Runs to the scenario's end, or until SIGINT or SIGTERM. `progress` is told the time now and then.
    pub fn run(self, folder: &Folder, options: &Options<'_>, mut progress: impl FnMut(Duration)) -> Result<(), Error> {
        let Self { sandbox, scenario, timeline, plan, namespaces, network, tap } = self;
        folder.make_host_folders(scenario.hosts.names())?;
        let site = Site {
            scenario: &scenario,
            folder: Folder::at(folder.path().canonicalize().attempt("find the run folder")?),
            namespaces,
            private: sandbox.private_folder(),
            log_filter: options.log_filter,
        };
        let key_logs = scenario.hosts.ids().filter_map(|host| site.key_log(host));
        let capture = tap.map(|tap| Capture::start(tap, scenario.capture, folder, key_logs));
        let capture = capture.transpose().attempt("start the capture")?;
        let recorder = Arc::new(Recorder::new(folder.create(&folder.network_history())?));
        let initial = timeline.initial().into_iter().map(|(pair, change)| Action::Link(pair, change));
        recorder.record(initial.filter_map(|action| NetworkEvent::of(action, &scenario.hosts, Duration::ZERO)))?;

        let (sender, messages) = mpsc::channel();
        supervisor::forward_signals(sandbox.signals, sender.clone())?;
        let replay = Replay::prepare((scenario.clone(), timeline), network, recorder.clone(), sender.clone())?;
        let mut supervisor = Supervisor::start(&site, &recorder, messages)?;
        let control = control::Server::start(folder.path(), replay.inbox.clone(), sender).inspect_err(
            |error| tracing::warn!(%error, "the run folder cannot hold a socket, so `exec` and `ctl` will not work"),
        );
        let describe =
            || folder.write_manifest(&Manifest::new(&scenario, plan.name(), plan.reason(), options.asked.elapsed()));
        describe()?;
        supervisor.await_probes()?.then(describe).transpose()?;

        let (ticks, clock) = (Ticks::now(), recorder.start_clock()?);
        replay.begin(clock);
        supervisor.watch(clock, |now| {
            progress(now);
            !replay.has_failed()
        })?;

        let (network, live) = replay.finish()?;
        let busy = ticks.and_then(Ticks::busy_since);
        supervisor.end(clock)?;
        drop(control);
        (!live.is_empty()).then(|| folder.save_scenario(&scenario.with_live(live))).transpose()?;
        supervisor.dismiss()?;
        let carriage = network.finish()?;
        let capture = capture.map(Capture::finish).transpose().attempt("write the capture")?;
        recorder.record([NetworkEvent::Closed(Closing { carriage, capture, busy })])
    }
}
