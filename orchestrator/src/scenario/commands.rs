//! The key `commands`.

use std::time::Duration;

use caravan_core::HostId;

use super::file;
use super::problem::{Place, Problem};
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
}

pub(super) fn resolve(commands: &[file::Command], hosts: &Hosts, duration: Duration) -> Result<Vec<Command>, Problem> {
    let resolve = |(index, command): (usize, &file::Command)| {
        let place = Place::of("commands").at(index);
        let chosen = super::some_hosts(hosts, &command.host.0, &place.at("host"))?;
        let too_late = format_args!("the run ends at {duration:?}, so this command would never start");
        place.at("at").require(command.at.0 < duration, too_late)?;
        let script = substitute(&command.run, hosts);
        place.at("run").require(!script.trim().is_empty(), "is empty")?;
        place.at("run").require(script.len() <= LONGEST && !script.contains('\0'), "must be text of under 128 KiB")?;
        let file::Command { at, daemon, may_fail, .. } = *command;
        Ok(chosen.into_iter().map(move |host| Command {
            number: index,
            host,
            at: at.0,
            script: script.clone(),
            daemon,
            may_fail,
        }))
    };
    Ok(commands.iter().enumerate().map(resolve).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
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
