//! Finds the line of a place in YAML text. The parser tells a position only in an error, so this follows the place as
//! far as it leads, and fails there.

use std::fmt;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::problem::Place;

/// If the place's last key is given more than once, this passes over the first `repeats` of them.
pub(super) fn line_of(yaml: &str, place: &Place, repeats: usize) -> Option<usize> {
    let stop = Walk { steps: &place.0, repeats }.deserialize(serde_yaml::Deserializer::from_str(yaml)).err()?;
    Some(stop.location()?.line())
}

struct Walk<'a> {
    steps: &'a [String],
    repeats: usize,
}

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
        if let Some((Ok(index), rest)) = self.steps.split_first().map(|(step, rest)| (step.parse::<usize>(), rest)) {
            for _ in 0..index {
                list.next_element::<IgnoredAny>()?;
            }
            list.next_element_seed(Walk { steps: rest, ..self })?;
        }
        Err(de::Error::custom("here"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if let Some((wanted, rest)) = self.steps.split_first() {
            let mut passed = 0;
            while let Some(found) =
                map.next_key_seed(Key { wanted, last: rest.is_empty() && passed == self.repeats })?
            {
                if found && !rest.is_empty() {
                    map.next_value_seed(Walk { steps: rest, ..self })?;
                } else {
                    passed += usize::from(found);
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
