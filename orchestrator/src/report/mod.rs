//! A run for people to read: as text for the terminal, and as report.html.

mod figures;
mod page;
mod terminal;

pub(crate) use figures::strategy;
pub(crate) use page::draw;
pub(crate) use terminal::{Report, row};
