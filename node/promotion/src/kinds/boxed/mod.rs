//! A box (section 5.2): each host keeps its variables within its own sides of it, and the server changes those by
//! incremental update.
//!
//! The server counts a host as holding all that it has ever been offered, until the host reports less in answer to the
//! latest offer. It offers more only if the box of all that is held would still be inside. So every stage is valid.

mod host;
mod server;

pub(super) use host::Bounds;
pub(super) use server::Region;
