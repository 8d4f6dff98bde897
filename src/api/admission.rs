//! Which events may come in, and how much may be on its way at once.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use http_body_util::{BodyExt, Limited};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::ApiError;
use crate::config::Token;
use crate::model::{Event, Name, Phase, limits};
use crate::monitor::Monitor;

/// The bytes of large bodies that are being read or stored. A small body needs none, so a flood cannot shut it out.
static ROOM: Semaphore = Semaphore::const_new(2 * limits::REQUEST_BYTES);
const SMALL_BODY: usize = 16 << 10;

/// A sender may not hold a connection, and its memory, by sending its body slowly.
pub async fn in_time<T>(reading: impl Future<Output = T>) -> Result<T, ApiError> {
    let late = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within the limit of 30 s");
    tokio::time::timeout(Duration::from_secs(30), reading).await.map_err(late)
}

/// The body, and the room that it takes until that is dropped.
pub async fn read(mut body: Body) -> Result<(Bytes, Option<SemaphorePermit<'static>>), ApiError> {
    let outcome = read_within_limits(&mut body).await;
    if outcome.is_err() {
        // Many clients read no answer until they have sent everything, and would see only a broken connection.
        let mut rest = Limited::new(body, 8 * limits::REQUEST_BYTES);
        tokio::spawn(tokio::time::timeout(Duration::from_secs(5), async move {
            while let Some(Ok(_)) = rest.frame().await {}
        }));
    }
    outcome
}

async fn read_within_limits(body: &mut Body) -> Result<(Bytes, Option<SemaphorePermit<'static>>), ApiError> {
    let too_large = || {
        let message =
            format!("the request is larger than the limit of {} MiB: send it in parts", limits::REQUEST_BYTES >> 20);
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if body.size_hint().lower() > limits::REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    let reading = async {
        let (mut bytes, mut room) = (Vec::new(), None::<SemaphorePermit>);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|cause| ApiError::bad(format!("the request's body cannot be read: {cause}")))?;
            let data = frame.into_data().unwrap_or_default();
            if bytes.len() + data.len() > limits::REQUEST_BYTES {
                return Err(too_large());
            } else if bytes.len() + data.len() > SMALL_BODY {
                let busy = |_| {
                    ApiError::new(
                        StatusCode::TOO_MANY_REQUESTS,
                        "too many large requests at once: send this again shortly",
                    )
                };
                let mut more = ROOM.try_acquire_many(data.len() as u32).map_err(busy)?;
                room.into_iter().for_each(|held| more.merge(held));
                room = Some(more);
            } else if bytes.is_empty() && body.is_end_stream() {
                return Ok((data, None));
            }
            bytes.extend_from_slice(&data);
        }
        Ok((bytes.into(), room))
    };
    in_time(reading).await?
}

/// Judges the events of one request.
pub struct Admission<'a> {
    monitor: &'a Monitor,
    token: Option<&'a Token>,
    /// How many more jobs there may be, unless the request is too small to reach that.
    room: Option<usize>,
    new_jobs: HashSet<Name>,
    /// Each job's starts less its ends, unless the request is too small for that to matter.
    opened: Option<HashMap<Name, isize>>,
    /// What to answer if no event is taken, where the fault is not in the events themselves.
    pub refusal: Option<StatusCode>,
}

impl<'a> Admission<'a> {
    pub fn new(monitor: &'a Monitor, token: Option<&'a Token>, most_events: usize) -> Self {
        let room = Some(limits::JOBS.saturating_sub(monitor.job_count())).filter(|room| most_events > *room);
        let opened = (most_events > 2 * limits::OPEN_RUNS).then(HashMap::new);
        Self { monitor, token, room, new_jobs: HashSet::new(), opened, refusal: None }
    }

    pub fn admit(&mut self, mut event: Event) -> Result<Event, String> {
        if let Some(token) = self.token {
            self.fit_to(token, &mut event)?;
        }
        let (name, phase) = match &event {
            Event::Job(event) => (&event.job, Some(event.phase)),
            Event::Pool(sample) => (&sample.pool, None),
        };
        if let Some(room) = self.room.filter(|_| {
            phase.is_some() && !self.new_jobs.contains(name) && self.monitor.live().engine.job(name).is_none()
        }) {
            if self.new_jobs.len() >= room {
                return Err(format!(
                    "job: there are already the limit of {} jobs: remove some, and keep run ids out of names",
                    limits::JOBS
                ));
            }
            self.new_jobs.insert(name.clone());
        }
        // Each event of a job costs more with each run that it has open, and the other jobs would wait.
        let is_start = phase == Some(Phase::Start);
        let opened = self.opened.as_mut().map_or(0, |opened| {
            let count = opened.entry(name.clone()).or_default();
            *count += isize::from(is_start) - isize::from(matches!(phase, Some(Phase::End(_))));
            *count
        });
        if is_start && (opened > 2 * limits::OPEN_RUNS as isize || self.monitor.is_runaway(name)) {
            self.refusal = Some(StatusCode::TOO_MANY_REQUESTS);
            return Err(format!(
                "job: it has more than the limit of {} runs open: end some, or set `reports_end: false`",
                limits::OPEN_RUNS
            ));
        }
        Ok(event)
    }

    /// Gives the job its full name, and checks that the token may report for it.
    fn fit_to(&mut self, token: &Token, event: &mut Event) -> Result<(), String> {
        let (field, name, is_job) = match event {
            Event::Job(event) => ("job", &mut event.job, true),
            Event::Pool(sample) => ("pool", &mut sample.pool, false),
        };
        if token.token.expose() == name {
            return Err(format!("{field}: is the token itself, which would then show on every page: give a name"));
        }
        if is_job && token.prefix.is_some() {
            *name = token.full_name(name);
            limits::check_name(name).map_err(|problem| format!("job: with the token's prefix, it {problem}"))?;
        }
        // Another spelling must not reach a job that the token may not.
        if is_job
            && token.jobs.is_some()
            && let Some(meant) = self.monitor.live().engine.job_meant(name)
        {
            name.clone_from(&meant.job.name);
        }
        if !token.covers(name) {
            self.refusal = Some(StatusCode::FORBIDDEN);
            return Err(format!("{field}: this token may not report for it: add it to the token's `jobs`"));
        }
        Ok(())
    }
}
