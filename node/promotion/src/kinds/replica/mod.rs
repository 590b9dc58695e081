//! Replicas (section 5.1): many readers or one writer, by lease, by callback, or by check-out. A variable is a replica that
//! one host has for good.

mod host;
mod server;

use std::time::Duration;

pub(super) use host::Replica;
pub(super) use server::Master;

use crate::{Action, Item, Need};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Terms {
    /// It ends by itself, so that an absent holder blocks nobody for long, and a write may come too late.
    Lease { term: Duration, extension: Duration },
    /// It is valid until it is recalled.
    #[default]
    Callback,
    /// It is exclusive until it is returned.
    Checkout,
    /// It is a number, and is never returned.
    Variable,
}

impl Terms {
    pub(super) fn of(item: &Item) -> Self {
        match *item {
            Item::Lease { term, extension, .. } => Self::Lease { term, extension },
            Item::Checkout { .. } => Self::Checkout,
            Item::Variable { .. } => Self::Variable,
            _ => Self::Callback,
        }
    }
}

/// The version of an item's first value.
const FIRST: &str = "0";

pub(super) fn methods(action: &Action) -> Result<(), &'static str> {
    match action {
        Action::Append(_) | Action::Request(Some(Need::Units(_) | Need::Room(_))) => {
            Err("`read`, `expect`, `set`, `add` and `request ITEM [read|write]`")
        }
        _ => Ok(()),
    }
}
