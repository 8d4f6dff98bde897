//! tickwatch's own event format: one JSON object, an array of them, or JSON Lines.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::scalar::Scalar;
use crate::model::{
    Concurrency, Details, Event, Job, JobEvent, JobSettings, Name, Phase, PoolSample, Reporter, Sender, Shard, Stated,
    Status, limits, text,
};
use crate::schedule::{Dialect, Zone};
use crate::time::{Span, Timestamp};

/// An event as it was sent. Other fields are ignored, so that a log line may carry more.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "an event object")]
#[schemars(rename = "Event", bound = "")]
pub struct SentEvent<'a> {
    #[schemars(with = "String")]
    job: Scalar<'a>,
    #[schemars(with = "String")]
    event: Scalar<'a>,
    #[schemars(with = "Option<String>")]
    status: Scalar<'a>,
    #[schemars(with = "Option<Timestamp>")]
    at: Scalar<'a>,
    #[schemars(with = "Option<Timestamp>")]
    sent_at: Scalar<'a>,
    #[schemars(with = "Option<Timestamp>")]
    received_at: Scalar<'a>,
    #[schemars(with = "Option<String>")]
    run_id: Scalar<'a>,
    #[schemars(with = "Option<String>")]
    host: Scalar<'a>,
    #[schemars(with = "Option<String>")]
    application: Scalar<'a>,
    #[schemars(with = "Option<String>")]
    instance: Scalar<'a>,
    #[schemars(with = "Option<f64>")]
    duration_ms: Scalar<'a>,
    #[schemars(with = "Option<i32>")]
    exit_code: Scalar<'a>,
    #[schemars(with = "Option<String>")]
    message: Scalar<'a>,
    #[schemars(with = "Option<String>")]
    trace_id: Scalar<'a>,
    #[schemars(with = "Option<String>")]
    stack: Scalar<'a>,
    #[schemars(with = "Option<String>")]
    level: Scalar<'a>,
    #[schemars(with = "Option<String>")]
    failure_class: Scalar<'a>,
    #[schemars(with = "Option<u32>")]
    attempt: Scalar<'a>,
    #[schemars(with = "Option<String>")]
    trigger: Scalar<'a>,
    #[schemars(with = "Option<Shard>")]
    shard: Option<&'a RawValue>,
    #[schemars(with = "Option<BTreeMap<String, f64>>")]
    counts: Option<&'a RawValue>,
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    schedule: Option<&'a RawValue>,
    #[schemars(with = "Option<String>")]
    pool: Scalar<'a>,
    #[schemars(with = "Option<Concurrency>")]
    concurrency: Scalar<'a>,
    #[schemars(with = "Option<u32>")]
    size: Scalar<'a>,
    #[schemars(with = "Option<u32>")]
    active: Scalar<'a>,
    #[schemars(with = "Option<u32>")]
    queued: Scalar<'a>,
    #[schemars(with = "Option<u64>")]
    rejected: Scalar<'a>,
}

#[derive(Clone, Copy)]
enum EventKind {
    Start,
    End,
    Progress,
    Register,
    Pool,
}

const EVENT_KINDS: [(&str, EventKind); 5] = [
    ("start", EventKind::Start),
    ("end", EventKind::End),
    ("progress", EventKind::Progress),
    ("pool", EventKind::Pool),
    ("register", EventKind::Register),
];
pub const STATUSES: [(&str, Status); 4] = [
    ("success", Status::Success),
    ("failure", Status::Failure),
    ("skipped", Status::Skipped),
    ("locked", Status::Locked),
];
const COUNT: &str = "a whole number, 0 or more";

/// Calls `each` with every event of a request body in turn, or with why it is invalid.
pub fn read_body(body: &[u8], now: Timestamp, mut each: impl FnMut(Result<Event, String>)) {
    let (text, ..) = encoding_rs::UTF_8.decode(body);
    let text = text.trim();
    let mut one = |json: &str| each(SentEvent::parse(json).and_then(|written| written.check(now)));
    // Each form is read twice, so that nothing is taken from a broken one and no list of its items is held.
    if text.starts_with('[') {
        let whole = serde_json::from_str::<IgnoredAny>(text);
        let read = whole.and_then(|_| serde_json::Deserializer::from_str(text).deserialize_seq(EachItem(&mut one)));
        return read.unwrap_or_else(|cause| each(Err(format!("not a JSON array: {cause}"))));
    }
    // An object that is laid out over several lines has a first line that does not close it.
    let objects = || serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    if text.split_once('\n').is_some_and(|(first, _)| !first.trim_end().ends_with('}'))
        && objects().all(|it| it.is_ok())
    {
        return objects().flatten().for_each(|object| one(object.get()));
    }
    text.lines().filter(|line| !line.trim().is_empty()).for_each(one);
}

/// Calls a function with the text of each item of an array.
pub(super) struct EachItem<F>(pub F);

impl<'de, F: FnMut(&'de str)> Visitor<'de> for EachItem<F> {
    type Value = ();

    fn expecting(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        to.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.0(item.get());
        }
        Ok(())
    }
}

fn field<T>(name: &str, value: Result<T, String>) -> Result<T, String> {
    value.map_err(|problem| format!("{name}: {problem}"))
}

fn name(value: &Scalar) -> Result<Option<Name>, String> {
    value.text()?.map(|text| limits::check_name(&text).map(|()| Name::from(text.trim()))).transpose()
}

fn time(value: &Scalar) -> Result<Option<Stated>, String> {
    match value {
        Scalar::Text(text) => text.parse().map(Some),
        Scalar::Other => Err("must be an RFC 3339 time, or epoch seconds or milliseconds".into()),
        number => Ok(number.number()?.map(Stated::from_epoch)),
    }
}

/// Refuses a time too far ahead to be a wrong clock. One without an offset is given the benefit of any zone.
pub fn check_ahead(at: Option<Stated>, now: Timestamp) -> Result<Option<Stated>, String> {
    let earliest = match at {
        Some(Stated::Instant(time)) => time,
        Some(Stated::Local(wall)) => wall - Span::HOUR * 14,
        None => return Ok(None),
    };
    if earliest > now + limits::AHEAD {
        return Err("is more than the limit of a day ahead: check the sender's clock, and that epoch times are in seconds or milliseconds".into());
    }
    Ok(at)
}

fn nested<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>, shape: &str) -> Result<Option<T>, String> {
    if raw.is_some_and(|raw| raw.get().len() > limits::NESTED_BYTES) {
        return Err(format!("is larger than the limit of {} KiB", limits::NESTED_BYTES >> 10));
    }
    raw.map(|raw| serde_json::from_str(raw.get())).transpose().map_err(|cause| {
        let cause = cause.to_string();
        format!("{}; write it as {shape}", cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause))
    })
}

impl<'a> SentEvent<'a> {
    pub fn parse(json: &'a str) -> Result<Self, String> {
        if !json.trim_start().starts_with('{') {
            return Err(r#"not a JSON object: send, for example, {"job":"backup","event":"end"}"#.into());
        }
        serde_json::from_str(json).map_err(|cause| format!("not valid JSON: {cause}"))
    }

    /// When a recorded event arrived.
    pub fn received_at(&self) -> Result<Option<Stated>, String> {
        field("received_at", time(&self.received_at))
    }

    pub fn check(&self, now: Timestamp) -> Result<Event, String> {
        let kind = field("event", self.event.choice(&EVENT_KINDS))?
            .ok_or("event: is missing: give start, end, progress, register or pool")?;
        let at = field("at", time(&self.at).and_then(|at| check_ahead(at, now)))?;
        let (sent_at, host) = (field("sent_at", time(&self.sent_at))?, field("host", name(&self.host))?);
        let pool = field("pool", name(&self.pool))?;
        let exit_code = field("exit_code", self.exit_code.whole::<i32>("a whole number"))?;
        let status = field("status", self.status.choice(&STATUSES))?;
        let phase = match kind {
            EventKind::Start => Phase::Start,
            EventKind::End => Phase::End(status.unwrap_or(if exit_code.unwrap_or(0) == 0 {
                Status::Success
            } else {
                Status::Failure
            })),
            EventKind::Progress if field("level", self.level.text())?.is_some_and(|level| is_error_level(&level)) => {
                Phase::Error
            }
            EventKind::Progress => Phase::Progress,
            EventKind::Register => Phase::Register,
            EventKind::Pool => {
                return Ok(Event::Pool(PoolSample {
                    pool: pool.ok_or("pool: is missing: give the pool's name")?,
                    size: field("size", self.size.whole(COUNT))?.filter(|size| *size > 0),
                    active: field("active", self.active.whole(COUNT))?
                        .ok_or("active: is missing: give the number of busy threads")?,
                    queued: field("queued", self.queued.whole(COUNT))?,
                    rejected: field("rejected", self.rejected.whole(COUNT))?,
                    host,
                    at,
                    sent_at,
                    reporter: self.reporter(),
                    sender: Sender::default(),
                }));
            }
        };
        let job = match &self.job {
            Scalar::Text(_) | Scalar::Absent => {
                field("job", name(&self.job))?.ok_or("job: is missing: give the job's name")?
            }
            _ => return Err("job: must be a string".into()),
        };
        let duration = match field("duration_ms", self.duration_ms.number())? {
            Some(millis) if !(0.0..1e12).contains(&millis) => {
                return Err("duration_ms: must be 0 or more, and under 30 years".into());
            }
            millis => millis.map(|millis| Span::from_millis(millis.round() as i64)),
        };
        let attempt = field("attempt", self.attempt.whole::<u32>("a whole number, 1 or more"))?;
        if attempt == Some(0) {
            return Err("attempt: counts from 1".into());
        }
        let modes = [("forbid", Concurrency::Forbid), ("skip", Concurrency::Skip), ("allow", Concurrency::Allow)];
        let concurrency = field("concurrency", self.concurrency.choice(&modes))?;
        Ok(Event::Job(JobEvent {
            run_id: field("run_id", name(&self.run_id))?,
            manual: field("trigger", self.trigger.choice(&[("schedule", false), ("manual", true)]))?.unwrap_or(false),
            shard: field("shard", self.shard())?,
            details: self.details(phase, exit_code)?,
            registration: field("schedule", self.settings(pool, concurrency))?.map(Into::into),
            job,
            phase,
            at,
            sent_at,
            host,
            duration,
            attempt,
            reporter: self.reporter(),
            sender: Sender::default(),
        }))
    }

    /// Log lines have their own uses for these two names, so a value that is no name is ignored as other fields are.
    fn reporter(&self) -> Option<Box<Reporter>> {
        let application = name(&self.application).ok()??;
        Some(Box::new(Reporter { application, instance: name(&self.instance).ok().flatten() }))
    }

    fn shard(&self) -> Result<Option<Shard>, String> {
        match nested::<Shard>(self.shard, r#"{"index":0,"total":4}"#)? {
            Some(shard) if shard.total > limits::SHARDS => {
                Err(format!("total is above the limit of {}", limits::SHARDS))
            }
            Some(shard) if shard.index >= shard.total => Err("index counts from 0, and must be below total".into()),
            shard => Ok(shard),
        }
    }

    fn details(&self, phase: Phase, exit_code: Option<i32>) -> Result<Option<Box<Details>>, String> {
        let given: BTreeMap<Name, Scalar> =
            field("counts", nested(self.counts, r#"{"processed":120}"#))?.unwrap_or_default();
        let count = |(name, value): (Name, Scalar)| Some(value.number().transpose()?.map(|number| (name, number)));
        let counts: BTreeMap<Name, f64> = field("counts", given.into_iter().filter_map(count).collect())?;
        if counts.len() > limits::COUNTS {
            return Err(format!("counts: there are more than the limit of {}", limits::COUNTS));
        }
        field("counts", counts.keys().try_for_each(|name| limits::check_name(name)))?;
        let business = field("failure_class", self.failure_class.choice(&[("system", false), ("business", true)]))?;
        let trace_id = field("trace_id", name(&self.trace_id))?;
        let mut details =
            Details { exit_code, counts, trace_id, business_failure: business == Some(true), ..Details::default() };
        details.add_message(&field("message", self.message.text())?.unwrap_or_default());
        // Log lines have their own uses for this name, so one that is no text is ignored.
        if let (Phase::Progress | Phase::Error, Scalar::Text(stack)) = (phase, &self.stack) {
            details.stack = Some(text::masked_head(stack, limits::STACK_BYTES)).filter(|stack| !stack.is_empty());
        }
        Ok((details != Details::default()).then(|| Box::new(details)))
    }

    fn settings(&self, pool: Option<Name>, concurrency: Option<Concurrency>) -> Result<Option<JobSettings>, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Timing {
            cron: Option<Name>,
            dialect: Option<Dialect>,
            timezone: Option<Zone>,
            every: Option<Span>,
            fixed_delay: Option<Span>,
        }
        let Some(timing) = nested(self.schedule, r#"{"cron":"0 2 * * *","timezone":"UTC"} or {"every":"5m"}"#)? else {
            return Ok((pool.is_some() || concurrency.is_some()).then(|| JobSettings {
                pool,
                concurrency,
                ..JobSettings::default()
            }));
        };
        let Timing { cron, dialect, timezone, every, fixed_delay } = timing;
        let settings =
            JobSettings { cron, dialect, timezone, every, fixed_delay, pool, concurrency, ..JobSettings::default() };
        match Job::new(Name::default(), settings.clone(), &Zone::utc()) {
            Ok(job) if job.schedule.is_some() => Ok(Some(settings)),
            Ok(_) => Err("give one of `cron`, `every` and `fixed_delay`".into()),
            Err(bad) => Err(bad.to_string()),
        }
    }
}

/// Java's, syslog's and Python's words for an error or worse.
pub fn is_error_level(level: &str) -> bool {
    ["error", "err", "severe", "fatal", "critical", "crit"].iter().any(|word| word.eq_ignore_ascii_case(level.trim()))
}
