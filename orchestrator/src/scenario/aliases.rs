//! Bounds what a YAML text comes to once its aliases are expanded, before any of that is built.

use std::fmt;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

/// In bytes of text, with a few more for each value.
const MOST: usize = 64 << 20;
const EACH: usize = 16;
const TOO_MUCH: &str = "its aliases expand it to over 64 MiB";

/// Any other fault is left for the real reading to find.
pub(super) fn require_modest(yaml: &str) -> Result<(), &'static str> {
    let mut size = 0;
    if yaml.contains('&') && yaml.contains('*') {
        let _ = Weigh(&mut size).deserialize(serde_yaml::Deserializer::from_str(yaml));
    }
    if size > MOST { Err(TOO_MUCH) } else { Ok(()) }
}

struct Weigh<'a>(&'a mut usize);

impl<'de> DeserializeSeed<'de> for Weigh<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        *self.0 += EACH;
        if *self.0 > MOST { Err(de::Error::custom(TOO_MUCH)) } else { deserializer.deserialize_any(self) }
    }
}

macro_rules! weightless {
    ($($method:ident($($value:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $value)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Weigh<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    weightless!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_unit(), visit_none());

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        *self.0 += text.len();
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(Weigh(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while map.next_key_seed(Weigh(self.0))?.is_some() {
            map.next_value_seed(Weigh(self.0))?;
        }
        Ok(())
    }

    /// A value with a tag.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(Weigh(self.0))?.1.newtype_variant_seed(self)
    }
}
