//! The scenario's commands: each must succeed before the run ends, and a daemon must last until it does.

use std::collections::HashMap;

use super::{CommandOutcome, Finding};
use crate::folder::{CommandInfo, Ending, Exit, NetworkEvent};

/// By number and host: how each that started ended, if it did before the run, and when.
#[derive(Default)]
pub(super) struct Commands(HashMap<(usize, String), Option<(Exit, f64)>>);

impl Commands {
    pub(super) fn observe(&mut self, t: f64, event: NetworkEvent, after_the_end: bool) {
        match event {
            NetworkEvent::CommandStart { command, host } => _ = self.0.insert((command, host), None),
            NetworkEvent::CommandExit { command, host, exit } if !after_the_end => {
                _ = self.0.insert((command, host), Some((exit, t)))
            }
            _ => {}
        }
    }

    pub(super) fn conclude(
        mut self,
        infos: &[CommandInfo],
        ending: Ending,
        findings: &mut Vec<Finding>,
    ) -> Vec<CommandOutcome> {
        let judge = |info: &CommandInfo| {
            let (command, host) = (info.command, info.host.clone());
            let outcome = self.0.remove(&(command, host.clone()));
            let unknown =
                |what: &str| Some(Finding::unknown("commands", format!("command {command} on {host} {what}")));
            let fail = |what: &str| {
                let reason =
                    format!("command {command} on {host} {what}; its output is hosts/{host}/command-{command}.out");
                Finding::fail("commands", reason)
            };
            findings.extend(match &outcome {
                _ if info.may_fail => None,
                None => unknown("had not started when the run ended"),
                Some(Some((exit, t))) if info.daemon => Some(fail(&format!("is a daemon, but {exit}")).at(*t)),
                Some(Some((Exit::Status(0), _))) => None,
                Some(Some((exit, t))) => Some(fail(&exit.to_string()).at(*t)),
                Some(None) if info.daemon => None,
                Some(None) if ending == Ending::Completed => {
                    Some(fail("was still running at the end, and is not `daemon: true`"))
                }
                Some(None) => unknown("was still running when the run was cut short"),
            });
            CommandOutcome { command, started: outcome.is_some(), exit: outcome.flatten().map(|(exit, _)| exit), host }
        };
        infos.iter().map(judge).collect()
    }
}
