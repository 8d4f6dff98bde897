//! The inbox: inputs are appended here and acknowledged, and deleted by the checkpoint that covers them.

use serde::Deserialize;
use sqlx::AnyConnection;

use super::{Result, Store, encode_into};
use crate::model::Input;

pub const TAKEN_AT_ONCE: usize = 256;

/// Inputs as the inbox holds them.
#[derive(Default)]
pub struct Journal(Vec<u8>);

impl Journal {
    pub fn of(inputs: &[Input]) -> Self {
        let mut bytes = Vec::with_capacity(128);
        inputs.iter().for_each(|input| encode_into(&mut bytes, input));
        Self(bytes)
    }

    pub fn append(&mut self, more: Self) {
        if self.0.is_empty() { *self = more } else { self.0.extend(more.0) }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub async fn write(db: &mut AnyConnection, journal: Journal, taken: bool) -> Result<i64> {
    let insert = sqlx::query_scalar("INSERT INTO inbox (taken, data) VALUES ($1, $2) RETURNING id")
        .bind(i64::from(taken))
        .bind(journal.0);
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

    /// The ids of the rows that a leader has taken and no checkpoint covers, in order.
    pub async fn inbox_ids(&self) -> Result<Vec<i64>> {
        Ok(sqlx::query_scalar("SELECT id FROM inbox WHERE taken = 1 ORDER BY id")
            .fetch_all(&mut *self.writer().await?)
            .await?)
    }

    /// Some of the rows that other replicas have added, in order. A row may commit after one with a higher id.
    pub async fn take_from_replicas(&self) -> Result<Vec<(i64, Vec<Input>)>> {
        let update = "UPDATE inbox SET taken = 1 WHERE id IN (SELECT id FROM inbox WHERE taken = 0 ORDER BY id LIMIT $1) RETURNING id, data";
        let mut rows: Vec<(i64, Vec<u8>)> =
            sqlx::query_as(update).bind(TAKEN_AT_ONCE as i64).fetch_all(&mut *self.writer().await?).await?;
        rows.sort_unstable_by_key(|(id, _)| *id);
        rows.into_iter().map(|(id, data)| Ok((id, decode(&data)?))).collect()
    }

    /// The rows from one id to another.
    pub async fn inbox_rows(&self, first: i64, last: i64) -> Result<Vec<(i64, Vec<Input>)>> {
        let select =
            sqlx::query_as("SELECT id, data FROM inbox WHERE id BETWEEN $1 AND $2 ORDER BY id").bind(first).bind(last);
        let rows: Vec<(i64, Vec<u8>)> = select.fetch_all(&mut *self.writer().await?).await?;
        rows.into_iter().map(|(id, data)| Ok((id, decode(&data)?))).collect()
    }
}

fn decode(mut bytes: &[u8]) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    while !bytes.is_empty() {
        inputs.push(Input::deserialize(&mut rmp_serde::Deserializer::new(&mut bytes))?);
    }
    Ok(inputs)
}
