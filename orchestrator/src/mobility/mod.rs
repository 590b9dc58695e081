//! Where hosts are, and when that puts them in range of each other.

mod connected;
mod contacts;
pub mod models;
mod nearby;
pub mod trace;
mod track;

pub use connected::keep_connected;
pub use contacts::{Contact, Crossing, MOST_CONTACTS, TooManyContacts, contacts, contacts_within, crossings, meetings};
pub use track::{FARTHEST, Point, Track};
