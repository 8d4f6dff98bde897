//! The two events of a run, without `sent_at`, which each sending adds.

use ring::rand::SystemRandom;
use serde_json::{Map, Value, json};

use super::job::Outcome;
use crate::model::{limits, text};
use crate::schedule::Zone;
use crate::sources::events::SentEvent;
use crate::time::{Span, Timestamp};

pub type Event = Map<String, Value>;

/// What the start and the end have in common.
pub struct Events(Event);

impl Events {
    pub fn new(job: &str, host: Option<&str>, manual: bool) -> Result<Self, String> {
        limits::check_name(job).map_err(|problem| format!("--job {problem}"))?;
        let machine = || nix::unistd::gethostname().ok()?.into_string().ok();
        let host = host.filter(|host| !host.trim().is_empty()).map(str::to_owned).or_else(machine);
        host.as_deref().map_or(Ok(()), limits::check_name).map_err(|problem| format!("--host {problem}"))?;
        let random = ring::rand::generate(&SystemRandom::new()).map_err(|_| "the system gives no random run id")?;
        let run_id = format!("{:032x}", u128::from_ne_bytes(random.expose()));
        let fields = json!({"job": job, "run_id": run_id, "host": host, "trigger": manual.then_some("manual")});
        Ok(Self(present(fields).collect()))
    }

    pub fn start(&self, at: Timestamp) -> Event {
        self.with(json!({"event": "start", "at": at}))
    }

    pub fn end(&self, outcome: &Outcome) -> Event {
        self.with(json!({
            "event": "end",
            "at": outcome.at,
            "exit_code": outcome.exit_code(),
            "duration_ms": Span::from(outcome.duration).millis(),
            "message": text::tail(&outcome.output, limits::MESSAGE_BYTES),
        }))
    }

    fn with(&self, fields: Value) -> Event {
        self.0.clone().into_iter().chain(present(fields)).collect()
    }
}

fn present(object: Value) -> impl Iterator<Item = (String, Value)> {
    let fields = if let Value::Object(fields) = object { fields } else { Map::new() };
    fields.into_iter().filter(|(_, value)| !value.is_null())
}

// Plain text, since a value that clap refused would keep the job from running.
#[derive(clap::Args)]
pub struct ScheduleArgs {
    /// Register this cron expression as the job's schedule
    #[arg(long, value_name = "EXPR")]
    cron: Option<String>,
    /// unix, spring, quartz, xxl-job, kubernetes, systemd or healthchecks [default: by the number of fields]
    #[arg(long)]
    dialect: Option<String>,
    /// The zone of --cron [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// Register the time from one start to the next, such as 5m
    #[arg(long, value_name = "DURATION")]
    every: Option<String>,
}

impl ScheduleArgs {
    /// Leaves out a schedule for which the server would refuse the whole event.
    pub fn register_in(self, start: &mut Event) -> Result<(), String> {
        // The server would read `local` as its own zone.
        let machine_zone = || Some(Zone::system().name().to_owned()).filter(|name| name != "local");
        let timezone = if self.cron.is_some() { self.timezone.or_else(machine_zone) } else { self.timezone };
        let fields = json!({"cron": self.cron, "dialect": self.dialect, "timezone": timezone, "every": self.every});
        let schedule: Event = present(fields).collect();
        if schedule.is_empty() {
            return Ok(());
        }
        let trial = json!({"job": "trial", "event": "register", "schedule": schedule}).to_string();
        SentEvent::parse(&trial).and_then(|written| written.check(crate::clock::now())).map_err(|problem| {
            let problem = problem.split("; write it as {").next().unwrap_or_default();
            format!("the run is reported without its {problem}")
        })?;
        start.insert("schedule".into(), schedule.into());
        Ok(())
    }
}
