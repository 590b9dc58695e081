//! Judges a run from its folder alone. Nothing here shares logic with the protocols that it judges.

mod commands;
mod compacts;
mod integrity;
mod line;
mod links;
mod pace;
mod ssme;
mod summary;

use std::io;

use commands::Commands;
use compacts::Compacts;
use integrity::Integrity;
use line::{Line, LinkState, Meaning};
use links::Links;
use pace::Pace;
use ssme::Ssme;
pub use summary::*;

use crate::folder::{self, Closing, Ending, Error, FORMAT, Folder, Manifest, NetworkEvent, at};
use crate::hosts::Hosts;
use crate::timeline::Fault;

/// Judges events.jsonl, first merging it if the run did not get that far.
pub fn check(folder: &Folder) -> Result<Summary, Error> {
    let manifest = folder.read_manifest()?;
    let hosts = hosts_of(&manifest).map_err(io::Error::other).map_err(at(&folder.manifest()))?;
    if !folder.events().exists() {
        folder.merge_histories(&manifest.hosts)?;
    }

    let mut judge = Judge::new(&manifest, &hosts);
    folder.read_events(|line| judge.read(line))?;
    Ok(judge.conclude(folder))
}

/// Also makes sure of what the checkers take for granted about them.
fn hosts_of(manifest: &Manifest) -> Result<Hosts, String> {
    let mut hosts = Hosts::default();
    manifest.hosts.iter().try_for_each(|name| hosts.add(name).map(drop)).map_err(|error| error.to_string())?;
    let members = manifest.members();
    let tiers =
        manifest.compacts.iter().flat_map(|info| info.mobiles.iter().chain(&info.stations).chain([&info.server]));
    members.iter().chain(tiers).try_for_each(|name| hosts.find(name).map(drop)).map_err(|error| error.to_string())?;
    if members.is_empty() { Err("it lists no hosts".into()) } else { Ok(hosts) }
}

impl Summary {
    pub fn save(&self, folder: &Folder) -> Result<(), Error> {
        folder::write_json(&folder.summary(), self)
    }
}

/// All the checks, fed the history a line at a time.
pub(crate) struct Judge<'a> {
    manifest: &'a Manifest,
    hosts: &'a Hosts,
    lines: u64,
    integrity: Integrity,
    links: Links,
    ssme: Option<Ssme<'a>>,
    compacts: Option<Compacts<'a>>,
    commands: Commands,
    pace: Pace,
    findings: Vec<Finding>,
    /// The time of the run's end, or else of the last record.
    end: f64,
    ending: Option<Ending>,
    closed: Option<Closing>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(manifest: &'a Manifest, hosts: &'a Hosts) -> Self {
        let members: Vec<_> = manifest.members().iter().filter_map(|name| hosts.get(name)).collect();
        Self {
            manifest,
            hosts,
            lines: 0,
            integrity: Integrity::default(),
            ssme: manifest.ssme.as_ref().map(|info| Ssme::new(info, hosts, members.clone())),
            links: Links::new(hosts.count(), members),
            compacts: manifest.compacts.as_ref().map(|info| Compacts::new(info, hosts)),
            commands: Commands::default(),
            pace: Pace::new(manifest.tolerance_s.unwrap_or(f64::INFINITY), hosts.count()),
            findings: Vec::new(),
            end: 0.0,
            ending: None,
            closed: None,
        }
    }

    /// Takes the next line, with its line end.
    pub(crate) fn read(&mut self, bytes: &[u8]) {
        self.lines += 1;
        match Line::parse(bytes, self.hosts) {
            Ok(line) => self.observe(line),
            // A torn last line is no hole, and a blank one is nothing.
            Err(_) if !bytes.ends_with(b"\n") || bytes.trim_ascii().is_empty() => {}
            Err(cause) => self.integrity.unreadable(self.lines, &cause),
        }
    }

    pub(crate) fn phases(&self) -> u64 {
        self.ssme.as_ref().map_or(0, Ssme::phases)
    }

    /// Whether ssME has converged from every fault, as far as the history so far shows.
    pub(crate) fn has_converged(&self) -> bool {
        self.ssme.as_ref().is_none_or(Ssme::has_converged)
    }

    fn observe(&mut self, line: Line) {
        self.integrity.observe(self.lines, &line);
        let t = line.t;
        if self.ending.is_none() {
            self.end = self.end.max(t);
        }
        match line.meaning {
            Meaning::Host(host, act) => {
                self.ssme.iter_mut().for_each(|ssme| ssme.observe_act(t, host, act, &self.links))
            }
            Meaning::Compacts(host, deed) => {
                if let Some(compacts) = &mut self.compacts {
                    compacts.observe(t, host, deed);
                }
            }
            Meaning::Link { pair, state, planned } => {
                self.compacts.iter_mut().for_each(|compacts| compacts.reach.observe_link(t, pair, state));
                self.links.observe_link(t, pair, state, planned);
                self.pace.observe_link(t, planned);
                for ssme in self.ssme.iter_mut() {
                    ssme.observe_network(t, &self.links);
                    if state == LinkState::OneWay {
                        ssme.observe_link_fault(t, "one_way", &pair.ends(), planned);
                    }
                }
            }
            Meaning::Fault { host, fault, planned } => {
                self.links.observe_fault(t, host, fault);
                self.pace.observe_fault(t, planned);
                if fault == Fault::Resume {
                    self.pace.observe_resume(t, host);
                }
                self.compacts.iter_mut().for_each(|compacts| compacts.reach.observe_fault(t, host, fault));
                self.ssme.iter_mut().for_each(|ssme| ssme.observe_fault(t, host, fault, planned, &self.links));
            }
            // A paused node goes on when the run ends, and all the nodes then stop at once.
            Meaning::Starved(..) if self.ending.is_some() => {}
            Meaning::Starved(host, late) => self.pace.observe_starved(t, host, late),
            Meaning::Network(event) => self.observe_network(t, event),
        }
    }

    fn observe_network(&mut self, t: f64, event: NetworkEvent) {
        match event {
            NetworkEvent::Partition { planned } => {
                self.ssme.iter_mut().for_each(|ssme| ssme.observe_link_fault(t, "partition", &[], planned))
            }
            NetworkEvent::Heal { planned } => {
                self.ssme.iter_mut().for_each(|ssme| ssme.observe_link_fault(t, "heal", &[], planned))
            }
            NetworkEvent::End { ending, planned } => {
                self.ending = Some(ending);
                self.pace.observe_fault(t, planned.unwrap_or(t));
            }
            NetworkEvent::Closed(closing) => self.closed = Some(closing),
            NetworkEvent::Stalled { late_s } => self.pace.observe_action(t, t - late_s),
            NetworkEvent::NodeDied { host, exit } => {
                let text = format!("the node of host {host} {exit} at {t:.3} s; its log is hosts/{host}/node.log");
                self.findings.push(Finding::fail("nodes", text).shown_by([Clue::new(t, "node_died", &host)]));
            }
            event => {
                if let NetworkEvent::CommandStart { planned: Some(planned), .. } = event {
                    self.pace.observe_action(t, planned);
                }
                self.commands.observe(t, event, self.ending.is_some());
            }
        }
    }

    fn conclude(mut self, folder: &Folder) -> Summary {
        let (manifest, hosts, findings) = (self.manifest, self.hosts, &mut self.findings);
        let ending = self.ending.unwrap_or(Ending::Broken);
        let has_nodes = manifest.ssme.is_some() || manifest.compacts.is_some();
        let holes = self.integrity.conclude(hosts, has_nodes, self.closed.is_some(), findings);
        let compacts = self.compacts.map(|compacts| compacts.conclude(self.end, folder, holes.is_empty(), findings));
        let ssme = self.ssme.map(|ssme| ssme.conclude(self.end, &self.links, &holes, findings));
        let commands = self.commands.conclude(&manifest.commands, ending, findings);
        let (closing, links) = (self.closed.unwrap_or_default(), self.links.figures(self.end));
        let machine =
            manifest.tolerance_s.map(|_| self.pace.conclude((links.changes, links.lateness_ms), closing, findings));

        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
        Summary {
            format: FORMAT,
            verdict: self.findings.first().map_or(Verdict::Pass, |finding| finding.verdict),
            findings: self.findings,
            medium: manifest.medium.clone(),
            medium_reason: manifest.medium_reason.clone(),
            medium_dropped: closing.carriage.medium_dropped,
            hosts: hosts.count(),
            setup_s: manifest.setup_s,
            duration_s: self.end,
            ending,
            links,
            machine,
            ssme,
            compacts,
            commands,
            capture: closing.capture,
        }
    }
}
