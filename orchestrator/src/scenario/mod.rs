//! Scenarios: read, checked, and with every default filled in, before anything starts.

mod commands;
mod file;
mod links;
mod locate;
mod movement;
mod problem;
mod source;
mod tuning;
mod units;

use std::path::{Path, PathBuf};
use std::time::Duration;

use caravan_core::HostId;
pub use commands::Command;
use file::File;
pub use file::{Capture, Record};
pub use links::LinkEvent;
pub use problem::Error;
use problem::{Place, Problem};
use source::Source;
pub use tuning::Protocols;
pub use units::{Bytes, Metres, Time};

use crate::hosts::Hosts;
use crate::link::{Pair, Shape};
use crate::mobility::Track;

#[derive(Clone, Debug)]
pub struct Scenario {
    /// The folder of the scenario's file, where its commands start.
    pub folder: PathBuf,
    pub duration: Duration,
    pub seed: u64,
    pub hosts: Hosts,
    pub range: Metres,
    /// The shape of every link that is not given its own.
    pub radio: Shape,
    /// The hosts that have a position.
    pub tracks: Vec<(HostId, Track)>,
    /// The file that the tracks were read from.
    pub trace: Option<PathBuf>,
    /// The links that are up wherever their hosts are.
    pub links: Vec<(Pair, Shape)>,
    /// In order of time.
    pub events: Vec<(Duration, Pair, LinkEvent)>,
    /// What the nodes run. Without it, no node starts.
    pub protocols: Option<Protocols>,
    pub commands: Vec<Command>,
    pub capture: Capture,
    /// The scenario as written, with what was derived filled in.
    filled: File,
}

impl Scenario {
    /// Reads the file, and applies each `key.path=value` in `settings` to it.
    pub fn load(path: &Path, settings: &[String]) -> Result<Self, Error> {
        let mut source = Source::read(path)?;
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

    fn resolve(mut file: File, folder: &Path) -> Result<Self, Problem> {
        let movement::Movement { hosts, tracks, trace, length } = movement::resolve(&file, folder)?;
        file.hosts = Some(file::Hosts::Names(hosts.names().iter().cloned().map(file::Name).collect()));

        let missing = || Place::default().problem("missing key `duration`, such as `duration: 20s`");
        let Time(duration) = *file.duration.insert(file.duration.or(length.map(Time)).ok_or_else(missing)?);
        Place::of("duration").require(!duration.is_zero(), "must be more than 0")?;
        Place::of("radio.range").require(file.radio.range.0 > 0.0, "must be more than 0")?;

        let radio = links::radio(&file.radio)?;
        let links = links::listed(&file.links, &hosts, radio)?;
        let events = links::events(&file.events, &hosts, radio, &links)?;
        let commands = commands::resolve(&file.commands, &hosts, duration)?;

        let reshaped = events.iter().filter_map(|(.., event)| event.shape());
        let shapes: Vec<Shape> = links.iter().map(|&(_, shape)| shape).chain(reshaped).chain([radio]).collect();
        let protocols = tuning::resolve(&mut file, hosts.count(), &shapes)?;

        Ok(Self {
            folder: Path::new(".").join(folder),
            duration,
            seed: file.seed,
            hosts,
            range: file.radio.range,
            radio,
            tracks,
            trace,
            links,
            events,
            protocols,
            commands,
            capture: file.capture,
            filled: file,
        })
    }
}

fn host(hosts: &Hosts, name: &file::Name, place: &Place) -> Result<HostId, Problem> {
    hosts.find(&name.0).map_err(|error| place.problem(error))
}
