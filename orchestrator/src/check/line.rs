//! One line of events.jsonl, as far as the checkers care.

use std::borrow::Cow;

use caravan_core::HostId;
use serde::Deserialize;

use crate::folder::NetworkEvent;
use crate::hosts::Hosts;
use crate::link::Pair;

pub(super) struct Line {
    pub(super) t: f64,
    /// Who wrote it, and its number among that author's records.
    pub(super) number: Option<(Author, u64)>,
    pub(super) meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Author {
    Network,
    Node { host: HostId, life: u32 },
}

pub(super) enum Meaning {
    Host(HostId, Act),
    /// `up` is `None` if the link was only reshaped.
    Link {
        pair: Pair,
        up: Option<bool>,
        planned: f64,
    },
    Network(NetworkEvent),
}

/// What a node did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Act {
    Enter,
    Exit,
    SendToken,
    /// A token's timestamps reached Max_ts.
    ExhaustToken,
    EndPhase,
    Stop,
    Other,
}

/// Most of a history is a few kinds of record, which this reads without allocating.
#[derive(Deserialize)]
struct Fields<'a> {
    t: f64,
    event: &'a str,
    #[serde(borrow)]
    host: Option<Name<'a>>,
    life: Option<u32>,
    n: Option<u64>,
    reason: Option<&'a str>,
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl Line {
    pub(super) fn parse(bytes: &[u8], hosts: &Hosts) -> Result<Self, String> {
        let text = str::from_utf8(bytes).map_err(|error| error.to_string())?;
        let fields: Fields = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let find = |name: &str| hosts.get(name).ok_or_else(|| format!("the run has no host {name:?}"));
        let host = fields.host.map(|name| find(&name.0)).transpose()?;
        let author = host.zip(fields.life).map_or(Author::Network, |(host, life)| Author::Node { host, life });

        let act = match (fields.event, fields.reason) {
            ("cs_enter", _) => Some(Act::Enter),
            ("cs_exit", _) => Some(Act::Exit),
            ("token_sent", _) => Some(Act::SendToken),
            ("token_discarded", Some("exhausted")) => Some(Act::ExhaustToken),
            ("phase", _) => Some(Act::EndPhase),
            ("stop", _) => Some(Act::Stop),
            _ => (author != Author::Network).then_some(Act::Other),
        };
        let link = |a: &str, b: &str, up, planned| {
            Ok::<_, String>(Meaning::Link { pair: Pair::new(find(a)?, find(b)?), up, planned })
        };
        let meaning = match act {
            Some(act) => Meaning::Host(host.ok_or("it names no host")?, act),
            None => match serde_json::from_str(text).map_err(|error| error.to_string())? {
                NetworkEvent::LinkUp { a, b, planned } => link(&a, &b, Some(true), planned)?,
                NetworkEvent::LinkDown { a, b, planned } => link(&a, &b, Some(false), planned)?,
                NetworkEvent::LinkReshaped { a, b, planned } => link(&a, &b, None, planned)?,
                event => Meaning::Network(event),
            },
        };
        Ok(Self { t: fields.t, number: fields.n.map(|n| (author, n)), meaning })
    }
}
