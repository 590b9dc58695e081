//! Judges a run from its folder alone. Nothing here shares logic with the protocols that it judges.

mod commands;
mod integrity;
mod line;
mod links;
mod liveness;
mod safety;
mod summary;

use std::fs::File;
use std::io::{BufRead, BufReader};

use commands::Commands;
use integrity::Integrity;
use line::{Line, Meaning};
use links::Links;
use liveness::Liveness;
use safety::Safety;
pub use summary::*;

use crate::folder::{self, CaptureCounts, Ending, Error, FORMAT, Folder, Manifest, NetworkEvent, at};
use crate::hosts::Hosts;

/// Judges events.jsonl, first merging it if the run did not get that far.
pub fn check(folder: &Folder) -> Result<Summary, Error> {
    let manifest = folder.read_manifest()?;
    let mut hosts = Hosts::default();
    let named = manifest.hosts.iter().try_for_each(|name| hosts.add(name).map(drop));
    named.map_err(std::io::Error::other).map_err(at(folder.path()))?;
    if hosts.count() == 0 {
        return Err(Error::NotARun(folder.path().to_owned()));
    }
    let path = folder.events();
    if !path.exists() {
        folder.merge_histories(&manifest.hosts)?;
    }

    let mut judge = Judge::new(&manifest, &hosts);
    let mut events = BufReader::with_capacity(256 << 10, File::open(&path).map_err(at(&path))?);
    let mut bytes = Vec::new();
    for number in 1.. {
        bytes.clear();
        if events.read_until(b'\n', &mut bytes).map_err(at(&path))? == 0 {
            break;
        }
        match Line::parse(&bytes, &hosts) {
            Ok(line) => judge.observe(number, line),
            // A torn last line is no hole, and a blank one is nothing.
            Err(_) if !bytes.ends_with(b"\n") || bytes.trim_ascii().is_empty() => {}
            Err(cause) => judge.integrity.unreadable(number, &cause),
        }
    }
    Ok(judge.conclude())
}

impl Summary {
    pub fn save(&self, folder: &Folder) -> Result<(), Error> {
        folder::write_json(&folder.summary(), self)
    }
}

struct Judge<'a> {
    manifest: &'a Manifest,
    hosts: &'a Hosts,
    integrity: Integrity,
    links: Links,
    safety: Safety,
    liveness: Liveness,
    commands: Commands<'a>,
    findings: Vec<Finding>,
    /// The time of the run's end, or else of the last record.
    end: f64,
    ending: Option<Ending>,
    closed: Option<(u64, Option<CaptureCounts>)>,
}

impl<'a> Judge<'a> {
    fn new(manifest: &'a Manifest, hosts: &'a Hosts) -> Self {
        Self {
            manifest,
            hosts,
            integrity: Integrity::default(),
            links: Links::new(hosts.count()),
            safety: Safety::default(),
            liveness: Liveness::new(hosts.count()),
            commands: Commands::new(&manifest.commands),
            findings: Vec::new(),
            end: 0.0,
            ending: None,
            closed: None,
        }
    }

    fn observe(&mut self, number: u64, line: Line) {
        self.integrity.observe(number, &line);
        let t = line.t;
        if self.ending.is_none() {
            self.end = self.end.max(t);
        }
        match line.meaning {
            Meaning::Host(host, act) => {
                self.safety.observe(t, host, act);
                self.liveness.observe(t, host, act);
            }
            Meaning::Link { pair, up, planned } => self.links.observe(t, pair, up, planned),
            Meaning::Network(NetworkEvent::End { ending }) => self.ending = Some(ending),
            Meaning::Network(NetworkEvent::Closed { medium_dropped, capture }) => {
                self.closed = Some((medium_dropped, capture))
            }
            Meaning::Network(NetworkEvent::NodeDied { host, exit }) => {
                let text = format!("the node of host {host} {exit} at {t:.3} s; its log is hosts/{host}/node.log");
                self.findings.push(Finding::fail("nodes", text).at(t));
            }
            Meaning::Network(event) => self.commands.observe(t, event, self.ending.is_some()),
        }
    }

    fn conclude(mut self) -> Summary {
        let (manifest, hosts, findings) = (self.manifest, self.hosts, &mut self.findings);
        let ending = self.ending.unwrap_or(Ending::Broken);
        let holes = self.integrity.conclude(hosts, manifest.ssme.is_some(), self.closed.is_some(), findings);
        let (links, reach) = self.links.conclude(self.end);
        let ssme = manifest.ssme.as_ref().map(|info| {
            let overlaps = self.safety.conclude(hosts, &holes, findings);
            self.liveness.conclude(&liveness::Context { hosts, info, reach: &reach, end: self.end }, overlaps, findings)
        });
        let commands = self.commands.conclude(ending, findings);
        let (medium_dropped, capture) = self.closed.unwrap_or_default();

        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
        Summary {
            format: FORMAT,
            verdict: self.findings.first().map_or(Verdict::Pass, |finding| finding.verdict),
            findings: self.findings,
            medium: manifest.medium.clone(),
            medium_reason: manifest.medium_reason.clone(),
            medium_dropped,
            hosts: hosts.count(),
            setup_s: manifest.setup_s,
            duration_s: self.end,
            ending,
            links,
            ssme,
            commands,
            capture,
        }
    }
}
