//! A line of JSON, of which only the fields that are asked for are read.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::model::Name;

pub struct Object<'a>(BTreeMap<Name, &'a RawValue>);

impl<'a> Object<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        line.trim_ascii_start().starts_with('{').then(|| serde_json::from_str(line).ok().map(Self))?
    }

    /// A dot in `path` may be part of a key or lead into an object: loggers write both.
    pub fn get(&self, path: &str) -> Option<Cow<'a, str>> {
        let Some(raw) = self.0.get(path).map(|raw| raw.get()) else {
            let inside = |(dot, _)| Self::parse(self.0.get(&path[..dot])?.get())?.get(&path[dot + 1..]);
            return path.match_indices('.').find_map(inside);
        };
        let value: Cow<str> = match raw.as_bytes().first()? {
            b'"' if !raw.contains('\\') => raw.trim_matches('"').into(),
            b'"' => serde_json::from_str::<String>(raw).ok()?.into(),
            // The journal writes text that is not printable as its bytes.
            b'[' => String::from_utf8_lossy(&serde_json::from_str::<Vec<u8>>(raw).ok()?).into_owned().into(),
            b'{' | b'n' => return None,
            _ => raw.into(),
        };
        Some(value).filter(|value| !value.is_empty())
    }
}
