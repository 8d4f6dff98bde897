//! Takes the rows out of a table of format 1, in order, and sets aside those that cannot be read.

use std::fmt::Display;

use sqlx::{Any, AnyConnection, AssertSqlSafe, Decode, Type};

use crate::store::progress::Progress;
use crate::store::{Result, SetAside, is_sqlite, set_aside};

const ROWS_AT_ONCE: usize = 4096;

pub struct OldTable {
    name: &'static str,
    /// The indexed number that orders it.
    key: &'static str,
    /// The one column that is read beside the key and the data.
    beside: &'static str,
    after: i64,
    progress: Progress,
}

/// The `data` column. A row of SQLite that was edited by hand may hold text there.
pub fn data_column(db: &AnyConnection) -> &'static str {
    if is_sqlite(db) { "CAST(data AS BLOB)" } else { "data" }
}

impl OldTable {
    pub async fn open(
        db: &mut AnyConnection,
        name: &'static str,
        key: &'static str,
        beside: &'static str,
    ) -> Result<Self> {
        let progress = Progress::over(db, format!("migrating {name}"), &format!("format1_{name}")).await?;
        Ok(Self { name, key, beside, after: i64::MIN, progress })
    }

    /// Deletes the next rows and returns them, so it belongs in the transaction that writes them again.
    pub async fn take<T>(&mut self, db: &mut AnyConnection) -> Result<Vec<(i64, T, Vec<u8>)>>
    where
        T: for<'row> Decode<'row, Any> + Type<Any> + Send + Unpin,
    {
        let Self { name, key, beside, after, .. } = *self;
        let end = format!(
            "SELECT MAX({key}) FROM (SELECT {key} FROM format1_{name} WHERE {key} > $1 ORDER BY {key} LIMIT {ROWS_AT_ONCE}) AS lot"
        );
        let end: Option<i64> = sqlx::query_scalar(AssertSqlSafe(end)).bind(after).fetch_one(&mut *db).await?;
        let Some(end) = end else { return Ok(Vec::new()) };
        let lot = format!("FROM format1_{name} WHERE {key} > $1 AND {key} <= $2");
        let select = format!("SELECT {key}, {beside}, {} {lot} ORDER BY {key}", data_column(db));
        let rows = sqlx::query_as(AssertSqlSafe(select)).bind(after).bind(end).fetch_all(&mut *db).await?;
        sqlx::query(AssertSqlSafe(format!("DELETE {lot}"))).bind(after).bind(end).execute(db).await?;
        self.after = end;
        self.progress.add(rows.len());
        Ok(rows)
    }
}

/// What could not be read.
#[derive(Default)]
pub struct Unreadable(Vec<SetAside>);

impl Unreadable {
    /// The value, or None if its row is set aside.
    pub fn check<T>(&mut self, table: &str, key: impl Display, data: &[u8], read: anyhow::Result<T>) -> Option<T> {
        match read {
            Ok(value) => return Some(value),
            Err(cause) => self.0.push(SetAside::new("format 1", format!("{table}/{key}"), &cause, data.to_vec())),
        }
        None
    }

    pub async fn write(self, db: &mut AnyConnection) -> Result<()> {
        if let Some(SetAside { name, reason, .. }) = self.0.first() {
            let more = if self.0.len() > 1 { format!(", and {} more", self.0.len() - 1) } else { String::new() };
            tracing::error!(
                "set aside {name:?}, which cannot be read ({reason}){more}: the table set_aside keeps a copy"
            );
        }
        set_aside::write(db, &self.0).await
    }
}
