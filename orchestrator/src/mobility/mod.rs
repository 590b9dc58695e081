//! Where hosts are, and when that puts them in range of each other.

mod connected;
mod contacts;
pub mod models;
pub mod ns2;
mod track;

pub use connected::keep_connected;
pub use contacts::{Contact, Crossing, MOST_CONTACTS, TooManyContacts, contacts, crossings};
pub use models::RandomWaypoint;
pub use track::{FARTHEST, Point, Track};
