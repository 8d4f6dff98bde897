//! What an instance sends about itself and its jobs. `docs/instances.md` is the protocol.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::events::EachItem;
use crate::config::settings;
use crate::model::{JobSettings, ListedJob, Name, Plan, limits, text};
use crate::time::{Span, Timestamp};

pub const MOST_JOBS: usize = 10_000;
const SHORTEST_HEARTBEAT: Span = Span::SECOND;
const LONGEST_HEARTBEAT: Span = Span::HOUR;
const PROBLEM_BYTES: usize = 1000;
/// Of a name that cannot be used as it is. It leaves room for a prefix.
const MENDED_NAME_BYTES: usize = 120;
const SCHEDULE: [&str; 5] = ["cron", "every", "fixed_delay", "dialect", "timezone"];
/// More than a job has settings.
const MOST_KEYS: usize = 64;

/// Other fields are ignored, so that a newer client can talk to an older server.
#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an object with `application`, `instance`, `heartbeat` and `jobs`")]
#[schemars(rename = "Inventory")]
pub struct SentInventory {
    /// The same for all replicas, which share their jobs.
    pub application: Name,
    /// Fresh for each start.
    pub instance: Name,
    pub host: Option<Name>,
    /// How often it sends this, from `1s` to `1h`.
    pub heartbeat: Span,
    /// It takes the place of any earlier instance of its application on its host.
    #[serde(default)]
    pub exclusive: bool,
    /// All that it has. Each is read alone, so that a bad one spoils no other.
    #[schemars(with = "Vec<SentJob>")]
    #[serde(deserialize_with = "texts")]
    pub jobs: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an object with `application` and `instance`")]
pub struct Goodbye {
    pub application: Name,
    pub instance: Name,
}

/// A job's entry as in the config file, and what only its scheduler knows.
#[derive(Default, JsonSchema)]
#[schemars(rename = "ListedJob")]
pub struct SentJob {
    pub name: Name,
    #[schemars(flatten)]
    settings: JobSettings,
    /// This instance owes no run before then.
    first_due: Option<Timestamp>,
    /// Its scheduler has it switched off.
    suspended: Option<bool>,
    /// Why it cannot run, as far as the instance knows.
    problem: Option<String>,
    /// This instance will never run it again. A sentence that says why, with any stack trace on further lines.
    halted: Option<String>,
    /// What had to be left out.
    #[schemars(skip)]
    faults: Vec<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct InventoryReceipt {
    /// How many jobs are watched.
    pub jobs: usize,
    /// The first 1,000 jobs that were not taken as they were sent.
    pub problems: Vec<JobProblem>,
}

#[derive(Serialize, JsonSchema)]
pub struct JobProblem {
    /// Its place in `jobs`, from 0.
    pub index: usize,
    /// It is watched, without what could not be used.
    pub listed: bool,
    pub error: String,
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(body);
    let mut json = serde_json::Deserializer::from_str(&text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|cause| text::clip(&cause.to_string(), 500))?;
    json.end().map_err(|cause| format!("{cause}: send one object in each request"))?;
    Ok(value)
}

/// Keeps one more than there may be, which is enough to refuse them.
fn texts<'de, D: Deserializer<'de>>(array: D) -> Result<Vec<String>, D::Error> {
    let mut texts = Vec::new();
    array.deserialize_seq(EachItem(|text: &str| texts.extend((texts.len() <= MOST_JOBS).then(|| text.to_owned()))))?;
    Ok(texts)
}

fn check_name(field: &str, name: &mut Name) -> Result<(), String> {
    limits::check_name(name).map_err(|problem| format!("{field}: {problem}"))?;
    *name = name.trim().into();
    Ok(())
}

impl SentInventory {
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        let mut sent: Self = parse(body)?;
        check_name("application", &mut sent.application)?;
        check_name("instance", &mut sent.instance)?;
        if let Some(host) = &mut sent.host {
            check_name("host", host)?;
        } else if sent.exclusive {
            return Err("exclusive: needs `host`, since it replaces the instances on that host".into());
        }
        if !(SHORTEST_HEARTBEAT..=LONGEST_HEARTBEAT).contains(&sent.heartbeat) {
            return Err("heartbeat: must be from 1s to 1h".into());
        }
        if sent.jobs.len() > MOST_JOBS {
            return Err(format!("jobs: there are more than the limit of {MOST_JOBS}: split them among applications"));
        }
        Ok(sent)
    }
}

impl Goodbye {
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        let mut sent: Self = parse(body)?;
        check_name("application", &mut sent.application)?;
        check_name("instance", &mut sent.instance)?;
        Ok(sent)
    }
}

impl SentJob {
    /// Fails only for an entry with no name, which is no job.
    pub fn read(entry: &str) -> Result<Self, String> {
        if entry.len() > limits::NESTED_BYTES {
            return Err(format!("is larger than the limit of {} KiB", limits::NESTED_BYTES >> 10));
        }
        let Ok(Value::Object(mut fields)) = serde_json::from_str(entry) else {
            return Err(r#"not an object: write it as {"name":"backup","cron":"0 2 * * *"}"#.into());
        };
        let mut job = Self::default();
        job.name = match fields.remove("name") {
            Some(Value::String(name)) => job.usable_name(&name)?,
            None | Some(Value::Null) => return Err("name: is missing: give the job's name".into()),
            Some(_) => return Err("name: must be a string".into()),
        };
        if !job.faults.is_empty() {
            // Its events are refused, so with a schedule it would be missed for ever.
            return Ok(job);
        }
        job.first_due = job.take(&mut fields, "first_due");
        job.suspended = job.take(&mut fields, "suspended");
        job.problem = job.take(&mut fields, "problem");
        job.halted = job.take(&mut fields, "halted");
        if fields.len() > MOST_KEYS {
            job.faults.push(format!("it has more than the limit of {MOST_KEYS} keys"));
            fields.clear();
        }
        job.read_settings(fields);
        Ok(job)
    }

    fn usable_name(&mut self, name: &str) -> Result<Name, String> {
        let Err(problem) = limits::check_name(name) else { return Ok(name.trim().into()) };
        let mended = text::clip(text::printable(name).trim(), MENDED_NAME_BYTES);
        limits::check_name(&mended).map_err(|problem| format!("name: {problem}"))?;
        self.faults.push(format!("name: {problem}"));
        Ok(mended.into())
    }

    fn take<T: DeserializeOwned>(&mut self, fields: &mut Map<String, Value>, key: &str) -> Option<T> {
        serde_json::from_value(fields.remove(key)?).unwrap_or_else(|cause| {
            self.faults.push(format!("{key}: {cause}"));
            None
        })
    }

    /// Leaves out each setting that cannot be read.
    fn read_settings(&mut self, fields: Map<String, Value>) {
        let mut fields = Value::Object(fields);
        self.settings = loop {
            let cause = match serde_path_to_error::deserialize(&fields) {
                Ok(settings) => break settings,
                Err(cause) => cause,
            };
            let key = cause.path().iter().next().map(ToString::to_string).unwrap_or_default();
            // serde goes on to list every key that there is.
            let message = cause.to_string();
            self.faults.push(message.split(", expected one of `name`").next().unwrap_or_default().into());
            if !fields.as_object_mut().is_some_and(|fields| leave_out(fields, &key)) {
                break JobSettings::default();
            }
        };
    }

    /// The job, without the settings that cannot be used, and what was wrong with those.
    pub fn into_listed(mut self, plan: &Plan) -> (ListedJob, Option<String>) {
        while let Err(bad) = settings::check_sent(plan, &self.name, &self.settings) {
            self.faults.push(bad.to_string());
            let mut fields = serde_json::to_value(&self.settings).unwrap_or_default();
            if !fields.as_object_mut().is_some_and(|fields| leave_out(fields, bad.key)) {
                self.settings = JobSettings::default();
                break;
            }
            self.settings = serde_json::from_value(fields).unwrap_or_default();
        }
        let shown = |problem: &str| text::clip(&crate::mask::secrets(problem).replace('\0', " "), PROBLEM_BYTES);
        let fault = (!self.faults.is_empty()).then(|| shown(&self.faults.join("; ")));
        let own = self.problem.as_deref().map(str::trim).filter(|problem| !problem.is_empty());
        let problem = match (own, &fault) {
            (Some(own), Some(fault)) => Some(format!("{}; {fault}", shown(own))),
            (Some(own), None) => Some(shown(own)),
            (None, fault) => fault.clone(),
        };
        let (settings, suspended) = (self.settings.into(), self.suspended == Some(true));
        let halted =
            self.halted.map(|halted| text::masked_head(&halted, limits::MESSAGE_BYTES)).filter(|it| !it.is_empty());
        (ListedJob { name: self.name, settings, first_due: self.first_due, suspended, problem, halted }, fault)
    }
}

/// False if there was nothing to leave out. A schedule goes whole: in another zone or dialect it would raise false misses.
fn leave_out(fields: &mut Map<String, Value>, key: &str) -> bool {
    let before = fields.len();
    fields.retain(|own, _| own != key && !(SCHEDULE.contains(&key) && SCHEDULE.contains(&own.as_str())));
    fields.len() < before
}
