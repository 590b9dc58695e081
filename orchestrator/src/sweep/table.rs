//! A sweep's results: a row for each run, and for each figure a row for each cell.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use console::{Alignment, measure_text_width, pad_str, style};
use serde_json::Value;

use super::statistics::{Estimate, rounded};
use super::{Error, Job, Outcome, Store, Sweep};
use crate::check::Verdict;
use crate::text;

/// The share of runs that pass.
const PASSES: &str = "pass";
/// What is plotted if the sweep does not say, as far as its runs have it.
const USUAL: [&str; 7] = [
    "ssme.hops_per_phase",
    "ssme.longest_wait_s",
    "compacts.oracle_share",
    "compacts.local_commits / compacts.attempts",
    "compacts.messages / compacts.commits",
    "links.lateness_ms.p99",
    PASSES,
];

pub(crate) struct Results<'a> {
    pub(super) sweep: &'a Sweep,
    /// By cell and then by seed.
    pub(crate) runs: Vec<(Job, Outcome)>,
    pub(crate) missing: usize,
}

/// One figure, over the seeds of each cell.
pub(crate) struct Tally<'a> {
    pub(super) sweep: &'a Sweep,
    pub(super) name: &'a str,
    pub(super) cells: Vec<Option<Estimate>>,
    /// For a quotient, the totals' own.
    totals: Vec<Option<f64>>,
    pub(super) is_share: bool,
}

impl<'a> Results<'a> {
    pub(crate) fn gather(
        sweep: &'a Sweep,
        store: &mut Store<'_>,
        jobs: impl Iterator<Item = Job>,
    ) -> Result<Self, Error> {
        let mut results = Self { sweep, runs: Vec::new(), missing: 0 };
        for job in jobs {
            match store.get(job)? {
                Some(outcome) => results.runs.push((job, outcome)),
                None => results.missing += 1,
            }
        }
        results.runs.sort_by_key(|(job, _)| (job.cell, job.seed));
        Ok(results)
    }

    /// "12 runs: 10 pass, 2 fail".
    pub(crate) fn verdicts(&self) -> String {
        let with = |verdict| self.runs.iter().filter(|(_, outcome)| outcome.verdict == verdict).count();
        let counts = [Verdict::Pass, Verdict::Unknown, Verdict::Fail].map(|verdict| (with(verdict), verdict.name()));
        let counts = counts.into_iter().chain([(self.missing, "not done")]).filter(|&(count, _)| count > 0);
        let total = text::count(self.runs.len() + self.missing, "run");
        let counts = text::list(counts.map(|(count, what)| format!("{count} {what}")));
        if counts.is_empty() { total } else { format!("{total}: {counts}") }
    }

    /// The runs that do not pass, the worst first, each with its first finding.
    pub(crate) fn doubtful(&self) -> impl Iterator<Item = (Job, String)> {
        let with = |verdict| self.runs.iter().filter(move |(_, outcome)| outcome.verdict == verdict);
        with(Verdict::Fail).chain(with(Verdict::Unknown)).filter_map(|(job, outcome)| {
            let first = outcome.findings.first()?;
            Some((*job, format!("{}, {}: {}", first.check, outcome.verdict.name(), first.reason)))
        })
    }

    /// Nothing in it depends on when or where a simulation ran.
    pub(crate) fn csv(&self) -> String {
        let factors = Vec::from_iter(self.sweep.grid.factors.iter().map(|factor| factor.name.as_str()));
        let figures = Vec::from_iter(self.figures().into_iter().filter(|name| !factors.contains(name)));
        let header = factors.iter().chain(&["seed", "verdict", "findings"]).chain(&figures).map(|name| inert(name));
        let rows = self.runs.iter().map(|(job, outcome)| {
            let checks = BTreeSet::from_iter(outcome.findings.iter().map(|finding| finding.check.as_str()));
            let own = [job.seed.to_string(), outcome.verdict.name().to_owned(), Vec::from_iter(checks).join(" ")];
            let figures =
                figures.iter().map(|&name| outcome.figures.get(name).map(Value::to_string).unwrap_or_default());
            self.sweep.cells[job.cell].labels.iter().map(|label| inert(label)).chain(own).chain(figures).collect()
        });
        let mut writer = csv::Writer::from_writer(Vec::new());
        let mut all = [Vec::from_iter(header)].into_iter().chain(rows);
        all.try_for_each(|row| writer.write_record(row)).expect("the rows are all as long, and go to memory");
        String::from_utf8(writer.into_inner().expect("it is in memory")).expect("it is made of text")
    }

    /// Also returns a note on each figure that was asked for, and that no run has.
    pub(crate) fn tallies(&self) -> (Vec<Tally<'a>>, Vec<String>) {
        let (plots, known) = (&self.sweep.grid.plots, self.figures());
        let names = if plots.is_empty() { USUAL.to_vec() } else { plots.iter().map(String::as_str).collect() };
        let is_worth_showing = |tally: &Tally<'_>| {
            tally.cells.iter().flatten().any(|cell| !plots.is_empty() || tally.is_share || cell.most != 0.0)
        };
        let (shown, empty): (Vec<_>, Vec<_>) =
            names.into_iter().map(|name| self.tally(name)).partition(is_worth_showing);
        let note = |tally: &Tally<'_>| match tally
            .name
            .splitn(2, '/')
            .map(str::trim)
            .find(|&name| name != PASSES && !known.contains(name))
        {
            Some(name) => format!("no run has a figure `{name}` to plot{}", text::suggest(name, known.iter().copied())),
            None => format!("`{}` is not plotted, since no run has a divisor other than 0", tally.name),
        };
        (shown, empty.iter().filter(|_| !plots.is_empty()).map(note).collect())
    }

    fn figures(&self) -> BTreeSet<&str> {
        self.runs.iter().flat_map(|(_, outcome)| outcome.figures.keys().map(String::as_str)).collect()
    }

    fn tally(&self, name: &'a str) -> Tally<'a> {
        let (above, below) = name.split_once('/').map_or((name, None), |(above, below)| (above, Some(below)));
        let figure = |outcome: &Outcome, name: &str| match name.trim() {
            PASSES => Some(Value::Bool(outcome.verdict == Verdict::Pass)),
            name => outcome.figures.get(name).cloned(),
        };
        let is_truth = |(_, outcome): &(Job, Outcome)| figure(outcome, above).is_some_and(|value| value.is_boolean());
        let is_share = below.is_none() && self.runs.iter().any(is_truth);
        let number =
            |outcome, name| figure(outcome, name).and_then(|value| value.as_f64().or(value.as_bool().map(f64::from)));

        let mut pairs = vec![Vec::new(); self.sweep.cells.len()];
        for (job, outcome) in &self.runs {
            pairs[job.cell].extend(number(outcome, above).zip(below.map_or(Some(1.0), |below| number(outcome, below))));
        }
        let estimate = |pairs: &Vec<(f64, f64)>| {
            Estimate::of(
                pairs.iter().map(|(above, below)| above / below).filter(|one| one.is_finite()).collect(),
                is_share,
            )
        };
        let total = |pairs: &Vec<(f64, f64)>| {
            below.map(|_| pairs.iter().map(|pair| pair.0).sum::<f64>() / pairs.iter().map(|pair| pair.1).sum::<f64>())
        };
        Tally {
            sweep: self.sweep,
            name,
            cells: pairs.iter().map(estimate).collect(),
            totals: pairs.iter().map(total).collect(),
            is_share,
        }
    }
}

impl Tally<'_> {
    /// The first is the heading.
    pub(super) fn rows(&self) -> Vec<Vec<String>> {
        let factors = self.sweep.grid.factors.iter().map(|factor| factor.name.as_str());
        let heading = factors.chain(["runs", "mean", "95% interval", "median", "most", "in all"]).map(str::to_owned);
        let rows = self.sweep.cells.iter().zip(&self.cells).zip(&self.totals).map(|((cell, estimate), quotient)| {
            let numbers = estimate.map(|Estimate { runs, mean, interval, median, most, total }| {
                let interval = interval.map(|ends| ends.map(rounded).join(" to ")).unwrap_or_default();
                [
                    runs.to_string(),
                    rounded(mean),
                    interval,
                    rounded(median),
                    rounded(most),
                    rounded(quotient.unwrap_or(total)),
                ]
            });
            let none = || ["0", "", "", "", "", ""].map(str::to_owned);
            cell.labels.iter().cloned().chain(numbers.unwrap_or_else(none)).collect()
        });
        [heading.collect()].into_iter().chain(rows).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.cells.len()
    }
}

impl Display for Tally<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let rows = self.rows();
        let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
        let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
        writeln!(f, "{}", style(self.name).bold())?;
        for row in &rows {
            let cells = row.iter().zip(&widths).map(|(text, &width)| pad_str(text, width, Alignment::Right, None));
            writeln!(f, "  {}", Vec::from_iter(cells).join("  ").trim_end())?;
        }
        Ok(())
    }
}

/// Text that a spreadsheet would take for a formula gets an apostrophe.
fn inert(text: &str) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !text.parse().is_ok_and(f64::is_finite);
    format!("{}{text}", if is_formula { "'" } else { "" })
}
