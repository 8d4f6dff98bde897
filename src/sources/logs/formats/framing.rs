//! The frames that container runtimes put around each line. Neither can be mistaken for an application's own text.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::model::{Name, Stated, limits};

/// The beginning of a long line, for standard output and for standard error.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fragments([String; 2]);

#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(borrow)]
    log: Cow<'a, str>,
    stream: &'a str,
    time: &'a str,
    #[serde(skip)]
    is_partial: bool,
}

fn docker(line: &str) -> Option<Frame<'_>> {
    let mut frame: Frame = serde_json::from_str(line).ok()?;
    frame.is_partial = !frame.log.ends_with('\n');
    if !frame.is_partial {
        let kept = frame.log.trim_end_matches(['\r', '\n']).len();
        frame.log.to_mut().truncate(kept);
    }
    Some(frame)
}

fn cri(line: &str) -> Option<Frame<'_>> {
    if line.as_bytes().get(10) != Some(&b'T') {
        return None;
    }
    let (time, rest) = line.split_once(' ')?;
    let (stream, rest) = rest.split_at_checked(6).filter(|(stream, _)| matches!(*stream, "stdout" | "stderr"))?;
    let (tag, text) = rest.strip_prefix(' ').map(|rest| rest.split_once(' ').unwrap_or((rest, "")))?;
    tag.starts_with(['F', 'P']).then(|| Frame { log: text.into(), stream, time, is_partial: tag.starts_with('P') })
}

impl Fragments {
    /// The application's line and the frame's time. None while a long line is incomplete.
    pub fn unframe<'a>(&mut self, line: &'a str) -> Option<(Cow<'a, str>, Option<Stated>)> {
        let Some(frame) = (if line.starts_with(r#"{"log":""#) { docker(line) } else { cri(line) }) else {
            return Some((line.into(), None));
        };
        let begun = &mut self.0[usize::from(frame.stream == "stderr")];
        if begun.is_empty() && !frame.is_partial {
            return Some((frame.log, frame.time.parse().ok()));
        }
        // Past the limit is enough for the line to be refused.
        if begun.len() <= limits::LINE_BYTES {
            begun.push_str(&frame.log);
        }
        (!frame.is_partial).then(|| (std::mem::take(begun).into(), frame.time.parse().ok()))
    }
}

/// The pod whose log this is, from `pods/NAMESPACE_POD_UID/CONTAINER/0.log` or `containers/POD_NAMESPACE_….log`.
pub fn pod(stream: &Path) -> Option<Name> {
    let parts: Vec<&str> = stream.iter().rev().take(4).filter_map(|part| part.to_str()).collect();
    let (name, place) = match parts[..] {
        [_, _, folder, "pods"] => (folder, 1),
        [file, "containers", ..] => (file, 0),
        _ => return None,
    };
    let fields: [&str; 3] = name.split('_').collect::<Vec<_>>().try_into().ok()?;
    Some(fields[place].into())
}
