//! A job and its runs, as they are stored.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::convert::{Convert, is_default, stored};
use super::fleet::{Clock, Sender};
use crate::engine::detect::Detectors;
use crate::engine::job::JobState;
use crate::engine::retries::{Part, Retries};
use crate::engine::{declared, lane, ledger, pairing, totals, usual};
use crate::model::{self, JobId, Name, Registration, Shard, Status};
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    #[serde(skip_serializing_if = "is_default")]
    pub former_ids: Vec<JobId>,
    pub declared: Declared,
    pub schedule_print: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub last_host: Option<Name>,
    pub heard: Timestamp,
    #[serde(skip_serializing_if = "is_default")]
    pub sender: Sender,
    #[serde(skip_serializing_if = "is_default")]
    pub prints: VecDeque<u64>,
    pub runs: Runs,
    pub ledger: Ledger,
    /// Each with the time until which its retry may start.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: Vec<(Part, Timestamp, Run)>,
    pub usual: Usual,
    pub totals: Totals,
    #[serde(skip_serializing_if = "is_default")]
    pub good_through: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub failed_through: Option<Box<(Timestamp, Part)>>,
    #[serde(skip_serializing_if = "is_default")]
    pub clock: Option<Box<Clock>>,
    #[serde(skip_serializing_if = "is_default")]
    pub unobserved_until: Option<Timestamp>,
    pub detectors: Detectors,
}

stored! {
    Declared of declared::Declared {
        file: Option<Name>,
        typed: Option<Registration>,
        listed: Option<Box<Listing>>,
        reported: Option<(Timestamp, Registration)>,
        application: Option<Name>,
        vanished: bool,
        retired: Option<Timestamp>,
        paused: bool,
    }
    Listing of declared::Listing {
        settings: Registration,
        suspended: bool,
        problem: Option<String>,
    }
    /// Each open run has a record of its own.
    Runs of pairing::Runs {
        past: Vec<Run>,
        early_errors: Vec<EarlyError>,
    }
    EarlyError of pairing::EarlyError {
        run_id: Option<Name>,
        host: Option<Name>,
        time: Timestamp,
        details: Details,
        is_harmless: bool,
    }
    Run of model::Run {
        id: u64,
        run_id: Option<Name>,
        host: Option<Name>,
        shard: Option<Shard>,
        attempt: u32,
        manual: bool,
        status: Status,
        fire: Option<Timestamp>,
        started: Timestamp,
        has_start: bool,
        start_stated: bool,
        ended: Option<Timestamp>,
        duration: Option<Span>,
        timed_from: Timestamp,
        slow: bool,
        logged_error: bool,
        across_gap: bool,
        historical: bool,
        day_offset: Option<i32>,
        details: Option<Box<Details>>,
        expected: bool,
        channel: u32,
        instance: u64,
    }
    Details of model::Details {
        message: String,
        exit_code: Option<i32>,
        business_failure: bool,
        counts: BTreeMap<Name, f64>,
        trace_id: Option<Name>,
        stack: Option<String>,
    }
    /// The first lane is the job's own, and the others follow by host.
    Ledger of ledger::Ledger {
        owed_from: Timestamp,
        lanes: Vec<Lane>,
        postponed: u32,
        written_grace: Option<Span>,
        earlier_grace: Option<(Timestamp, Span)>,
    }
    Lane of lane::Lane {
        host: Option<Name>,
        judged: Timestamp,
        anchor: Timestamp,
        reached: Option<Timestamp>,
        last_locked: Option<Timestamp>,
        misses: Option<Misses>,
        doubt: Option<Doubt>,
        fire_times: VecDeque<FireTime>,
        settled: Timestamp,
        overruns: Vec<(Timestamp, Timestamp)>,
        unmet: Vec<Unmet>,
    }
    Doubt of lane::Doubt {
        served: Option<Timestamp>,
        odds: f32,
    }
    Misses of lane::Misses {
        first: Timestamp,
        latest: Timestamp,
        count: u32,
    }
    Unmet of lane::Unmet {
        first: Timestamp,
        last: Timestamp,
        unobserved: bool,
        pace: Option<Span>,
    }
    FireTime of lane::FireTime {
        at: Timestamp,
        runs: Vec<Member>,
        uncounted: bool,
    }
    Member of lane::Member {
        run: u64,
        host: Option<Name>,
        shard: Option<Shard>,
        attempt: u32,
        manual: bool,
        status: Status,
        started: Timestamp,
        duration: Option<Span>,
        anonymous: bool,
    }
    Usual of usual::Usual {
        durations: VecDeque<u32>,
        learnt: u64,
        weekly: Vec<u64>,
        long_runs: Vec<(Timestamp, Span)>,
        delays: u32,
        late: VecDeque<(u32, u32)>,
        last_delay: Option<Span>,
        retry_wait: Span,
        replicas: u8,
        lone_ends: u32,
        has_sent_start: bool,
        starts: VecDeque<Timestamp>,
    }
    Totals of totals::Totals {
        outcomes: u64,
        last_start: Option<Timestamp>,
        last_success: Option<Timestamp>,
        last_status: Option<Status>,
        last_duration: Option<Span>,
        start_delay: Option<Span>,
        runs: [u64; 6],
        expected: u64,
        missed: u64,
        unobserved: u64,
        measured: u64,
        total_duration: Span,
    }
}

impl Job {
    pub(in crate::engine) fn of(job: &JobState, detectors: &Detectors) -> Self {
        let awaited = job.retries.iter().flat_map(|retries| retries.iter());
        Self {
            former_ids: job.former_ids.clone(),
            declared: job.declared.convert(),
            schedule_print: job.schedule_print,
            source: job.source.clone(),
            last_host: job.last_host.clone(),
            heard: job.heard,
            sender: job.sender.convert(),
            prints: job.prints.clone(),
            runs: job.runs.convert(),
            ledger: job.ledger.convert(),
            retries: awaited.map(|(part, (until, failed))| (part.clone(), *until, failed.convert())).collect(),
            usual: job.usual.convert(),
            totals: job.totals.convert(),
            good_through: job.good_through,
            failed_through: job.failed_through.clone(),
            clock: job.clock.convert(),
            unobserved_until: job.unobserved_until,
            detectors: detectors.clone(),
        }
    }

    pub(in crate::engine) fn restore(self, id: JobId, settings: model::Job, now: Timestamp) -> (JobState, Detectors) {
        let mut job = JobState {
            former_ids: self.former_ids,
            declared: self.declared.convert(),
            schedule_print: self.schedule_print,
            source: self.source,
            last_host: self.last_host,
            heard: self.heard,
            sender: self.sender.convert(),
            prints: self.prints,
            runs: self.runs.convert(),
            ledger: self.ledger.convert(),
            usual: self.usual.convert(),
            totals: self.totals.convert(),
            good_through: self.good_through,
            failed_through: self.failed_through,
            clock: self.clock.convert(),
            unobserved_until: self.unobserved_until,
            ..JobState::new(id, settings, now)
        };
        for (part, until, failed) in self.retries {
            job.retries.get_or_insert_with(Box::<Retries>::default).await_after(part, &failed.convert(), until);
        }
        job.usual.summarise(&job.job, now);
        job.ledger.fit(&job.job, now);
        (job, self.detectors)
    }
}
