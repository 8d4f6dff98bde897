//! The one transaction in which state, history and the outbox move forward together.

use std::sync::Arc;

use sqlx::Connection;

use super::bulk::Bulk;
use super::{Result, Store, actions, alerts, outbox, runs, set_aside, state};
use crate::engine::Record;
use crate::model::HistoryEntry;
use crate::turn::Checkpoint;

impl Store {
    /// Keeps history for the next checkpoint. Lists and figures show it from now on. It does no I/O.
    pub fn stage(&self, history: impl IntoIterator<Item = HistoryEntry>) {
        let mut staged = self.0.staged.lock();
        history.into_iter().for_each(|entry| staged.add(entry));
    }

    /// Whether enough runs are staged for [`Store::write_ahead`].
    pub fn has_runs_to_write(&self) -> bool {
        self.0.staged.lock().is_full()
    }

    /// Stores the staged runs ahead of their checkpoint, so that it is short. Their inputs stay in the inbox until then.
    pub async fn write_ahead(&self) -> Result<()> {
        let mut writer = self.writer().await?;
        let rows = self.0.staged.lock().begin_writing_runs();
        let mut transaction = writer.begin().await?;
        self.0.steps.counting(runs::write(&mut transaction, &rows)).await?;
        let _moving = self.0.moving.write().await;
        transaction.commit().await?;
        self.0.staged.lock().writing_runs = Arc::default();
        Ok(())
    }

    /// Takes back the history that no checkpoint knows of, before the inbox makes it again.
    pub async fn drop_runs_after(&self, id: u64) -> Result<()> {
        let mut writer = self.writer().await?;
        *self.0.staged.lock() = Default::default();
        sqlx::query("DELETE FROM runs WHERE id > $1").bind(super::bounded(id)).execute(&mut *writer).await?;
        Ok(())
    }

    /// Commits all that is staged too. `records` is called until it gives None.
    pub async fn commit(&self, checkpoint: Checkpoint, records: impl FnMut() -> Option<Vec<Record>>) -> Result<()> {
        self.0.steps.counting(self.write_checkpoint(checkpoint, records)).await
    }

    async fn write_checkpoint(
        &self,
        checkpoint: Checkpoint,
        mut records: impl FnMut() -> Option<Vec<Record>>,
    ) -> Result<()> {
        let Checkpoint { revision, history, alerts, controls, notices, set_aside: unusable, consumed } = checkpoint;
        self.stage(history);
        let mut writer = self.writer().await?;
        let (rows, changes) = {
            let mut staged = self.0.staged.lock();
            (staged.begin_writing_runs(), staged.begin_writing_changes())
        };
        let mut transaction = writer.begin().await?;
        let db = &mut *transaction;
        Bulk::with_ids("DELETE FROM inbox WHERE id IN (", db, &consumed).await?;
        while let Some(records) = records() {
            state::write(db, revision, records).await?;
        }
        state::drop_tombstones(db, revision).await?;
        runs::write(db, &rows).await?;
        changes.write(db).await?.into_iter().for_each(|row| self.report(row));
        alerts::write(db, alerts.values()).await?;
        actions::write(db, &controls).await?;
        outbox::write(db, &notices).await?;
        set_aside::write(db, &unusable).await?;

        let _moving = self.0.moving.write().await;
        transaction.commit().await?;
        let mut staged = self.0.staged.lock();
        (staged.writing_runs, staged.writing_changes) = Default::default();
        self.0.reports.lock().forget(&unusable);
        if !changes.removed.is_empty() {
            self.0.removals.notify_one();
        }
        Ok(())
    }
}
