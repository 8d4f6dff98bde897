//! The demo's jobs, and what goes wrong with them. It makes only events: every alert is the engine's own finding.

use std::collections::BTreeMap;

use crate::model::{Action, Event, Input, Job, JobEvent, JobSettings, Origin, Phase, Plan, Shard, Stated, Status};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

/// The live faults come round again after this.
const CYCLE: Span = Span::from_mins(10);
const TRACE: &str = "java.net.ConnectException: mail relay refused the connection\n\tat com.example.Mailer.send(Mailer.java:88)\n\tat com.example.Invoices.sendInvoices(Invoices.java:41)";

/// Each job's name, host and usual seconds, and its period in seconds if it registers one.
const JOBS: [(&str, &str, i64, Option<i64>); 14] = [
    ("settlement", "app-1", 410, None),
    ("database-backup", "db-1", 900, None),
    ("issue-coupons", "app-1", 45, None),
    ("search-index", "worker", 240, None),
    ("extract-orders", "worker-0", 1300, None),
    ("load-warehouse", "worker-1", 700, None),
    ("库存对账", "app-2", 95, None),
    ("renew-certificates", "db-1", 12, None),
    ("clean-sessions", "db-1", 8, None),
    ("exchange-rates", "app-2", 3, None),
    ("sales-report", "app-1", 9, Some(300)),
    ("reconcile", "app-1", 4, Some(30)),
    ("send-invoices", "app-2", 2, Some(10)),
    ("sync-inventory", "worker-1", 3, Some(15)),
];

struct Planned {
    event: JobEvent,
    started: Timestamp,
    took: Span,
    status: Status,
}

pub struct Fleet {
    pub began: Timestamp,
    /// When the demo was started.
    opened: Timestamp,
    /// In the order of [`JOBS`], each with its next fire time.
    jobs: Vec<(Job, Timestamp)>,
    pending: BTreeMap<(Timestamp, u64), JobEvent>,
    count: u64,
}

impl Fleet {
    pub fn new(plan: &Plan, began: Timestamp, opened: Timestamp) -> Self {
        let job = |(name, _, _, period): (&str, &str, i64, Option<i64>)| {
            let own = JobSettings { every: period.map(Span::from_secs), ..JobSettings::default() };
            let job = plan.job(&name.into(), Some(&own)).unwrap_or_else(|_| Job::bare(name.into(), Zone::utc()));
            let lead = Span::from_secs(if name == "sales-report" { 12 } else { 0 });
            let first = period.map_or_else(|| job.fire_after(began), |_| Some(opened - CYCLE * 3 - CYCLE / 2 - lead));
            (job, first.unwrap_or(Timestamp::MAX))
        };
        Self { began, opened, jobs: JOBS.map(job).into(), pending: BTreeMap::new(), count: 0 }
    }

    /// The events since the last call, each arriving as it happens.
    pub fn until(&mut self, now: Timestamp) -> Vec<Input> {
        for index in 0..self.jobs.len() {
            while self.jobs[index].1 <= now {
                let (job, fire) = &self.jobs[index];
                let (runs, next) = (self.runs(index, *fire), job.fire_after(*fire));
                self.jobs[index].1 = next.unwrap_or(Timestamp::MAX);
                runs.into_iter().for_each(|run| self.schedule(run));
            }
        }
        let later = self.pending.split_off(&(now, u64::MAX));
        let input = |((received, _), event)| Input {
            received,
            action: Action::Events { origin: Origin::Single, events: vec![Event::Job(event)] },
        };
        std::mem::replace(&mut self.pending, later).into_iter().map(input).collect()
    }

    fn schedule(&mut self, Planned { mut event, started, took, status }: Planned) {
        self.count += 2;
        event.run_id = Some(self.count.to_string().into());
        let start = JobEvent { at: Some(Stated::Instant(started)), details: None, ..event.clone() };
        let end = JobEvent { at: Some(Stated::Instant(started + took)), phase: Phase::End(status), ..event };
        self.pending.extend([((started, self.count), start), ((started + took, self.count + 1), end)]);
    }

    /// What happens at one fire time.
    fn runs(&self, index: usize, fire: Timestamp) -> Vec<Planned> {
        let (name, host, seconds, period) = JOBS[index];
        let run = |host: String, salt: u64| {
            let chance = xxhash_rust::xxh3::xxh3_64_with_seed(&fire.millis().to_le_bytes(), index as u64 + salt);
            let registration = period
                .map(|seconds| JobSettings { every: Some(Span::from_secs(seconds)), ..JobSettings::default() }.into());
            let mut event = JobEvent { host: Some(host.into()), registration, ..JobEvent::new(name, Phase::Start) };
            event.details_mut().counts.insert("rows".into(), (200 + chance % 900) as f64);
            Planned {
                event,
                started: fire + Span::from_millis((chance % 400) as i64),
                took: Span::from_secs(seconds).scaled(0.85 + (chance % 300) as f64 / 1000.0),
                status: Status::Success,
            }
        };
        let mut first = run(host.into(), 0);
        let days_ago = (self.opened - fire).millis() as f64 / Span::DAY.millis() as f64;
        let is_day = |day: f64| (day..day + 1.0).contains(&days_ago);
        // Seconds into the cycle of live faults, which begins just before the demo does.
        let live = Some((fire - self.opened).secs() + 20)
            .filter(|live| *live >= 0)
            .map_or(i64::MAX, |live| live % CYCLE.secs());
        match name {
            "settlement" if days_ago < 3.4 => first.started = first.started + Span::HOUR * 8,
            "database-backup" => first.took = first.took.scaled(1.0 + (30.0 - days_ago.max(0.0)).max(0.0) / 14.0),
            "issue-coupons" if is_day(6.0) => return vec![first, run("app-2".into(), 1)],
            "search-index" => {
                let shard = |index: u32| {
                    let mut run = run(format!("{host}-{index}"), index.into());
                    run.event.shard = Some(Shard { index, total: 3 });
                    run
                };
                return (0..if (2.0..2.2).contains(&days_ago) { 2 } else { 3 }).map(shard).collect();
            }
            "extract-orders" if is_day(11.0) => first.fail("ERROR: canceling statement due to lock timeout"),
            "库存对账" if is_day(17.0) || is_day(18.0) => return Vec::new(),
            "exchange-rates" if (0.30..0.34).contains(&days_ago) => {
                first.fail("curl: (22) The requested URL returned error: 503")
            }
            "clean-sessions" if (0.50..0.54).contains(&days_ago) => first.took = first.took * 5,
            "sales-report" if live < 20 => first.took = Span::from_secs(190),
            "reconcile" if live < 180 => return Vec::new(),
            "reconcile" if live < 210 => first.started = fire - Span::from_secs(live - 201),
            "send-invoices" if (20..140).contains(&live) => first.fail(TRACE),
            "sync-inventory" if (45..260).contains(&live) => return Vec::new(),
            _ => {}
        }
        vec![first]
    }
}

impl Planned {
    fn fail(&mut self, message: &str) {
        (self.status, self.took) = (Status::Failure, self.took / 4);
        let details = self.event.details_mut();
        (details.message, details.counts) = (message.into(), BTreeMap::new());
    }
}
