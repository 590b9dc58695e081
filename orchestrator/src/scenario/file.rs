//! A scenario as it is written. docs/scenarios.md describes each key.

use std::path::PathBuf;

use caravan_ssme::{Path, Routing, Variant};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;

use super::compacts::Compacts;
use super::movement::Mobility;
use super::radios::Radio;
use super::units::{Bytes, Metres, Percent, Rate, Speed, Time};
use crate::timeline::Blow;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a scenario: keys such as `duration` and `hosts`, with values (a trace needs `--format`)"
)]
pub(super) struct File {
    /// How long the run lasts. With a trace, its length by default.
    pub(super) duration: Option<Time>,
    pub(super) until: Until,
    /// Decides random mobility, storms, and everything in `sim`.
    pub(super) seed: u64,
    /// A list of names, or a count, which names them h0, h1 and so on.
    pub(super) hosts: Option<Hosts>,
    pub(super) ipv6: bool,
    pub(super) forwarding: bool,
    /// The range, and the shape of every link. What is left out is ideal.
    pub(super) radio: Radio,
    /// Where the hosts are: paths, a trace, a layout or a model.
    pub(super) mobility: Option<Mobility>,
    /// Links that are up wherever their hosts are.
    pub(super) links: Vec<ShortLink>,
    /// Changes to links, and faults. They override mobility.
    pub(super) events: Vec<Event>,
    /// Token mutual exclusion. The first member is p0.
    #[serde(deserialize_with = "present")]
    pub(super) ssme: Option<Ssme>,
    /// A database that hosts commit to while they are disconnected.
    pub(super) compacts: Option<Compacts>,
    /// The timers of neighbour discovery and of acknowledgement.
    pub(super) node: Option<Node>,
    /// Programs to run on hosts. The run fails if one does.
    pub(super) commands: Vec<Command>,
    /// Where commands start. By default, the scenario's folder.
    pub(super) workdir: Option<PathBuf>,
    pub(super) capture: Capture,
    /// How late the machine may be before the verdict is `unknown`. By default, 100ms.
    pub(super) tolerance: Option<Time>,
    /// Disorder that only `caravan sim` can cause.
    pub(super) sim: Option<Sim>,
}

/// What ends a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    #[default]
    Duration,
    /// The last of the commands that are not daemons, if it ends within the duration.
    CommandsEnd,
    /// Ctrl-C, SIGTERM or `caravan ctl DIR stop`. The duration then only says how long the hosts move.
    Interrupted,
}

/// A key with nothing after it, such as `ssme:`, asks for the defaults.
pub(super) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Hosts {
    Count(u64),
    Names(Vec<Name>),
}

/// A host's name, which YAML may have read as a number.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Name(pub(super) String);

/// An item's value, which YAML may have read as a whole number.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Text(pub(super) String);

/// A number under `compacts`, where none has been a float.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Text")]
pub(super) struct Decimal(pub(super) caravan_localization::Number);

/// Formulas in order, by name. Those of a list are named by their places in it.
#[derive(Clone, Debug, Default)]
pub(super) struct Formulas(pub(super) Vec<(String, String)>);

/// A list, whose brackets may be left out if it has one item.
#[derive(Clone, Debug, Serialize)]
pub(super) struct OneOrMore<T>(pub(super) Vec<T>);

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a link such as { between: [a, b], delay: 10ms }")]
pub(super) struct Link {
    pub(super) between: Vec<Name>,
    pub(super) delay: Option<Time>,
    pub(super) jitter: Option<Time>,
    pub(super) loss: Option<Percent>,
    pub(super) rate: Option<Rate>,
    pub(super) schedule: Option<Schedule>,
    pub(super) during: Option<Vec<Vec<Time>>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a schedule such as { from: 1s, up: 3s, down: 2s }")]
pub(super) struct Schedule {
    #[serde(default)]
    pub(super) from: Time,
    pub(super) up: Time,
    pub(super) down: Time,
}

/// A link that may be written as just its two ends.
#[derive(Clone, Debug, Serialize)]
pub(super) struct ShortLink(pub(super) Link);

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an event such as { at: 5s, down: [a, b] }")]
pub(super) struct Event {
    pub(super) at: Time,
    pub(super) up: Option<Vec<Name>>,
    pub(super) down: Option<Vec<Name>>,
    pub(super) release: Option<Vec<Name>>,
    pub(super) shape: Option<Link>,
    pub(super) one_way: Option<Vec<Name>>,
    pub(super) partition: Option<Vec<Vec<Name>>>,
    pub(super) heal: Option<Heal>,
    pub(super) crash: Option<OneOrMore<Name>>,
    pub(super) restart: Option<OneOrMore<Name>>,
    pub(super) pause: Option<OneOrMore<Name>>,
    pub(super) resume: Option<OneOrMore<Name>>,
    pub(super) corrupt: Option<OneOrMore<Name>>,
    pub(super) storm: Option<Storm>,
    pub(super) mobility: Option<Motion>,
    pub(super) r#move: Option<Move>,
    pub(super) wait: Option<Wait>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a move such as { host: a, x: 100, y: 0, speed: 2 }")]
pub(super) struct Move {
    pub(super) host: Name,
    pub(super) x: Metres,
    pub(super) y: Metres,
    #[serde(default)]
    pub(super) z: Metres,
    pub(super) speed: Option<Speed>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Heal {
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Motion {
    Freeze,
    Resume,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Wait {
    Converged,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a storm such as { until: 50s, every: 2s, lasting: 500ms, of: [crash, pause] }"
)]
pub(super) struct Storm {
    pub(super) until: Time,
    pub(super) every: Time,
    pub(super) lasting: Time,
    pub(super) of: OneOrMore<Blow>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `duplicate` and `drift`")]
pub(super) struct Sim {
    pub(super) duplicate: Percent,
    pub(super) reorder: Percent,
    pub(super) late: Time,
    pub(super) drift: Percent,
    pub(super) fsync: Time,
}

impl Default for Sim {
    fn default() -> Self {
        let (never, ms) = (Percent(0.0), |count| Time(std::time::Duration::from_millis(count)));
        Self { duplicate: never, reorder: never, late: ms(1000), drift: never, fsync: ms(1) }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `variant` and `hold`")]
pub(super) struct Ssme {
    pub(super) variant: Variant,
    pub(super) routing: Option<Routing>,
    pub(super) path: Option<Path>,
    /// By default, every host.
    pub(super) members: Option<Vec<Name>>,
    /// How long each host stays inside on every turn.
    pub(super) hold: Time,
    pub(super) hold_limit: Option<Time>,
    /// The estimated length of a round. By default, four times the number of members.
    pub(super) rl_est: Option<u32>,
    pub(super) d: Option<Time>,
    pub(super) g: Option<f64>,
    pub(super) timeout: Option<Time>,
    pub(super) warmup: Option<Time>,
    pub(super) guard: Option<bool>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`beacon`, `expiry` or `ack`")]
pub(super) struct Node {
    pub(super) beacon: Option<Time>,
    pub(super) expiry: Option<Time>,
    pub(super) ack: Option<Time>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a command such as { host: a, at: 1s, run: \"ping -c 3 {b}\" }")]
pub(super) struct Command {
    pub(super) host: OneOrMore<Name>,
    #[serde(default)]
    pub(super) at: Time,
    /// Through sh. {b} stands for the address of host b.
    pub(super) run: String,
    /// It should last until the run ends.
    #[serde(default)]
    pub(super) daemon: bool,
    /// However it ends, the verdict stands.
    #[serde(default)]
    pub(super) may_fail: bool,
    /// Faults of its host pass it by.
    #[serde(default)]
    pub(super) spared: bool,
    /// A probe, which is repeated until it succeeds.
    pub(super) ready: Option<String>,
    pub(super) ready_within: Option<Time>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Record {
    /// Each frame once, as its host sends it.
    Sent,
    /// Each frame as it reaches a host, and so a broadcast once for each neighbour.
    Arrived,
    Off,
}
