//! The steps of a transaction, written the same way in a scenario, on a command line and on the socket.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use caravan_localization::Number;
use serde::{Deserialize, Serialize};

use crate::{Config, Kind, kinds};

/// The longest value or record, in bytes.
pub const MOST_TEXT: usize = 1024;
/// The largest number in an operation or a variable, and the most decimal places.
pub const MOST_UNITS: i64 = 1_000_000_000_000_000;
const MOST_PLACES: i32 = 30;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Op {
    pub item: String,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Read,
    /// Refuse the transaction unless the value is this.
    Expect(String),
    Set(String),
    Add(Number),
    Append(String),
    /// Have the compact, and do nothing with it. `None` is the least that its kind offers.
    Request(Option<Need>),
    /// What the agent puts to a rule, after a transaction's own operations. No application can.
    Move(Vec<Move>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    pub variable: String,
    pub from: Number,
    pub to: Number,
}

/// What a host must be given before it can go on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Read,
    Write,
    Units(Number),
    /// Bounds that hold these values.
    Room(BTreeMap<String, Number>),
}

impl Need {
    /// Whether meeting this one would meet the other, for the same item.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        if let Self::Room(_) = self { self == other } else { self >= other }
    }
}

impl Op {
    /// Whether the item exists, and its kind has the method.
    pub fn check(&self, config: &Config) -> Result<Kind, String> {
        let kind = config.items.get(&self.item).ok_or_else(|| format!("there is no item `{}`", self.item))?.kind();
        let offered = kinds::methods(kind, &self.action);
        offered.map_err(|all| format!("`{self}`: an item of kind {} takes only {all}", kind.name()))?;
        if let (Kind::Variable, Action::Set(text) | Action::Expect(text)) = (kind, &self.action) {
            quantity(text)?;
        }
        Ok(kind)
    }
}

/// A number that an operation or a variable may have.
pub fn quantity(text: &str) -> Result<Number, String> {
    let number: Number = text.parse()?;
    let is_small = (Number::from(-MOST_UNITS)..=Number::from(MOST_UNITS)).contains(&number);
    if is_small && (number.is_whole() || (&number * Number::power_of_ten(MOST_PLACES)).is_whole()) {
        Ok(number)
    } else {
        Err(format!("`{text}` is not a decimal within ±10^15, of at most {MOST_PLACES} places"))
    }
}

impl FromStr for Op {
    type Err = String;

    /// A value is all that follows the item and one space.
    fn from_str(text: &str) -> Result<Self, String> {
        fn word(text: &str) -> (&str, &str) {
            text.trim_start().split_once(char::is_whitespace).unwrap_or((text.trim_start(), ""))
        }
        let (verb, rest) = word(text);
        let (item, rest) = word(rest);
        if rest.len() > MOST_TEXT {
            return Err(format!("the text for `{item}` is over {MOST_TEXT} bytes"));
        }
        let action = match (verb, rest.trim()) {
            ("read", "") => Some(Action::Read),
            ("request", "") => Some(Action::Request(None)),
            (_, "") => None,
            ("expect", _) => Some(Action::Expect(rest.to_owned())),
            ("set", _) => Some(Action::Set(rest.to_owned())),
            ("append", _) => Some(Action::Append(rest.to_owned())),
            ("add", number) => Some(Action::Add(quantity(number)?)),
            ("request", "read") => Some(Action::Request(Some(Need::Read))),
            ("request", "write") => Some(Action::Request(Some(Need::Write))),
            ("request", number) => {
                quantity(number).ok().filter(Number::is_positive).map(|units| Action::Request(Some(Need::Units(units))))
            }
            _ => None,
        };
        action.filter(|_| !item.is_empty()).map(|action| Self { item: item.to_owned(), action }).ok_or_else(|| {
            format!(
                "`{text}` is none of `read ITEM`, `expect ITEM VALUE`, `set ITEM VALUE`, `add ITEM NUMBER`, \
                 `append ITEM TEXT` and `request ITEM [read|write|UNITS]`; each operation is one string, in quotes"
            )
        })
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let item = &self.item;
        match &self.action {
            Action::Read => write!(f, "read {item}"),
            Action::Expect(value) => write!(f, "expect {item} {value}"),
            Action::Set(value) => write!(f, "set {item} {value}"),
            Action::Add(units) => write!(f, "add {item} {units}"),
            Action::Append(text) => write!(f, "append {item} {text}"),
            Action::Request(None) => write!(f, "request {item}"),
            Action::Request(Some(need)) => write!(f, "request {item} {need}"),
            Action::Move(_) => write!(f, "move {item}"),
        }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read => f.write_str("read"),
            Self::Write => f.write_str("write"),
            Self::Units(units) => units.fmt(f),
            Self::Room(values) => f.write_str(
                &values.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", "),
            ),
        }
    }
}

impl TryFrom<String> for Op {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Op> for String {
    fn from(op: Op) -> Self {
        op.to_string()
    }
}
