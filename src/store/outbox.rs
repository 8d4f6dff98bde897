//! The notices that wait for their receivers, and the attempts to deliver them.

use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, Connection};

use super::bulk::Bulk;
use super::{Result, Store, decode_all, encode};
use crate::model::{Name, Notice, Reason};
use crate::time::Timestamp;

pub struct Queued {
    pub id: i64,
    pub notice: Notice,
}

/// One try at telling one receiver of one alert.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub alert: u64,
    pub receiver: Name,
    pub at: Timestamp,
    pub reason: Reason,
    pub error: Option<String>,
}

const ATTEMPTS: Bulk = Bulk { before: "INSERT INTO attempts (alert, made, data) VALUES", columns: 3, after: "" };

fn decode(rows: Vec<(i64, Vec<u8>)>) -> Result<Vec<Queued>> {
    rows.into_iter().map(|(id, data)| Ok(Queued { id, notice: rmp_serde::from_slice(&data)? })).collect()
}

impl Store {
    /// Those after an id, oldest first. It is read as the writer, so that a leader that has been replaced sends
    /// nothing more.
    pub async fn queued(&self, receiver: &str, after: i64, limit: usize) -> Result<Vec<Queued>> {
        let select = sqlx::query_as("SELECT id, data FROM outbox WHERE receiver = $1 AND id > $2 ORDER BY id LIMIT $3");
        decode(select.bind(receiver).bind(after).bind(limit as i64).fetch_all(&mut *self.writer().await?).await?)
    }

    /// Oldest first.
    pub async fn notices(&self, ids: &[i64]) -> Result<Vec<Queued>> {
        let ids = ids.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
        let select = format!("SELECT id, data FROM outbox WHERE id IN ({ids}) ORDER BY id");
        decode(sqlx::query_as(AssertSqlSafe(select)).persistent(false).fetch_all(&mut *self.writer().await?).await?)
    }

    /// How many notices wait for each receiver.
    pub async fn queue_lengths(&self) -> Result<Vec<(String, i64)>> {
        Ok(sqlx::query_as("SELECT receiver, COUNT(*) FROM outbox GROUP BY receiver").fetch_all(&self.0.readers).await?)
    }

    /// Records attempts, and takes the notices that need no more out of the outbox.
    pub async fn settle(&self, attempts: &[Attempt], done: &[i64]) -> Result<()> {
        let mut writer = self.writer().await?;
        let mut transaction = writer.begin().await?;
        ATTEMPTS
            .run(&mut transaction, attempts.iter(), |sql, attempt| {
                sql.bind(attempt.alert.cast_signed()).bind(attempt.at.millis()).bind(encode(attempt))
            })
            .await?;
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

    /// When something that is not in the outbox, such as a digest, was last sent.
    pub async fn mark(&self, name: &str) -> Result<Option<Timestamp>> {
        let select = sqlx::query_scalar("SELECT made FROM marks WHERE name = $1").bind(name);
        Ok(select.fetch_optional(&self.0.readers).await?.map(Timestamp::from_millis))
    }

    pub async fn set_mark(&self, name: &str, time: Timestamp) -> Result<()> {
        let upsert =
            "INSERT INTO marks (name, made) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET made = excluded.made";
        sqlx::query(upsert).bind(name).bind(time.millis()).execute(&mut *self.writer().await?).await?;
        Ok(())
    }

    /// The latest attempts for an alert, newest first.
    pub async fn attempts(&self, alert: u64) -> Result<Vec<Attempt>> {
        let select = sqlx::query_scalar("SELECT data FROM attempts WHERE alert = $1 ORDER BY made DESC LIMIT 100");
        decode_all(select.bind(alert.cast_signed()).fetch_all(&self.0.readers).await?)
    }
}
