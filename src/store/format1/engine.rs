//! The engine's records, in its stored types.

use std::collections::BTreeMap;

use super::convert::{self, by_name};
use super::frozen::state as old;
use super::jobs::Jobs;
use super::old_table::Unreadable;
use super::snapshot::Snapshot;
use super::{job_record, polled};
use crate::config::Config;
use crate::engine::stored::{self, Record};
use crate::model::JobId;
use crate::store::encode;

const DEDUP_PAGES: u64 = 400;

/// `last_ids` are the highest of the runs and the alerts in the tables.
pub fn records(
    snapshot: &Snapshot,
    jobs: &Jobs,
    config: &Config,
    last_ids: (u64, u64),
    unreadable: &mut Unreadable,
) -> Vec<Record> {
    let mut records = polled::instances(snapshot, config);
    records.push(whole(snapshot, jobs, last_ids));
    let now = snapshot.time();
    for known in jobs.iter() {
        let name = &known.job.name;
        let converted = snapshot.jobs.get(name).and_then(Option::as_ref).and_then(|old| {
            let converted = job_record::convert(name, old, config, now);
            unreadable.check("state", format_args!("job/{name}"), &encode(old), converted)
        });
        let (job, open) = converted.unwrap_or_else(|| {
            let declared = stored::Declared { retired: known.is_removed.then_some(now), ..Default::default() };
            (stored::Job { declared, heard: now, ..Default::default() }, Vec::new())
        });
        records.push(Record::new(stored::job_key(known.id, name), Some(job)));
        records.extend(open.iter().map(|run| Record::new(stored::run_key(known.id, run.id), Some(run))));
    }
    // The router's copies make up for a record that cannot be read.
    let told = snapshot.threads.iter().map(|thread| &thread.alert).filter(|alert| alert.resolved.is_none());
    let open: BTreeMap<u64, _> = told.chain(&snapshot.open_alerts).map(|alert| (alert.id, alert)).collect();
    for (id, old) in open {
        let alert = convert::alert(old, jobs.id(old.subject.job.as_ref()));
        if let Some(alert) = unreadable.check("state", format_args!("alerts/{id}"), &encode(old), alert) {
            let key = stored::alert_key(alert.kind(), alert.subject.name(), alert.subject.host.as_ref());
            records.push(Record::new(key, Some(stored::Problem::of(&alert, false))));
        }
    }
    for (name, old) in &snapshot.hosts {
        let key = format!("host/{name}");
        let host = unreadable.check("state", &key, &encode(old), by_name::<stored::Host>(old));
        records.extend(host.map(|host| Record::new(key, Some(host))));
    }
    for old in &snapshot.pools {
        let key = stored::pool_key(&old.pool, old.host.as_ref());
        let pool = unreadable.check("state", &key, &encode(old), by_name::<stored::Pool>(old));
        records.extend(pool.map(|pool| Record::new(key, Some(stored::Pool { name: old.pool.clone(), ..pool }))));
    }
    records.extend(snapshot.seen.iter().map(|page| Record::new(format!("dedup/{}", page.0 % DEDUP_PAGES), Some(page))));
    records
}

fn whole(snapshot: &Snapshot, jobs: &Jobs, (last_run, last_alert): (u64, u64)) -> Record {
    let lost = old::Engine::default();
    let old = snapshot.engine.as_ref().unwrap_or(&lost);
    let outage = |gap: &old::Gap| {
        let old::Gap { from, until, announced, .. } = *gap;
        stored::Outage { source: gap.source.clone(), from, until, announced }
    };
    let whole = stored::Whole {
        now: snapshot.time(),
        last_job: jobs.iter().map(|known| known.id).max().unwrap_or(JobId(0)),
        last_run: old.meta.last_run.max(last_run),
        last_alert: old.last_alert.max(last_alert),
        outages: old.meta.gaps.iter().map(outage).collect(),
        ..stored::Whole::default()
    };
    Record::new("engine".into(), Some(whole))
}
