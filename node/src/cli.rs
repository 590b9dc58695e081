//! The `caravan-node` command.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use caravan_core::Compacts;
use caravan_core::history::Journal;
use clap::{ArgAction, Args, Parser, Subcommand};
use ring::rand::SystemRandom;
use serde::de::DeserializeOwned;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::beacons::Beacons;
use crate::clock::Clock;
use crate::credentials::Credentials;
use crate::driver::Driver;
use crate::socket::Socket;
use crate::store::{Disk, Store};
use crate::transport::Transport;
use crate::{Network, SOCKET_VARIABLE, lock, tls, transactions};

/// The name under which the `caravan` binary acts as this command.
pub const NAME: &str = "caravan-node";

/// What runs on one host of a Caravan network.
#[derive(Parser)]
#[command(name = NAME, version)]
struct Cli {
    #[command(flatten)]
    logging: Logging,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the protocols until SIGTERM
    Run(Run),
    /// Run a command while this host has the network's lock, in the manner of flock(1)
    Lock(lock::Client),
    #[command(flatten)]
    Compacts(transactions::Command),
    /// What `lock` starts its command through
    #[command(hide = true)]
    Gate(lock::Gate),
}

#[derive(Args)]
struct Run {
    /// The network's description, in JSON
    network: PathBuf,
    /// Which of its hosts this is
    #[arg(long, value_name = "NAME")]
    host: String,
    /// The folder that holds this host's keys
    #[arg(long, value_name = "DIR")]
    credentials: PathBuf,
    /// Where to listen for applications. The lock's holder is noted beside it, for the next life
    #[arg(long, value_name = "PATH", env = SOCKET_VARIABLE)]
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
    /// For a testbed: print a line when ready, then read the run's start, in nanoseconds of the monotonic clock, from
    /// standard input; and take SIGUSR1 as a transient fault
    #[arg(long)]
    supervised: bool,
}

/// How much to log, for both of Caravan's commands.
#[derive(Args, Clone, Copy, Debug)]
pub struct Logging {
    /// Log more: -v for neighbours, -vv for every token. RUST_LOG, if set, decides instead
    #[arg(short, long, action = ArgAction::Count, global = true)]
    verbose: u8,
}

impl Logging {
    /// The filter in force, as a value for `RUST_LOG`.
    pub fn filter(self) -> String {
        let level = ["warn", "info", "debug", "trace"][usize::from(self.verbose.min(3))];
        std::env::var(EnvFilter::DEFAULT_ENV).unwrap_or_else(|_| format!("error,caravan={level}"))
    }

    pub fn start(self) {
        let logger = tracing_subscriber::fmt().with_env_filter(EnvFilter::new(self.filter()));
        logger.with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).init();
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.logging.start();
    let outcome = match cli.command {
        Command::Run(arguments) => run(arguments).map(|()| ExitCode::SUCCESS),
        Command::Lock(client) => client.execute(),
        Command::Compacts(command) => command.execute(),
        Command::Gate(gate) => Ok(gate.execute()),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

#[tokio::main(flavor = "current_thread")]
async fn run(run: Run) -> Result<()> {
    let stop = signal(SignalKind::terminate())?;
    let network: Arc<Network> = Arc::new(read_json(&run.network)?);
    ensure!(network.is_consistent(), "{}: its hosts and members do not agree", run.network.display());
    let id = network.find(|host| host.name == run.host).with_context(|| format!("no host is named {}", run.host))?;

    let credentials = Credentials::load(&run.credentials, id)?;
    let key_log = run.key_log.map(|path| File::options().append(true).open(path)).transpose();
    let tls = tls::configure(&credentials, network.initial_rtt, key_log.context("cannot open the key log")?)?;
    let is_member = network.protocols.ssme.as_ref().is_some_and(|ssme| ssme.members.contains(&id));
    let compacts = network.compacts.clone().filter(|config| config.includes(&run.host));
    let open = |config: &caravan_promotion::Config| Store::open(&run.store, run.life == 0, config.server == run.host);
    let (store, stored) = compacts.as_ref().map(open).transpose()?.unzip();
    let script: Vec<_> = run.script.as_deref().map_or(Ok(Vec::new()), read_json)?;
    let names = network.hosts.iter().map(|host| host.name.clone()).collect();
    let driver = Driver {
        socket: Socket::bind(&run.socket).with_context(|| format!("cannot listen on {}", run.socket.display()))?,
        lock: lock::Server::recover(&run.socket, is_member.then_some(network.hold_limit))?,
        disk: store.map(Disk::new),
        stop,
        corrupt: run.supervised.then(|| signal(SignalKind::user_defined1())).transpose()?,
        transport: Transport::bind(network.clone(), id, tls).context("cannot open the QUIC port")?,
        beacons: Beacons::bind(network.beacons, credentials.beacon_key).await.context("cannot open the beacon port")?,
        journal: Journal::of_host(&run.host, run.life),
        history: File::create_new(&run.history).with_context(|| format!("cannot create {}", run.history.display()))?,
        network,
    };
    let seed = ring::rand::generate(&SystemRandom::new()).map_err(|_| anyhow!("the system gave no random numbers"))?;

    let clock = if run.supervised { await_start().context("never told when the run starts")? } else { Clock::start() };
    let seed = u64::from_ne_bytes(seed.expose());
    let recover = |(config, stored)| Compacts::recover((id, names), Arc::new(config), &stored, clock.now(), seed);
    let compacts = compacts.zip(stored).map(recover).transpose();
    let compacts = compacts.with_context(|| format!("{} is damaged", run.store.display()))?;
    let since = if run.life == 0 { Duration::ZERO } else { clock.now() };
    // As a task: tokio polls the kernel once more each time that it goes back to the main future.
    tokio::spawn(driver.run(id, compacts.map(|compacts| compacts.with_script(script.into(), since)), clock, seed))
        .await?
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// A bare number is seconds.
pub fn parse_time(text: &str) -> Result<Duration, humantime::DurationError> {
    humantime::parse_duration(text).or_else(|error| humantime::parse_duration(&format!("{text}s")).map_err(|_| error))
}

fn await_start() -> Result<Clock> {
    println!("ready");
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(Clock::from_epoch(line.trim().parse()?))
}
