//! Keeps decimals as they were written. YAML would round them to floats, and a constraint is exact.

use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_yaml::Value;

/// Reads the text that gave `value` again, and puts each float's own text in its place: everywhere, or only under a key.
pub(super) fn keep_decimals(value: &mut Value, yaml: &str, under: Option<&str>) -> Result<(), serde_yaml::Error> {
    Again { value, under }.deserialize(serde_yaml::Deserializer::from_str(yaml))
}

struct Again<'a> {
    value: &'a mut Value,
    under: Option<&'a str>,
}

impl<'de> DeserializeSeed<'de> for Again<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.value {
            Value::Number(number) if number.is_f64() => *self.value = String::deserialize(deserializer)?.into(),
            Value::Sequence(_) | Value::Mapping(_) => deserializer.deserialize_any(self)?,
            Value::Null => drop(Option::<IgnoredAny>::deserialize(deserializer)?),
            _ => drop(IgnoredAny::deserialize(deserializer)?),
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for Again<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("what was there before")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let mut values = self.value.as_sequence_mut().into_iter().flatten();
        values.try_for_each(|value| list.next_element_seed(Again { value, under: None }).map(drop))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        for (key, value) in self.value.as_mapping_mut().into_iter().flatten() {
            map.next_key::<IgnoredAny>()?;
            match self.under.is_none_or(|wanted| key == wanted) {
                true => map.next_value_seed(Again { value, under: None })?,
                false => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}
