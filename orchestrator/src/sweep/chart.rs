//! Where the marks of a plot go. The last factor runs across, the one before gives the lines, and the rest the panels.

use super::statistics::{Estimate, rounded};
use super::table::Tally;

/// The plotting area, within the view box of sweep.html.
const ACROSS: [f64; 2] = [70.0, 470.0];
const UP: [f64; 2] = [250.0, 12.0];
const MOST_LABELS: usize = 9;
/// Means that differ by more than this factor get a logarithmic axis.
const WIDE: f64 = 30.0;

pub(super) struct Chart {
    pub(super) title: String,
    pub(super) across: Vec<(f64, String)>,
    pub(super) up: Vec<(f64, String)>,
    pub(super) lines: Vec<Vec<Mark>>,
}

pub(super) struct Mark {
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) interval: [f64; 2],
    pub(super) words: String,
}

/// It covers at least its ticks.
struct Axis {
    ticks: Vec<f64>,
    is_logarithmic: bool,
}

impl Axis {
    fn of(tally: &Tally<'_>) -> Self {
        let cells = || tally.cells.iter().flatten();
        let least = cells().map(|cell| cell.mean).fold(f64::INFINITY, f64::min);
        let most = cells().map(|cell| cell.interval.map_or(cell.mean, |ends| ends[1])).fold(0.0, f64::max);
        if !tally.is_share && least > 0.0 && cells().any(|cell| cell.mean > WIDE * least) {
            let powers = least.log10().floor() as i32..=most.log10().ceil() as i32;
            return Self { ticks: powers.map(|power| 10_f64.powi(power)).collect(), is_logarithmic: true };
        }
        let most = if tally.is_share || most == 0.0 { 1.0 } else { most };
        let unit = 10_f64.powf((most / 5.0).log10().floor());
        let step = [1.0, 2.0, 5.0].map(|factor| factor * unit).into_iter().find(|&step| step >= most / 5.0);
        let step = step.unwrap_or(10.0 * unit);
        Self {
            ticks: (0..=(most / step).ceil() as u32).map(|at| f64::from(at) * step).collect(),
            is_logarithmic: false,
        }
    }

    /// No figure is negative, so an interval that reaches below the axis is cut off there.
    fn place(&self, value: f64) -> f64 {
        let (first, last) = (self.ticks[0], self.ticks[self.ticks.len() - 1]);
        let value = value.max(first);
        let part = if self.is_logarithmic { (value / first).ln() / (last / first).ln() } else { value / last };
        between(UP, part)
    }
}

fn between([from, to]: [f64; 2], part: f64) -> f64 {
    ((from + (to - from) * part) * 10.0).round() / 10.0
}

/// They share their axes.
pub(super) fn charts(tally: &Tally<'_>) -> Vec<Chart> {
    let (sweep, axis) = (tally.sweep, Axis::of(tally));
    let mut sizes = sweep.grid.factors.iter().rev().map(|factor| factor.levels.len());
    let (places, lines) = (sizes.next().unwrap_or(1), sizes.next().unwrap_or(1));
    let x = |place: usize, nudge: f64| between(ACROSS, (place as f64 + 0.5 + nudge) / places as f64);
    let labels = sweep.grid.factors.last().into_iter().flat_map(|factor| &factor.levels).enumerate();
    let across: Vec<_> =
        labels.step_by(places.div_ceil(MOST_LABELS)).map(|(at, level)| (x(at, 0.0), level.label.clone())).collect();

    let cells: Vec<_> = sweep.cells.iter().zip(&tally.cells).collect();
    let chart = |cells: &[(&super::Cell, &Option<Estimate>)]| {
        let line = |(line, cells): (usize, &[(&super::Cell, &Option<Estimate>)])| {
            // So that intervals do not hide each other.
            let nudge = 0.25 * ((line as f64 + 0.5) / lines as f64 - 0.5);
            let marks = cells.iter().enumerate().filter_map(|(place, &(cell, estimate))| {
                let Estimate { mean, interval, .. } = (*estimate)?;
                Some(Mark {
                    x: x(place, nudge),
                    y: axis.place(mean),
                    interval: interval.unwrap_or([mean; 2]).map(|end| axis.place(end)),
                    words: format!("{}: {}", super::describe(&sweep.grid, &cell.labels), rounded(mean)),
                })
            });
            marks.collect()
        };
        let labels = &cells[0].0.labels;
        Chart {
            title: super::describe(&sweep.grid, &labels[..labels.len().saturating_sub(2)]),
            across: across.clone(),
            up: axis.ticks.iter().map(|&tick| (axis.place(tick), rounded(tick))).collect(),
            lines: cells.chunks(places).enumerate().map(line).collect(),
        }
    };
    cells.chunks(places * lines).map(chart).collect()
}
