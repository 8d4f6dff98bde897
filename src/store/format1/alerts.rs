//! Moves alerts, the attempts to deliver them, and the notices that still wait.

use std::collections::BTreeMap;

use sqlx::{AnyConnection, Connection};

use super::convert::{self, by_name, decode};
use super::frozen::alerts as old;
use super::frozen::state::Misses;
use super::jobs::Jobs;
use super::misses;
use super::old_table::{OldTable, Unreadable};
use super::snapshot::Snapshot;
use crate::model::{Alert, Name, Notice};
use crate::store::staged::Staged;
use crate::store::{Attempt, Result, alerts, deliveries, outbox};

pub async fn move_alerts(db: &mut AnyConnection, snapshot: &Snapshot, jobs: &mut Jobs<'_>) -> Result<()> {
    let acknowledged: BTreeMap<_, _> =
        snapshot.threads.iter().filter_map(|thread| Some((thread.alert.id, thread.acknowledged?))).collect();
    let mut table = OldTable::open(db, "alerts", "id", "job").await?;
    loop {
        let mut transaction = db.begin().await?;
        let rows = table.take::<i64>(&mut transaction).await?;
        if rows.is_empty() {
            return Ok(transaction.commit().await?);
        }
        let (mut moved, mut staged, mut unreadable) = (Vec::new(), Staged::default(), Unreadable::default());
        for (id, _, data) in rows {
            if let Some(alert) = unreadable.check("alerts", id, &data, read_alert(&data, jobs, &mut staged)) {
                let id = id.cast_unsigned();
                moved.push(Alert { id, acknowledged: acknowledged.get(&id).copied(), ..alert });
            }
        }
        jobs.write(&mut transaction).await?;
        alerts::write(&mut transaction, moved.iter()).await?;
        staged.changes.write(&mut transaction).await?;
        unreadable.write(&mut transaction).await?;
        transaction.commit().await?;
    }
}

/// Stages the misses that it tells of.
fn read_alert(data: &[u8], jobs: &mut Jobs, staged: &mut Staged) -> anyhow::Result<Alert> {
    let stored: old::Alert = decode(data)?;
    let known = stored.subject.job.as_ref().map(|name| jobs.named(name));
    let alert = convert::alert(&stored, known.map(|known| known.id))?;
    if let (old::Finding::Missed { first, latest, count, .. }, Some(known)) = (stored.finding, known) {
        let host = alert.subject.host.as_ref();
        misses::stage(staged, known, host, Misses { first, latest, count }, alert.finding.cause());
    }
    Ok(alert)
}

pub async fn move_attempts(db: &mut AnyConnection) -> Result<()> {
    let read = |data: &[u8]| {
        let old::Attempt { alert, receiver, at, reason, error } = decode(data)?;
        Ok(Attempt { alert, receiver, at, reason: by_name(&reason)?, error })
    };
    let mut table = OldTable::open(db, "attempts", "made", "alert").await?;
    loop {
        let mut transaction = db.begin().await?;
        let rows = table.take::<i64>(&mut transaction).await?;
        if rows.is_empty() {
            return Ok(transaction.commit().await?);
        }
        let (mut attempts, mut unreadable) = (Vec::new(), Unreadable::default());
        for (made, alert, data) in rows {
            attempts.extend(unreadable.check("attempts", format_args!("{alert}/{made}"), &data, read(&data)));
        }
        deliveries::write(&mut transaction, &attempts).await?;
        unreadable.write(&mut transaction).await?;
        transaction.commit().await?;
    }
}

pub async fn move_notices(db: &mut AnyConnection, jobs: &Jobs<'_>) -> Result<()> {
    let read = |data: &[u8]| {
        let old::Notice { created, reason, alert } = decode(data)?;
        let alert = convert::alert(&alert, jobs.id(alert.subject.job.as_ref()))?;
        Ok(Notice { created, reason: by_name(&reason)?, alert })
    };
    let mut table = OldTable::open(db, "outbox", "id", "receiver").await?;
    loop {
        let mut transaction = db.begin().await?;
        let rows = table.take::<String>(&mut transaction).await?;
        if rows.is_empty() {
            return Ok(transaction.commit().await?);
        }
        let (mut notices, mut unreadable) = (Vec::new(), Unreadable::default());
        for (id, receiver, data) in rows {
            if let Some(notice) = unreadable.check("outbox", id, &data, read(&data)) {
                notices.push((Name::from(receiver), notice));
            }
        }
        outbox::write(&mut transaction, &notices).await?;
        unreadable.write(&mut transaction).await?;
        transaction.commit().await?;
    }
}
