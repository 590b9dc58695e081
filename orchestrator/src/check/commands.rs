//! The scenario's commands: each must succeed before the run ends, and a daemon must last until it does.

use super::{CommandOutcome, Finding};
use crate::folder::{CommandInfo, Ending, Exit, NetworkEvent};

pub(super) struct Commands<'a> {
    infos: &'a [CommandInfo],
    /// With the time of each exit.
    outcomes: Vec<(CommandOutcome, f64)>,
}

impl<'a> Commands<'a> {
    pub(super) fn new(infos: &'a [CommandInfo]) -> Self {
        let unstarted =
            |info: &CommandInfo| (CommandOutcome { host: info.host.clone(), started: false, exit: None }, 0.0);
        Self { infos, outcomes: infos.iter().map(unstarted).collect() }
    }

    pub(super) fn observe(&mut self, t: f64, event: NetworkEvent, after_the_end: bool) {
        let (command, exit) = match event {
            NetworkEvent::CommandStart { command, .. } => (command, None),
            NetworkEvent::CommandExit { command, exit, .. } if !after_the_end => (command, Some(exit)),
            _ => return,
        };
        if let Some((outcome, at)) = self.outcomes.get_mut(command) {
            (outcome.started, outcome.exit, *at) = (true, exit, t);
        }
    }

    pub(super) fn conclude(self, ending: Ending, findings: &mut Vec<Finding>) -> Vec<CommandOutcome> {
        for (index, (info, (outcome, t))) in self.infos.iter().zip(&self.outcomes).enumerate() {
            let host = &info.host;
            let about = |what: &str| format!("command {index} on {host} {what}");
            let with_output = |what: &str| about(&format!("{what}; its output is hosts/{host}/command-{index}.out"));
            findings.push(match &outcome.exit {
                _ if info.may_fail => continue,
                Some(exit) if info.daemon => {
                    Finding::fail("commands", with_output(&format!("is a daemon, but {exit}"))).at(*t)
                }
                Some(Exit::Status(0)) => continue,
                Some(exit) => Finding::fail("commands", with_output(&exit.to_string())).at(*t),
                None if !outcome.started => Finding::unknown("commands", about("had not started when the run ended")),
                None if info.daemon => continue,
                None if ending == Ending::Completed => {
                    Finding::fail("commands", with_output("was still running at the end, and is not `daemon: true`"))
                }
                None => Finding::unknown("commands", about("was still running when the run was cut short")),
            });
        }
        self.outcomes.into_iter().map(|(outcome, _)| outcome).collect()
    }
}
