//! A scenario as it is written. docs/scenarios.md describes each key.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;

use super::units::{Bytes, Metres, Percent, Rate, Time};

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a scenario: keys such as `duration` and `hosts`, with values")]
pub(super) struct File {
    pub(super) duration: Option<Time>,
    pub(super) seed: u64,
    pub(super) hosts: Option<Hosts>,
    pub(super) radio: Radio,
    pub(super) mobility: Option<Mobility>,
    pub(super) links: Vec<ShortLink>,
    pub(super) events: Vec<Event>,
    #[serde(deserialize_with = "present")]
    pub(super) ssme: Option<Ssme>,
    pub(super) node: Option<Node>,
    pub(super) commands: Vec<Command>,
    pub(super) capture: Capture,
}

/// A key with nothing after it, such as `ssme:`, asks for the defaults.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub(super) enum Hosts {
    Count(u64),
    Names(Vec<Name>),
}

/// A host's name, which YAML may have read as a number.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Name(pub(super) String);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `range` and `delay`")]
pub(super) struct Radio {
    pub(super) range: Metres,
    pub(super) delay: Time,
    pub(super) jitter: Time,
    pub(super) loss: Percent,
    pub(super) rate: Rate,
}

impl Default for Radio {
    fn default() -> Self {
        let zero = Time::default();
        // The range of ns-2's default radio, which most published traces assume.
        Self { range: Metres(250.0), delay: zero, jitter: zero, loss: Percent(0.0), rate: Rate(None) }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "`paths` or `trace`")]
pub(super) struct Mobility {
    pub(super) paths: Option<BTreeMap<Name, Vec<Waypoint>>>,
    pub(super) trace: Option<Trace>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a waypoint such as { at: 10s, x: 300, y: 0 }")]
pub(super) struct Waypoint {
    #[serde(default)]
    pub(super) at: Time,
    pub(super) x: Metres,
    pub(super) y: Metres,
    #[serde(default)]
    pub(super) z: Metres,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a trace such as { file: city.tcl, format: ns2 }")]
pub(super) struct Trace {
    pub(super) file: PathBuf,
    pub(super) format: TraceFormat,
    pub(super) start: Option<Position>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum TraceFormat {
    Ns2,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a position such as { x: 0, y: 0 }")]
pub(super) struct Position {
    pub(super) x: Metres,
    pub(super) y: Metres,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a link such as { between: [a, b], delay: 10ms }")]
pub(super) struct Link {
    pub(super) between: Vec<Name>,
    pub(super) delay: Option<Time>,
    pub(super) jitter: Option<Time>,
    pub(super) loss: Option<Percent>,
    pub(super) rate: Option<Rate>,
}

/// A link that may be written as just its two ends.
#[derive(Clone, Debug, Serialize)]
pub(super) struct ShortLink(pub(super) Link);

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an event such as { at: 5s, down: [a, b] }")]
pub(super) struct Event {
    pub(super) at: Time,
    pub(super) up: Option<Vec<Name>>,
    pub(super) down: Option<Vec<Name>>,
    pub(super) release: Option<Vec<Name>>,
    pub(super) shape: Option<Link>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `variant` and `hold`")]
pub(super) struct Ssme {
    pub(super) variant: Variant,
    pub(super) hold: Time,
    pub(super) rl_est: Option<u32>,
    pub(super) d: Option<Time>,
    pub(super) g: Option<f64>,
    pub(super) timeout: Option<Time>,
    pub(super) warmup: Option<Time>,
    pub(super) guard: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Variant {
    #[default]
    Paper,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "`beacon`, `expiry` or `ack`")]
pub(super) struct Node {
    pub(super) beacon: Option<Time>,
    pub(super) expiry: Option<Time>,
    pub(super) ack: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a command such as { host: a, at: 1s, run: \"ping -c 3 {b}\" }")]
pub(super) struct Command {
    pub(super) host: Name,
    #[serde(default)]
    pub(super) at: Time,
    pub(super) run: String,
    #[serde(default)]
    pub(super) daemon: bool,
    #[serde(default)]
    pub(super) may_fail: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "`record` or `limit`, such as { record: off }")]
pub struct Capture {
    pub record: Record,
    /// The largest that the capture file may grow.
    pub limit: Bytes,
}

impl Default for Capture {
    fn default() -> Self {
        Self { record: Record::Sent, limit: Bytes(1_000_000_000) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Record {
    /// Each frame once, as its host sends it.
    Sent,
    /// Each frame as it reaches a host, and so a broadcast once for each neighbour.
    Arrived,
    Off,
}

// Written by hand, because `#[serde(untagged)]` would lose the place and the cause of an error.

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;

        impl Visitor<'_> for Forms {
            type Value = Name;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a host's name (in quotes, if YAML would read it as something else)")
            }

            fn visit_str<E>(self, name: &str) -> Result<Name, E> {
                Ok(Name(name.to_owned()))
            }

            fn visit_u64<E>(self, number: u64) -> Result<Name, E> {
                Ok(Name(number.to_string()))
            }
        }
        deserializer.deserialize_any(Forms)
    }
}

impl<'de> Deserialize<'de> for Hosts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;

        impl<'de> Visitor<'de> for Forms {
            type Value = Hosts;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a count, or a list of names such as [a, b, c]")
            }

            fn visit_u64<E: de::Error>(self, count: u64) -> Result<Hosts, E> {
                Ok(Hosts::Count(count))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, names: A) -> Result<Hosts, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(names)).map(Hosts::Names)
            }
        }
        deserializer.deserialize_any(Forms)
    }
}

impl<'de> Deserialize<'de> for ShortLink {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;

        impl<'de> Visitor<'de> for Forms {
            type Value = Link;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a link such as [a, b] or { between: [a, b], delay: 10ms }")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, ends: A) -> Result<Link, A::Error> {
                Ok(Link { between: Vec::deserialize(SeqAccessDeserializer::new(ends))?, ..Link::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Link, A::Error> {
                Link::deserialize(MapAccessDeserializer::new(keys))
            }
        }
        deserializer.deserialize_any(Forms).map(ShortLink)
    }
}
