//! The JSON that records are kept in: sorted, indented, and strict about repeated keys.

use std::fmt;
use std::ops::{Deref, DerefMut};

use schemars::JsonSchema;
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::conflict;
use crate::error::{Code, Error, Result};

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let cause = if conflict::has_markers(text) { conflict::CAUSE.to_owned() } else { error.to_string() };
        Error::new(Code::Damaged, cause)
    })
}

/// Sorted keys, two-space indent, unescaped text and a final newline.
pub fn render(record: &impl Serialize) -> String {
    let mut value = to_value(record);
    value.sort_all_objects();
    format!("{value:#}\n")
}

pub fn to_value(record: &impl Serialize) -> Value {
    serde_json::to_value(record).expect("our types have string keys only")
}

/// Whether a value is null, or an empty text or list.
pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// The keys of a record that this version does not know. They survive a rewrite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Extra(pub Map<String, Value>);

impl Deref for Extra {
    type Target = Map<String, Value>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Extra {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<'de> Deserialize<'de> for Extra {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.deserialize_map(StrictVisitor)? {
            StrictValue(Value::Object(map)) => Ok(Self(map)),
            _ => Err(de::Error::custom("expected an object")),
        }
    }
}

/// A word that this version knows, or one that a later version wrote. That one survives a rewrite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum OrUnknown<T> {
    Known(T),
    Unknown(String),
}

impl<T: Copy + PartialEq> OrUnknown<T> {
    pub fn known(&self) -> Option<T> {
        match self {
            Self::Known(word) => Some(*word),
            Self::Unknown(_) => None,
        }
    }

    pub fn is(&self, word: T) -> bool {
        self.known() == Some(word)
    }
}

/// Any JSON value. Unlike [`Value`], which lets the last of two equal keys win, it refuses them.
#[derive(Clone, Debug, PartialEq)]
pub struct StrictValue(pub Value);

impl<'de> Deserialize<'de> for StrictValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StrictVisitor)
    }
}

struct StrictVisitor;

macro_rules! scalars {
    ($($method:ident: $type:ty),+) => {
        $(fn $method<E>(self, value: $type) -> Result<StrictValue, E> {
            Ok(StrictValue(value.into()))
        })+
    };
}

impl<'de> Visitor<'de> for StrictVisitor {
    type Value = StrictValue;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<StrictValue, E> {
        Ok(StrictValue(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<StrictValue, A::Error> {
        let mut items = Vec::new();
        while let Some(StrictValue(item)) = seq.next_element()? {
            items.push(item);
        }
        Ok(StrictValue(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<StrictValue, A::Error> {
        let entries = unique_entries::<_, StrictValue>(map)?;
        Ok(StrictValue(entries.into_iter().map(|(key, StrictValue(value))| (key, value)).collect()))
    }
}

fn unique_entries<'de, A: MapAccess<'de>, V: Deserialize<'de>>(
    mut map: A,
) -> Result<std::collections::BTreeMap<String, V>, A::Error> {
    let mut entries = std::collections::BTreeMap::new();
    while let Some((key, value)) = map.next_entry::<String, V>()? {
        if entries.contains_key(&key) {
            return Err(de::Error::custom(format!("duplicate field `{key}`")));
        }
        entries.insert(key, value);
    }
    Ok(entries)
}

/// For `#[serde(deserialize_with)]` on a map whose keys must not repeat.
pub fn unique_map<'de, D: Deserializer<'de>, V: Deserialize<'de>>(
    deserializer: D,
) -> Result<std::collections::BTreeMap<String, V>, D::Error> {
    struct Entries<V>(std::marker::PhantomData<V>);

    impl<'de, V: Deserialize<'de>> Visitor<'de> for Entries<V> {
        type Value = std::collections::BTreeMap<String, V>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
            unique_entries(map)
        }
    }

    deserializer.deserialize_map(Entries(std::marker::PhantomData))
}

/// For `#[serde(skip_serializing_if)]`: our additions to a record are left out when empty.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Serialize, Deserialize)]
    struct Record {
        z: String,
        #[serde(flatten)]
        extra: Extra,
    }

    #[test]
    fn unknown_keys_survive_and_the_bytes_are_canonical() {
        let record: Record = parse(r#"{"z": "账", "a": {"y": [], "b": [1, null]}}"#).unwrap();
        let expected =
            "{\n  \"a\": {\n    \"b\": [\n      1,\n      null\n    ],\n    \"y\": []\n  },\n  \"z\": \"账\"\n}\n";
        assert_eq!(render(&record), expected);
    }

    #[test]
    fn a_repeated_key_is_refused_at_any_depth() {
        for text in [r#"{"z":"","z":""}"#, r#"{"z":"","a":1,"a":2}"#, r#"{"z":"","a":[{"b":1,"b":1}]}"#] {
            assert!(parse::<Record>(text).unwrap_err().message.contains("duplicate field"), "{text}");
        }
    }
}
