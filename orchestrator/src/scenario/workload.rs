//! What a script can draw at random: numbers in a range, random walks, and outages.

use std::time::Duration;

use caravan_core::Cue;
use caravan_localization::Number;
use caravan_promotion::api::Request;
use caravan_promotion::quantity;
use rand::Rng;
use rand_distr::StandardNormal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::file::Decimal;
use super::problem::{Place, Problem};
use crate::random;

/// The numbers of an argument such as `-1..-5` or `0.90..1.10`, in steps of the last place that is written.
pub(super) struct Range<'a> {
    /// The text before it.
    start: &'a str,
    low: Number,
    step: Number,
    pub(super) steps: i64,
}

impl<'a> Range<'a> {
    pub(super) fn ending(text: &'a str) -> Option<Self> {
        let (start, range) = text.rsplit_once(' ').filter(|(start, _)| start.split_whitespace().count() == 2)?;
        let (first, last) = range.split_once("..")?;
        let places =
            [first, last].map(|end| end.split_once('.').map_or(0, |(_, places)| places.len())).into_iter().max()?;
        let (step, first, last) =
            (Number::power_of_ten(-(places.min(30) as i32)), quantity(first).ok()?, quantity(last).ok()?);
        let (low, high) = if first < last { (first, last) } else { (last, first) };
        Some(Self { steps: ((high - &low) / &step).to_string().parse().ok()?, start, low, step })
    }

    /// The whole text, with the number that is so many steps up.
    pub(super) fn at(&self, steps: i64) -> String {
        format!("{} {}", self.start, &self.low + &self.step * Number::from(steps))
    }
}

/// A measurement that takes a normal step each time, and is pulled a part of the way back to its mean.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a walk such as { mean: 1.05, step: 0.01, pull: 0.01 }")]
pub(super) struct Walk {
    mean: Decimal,
    step: Decimal,
    pull: Option<Decimal>,
}

pub(super) struct Walker {
    value: f64,
    mean: f64,
    step: f64,
    pull: f64,
}

impl Walk {
    pub(super) fn start(&self, place: &Place) -> Result<Walker, Problem> {
        let (mean, step) = (self.mean.0.to_f64(), self.step.0.to_f64());
        let pull = self.pull.as_ref().map_or(0.0, |pull| pull.0.to_f64());
        place.at("mean").require(mean.abs() <= 1e12, "must be within ±1e12")?;
        place.at("step").require((1e-12..=1e9).contains(&step), "must be from 1e-12 to 1e9")?;
        place.at("pull").require((0.0..=1.0).contains(&pull), "must be from 0 to 1")?;
        Ok(Walker { value: mean, mean, step, pull })
    }
}

impl Walker {
    /// To about a thousandth of a step.
    pub(super) fn next(&mut self, rng: &mut impl Rng) -> String {
        self.value += self.step * rng.sample::<f64, _>(StandardNormal) - self.pull * (self.value - self.mean);
        format!("{:.*}", (3.0 - self.step.log10()).round().max(0.0) as usize, self.value)
    }
}

/// Switches the radio off for this `share` of the time, and for `lasting` on average. It starts in its steady state,
/// and ends with the radio on.
pub(super) fn outages(
    share: f64,
    lasting: Duration,
    (from, until): (Duration, Duration),
    rng: &mut impl Rng,
) -> Vec<Cue> {
    let between =
        Duration::try_from_secs_f64(lasting.as_secs_f64() * (1.0 - share) / share).unwrap_or(until).min(until * 1000);
    let (mut cues, mut at, mut on) = (Vec::new(), from, !rng.random_bool(share));
    while at < until {
        cues.push(Cue { at, request: Request::Radio { on } });
        (at, on) = (at + random::wait(if on { between } else { lasting }, rng), !on);
    }
    cues.push(Cue { at: until, request: Request::Radio { on: true } });
    cues
}
