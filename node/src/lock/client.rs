//! `caravan-node lock`. It is what enforces the hold's limit, so that holds even if the node is dead or frozen.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getpgrp, tcgetpgrp, tcsetpgrp};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep, timeout};

use super::{Gate, Reply, Request};
use crate::cli::parse_time;
use crate::socket::{RETRY, SOCKET_VARIABLE, is_restarting, line};

#[derive(Args)]
pub(crate) struct Client {
    /// Give up after this long, such as 5 (seconds) or 500ms. Any absent host blocks the lock
    #[arg(short = 'w', long, value_name = "TIME", value_parser = parse_time)]
    timeout: Option<Duration>,
    /// The exit status on giving up
    #[arg(short = 'E', long, value_name = "N", default_value_t = 1)]
    conflict_exit_code: u8,
    /// The node's socket
    #[arg(long, value_name = "PATH", env = SOCKET_VARIABLE)]
    socket: PathBuf,
    /// The program and its arguments. Its exit status becomes this command's
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Client {
    #[tokio::main(flavor = "current_thread")]
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        // The command's orphans come here to be reaped. Until they are, they count as its group.
        nix::sys::prctl::set_child_subreaper(true)?;
        let (group, mut gate) = Gate::start(&self.command).context("cannot start the command")?;
        let Ok(granted) = timeout(self.timeout.unwrap_or(Duration::MAX), self.acquire(group)).await else {
            eprintln!(
                "caravan-node: no lock within {:?}; it needs every member to be up and in reach",
                self.timeout.unwrap_or_default()
            );
            return Ok(self.conflict_exit_code.into());
        };
        // The lock is given up when this closes, on return.
        let (_connection, limit) = granted?;

        let foreground = tcgetpgrp(io::stdin()) == Ok(getpgrp());
        if foreground {
            tcsetpgrp(io::stdin(), group)?;
        }
        let status = supervise(group, limit, || gate.write_all(&[1])).await;
        if foreground {
            // Taking the terminal back from the background would otherwise stop this process.
            SigSet::from(Signal::SIGTTOU).thread_block()?;
            tcsetpgrp(io::stdin(), getpgrp())?;
        }
        status
    }

    /// Asks until it has the lock, again whenever the node restarts, and returns how long it may keep it.
    async fn acquire(&self, group: Pid) -> Result<(UnixStream, Duration)> {
        loop {
            match self.ask(group).await {
                Ok((stream, Reply::Granted { limit_s })) => return Ok((stream, Duration::try_from_secs_f64(limit_s)?)),
                Ok((_, Reply::Error { reason })) => bail!("the node refused: {reason}"),
                Ok((_, other)) => bail!("the node answered out of turn: {other:?}"),
                Err(error) if is_restarting(&error) => sleep(RETRY).await,
                Err(error) => {
                    return Err(error).with_context(|| format!("cannot reach a node at {}", self.socket.display()));
                }
            }
        }
    }

    async fn ask(&self, group: Pid) -> io::Result<(UnixStream, Reply)> {
        let mut stream = UnixStream::connect(&self.socket).await?;
        stream.write_all(line(&Request::Lock { group: Some(group.as_raw()) }).as_bytes()).await?;
        let mut reply = String::new();
        BufReader::new(&mut stream).read_line(&mut reply).await?;
        Ok((stream, serde_json::from_str(&reply)?))
    }
}

/// Calls `start`, and returns the leader's status once the whole group is gone. Signals are passed on to it.
async fn supervise(group: Pid, limit: Duration, start: impl FnOnce() -> io::Result<()>) -> Result<ExitCode> {
    let mut children = signal(SignalKind::child())?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let (deadline, mut overstayed, mut status) = (Instant::now() + limit, false, None);
    start().context("cannot start the command")?;
    loop {
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(pid, code)) if pid == group => status = Some(code),
                Ok(WaitStatus::Signaled(pid, signal, _)) if pid == group => status = Some(128 + signal as i32),
                Ok(WaitStatus::StillAlive) | Err(_) => break,
                Ok(_) => {}
            }
        }
        if let Some(status) = status.filter(|_| killpg(group, None) == Err(Errno::ESRCH)) {
            return Ok(ExitCode::from(if overstayed { 128 + Signal::SIGKILL as u8 } else { status as u8 }));
        }
        let passed_on = tokio::select! {
            _ = children.recv() => continue,
            // Nothing announces the end of a process that is not a child.
            () = sleep(RETRY) => continue,
            _ = interrupt.recv() => Signal::SIGINT,
            _ = terminate.recv() => Signal::SIGTERM,
            () = tokio::time::sleep_until(deadline), if !overstayed => {
                eprintln!("caravan-node: the command held the lock for its limit of {limit:?}, and is killed");
                overstayed = true;
                Signal::SIGKILL
            }
        };
        // The group may have just ended.
        let _ = killpg(group, passed_on);
    }
}
