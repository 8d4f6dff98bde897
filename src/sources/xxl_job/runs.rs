//! From a row of `xxl_job_log` to the events of a run.

use super::message::{self, Trigger};
use super::position::Told;
use super::tables::{JobRow, LogRow};
use super::zones;
use crate::model::{JobEvent, Name, Phase, Shard, Stated, Status, limits, text};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

const OK: i64 = 200;
const TIMED_OUT: i64 = 502;
/// A quick job's result is written before its dispatch. If the admin dies in between, the dispatch never is.
const DISPATCH_WRITTEN: Span = Span::from_secs(30);
/// A row whose executor crashed and came back stays open for ever.
const RESULT_AWAITED: Span = Span::from_days(7);

/// What is new in a row.
#[derive(Default)]
pub struct News {
    pub events: Vec<(Timestamp, JobEvent)>,
    /// None once the row needs no further reading.
    pub told: Option<Told>,
}

pub fn read(name: Name, job: &JobRow, row: &LogRow, told: Told, zone: &Zone, now: Timestamp) -> News {
    let instant = |wall| zones::instant(wall, zone, now);
    let Some(started) = row.trigger_time.map(instant) else { return News::default() };
    let handled = row.handle_time.map_or(now, instant);
    let run = JobEvent {
        run_id: Some(row.id.to_string().into()),
        host: host(&row.address),
        shard: shard(&row.shard),
        ..JobEvent::new(name, Phase::Start)
    };
    let start = || {
        let trigger = message::trigger(&row.trigger_type);
        let retry = if trigger == Trigger::Retry { job.retries.saturating_sub(row.retries_left).max(1) } else { 0 };
        let attempt = u32::try_from(retry).unwrap_or(1).saturating_add(1 + u32::from(told == Told::Refusal));
        at(started, JobEvent { attempt: Some(attempt), manual: trigger == Trigger::Unscheduled, ..run.clone() })
    };
    let (end, told_now) = match (row.trigger_code, row.handle_code) {
        // It may never be dispatched, and then its fire time is missed.
        (0, 0) => (None, Some(told)),
        (0, _) if row.handle_time.is_some() && now - handled < DISPATCH_WRITTEN => (None, Some(told)),
        (OK, 0) => (None, Some(Told::Start)),
        (_, 0) if told == Told::Refusal => (None, Some(told)),
        (_, 0) => {
            let status = if message::was_discarded(&row.refusal) { Status::Skipped } else { Status::Failure };
            let told = message::went_unanswered(&row.refusal).then_some(Told::Refusal);
            (Some(ending(run.clone(), status, started, &said(&row.refusal, "the dispatch failed"))), told)
        }
        (_, code) => {
            let (status, by_default) = match code {
                OK => (Status::Success, ""),
                TIMED_OUT => (Status::Failure, "the job ran past its timeout"),
                _ => (Status::Failure, "the job failed and gave no reason"),
            };
            (Some(ending(run.clone(), status, handled.max(started), &said(&row.handle_msg, by_default))), None)
        }
    };
    let starts_now = told != Told::Start && (end.is_some() || told_now == Some(Told::Start));
    News {
        events: starts_now.then(start).into_iter().chain(end).collect(),
        told: told_now.filter(|_| now - started < RESULT_AWAITED),
    }
}

/// Closes a run whose row is gone. The admin will refuse its result, so it would only ever be stuck.
pub fn deleted(name: Name, id: i64, now: Timestamp) -> (Timestamp, JobEvent) {
    let run = JobEvent { run_id: Some(id.to_string().into()), ..JobEvent::new(name, Phase::Start) };
    ending(run, Status::Skipped, now, "its row was deleted from xxl_job_log before it had a result")
}

fn at(time: Timestamp, event: JobEvent) -> (Timestamp, JobEvent) {
    (time, JobEvent { at: Some(Stated::Instant(time)), ..event })
}

fn ending(mut run: JobEvent, status: Status, time: Timestamp, message: &str) -> (Timestamp, JobEvent) {
    run.phase = Phase::End(status);
    if !message.is_empty() {
        run.details_mut().add_message(message);
    }
    at(time, run)
}

fn said(html: &str, by_default: &str) -> String {
    Some(message::plain(html)).filter(|text| !text.is_empty()).unwrap_or_else(|| by_default.into())
}

/// The host and port: several executors may share a machine.
fn host(address: &str) -> Option<Name> {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let host = text::clip(rest.rsplit('@').next()?.trim_end_matches('/'), limits::NAME_CHARS);
    limits::check_name(&host).ok().map(|()| host.into())
}

fn shard(text: &str) -> Option<Shard> {
    let (index, total) = text.split_once('/')?;
    Some(Shard { index: index.parse().ok()?, total: total.parse().ok()? })
        .filter(|shard| shard.index < shard.total && shard.total <= limits::SHARDS)
}
