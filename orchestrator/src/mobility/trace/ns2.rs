//! ns-2 movement files, as setdest, BonnMotion and SUMO write them, with ns-2's own meaning.
//!
//! ```text
//! $node_(3) set X_ 12.5                        start position; also Y_ and Z_
//! $ns_ at 7.0 "$node_(3) setdest 40 90 2.5"    from 7 s, head for (40, 90) at 2.5 m/s
//! $ns_ at 9.0 "$node_(3) set X_ 70"            jump, and stand still
//! $ns_ at 4.0 "$g(3) start"                    in SUMO's activity file; also stop
//! ```

use std::collections::BTreeMap;
use std::io::BufRead;

use super::input::{Numbers, each_line};
use super::{Error, Roll, Settings, Trace};
use crate::mobility::{FARTHEST, Point, Track};
use crate::text;

const UNKNOWN: &str = "expected `$node_(N) set X_ NUMBER` or `$ns_ at TIME \"$node_(N) setdest X Y SPEED\"`";

#[derive(Clone, Copy)]
enum Order {
    Set { axis: usize, value: f64 },
    SetDest { x: f64, y: f64, speed: f64 },
}

#[derive(Default)]
struct Node {
    start: [Option<f64>; 3],
    orders: Vec<(f64, Order)>,
    /// When it starts and stops. With neither, it is always there.
    activity: Vec<(f64, bool)>,
}

struct Script {
    nodes: BTreeMap<u64, Node>,
    numbers: Numbers,
    roll: Roll,
    latest: f64,
}

/// The length is the time of the last timed line: the format stores none, and legs may go on for long after.
pub(super) fn read<R: BufRead>(input: R, activity: Option<R>, settings: &Settings) -> Result<Trace, Error> {
    let mut script =
        Script { nodes: BTreeMap::new(), numbers: Numbers::new(settings.decimal), roll: Roll::default(), latest: 0.0 };
    each_line(input, |_, text| script.take(text))?;
    if let Some(activity) = activity {
        each_line(activity, |_, text| script.take(text)).map_err(|error| Error { in_activity: true, ..error })?;
    }
    let Script { nodes, numbers, roll, latest } = script;
    numbers.finish()?;

    // ns-2 would put them all at the origin, in a false full mesh.
    let mut unplaced = nodes.iter().filter(|(_, node)| node.start[..2].contains(&None)).map(|(id, _)| id).peekable();
    if settings.start.is_none() && unplaced.peek().is_some() {
        return Err(Error::whole(format!(
            "no start position (`set X_` and `set Y_`) for nodes {}; add them, or give one for all as `start: {{ x: 0, y: 0 }}` beside `file`",
            text::list(unplaced)
        )));
    }
    let names = nodes.keys().map(u64::to_string).collect();
    let tracks = nodes.into_values().map(|node| node.track(settings.start.unwrap_or_default())).enumerate().collect();
    Ok(Trace { names, tracks, length: Some(latest), ..roll.into_trace() })
}

impl Script {
    fn take(&mut self, text: &str) -> Result<(), String> {
        let code = text.split('#').next().unwrap_or_default();
        if code.matches('"').count() % 2 == 1 || code.matches('{').count() != code.matches('}').count() {
            return Err("a quote or brace is not closed; has the file been cut short?".to_owned());
        }
        for statement in code.split(';') {
            let is_separator = |c: char| c.is_whitespace() || matches!(c, '"' | '{' | '}');
            let words: Vec<&str> = statement.split(is_separator).filter(|word| !word.is_empty()).collect();
            let (time, words) = match words[..] {
                ["$ns_" | "$ns", "at", time, ref rest @ ..] if !rest.is_empty() => {
                    (Some(self.numbers.within(time, "time", 0.0, 1e9)?), rest)
                }
                ref all => (None, all),
            };
            self.latest = self.latest.max(time.unwrap_or(0.0));
            let (node, order) = match *words {
                // God holds setdest's own hop counts, which say nothing about movement.
                [] | ["$god_" | "$god", ..] | ["set", "god_" | "god", ..] => continue,
                [node, state @ ("start" | "stop")] => {
                    self.node(node)?.activity.push((time.unwrap_or(0.0), state == "start"));
                    continue;
                }
                [node, "set", axis, value] => {
                    let axis = ["X_", "Y_", "Z_"].iter().position(|&name| name == axis).ok_or(UNKNOWN)?;
                    (node, Order::Set { axis, value: self.numbers.coordinate(value)? })
                }
                [node, "setdest", x, y, speed] => {
                    let (x, y) = (self.numbers.coordinate(x)?, self.numbers.coordinate(y)?);
                    (node, Order::SetDest { x, y, speed: self.numbers.within(speed, "speed", 0.0, FARTHEST)? })
                }
                [_, "setdest", _, _, _, _] => {
                    return Err("a setdest with four numbers may mean `x y z speed` or `x y speed status`; export it with three".to_owned());
                }
                _ => return Err(UNKNOWN.to_owned()),
            };
            let node = self.node(node)?;
            match (time, order) {
                (None, Order::Set { axis, value }) => node.start[axis] = Some(value),
                _ => node.orders.push((time.unwrap_or(0.0), order)),
            }
        }
        Ok(())
    }

    fn node(&mut self, word: &str) -> Result<&mut Node, String> {
        let inner =
            ["$node_(", "$node(", "$g("].iter().find_map(|start| word.trim_start_matches('\\').strip_prefix(start));
        let number = inner.and_then(|inner| inner.strip_suffix(')')?.parse::<u64>().ok());
        let number = number.ok_or_else(|| {
            format!("`{}` is not a node; expected `$node_(N)` with a whole number N", text::excerpt(word))
        })?;
        self.roll.count_row()?;
        if !self.nodes.contains_key(&number) {
            self.roll.number(&number.to_string())?;
        }
        Ok(self.nodes.entry(number).or_default())
    }
}

impl Node {
    fn track(mut self, default_start: Point) -> Track {
        let mut track =
            Track::resting_at(Point([0, 1, 2].map(|axis| self.start[axis].unwrap_or(default_start.0[axis]))));
        self.orders.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (time, order) in self.orders {
            let mut here = track.position(time);
            match order {
                Order::Set { axis, value } => {
                    here.0[axis] = value;
                    track.place(time, here);
                }
                Order::SetDest { x, y, speed } => {
                    let target = Point([x, y, here.0[2]]);
                    // At speed 0 the node never arrives: it stops where it is.
                    match time + (target - here).length() / speed {
                        arrival if arrival.is_finite() => track.travel(time, target, arrival),
                        _ => track.place(time, here),
                    }
                }
            }
        }
        self.activity.sort_by(|a, b| a.0.total_cmp(&b.0));
        match self.activity.first() {
            None => track,
            Some(&(_, starts)) => track.switched([(0.0, !starts)].into_iter().chain(self.activity)),
        }
    }
}
