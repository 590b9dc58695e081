//! The kinds of compact. Every host has all their methods, so none is ever sent.

mod escrow;
mod records;
mod replica;

use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::compact::{Compact, Keeper};
use crate::stored::parse;
use crate::{Action, Config, Damaged, Item, Kind};

/// If the kind has no such method, lists those that it has.
pub(crate) fn methods(kind: Kind, action: &Action) -> Result<(), &'static str> {
    match kind {
        Kind::Lease | Kind::Callback | Kind::Checkout => replica::methods(action),
        Kind::Escrow => escrow::methods(action),
        Kind::Records => records::methods(action),
    }
}

/// A checkpoint, under its key.
pub(crate) type Saved<'a> = Option<(&'a str, &'a str)>;

fn restore<T: DeserializeOwned>(saved: Saved<'_>) -> Result<Option<T>, Damaged> {
    saved.map(|(key, json)| parse(key, json)).transpose()
}

pub(crate) fn compact(item: &Item, saved: Saved<'_>) -> Result<Box<dyn Compact>, Damaged> {
    Ok(match item {
        Item::Escrow { share, .. } => Box::new(escrow::Share::new(*share, restore(saved)?)),
        Item::Records => Box::<records::Pad>::default(),
        _ => Box::new(replica::Replica::new(replica::Terms::of(item), restore(saved)?)),
    })
}

pub(crate) fn keeper(
    item: &Item,
    saved: Saved<'_>,
    now: Duration,
    config: &Config,
) -> Result<Box<dyn Keeper>, Damaged> {
    Ok(match item {
        Item::Escrow { value, share } => Box::new(escrow::Stock::new(*value, *share, restore(saved)?)),
        Item::Records => Box::new(restore::<records::Ledger>(saved)?.unwrap_or_default()),
        _ => Box::new(replica::Master::new(replica::Terms::of(item), item.value(), restore(saved)?, now, config)),
    })
}
