//! The `caravan` command.

mod connection;
mod ctl;
mod doctor;
mod exec;
mod init;
mod input;
mod localize;
mod plan;
mod run;
mod sim;
mod sweep;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use caravan_node::cli::Logging;
use clap::{Args, CommandFactory, Parser, Subcommand};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use input::Input;

use crate::capture;
use crate::check::{self, Summary, Verdict};
use crate::folder::Folder;
use crate::report::{self, Report};
use crate::scenario::{self, Scenario};

/// Bad input, or this machine cannot run it.
const REFUSED: u8 = 2;

/// A testbed for mobile ad hoc networks.
#[derive(Parser)]
#[command(name = "caravan", version)]
#[command(after_help = "Exit status: 0 pass, 1 fail, 2 bad input or this machine cannot run it, 3 unknown.")]
struct Cli {
    #[command(flatten)]
    logging: Logging,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a commented scenario to start from
    Init(init::Init),
    /// Run a scenario on network namespaces, then check it
    Run(run::Run),
    /// Run a program, or a shell, on a host of a run that is going on
    Exec(exec::Exec),
    /// Change or look at a run that is going on
    Ctl(ctl::Ctl),
    /// Run the same protocols on virtual time, with no privileges, then check them
    Sim(sim::Sim),
    /// Run a scenario for every combination of some settings and seeds, and tabulate and plot the results
    Sweep(sweep::Sweep),
    /// Describe a scenario's timeline, and start nothing
    Plan(plan::Plan),
    /// Judge a run folder again
    Check {
        /// The folder that a run left
        dir: PathBuf,
    },
    /// Draw a run folder's report.html again
    Report {
        /// The folder that a run left
        dir: PathBuf,
    },
    /// Decide whether a box is inside some constraints, or find a good one, and print each host's local rule
    Localize(localize::Localize),
    /// Say what this machine can run, and how to get the rest
    Doctor,
    /// Print the Wireshark dissector
    Dissector,
    /// Print the JSON Schema of scenarios, for editors
    Schema,
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
struct Output {
    /// A new or empty folder for the results [default: runs/NAME-TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Leave out report.html, which `caravan report` can draw later
    #[arg(long)]
    no_report: bool,
}

impl Output {
    fn require_vacant(&self) -> Result<()> {
        Ok(self.out.iter().try_for_each(|out| Folder::at(out).require_vacant())?)
    }

    fn begin(&self, input: &Input, scenario: &Scenario) -> Result<Folder> {
        let folder = self.out.as_ref().map_or_else(|| Folder::fresh(&input.file), |out| Ok(Folder::at(out)))?;
        folder.begin(scenario)?;
        Ok(folder)
    }

    fn conclude(&self, folder: &Folder, bar: ProgressBar) -> Result<ExitCode> {
        bar.set_message("checking");
        let summary = check::check(folder)?;
        summary.save(folder)?;
        bar.set_message("drawing");
        let drawn = if self.no_report { Ok(()) } else { report::draw(folder, &summary) };
        drop(bar);
        // The verdict stands without its picture.
        drawn.unwrap_or_else(|error| eprintln!("note: the report was not saved: {error}"));
        announce(&summary, folder)
    }
}

pub fn main() -> ExitCode {
    let asked = Instant::now();
    let cli = Cli::parse();
    cli.logging.start();
    let outcome = match cli.command {
        Command::Init(init) => init.execute(),
        Command::Run(run) => run.execute(asked, cli.logging),
        Command::Exec(exec) => exec.execute(),
        Command::Ctl(ctl) => ctl.execute(),
        Command::Sim(sim) => sim.execute(),
        Command::Sweep(sweep) => sweep.execute(),
        Command::Plan(plan) => plan.execute(),
        Command::Check { dir } => check_again(&Folder::at(dir)),
        Command::Report { dir } => draw_again(&Folder::at(dir)),
        Command::Localize(localize) => localize.execute(),
        Command::Doctor => doctor::execute(),
        Command::Dissector => hand_out(capture::DISSECTOR.as_bytes()),
        Command::Schema => hand_out(scenario::schema().as_bytes()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "caravan", &mut script);
            hand_out(&script)
        }
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(REFUSED)
    })
}

/// Drawn only on a terminal, and gone when it is dropped.
fn progress_bar(duration: Duration) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {msg}").expect("a valid template");
    ProgressBar::new(duration.as_millis() as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

fn draw_again(folder: &Folder) -> Result<ExitCode> {
    report::draw(folder, &check::check(folder)?)?;
    hand_out(format!("{}\n", folder.report().display()).as_bytes())
}

fn check_again(folder: &Folder) -> Result<ExitCode> {
    let summary = check::check(folder)?;
    // An archived folder may be read-only, and can be judged all the same.
    if let Err(error) = summary.save(folder) {
        eprintln!("note: the summary was not saved: {error}");
    }
    announce(&summary, folder)
}

fn announce(summary: &Summary, folder: &Folder) -> Result<ExitCode> {
    print(|out| write!(out, "{}", Report { summary, folder }))?;
    Ok(status(summary.verdict))
}

fn status(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Pass => 0,
        Verdict::Fail => 1,
        Verdict::Unknown => 3,
    })
}

fn hand_out(bytes: &[u8]) -> Result<ExitCode> {
    print(|out| out.write_all(bytes)).map(|()| ExitCode::SUCCESS)
}

/// Writes to standard output. A reader that has seen enough, as `head` does, is no error.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}
