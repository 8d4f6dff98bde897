//! Cutting and matching users' text, and the types that users write as one string.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::DateRange;
use crate::schedule::{Dialect, Zone};
use crate::time::{Span, Timestamp};

/// The last `bytes` of `text` at most, on a character boundary.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The first `bytes` of `text` at most, ending in `…` if it was cut.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()))])
}

/// The beginning of a stack trace, with no secret in it.
pub fn masked_head(text: &str, bytes: usize) -> String {
    clip(&crate::mask::secrets(&plain(&clip(text.trim(), 2 * bytes))), bytes)
}

/// The lines of a job's output that explain a failure: a stack trace has them first, other output last.
pub fn excerpt(output: &str) -> String {
    const LINES: usize = 6;
    const BYTES: usize = 600;
    let output = plain(output);
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let Some(frame) = lines.iter().position(|line| line.starts_with("\tat ")) else {
        return tail(&lines[lines.len().saturating_sub(LINES)..].join("\n"), BYTES).to_owned();
    };
    let root_cause = lines.iter().rfind(|line| line.starts_with("Caused by:"));
    let kept: Vec<&str> = lines[frame.saturating_sub(2)..=frame].iter().chain(root_cause).copied().collect();
    clip(&kept.join("\n"), BYTES)
}

/// Without a terminal's colour codes and other control characters, but with its lines and tabs.
pub fn plain(text: &str) -> Cow<'_, str> {
    static CODES: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f]").ok());
    let has_codes =
        text.bytes().fold(false, |found, byte| found | (byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r')));
    has_codes.then(|| CODES.as_ref()).flatten().map_or(text.into(), |codes| codes.replace_all(text, ""))
}

/// The one line of an excerpt that says most: the exception above a stack trace, or else the last.
pub fn gist(excerpt: &str) -> String {
    let line = excerpt.lines().take_while(|line| !line.starts_with("\tat ")).last().unwrap_or_default();
    clip(line.trim().trim_end_matches('.'), 200)
}

/// For a terminal or a log, where a job's output must not move the cursor or begin a line.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// `1 job`, `2 jobs`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Whether `text` fits `pattern`, in which `*` stands for any run of characters.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let rest = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    rest.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// Serde for a type that has `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($($type:ty),*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(de::Error::custom)
            }
        }
    )*};
}

serde_as_text!(Zone, Dialect, DateRange);

macro_rules! text_schema {
    ($($type:ident: $schema:tt,)*) => {$(
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    )*};
}

text_schema! {
    Timestamp: {"type": "string", "format": "date-time"},
    Span: {"type": "string", "examples": ["90s", "5m", "1h30m", "30d"]},
    Zone: {"type": "string", "examples": ["UTC", "Asia/Shanghai"]},
    DateRange: {"type": "string", "examples": ["2027-10-01", "2027-10-01..2027-10-07"]},
    Dialect: {"type": "string", "enum": Vec::from_iter(<Dialect as strum::VariantArray>::VARIANTS)},
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(tail("库存对账", 7), "对账");
        assert_eq!(clip("库存对账", 10), "库存…");
    }

    #[test]
    fn a_stack_trace_gives_its_head_and_root_cause() {
        let trace = "IllegalStateException: db down\n\tat a.B.c(B.java:8)\n\tat x.Y\nCaused by: refused\n\tat z.Z";
        assert_eq!(excerpt(trace), "IllegalStateException: db down\n\tat a.B.c(B.java:8)\nCaused by: refused");
    }

    #[test]
    fn an_excerpt_has_no_colour_codes() {
        assert_eq!(excerpt("\x1b[1;31mdb\0 down\x1b[0m"), "db down");
    }

    #[test]
    fn a_star_is_the_only_wildcard() {
        assert!(fits("billing.*", "billing.send") && fits("*a*b*", "1a2b3") && fits("[x]?", "[x]?"));
        assert!(!fits("a*a", "a") && !fits("billing", "billing.send"));
    }
}
