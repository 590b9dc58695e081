//! `caravan-node tx`, and the other commands about compacts. Each makes one request, and prints the replies.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use caravan_promotion::Op;
use caravan_promotion::api::{Reply, Request};
use clap::{Args, Subcommand, ValueEnum};
use ring::rand::SystemRandom;

use crate::cli::parse_time;
use crate::socket::{RETRY, SOCKET_VARIABLE, is_restarting, line};

/// How long a node may be down before a command gives up on it.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a transaction, such as: tx 'add stock -3' 'append bills sold three'
    #[command(after_help = "Exit status: 0 committed, finally or tentatively; 1 refused, or to be redone; 2 an error.")]
    Tx {
        /// Repeating an id repeats its first outcome, and nothing else [default: a random one]
        #[arg(long)]
        id: Option<String>,
        /// Wait this long for the server, even offline [default: 10s, and only while a station is in reach]
        #[arg(short, long, value_name = "TIME", value_parser = parse_time)]
        wait: Option<Duration>,
        /// If it is tentative, stay until it is confirmed or to be redone
        #[arg(long)]
        settle: bool,
        /// Each in quotes: read ITEM, expect ITEM VALUE, set ITEM VALUE, add ITEM NUMBER, append ITEM TEXT, or
        /// request ITEM [read|write|UNITS]
        #[arg(required = true, allow_negative_numbers = true)]
        ops: Vec<Op>,
        #[command(flatten)]
        node: Node,
    },
    /// List this host's compacts
    Inquire(Node),
    /// Keep a compact ready for working offline
    Hoard {
        item: String,
        /// read, write, or a number of units
        need: Option<String>,
        #[command(flatten)]
        node: Node,
    },
    /// Give a compact back to the server, and stop hoarding it
    Return {
        item: String,
        #[command(flatten)]
        node: Node,
    },
    /// Switch this host's radio on or off
    Radio {
        state: Switch,
        #[command(flatten)]
        node: Node,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Switch {
    On,
    Off,
}

#[derive(Args)]
pub(crate) struct Node {
    /// The node's socket
    #[arg(long, value_name = "PATH", env = SOCKET_VARIABLE)]
    socket: PathBuf,
}

impl Command {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        match self {
            Self::Tx { id, wait, settle, ops, node } => {
                let id = id.map_or_else(random_id, Ok)?;
                let request = Request::Tx { id: id.clone(), ops, wait_s: wait.map(|wait| wait.as_secs_f64()) };
                node.ask(&request, settle).with_context(|| format!("transaction {id}"))
            }
            Self::Inquire(node) => node.ask(&Request::Inquire {}, false),
            Self::Hoard { item, need, node } => node.ask(&Request::Hoard { item, need }, false),
            Self::Return { item, node } => node.ask(&Request::Return { item }, false),
            Self::Radio { state, node } => node.ask(&Request::Radio { on: state == Switch::On }, false),
        }
    }
}

fn random_id() -> Result<String> {
    let random = ring::rand::generate::<[u8; 8]>(&SystemRandom::new());
    Ok(hex::encode(random.map_err(|_| anyhow!("the system gave no random numbers"))?.expose()))
}

impl Node {
    /// Asks again whenever the node restarts, which every request allows.
    fn ask(&self, request: &Request, settle: bool) -> Result<ExitCode> {
        let (mut printed, mut last_seen) = (Vec::new(), Instant::now());
        let last = loop {
            let outcome = UnixStream::connect(&self.socket).and_then(|stream| {
                let outcome = converse(stream, request, settle, &mut printed);
                last_seen = Instant::now();
                outcome
            });
            match outcome {
                Err(error) if is_restarting(&error) && last_seen.elapsed() < PATIENCE => std::thread::sleep(RETRY),
                outcome => {
                    break outcome.with_context(|| format!("no answer from a node at {}", self.socket.display()))?;
                }
            }
        };
        match last {
            Reply::Error { reason, .. } => bail!(reason),
            Reply::Refused { .. } | Reply::Redo { .. } => Ok(ExitCode::FAILURE),
            _ => Ok(ExitCode::SUCCESS),
        }
    }
}

/// Returns the last reply. Outcomes go to standard output, each once, and news of waiting to standard error.
fn converse(mut stream: UnixStream, request: &Request, settle: bool, printed: &mut Vec<Reply>) -> io::Result<Reply> {
    stream.write_all(line(request).as_bytes())?;
    for text in BufReader::new(stream).lines() {
        let reply = serde_json::from_str(&text?)?;
        match &reply {
            Reply::Waiting { reason, .. } => eprintln!("waiting: {reason}"),
            Reply::Error { .. } => {}
            _ if printed.contains(&reply) => {}
            // The exit status says enough to someone who has stopped reading.
            _ => drop(io::stdout().write_all(line(&reply).as_bytes())),
        }
        match reply {
            Reply::Waiting { .. } => {}
            Reply::Tentative { .. } if settle => printed.push(reply),
            _ => return Ok(reply),
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}
