//! `caravan exec`: joins a host's namespaces and starts a program there, which so keeps the caller's terminal and files.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};

use anyhow::{Context, Result, bail};
use clap::Args;
use nix::libc::SI_KERNEL;
use nix::sched::{CloneFlags, setns};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::{Pid, getpgrp, tcgetpgrp, tcsetpgrp};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::connection::Target;
use crate::testbed::control::{self, Entrance, Reply, Request};
use crate::{interrupt, sys};

#[derive(Args)]
#[command(after_help = "Exit status: the program's own; 128 + N if signal N killed it; 126 or 127 if it could not be \
                        run; 2 if the host could not be entered.")]
pub(super) struct Exec {
    #[command(flatten)]
    target: Target,
    host: String,
    /// The program and its arguments [default: $SHELL]
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Exec {
    pub(super) fn execute(mut self) -> Result<ExitCode> {
        let is_shell = self.command.is_empty();
        self.command.extend(is_shell.then(|| std::env::var_os("SHELL").unwrap_or("/bin/sh".into())));
        let argv = self.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let mut connection = self.target.connect()?;
        let Reply::Entered(entrance) = connection.ask(&Request::Enter { host: self.host.clone(), argv })? else {
            bail!("the run did not answer as expected");
        };
        let passed_on = interrupt::signals().chain([Signal::SIGQUIT, Signal::SIGCHLD]);
        let signals = SignalsInfo::new(passed_on.map(|signal| signal as i32))?;
        enter(connection.server()?, &entrance).with_context(|| format!("cannot enter host {}", self.host))?;

        let mut program = Command::new(&self.command[0]);
        program.args(&self.command[1..]).envs(&entrance.environment);
        program.env("PATH", control::search_path(&entrance.programs));
        let status = run(program, is_shell, signals).unwrap_or_else(|error| {
            eprintln!("error: cannot run {}: {error}", self.command[0].display());
            ExitStatus::from_raw(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 } << 8)
        });
        // The run may have ended first.
        let _ = connection.ask(&Request::Leave { exit: status.into() });
        Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(0) as u8))
    }
}

/// Moves this process, and in the PID namespace's case its children.
fn enter(server: i32, entrance: &Entrance) -> Result<()> {
    let here = std::env::current_dir().context("cannot find the current folder")?;
    let shared = ["user", "pid"].map(|kind| (kind, format!("/proc/{server}/ns/{kind}")));
    let own = entrance.namespaces.iter().map(|(kind, number)| (&**kind, format!("/proc/{server}/fd/{number}")));
    let mut namespaces = Vec::new();
    for (kind, path) in shared.into_iter().chain(own) {
        let namespace = File::open(&path).with_context(|| path.clone())?;
        if namespace.metadata()?.ino() != fs::metadata(format!("/proc/self/ns/{kind}"))?.ino() {
            namespaces.push(namespace);
        }
    }
    namespaces.iter().try_for_each(|namespace| setns(namespace, CloneFlags::empty()))?;
    std::env::set_current_dir(&here).with_context(|| format!("it has no folder {}", here.display()))
}

fn run(mut program: Command, is_shell: bool, signals: SignalsInfo<WithRawSiginfo>) -> io::Result<ExitStatus> {
    let terminal = io::stdin();
    if !(is_shell && terminal.is_terminal() && tcgetpgrp(&terminal) == Ok(getpgrp())) {
        return attend(program.spawn()?, signals);
    }
    // A shell cannot control jobs from a process group whose leader is outside its PID namespace.
    let shell = program.process_group(0).spawn()?;
    let group = Pid::from_raw(shell.id() as i32);
    SigSet::from(Signal::SIGTTOU).thread_block()?;
    tcsetpgrp(&terminal, group)?;
    // It has stopped itself if it looked at the terminal first.
    kill(group, Signal::SIGCONT)?;
    let status = attend(shell, signals);
    // This fails if the terminal has closed.
    let _ = tcsetpgrp(&terminal, getpgrp());
    status
}

/// Waits for the child, and passes on the signals that it has not had from the terminal itself.
fn attend(mut child: Child, mut signals: SignalsInfo<WithRawSiginfo>) -> io::Result<ExitStatus> {
    // A PID namespace cannot end while it has a zombie, so the run would wait for as long as this was suspended.
    sys::leave_no_zombies()?;
    if let Ok(Some(status)) = child.try_wait() {
        return Ok(status);
    }
    loop {
        for info in signals.wait() {
            let signal = Signal::try_from(info.si_signo)?;
            if let Some(status) = sys::ending_in(&info) {
                return Ok(status);
            } else if signal != Signal::SIGCHLD && (info.si_code != SI_KERNEL || signal == Signal::SIGHUP) {
                // It may have ended just now.
                let _ = kill(Pid::from_raw(child.id() as i32), signal);
            }
        }
    }
}
