//! The lines of Debian's cron and of cronie, from syslog or the journal.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::object::Object;
use super::{Found, Line, stamp, systemd};
use crate::config::logs::Log;
use crate::model::{Job, JobEvent, Name, Phase, Plan, Stated, Status, limits, text};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

const OPEN: usize = 1024;
static TAG: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?i-u)crond?(?:\[([0-9]+)\])?: \(").ok());

pub struct Commands {
    plan: Arc<Plan>,
    /// By command, as cron logs it.
    jobs: HashMap<String, Vec<Job>>,
    discover: bool,
    zone: Zone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Open {
    job: Name,
    run_id: Name,
    host: Option<Name>,
    /// Of its user and command, which may hold a password.
    print: u64,
    pid: u32,
    started: Timestamp,
    /// The process that reported its failure, and will report its end.
    failed_by: Option<u32>,
    output: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    open: Vec<Open>,
    /// The hosts whose cron has logged an end since it started. Debian's logs none by default.
    with_ends: BTreeSet<Name>,
}

/// One message of the daemon: `(user) EVENT (detail)`.
struct Entry {
    at: Option<Stated>,
    host: Option<Name>,
    pid: u32,
    message: String,
}

pub fn has_end(lines: &str) -> bool {
    lines.contains(") END (") || lines.contains(") CMDEND (")
}

fn entry(line: &Line, now: Timestamp) -> Option<Entry> {
    if line.text.starts_with('{') {
        let object = line.text.contains(") ").then(|| Object::parse(line.text))??;
        object.get("SYSLOG_IDENTIFIER").filter(|tag| tag.to_lowercase().trim_end_matches('d').ends_with("cron"))?;
        let pid = object.get("SYSLOG_PID").or_else(|| object.get("_PID")).and_then(|pid| pid.parse().ok());
        let (at, host) = systemd::time_and_host(&object);
        return Some(Entry { at, host, pid: pid.unwrap_or(0), message: object.get("MESSAGE")?.into() });
    }
    let tag = TAG.as_ref().filter(|tag| tag.is_match(line.text))?.captures(line.text)?;
    let (before, message) = (&line.text[..tag.get(0)?.start()], &line.text[tag.get(0)?.end() - 1..]);
    let before = before.strip_prefix('<').and_then(|rest| Some(rest.split_once('>')?.1)).unwrap_or(before);
    // The last word is the time, unless a host follows it.
    let host = before.rsplit(' ').nth(1).filter(|word| !word.contains(':') && limits::check_name(word).is_ok());
    Some(Entry {
        at: stamp::leading(before, None, now).or(line.framed_at),
        host: host.map(Name::from),
        pid: tag.get(1).and_then(|pid| pid.as_str().parse().ok()).unwrap_or(0),
        message: message.into(),
    })
}

/// One spelling for a command, whether it is from a crontab or from the log, which has other bytes in octal.
fn spelled(command: &str) -> String {
    // Crons differ in whether they log a doubled backslash as one.
    let bytes = command.replace("\\\\", "\\").replace("\\%", "%").replace("^I", " ").replace("#011", " ").into_bytes();
    let escape = |byte: u8| if byte.is_ascii() { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
    bytes.into_iter().map(escape).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn label(command: &str) -> Option<String> {
    let mut parts = command.rsplit_once(" #")?.1.trim().split('\\');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(part.get(..3)?, 8).ok()?);
        bytes.extend(part[3..].bytes());
    }
    String::from_utf8(bytes).ok().filter(|label| limits::check_name(label).is_ok())
}

/// The program's own name and a short hash. Its arguments are left out, as they may be secrets.
fn program_name(command: &str, print: u64) -> Name {
    let last_step = command.rsplit("&& ").next().unwrap_or(command);
    let program = last_step.split(' ').find(|word| !word.contains('=')).unwrap_or_default().rsplit('/').next();
    let plain = program.unwrap_or_default().chars().filter(|c| c.is_ascii_alphanumeric() || "._-".contains(*c));
    let plain: String = plain.take(60).collect();
    format!("{}-{:06x}", if plain.is_empty() { "cron" } else { &plain }, print >> 40).into()
}

impl Commands {
    pub fn new(log: &Log, plan: &Arc<Plan>) -> Self {
        let mut jobs: HashMap<String, Vec<Job>> = HashMap::new();
        for (name, command) in plan.jobs.iter().filter_map(|(name, it)| Some((name, it.rest.command.as_ref()?))) {
            jobs.entry(spelled(command)).or_default().extend(plan.job(name, None));
        }
        let zone = log.timezone.clone().unwrap_or_else(|| plan.zone.clone());
        Self { plan: plan.clone(), discover: log.discover.unwrap_or(jobs.is_empty()), jobs, zone }
    }

    /// Of several entries with one command, the one that was due, and has not just started.
    fn job(&self, user: &str, command: &str, open: &Open, memory: &Memory) -> Option<Name> {
        let candidates = self.jobs.get(command).into_iter().flatten();
        let due = |job: &&Job| {
            let just_started = |other: &Open| {
                other.job == job.name && other.host == open.host && open.started - other.started < Span::from_secs(30)
            };
            let fire = job.cron().and_then(|cron| cron.latest_by(open.started + Span::from_secs(5)));
            (fire, !memory.open.iter().any(just_started))
        };
        let configured = candidates.filter(|job| job.rules.user.as_ref().is_none_or(|own| own == user)).max_by_key(due);
        configured.map(|job| job.name.clone()).or_else(|| match label(command) {
            Some(label) if self.discover || self.plan.jobs.contains_key(label.as_str()) => Some(label.into()),
            // The wrapper reports for itself.
            _ => (self.discover && !command.contains("tickwatch run ")).then(|| program_name(command, open.print)),
        })
    }

    /// `logs_ends` says that there is an end among the lines around this one.
    pub(super) fn read(&self, line: &Line, now: Timestamp, logs_ends: bool, memory: &mut Memory) -> Option<Found> {
        let Entry { at, host, pid, message } = entry(line, now)?;
        let (user, rest) = message.strip_prefix('(')?.split_once(") ")?;
        let (word, detail) = rest.split_once(" (")?;
        let detail = detail.trim_end().strip_suffix(')').unwrap_or(detail);
        let numbered = detail.strip_prefix('[').and_then(|rest| rest.split_once("] "));
        let (job_pid, command) = numbered.and_then(|(pid, command)| Some((pid.parse::<u32>().ok()?, command))).unzip();
        let command = spelled(command.unwrap_or(detail));
        let print = xxh3_64(format!("{user} {command}").as_bytes());
        let (time, host_key) = (at.map_or(now, |at| at.resolve(&self.zone, now)), host.clone().unwrap_or_default());
        let event = |open: &Open, phase| JobEvent {
            at: at.map(|_| Stated::Instant(time)),
            run_id: Some(open.run_id.clone()),
            host: host.clone(),
            ..JobEvent::new(open.job.clone(), phase)
        };
        let here = |open: &&mut Open| open.host == host;
        let event = match word {
            "CMD" => {
                let pid = job_pid.unwrap_or(pid);
                let run_id = format!("{pid}@{}", time.secs()).into();
                let (job, output) = Default::default();
                let mut open =
                    Open { job, run_id, host: host.clone(), print, pid, started: time, failed_by: None, output };
                open.job = self.job(user, &command, &open, memory)?;
                let ends = logs_ends || memory.with_ends.contains(&host_key);
                let event = event(&open, if ends { Phase::Start } else { Phase::OnlyStart });
                memory.open.retain(|other| ends || other.job != open.job || other.host != host);
                memory.open.drain(..memory.open.len().saturating_sub(OPEN - 1));
                memory.open.push(open);
                event
            }
            "END" | "CMDEND" => {
                memory.with_ends.insert(host_key);
                // Without the job's pid, the end is logged by its parent, whose own is just below.
                let distance = |open: &Open| match open.failed_by {
                    _ if job_pid.is_some() => Some(0).filter(|_| job_pid == Some(open.pid)),
                    Some(parent) => Some(0).filter(|_| parent == pid),
                    None => Some(open.pid.wrapping_sub(pid)),
                };
                let same = memory.open.iter().enumerate().filter(|(_, open)| open.print == print && open.host == host);
                let (_, index) = same.filter_map(|(index, open)| Some((distance(open)?, index))).min()?;
                let open = Some(memory.open.remove(index)).filter(|open| open.failed_by.is_none())?;
                let mut event = event(&open, Phase::End(Status::Success));
                if !open.output.is_empty() {
                    event.details_mut().add_message(&open.output);
                }
                event
            }
            "error" => {
                let (child, how) = detail.strip_prefix("grandchild #")?.split_once(' ')?;
                let open = memory.open.iter_mut().filter(here).rfind(|open| child.parse() == Ok(open.pid))?;
                open.failed_by = Some(pid);
                let number = how.split(' ').find_map(|word| word.parse::<u8>().ok()).map(i32::from);
                let mut event = event(open, Phase::End(Status::Failure));
                event.details_mut().exit_code = number.map(|it| if how.contains("signal") { 128 + it } else { it });
                event
            }
            "CMDOUT" => {
                let open = memory.open.iter_mut().filter(here).min_by_key(|open| open.pid.wrapping_sub(pid))?;
                if open.pid.wrapping_sub(pid) < 16 {
                    open.output = text::tail(&format!("{}{detail}\n", open.output), 2000).into();
                }
                return None;
            }
            _ => {
                if word == "STARTUP" || detail.starts_with("pidfile") {
                    memory.with_ends.remove(&host_key);
                }
                return None;
            }
        };
        Some(Found::of(line.number, Ok(event)))
    }
}
