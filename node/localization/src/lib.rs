//! Localization (sections 4 and 5.2 of the PRO-MOTION paper): a constraint over several hosts' variables holds as long
//! as each variable stays in its side of a box that lies inside it.
//!
//! [`decide`] says exactly whether a box does. [`grow`] finds a good one: floats propose it, and [`decide`] approves it.
//! Variables are numbered from 0, and a box is a slice with an [`Interval`] for each.

mod decide;
mod grow;
mod interval;
mod number;
mod parse;
mod polynomial;

pub use decide::{Effort, Verdict, decide, tidy};
pub use grow::{Axis, Goal, Pace, grow};
pub use interval::{Interval, Span};
pub use number::Number;
pub use parse::{ParseError, parse_constraints, parse_expression};
pub use polynomial::{Constraint, Polynomial, connected};
