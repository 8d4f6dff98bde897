//! One poll: which rows to read, and the actions that they come to.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3;

use super::position::{Awaited, Position, Told};
use super::tables::{JobRow, LogRow, Mark, Tables};
use super::{jobs, runs, zones};
use crate::config::xxl_job::XxlJob;
use crate::model::{Action, Event, Inventory, JobEvent, Name, Origin, Presence, Reporter};
use crate::sources::polled::Poll;
use crate::time::{Span, Timestamp};

const HISTORY_ROWS: usize = 10_000;
const ROWS_PER_POLL: usize = 1000;
/// How often the position of an idle scheduler is written.
const IDLE_REFRESH: Span = Span::from_mins(5);

pub struct Reader {
    pub source: Name,
    pub settings: XxlJob,
    /// When this tickwatch began to poll. Each start sends the inventory again.
    pub watched_since: Timestamp,
}

impl Reader {
    pub async fn read(&self, tables: &mut impl Tables, stored: Option<&str>, now: Timestamp) -> Result<Poll, String> {
        let before: Option<Position> = stored.and_then(|json| serde_json::from_str(json).ok());
        let newest = tables.last_up_to(i64::MAX, 0).await?.unwrap_or_default();
        let mut position = match &before {
            Some(position) => position.clone(),
            None => {
                let last = tables.last_up_to(newest.id, HISTORY_ROWS).await?.unwrap_or_default();
                Position { last, history: newest.id, caught_up: now, ..Position::default() }
            }
        };
        let reused = rewind(tables, &mut position).await?;
        if let Some(wall) = newest.time.filter(|_| newest.id > position.last.id) {
            let since = if newest.id > position.history { position.caught_up } else { Timestamp::MIN };
            zones::check_written(wall, self.settings.database_zone(), since, now)?;
        }
        let rows = tables.rows(&position.pending(), position.last.id, ROWS_PER_POLL).await?;
        // After the rows, so that a row without a job can only be a deleted job's.
        let jobs = tables.jobs().await?;
        let zone = &self.settings.timezone;
        // Only when the setting is new: an admin that later changes zone really does miss its fire times.
        if position.zone != zone.name() {
            zones::check_planned(&jobs, &tables.planned().await?.into_iter().collect(), zone)?;
            position.zone = zone.name().into();
        }

        let has_more = rows.iter().filter(|row| row.id > position.last.id).count() >= ROWS_PER_POLL;
        let mut actions = Vec::new();
        let print = self.inventory_print(&jobs);
        if position.jobs != print {
            position.jobs = print;
            let planned = tables.planned().await?.into_iter().collect();
            actions.push(Action::Inventory(self.inventory(&jobs, &planned, now).into()));
        }
        actions.extend(self.follow(&jobs, &rows, reused, &mut position, now));
        if !has_more && (before.as_ref() != Some(&position) || now - position.caught_up > IDLE_REFRESH) {
            position.caught_up = now;
        }
        let changed = Some(position).filter(|position| before.as_ref() != Some(position));
        Ok(Poll { actions, position: changed.and_then(|it| serde_json::to_string(&it).ok()), has_more })
    }

    fn inventory_print(&self, jobs: &[JobRow]) -> u64 {
        let mut hasher = Xxh3::new();
        (jobs, self.settings.timezone.name(), self.watched_since).hash(&mut hasher);
        hasher.finish()
    }

    /// The admin is one application with one instance, since its runs outlive its restarts.
    fn inventory(&self, jobs: &[JobRow], planned: &BTreeMap<i64, Timestamp>, now: Timestamp) -> Inventory {
        let listed = |job: &JobRow| {
            let name = jobs::name(&self.source, job);
            jobs::listed(name, job, &self.settings.timezone, planned.get(&job.id).copied(), now)
        };
        Inventory {
            application: self.source.clone(),
            instance: self.source.clone(),
            presence: Presence::Polled(self.source.clone()),
            jobs: jobs.iter().map(listed).collect(),
            ..Inventory::default()
        }
    }

    /// `gone` are awaited rows whose ids other rows may have now.
    fn follow(
        &self,
        jobs: &[JobRow],
        rows: &[LogRow],
        mut gone: Awaited,
        position: &mut Position,
        now: Timestamp,
    ) -> Vec<Action> {
        let mut unread = std::mem::take(&mut position.awaited);
        let (mut history, mut live) = (Vec::new(), Vec::new());
        for row in rows {
            let is_old = row.id <= position.history && row.id > position.last.id;
            position.pass(Mark { id: row.id, time: row.trigger_time }, now);
            let told = unread.remove(&row.id).map_or(Told::Nothing, |(_, told)| told);
            let Some(job) = find(jobs, row.job) else { continue };
            let news = runs::read(jobs::name(&self.source, job), job, row, told, self.settings.database_zone(), now);
            position.awaited.extend(news.told.map(|told| (row.id, (row.job, told))));
            if is_old { &mut history } else { &mut live }.extend(news.events);
        }
        position.trim(now);

        gone.append(&mut unread);
        let open = gone.into_iter().filter(|(_, (_, told))| *told == Told::Start);
        let closed =
            open.filter_map(|(id, (job, _))| Some(runs::deleted(jobs::name(&self.source, find(jobs, job)?), id, now)));
        // Closed first, before a new run takes the same id.
        let batches = [
            (Origin::History(self.source.clone()), history),
            (Origin::Source(self.source.clone()), closed.collect()),
            (Origin::Source(self.source.clone()), live),
        ];
        batches.into_iter().filter(|(_, events)| !events.is_empty()).map(in_order).collect()
    }
}

fn find(jobs: &[JobRow], id: i64) -> Option<&JobRow> {
    jobs.binary_search_by_key(&id, |job| job.id).ok().map(|index| &jobs[index])
}

fn in_order((origin, mut events): (Origin, Vec<(Timestamp, JobEvent)>)) -> Action {
    events.sort_by_key(|(time, _)| *time);
    let reporter = origin.source().map(|source| Box::new(Reporter { application: source.clone(), instance: None }));
    Action::Events {
        origin,
        events: events
            .into_iter()
            .map(|(_, event)| Event::Job(JobEvent { reporter: reporter.clone(), ..event }))
            .collect(),
    }
}

/// Goes back if ids that were read are in use again, as after `TRUNCATE` or a restore. Returns the awaited rows among
/// them. A purge only leaves older rows, or none.
async fn rewind(tables: &mut impl Tables, position: &mut Position) -> Result<Awaited, String> {
    let Mark { id, time: Some(time) } = position.last else { return Ok(Awaited::new()) };
    if tables.last_up_to(id, 0).await?.is_none_or(|row| row.time <= Some(time)) {
        return Ok(Awaited::new());
    }
    let first = tables.first_since(time).await?.unwrap_or(id);
    position.last = Mark { id: first.saturating_sub(1), time: Some(time) };
    position.history = position.history.min(position.last.id);
    position.absent.clear();
    Ok(position.awaited.split_off(&first))
}
