//! sweep.html: a plot and a table for each figure.

use askama::Template;

use super::chart::charts;
use super::{Results, Tally};
use crate::scenario::{Factor, Grid};

/// The properties of page.css. Past these, the lines' dashes tell them apart.
const HUES: [&str; 6] = ["blue", "orange", "green", "purple", "red", "sky"];
const MOST_DOUBTFUL: usize = 50;

#[derive(Template)]
#[template(path = "sweep.html")]
struct Page<'a> {
    title: String,
    grid: &'a Grid,
    results: &'a Results<'a>,
    tallies: &'a [Tally<'a>],
    across: Option<&'a Factor>,
    lines: Option<&'a Factor>,
    /// For some of the runs that do not pass: the command, and the first finding.
    doubtful: Vec<(String, String)>,
}

pub(crate) fn draw(results: &Results<'_>, tallies: &[Tally<'_>]) -> String {
    let grid = &results.sweep.grid;
    let (mut factors, doubtful) = (grid.factors.iter().rev(), results.doubtful().take(MOST_DOUBTFUL));
    let doubtful = doubtful.map(|(job, reason)| (results.sweep.command(job), reason)).collect();
    let title = grid.title.clone().unwrap_or_else(|| format!("A sweep of {}", grid.scenario.display()));
    let page = Page { title, grid, results, tallies, across: factors.next(), lines: factors.next(), doubtful };
    page.render().expect("the template only formats text")
}

fn line_style(line: usize) -> String {
    format!("--hue: var(--{}); --dashes: {}", HUES[line % HUES.len()], 3 * (line / HUES.len()))
}
