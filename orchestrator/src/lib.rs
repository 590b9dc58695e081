//! Caravan: a testbed for mobile ad hoc networks. docs/architecture.md is the map.
//!
//! Data moves one way: [`scenario`] and [`mobility`], [`timeline`], [`testbed`], the run [`folder`], [`check`], and
//! last the report.

mod capture;
pub mod check;
pub mod cli;
pub mod folder;
mod graph;
pub mod hosts;
pub mod link;
pub mod mobility;
mod report;
pub mod scenario;
mod sys;
pub mod testbed;
mod text;
pub mod timeline;
mod worker;
