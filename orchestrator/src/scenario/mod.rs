//! Scenarios: read, checked, and with every default filled in, before anything starts.

mod commands;
mod compacts;
mod events;
mod exact;
mod file;
mod forms;
mod links;
mod locate;
mod movement;
mod problem;
mod question;
mod rules;
mod script;
mod source;
mod tuning;
mod units;
mod workload;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use caravan_core::{HostId, Ssme};
pub use commands::Command;
pub use compacts::Tiers;
pub use events::Event;
use file::File;
pub use file::{Capture, Record, Until};
pub use problem::Error;
use problem::{Place, Problem};
pub use question::{Question, Subject};
use source::Source;
pub use tuning::Protocols;
pub use units::{Bytes, Metres, Time};

use crate::hosts::Hosts;
use crate::link::{Pair, Shape};
use crate::mobility::Track;

#[derive(Clone, Debug)]
pub struct Scenario {
    /// Where its commands start.
    pub workdir: PathBuf,
    pub duration: Duration,
    pub until: Until,
    pub seed: u64,
    pub hosts: Hosts,
    pub range: Metres,
    /// The shape of every link that is not given its own.
    pub radio: Shape,
    /// The hosts that have a position.
    pub tracks: Vec<(HostId, Track)>,
    /// Whether links are stretched past the range where that keeps those hosts connected.
    pub keep_connected: bool,
    /// The file that the tracks were read from.
    pub trace: Option<PathBuf>,
    /// The links that are up wherever their hosts are.
    pub links: Vec<(Pair, Shape)>,
    /// In order of time.
    pub events: Vec<(Duration, Event)>,
    /// What the nodes run. Without it, no node starts.
    pub protocols: Option<Protocols>,
    pub commands: Vec<Command>,
    pub capture: Capture,
    pub disorder: Disorder,
    /// The scenario as written, with what was derived filled in.
    filled: File,
}

/// What the simulator does that a real run cannot.
#[derive(Clone, Copy, Debug)]
pub struct Disorder {
    /// The chance that a message also arrives again, late.
    pub duplicate: f64,
    /// The chance that a message arrives only late, so that others overtake it.
    pub reorder: f64,
    /// The most that "late" means.
    pub late: Duration,
    /// The most by which a clock's rate is wrong, as a fraction.
    pub drift: f64,
    /// The mean time that a write takes to reach the disk.
    pub fsync: Duration,
}

impl Scenario {
    /// Reads the file, and applies each `key.path=value` in `settings` to it.
    pub fn load(path: &Path, settings: &[String]) -> Result<Self, Error> {
        let mut source = Source::read(path, false)?;
        settings.iter().try_for_each(|setting| source.set(setting))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        source.parse().and_then(|file| Self::resolve(file, folder)).map_err(|problem| source.explain(problem))
    }

    /// The scenario with every default filled in, for a folder that holds its trace under the name `trace`.
    pub fn to_yaml(&self, trace: &str) -> String {
        let mut file = self.filled.clone();
        if let Some(named) = file.mobility.as_mut().and_then(|mobility| mobility.trace.as_mut()) {
            named.file = trace.into();
        }
        serde_yaml::to_string(&file).expect("a scenario is made of text, numbers, lists and maps")
    }

    pub fn ssme(&self) -> Option<&Ssme> {
        self.protocols.as_ref()?.config.ssme.as_ref()
    }

    pub fn tiers(&self) -> Option<&Tiers> {
        self.protocols.as_ref()?.compacts.as_ref()
    }

    fn resolve(mut file: File, folder: &Path) -> Result<Self, Problem> {
        Place::of("radio.range").require(file.radio.range.0 > 0.0, "must be more than 0")?;
        let movement::Movement { hosts, tracks, trace, duration } = movement::resolve(&file, folder)?;
        file.hosts = Some(file::Hosts::Names(hosts.names().iter().cloned().map(file::Name).collect()));
        file.duration = Some(Time(duration));

        let radio = links::radio(&file.radio)?;
        let mut links = links::listed(&file.links, &hosts, radio)?;
        file.compacts.iter().try_for_each(|compacts| compacts.wire(&hosts, &mut links))?;
        let events = events::resolve(&file, &hosts, radio, &links)?;
        let commands = commands::resolve(&file.commands, &hosts, duration)?;
        let ends = file.until == Until::Duration || commands.iter().any(|command| !command.daemon);
        Place::of("until").require(ends, "there is no command that ends")?;

        let workdir = Path::new(".").join(folder).join(file.workdir.take().unwrap_or_default());
        if !commands.is_empty() {
            let missing = |error| Place::of("workdir").problem(format!("{}: {error}", workdir.display()));
            // In full, so that a saved scenario's commands find their files. YAML can hold only UTF-8.
            file.workdir = Some(workdir.canonicalize().map_err(missing)?).filter(|path| path.to_str().is_some());
        }
        let sim = file.sim.clone().unwrap_or_default();
        Place::of("sim.drift").require(sim.drift.0 <= 50.0, "may be at most 50%")?;
        let [duplicate, reorder, drift] = [sim.duplicate, sim.reorder, sim.drift].map(|percent| percent.0 / 100.0);

        let mut scenario = Self {
            workdir,
            duration,
            until: file.until,
            seed: file.seed,
            hosts,
            range: file.radio.range,
            radio,
            tracks,
            keep_connected: file.mobility.as_ref().is_some_and(|mobility| mobility.connected),
            trace,
            links,
            events,
            protocols: None,
            commands,
            capture: file.capture,
            disorder: Disorder { duplicate, reorder, late: sim.late.0, drift, fsync: sim.fsync.0 },
            filled: file,
        };
        let shapes = scenario.shapes_in_use();
        scenario.protocols = tuning::resolve(&mut scenario.filled, &scenario.hosts, &shapes, duration)?;
        Ok(scenario)
    }

    /// Every shape that a link may have while it is up.
    fn shapes_in_use(&self) -> Vec<Shape> {
        let events = || self.events.iter().filter(|(at, _)| *at <= self.duration).map(|(_, event)| event);
        let listed: HashSet<Pair> = self.links.iter().map(|&(pair, _)| pair).collect();
        let forced =
            events().filter_map(|event| if let Event::Force(pair, Some(_)) = event { Some(*pair) } else { None });
        let unlisted: HashSet<Pair> = forced.filter(|pair| !listed.contains(pair)).collect();
        let roaming = self.tracks.len() > 1;

        let reshaped = events().filter_map(|event| match event {
            Event::Shape(pair, shape) if roaming || listed.contains(pair) || unlisted.contains(pair) => Some(*shape),
            _ => None,
        });
        let radio = (roaming || !unlisted.is_empty()).then_some(self.radio);
        self.links.iter().map(|&(_, shape)| shape).chain(reshaped).chain(radio).collect()
    }
}

/// The named hosts, each once. `all` stands for every host, unless one has that name.
fn some_hosts(hosts: &Hosts, names: &[file::Name], place: &Place) -> Result<Vec<HostId>, Problem> {
    if matches!(names, [only] if only.0 == "all" && hosts.get("all").is_none()) {
        return Ok(hosts.ids().collect());
    }
    place.require(!names.is_empty(), "name at least one host")?;
    let mut seen = HashSet::new();
    let once = |name: &file::Name| {
        place.require(seen.insert(name.0.clone()), format_args!("`{}` is listed twice", name.0))?;
        host(hosts, name, place)
    };
    names.iter().map(once).collect()
}

fn host(hosts: &Hosts, name: &file::Name, place: &Place) -> Result<HostId, Problem> {
    hosts.find(&name.0).map_err(|error| place.problem(error))
}
