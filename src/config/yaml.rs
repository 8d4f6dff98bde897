//! Reads YAML strictly, and says on which line a problem is.

use std::collections::HashSet;
use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_path_to_error::Segment;
use serde_yaml::Value;

use super::typed::Typed;
use super::variables;
use crate::mask;

/// The way to a value, such as `jobs[2].cron`.
#[derive(Clone, Debug, Default)]
pub struct KeyPath(Vec<Step>);

#[derive(Clone, Debug)]
enum Step {
    Key(String),
    Index(usize),
}

impl KeyPath {
    pub fn of(key: &str) -> Self {
        Self::default().key(key)
    }

    /// Dots in `keys` separate several steps.
    pub fn key(&self, keys: &str) -> Self {
        let steps = keys.split('.').filter(|key| !key.is_empty()).map(|key| Step::Key(key.into()));
        Self(self.0.iter().cloned().chain(steps).collect())
    }

    pub fn index(&self, index: usize) -> Self {
        Self(self.0.iter().cloned().chain([Step::Index(index)]).collect())
    }

    pub fn problem(self, message: impl Into<String>) -> Problem {
        Problem { path: self, line: None, message: message.into(), is_unreadable: false }
    }
}

#[derive(Debug)]
pub struct Problem {
    path: KeyPath,
    line: Option<usize>,
    message: String,
    /// The text has the wrong shape, as opposed to a wrong setting.
    is_unreadable: bool,
}

impl Problem {
    /// Which of the `jobs` it is about.
    pub fn job_index(&mut self) -> Option<&mut usize> {
        match &mut self.path.0[..] {
            [Step::Key(list), Step::Index(index), ..] if list == "jobs" => Some(index),
            _ => None,
        }
    }

    /// `file:line: path: message`.
    pub fn describe(&self, file: &str, text: &str) -> String {
        let line = self.line.or_else(|| line_of(&self.path, text));
        // What such a character leads the parser to say is no help, and may be about another line.
        if self.is_unreadable
            && let Some((number, cause)) = mistyped(text, line)
        {
            return format!("{file}:{number}: {cause}");
        }
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let path = self.path.0.iter().map(|step| match step {
            Step::Key(key) => format!(".{key}"),
            Step::Index(index) => format!("[{index}]"),
        });
        let message = without_secrets(&self.message);
        match path.collect::<String>().trim_start_matches('.') {
            "" => format!("{file}{line}: {message}"),
            path => format!("{file}{line}: {}: {message}", without_secrets(path)),
        }
    }
}

/// A message may quote a value, and a slip can put a secret in any value's place.
fn without_secrets(message: &str) -> String {
    let is_random = |word: &str| word.len() >= 16 && word.bytes().filter(u8::is_ascii_digit).count() >= 2;
    let masked = mask::secrets(message);
    let words = masked.split_inclusive(|c: char| !c.is_ascii_alphanumeric()).map(|piece| {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        if is_random(word) { piece.replacen(word, mask::MASK, 1) } else { piece.to_owned() }
    });
    words.collect()
}

/// The first line, at or near `blamed`, whose structure is typed with a character that only looks right.
pub fn mistyped(text: &str, blamed: Option<usize>) -> Option<(usize, String)> {
    let near = |number: usize| blamed.is_none_or(|blamed| number.abs_diff(blamed) <= 20);
    (1..).zip(text.lines()).filter(|(number, _)| near(*number)).find_map(|(number, line)| {
        let indent = &line[..line.len() - line.trim_start_matches(|c: char| c.is_whitespace() || c == '-').len()];
        let rest = line[indent.len()..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if rest.is_empty() || rest.starts_with('#') {
            return None;
        }
        let after_key = rest.strip_prefix(':').unwrap_or(rest).chars().next().filter(|c| *c != '\t');
        let cause = indent.chars().chain(after_key).find_map(|c| match c {
            '\t' => Some("is indented with a tab: indent with spaces".into()),
            '：' => Some("has a full-width colon: type `: ` in its place".into()),
            '\u{a0}' => {
                Some("has a no-break space, as text copied from a web page does: type a space in its place".into())
            }
            c if (c.is_whitespace() && !c.is_ascii()) || matches!(c, '\u{200b}' | '\u{feff}') => Some(format!(
                "has the invisible character U+{:04X}: remove it, or type a space in its place",
                u32::from(c)
            )),
            _ => None,
        });
        cause.map(|cause: String| (number, format!("this line {cause}")))
    })
}

/// Applies `<<` merges and `${VAR}`s, and refuses unknown and repeated keys.
pub fn read<T: DeserializeOwned>(text: &str) -> Result<T, Problem> {
    let mut value: Value = serde_yaml::from_str(text).map_err(|error| syntax_problem(&error, text))?;
    value.apply_merge().map_err(|error| KeyPath::default().problem(error.to_string()))?;
    if let Value::Mapping(top) = &mut value {
        // A place to keep anchors, as in Compose files.
        top.retain(|key, _| !key.as_str().is_some_and(|key| key.starts_with("x-")));
    }
    serde_path_to_error::deserialize(Typed { value, expand: variables::expand }).map_err(|error| {
        let steps = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(Step::Index(*index)),
            Segment::Map { key } | Segment::Enum { variant: key } => Some(Step::Key(key.clone())),
            Segment::Unknown => None,
        });
        Problem { is_unreadable: true, ..KeyPath(steps.collect()).problem(error.inner().to_string()) }
    })
}

fn syntax_problem(error: &serde_yaml::Error, text: &str) -> Problem {
    // The parser blames the start of the mapping for a repeated key.
    let repeated = error.to_string().contains("duplicate entry").then(|| seek(Seek::Repeat, text)).flatten();
    let error = repeated.as_ref().unwrap_or(error);
    let line = error.location().map(|place| place.line());
    let written = line.and_then(|line| text.lines().nth(line.saturating_sub(1))).unwrap_or_default();
    let fix = if written.contains(": *") || written.contains(": @") {
        ". Put quotes around a value that begins with * or @"
    } else if written.contains("${") && written.contains(['[', ',']) {
        ". Inside [ ] or { }, put quotes around \"${VAR}\""
    } else {
        ""
    };
    Problem { path: KeyPath::default(), line, message: format!("{error}{fix}"), is_unreadable: true }
}

/// A key that came by a merge has no line of its own, and gets its parent's.
fn line_of(path: &KeyPath, text: &str) -> Option<usize> {
    (1..=path.0.len()).rev().find_map(|depth| Some(seek(Seek::Path(&path.0[..depth]), text)?.location()?.line()))
}

fn seek(target: Seek, text: &str) -> Option<serde_yaml::Error> {
    target.deserialize(serde_yaml::Deserializer::from_str(text)).err()
}

/// Walks the document and fails at its target, since only an error gets a position from the parser.
#[derive(Clone, Copy)]
enum Seek<'a> {
    Path(&'a [Step]),
    Repeat,
}

impl Seek<'_> {
    fn pass<E: de::Error>(self) -> Result<(), E> {
        if matches!(self, Self::Path([])) { Err(E::custom("here")) } else { Ok(()) }
    }
}

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! pass_scalars {
    ($($method:ident($($type:ty)?)),*) => {$(
        fn $method<E: de::Error>(self $(, _: $type)?) -> Result<(), E> {
            self.pass()
        }
    )*};
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("plain YAML")
    }

    pass_scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str), visit_unit());

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.pass()?;
        for index in 0.. {
            let more = match self {
                Self::Repeat => items.next_element_seed(self)?.is_some(),
                Self::Path([Step::Index(wanted), rest @ ..]) if *wanted == index => {
                    items.next_element_seed(Self::Path(rest))?.is_some()
                }
                Self::Path(_) => items.next_element::<IgnoredAny>()?.is_some(),
            };
            if !more {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        self.pass()?;
        let mut seen = HashSet::new();
        while let Some(key) = entries.next_key_seed(Key { target: self, seen: &mut seen })? {
            match self {
                Self::Repeat => entries.next_value_seed(self)?,
                Self::Path([Step::Key(wanted), rest @ ..]) if wanted.eq_ignore_ascii_case(&key) => {
                    entries.next_value_seed(Self::Path(rest))?
                }
                Self::Path(_) => drop(entries.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

struct Key<'a> {
    target: Seek<'a>,
    seen: &'a mut HashSet<String>,
}

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = String;

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<String, D::Error> {
        from.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        match self.target {
            Seek::Repeat if !self.seen.insert(key.to_owned()) => {
                Err(E::custom(format!("duplicate key `{key}`: remove one of the two")))
            }
            Seek::Path([Step::Key(wanted)]) if wanted.eq_ignore_ascii_case(key) => Err(E::custom("here")),
            _ => Ok(key.to_owned()),
        }
    }
}
