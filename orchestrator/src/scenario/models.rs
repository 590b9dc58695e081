//! The models and layouts under `mobility`.

use caravan_core::HostId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::file::OneOrMore;
use super::problem::{Place, Problem};
use super::units::{Metres, Percent, Speed, Time};
use crate::link::Pair;
use crate::mobility::models::{self, Kind, Model};
use crate::mobility::{Contact, Point, Track};

/// Those of every model. Each takes `area`, `speed`, and the few others that it needs.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "settings such as { area: [600m, 600m], speed: [1, 5] }")]
pub(super) struct Settings {
    area: Vec<Metres>,
    speed: OneOrMore<Speed>,
    pause: Option<Time>,
    every: Option<Time>,
    alpha: Option<f64>,
    deviation: Option<Speed>,
    swerve: Option<f64>,
    blocks: Option<Vec<u32>>,
    turn: Option<Percent>,
    size: Option<u32>,
    radius: Option<Metres>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "settings such as { kind: grid } or { kind: random, area: [600m, 600m] }")]
pub(super) struct Layout {
    kind: LayoutKind,
    area: Option<Vec<Metres>>,
    spacing: Option<Metres>,
    columns: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LayoutKind {
    Line,
    Ring,
    Grid,
    Star,
    Complete,
    Random,
}

fn area(sides: &[Metres], place: &Place) -> Result<[f64; 2], Problem> {
    match *sides {
        [Metres(width), Metres(height)] if width >= 0.0 && height >= 0.0 && width + height > 0.0 => Ok([width, height]),
        _ => Err(place.at("area").problem("expected a width and a height, such as [600m, 600m]")),
    }
}

impl Settings {
    /// Also fills in the defaults. `name` is the model's key.
    pub(super) fn resolve(&mut self, name: &str, range: Metres, place: &Place) -> Result<Model, Problem> {
        for (key, given, models) in [
            ("pause", self.pause.is_some(), &["random_waypoint", "random_direction", "reference_point"][..]),
            ("every", self.every.is_some(), &["random_walk", "gauss_markov", "reference_point"]),
            ("alpha", self.alpha.is_some(), &["gauss_markov"]),
            ("deviation", self.deviation.is_some(), &["gauss_markov"]),
            ("swerve", self.swerve.is_some(), &["gauss_markov"]),
            ("blocks", self.blocks.is_some(), &["manhattan"]),
            ("turn", self.turn.is_some(), &["manhattan"]),
            ("size", self.size.is_some(), &["reference_point"]),
            ("radius", self.radius.is_some(), &["reference_point"]),
        ] {
            place
                .at(key)
                .require(!given || models.contains(&name), format_args!("this is only for {}", models.join(", ")))?;
        }
        let (area, [least, most]) = (area(&self.area, place)?, self.speeds(place)?);
        let is_waypoint = matches!(name, "random_waypoint" | "reference_point");
        place.at("area").require(is_waypoint || area[0].min(area[1]) > 0.0, "both sides must be more than 0")?;
        let mut pause = || self.pause.get_or_insert_default().0.as_secs_f64();
        let mut every = |usual| {
            let every = self.every.get_or_insert(Time(std::time::Duration::from_secs(usual))).0.as_secs_f64();
            place.at("every").require(every >= 1e-3, "must be at least 1ms").map(|()| every)
        };
        let kind = match name {
            "random_waypoint" => Kind::RandomWaypoint { pause: pause() },
            "random_walk" => Kind::RandomWalk { every: every(10)? },
            "random_direction" => Kind::RandomDirection { pause: pause() },
            "gauss_markov" => {
                let (alpha, swerve) = (*self.alpha.get_or_insert(0.75), *self.swerve.get_or_insert(30.0));
                place.at("alpha").require((0.0..=1.0).contains(&alpha), "must be from 0 to 1")?;
                place.at("swerve").require((0.0..=360.0).contains(&swerve), "must be from 0 to 360 degrees")?;
                let deviation = self.deviation.get_or_insert(Speed((least + most) / 8.0)).0;
                Kind::GaussMarkov { every: every(1)?, alpha, deviation, turn: swerve.to_radians() }
            }
            "manhattan" => {
                let blocks = <[u32; 2]>::try_from(self.blocks.get_or_insert(vec![5, 5]).clone())
                    .ok()
                    .filter(|blocks| !blocks.contains(&0));
                let blocks = blocks.ok_or_else(|| {
                    place.at("blocks").problem("expected how many there are each way, such as [5, 5]")
                })?;
                Kind::Manhattan { blocks, turn: self.turn.get_or_insert(Percent(50.0)).0 / 100.0 }
            }
            _ => {
                let (size, radius) =
                    (*self.size.get_or_insert(5) as usize, self.radius.get_or_insert(Metres(range.0 / 4.0)).0);
                place.at("size").require(size > 0, "must be at least 1")?;
                place.at("radius").require(radius >= 0.0, "cannot be below 0")?;
                Kind::ReferencePoint { pause: pause(), size, radius, every: every(10)? }
            }
        };
        Ok(Model { area, speed: least..=most, kind })
    }

    fn speeds(&self, place: &Place) -> Result<[f64; 2], Problem> {
        let [least, most] = match self.speed.0[..] {
            [speed] => [speed.0; 2],
            [least, most] if least.0 <= most.0 => [least.0, most.0],
            _ => {
                return Err(place.at("speed").problem("expected one speed, or the least and the most, such as [1, 5]"));
            }
        };
        let cause = "the least speed must be above 0, and at least a thousandth of the most: hosts get stuck on their \
                     slowest legs, and the model then has no steady state";
        place.at("speed").require(least >= 1e-9 && least * 1000.0 >= most, cause).map(|()| [least, most])
    }
}

/// Positions, and the links of the hosts that have none.
type Placed = (Vec<(HostId, Track)>, Vec<Contact>);

impl Layout {
    pub(super) fn resolve(
        &self,
        hosts: &[HostId],
        (range, connected): (Metres, bool),
        seed: u64,
        place: &Place,
    ) -> Result<Placed, Problem> {
        let (kind, spacing) = (self.kind, self.spacing.map_or(0.8 * range.0, |spacing| spacing.0));
        let is_spaced = !matches!(kind, LayoutKind::Random | LayoutKind::Star);
        place.at("area").require(self.area.is_none() || kind == LayoutKind::Random, "this is only for `random`")?;
        place.at("spacing").require(
            self.spacing.is_none() || (is_spaced && spacing >= 0.0),
            "is a distance, for all but `random` and `star`",
        )?;
        place.at("columns").require(
            self.columns.is_none_or(|columns| columns > 0 && kind == LayoutKind::Grid),
            "is at least 1, and only for `grid`",
        )?;
        let layout = match kind {
            LayoutKind::Line => models::Layout::Line,
            LayoutKind::Ring => models::Layout::Ring,
            LayoutKind::Complete => models::Layout::Complete,
            LayoutKind::Grid => models::Layout::Grid(
                self.columns.map_or((hosts.len() as f64).sqrt().ceil() as usize, |columns| columns as usize),
            ),
            LayoutKind::Random => {
                let area = area(self.area.as_deref().unwrap_or_default(), place)?;
                return Ok((models::random_layout(hosts, area, connected.then_some(range.0), seed), Vec::new()));
            }
            // A plane has room for only five that hear the hub and not each other.
            LayoutKind::Star => {
                let spokes = hosts[1..]
                    .iter()
                    .map(|&leaf| Contact { pair: Pair::new(hosts[0], leaf), during: 0.0..f64::INFINITY });
                return Ok((vec![(hosts[0], Track::resting_at(Point::default()))], spokes.collect()));
            }
        };
        Ok((layout.tracks(hosts, spacing), Vec::new()))
    }
}
