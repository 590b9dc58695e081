//! Caravan: a testbed for mobile ad hoc networks. docs/architecture.md is the map.
//!
//! Data moves one way: [`scenario`] and [`mobility`], [`timeline`], [`testbed`] or [`sim`], the run [`folder`], [`check`], and
//! last the report.

mod capture;
pub mod check;
pub mod cli;
pub mod folder;
mod formulas;
mod graph;
pub mod hosts;
mod interrupt;
pub mod link;
pub mod mobility;
mod random;
mod report;
pub mod scenario;
pub mod sim;
mod sweep;
mod sys;
pub mod testbed;
mod text;
pub mod timeline;
mod worker;
