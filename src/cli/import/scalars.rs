//! Numbers and switches in JSON and YAML, also as exporters and templates write them.

use serde::Deserialize;
use serde_yaml::Value;

use crate::time::Span;

/// `60`, `60.0` or `"60"`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub struct WholeNumber(pub u32);

impl WholeNumber {
    pub fn seconds(self) -> Span {
        Span::from_secs(self.0.into())
    }
}

impl TryFrom<Value> for WholeNumber {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
            Some(number) if f64::from(number as u32) == number => Ok(Self(number as u32)),
            _ => Err("write a whole number of 0 or more, without a unit"),
        }
    }
}

/// kubectl reads YAML 1.1, in which `yes` and `on` are true.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Flag(pub bool);

impl TryFrom<Value> for Flag {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let word = match value {
            Value::Null => return Ok(Self(false)),
            Value::Bool(flag) => return Ok(Self(flag)),
            Value::Number(number) => number.to_string(),
            other => other.as_str().unwrap_or_default().trim().to_lowercase(),
        };
        match word.as_str() {
            "true" | "yes" | "y" | "on" | "1" => Ok(Self(true)),
            "false" | "no" | "n" | "off" | "0" => Ok(Self(false)),
            _ => Err("write true or false"),
        }
    }
}
