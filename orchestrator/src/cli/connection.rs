//! A client's end of a run's control socket.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use clap::Args;
use nix::sys::socket::{getsockopt, sockopt};

use crate::folder::Folder;
use crate::testbed::control::{self, Reply, Request};

#[derive(Args)]
pub(super) struct Target {
    /// The run's folder
    dir: PathBuf,
    /// Wait this long for the run to start, such as 10s
    #[arg(long, value_name = "TIME", value_parser = caravan_node::cli::parse_time, default_value = "0s")]
    wait: Duration,
}

pub(super) struct Connection(BufReader<UnixStream>);

impl Target {
    pub(super) fn connect(&self) -> Result<Connection> {
        let (since, dir, folder) = (Instant::now(), self.dir.display(), Folder::at(&self.dir));
        loop {
            match control::with_path(&self.dir, |path| UnixStream::connect(path)) {
                Ok(stream) => return Ok(Connection(BufReader::new(stream))),
                Err(error) if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
                    return Err(error).with_context(|| format!("cannot reach the run in {dir}"));
                }
                Err(_) if folder.summary().exists() => bail!("the run in {dir} has ended"),
                Err(_) if since.elapsed() < self.wait => std::thread::sleep(Duration::from_millis(10)),
                Err(_) => bail!("no run is going on in {dir}; if it is only just starting, add `--wait 10s`"),
            }
        }
    }
}

impl Connection {
    pub(super) fn ask(&mut self, request: &Request) -> Result<Reply> {
        let mut line = String::new();
        let sent = self.0.get_mut().write_all((serde_json::to_string(request)? + "\n").as_bytes());
        if !sent.and_then(|()| self.0.read_line(&mut line)).is_ok_and(|len| len > 0) {
            bail!("the run has ended, or is another user's");
        }
        match serde_json::from_str(&line).context("cannot read the run's reply")? {
            Reply::Error { reason } => bail!(reason),
            reply => Ok(reply),
        }
    }

    /// Returns when the orchestrator has exited.
    pub(super) fn await_close(mut self) {
        let _ = io::copy(&mut self.0, &mut io::sink());
    }

    /// The orchestrator's process, by its id in this PID namespace.
    pub(super) fn server(&self) -> Result<i32> {
        Ok(getsockopt(self.0.get_ref(), sockopt::PeerCredentials)?.pid())
    }
}
