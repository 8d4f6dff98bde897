//! What a line of Debian's cron, cronie or BusyBox's crond says, from syslog, the journal or standard error.

use std::sync::LazyLock;

use regex::Regex;

use super::object::Object;
use super::{Line, stamp, systemd};
use crate::model::{Name, Stated, limits};
use crate::time::Timestamp;

static TAG: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i-u)crond?(?:\[([0-9]+)\])?: (\(|USER |can't )").ok());

pub struct Entry {
    pub at: Option<Stated>,
    pub host: Option<Name>,
    pub pid: u32,
    pub text: String,
}

pub enum Message<'a> {
    /// `pid` is the job's own, where the message gives it.
    Start {
        user: &'a str,
        pid: Option<u32>,
        command: &'a str,
    },
    End {
        user: &'a str,
        pid: Option<u32>,
        command: &'a str,
    },
    /// Debian's, from the job's parent.
    Exit {
        pid: u32,
        code: Option<i32>,
    },
    /// cronie's, from the job's own process.
    SetupError,
    /// cronie's, from the job's parent.
    Output(&'a str),
    DaemonStart,
    /// Its pid is 0 if no process could be made.
    BusyBoxStart {
        user: &'a str,
        pid: u32,
        command: &'a str,
    },
    /// Why the start that BusyBox logs next came to nothing.
    BusyBoxError,
}

impl Entry {
    pub fn parse(line: &Line, now: Timestamp) -> Option<Self> {
        if line.text.starts_with('{') {
            let object =
                (line.text.contains("cron") || line.text.contains("CRON")).then(|| Object::parse(line.text))??;
            object.get("SYSLOG_IDENTIFIER").filter(|tag| tag.to_lowercase().trim_end_matches('d').ends_with("cron"))?;
            let pid = object.get("SYSLOG_PID").or_else(|| object.get("_PID")).and_then(|pid| pid.parse().ok());
            let (at, host) = systemd::time_and_host(&object);
            return Some(Self { at, host, pid: pid.unwrap_or(0), text: object.get("MESSAGE")?.into() });
        }
        let tag = TAG.as_ref().filter(|tag| tag.is_match(line.text))?.captures(line.text)?;
        let (before, text) = (&line.text[..tag.get(0)?.start()], &line.text[tag.get(2)?.start()..]);
        let before = before.strip_prefix('<').and_then(|rest| Some(rest.split_once('>')?.1)).unwrap_or(before);
        Some(Self {
            at: stamp::leading(before, None, now).and_then(stamp::Stamp::dated).or(line.framed_at),
            host: host(before),
            pid: tag.get(1).and_then(|pid| pid.as_str().parse().ok()).unwrap_or(0),
            text: text.into(),
        })
    }

    pub fn message(&self) -> Option<Message<'_>> {
        if let Some(rest) = self.text.strip_prefix("USER ") {
            let (user, rest) = rest.split_once(" pid ")?;
            let (pid, command) = rest.split_once(" cmd ")?;
            return Some(Message::BusyBoxStart { user, pid: pid.trim().parse().ok()?, command });
        }
        if let Some(what) = self.text.strip_prefix("can't ") {
            let is_fatal = what.starts_with("get uid ") || (what.starts_with("execute ") && !what.contains("sendmail"));
            return is_fatal.then_some(Message::BusyBoxError);
        }
        // The others write `(user) EVENT (detail)`.
        let (user, rest) = self.text.strip_prefix('(')?.split_once(") ")?;
        let (word, detail) = rest.split_once(" (")?;
        let detail = detail.trim_end().strip_suffix(')').unwrap_or(detail);
        let numbered = detail.strip_prefix('[').and_then(|rest| rest.split_once("] "));
        let (pid, command) = numbered.and_then(|(pid, command)| Some((pid.parse::<u32>().ok()?, command))).unzip();
        let command = command.unwrap_or(detail);
        match word {
            "CMD" => Some(Message::Start { user, pid, command }),
            "END" | "CMDEND" => Some(Message::End { user, pid, command }),
            "CMDOUT" => Some(Message::Output(detail)),
            "error" => {
                let (child, how) = detail.strip_prefix("grandchild #")?.split_once(' ')?;
                let number = how.split(' ').find_map(|word| word.parse::<u8>().ok()).map(i32::from);
                let code = number.map(|it| if how.contains("signal") { 128 + it } else { it });
                Some(Message::Exit { pid: child.parse().ok()?, code })
            }
            _ if user == "CRON" && word.starts_with("ERROR") => Some(Message::SetupError),
            _ => (word == "STARTUP" || detail.starts_with("pidfile")).then_some(Message::DaemonStart),
        }
    }
}

/// The word between the time and the tag. BusyBox's syslogd puts a priority, such as `cron.info`, after it.
fn host(before_tag: &str) -> Option<Name> {
    const LEVELS: [&str; 9] = ["emerg", "alert", "crit", "err", "warn", "warning", "notice", "info", "debug"];
    let is_priority = |word: &&str| word.strip_prefix("cron.").is_some_and(|level| LEVELS.contains(&level));
    let word = before_tag.rsplit(' ').skip(1).find(|word| !is_priority(word))?;
    let is_time = word.contains(':') || (word.len() == 4 && word.parse::<u16>().is_ok());
    (!is_time && limits::check_name(word).is_ok()).then(|| word.into())
}
