//! The `caravan-node` command.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use clap::{ArgAction, Args, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::supervised::Supervised;
use crate::{lock, standalone, transactions};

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
    /// Make a folder for each host of a network, with its keys and its store
    Init(standalone::Init),
    /// Run one host of a network, until Ctrl-C or SIGTERM
    Run(standalone::Run),
    /// Run a command while this host has the network's lock, in the manner of flock(1)
    Lock(lock::Client),
    #[command(flatten)]
    Compacts(transactions::Command),
    /// What `lock` starts its command through
    #[command(hide = true)]
    Gate(lock::Gate),
    /// What a testbed runs its hosts with
    #[command(hide = true)]
    Supervised(Supervised),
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
    // Someone who starts a node by hand wants to see it find its neighbours.
    Logging { verbose: cli.logging.verbose.max(matches!(cli.command, Command::Run(_)).into()) }.start();
    let outcome = match cli.command {
        Command::Init(init) => init.execute().map(|()| ExitCode::SUCCESS),
        Command::Run(run) => run.execute().map(|()| ExitCode::SUCCESS),
        Command::Supervised(node) => node.execute().map(|()| ExitCode::SUCCESS),
        Command::Lock(client) => client.execute(),
        Command::Compacts(command) => command.execute(),
        Command::Gate(gate) => Ok(gate.execute()),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

/// A bare number is seconds.
pub fn parse_time(text: &str) -> Result<Duration, humantime::DurationError> {
    humantime::parse_duration(text).or_else(|error| humantime::parse_duration(&format!("{text}s")).map_err(|_| error))
}
