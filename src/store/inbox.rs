//! The inbox: inputs are appended here and acknowledged, and deleted by the checkpoint that covers them.

use sqlx::AnyConnection;

use super::{Result, Store};
use crate::turn::{InboxRow, Journal};

pub const TAKEN_AT_ONCE: usize = 256;

fn in_order(mut rows: Vec<(i64, Vec<u8>)>) -> Vec<InboxRow> {
    rows.sort_unstable_by_key(|(id, _)| *id);
    rows.into_iter().map(|(id, data)| InboxRow { id, journal: Journal::from_bytes(data) }).collect()
}

pub async fn write(db: &mut AnyConnection, journal: Journal, taken: bool) -> Result<i64> {
    let insert = sqlx::query_scalar("INSERT INTO inbox (taken, data) VALUES ($1, $2) RETURNING id")
        .bind(i64::from(taken))
        .bind(journal.into_bytes());
    // The commit comes after the row: reading on to the end is what reports its failure.
    let ids: Vec<i64> = insert.fetch_all(db).await?;
    Ok(ids.first().copied().ok_or(sqlx::Error::RowNotFound)?)
}

impl Store {
    /// Once this returns, the inputs would survive a power cut. The result is their row's id.
    /// `taken` says that the caller leads, and applies them itself.
    pub async fn append(&self, journal: Journal, taken: bool) -> Result<i64> {
        write(&mut *self.writer().await?, journal, taken).await
    }

    /// Takes every row that no checkpoint covers, in order.
    pub async fn inbox(&self) -> Result<Vec<InboxRow>> {
        let mut writer = self.writer().await?;
        sqlx::query("UPDATE inbox SET taken = 1 WHERE taken = 0").execute(&mut *writer).await?;
        let select = format!("SELECT id, {} FROM inbox WHERE taken = 1", super::data_column(&writer));
        Ok(in_order(sqlx::query_as(sqlx::AssertSqlSafe(select)).fetch_all(&mut *writer).await?))
    }

    /// Some of the rows that other replicas have added, in order. A row may commit after one with a higher id.
    pub async fn take_from_replicas(&self) -> Result<Vec<InboxRow>> {
        let update = "UPDATE inbox SET taken = 1 WHERE id IN (SELECT id FROM inbox WHERE taken = 0 ORDER BY id LIMIT $1) RETURNING id, data";
        Ok(in_order(sqlx::query_as(update).bind(TAKEN_AT_ONCE as i64).fetch_all(&mut *self.writer().await?).await?))
    }

    pub async fn is_in_inbox(&self, row: i64) -> Result<bool> {
        let select = sqlx::query("SELECT 1 FROM inbox WHERE id = $1").bind(row);
        Ok(select.fetch_optional(&mut *self.writer().await?).await?.is_some())
    }
}
