//! The scenario's commands: each must succeed before the run ends, and a daemon must last for as long as its host does.

use std::collections::HashMap;

use super::{Clue, CommandOutcome, Finding};
use crate::folder::{CommandInfo, Ending, Exit, NetworkEvent};

/// By number and host.
#[derive(Default)]
pub(super) struct Commands(HashMap<(usize, String), Seen>);

#[derive(Default)]
struct Seen {
    /// When it last did.
    started: Option<f64>,
    /// How it first ended by itself before the run did, and when.
    ended: Option<(Exit, f64)>,
    /// When a crash killed it, unless it has started again; or when it was due on a host that was down.
    killed: Option<f64>,
    skipped: Option<f64>,
    unready: bool,
}

impl Commands {
    pub(super) fn observe(&mut self, t: f64, event: NetworkEvent, after_the_end: bool) {
        let mut of = |command, host, note: &dyn Fn(&mut Seen)| note(self.0.entry((command, host)).or_default());
        match event {
            NetworkEvent::CommandStart { command, host, .. } => {
                of(command, host, &|seen| (seen.started, seen.killed) = (Some(t), None))
            }
            NetworkEvent::CommandExit { command, host, crashed: true, .. } => {
                of(command, host, &|seen| seen.killed = Some(t))
            }
            NetworkEvent::CommandExit { command, host, exit, .. } if !after_the_end => {
                of(command, host, &|seen| _ = seen.ended.get_or_insert((exit.clone(), t)))
            }
            NetworkEvent::CommandSkipped { command, host } => of(command, host, &|seen| seen.skipped = Some(t)),
            NetworkEvent::NotReady { command, host } => of(command, host, &|seen| seen.unready = true),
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
            let seen = self.0.remove(&(info.command, info.host.clone())).unwrap_or_default();
            findings.extend(seen.judge(info, ending));
            let exit = seen.ended.map(|(exit, _)| exit).or(seen.killed.map(|_| Exit::Signal("SIGKILL".into())));
            CommandOutcome { command: info.command, host: info.host.clone(), started: seen.started.is_some(), exit }
        };
        infos.iter().map(judge).collect()
    }
}

impl Seen {
    fn judge(&self, info: &CommandInfo, ending: Ending) -> Option<Finding> {
        const LEAVE: &str = "`may_fail: true` allows that, and `spared: true` keeps faults from it";
        let CommandInfo { command, host, daemon, may_fail } = info;
        let say = |what: &str| format!("command {command} on {host} {what}");
        let fail = |what: &str| Finding::fail("commands", say(what));
        let show = |what: &str| fail(&format!("{what}; its output is hosts/{host}/command-{command}.out"));
        let record = |t, event| [Clue::new(t, event, host)];
        Some(match *self {
            Self { unready: true, .. } if ending == Ending::Interrupted => {
                Finding::unknown("commands", say("was not yet ready when the run was cut short"))
            }
            Self { unready: true, .. } => {
                show(&format!("never became ready; its probe last wrote hosts/{host}/ready-{command}.out"))
            }
            _ if *may_fail => return None,
            Self { ended: Some((ref exit, t)), .. } if *daemon => {
                show(&format!("is a daemon, but {exit}")).shown_by(record(t, "command_exit"))
            }
            Self { ended: Some((Exit::Status(0), _)), .. } => return None,
            Self { ended: Some((ref exit, t)), .. } => show(&exit.to_string()).shown_by(record(t, "command_exit")),
            Self { skipped: Some(t), .. } => {
                fail(&format!("was due while its host was down; {LEAVE}")).shown_by(record(t, "command_skipped"))
            }
            _ if ending == Ending::NotReady => return None,
            Self { started: None, .. } => Finding::unknown("commands", say("had not started when the run ended")),
            _ if *daemon => return None,
            Self { killed: Some(t), .. } => {
                fail(&format!("was killed by its host's crash; {LEAVE}")).shown_by(record(t, "command_exit"))
            }
            Self { started: Some(t), .. } if ending == Ending::Completed => {
                // It has no one moment, so any lapse of the machine may be its cause.
                Finding {
                    t: None,
                    ..show("was still running at the end, and is not `daemon: true`")
                        .shown_by(record(t, "command_start"))
                }
            }
            _ => Finding::unknown("commands", say("was still running when the run was cut short")),
        })
    }
}
