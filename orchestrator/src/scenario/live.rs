//! Events that are given while a run goes on. They join its scenario, which then repeats the run with them.

use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value};

use super::problem::{Error, Place};
use super::source::Source;
use super::units::Time;
use super::{Event, Scenario, events, file};
use crate::link::{Pair, Shape};

#[derive(Clone, Debug)]
pub struct LiveEvent {
    pub event: Event,
    written: file::Event,
}

impl Scenario {
    /// Reads an entry of `events` that has no `at`, as happening `now` and after `earlier` live ones that are kept.
    pub fn read_live(
        &self,
        mut given: Map<String, Value>,
        (now, earlier): (Duration, usize),
        shape_of: &dyn Fn(Pair) -> Shape,
    ) -> Result<LiveEvent, Error> {
        let (place, has_time) = (Place::default(), given.insert("at".into(), Time(now).to_string().into()).is_some());
        let source = Source::made(Path::new("the event"), serde_yaml::to_value(given).expect("JSON is YAML"));
        let read = || {
            place.at("at").require(!has_time, "a live event happens at once")?;
            let written = source.parse()?;
            let event =
                events::one(&self.filled, &self.hosts, shape_of, (self.events.len() + earlier, &written), &place)?;
            place.require(event != Event::Wait, "only `caravan sim` can `wait`")?;
            if let Event::Shape(pair, _, mut shape) = event {
                for (at, later) in self.events.iter().filter(|(at, _)| *at > now) {
                    if let Event::Shape(other, amendment, _) = later
                        && *other == pair
                    {
                        shape = amendment.to(shape);
                        let cause =
                            format_args!("with the scenario's `shape` at {at:?}, the jitter would exceed the delay");
                        place.at("shape").require(shape.jitter <= shape.delay, cause)?;
                    }
                }
            }
            Ok(LiveEvent { event, written })
        };
        read().map_err(|problem| source.explain(problem))
    }

    /// One whose [`Self::to_yaml`] has these events too.
    pub fn with_live(&self, live: Vec<LiveEvent>) -> Self {
        let mut scenario = self.clone();
        scenario.filled.events.extend(live.into_iter().map(|live| live.written));
        scenario
    }
}
