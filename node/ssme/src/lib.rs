//! Self-stabilizing mutual exclusion for mobile ad hoc networks, after Chen and Welch, "Self-Stabilizing Mutual
//! Exclusion Using Tokens in Mobile Ad Hoc Networks".
//!
//! Section and line numbers in this crate are the paper's. A [`Processor`] does no I/O: tokens and time go in, and
//! [`Effect`]s come out. Its driver finds the neighbours, carries the tokens and ends each critical section.
//!
//! Beside the paper's own rules there are others for who may enter ([`Variant`]), where the token goes ([`Routing`])
//! and in what order it visits ([`Path`]), in any combination.

pub mod lrv;
mod map;
mod params;
mod processor;
mod recent;
mod routing;
mod tickets;
mod timer;
mod token;
mod tour;

pub use map::Map;
pub use params::{Params, Path, Routing, Variant};
pub use processor::{Discard, Effect, Processor};
pub use routing::route;
pub use tickets::Ticket;
pub use token::{ProcessorId, ProcessorSet, Tag, Token};
