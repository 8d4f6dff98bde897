//! A JSON value of any type, so that a wrong one can be refused by the name of its field.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, Visitor};

#[derive(Debug, Default)]
pub enum Scalar<'a> {
    /// Left out, null or empty.
    #[default]
    Absent,
    Text(Cow<'a, str>),
    Whole(i128),
    Fraction(f64),
    Other,
}

impl Scalar<'_> {
    /// Numbers count as text: run ids often are.
    pub fn text(&self) -> Result<Option<Cow<'_, str>>, String> {
        match self {
            Self::Absent => Ok(None),
            Self::Text(text) => Ok(Some(Cow::Borrowed(text))),
            Self::Whole(number) => Ok(Some(number.to_string().into())),
            Self::Fraction(_) | Self::Other => Err("must be a string".into()),
        }
    }

    /// Text counts as a number: shell scripts quote everything.
    pub fn number(&self) -> Result<Option<f64>, String> {
        let number = match self {
            Self::Absent => return Ok(None),
            Self::Whole(number) => Some(*number as f64),
            Self::Fraction(number) => Some(*number),
            Self::Text(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
            Self::Other => None,
        };
        number.map(Some).ok_or_else(|| "must be a number".into())
    }

    pub fn whole<T: TryFrom<i64>>(&self, wanted: &str) -> Result<Option<T>, String> {
        let fitted = |number: f64| T::try_from(number as i64).ok().filter(|_| number.fract() == 0.0);
        let number = self.number().ok().and_then(|number| number.map_or(Some(None), |number| fitted(number).map(Some)));
        number.ok_or_else(|| format!("must be {wanted}"))
    }

    /// One of some words, in any letter case.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<Option<T>, String> {
        let Ok(None) = self.text() else {
            let given = self.text().ok().flatten().unwrap_or_default();
            let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(given.trim()));
            return found.map(|(_, value)| Some(*value)).ok_or_else(|| {
                let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
                format!("must be one of {}, not `{}`", words.join(", "), crate::model::text::clip(&given, 40))
            });
        };
        Ok(None)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Scalar<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Scalar<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(if text.is_empty() { Scalar::Absent } else { Scalar::Text(text.into()) })
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(if text.is_empty() { Scalar::Absent } else { Scalar::Text(text.to_owned().into()) })
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Scalar::Whole(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Scalar::Whole(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Scalar::Fraction(number))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Scalar::Absent)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(Scalar::Other)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| Scalar::Other)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_map(entries).map(|_| Scalar::Other)
    }
}
