//! The records of the engine and the router.

use std::collections::BTreeMap;

use sqlx::AnyConnection;

use super::bulk::Bulk;
use super::{Result, Store, keys};
use crate::engine::Record;
use crate::model::JobId;
use crate::time::Timestamp;
use crate::turn::Latest;

/// On PostgreSQL a record that is gone stays as an empty one for this many revisions, so that replicas learn of it.
pub const TOMBSTONE_REVISIONS: i64 = 100;

const PUT: Bulk = Bulk {
    before: "INSERT INTO state (name, revision, data) VALUES",
    columns: 3,
    after: "ON CONFLICT (name) DO UPDATE SET revision = excluded.revision, data = excluded.data",
};
const DELETE: Bulk = Bulk { before: "DELETE FROM state WHERE name IN (", columns: 1, after: ")" };

/// Of two with one key, the later counts. One that is gone, and was never stored, leaves nothing.
pub async fn write(db: &mut AnyConnection, revision: i64, records: Vec<Record>) -> Result<()> {
    const BURY: &str = "UPDATE state SET data = NULL, revision = $1
        WHERE name = ANY (ARRAY(SELECT json_array_elements_text(CAST($2 AS JSON)))) AND data IS NOT NULL";
    let mut latest: BTreeMap<String, Option<Vec<u8>>> = BTreeMap::new();
    for mut record in records {
        if !keys::is_fit(&record.key) {
            // An earlier version may have stored it under the key itself.
            if super::is_sqlite(db) || !record.key.contains('\0') {
                latest.insert(record.key.clone(), None);
            }
            record = keys::wrap(record);
        }
        latest.insert(record.key, record.data);
    }
    let (kept, gone): (Vec<_>, Vec<_>) = latest.into_iter().partition(|(_, data)| data.is_some());
    PUT.run(db, kept.into_iter(), |sql, (key, data)| sql.bind(key).bind(revision).bind(data)).await?;
    let gone: Vec<String> = gone.into_iter().map(|(key, _)| key).collect();
    if super::is_sqlite(db) {
        DELETE.run(db, gone.into_iter(), |sql, key| sql.bind(key)).await?;
    } else if !gone.is_empty() {
        sqlx::query(BURY).bind(revision).bind(super::json(&gone)).execute(db).await?;
    }
    Ok(())
}

pub async fn drop_tombstones(db: &mut AnyConnection, revision: i64) -> Result<()> {
    if !super::is_sqlite(db) {
        let delete = sqlx::query("DELETE FROM state WHERE data IS NULL AND revision < $1");
        delete.bind(revision - TOMBSTONE_REVISIONS).execute(db).await?;
    }
    Ok(())
}

pub async fn records(connection: &mut AnyConnection, after: i64) -> Result<(Vec<Record>, i64)> {
    let select = format!("SELECT name, revision, {} FROM state WHERE revision > $1", super::data_column(connection));
    let select = sqlx::query_as(sqlx::AssertSqlSafe(select)).bind(after);
    let rows: Vec<(String, i64, Option<Vec<u8>>)> = select.fetch_all(connection).await?;
    let revision = rows.iter().map(|row| row.1).fold(after, i64::max);
    let mut records: Vec<Record> = rows.into_iter().map(|(key, _, data)| Record { key, data }).collect();
    // Last, so that each outlasts the tombstone of its own key.
    let wrapped: Vec<Record> = records.extract_if(.., |record| keys::is_wrapped(record)).collect();
    records.extend(wrapped.into_iter().map(|record| keys::unwrap(&record).unwrap_or(record)));
    Ok((records, revision))
}

impl Store {
    pub async fn latest(&self) -> Result<Latest> {
        let select = "SELECT COALESCE((SELECT MAX(id) FROM jobs), 0), COALESCE((SELECT MAX(id) FROM runs), 0),
            COALESCE((SELECT MAX(id) FROM alerts), 0), (SELECT started_at FROM runs ORDER BY id DESC LIMIT 1)";
        let (job, run, alert, started): (i64, i64, i64, Option<i64>) =
            sqlx::query_as(select).fetch_one(&mut *self.writer().await?).await?;
        let [job, run, alert] = [job, run, alert].map(i64::cast_unsigned);
        Ok(Latest { job: JobId(job), run, alert, run_started: started.map(Timestamp::from_millis) })
    }

    /// The records written after a revision, and the latest revision among them.
    pub async fn records(&self, after: i64) -> Result<(Vec<Record>, i64)> {
        records(&mut *self.writer().await?, after).await
    }
}
