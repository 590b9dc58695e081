//! Transactions on hosts that are often disconnected, after Mazumdar and Chrysanthis, "Achieving Consistency in Mobile
//! Databases through Localization in PRO-MOTION". Section numbers in this crate are the paper's.
//!
//! A [`Tier`] is one host's part: the compact manager at the server, a mobility manager at a support station, or the
//! compact agent on a mobile host. It does no I/O: [`Input`]s and the time go in, and [`Effect`]s come out.
//!
//! Two rules carry most of the argument. Whatever an agent and the manager tell each other goes through a numbered
//! queue on the sender's disk, and takes effect once and in order. And nothing is sent, replied or recorded as done
//! until all that led to it is on disk.

mod agent;
pub mod api;
mod board;
mod channel;
mod compact;
mod config;
mod gate;
mod kinds;
mod manager;
pub mod message;
mod op;
mod record;
mod rules;
mod station;
mod stored;
mod tier;
mod wakes;

pub use agent::first_compacts;
pub use board::Board;
pub use config::{Config, Flaw, Item, Kind, Policy, Side, Sides};
pub use kinds::first_sides;
pub use op::{Action, MOST_TEXT, MOST_UNITS, Move, Need, Op, quantity};
pub use record::Record;
pub use rules::{Named, localize};
pub use stored::{Batch, Damaged, Row, Ruling, Stored};
pub use tier::{Effect, Input, Tier};
