//! Self-stabilizing mutual exclusion for mobile ad hoc networks, after Chen and Welch, "Self-Stabilizing Mutual
//! Exclusion Using Tokens in Mobile Ad Hoc Networks".
//!
//! Section and line numbers in this crate are the paper's. A [`Processor`] does no I/O: tokens and time go in, and
//! [`Effect`]s come out. Its driver finds the neighbours, carries the tokens and ends each critical section.

pub mod lrv;
mod params;
mod processor;
mod recent;
mod timer;
mod token;

pub use params::Params;
pub use processor::{Discard, Effect, Processor};
pub use token::{ProcessorId, ProcessorSet, Tag, Token};
