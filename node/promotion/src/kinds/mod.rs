//! The kinds of compact. Every host has all their methods, so none is ever sent.

mod boxed;
mod escrow;
mod local;
mod rate;
mod records;
mod replica;

use std::time::Duration;

pub(crate) use escrow::portion;
use serde::de::DeserializeOwned;

use crate::compact::{Compact, Keeper};
use crate::stored::parse;
use crate::{Action, Config, Damaged, Item, Kind, Sides};

/// If the kind has no such method, lists those that it has.
pub(crate) fn methods(kind: Kind, action: &Action) -> Result<(), &'static str> {
    match kind {
        Kind::Lease | Kind::Callback | Kind::Checkout | Kind::Variable => replica::methods(action),
        Kind::Escrow => escrow::methods(action),
        Kind::Records => records::methods(action),
        Kind::Rule => Err("what is done to its variables"),
    }
}

/// A checkpoint, under its key.
pub(crate) type Saved<'a> = Option<(&'a str, &'a str)>;

fn restore<T: DeserializeOwned>(saved: Saved<'_>) -> Result<Option<T>, Damaged> {
    saved.map(|(key, json)| parse(key, json)).transpose()
}

/// Without a checkpoint, what the host starts with.
pub(crate) fn compact(item: &Item, saved: Saved<'_>, host: &str, config: &Config) -> Result<Box<dyn Compact>, Damaged> {
    let purse = |takes_part| {
        let lever = escrow::Lever::all(item, config).remove(host);
        Ok(escrow::Purse::new(escrow::Terms::of(item, config), lever, restore(saved)?, takes_part))
    };
    Ok(match item {
        Item::Escrow { .. } => Box::new(purse(true)?),
        Item::Slack { hosts, .. } => Box::new(purse(hosts.contains(host))?),
        Item::Records => Box::<records::Pad>::default(),
        Item::Local { .. } => Box::new(local::Local::of(item)),
        Item::Box { sides, term, .. } => {
            let own = sides.iter().filter(|side| side.host == host);
            Box::new(boxed::Bounds::new(own, (config.policy, *term), restore(saved)?))
        }
        Item::Lease { .. } | Item::Callback { .. } | Item::Checkout { .. } | Item::Variable { .. } => {
            Box::new(replica::Replica::new(item, restore(saved)?, host))
        }
    })
}

/// What all the hosts' [`crate::Record::Bounds`] for the item would say at the start.
pub fn first_sides(item: &Item, config: &Config) -> Sides {
    match item {
        Item::Box { sides, .. } => {
            sides.iter().map(|side| (side.variable.clone(), side.start.clone().into())).collect()
        }
        Item::Slack { share, .. } => escrow::Lever::all(item, config).values().map(|lever| lever.side(share)).collect(),
        _ => Sides::new(),
    }
}

pub(crate) fn keeper(
    item: &Item,
    saved: Saved<'_>,
    now: Duration,
    config: &Config,
) -> Result<Box<dyn Keeper>, Damaged> {
    let stock = |value, hosts| Ok(escrow::Stock::new(escrow::Terms::of(item, config), value, hosts, restore(saved)?));
    Ok(match item {
        Item::Escrow { value, .. } => Box::new(stock((*value).into(), &config.mobiles)?),
        Item::Slack { value, hosts, .. } => Box::new(stock(value.clone(), hosts)?),
        Item::Records => Box::new(restore::<records::Ledger>(saved)?.unwrap_or_default()),
        Item::Local { .. } => Box::new(local::Local::of(item)),
        Item::Box { constraints, sides, .. } => {
            Box::new(boxed::Region::new(constraints.clone(), sides.clone(), restore(saved)?))
        }
        Item::Lease { .. } | Item::Callback { .. } | Item::Checkout { .. } | Item::Variable { .. } => {
            Box::new(replica::Master::new(item, restore(saved)?, now, config))
        }
    })
}
