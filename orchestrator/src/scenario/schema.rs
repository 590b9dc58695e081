//! The JSON Schema of a scenario. Most of it is derived; this has the values that may be written in several forms.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::file::{Decimal, File, Formulas, Link, Name, OneOrMore, ShortLink, Text};
use super::units::{Bytes, Metres, Percent, Quantity, Rate, Speed, Time};

/// In draft 7, which every editor knows. It checks keys and types, and leaves the rest to `caravan plan`.
pub fn schema() -> String {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<File>();
    schema.insert("title".into(), "A Caravan scenario".into());
    serde_json::to_string_pretty(&schema).expect("a schema is JSON") + "\n"
}

macro_rules! described {
    ($($type:ident: |$generator:pat_param| $schema:tt;)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

described! {
    Time: |_| { "description": Time::EXPECTED, "anyOf": [{ "type": "string" }, { "const": 0 }] };
    Percent: |_| { "description": Percent::EXPECTED, "anyOf": [{ "type": "string" }, { "const": 0 }] };
    Metres: |_| { "description": Metres::EXPECTED, "type": ["string", "number"] };
    Speed: |_| { "description": Speed::EXPECTED, "type": ["string", "number"] };
    Rate: |_| { "description": Rate::EXPECTED, "type": "string" };
    Bytes: |_| { "description": Bytes::EXPECTED, "type": "string" };
    Name: |_| { "description": "a host's name", "type": ["string", "integer"] };
    Text: |_| { "type": ["string", "number"] };
    Decimal: |_| { "description": "an exact number, such as 1.05 or 6/13", "type": ["string", "number"] };
    Formulas: |generator| {
        "description": "a formula, a list of them, or names with a formula for each",
        "type": ["string", "array", "object"],
        "items": generator.subschema_for::<Text>(),
        "additionalProperties": generator.subschema_for::<Text>(),
    };
    ShortLink: |generator| { "anyOf": [generator.subschema_for::<[Name; 2]>(), generator.subschema_for::<Link>()] };
}

impl<T: JsonSchema> JsonSchema for OneOrMore<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMore{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<T>(), generator.subschema_for::<Vec<T>>()] })
    }
}
