//! `caravan sweep`.

use std::io::IsTerminal;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use crate::check::Verdict;
use crate::mobility::trace::Format;
use crate::report::row;
use crate::scenario::{Driver, Grid};
use crate::sweep::{self, Job, Keep, Results, Runner, Shard, Store};
use crate::{folder, text};

/// With more cells than this, the tables are only on the page.
const MOST_ROWS: usize = 60;
const MOST_DOUBTFUL: usize = 3;
/// Where there is no terminal, as under Slurm, progress is a line this often.
const LOG_EVERY: Duration = Duration::from_secs(30);

#[derive(Args)]
pub(super) struct Sweep {
    /// A sweep in YAML; or a scenario, for the options to vary
    file: PathBuf,
    /// Take FILE for a trace in this format, and run ssME on it
    #[arg(long)]
    format: Option<Format>,
    /// Try each of these values, such as radio.loss=0%,5%,20%; may be repeated
    #[arg(long, value_name = "KEY.PATH=ONE,OTHER")]
    vary: Vec<String>,
    /// Change one value in every run; may be repeated
    #[arg(long, value_name = "KEY.PATH=VALUE")]
    set: Vec<String>,
    /// Run each combination with the seeds from 0 to N - 1 [default: 10]
    #[arg(long, value_name = "N")]
    seeds: Option<NonZeroU64>,
    /// Virtual time, or real namespaces [default: sim]
    #[arg(long)]
    driver: Option<Driver>,
    /// Plot this column of the table, or a quotient such as compacts.messages/compacts.commits; may be repeated
    #[arg(long, value_name = "FIGURE")]
    plot: Vec<String>,
    /// The folder for the results. Runs that it has already are not done again [default: runs/NAME-sweep]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many simulations run at once. Real runs always go one at a time [default: one for each processor]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Which runs' whole folders stay [default: none for sim, which a seed repeats; doubtful for run]
    #[arg(long)]
    keep: Option<Keep>,
    /// Do only the I-th of N equal parts, counted from 1, and leave the table to --merge
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Run nothing, and write the table and the page from the results that there are
    #[arg(long, conflicts_with_all = ["shard", "jobs", "keep"])]
    merge: bool,
}

impl Sweep {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let sweep = sweep::Sweep::new(self.grid()?)?;
        let name = format!("{}-sweep", self.file.file_stem().unwrap_or_default().display());
        let out = self.out.clone().unwrap_or_else(|| Path::new("runs").join(name));
        let (mut store, shard) = (Store::open(out, &sweep, self.merge)?, self.shard.unwrap_or(Shard::WHOLE));
        let failures = if self.merge { Vec::new() } else { self.run(&sweep, &mut store, shard)? };
        if let Some((job, cause)) = failures.first() {
            eprintln!("error: {} had no verdict; first, {cause}", text::count(failures.len(), "run"));
            eprintln!("  {}", sweep.command(*job));
        }

        let results = Results::gather(&sweep, &mut store, sweep.jobs(shard))?;
        ensure!(!self.merge || !results.runs.is_empty(), "{} has no results of this sweep", store.path().display());
        self.announce(&sweep, &results, &store, !self.merge && failures.is_empty())?;
        let verdicts = results.runs.iter().map(|(_, outcome)| outcome.verdict);
        let worst = verdicts.chain((results.missing > 0).then_some(Verdict::Unknown)).max();
        Ok(if failures.is_empty() { super::status(worst.unwrap_or(Verdict::Pass)) } else { super::REFUSED.into() })
    }

    fn grid(&self) -> Result<Grid> {
        let mut grid = if self.format.is_some() { Grid::of(&self.file, self.format) } else { Grid::load(&self.file)? };
        grid.amend(&self.set, &self.vary)?;
        (grid.seeds, grid.driver) = (self.seeds.map_or(grid.seeds, u64::from), self.driver.unwrap_or(grid.driver));
        if !self.plot.is_empty() {
            grid.plots.clone_from(&self.plot);
        }
        Ok(grid)
    }

    fn run(&self, sweep: &sweep::Sweep, store: &mut Store<'_>, shard: Shard) -> Result<Vec<(Job, String)>> {
        let (mut jobs, mut done) = (Vec::new(), 0);
        for job in sweep.jobs(shard) {
            let lacks_folder = self.keep == Some(Keep::All) && !store.run_folder(job).exists();
            if store.get(job)?.is_some() && !lacks_folder { done += 1 } else { jobs.push(job) }
        }
        if done > 0 {
            eprintln!(
                "note: {} has {done} of the {} already",
                store.path().display(),
                text::count(done + jobs.len(), "run")
            );
        }
        let (at_once, keep) = match sweep.grid.driver {
            Driver::Sim => (self.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from), Keep::None),
            // Two would wait for each other on the kernel's one lock for changes to networks.
            Driver::Run => (1, Keep::Doubtful),
        };

        let style = ProgressStyle::with_template("sweep {bar:30} {msg}").expect("a valid template");
        let bar = ProgressBar::new(jobs.len() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        let (began, mut logged) = (Instant::now(), Instant::now());
        let runner = Runner { sweep, store, shard, at_once, keep: self.keep.unwrap_or(keep) };
        Ok(runner.run(&jobs, |progress| {
            let left = began.elapsed().mul_f64((jobs.len() - progress.done) as f64 / progress.done.max(1) as f64);
            let outlook = match progress.done {
                _ if progress.is_held => ", waiting for another sweep's real run".to_owned(),
                0 => String::new(),
                _ => format!(", about {} to go", HumanDuration(left)),
            };
            let message = format!("{} of {}{outlook}", progress.done, text::count(jobs.len(), "run"));
            if !std::io::stderr().is_terminal() && logged.elapsed() > LOG_EVERY {
                eprintln!("{message}");
                logged = Instant::now();
            }
            bar.set_position(progress.done as u64);
            bar.set_message(message);
        })?)
    }

    fn announce(
        &self,
        sweep: &sweep::Sweep,
        results: &Results<'_>,
        store: &Store<'_>,
        is_resumable: bool,
    ) -> Result<()> {
        let mut lines = Vec::new();
        if self.shard.is_none() && !results.runs.is_empty() {
            let ((tallies, notes), [table, page]) =
                (results.tallies(), ["results.csv", "sweep.html"].map(|name| store.path().join(name)));
            folder::replace(&table, &results.csv())?;
            folder::replace(&page, &sweep::draw(results, &tallies))?;
            notes.iter().for_each(|note| eprintln!("note: {note}"));
            lines.extend(tallies.iter().filter(|tally| tally.len() <= MOST_ROWS).map(ToString::to_string));
            lines.extend([row("table", table.display()), row("plots", page.display())]);
        }
        let rest = if results.missing > 0 && is_resumable { "; the same command does the rest" } else { "" };
        lines.push(row("verdicts", results.verdicts() + rest));
        for (job, reason) in results.doubtful().take(MOST_DOUBTFUL) {
            let kept = Some(store.run_folder(job)).filter(|folder| folder.exists());
            let show = kept.map(|folder| format!("caravan report {}", text::quoted(&folder.display().to_string())));
            lines.push(format!("  {reason}\n    {}", show.unwrap_or_else(|| sweep.command(job))));
        }
        super::print(|out| lines.iter().try_for_each(|line| writeln!(out, "{line}")))
    }
}
