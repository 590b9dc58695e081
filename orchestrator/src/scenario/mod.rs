//! Scenarios: read, checked, and with every default filled in, before anything starts.

mod aliases;
mod commands;
mod compacts;
mod events;
mod exact;
mod file;
mod forms;
mod grid;
mod links;
mod live;
mod locate;
mod models;
mod movement;
mod problem;
mod question;
mod radios;
mod rules;
mod schema;
mod script;
mod source;
mod traces;
mod tuning;
mod units;
mod workload;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use caravan_core::{HostId, Ssme};
pub use commands::{Command, Probe};
pub use compacts::Tiers;
pub use events::Event;
use file::File;
pub use file::{Capture, Record, Until};
pub use grid::{Driver, Factor, Grid, Level};
pub use live::LiveEvent;
pub use problem::Error;
use problem::{Place, Problem};
pub use question::{Question, Subject};
pub use radios::Radios;
pub use schema::schema;
use source::Source;
pub use traces::Origin;
pub use tuning::Protocols;
pub use units::{Bytes, LONGEST, Metres, Time};

use crate::hosts::Hosts;
use crate::link::{Pair, Shape};
use crate::mobility::trace::Format;
use crate::mobility::{Contact, Track};

#[derive(Clone, Debug)]
pub struct Scenario {
    /// Where its commands start.
    pub workdir: PathBuf,
    /// How far its timeline is planned. See [`Self::end`].
    pub duration: Duration,
    pub until: Until,
    pub seed: u64,
    pub hosts: Hosts,
    pub ip: Ip,
    pub radios: Radios,
    /// The hosts that have a position.
    pub tracks: Vec<(HostId, Track)>,
    /// Whether links are stretched past the range where that keeps those hosts connected.
    pub keep_connected: bool,
    /// The links that a trace or a layout gives outright.
    pub contacts: Vec<Contact>,
    pub trace: Option<Origin>,
    /// What a trace's reader has left out or assumed.
    pub notes: Vec<String>,
    /// The links that are up wherever their hosts are.
    pub links: Vec<(Pair, Shape)>,
    /// When those that have a schedule come up and go down.
    pub schedules: Vec<(Duration, Pair, bool)>,
    /// In order of time.
    pub events: Vec<(Duration, Event)>,
    /// What the nodes run. Without it, no node starts.
    pub protocols: Option<Protocols>,
    pub commands: Vec<Command>,
    pub capture: Capture,
    /// How late the machine may be, and still count as keeping up.
    pub tolerance: Duration,
    pub disorder: Disorder,
    /// The scenario as written, with what was derived filled in.
    filled: File,
}

/// The settings of the hosts' network stacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ip {
    pub v6: bool,
    pub forwarding: bool,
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
        Self::amended(Source::read(path, false)?, path.parent().unwrap_or(Path::new("")), settings)
    }

    /// Only the hosts of a scenario, and how they move. So it does not matter whether its commands' files still exist.
    pub fn load_movement(path: &Path) -> Result<Self, Error> {
        let source = Source::read(path, false)?;
        let resolve = |File { duration, until, seed, hosts, radio, mobility, mut events, .. }| {
            events.retain(|event| event.r#move.is_some() || event.mobility.is_some());
            let until = if until == Until::CommandsEnd { Until::Duration } else { until };
            let file = File { duration, until, seed, hosts, radio, mobility, events, ..File::default() };
            Self::resolve(file, path.parent().unwrap_or(Path::new("")))
        };
        source.parse().and_then(resolve).map_err(|problem| source.explain(problem))
    }

    /// With a `format`, the file is a trace.
    pub fn read(path: &Path, format: Option<Format>, settings: &[String]) -> Result<Self, Error> {
        format.map_or_else(|| Self::load(path, settings), |format| Self::of_trace(path, format, settings))
    }

    /// ssME on a trace, with no scenario.
    pub fn of_trace(path: &Path, format: Format, settings: &[String]) -> Result<Self, Error> {
        let (trace, duration) = (
            serde_json::json!({ "file": path.to_string_lossy(), "format": format }),
            (format == Format::Netjson).then_some("20s"),
        );
        let scenario =
            serde_json::json!({ "duration": duration, "mobility": { "trace": trace }, "ssme": { "hold": "5ms" } });
        Self::amended(
            Source::made(path, serde_yaml::to_value(scenario).expect("JSON is YAML")),
            Path::new(""),
            settings,
        )
    }

    fn amended(mut source: Source, folder: &Path, settings: &[String]) -> Result<Self, Error> {
        settings.iter().try_for_each(|setting| source.set(setting))?;
        source.parse().and_then(|file| Self::resolve(file, folder)).map_err(|problem| source.explain(problem))
    }

    /// The scenario with every default filled in, for a folder that holds its trace's files under these names.
    pub fn to_yaml(&self, [trace, activity]: [&str; 2]) -> String {
        let mut file = self.filled.clone();
        if let Some(named) = file.mobility.as_mut().and_then(|mobility| mobility.trace.as_mut()) {
            (named.file, named.activity) = (trace.into(), named.activity.as_ref().map(|_| activity.into()));
        }
        serde_yaml::to_string(&file).expect("a scenario is made of text, numbers, lists and maps")
    }

    /// When a run ends at the latest.
    pub fn end(&self) -> Duration {
        if self.until == Until::Interrupted { LONGEST } else { self.duration }
    }

    pub fn ssme(&self) -> Option<&Ssme> {
        self.protocols.as_ref()?.config.ssme.as_ref()
    }

    pub fn tiers(&self) -> Option<&Tiers> {
        self.protocols.as_ref()?.compacts.as_ref()
    }

    fn resolve(mut file: File, folder: &Path) -> Result<Self, Problem> {
        Place::of("radio.range").require(file.radio.range.0 > 0.0, "must be more than 0")?;
        let movement::Movement { hosts, tracks, contacts, trace, duration, notes } =
            movement::resolve(&mut file, folder)?;
        file.hosts = Some(file::Hosts::Names(hosts.names().iter().cloned().map(file::Name).collect()));
        file.duration = Some(Time(duration));

        let radios = file.radio.resolve(&hosts)?;
        let mut links = links::listed(&file.links, &hosts, radios.shape)?;
        let schedules = links::schedules(&file.links, &links, duration)?;
        file.compacts.iter().try_for_each(|compacts| compacts.wire(&hosts, &mut links))?;
        let events = events::resolve(&file, &hosts, radios.shape, &links)?;
        let is_open = file.until == Until::Interrupted;
        let commands = commands::resolve(&mut file.commands, &hosts, if is_open { LONGEST } else { duration })?;
        let ends = file.until != Until::CommandsEnd || commands.iter().any(|command| !command.daemon);
        Place::of("until").require(ends, "there is no command that ends")?;

        let mut workdir = Path::new(".").join(folder).join(file.workdir.take().unwrap_or_default());
        if !commands.is_empty() {
            let missing = |error| Place::of("workdir").problem(format!("{}: {error}", workdir.display()));
            // In full, so that a saved scenario's commands find their files. YAML can hold only UTF-8.
            workdir = workdir.canonicalize().map_err(missing)?;
            file.workdir = Some(workdir.clone()).filter(|path| path.to_str().is_some());
        }
        let tolerance = file.tolerance.get_or_insert(Time(Duration::from_millis(100))).0;
        Place::of("tolerance").require(tolerance >= Duration::from_millis(1), "must be at least 1ms")?;
        let sim = file.sim.clone().unwrap_or_default();
        Place::of("sim.drift").require(sim.drift.0 <= 50.0, "may be at most 50%")?;
        let [duplicate, reorder, drift] = [sim.duplicate, sim.reorder, sim.drift].map(|percent| percent.0 / 100.0);

        let mut scenario = Self {
            workdir,
            duration,
            until: file.until,
            seed: file.seed,
            hosts,
            ip: Ip { v6: file.ipv6, forwarding: file.forwarding },
            radios,
            tracks,
            keep_connected: file.mobility.as_ref().is_some_and(|mobility| mobility.connected == Some(true)),
            contacts,
            trace,
            notes,
            links,
            schedules,
            events,
            protocols: None,
            commands,
            capture: file.capture,
            tolerance,
            disorder: Disorder { duplicate, reorder, late: sim.late.0, drift, fsync: sim.fsync.0 },
            filled: file,
        };
        if is_open {
            scenario.leave_open();
        }
        let shapes = scenario.shapes_in_use();
        scenario.protocols = tuning::resolve(&mut scenario.filled, &scenario.hosts, &shapes, duration)?;
        Ok(scenario)
    }

    /// For a run that outlasts its duration: the hosts rest from then on, and later events and commands still happen.
    fn leave_open(&mut self) {
        let rest_from = self.duration.as_secs_f64();
        self.tracks.iter_mut().for_each(|(_, track)| *track = track.excerpt(0.0, rest_from, 1.0));
        self.contacts.retain(|contact| contact.during.start <= rest_from);
        let events =
            self.events.iter().map(|(at, event)| if let Event::Storm(storm) = event { storm.until } else { *at });
        let times = events.chain(self.commands.iter().map(|command| command.at));
        self.duration = times.chain(self.schedules.iter().map(|&(at, ..)| at)).fold(self.duration, Duration::max);
    }

    /// Every shape that a link may have while it is up.
    fn shapes_in_use(&self) -> Vec<Shape> {
        let events = || self.events.iter().filter(|(at, _)| *at <= self.duration).map(|(_, event)| event);
        let listed: HashSet<Pair> = self.links.iter().map(|&(pair, _)| pair).collect();
        let forced =
            events().filter_map(|event| if let Event::Force(pair, Some(_)) = event { Some(*pair) } else { None });
        let unlisted: HashSet<Pair> = forced.filter(|pair| !listed.contains(pair)).collect();
        let is_moved = events().any(|event| matches!(event, Event::Move(..)));
        let roaming = self.tracks.len() > 1 || !self.contacts.is_empty() || is_moved;

        let reshaped = events().filter_map(|event| match event {
            Event::Shape(pair, _, shape) if roaming || listed.contains(pair) || unlisted.contains(pair) => Some(*shape),
            _ => None,
        });
        let radio = self.radios.shapes().filter(|_| roaming || !unlisted.is_empty());
        self.links.iter().map(|&(_, shape)| shape).chain(reshaped).chain(radio).collect()
    }
}

/// The named hosts, each once. `all` stands for every host, and `a..b` for those from a to b, unless one has that name.
fn some_hosts(hosts: &Hosts, names: &[file::Name], place: &Place) -> Result<Vec<HostId>, Problem> {
    if matches!(names, [only] if only.0 == "all" && hosts.get("all").is_none()) {
        return Ok(hosts.ids().collect());
    }
    place.require(!names.is_empty(), "name at least one host")?;
    let (mut chosen, mut seen) = (Vec::new(), HashSet::new());
    for name in names {
        let ends = name.0.split_once("..").filter(|_| hosts.get(&name.0).is_none()).unwrap_or((&name.0, &name.0));
        let [first, last] = [ends.0, ends.1].map(|end| hosts.find(end).map_err(|error| place.problem(error)));
        let (first, last) = (first?, last?);
        place.require(first <= last, format_args!("`{}` comes after `{}` in `hosts`", ends.0, ends.1))?;
        for host in (first.0..=last.0).map(HostId) {
            place.require(seen.insert(host), format_args!("`{}` is listed twice", hosts.name(host)))?;
            chosen.push(host);
        }
    }
    Ok(chosen)
}

fn host(hosts: &Hosts, name: &file::Name, place: &Place) -> Result<HostId, Problem> {
    hosts.find(&name.0).map_err(|error| place.problem(error))
}
