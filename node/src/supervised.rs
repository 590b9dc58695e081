//! A node of a testbed. It prints a line when it is ready, and then reads the run's start from standard input, in
//! nanoseconds of the monotonic clock. It takes SIGUSR1 as a transient fault.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::de::DeserializeOwned;

use crate::Network;
use crate::clock::Clock;
use crate::life::{Life, Testbed};

#[derive(Args)]
pub(crate) struct Supervised {
    /// The network's description, in JSON
    network: PathBuf,
    /// Which of its hosts this is
    #[arg(long, value_name = "NAME")]
    host: String,
    /// The folder that holds this host's keys
    #[arg(long, value_name = "DIR")]
    credentials: PathBuf,
    /// Where to listen for applications. The lock's holder is noted beside it, for the next life
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,
    /// A new file for this life's history
    #[arg(long, value_name = "FILE")]
    history: PathBuf,
    /// The host's SQLite file, if it has a part in compacts. Only life 0 may create it
    #[arg(long, value_name = "FILE", default_value = "store.sqlite")]
    store: PathBuf,
    /// Requests about compacts, for the node to make itself at their times, in JSON
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// How many lives the host has had before this one
    #[arg(long, value_name = "N", default_value_t = 0)]
    life: u32,
    /// Append TLS secrets to this file, for a capture
    #[arg(long, value_name = "FILE")]
    key_log: Option<PathBuf>,
}

impl Supervised {
    pub(crate) fn execute(self) -> Result<()> {
        let Self { network: path, host, credentials, socket, history, store, script, life, key_log } = self;
        let network: Network = read_json(&path)?;
        ensure!(network.is_consistent(), "{}: its hosts and members do not agree", path.display());
        let id = network.find(|address| address.name == host).with_context(|| format!("no host is named {host}"))?;
        let script = script.as_deref().map_or(Ok(Vec::new()), read_json)?;
        let testbed = Some(Testbed { life, script, await_start });
        Life { network, id, credentials, socket, store, history: Some(history), key_log, testbed }.run()
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn await_start() -> Result<Clock> {
    println!("ready");
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(Clock::from_epoch(line.trim().parse().context("never told when the run starts")?))
}
