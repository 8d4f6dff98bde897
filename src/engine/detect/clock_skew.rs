//! `clock_skew`: a sender's clock is off. Late delivery looks the same at first, so each reading is weighed.

use crate::engine::alerts::Alerts;
use crate::engine::fleet::Fleet;
use crate::engine::hosts::Clock;
use crate::engine::keys::JobKey;
use crate::model::kinds::{ClockSkew, SkewProof};
use crate::model::{Finding, Kind, Name, Subject};
use crate::time::Span;

const AGREEING_READINGS: u8 = 3;

/// A sender's time less ours.
#[derive(Clone, Copy)]
pub enum Reading {
    /// Its clock as it sent.
    Stated(Span),
    /// The time of an event that was sent alone.
    Prompt(Span),
    /// The time of an event in a batch or a log, which may have waited.
    Delayed { offset: Span, is_newest: bool },
    /// A run's end less its start.
    Backwards(Span),
}

enum Verdict {
    Right,
    Skewed(Span, SkewProof),
    Unknown,
}

/// A sender that names no host is known by its job.
pub fn read_clock(fleet: &mut Fleet, host: Option<&Name>, job: Option<JobKey>, reading: Reading, alerts: &mut Alerts) {
    let threshold = fleet.plan.clock_skew;
    if let Reading::Stated(offset) | Reading::Prompt(offset) = reading
        && offset < Span::ZERO - threshold
        && fleet.outages.explain(offset.abs(), alerts.now)
    {
        return;
    }
    let verdict = match host {
        Some(name) => fleet.hosts.edit(name).map(|host| weigh(&mut host.clock, reading, threshold)),
        None => job
            .and_then(|key| fleet.jobs.touch(key))
            .map(|job| weigh(job.clock.get_or_insert_default(), reading, threshold)),
    };
    let job = if host.is_none() { job.and_then(|key| fleet.jobs.get(key)) } else { None };
    let Some(name) = host.or(job.map(|job| &job.job.name)) else { return };
    match verdict {
        Some(Verdict::Right) => alerts.resolve(Kind::ClockSkew, name, host),
        Some(Verdict::Skewed(offset, proof)) => {
            let open = alerts.get(Kind::ClockSkew, name, host).map(|alert| &alert.finding);
            if matches!(open, Some(Finding::ClockSkew(told)) if (told.offset - offset).abs() <= threshold) {
                return;
            }
            let subject =
                Subject { job: job.map(|job| job.job.name.clone()), host: host.cloned(), ..Subject::default() };
            let (id, is_dormant) = (job.map(|job| job.id), job.is_some_and(|job| job.job.paused));
            alerts.raise_for_job(id, is_dormant, subject, ClockSkew { offset, proof }.into(), fleet.context());
        }
        Some(Verdict::Unknown) | None => {}
    }
}

fn weigh(clock: &mut Clock, reading: Reading, threshold: Span) -> Verdict {
    let (offset, proof) = match reading {
        Reading::Backwards(elapsed) => return Verdict::Skewed(elapsed, SkewProof::EndedBeforeStart),
        Reading::Stated(offset) => (offset, SkewProof::SentAt),
        Reading::Prompt(offset) | Reading::Delayed { offset, .. } if offset > threshold => {
            (offset, SkewProof::FromTheFuture)
        }
        Reading::Prompt(offset) => (offset, SkewProof::SteadilyBehind),
        Reading::Delayed { offset, is_newest: true } if offset.abs() <= threshold => {
            (offset, SkewProof::SteadilyBehind)
        }
        Reading::Delayed { .. } => return Verdict::Unknown,
    };
    let skewed = offset.abs() > threshold;
    let earlier = clock.behind.take();
    if skewed && proof == SkewProof::SteadilyBehind {
        let joined = earlier.map(|(low, high, count)| (low.min(offset), high.max(offset), count.saturating_add(1)));
        let agreeing = joined.filter(|(low, high, _)| *high - *low <= threshold).unwrap_or((offset, offset, 1));
        clock.behind = Some(agreeing);
        if agreeing.2 < AGREEING_READINGS {
            return Verdict::Unknown;
        }
    }
    clock.offset = Some(offset);
    if skewed { Verdict::Skewed(offset, proof) } else { Verdict::Right }
}
