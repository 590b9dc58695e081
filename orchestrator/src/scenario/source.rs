//! From YAML text and `--set` options to a [`File`], and from a problem's place back to its line.

use std::fmt;
use std::io::Read;
use std::path::Path;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_path_to_error::Segment;
use serde_yaml::{Mapping, Value};

use super::file::File;
use super::problem::{Error, Place, Problem};
use crate::text;

const LARGEST: u64 = 16 << 20;

pub(super) struct Source {
    origin: String,
    text: String,
    value: Value,
    /// Each `--set` option, with the place of what it added or replaced.
    settings: Vec<(String, Place)>,
}

impl Source {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let origin = path.display().to_string();
        let error = |line, cause: String| Error { origin: origin.clone(), line, cause };
        let mut text = String::new();
        match text::open(path).and_then(|file| file.take(LARGEST + 1).read_to_string(&mut text)) {
            Ok(len) if len as u64 <= LARGEST => {}
            Ok(_) => return Err(error(None, "a scenario may be at most 16 MiB; put long paths in a trace".into())),
            Err(cause) => return Err(error(None, cause.to_string())),
        }
        let yaml_error = |cause: serde_yaml::Error| error(cause.location().map(|at| at.line()), cause.to_string());
        // Reading into a `Value` first refuses a key that is given twice.
        let mut value: Value = serde_yaml::from_str(&text).map_err(yaml_error)?;
        value.apply_merge().map_err(yaml_error)?;
        Ok(Self { origin, text, value, settings: Vec::new() })
    }

    /// Applies `key.path=value`.
    pub(super) fn set(&mut self, setting: &str) -> Result<(), Error> {
        let error = |cause: String| Error { origin: format!("--set {setting}"), line: None, cause };
        let (keys, new) = setting.split_once('=').ok_or_else(|| error("expected key.path=value".into()))?;
        let place = Place::of(keys.trim());
        let (mut value, mut existing) = (&mut self.value, 0);
        for key in &place.0 {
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
        *value = serde_yaml::from_str(new).map_err(|cause| error(cause.to_string()))?;
        self.settings.push((setting.to_owned(), Place(place.0.into_iter().take(existing + 1).collect())));
        Ok(())
    }

    pub(super) fn parse(&self) -> Result<File, Problem> {
        serde_path_to_error::deserialize(&self.value).map_err(|error| {
            let steps = error.path().iter().filter_map(|segment| match segment {
                Segment::Seq { index } => Some(index.to_string()),
                Segment::Map { key } => Some(key.clone()),
                Segment::Enum { .. } | Segment::Unknown => None,
            });
            Place(steps.collect()).problem(in_users_words(&error.inner().to_string()))
        })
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
        let stop = Walk(&place.0).deserialize(serde_yaml::Deserializer::from_str(&self.text)).err();
        let line = stop.and_then(|stop| stop.location()).map_or(1, |at| at.line());
        Error { origin: self.origin.clone(), line: Some(line), cause }
    }
}

/// Rewords serde's messages, and adds the nearest right word to one that lists them.
fn in_users_words(message: &str) -> String {
    let unknown = [("unknown field", "key"), ("unknown variant", "value")];
    if let Some((_, noun)) = unknown.iter().find(|(start, _)| message.starts_with(start))
        && let Some((found, expected)) = message.rsplit_once("`, expected ")
    {
        let word = found.split_once('`').map_or(found, |(_, word)| word);
        let known: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
        let nearest = text::nearest(word, known.iter().copied()).unwrap_or_default();
        return format!("unknown {noun} `{word}`; did you mean `{nearest}`? (known here: {})", known.join(", "));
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
        ("expected f64", "expected a number"),
        ("expected a boolean", "expected true or false"),
    ];
    rewordings.iter().fold(message.to_owned(), |message, (serde, ours)| message.replace(serde, ours))
}

/// Follows a place through the YAML as far as it leads, and fails there: the parser tells a position only in an error.
struct Walk<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("to go further")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if let Some((Ok(index), rest)) = self.0.split_first().map(|(step, rest)| (step.parse::<usize>(), rest)) {
            for _ in 0..index {
                list.next_element::<IgnoredAny>()?;
            }
            list.next_element_seed(Walk(rest))?;
        }
        Err(de::Error::custom("here"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if let Some((wanted, rest)) = self.0.split_first() {
            while let Some(found) = map.next_key_seed(Key { wanted, last: rest.is_empty() })? {
                if found {
                    map.next_value_seed(Walk(rest))?;
                } else {
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        Err(de::Error::custom("here"))
    }
}

/// Tells whether a key is the wanted one. If that ends the walk, it fails on the key's own line.
struct Key<'a> {
    wanted: &'a str,
    last: bool,
}

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<bool, E> {
        if key == self.wanted && self.last { Err(E::custom("here")) } else { Ok(key == self.wanted) }
    }
}
