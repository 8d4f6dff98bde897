//! Reads a YAML value as the type that is asked for, which is what its author meant.
//!
//! `owner: 42` is text and `size: ${SIZE}` a number; `notify: ops` is a list of one; letter case does not matter in
//! keys and choices. A value of the wrong shape is never repeated in the error, as it may be a secret.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde_yaml::Value;

use crate::mask::MASK;

pub struct Typed {
    pub value: Value,
    /// Applied to every piece of text.
    pub expand: fn(String) -> Result<String, String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn unknown_field(field: &str, known: &'static [&'static str]) -> Self {
        match field.strip_suffix(MASK).and_then(|rest| rest.strip_suffix([':', '='])) {
            Some(key) => Self(format!("write `{key}: ` with a colon and a space before its value")),
            None => Self(format!("unknown key `{field}`: {}", choices(field, known))),
        }
    }

    fn unknown_variant(variant: &str, known: &'static [&'static str]) -> Self {
        Self(format!("unknown value `{}`: {}", if is_word(variant) { variant } else { MASK }, choices(variant, known)))
    }

    fn missing_field(field: &'static str) -> Self {
        Self(format!("`{field}` is missing: add it"))
    }
}

/// Whether it could be a key or a choice that someone got wrong, and is unlikely to be a secret in the wrong place.
fn is_word(text: &str) -> bool {
    let is_plain = |word: &str| {
        let letters = word.strip_suffix(|c: char| c.is_ascii_digit()).unwrap_or(word);
        letters.len() <= 12 && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    text.len() <= 24 && text.split(['_', '-']).all(is_plain)
}

/// A key as an error may show it. A missing space, or a comma in a password, makes a key with no value of a secret.
fn shown_key(key: &str, value: &Value, known: &[&str]) -> String {
    if let Some((name, _)) = key.split_once([':', '=']).filter(|(name, _)| is_word(name)) {
        return format!("{name}:{MASK}");
    }
    let is_typo = known.iter().any(|known| strsim::damerau_levenshtein(key, known) <= 2);
    let beside_secrets = known.is_empty() || known.iter().any(|known| matches!(*known, "url" | "smtp"));
    let may_be_secret = known.contains(&"scope") || (value.is_null() && beside_secrets);
    if is_typo || (is_word(key) && !may_be_secret) { key.into() } else { MASK.into() }
}

/// Names the nearest choice if one is near, or else all of them.
pub fn choices(given: &str, known: &[&str]) -> String {
    let nearest = known.iter().map(|choice| (strsim::damerau_levenshtein(given, choice), choice)).min();
    match nearest
        .filter(|(distance, choice)| *distance <= 2 && *distance <= choice.len() / 3 + usize::from(*distance == 1))
    {
        Some((_, choice)) => format!("did you mean `{choice}`?"),
        None if known.is_empty() => "none is defined".into(),
        None => format!("use one of {}", known[..known.len().min(40)].join(", ")),
    }
}

impl Typed {
    fn text(self, wanted: &str) -> Result<String, Error> {
        match self.value {
            Value::String(text) => (self.expand)(text).map_err(Error),
            Value::Number(number) => Ok(number.to_string()),
            Value::Bool(flag) => Ok(flag.to_string()),
            Value::Null => Err(Error(format!("is empty: give {wanted}"))),
            _ => Err(Error(format!("must be {wanted}, not a list or a mapping"))),
        }
    }

    fn parsed<T: std::str::FromStr>(self, wanted: &str) -> Result<T, Error> {
        self.text(wanted)?.trim().parse().map_err(|_| Error(format!("must be {wanted}")))
    }

    fn entries<'de, V: Visitor<'de>>(self, keys: &[&str], visitor: V) -> Result<V::Value, Error> {
        let entries = match self.value {
            Value::Mapping(entries) => entries,
            Value::Null => Default::default(),
            _ => return Err(Error::custom("must be a mapping of `key: value` lines")),
        };
        let entries = entries.into_iter().map(|(key, value)| {
            let known = key.as_str().and_then(|key| keys.iter().find(|known| known.eq_ignore_ascii_case(key)));
            let key = match (known, key.as_str()) {
                (Some(known), _) => (*known).into(),
                // Either is an error, which would quote the key.
                (None, Some(text)) if !keys.is_empty() || value.is_null() => shown_key(text, &value, keys).into(),
                (None, _) => key,
            };
            (Typed { value: key, expand: Ok }, Typed { value, expand: self.expand })
        });
        visitor.visit_map(MapDeserializer::new(entries))
    }
}

impl IntoDeserializer<'_, Error> for Typed {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! numbers {
    ($($method:ident => $visit:ident, $wanted:literal;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.parsed($wanted)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Typed {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_string(self.text("a single value")?)
    }

    numbers! {
        deserialize_u32 => visit_u32, "a whole number, 0 or more";
        deserialize_u64 => visit_u64, "a whole number, 0 or more";
        deserialize_f64 => visit_f64, "a number";
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text("true or false")?.to_lowercase().as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => Err(Error::custom("must be true or false")),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = match self.value {
            Value::Sequence(items) => items,
            Value::Null => Vec::new(),
            single => vec![single],
        };
        visitor.visit_seq(SeqDeserializer::new(items.into_iter().map(|value| Typed { value, expand: self.expand })))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.entries(&[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.entries(keys, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self.text("one word")?.trim().to_lowercase().into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 char str string bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}
