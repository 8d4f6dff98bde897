//! `journalctl -o json`. The manager's messages are known by their ids, since their text varies.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::object::Object;
use super::owners::{Index, Owners};
use super::{Line, ParsedEvent};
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
/// Every wording of an unmet condition. The rest of such a message is the unit's Description, which may say anything.
static UNMET: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let why = r"(?:condition check \(?Condition[A-Za-z]+=.*|trigger condition checks (?:were met|failed)\.?)";
    Regex::new(&format!(r"^Condition check resulted in .* being skipped\.$| skipped(?: because|,) [a-z ]+{why}$")).ok()
});

pub struct Units {
    pub owners: Owners,
    jobs: Index,
    plan: Arc<Plan>,
}

/// A unit's latest run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct LatestRun {
    invocation: Option<Name>,
    /// The start of a unit that no job names, kept back until it proves not to be a daemon.
    unsent: Option<JobEvent>,
    details: Details,
    /// One end is logged up to three times.
    ended: Option<Timestamp>,
    /// The job that its start was credited to.
    #[serde(default)]
    job: Option<Name>,
    /// A run of this unit has been seen to end well. A user's manager logs that only for a oneshot.
    #[serde(default)]
    logs_ends: bool,
}

/// By unit, host and, for a user's service, user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SystemdState(BTreeMap<String, LatestRun>);

pub fn time_and_host(entry: &Object) -> (Option<Stated>, Option<Name>) {
    let micros = entry.get("__REALTIME_TIMESTAMP").and_then(|micros| micros.parse::<i64>().ok());
    (micros.map(|micros| Stated::Instant(Timestamp::from_millis(micros / 1000))), name(entry, &["_HOSTNAME"]))
}

fn name(entry: &Object, keys: &[&str]) -> Option<Name> {
    keys.iter().find_map(|key| entry.get(key)).filter(|name| limits::check_name(name).is_ok()).map(Name::from)
}

impl Units {
    pub fn new(log: &Log, plan: &Arc<Plan>) -> Self {
        let jobs = Index::units(plan);
        Self { owners: Owners::new(log, plan, &jobs), jobs, plan: plan.clone() }
    }

    /// The job with this `unit`, or else the job with none that is named like it.
    fn configured(&self, unit: &str, host: &Option<Name>, time: Timestamp) -> Result<Option<Name>, String> {
        let by_unit = self.owners.choose(self.jobs.get(unit), host, time, |_| false)?;
        let has_no_unit = |name: &&str| self.plan.jobs.get(*name).is_some_and(|job| job.rest.unit.is_none());
        let full = format!("{unit}.service");
        let mut namesakes = [unit, &full].into_iter().filter(has_no_unit);
        Ok(by_unit.or_else(|| namesakes.find_map(|name| self.owners.configured(name, host))))
    }

    pub(super) fn read(&self, line: &Line, state: &mut SystemdState, found: &mut Vec<ParsedEvent>) {
        if !line.text.starts_with('{') {
            return found
                .push(ParsedEvent::of(line.number, Err("not JSON: write this log with `journalctl -o json`".into())));
        }
        let is_running = |(key, run): (&String, &LatestRun)| {
            run.ended.is_none() && key.split_once(' ').is_some_and(|(unit, _)| line.text.contains(unit))
        };
        let may_matter = line.text.contains("\"MESSAGE_ID\"") || state.0.iter().any(is_running);
        if let Some(entry) = may_matter.then(|| Object::parse(line.text)).flatten() {
            let events = self.events(&entry, state).into_iter().flatten().flatten();
            found.extend(events.map(|event| ParsedEvent::of(line.number, event)));
        }
    }

    fn events(&self, entry: &Object, state: &mut SystemdState) -> Option<[Option<Result<JobEvent, String>>; 2]> {
        let ((at, host), message) = (time_and_host(entry), entry.get("MESSAGE").unwrap_or_default());
        let is_users = name(entry, &["USER_UNIT", "_SYSTEMD_USER_UNIT"]).is_some() && entry.get("UNIT").is_none();
        let user = if is_users { entry.get("_UID").map(|uid| format!(" {uid}")) } else { None };
        let key = |unit: &str| {
            format!("{unit} {}{}", host.as_deref().unwrap_or_default(), user.as_deref().unwrap_or_default())
        };
        let Some((unit, id)) = name(entry, &["UNIT", "USER_UNIT"]).zip(entry.get("MESSAGE_ID")) else {
            let run = state.0.get_mut(&key(&name(entry, &["_SYSTEMD_USER_UNIT", "_SYSTEMD_UNIT"])?))?;
            run.details.add_message(&message);
            return None;
        };
        let short = unit.strip_suffix(".service")?;
        let invocation = name(entry, &["INVOCATION_ID", "USER_INVOCATION_ID"]);
        let is_stop = entry.get("JOB_TYPE").is_some_and(|sort| sort != "start");
        let (key, time) = (key(&unit), at.map_or(Timestamp::MIN, |(Stated::Instant(time) | Stated::Local(time))| time));
        if is_stop {
            return None;
        }
        // A job that fails for a dependency or a condition carries the id of the run before, or none.
        let is_same = |run: &LatestRun| {
            (invocation.is_none() || run.invocation == invocation)
                && run.ended.is_none_or(|ended| time - ended < crate::time::Span::SECOND)
        };
        let is_known = state.0.get(&key).is_some_and(is_same);
        let begun = if is_known { state.0.get(&key).and_then(|run| run.job.clone()) } else { None };
        let job = match begun.map_or_else(|| self.configured(short, &host, time), |job| Ok(Some(job))) {
            Ok(job) => job,
            Err(problem) => return Some([Some(Err(problem)), None]),
        };
        let name = job.clone().or_else(|| self.owners.discovered(short, &host))?;
        let event = |phase, run_id| JobEvent { at, host: host.clone(), run_id, ..JobEvent::new(name.clone(), phase) };
        let logs_ends = state.0.get(&key).is_some_and(|run| run.logs_ends);
        let latest = |invocation| LatestRun { invocation, job: job.clone(), logs_ends, ..LatestRun::default() };
        let status = match &*id {
            DONE if UNMET.as_ref().is_some_and(|unmet| unmet.is_match(&message)) => Status::Skipped,
            DONE if message.starts_with("Finished") => Status::Success,
            DONE if job.is_none() => return state.0.remove(&key).and(None),
            DONE if is_known => return None,
            STARTING | DONE => {
                let phase = if is_users && !logs_ends { Phase::OnlyStart } else { Phase::Start };
                let start = event(phase, invocation.clone());
                if state.0.len() >= UNITS {
                    state.0.retain(|_, run| run.ended.is_none());
                }
                let (sent, unsent) = if job.is_some() { (Some(start), None) } else { (None, Some(start)) };
                state.0.insert(key, LatestRun { unsent, ..latest(invocation) });
                return Some([sent.map(Ok), None]);
            }
            EXITED => {
                let number = entry.get("EXIT_STATUS")?.parse::<u8>().ok().map(i32::from)?;
                let was_killed = entry.get("EXIT_CODE").is_some_and(|code| code != "exited");
                state.0.get_mut(&key)?.details.exit_code = Some(if was_killed { 128 + number } else { number });
                return None;
            }
            DEACTIVATED => Status::Success,
            START_FAILED if entry.get("JOB_RESULT").as_deref() == Some("skipped") => Status::Skipped,
            FAILED | START_FAILED => Status::Failure,
            SKIPPED => Status::Skipped,
            _ => return None,
        };
        if !is_known {
            job.as_ref()?;
            state.0.insert(key.clone(), latest(invocation));
        }
        let run = state.0.get_mut(&key).filter(|run| run.ended.is_none())?;
        run.ended = Some(time);
        run.logs_ends |= status == Status::Success;
        let run_id = if is_known { run.invocation.clone() } else { None };
        let mut end = event(Phase::End(status), run_id);
        if status == Status::Failure && (run.details.message.is_empty() || run.details.exit_code.is_none()) {
            run.details.add_message(&message);
        }
        end.details = Some(Box::new(std::mem::take(&mut run.details)));
        Some([run.unsent.take().map(Ok), Some(Ok(end))])
    }
}
