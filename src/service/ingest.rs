//! Taking events in. Once a call returns, those that it accepted would survive a power cut.

use schemars::JsonSchema;
use serde::Serialize;

use super::admission::Admission;
use super::caller::Caller;
use super::error::{Error, ErrorKind, Result};
use crate::config::Scope;
use crate::model::{Action, Event, JobEvent, Origin};
use crate::monitor::{Monitor, Submission, Unavailable};
use crate::sources::events;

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

/// `body` is one event, an array of them, or JSON Lines.
pub async fn events(monitor: &Monitor, caller: &Caller, body: impl AsRef<[u8]> + Send + 'static) -> Result<Receipt> {
    caller.require(Scope::Ingest)?;
    let (receipt, submission) = parse_aside(monitor, caller, body, parse).await?;
    if receipt.accepted > 0 {
        monitor.send(submission).await?;
        monitor.health.accept(receipt.accepted);
    }
    Ok(receipt)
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

fn parse(monitor: &Monitor, caller: &Caller, body: &[u8]) -> Result<(Receipt, Submission)> {
    const SHORTEST_EVENT: usize = r#"{"job":"a","event":"end"}"#.len();
    if body.trim_ascii().is_empty() {
        return Err(Error::invalid(r#"the body is empty: send, for example, {"job":"backup","event":"end"}"#));
    }
    let (mut admission, now) = (Admission::new(monitor, caller, body.len() / SHORTEST_EVENT), crate::clock::now());
    let (mut events, mut receipt, mut index) = (Vec::with_capacity(1 + body.len() / 128), Receipt::default(), 0);
    // The answer if no event is taken, where the fault is not in the events themselves.
    let mut refusal = None;
    events::read_body(body, now, |event| {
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
    if let Some(refusal) = refusal
        && events.is_empty()
    {
        return Err(refusal);
    }
    receipt.accepted = events.len();
    Ok((receipt, Submission::new(now, [Action::Events { origin: Origin::of_request(index), events }])))
}

/// `event` is what a ping URL said, or why that is invalid.
pub async fn ping(monitor: &Monitor, caller: &Caller, event: std::result::Result<JobEvent, String>) -> Result<()> {
    caller.require(Scope::Ingest)?;
    let event = event
        .map_err(Error::invalid)
        .and_then(|event| Admission::new(monitor, caller, 1).admit(Event::Job(event)))
        .inspect_err(|error| monitor.health.reject("http", "ping".into(), &error.message))?;
    monitor.submit([Action::Events { origin: Origin::Single, events: vec![event] }]).await?;
    monitor.health.accept(1);
    Ok(())
}

/// Whether an event from the caller for this name would go to a job that exists.
pub fn is_known_job(monitor: &Monitor, caller: &Caller, name: &str) -> bool {
    monitor.live().engine.job_meant(&caller.full_name(name)).is_some()
}
