//! The key `commands`.

use std::time::Duration;

use caravan_core::HostId;

use super::file;
use super::problem::{Place, Problem};
use super::units::Time;
use crate::hosts::{self, Hosts};

/// Linux takes no longer argument.
const LONGEST: usize = (128 << 10) - 1;

#[derive(Clone, Debug)]
pub struct Command {
    /// Its place in the scenario's list, which it shares with its copies on other hosts.
    pub number: usize,
    pub host: HostId,
    pub at: Duration,
    /// For `sh -c`, with hosts' addresses in place of their names.
    pub script: String,
    /// It is meant to run until the end.
    pub daemon: bool,
    /// However it ends, it does not fail the run.
    pub may_fail: bool,
    /// Its host's crashes and pauses leave it alone.
    pub spared: bool,
    pub ready: Option<Probe>,
}

/// A script that is repeated until it succeeds, before the timeline starts.
#[derive(Clone, Debug)]
pub struct Probe {
    pub script: String,
    pub within: Duration,
}

/// Also fills in the defaults.
pub(super) fn resolve(commands: &mut [file::Command], hosts: &Hosts, end: Duration) -> Result<Vec<Command>, Problem> {
    let mut resolved = Vec::new();
    for (number, command) in commands.iter_mut().enumerate() {
        let place = Place::of("commands").at(number);
        let chosen = super::some_hosts(hosts, &command.host.0, &place.at("host"))?;
        let too_late = format_args!("the run ends at {end:?}, so this command would never start");
        place.at("at").require(command.at.0 < end, too_late)?;
        let (script, ready) = (script(&command.run, hosts, &place.at("run"))?, probe(command, hosts, &place)?);
        let file::Command { at: Time(at), daemon, may_fail, spared, .. } = *command;
        resolved.extend(chosen.into_iter().map(|host| Command {
            number,
            host,
            at,
            script: script.clone(),
            daemon,
            may_fail,
            spared,
            ready: ready.clone(),
        }));
    }
    Ok(resolved)
}

fn probe(command: &mut file::Command, hosts: &Hosts, place: &Place) -> Result<Option<Probe>, Problem> {
    let Some(ready) = &command.ready else {
        return place.at("ready_within").require(command.ready_within.is_none(), "this needs `ready`").map(|()| None);
    };
    let cause = "a probe holds the timeline's start, so its command needs `daemon: true` and no `at`";
    place.at("ready").require(command.daemon && command.at.0.is_zero(), cause)?;
    let within = command.ready_within.get_or_insert(Time(Duration::from_secs(30))).0;
    place.at("ready_within").require(!within.is_zero(), "must be more than 0")?;
    Ok(Some(Probe { script: script(ready, hosts, &place.at("ready"))?, within }))
}

fn script(written: &str, hosts: &Hosts, place: &Place) -> Result<String, Problem> {
    let script = substitute(written, hosts);
    place.require(!script.trim().is_empty(), "is empty")?;
    place.require(script.len() <= LONGEST && !script.contains('\0'), "must be text of under 128 KiB")?;
    Ok(script)
}

/// Replaces `{NAME}` by that host's address. Other braces are the shell's, and so is `${NAME}`.
fn substitute(script: &str, hosts: &Hosts) -> String {
    let mut pieces = script.split('{');
    let mut done = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((hosts.get(name)?, rest))) {
            Some((host, rest)) if !done.ends_with('$') => done.extend([&hosts::address(host).to_string(), rest]),
            _ => done.extend(["{", piece]),
        }
    }
    done
}
