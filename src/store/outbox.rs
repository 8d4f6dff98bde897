//! The notices that wait for their receivers.

use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::bulk::{Bulk, list};
use super::{Attempt, Result, SetAside, Store, deliveries, set_aside};
use crate::model::{Name, Notice};

pub struct Queued {
    pub id: i64,
    pub notice: Notice,
}

const OUTBOX: Bulk = Bulk { before: "INSERT INTO outbox (receiver, data) VALUES", columns: 2, after: "" };

/// As MessagePack with named fields, so that another version can read them.
pub async fn write(db: &mut AnyConnection, notices: &[(Name, Notice)]) -> Result<()> {
    OUTBOX
        .run(db, notices.iter(), |sql, (receiver, notice)| {
            sql.bind(receiver.to_string()).bind(rmp_serde::to_vec_named(notice).unwrap_or_default())
        })
        .await
}

impl Store {
    /// Those after an id, oldest first. It is read as the writer, so that a leader that has been replaced sends
    /// nothing more.
    pub async fn queued(&self, receiver: &str, after: i64, limit: usize) -> Result<Vec<Queued>> {
        const SELECT: &str = "SELECT id, data FROM outbox WHERE receiver = $1 AND id > $2 ORDER BY id LIMIT $3";
        let mut writer = self.writer().await?;
        loop {
            let select = sqlx::query_as(SELECT).bind(receiver).bind(after).bind(limit as i64);
            let rows = select.fetch_all(&mut *writer).await?;
            let count = rows.len();
            let queued = self.read_notices(&mut writer, rows).await?;
            if queued.len() == count {
                return Ok(queued);
            }
        }
    }

    /// Oldest first.
    pub async fn notices(&self, ids: &[i64]) -> Result<Vec<Queued>> {
        let select = format!("SELECT id, data FROM outbox WHERE id IN ({}) ORDER BY id", list(ids));
        let mut writer = self.writer().await?;
        let rows = sqlx::query_as(AssertSqlSafe(select)).persistent(false).fetch_all(&mut *writer).await?;
        self.read_notices(&mut writer, rows).await
    }

    /// One that cannot be read leaves the outbox, so that it holds up no other.
    async fn read_notices(&self, db: &mut AnyConnection, rows: Vec<(i64, Vec<u8>)>) -> Result<Vec<Queued>> {
        let mut queued = Vec::new();
        for (id, data) in rows {
            match rmp_serde::from_slice(&data) {
                Ok(notice) => queued.push(Queued { id, notice }),
                Err(cause) => {
                    let row = SetAside::hashed("outbox", id, &cause, data);
                    set_aside::write(db, std::slice::from_ref(&row)).await?;
                    Bulk::with_ids("DELETE FROM outbox WHERE id IN (", db, &[id]).await?;
                    self.report(row);
                }
            }
        }
        Ok(queued)
    }

    /// How many notices wait for each receiver.
    pub async fn queue_lengths(&self) -> Result<Vec<(String, i64)>> {
        Ok(sqlx::query_as("SELECT receiver, COUNT(*) FROM outbox GROUP BY receiver").fetch_all(&self.0.readers).await?)
    }

    /// Records attempts, and takes the notices that need no more out of the outbox.
    pub async fn settle(&self, attempts: &[Attempt], done: &[i64]) -> Result<()> {
        let mut writer = self.writer().await?;
        let mut transaction = writer.begin().await?;
        deliveries::write(&mut transaction, attempts).await?;
        Bulk::with_ids("DELETE FROM outbox WHERE id IN (", &mut transaction, done).await?;
        Ok(transaction.commit().await?)
    }

    /// Empties the queue of a receiver that is no longer configured.
    pub async fn drop_queue(&self, receiver: &str) -> Result<()> {
        sqlx::query("DELETE FROM outbox WHERE receiver = $1")
            .bind(receiver)
            .execute(&mut *self.writer().await?)
            .await?;
        Ok(())
    }
}
