//! XXL-JOB's tables in memory, polled into the engine on a virtual clock.

use std::collections::BTreeMap;

use futures_util::FutureExt;
use tickwatch::model::{Action, Run};
use tickwatch::sources::polled::Poll;
use tickwatch::sources::xxl_job::Reader;
use tickwatch::sources::xxl_job::tables::{JobRow, LogRow, Mark, Tables, Wall};
use tickwatch::time::{Span, Timestamp};

use crate::sim::{Sim, time};

pub const JOB: &str = "xxl.billing.settle.1";

#[derive(Default)]
pub struct Memory {
    pub jobs: Vec<JobRow>,
    pub planned: Vec<(i64, Timestamp)>,
    pub log: BTreeMap<i64, LogRow>,
}

impl Tables for Memory {
    async fn jobs(&mut self) -> Result<Vec<JobRow>, String> {
        Ok(self.jobs.clone())
    }

    async fn planned(&mut self) -> Result<Vec<(i64, Timestamp)>, String> {
        Ok(self.planned.clone())
    }

    async fn last_up_to(&mut self, id: i64, skip: usize) -> Result<Option<Mark>, String> {
        Ok(self.log.range(..=id).nth_back(skip).map(|(_, row)| Mark { id: row.id, time: row.trigger_time }))
    }

    async fn first_since(&mut self, time: Wall) -> Result<Option<i64>, String> {
        Ok(self.log.values().find(|row| row.trigger_time >= Some(time)).map(|row| row.id))
    }

    async fn rows(&mut self, ids: &[i64], after: i64, limit: usize) -> Result<Vec<LogRow>, String> {
        let new = self.log.range(after + 1..).take(limit).map(|(_, row)| row);
        Ok(ids.iter().filter_map(|id| self.log.get(id)).chain(new).cloned().collect())
    }
}

/// So many seconds after 02:00 in Shanghai.
pub fn at(secs: i64) -> Timestamp {
    time("2027-03-01T02:00:00+08:00") + Span::from_secs(secs)
}

/// The same, as the admin writes it.
pub fn wall(secs: i64) -> Option<Wall> {
    Some(at(secs) + Span::HOUR * 8)
}

pub fn job(cron: &str) -> JobRow {
    JobRow {
        id: 1,
        app: "billing".into(),
        handler: "settle".into(),
        schedule_type: "CRON".into(),
        schedule: cron.into(),
        enabled: true,
        ..JobRow::default()
    }
}

/// A scheduled run that its executor has accepted.
pub fn accepted(id: i64, secs: i64) -> LogRow {
    LogRow {
        id,
        job: 1,
        address: "http://10.0.0.1:9999/".into(),
        trigger_time: wall(secs),
        trigger_code: 200,
        trigger_type: "任务触发类型：Cron触发".into(),
        ..LogRow::default()
    }
}

/// One that took a second.
pub fn ended(id: i64, secs: i64, handle_code: i64) -> LogRow {
    LogRow { handle_code, handle_time: wall(secs + 1), ..accepted(id, secs) }
}

pub fn refused(id: i64, secs: i64, refusal: &str) -> LogRow {
    LogRow { trigger_code: 500, refusal: refusal.into(), ..accepted(id, secs) }
}

pub struct World {
    pub sim: Sim,
    pub tables: Memory,
    pub reader: Reader,
}

impl World {
    /// Has polled once, ten seconds before 02:00.
    pub fn watching(job: JobRow) -> Self {
        let mut world = Self::new("timezone: Asia/Shanghai", job);
        world.poll(-10);
        world
    }

    pub fn new(zones: &str, job: JobRow) -> Self {
        let config = format!("sources: [{{name: xxl, xxl-job: {{database: 'mysql://db/xxl_job', {zones}}}}}]");
        let mut sim = Sim::new(&config, at(-10));
        sim.engine.await_source(&"xxl".into());
        let reader = Reader {
            source: "xxl".into(),
            settings: sim.config.sources[0].xxl_job.clone().unwrap(),
            watched_since: at(-10),
        };
        Self { sim, tables: Memory { jobs: vec![job], ..Memory::default() }, reader }
    }

    pub fn write(&mut self, rows: impl IntoIterator<Item = LogRow>) -> &mut Self {
        self.tables.log.extend(rows.into_iter().map(|row| (row.id, row)));
        self
    }

    /// A poll that is not committed.
    pub fn look(&mut self, secs: i64) -> Result<Poll, String> {
        self.reader.read(&mut self.tables, self.sim.positions.get("xxl"), at(secs)).now_or_never().unwrap()
    }

    /// Until there is no backlog.
    pub fn poll(&mut self, secs: i64) {
        let Poll { actions, position, has_more } = self.look(secs).unwrap();
        let position = position.map(|position| Action::Position {
            source: "xxl".into(),
            part: String::new(),
            position: Some(position),
        });
        actions.into_iter().chain(position).for_each(|action| self.sim.act(at(secs), action));
        if has_more {
            return self.poll(secs);
        }
        self.sim.engine.source_read(&"xxl".into(), at(secs));
        self.sim.advance(at(secs));
    }

    pub fn runs(&self) -> Vec<&Run> {
        self.sim.runs.values().map(|(_, run)| run).collect()
    }

    /// Each closed run's row and status.
    pub fn outcomes(&self) -> Vec<String> {
        self.runs().iter().map(|run| format!("{} {}", run.run_id.as_ref().unwrap(), run.status)).collect()
    }

    /// The kind of every alert that has opened.
    pub fn raised(&self) -> Vec<String> {
        self.sim.opened().iter().map(|alert| alert.kind().to_string()).collect()
    }

    #[track_caller]
    pub fn assert_quiet(&self) {
        assert_eq!(self.sim.story(), [""; 0]);
    }
}
