//! From YAML text and `--set` options to the types that describe a file.

use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use serde_yaml::{Mapping, Value};

use super::exact::keep_decimals;
use super::locate::line_of;
use super::problem::{Error, Place, Problem};
use crate::text;

const LARGEST: u64 = 16 << 20;
/// In a scenario, the key whose numbers are exact.
const EXACT: &str = "compacts";

pub(super) struct Source {
    origin: String,
    text: String,
    value: Value,
    /// Each `--set` option, with the place of what it added or replaced.
    settings: Vec<(String, Place)>,
}

impl Source {
    /// Numbers are exact throughout a file that `is_exact` and has no key `compacts`.
    pub(super) fn read(path: &Path, is_exact: bool) -> Result<Self, Error> {
        let origin = path.display().to_string();
        let error = |line, cause: String| Error { origin: origin.clone(), line, cause };
        let mut text = String::new();
        match std::fs::File::open(path)
            .map(text::decoded)
            .and_then(|file| file.take(LARGEST + 1).read_to_string(&mut text))
        {
            Ok(len) if len as u64 <= LARGEST => {}
            Ok(_) => return Err(error(None, "a scenario may be at most 16 MiB; put long paths in a trace".into())),
            Err(cause) => return Err(error(None, cause.to_string())),
        }
        if let Some(index) = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(error(Some(index + 1), "this line is not UTF-8; save the file in that encoding".into()));
        }
        super::aliases::require_modest(&text).map_err(|cause| error(None, cause.to_owned()))?;
        // Reading into a `Value` first refuses a key that is given twice.
        let mut value: Value =
            serde_path_to_error::deserialize(serde_yaml::Deserializer::from_str(&text)).map_err(|failure| {
                let cause = failure.inner().to_string();
                if cause.contains("128, expected any YAML value") {
                    let line = failure.inner().location().map(|at| at.line());
                    return error(line, format!("{}: a whole number this long needs quotes", place_of(failure.path())));
                }
                // The parser would point at the start of the map.
                let Some(key) = repeated_key(&cause) else {
                    let line = failure.inner().location().map(|at| at.line());
                    return error(line, cause + line.and_then(|line| text.lines().nth(line - 1)).map_or("", hint));
                };
                let place = place_of(failure.path()).at(key);
                error(line_of(&text, &place, 1), format!("{place}: this key is given twice"))
            })?;
        if is_exact || value.get(EXACT).is_some() {
            let under = value.get(EXACT).map(|_| EXACT);
            keep_decimals(&mut value, &text, under).map_err(|cause| error(None, cause.to_string()))?;
        }
        value.apply_merge().map_err(|cause| error(None, cause.to_string()))?;
        Ok(Self { origin, text, value, settings: Vec::new() })
    }

    /// One that has no text, and stands for the file at `path`.
    pub(super) fn made(path: &Path, value: Value) -> Self {
        Self { origin: path.display().to_string(), text: String::new(), value, settings: Vec::new() }
    }

    /// Applies `key.path=value`.
    pub(super) fn set(&mut self, setting: &str) -> Result<(), Error> {
        let error = |cause: String| Error { origin: format!("--set {setting}"), line: None, cause };
        let (keys, new) = setting.split_once('=').ok_or_else(|| error("expected key.path=value".into()))?;
        let place = Place::of(keys.trim());
        let (mut value, mut existing) = (&mut self.value, 0);
        for (depth, key) in place.0.iter().enumerate() {
            if depth == 2 && place.0[0] == "links" && value.is_sequence() && key.parse::<usize>().is_err() {
                *value = Mapping::from_iter([("between".into(), std::mem::take(value))]).into();
            }
            if value.is_null() {
                *value = Mapping::new().into();
            }
            value = match value {
                Value::Mapping(map) => {
                    let number = key.parse::<u64>().map(Value::from).ok().filter(|number| map.contains_key(number));
                    let key = number.unwrap_or_else(|| key.as_str().into());
                    existing += usize::from(map.contains_key(&key));
                    map.entry(key).or_insert(Value::Null)
                }
                Value::Sequence(list) => {
                    existing += 1;
                    let cause = format!("`{key}` is no index into a list of {}, counted from 0", list.len());
                    key.parse().ok().and_then(|index: usize| list.get_mut(index)).ok_or_else(|| error(cause))?
                }
                _ => return Err(error(format!("what comes before `{key}` is a single value, with no keys"))),
            };
        }
        super::aliases::require_modest(new).map_err(|cause| error(cause.to_owned()))?;
        *value = serde_yaml::from_str(new).map_err(|cause| error(cause.to_string()))?;
        if place.0[0] == EXACT {
            keep_decimals(value, new, None).map_err(|cause| error(cause.to_string()))?;
        }
        self.settings.push((setting.to_owned(), Place(place.0.into_iter().take(existing + 1).collect())));
        Ok(())
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.value.get(key).is_some()
    }

    pub(super) fn is_scenario(&self) -> bool {
        self.has(EXACT) || self.has("duration")
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        serde_path_to_error::deserialize(&self.value)
            .map_err(|error| place_of(error.path()).problem(in_users_words(&error.inner().to_string())))
    }

    pub(super) fn explain(&self, problem: Problem) -> Error {
        let (place, cause) = match problem {
            Problem::Elsewhere(error) => return error,
            Problem::Value { place, cause } if place.0.is_empty() => (place, cause),
            Problem::Value { place, cause } => (place.clone(), format!("{place}: {cause}")),
        };
        if let Some((setting, _)) = self.settings.iter().rfind(|(_, set)| place.0.starts_with(&set.0)) {
            return Error { origin: format!("--set {setting}"), line: None, cause };
        }
        Error {
            origin: self.origin.clone(),
            line: line_of(&self.text, &place, 0).or(Some(1)).filter(|_| !self.text.is_empty()),
            cause,
        }
    }
}

fn place_of(path: &serde_path_to_error::Path) -> Place {
    let steps = path.iter().filter_map(|segment| match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key } => Some(key.clone()),
        Segment::Enum { .. } | Segment::Unknown => None,
    });
    Place(steps.collect())
}

/// What usually lies behind a syntax error on a line like this.
fn hint(line: &str) -> &'static str {
    match line {
        _ if line.contains('\u{a0}') => "; the line has a no-break space where a plain one should be",
        _ if line.trim_start_matches(' ').starts_with('\t') => "; YAML is indented with spaces, not tabs",
        _ if line.starts_with("```") => "; leave out the lines of backticks",
        _ if line.contains("run:") => "; a command with braces, commas or colons needs quotes around it",
        _ => "",
    }
}

fn repeated_key(message: &str) -> Option<&str> {
    let (_, rest) = message.split_once("duplicate entry with key ")?;
    Some(rest.rsplit_once(" at line ").map_or(rest, |(key, _)| key).trim_matches('"'))
}

/// Rewords serde's messages, and adds the nearest right word to one that lists them.
fn in_users_words(message: &str) -> String {
    let unknown = [("unknown field", "key"), ("unknown variant", "value")];
    if let Some((_, noun)) = unknown.iter().find(|(start, _)| message.starts_with(start))
        && let Some((found, expected)) = message.rsplit_once("`, expected ")
    {
        let word = found.split_once('`').map_or(found, |(_, word)| word);
        let known: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
        let suggestion = text::suggest(word, known.iter().copied());
        return format!("unknown {noun} `{word}`{suggestion} (known here: {})", known.join(", "));
    }
    // A file that is no YAML at all may be read as one long string.
    if let Some((found, expected)) =
        message.strip_prefix("invalid type: string \"").and_then(|rest| rest.rsplit_once("\", expected "))
        && found.len() > 200
    {
        return in_users_words(&format!("found the text `{}`, expected {expected}", text::excerpt(found)));
    }
    let rewordings = [
        ("missing field", "missing key"),
        ("invalid type: unit value", "found nothing"),
        ("invalid type: sequence", "found a list"),
        ("invalid type:", "found"),
        ("invalid value:", "found"),
        ("expected a sequence", "expected a list"),
        ("expected a string", "expected text, in quotes"),
        ("expected u32", "expected a whole number"),
        ("expected u64", "expected a whole number"),
        ("expected i64", "expected a whole number"),
        ("expected f64", "expected a number"),
        ("expected a boolean", "expected true or false"),
    ];
    rewordings.iter().fold(message.to_owned(), |message, (serde, ours)| message.replace(serde, ours))
}
