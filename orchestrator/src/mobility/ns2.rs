//! ns-2 movement files, as setdest, BonnMotion and SUMO write them, with ns-2's own meaning.
//!
//! ```text
//! $node_(3) set X_ 12.5                        start position; also Y_ and Z_
//! $ns_ at 7.0 "$node_(3) setdest 40 90 2.5"    from 7 s, head for (40, 90) at 2.5 m/s
//! $ns_ at 9.0 "$node_(3) set X_ 70"            jump, and stand still
//! ```

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};

use super::{FARTHEST, Point, Track};
use crate::text;

/// Far longer than any real line, so that a file of another kind is refused before it fills the memory.
const LONGEST_LINE: u64 = 64 << 10;

#[derive(Debug, PartialEq)]
pub struct Trace {
    /// Each node's number and movement, in order of number.
    pub tracks: Vec<(u64, Track)>,
    /// The time of the last timed line, in seconds. The format stores no duration, and legs may go on for long after.
    pub length: f64,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{cause}")]
    Line { line: usize, cause: Cause },
    #[error("it places and moves no node")]
    Empty,
    #[error(
        "no start position (`set X_` and `set Y_`) for nodes {0}; add them, or give one for all as `start: {{ x: 0, \
         y: 0 }}` beside `file`"
    )]
    Unplaced(String),
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error("the line is longer than {LONGEST_LINE} bytes")]
    TooLong,
    #[error("a quote or brace is not closed; has the file been cut short?")]
    Unclosed,
    #[error("expected `$node_(N) set X_ NUMBER` or `$ns_ at TIME \"$node_(N) setdest X Y SPEED\"`")]
    Unknown,
    #[error("`{0}` is not a node; expected `$node_(N)` with a whole number N")]
    Node(String),
    #[error("`{word}` is not a {what}; expected a number from {least:e} to {FARTHEST:e}, with a point for decimals")]
    Number { word: String, what: &'static str, least: f64 },
    #[error("a setdest with four numbers may mean `x y z speed` or `x y speed status`; export it with three")]
    FourNumbers,
}

#[derive(Clone, Copy)]
enum Order {
    Set { axis: usize, value: f64 },
    SetDest { x: f64, y: f64, speed: f64 },
}

#[derive(Default)]
struct Node {
    start: [Option<f64>; 3],
    orders: Vec<(f64, Order)>,
}

/// `start` places the nodes that the file does not. ns-2 would put them all at the origin, in a false full mesh.
pub fn read(mut input: impl BufRead, start: Option<Point>) -> Result<Trace, Error> {
    let mut nodes: BTreeMap<u64, Node> = BTreeMap::new();
    let mut text = String::new();
    for line in 1.. {
        text.clear();
        let outcome = match input.by_ref().take(LONGEST_LINE).read_line(&mut text) {
            Ok(0) => break,
            Ok(len) if len as u64 == LONGEST_LINE => Err(Cause::TooLong),
            Ok(_) => text.split('\r').try_for_each(|text| read_line(text, &mut nodes)),
            Err(error) => Err(error.into()),
        };
        outcome.map_err(|cause| Error::Line { line, cause })?;
    }

    let unplaced = || nodes.iter().filter(|(_, node)| node.start[..2].contains(&None)).map(|(id, _)| id);
    if nodes.is_empty() {
        return Err(Error::Empty);
    } else if start.is_none() && unplaced().next().is_some() {
        return Err(Error::Unplaced(text::list(unplaced())));
    }
    let length = nodes.values().flat_map(|node| &node.orders).map(|&(time, _)| time).fold(0.0, f64::max);
    let tracks = nodes.into_iter().map(|(id, node)| (id, node.track(start.unwrap_or_default()))).collect();
    Ok(Trace { tracks, length })
}

fn read_line(text: &str, nodes: &mut BTreeMap<u64, Node>) -> Result<(), Cause> {
    let code = text.split('#').next().unwrap_or_default();
    if code.matches('"').count() % 2 == 1 || code.matches('{').count() != code.matches('}').count() {
        return Err(Cause::Unclosed);
    }
    for statement in code.split(';') {
        let is_separator = |c: char| c.is_whitespace() || matches!(c, '"' | '{' | '}');
        let words: Vec<&str> = statement.split(is_separator).filter(|word| !word.is_empty()).collect();
        let (time, words) = match words[..] {
            ["$ns_" | "$ns", "at", time, ref rest @ ..] if !rest.is_empty() => (Some(number(time, "time", 0.0)?), rest),
            ref all => (None, all),
        };
        let coordinate = |word| number(word, "coordinate", -FARTHEST);
        let (node, order) = match *words {
            // God holds setdest's own hop counts, which say nothing about movement.
            [] | ["$god_" | "$god", ..] | ["set", "god_" | "god", ..] => continue,
            [node, "set", axis, value] => {
                let axis = ["X_", "Y_", "Z_"].iter().position(|&name| name == axis).ok_or(Cause::Unknown)?;
                (node, Order::Set { axis, value: coordinate(value)? })
            }
            [node, "setdest", x, y, speed] => {
                (node, Order::SetDest { x: coordinate(x)?, y: coordinate(y)?, speed: number(speed, "speed", 0.0)? })
            }
            [_, "setdest", _, _, _, _] => return Err(Cause::FourNumbers),
            _ => return Err(Cause::Unknown),
        };
        let node = nodes.entry(node_number(node).ok_or_else(|| Cause::Node(node.to_owned()))?).or_default();
        match (time, order) {
            (None, Order::Set { axis, value }) => node.start[axis] = Some(value),
            _ => node.orders.push((time.unwrap_or(0.0), order)),
        }
    }
    Ok(())
}

fn node_number(word: &str) -> Option<u64> {
    let word = word.trim_start_matches('\\');
    word.strip_prefix("$node_(").or_else(|| word.strip_prefix("$node("))?.strip_suffix(')')?.parse().ok()
}

fn number(word: &str, what: &'static str, least: f64) -> Result<f64, Cause> {
    let value = word.parse().ok().filter(|value| (least..=FARTHEST).contains(value));
    // Adding zero turns -0 into 0.
    value.map(|value: f64| value + 0.0).ok_or_else(|| Cause::Number { word: word.to_owned(), what, least })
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
        track
    }
}
