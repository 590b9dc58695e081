//! Values that may be written in more than one form. `#[serde(untagged)]` would lose the place and cause of an error.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::file::{Decimal, Formulas, Hosts, Link, Name, OneOrMore, ShortLink, Text};

/// Text, or a whole number as text. It holds what to call the thing in an error.
struct Words(&'static str);

impl Visitor<'_> for Words {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (in quotes, if YAML would read it as something else)", self.0)
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_u64<E>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Words("a host's name")).map(Self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Words("a number, or text")).map(Self)
    }
}

impl TryFrom<Text> for Decimal {
    type Error = String;

    fn try_from(text: Text) -> Result<Self, String> {
        text.0.parse().map(Self)
    }
}

impl<'de> Deserialize<'de> for Formulas {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;

        impl<'de> Visitor<'de> for Forms {
            type Value = Vec<(String, String)>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a formula, a list of them, or names with a formula for each")
            }

            fn visit_str<E>(self, formula: &str) -> Result<Self::Value, E> {
                Ok(vec![("0".to_owned(), formula.to_owned())])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                let formulas = Vec::<Text>::deserialize(SeqAccessDeserializer::new(list))?;
                Ok(formulas.into_iter().enumerate().map(|(at, formula)| (at.to_string(), formula.0)).collect())
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let entries = std::iter::from_fn(|| map.next_entry::<Text, Text>().transpose());
                entries.map(|entry| entry.map(|(name, formula)| (name.0, formula.0))).collect()
            }
        }
        deserializer.deserialize_any(Forms).map(Self)
    }
}

impl Serialize for Formulas {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, formula)| (name, formula)))
    }
}

impl<'de> Deserialize<'de> for Hosts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;

        impl<'de> Visitor<'de> for Forms {
            type Value = Hosts;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a count, or a list of names such as [a, b, c]")
            }

            fn visit_u64<E: de::Error>(self, count: u64) -> Result<Hosts, E> {
                Ok(Hosts::Count(count))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, names: A) -> Result<Hosts, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(names)).map(Hosts::Names)
            }
        }
        deserializer.deserialize_any(Forms)
    }
}

impl<'de> Deserialize<'de> for ShortLink {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;

        impl<'de> Visitor<'de> for Forms {
            type Value = Link;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a link such as [a, b] or { between: [a, b], delay: 10ms }")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, ends: A) -> Result<Link, A::Error> {
                Ok(Link { between: Vec::deserialize(SeqAccessDeserializer::new(ends))?, ..Link::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Link, A::Error> {
                Link::deserialize(MapAccessDeserializer::new(keys))
            }
        }
        deserializer.deserialize_any(Forms).map(ShortLink)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms<T>(PhantomData<T>);

        fn one<'de, T: Deserialize<'de>, E: de::Error>(item: impl IntoDeserializer<'de, E>) -> Result<Vec<T>, E> {
            T::deserialize(item.into_deserializer()).map(|item| vec![item])
        }

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Forms<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("one value, or a list")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items))
            }

            fn visit_str<E: de::Error>(self, item: &str) -> Result<Vec<T>, E> {
                one(item)
            }

            fn visit_u64<E: de::Error>(self, item: u64) -> Result<Vec<T>, E> {
                one(item)
            }

            fn visit_f64<E: de::Error>(self, item: f64) -> Result<Vec<T>, E> {
                one(item)
            }
        }
        deserializer.deserialize_any(Forms(PhantomData)).map(OneOrMore)
    }
}
