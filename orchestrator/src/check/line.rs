//! One line of events.jsonl, as far as the checkers care.

use std::borrow::Cow;

use caravan_core::HostId;
use serde::Deserialize;

use super::compacts::Deed;
use crate::folder::NetworkEvent;
use crate::hosts::Hosts;
use crate::link::Pair;
use crate::timeline::Fault;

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
    Compacts(HostId, Deed),
    Link {
        pair: Pair,
        state: LinkState,
        planned: f64,
    },
    Fault {
        host: HostId,
        fault: Fault,
        planned: f64,
    },
    /// By this many seconds.
    Starved(HostId, f64),
    Network(NetworkEvent),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LinkState {
    Up,
    Reshaped,
    OneWay,
    Down,
}

/// What a node did. A lone number is its tid afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Act {
    Boot(u64),
    Corrupted(u64),
    Enter(u64),
    Exit,
    EndPhase(u64),
    Token(Token, Step),
    Neighbour { up: bool },
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Token {
    pub(super) serial: u32,
    pub(super) hops: u32,
    pub(super) id: u64,
}

/// A step in a token's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Created,
    Forged,
    Sent {
        bytes: u64,
    },
    /// Its timestamps reached Max_ts.
    Exhausted,
    Discarded,
}

/// Most of a history is a few kinds of record, which this reads without allocating.
#[derive(Deserialize)]
struct Fields<'a> {
    t: f64,
    event: &'a str,
    #[serde(borrow)]
    host: Option<Text<'a>>,
    life: Option<u32>,
    n: Option<u64>,
    #[serde(borrow)]
    reason: Option<Text<'a>>,
    #[serde(default)]
    id: u64,
    #[serde(default)]
    serial: u32,
    #[serde(default)]
    hops: u32,
    #[serde(default)]
    bytes: u64,
    #[serde(default)]
    late_us: u64,
    planned: Option<f64>,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Line {
    pub(super) fn parse(bytes: &[u8], hosts: &Hosts) -> Result<Self, String> {
        let text = str::from_utf8(bytes).map_err(|error| error.to_string())?;
        let fields: Fields = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let find = |name: &str| hosts.get(name).ok_or_else(|| format!("the run has no host {name:?}"));
        let host = fields.host.map(|name| find(&name.0)).transpose()?;
        let author = host.zip(fields.life).map_or(Author::Network, |(host, life)| Author::Node { host, life });

        let Fields { t, id, serial, hops, bytes, .. } = fields;
        let (token, planned) = (Token { serial, hops, id }, fields.planned.unwrap_or(t));
        let named = host.ok_or("it names no host");
        let act = |act| named.map(|host| Meaning::Host(host, act));
        let fault = |fault| named.map(|host| Meaning::Fault { host, fault, planned });
        let link = |a: &str, b: &str, state| {
            Ok::<_, String>(Meaning::Link { pair: Pair::new(find(a)?, find(b)?), state, planned })
        };
        let meaning = match fields.event {
            "cs_enter" => act(Act::Enter(id))?,
            "cs_exit" => act(Act::Exit)?,
            "token_sent" => act(Act::Token(token, Step::Sent { bytes }))?,
            "token_created" => act(Act::Token(token, Step::Created))?,
            "token_forged" => act(Act::Token(token, Step::Forged))?,
            "token_discarded" if fields.reason.is_some_and(|reason| reason.0 == "exhausted") => {
                act(Act::Token(token, Step::Exhausted))?
            }
            "token_discarded" => act(Act::Token(token, Step::Discarded))?,
            "phase" => act(Act::EndPhase(id))?,
            "neighbour_up" => act(Act::Neighbour { up: true })?,
            "neighbour_down" => act(Act::Neighbour { up: false })?,
            "boot" => act(Act::Boot(id))?,
            "corrupted" => act(Act::Corrupted(id))?,
            "stop" => act(Act::Stop)?,
            "starved" => Meaning::Starved(named?, fields.late_us as f64 / 1e6),
            "crash" => fault(Fault::Crash)?,
            "restart" => fault(Fault::Restart)?,
            "pause" => fault(Fault::Pause)?,
            "resume" => fault(Fault::Resume)?,
            "corrupt" => fault(Fault::Corrupt)?,
            _ if author != Author::Network => {
                Meaning::Compacts(named?, serde_json::from_str(text).map_err(|error| error.to_string())?)
            }
            _ => match serde_json::from_str(text).map_err(|error| error.to_string())? {
                NetworkEvent::LinkUp { a, b, .. } => link(&a, &b, LinkState::Up)?,
                NetworkEvent::LinkDown { a, b, .. } => link(&a, &b, LinkState::Down)?,
                NetworkEvent::LinkReshaped { a, b, .. } => link(&a, &b, LinkState::Reshaped)?,
                NetworkEvent::LinkOneWay { a, b, .. } => link(&a, &b, LinkState::OneWay)?,
                event => Meaning::Network(event),
            },
        };
        Ok(Self { t, number: fields.n.map(|n| (author, n)), meaning })
    }
}
