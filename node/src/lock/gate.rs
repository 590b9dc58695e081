//! Starts a command's process group before the lock is asked for, and lets the command run only once it is granted.
//!
//! The node therefore knows the group before anything in it can act, whenever the client may be killed.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use clap::Args;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::unistd::Pid;

#[derive(Args)]
pub(crate) struct Gate {
    /// A pipe, on which a byte says to go on
    pipe: i32,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Gate {
    /// Returns the new group, and the pipe. If that closes with nothing written, the command never runs.
    pub(super) fn start(command: &[OsString]) -> io::Result<(Pid, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        fcntl(&reader, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let mut gate = Command::new("/proc/self/exe");
        gate.arg0(crate::cli::NAME).args(["gate", &reader.as_raw_fd().to_string(), "--"]).args(command);
        Ok((Pid::from_raw(gate.process_group(0).spawn()?.id() as i32), writer))
    }

    pub(crate) fn execute(self) -> ExitCode {
        if File::open(format!("/proc/self/fd/{}", self.pipe)).and_then(|mut pipe| pipe.read_exact(&mut [0])).is_err() {
            return ExitCode::FAILURE;
        }
        // The command has no use for it, and takes no harm from it either.
        let _ = nix::unistd::close(self.pipe);
        let error = Command::new(&self.command[0]).args(&self.command[1..]).exec();
        eprintln!("error: cannot run {}: {error}", self.command[0].display());
        // As a shell would.
        ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
    }
}
