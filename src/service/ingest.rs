//! Taking events in. Once a call returns, those that it accepted would survive a power cut.

use schemars::JsonSchema;
use serde::Serialize;

use super::admission::Admission;
use super::caller::Caller;
use super::error::{Error, ErrorKind, Result};
use super::places::Places;
use crate::config::Scope;
use crate::model::{Action, Event, JobEvent, Origin};
use crate::monitor::{Monitor, Submission, Unavailable};
use crate::sources::events;
use crate::time::Timestamp;

/// How many of a request's invalid events its answer lists.
const LISTED: usize = 1000;

#[derive(Serialize, JsonSchema)]
pub struct Rejected {
    index: usize,
    error: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Receipt {
    accepted: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rejected: Vec<Rejected>,
}

/// A larger body is parsed on another thread, so that small requests do not wait for it.
const PARSED_IN_PLACE: usize = 16 << 10;

/// A longer request is stored in parts, each before the next is read, so that it takes little memory and others get a turn.
/// No body that is parsed in place is that long.
const PART_EVENTS: usize = 10_000;

/// `body` is one event, an array of them, or JSON Lines.
pub async fn events(monitor: &Monitor, caller: &Caller, body: impl AsRef<[u8]> + Send + 'static) -> Result<Receipt> {
    caller.require(Scope::Ingest)?;
    let (receipt, last) = parse_aside(monitor, caller, body, parse).await?;
    last.send(monitor).await?;
    Ok(receipt)
}

/// Some of a request's events, which are stored together.
struct Part {
    submission: Submission,
    events: usize,
    _places: Places,
}

impl Part {
    fn new(received: Timestamp, origin: Origin, events: Vec<Event>, admission: Admission) -> Self {
        Self {
            events: events.len(),
            submission: Submission::new(received, [Action::Events { origin, events }]),
            _places: admission.places,
        }
    }

    async fn send(self, monitor: &Monitor) -> Result<()> {
        if self.events > 0 {
            monitor.send(self.submission).await?;
            monitor.health.accept(self.events);
        }
        Ok(())
    }
}

pub(super) async fn parse_aside<T: Send + 'static>(
    monitor: &Monitor,
    caller: &Caller,
    body: impl AsRef<[u8]> + Send + 'static,
    parse: fn(&Monitor, &Caller, &[u8]) -> Result<T>,
) -> Result<T> {
    if body.as_ref().len() <= PARSED_IN_PLACE {
        return parse(monitor, caller, body.as_ref());
    }
    let (monitor, caller) = (monitor.clone(), caller.clone());
    tokio::task::spawn_blocking(move || parse(&monitor, &caller, body.as_ref())).await.map_err(|_| Unavailable)?
}

fn parse(monitor: &Monitor, caller: &Caller, body: &[u8]) -> Result<(Receipt, Part)> {
    if body.trim_ascii().is_empty() {
        return Err(Error::invalid(r#"the body is empty: send, for example, {"job":"backup","event":"end"}"#));
    }
    let most = memchr::memchr_iter(b'{', body).take(PART_EVENTS).count();
    let (mut admission, mut now) = (Admission::new(monitor, caller, most), crate::clock::now());
    let (mut events, mut receipt, mut index) = (Vec::with_capacity(most), Receipt::default(), 0);
    let mut stored = Ok(());
    // The answer if no event is taken, where the fault is not in the events themselves.
    let mut refusal = None;
    events::read_body(body, now, |event| {
        if events.len() == PART_EVENTS {
            let full = std::mem::replace(&mut admission, Admission::new(monitor, caller, 0));
            let part = Part::new(now, Origin::Batch, std::mem::take(&mut events), full);
            receipt.accepted += part.events;
            stored = tokio::runtime::Handle::current().block_on(part.send(monitor));
            (admission, now) = (Admission::new(monitor, caller, most), crate::clock::now());
        }
        if stored.is_err() {
            return;
        }
        match event.map_err(Error::invalid).and_then(|event| admission.admit(event)) {
            Ok(event) => events.push(event),
            Err(error) => {
                monitor.health.reject("http", format!("event {index}"), &error.message);
                if error.kind != ErrorKind::Invalid && refusal.is_none() {
                    refusal = Some(error.clone());
                }
                if receipt.rejected.len() < LISTED {
                    receipt.rejected.push(Rejected { index, error: error.message });
                }
            }
        }
        index += 1;
    });
    stored?;
    receipt.accepted += events.len();
    match refusal {
        Some(refusal) if receipt.accepted == 0 => Err(refusal),
        _ => Ok((receipt, Part::new(now, Origin::of_request(index), events, admission))),
    }
}

/// `event` is what a ping URL said, or why that is invalid.
pub async fn ping(monitor: &Monitor, caller: &Caller, event: std::result::Result<JobEvent, String>) -> Result<()> {
    caller.require(Scope::Ingest)?;
    let mut admission = Admission::new(monitor, caller, 1);
    let event = event
        .map_err(Error::invalid)
        .and_then(|event| admission.admit(Event::Job(event)))
        .inspect_err(|error| monitor.health.reject("http", "ping".into(), &error.message))?;
    monitor.send_one(Action::Events { origin: Origin::Single, events: vec![event] }).await?;
    monitor.health.accept(1);
    Ok(())
}

/// Whether an event from the caller for this name would go to a job that exists.
pub fn is_known_job(monitor: &Monitor, caller: &Caller, name: &str) -> bool {
    monitor.live().engine.job_meant(&caller.full_name(name)).is_some()
}
