//! `caravan ctl`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand};
use console::{Alignment, measure_text_width, pad_str};
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::connection::Target;
use crate::scenario::Time;
use crate::testbed::control::{COMMAND_VARIABLE, HostState, LinkState, Reply, Request};

#[derive(Args)]
#[command(after_help = "It returns once the change is in force. Units are as in a scenario. Of several hosts, `all` \
                        stands for every one, and `h2..h9` for those from the one to the other.")]
pub(super) struct Ctl {
    #[command(flatten)]
    target: Target,
    #[command(subcommand)]
    order: Order,
}

#[derive(Subcommand)]
enum Order {
    /// List the links that are up
    Links(Listing),
    /// List the hosts, with their addresses, states and positions
    Hosts(Listing),
    /// Send a host to a position
    #[command(allow_negative_numbers = true)]
    Move(Move),
    /// Hold a link up, wherever its hosts are
    Up(Ends),
    /// Hold a link down
    Down(Ends),
    /// Hold a link so that only B hears A
    #[command(alias = "one_way")]
    OneWay(Ends),
    /// Leave a link to `mobility` and `links` again
    Release(Ends),
    /// Change some of a link's qualities
    Shape(Shape),
    /// Cut every link between two sides. The hosts that are not named make one more side
    Partition {
        /// Hosts with commas between them, such as a,b
        #[arg(required = true, value_name = "SIDE")]
        sides: Vec<String>,
    },
    /// End a partition
    Heal,
    /// Kill all of these hosts' processes
    Crash(Struck),
    /// Start their nodes and daemons again, after crashing those that are up
    Restart(Struck),
    /// Stop all their processes
    Pause(Struck),
    /// Let them go on
    Resume(Struck),
    /// Overwrite their ssME state
    Corrupt(Struck),
    /// Any entry of a scenario's `events` without its `at`, such as 'mobility: freeze'
    Event { yaml: String },
    /// End the run as Ctrl-C would, and wait until it has been checked
    Stop,
}

#[derive(Args)]
struct Listing {
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct Ends {
    a: String,
    b: String,
}

#[derive(Args)]
struct Struck {
    #[arg(required = true, value_name = "HOST")]
    hosts: Vec<String>,
}

#[skip_serializing_none]
#[derive(Args, Serialize)]
struct Move {
    host: String,
    #[arg(allow_hyphen_values = true)]
    x: String,
    #[arg(allow_hyphen_values = true)]
    y: String,
    z: Option<String>,
    /// Such as 1.5 or 50km/h [default: at once]
    #[arg(long)]
    speed: Option<String>,
}

#[derive(Args)]
struct Shape {
    #[command(flatten)]
    ends: Ends,
    #[command(flatten)]
    qualities: Qualities,
}

#[skip_serializing_none]
#[derive(Args, Serialize)]
#[group(required = true)]
struct Qualities {
    /// Such as 20ms
    #[arg(long)]
    delay: Option<String>,
    /// Such as 2ms
    #[arg(long)]
    jitter: Option<String>,
    /// Such as 5%
    #[arg(long)]
    loss: Option<String>,
    /// Such as 20mbit, or unlimited
    #[arg(long)]
    rate: Option<String>,
}

impl Ctl {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let request = self.order.request()?;
        let mut connection = self.target.connect()?;
        match (connection.ask(&request)?, self.order) {
            (Reply::State(state), Order::Links(listing)) => {
                listing.print(&state.links, ["a", "b", "ways", "delay", "jitter", "loss", "rate"], link_row)?
            }
            (Reply::State(state), Order::Hosts(listing)) => {
                listing.print(&state.hosts, ["host", "address", "status", "position"], host_row)?
            }
            (Reply::Stopping, _) => connection.await_close(),
            _ => {}
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Order {
    fn request(&self) -> Result<Request> {
        let event = match self {
            Self::Links(_) | Self::Hosts(_) => return Ok(Request::State {}),
            Self::Stop => return Ok(Request::Stop {}),
            Self::Move(to) => json!({ "move": to }),
            Self::Up(Ends { a, b }) => json!({ "up": [a, b] }),
            Self::Down(Ends { a, b }) => json!({ "down": [a, b] }),
            Self::OneWay(Ends { a, b }) => json!({ "one_way": [a, b] }),
            Self::Release(Ends { a, b }) => json!({ "release": [a, b] }),
            Self::Shape(Shape { ends: Ends { a, b }, qualities }) => {
                let mut link = json!(qualities);
                link["between"] = json!([a, b]);
                json!({ "shape": link })
            }
            Self::Partition { sides } => {
                let sides = sides.iter().map(|side| side.split(',').map(str::trim).collect::<Vec<_>>());
                json!({ "partition": sides.collect::<Vec<_>>() })
            }
            Self::Heal => json!({ "heal": "all" }),
            Self::Crash(Struck { hosts }) => json!({ "crash": hosts }),
            Self::Restart(Struck { hosts }) => json!({ "restart": hosts }),
            Self::Pause(Struck { hosts }) => json!({ "pause": hosts }),
            Self::Resume(Struck { hosts }) => json!({ "resume": hosts }),
            Self::Corrupt(Struck { hosts }) => json!({ "corrupt": hosts }),
            Self::Event { yaml } => serde_yaml::from_str(yaml).context("the event is not YAML")?,
        };
        let Value::Object(event) = event else { bail!("expected an event such as 'down: [a, b]'") };
        Ok(Request::Event { event, unsaved: std::env::var_os(COMMAND_VARIABLE).is_some() })
    }
}

impl Listing {
    fn print<T: Serialize, const N: usize>(
        &self,
        items: &[T],
        head: [&str; N],
        row: fn(&T) -> [String; N],
    ) -> Result<()> {
        super::print(|out| {
            if self.json {
                serde_json::to_writer(&mut *out, items)?;
                return writeln!(out);
            }
            table(out, &[head.map(str::to_owned)].into_iter().chain(items.iter().map(row)).collect::<Vec<_>>())
        })
    }
}

fn table<const N: usize>(out: &mut dyn Write, rows: &[[String; N]]) -> io::Result<()> {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells: Vec<_> =
            row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None)).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())
    })
}

fn link_row(link: &LinkState) -> [String; 7] {
    let [delay, jitter] =
        [link.delay_s, link.jitter_s].map(|seconds| Time(Duration::from_secs_f64(seconds)).to_string());
    let rate = link.rate_bps.map_or("unlimited".into(), |bits| format!("{}mbit", bits as f64 / 1e6));
    let ways = if link.one_way { "a to b" } else { "both" };
    [link.a.clone(), link.b.clone(), ways.into(), delay, jitter, format!("{}%", (link.loss * 1e6).round() / 1e4), rate]
}

fn host_row(host: &HostState) -> [String; 4] {
    let position = host.position.map_or("none".into(), |[x, y, z]| format!("{x:.1}, {y:.1}, {z:.1}"));
    [host.name.clone(), host.address.clone(), format!("{:?}", host.status).to_lowercase(), position]
}
