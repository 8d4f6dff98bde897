//! Moves the state, and the inbox that follows on from it.

use std::collections::BTreeMap;

use serde::Deserialize;
use sqlx::AnyConnection;

use super::convert::{self, by_name};
use super::frozen::{Name, alerts as old, inputs};
use super::jobs::Jobs;
use super::old_table::{OldTable, Unreadable};
use super::snapshot::Snapshot;
use super::{engine, polled, positions};
use crate::config::Config;
use crate::engine::Record;
use crate::model::{Action, Input, Silence};
use crate::routing::stored::{StoredAlert, StoredNotified, StoredSilence};
use crate::store::{Journal, Result, actions, encode, inbox, state};

pub async fn move_all(db: &mut AnyConnection, mut snapshot: Snapshot, jobs: &Jobs<'_>, config: &Config) -> Result<()> {
    let mut unreadable = std::mem::take(&mut snapshot.unreadable);
    let mut whole = snapshot.engine.as_mut().map(|it| std::mem::take(&mut it.meta.positions)).unwrap_or_default();
    move_inbox(db, config, &mut whole, &mut unreadable).await?;

    let mut records: Vec<Record> = whole.into_iter().flat_map(|(source, it)| positions::records(&source, it)).collect();
    for thread in &snapshot.threads {
        let key = format_args!("thread/{}", thread.alert.id);
        records.extend(unreadable.check("state", key, &encode(thread), notified(thread, jobs)));
    }
    for old in &snapshot.silences {
        let key = format_args!("silences/{}", old.id);
        if let Some(silence) = unreadable.check("state", key, &encode(old), by_name::<Silence>(old)) {
            actions::write_silence(db, &silence).await?;
            records.push(StoredSilence::from(silence).record());
        }
    }
    let revision = snapshot.revision + 1;
    // They go by the tables too, in case the engine's own record is lost.
    let last_ids = "SELECT COALESCE((SELECT MAX(id) FROM runs), 0), COALESCE((SELECT MAX(id) FROM alerts), 0)";
    let (last_run, last_alert): (i64, i64) = sqlx::query_as(last_ids).fetch_one(&mut *db).await?;
    let last_ids = (last_run.cast_unsigned(), last_alert.cast_unsigned());
    records.extend(engine::records(&snapshot, jobs, config, last_ids, &mut unreadable));
    state::write(db, revision, records).await?;
    unreadable.write(db).await
}

fn notified(old: &old::Thread, jobs: &Jobs) -> anyhow::Result<Record> {
    let receiver = |told: &old::Told| {
        Ok(StoredNotified {
            receiver: told.receiver.clone(),
            alert_id: told.id,
            severity: by_name(&told.severity)?,
            first: told.first,
            last: told.last,
            knows_flapping: told.knows_flapping,
            former_name: None,
        })
    };
    let stored = StoredAlert {
        alert: convert::alert(&old.alert, jobs.id(old.alert.subject.job.as_ref()))?,
        notified: old.told.iter().map(receiver).collect::<anyhow::Result<_>>()?,
        openings: old.openings.clone(),
        flapping: old.flapping,
        acknowledged: old.acknowledged,
        muted: old.muted.clone(),
        unmute: old.unmute,
        wake: old.wake,
    };
    Ok(stored.record())
}

/// A position goes straight to `positions`: the events before it are in the inbox, and sure to be applied.
async fn move_inbox(
    db: &mut AnyConnection,
    config: &Config,
    positions: &mut BTreeMap<Name, String>,
    unreadable: &mut Unreadable,
) -> Result<()> {
    let mut table = OldTable::open(db, "inbox", "id", "taken").await?;
    loop {
        let rows = table.take::<i64>(db).await?;
        if rows.is_empty() {
            return Ok(());
        }
        for (id, taken, data) in rows {
            let mut inputs = Vec::new();
            // The inputs before one that cannot be read are kept.
            unreadable.check("inbox", id, &data, read_row(&data, config, &mut inputs, positions));
            if !inputs.is_empty() {
                inbox::write(db, Journal::of(&inputs), taken != 0).await?;
            }
        }
    }
}

fn read_row(
    mut data: &[u8],
    config: &Config,
    inputs: &mut Vec<Input>,
    positions: &mut BTreeMap<Name, String>,
) -> anyhow::Result<()> {
    while !data.is_empty() {
        let old = inputs::Input::deserialize(&mut rmp_serde::Deserializer::new(&mut data))?;
        let action = match old.action {
            inputs::Action::Position { source, position } => {
                positions.insert(source, position);
                continue;
            }
            inputs::Action::Discovered { source, jobs } => {
                Action::Inventory(polled::inventory(&source, &jobs, config)?.into())
            }
            unchanged => by_name(&unchanged)?,
        };
        inputs.push(Input { received: old.received, action });
    }
    Ok(())
}
