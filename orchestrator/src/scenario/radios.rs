//! The key `radio`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::file::{self, Name};
use super::links::{amended, checked};
use super::problem::{Place, Problem};
use super::units::{Metres, Percent, Rate, Time};
use crate::hosts::Hosts;
use crate::link::Shape;

const MOST_STEPS: usize = 32;

/// In metres.
#[derive(Clone, Debug)]
pub struct Radios {
    /// How far each host is heard.
    pub ranges: Vec<f64>,
    /// The shape of every link that is not given its own, and then that from each distance on, the nearest first.
    pub shape: Shape,
    pub steps: Vec<(f64, Shape)>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `range` and `delay`")]
pub(super) struct Radio {
    pub(super) range: Metres,
    ranges: Option<BTreeMap<Name, Metres>>,
    delay: Time,
    jitter: Time,
    loss: Percent,
    rate: Rate,
    steps: Option<Vec<Step>>,
    #[serde(deserialize_with = "file::present")]
    path_loss: Option<PathLoss>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a step such as { beyond: 100m, loss: 5%, rate: 6mbit }")]
struct Step {
    beyond: Metres,
    delay: Option<Time>,
    jitter: Option<Time>,
    loss: Option<Percent>,
    rate: Option<Rate>,
}

/// In decibels: the deviation of the shadowing, and the ratio of signal to noise at the range.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "settings such as { exponent: 3, shadowing: 4 }")]
struct PathLoss {
    exponent: f64,
    shadowing: f64,
    snr: f64,
    steps: u32,
}

impl Default for Radio {
    fn default() -> Self {
        let (zero, loss) = (Time::default(), Percent(0.0));
        // The range of ns-2's default radio, which most published traces assume.
        Self {
            range: Metres(250.0),
            ranges: None,
            delay: zero,
            jitter: zero,
            loss,
            rate: Rate(None),
            steps: None,
            path_loss: None,
        }
    }
}

impl Default for PathLoss {
    fn default() -> Self {
        Self { exponent: 3.0, shadowing: 4.0, snr: 5.0, steps: 8 }
    }
}

impl Radios {
    /// The nearest first.
    pub fn shapes(&self) -> impl Iterator<Item = Shape> {
        [self.shape].into_iter().chain(self.steps.iter().map(|step| step.1))
    }
}

impl Radio {
    pub(super) fn resolve(&self, hosts: &Hosts) -> Result<Radios, Problem> {
        let place = Place::of("radio");
        let shape = checked(
            Shape { delay: self.delay.0, jitter: self.jitter.0, loss: self.loss.0 / 100.0, rate: self.rate.0 },
            &place,
        )?;
        let (mut ranges, mut given) = (vec![self.range.0; hosts.count()], vec![false; hosts.count()]);
        for (name, range) in self.ranges.iter().flatten() {
            let place = place.at("ranges").at(&name.0);
            place.require(range.0 > 0.0, "must be more than 0")?;
            for host in super::some_hosts(hosts, std::slice::from_ref(name), &place)? {
                place.require(
                    !std::mem::replace(&mut given[host.index()], true),
                    format_args!("`{}` has two ranges", hosts.name(host)),
                )?;
                ranges[host.index()] = range.0;
            }
        }
        if let Some(model) = &self.path_loss {
            place
                .at("path_loss")
                .require(self.steps.is_none() && self.ranges.is_none(), "goes with neither `steps` nor `ranges`")?;
            let mut steps = model.steps(self.range.0, shape, &place.at("path_loss"))?;
            return Ok(Radios { ranges, shape: steps.remove(0).1, steps });
        }

        let mut written: Vec<_> = self.steps.iter().flatten().enumerate().collect();
        place.at("steps").require(written.len() <= MOST_STEPS, format_args!("there may be at most {MOST_STEPS}"))?;
        written.sort_by(|a, b| a.1.beyond.0.total_cmp(&b.1.beyond.0));
        let (mut steps, longest) = (Vec::new(), ranges.iter().copied().fold(0.0, f64::max));
        for (index, &Step { beyond, delay, jitter, loss, rate }) in written {
            let (place, (nearer, before)) =
                (place.at("steps").at(index), steps.last().copied().unwrap_or((0.0, shape)));
            let cause =
                format_args!("each step has a distance of its own, above 0 and below the range, {}", Metres(longest));
            place.at("beyond").require(nearer < beyond.0 && beyond.0 < longest, cause)?;
            steps.push((
                beyond.0,
                amended(before, &file::Link { delay, jitter, loss, rate, ..file::Link::default() }, &place)?,
            ));
        }
        Ok(Radios { ranges, shape, steps })
    }
}

impl PathLoss {
    /// Even steps from 0, each with the qualities at its middle. A frame is lost if shadowing takes its signal below
    /// the mean signal at the range. The rate falls as Shannon's capacity does.
    fn steps(&self, range: f64, best: Shape, place: &Place) -> Result<Vec<(f64, Shape)>, Problem> {
        place.at("exponent").require((1.0..=10.0).contains(&self.exponent), "must be from 1 to 10")?;
        place.at("shadowing").require((0.0..=50.0).contains(&self.shadowing), "must be from 0 to 50 decibels")?;
        place.at("snr").require((-30.0..=60.0).contains(&self.snr), "must be from -30 to 60 decibels")?;
        place
            .at("steps")
            .require((1..=MOST_STEPS as u32).contains(&self.steps), format_args!("must be from 1 to {MOST_STEPS}"))?;
        let margin = |step: u32| 10.0 * self.exponent * (f64::from(self.steps) / (f64::from(step) + 0.5)).log10();
        let capacity = |step| (10_f64.powf((self.snr + margin(step)) / 10.0)).ln_1p();
        let step = |step| {
            let faded = libm::erfc(margin(step) / (self.shadowing * std::f64::consts::SQRT_2)) / 2.0;
            let loss = ((1.0 - (1.0 - best.loss) * (1.0 - faded)) * 1e6).round() / 1e6;
            let rate = best.rate.map(|rate| ((rate as f64 * capacity(step) / capacity(0)).round() as u64).max(1000));
            (range * f64::from(step) / f64::from(self.steps), Shape { loss, rate, ..best })
        };
        Ok((0..self.steps).map(step).collect())
    }
}
