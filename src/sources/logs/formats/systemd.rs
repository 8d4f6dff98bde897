//! `journalctl -o json`. The manager's messages are known by their ids, since their text varies.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::object::Object;
use super::{Found, Line};
use crate::config::logs::Log;
use crate::model::{Details, JobEvent, Name, Phase, Plan, Stated, Status, limits};
use crate::time::Timestamp;

const STARTING: &str = "7d4958e842da4a758f6c1cdc7b36dcc5";
/// "Finished" for a oneshot, "Started" for any other service, and an unmet condition.
const DONE: &str = "39f53479d3a045ac8e11786248231fbf";
const DEACTIVATED: &str = "7ad2d189f7e94e70a38c781354912448";
const EXITED: &str = "98e322203f7a4ed290d09fe03c09fe15";
const FAILED: &str = "d9b373ed55a64feb8242e02dbe79a49c";
const START_FAILED: &str = "be02cf6855d2428ba40df7e9d022f03d";
const SKIPPED: &str = "0e4284a0caca4bfc81c0bb6786972673";
const UNITS: usize = 1024;

pub struct Units {
    /// By the service's name without `.service`.
    jobs: HashMap<Name, Name>,
    discover: bool,
}

/// A unit's latest run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Latest {
    invocation: Option<Name>,
    /// The start of a unit that no job names, kept back until it proves not to be a daemon.
    unsent: Option<JobEvent>,
    details: Details,
    /// One end is logged up to three times.
    ended: Option<Timestamp>,
}

/// By unit and host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory(BTreeMap<String, Latest>);

pub fn time_and_host(entry: &Object) -> (Option<Stated>, Option<Name>) {
    let micros = entry.get("__REALTIME_TIMESTAMP").and_then(|micros| micros.parse::<i64>().ok());
    (micros.map(|micros| Stated::Instant(Timestamp::from_millis(micros / 1000))), name(entry, &["_HOSTNAME"]))
}

fn name(entry: &Object, keys: &[&str]) -> Option<Name> {
    keys.iter().find_map(|key| entry.get(key)).filter(|name| limits::check_name(name).is_ok()).map(Name::from)
}

impl Units {
    pub fn new(log: &Log, plan: &Plan) -> Self {
        let short = |unit: &Name| Name::from(unit.strip_suffix(".service").unwrap_or(unit));
        let jobs = plan.jobs.iter().map(|(name, job)| (short(job.rest.unit.as_ref().unwrap_or(name)), name.clone()));
        let names_none = plan.jobs.values().all(|job| job.rest.unit.is_none());
        Self { jobs: jobs.collect(), discover: log.discover.unwrap_or(names_none) }
    }

    pub(super) fn read(&self, line: &Line, memory: &mut Memory, found: &mut Vec<Found>) {
        if !line.text.starts_with('{') {
            return found
                .push(Found::of(line.number, Err("not JSON: write this log with `journalctl -o json`".into())));
        }
        let is_running = |(key, run): (&String, &Latest)| {
            run.ended.is_none() && key.split_once(' ').is_some_and(|(unit, _)| line.text.contains(unit))
        };
        let may_matter = line.text.contains("\"MESSAGE_ID\"") || memory.0.iter().any(is_running);
        if let Some(entry) = may_matter.then(|| Object::parse(line.text)).flatten() {
            let events = self.events(&entry, memory).into_iter().flatten().flatten();
            found.extend(events.map(|event| Found::of(line.number, Ok(event))));
        }
    }

    fn events(&self, entry: &Object, memory: &mut Memory) -> Option<[Option<JobEvent>; 2]> {
        let ((at, host), message) = (time_and_host(entry), entry.get("MESSAGE").unwrap_or_default());
        let key = |unit: &str| format!("{unit} {}", host.as_deref().unwrap_or_default());
        let Some((unit, id)) = name(entry, &["UNIT", "USER_UNIT"]).zip(entry.get("MESSAGE_ID")) else {
            let run = memory.0.get_mut(&key(&name(entry, &["_SYSTEMD_USER_UNIT", "_SYSTEMD_UNIT"])?))?;
            run.details.add_message(&message);
            return None;
        };
        let short = unit.strip_suffix(".service")?;
        let job = self.jobs.get(short);
        let invocation = name(entry, &["INVOCATION_ID", "USER_INVOCATION_ID"]);
        let is_stop = entry.get("JOB_TYPE").is_some_and(|sort| sort != "start");
        let (key, time) = (key(&unit), at.map_or(Timestamp::MIN, |(Stated::Instant(time) | Stated::Local(time))| time));
        if is_stop || (job.is_none() && !self.discover) {
            return None;
        }
        let event = |phase, run_id| JobEvent {
            at,
            host: host.clone(),
            run_id,
            ..JobEvent::new(job.map_or(short, |job| job), phase)
        };
        // A job that fails for a dependency or a condition carries the id of the run before, or none.
        let is_same = |run: &Latest| {
            (invocation.is_none() || run.invocation == invocation)
                && run.ended.is_none_or(|ended| time - ended < crate::time::Span::SECOND)
        };
        let is_known = memory.0.get(&key).is_some_and(is_same);
        let status = match &*id {
            DONE if message.contains("skipped") => Status::Skipped,
            DONE if message.starts_with("Finished") => Status::Success,
            DONE if job.is_none() => return memory.0.remove(&key).and(None),
            DONE if is_known => return None,
            STARTING | DONE => {
                let start = event(Phase::Start, invocation.clone());
                if memory.0.len() >= UNITS {
                    memory.0.retain(|_, run| run.ended.is_none());
                }
                let (sent, unsent) = if job.is_some() { (Some(start), None) } else { (None, Some(start)) };
                memory.0.insert(key, Latest { invocation, unsent, ..Latest::default() });
                return Some([sent, None]);
            }
            EXITED => {
                let number = entry.get("EXIT_STATUS")?.parse::<u8>().ok().map(i32::from)?;
                let was_killed = entry.get("EXIT_CODE").is_some_and(|code| code != "exited");
                memory.0.get_mut(&key)?.details.exit_code = Some(if was_killed { 128 + number } else { number });
                return None;
            }
            DEACTIVATED => Status::Success,
            FAILED | START_FAILED => Status::Failure,
            SKIPPED => Status::Skipped,
            _ => return None,
        };
        if !is_known {
            job?;
            memory.0.insert(key.clone(), Latest { invocation, ..Latest::default() });
        }
        let run = memory.0.get_mut(&key).filter(|run| run.ended.is_none())?;
        run.ended = Some(time);
        let mut end = event(Phase::End(status), run.invocation.clone().filter(|_| is_known));
        if status == Status::Failure && (run.details.message.is_empty() || run.details.exit_code.is_none()) {
            run.details.add_message(&message);
        }
        end.details = Some(Box::new(std::mem::take(&mut run.details)));
        Some([run.unsent.take(), Some(end)])
    }
}
