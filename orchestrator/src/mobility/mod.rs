//! Where hosts are, and when that puts them in range of each other.

mod contacts;
pub mod ns2;
mod track;

pub use contacts::{Contact, MOST_CONTACTS, TooManyContacts, contacts};
pub use track::{FARTHEST, Point, Track};
