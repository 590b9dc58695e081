//! The `caravan-node` command.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use caravan_core::history::Journal;
use clap::{ArgAction, Args, Parser, Subcommand};
use ring::rand::SystemRandom;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::beacons::Beacons;
use crate::clock::Clock;
use crate::credentials::Credentials;
use crate::driver::Driver;
use crate::transport::Transport;
use crate::{Network, lock, tls};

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
    #[arg(long, value_name = "PATH", env = lock::SOCKET_VARIABLE)]
    socket: PathBuf,
    /// A new file for this life's history
    #[arg(long, value_name = "FILE")]
    history: PathBuf,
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
    let read = || anyhow::Ok(serde_json::from_slice::<Network>(&fs::read(&run.network)?)?);
    let network = Arc::new(read().with_context(|| format!("cannot read {}", run.network.display()))?);
    ensure!(network.is_consistent(), "{}: its hosts and members do not agree", run.network.display());
    let id = network.find(|host| host.name == run.host).with_context(|| format!("no host is named {}", run.host))?;

    let credentials = Credentials::load(&run.credentials, id)?;
    let key_log = run.key_log.map(|path| File::options().append(true).open(path)).transpose();
    let tls = tls::configure(&credentials, network.initial_rtt, key_log.context("cannot open the key log")?)?;
    let limit = network.protocols.members.contains(&id).then_some(network.hold_limit);
    let driver = Driver {
        lock: lock::Server::bind(&run.socket, limit)
            .with_context(|| format!("cannot listen on {}", run.socket.display()))?,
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
    Ok(driver.run(id, clock, u64::from_ne_bytes(seed.expose())).await?)
}

fn await_start() -> Result<Clock> {
    println!("ready");
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(Clock::from_epoch(line.trim().parse()?))
}
