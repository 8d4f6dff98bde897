//! Deletes what is past retention, in batches small enough that events do not wait.

use foldhash::HashMap;
use tokio_util::sync::CancellationToken;

use super::bulk::Bulk;
use super::{Result, Store, job_key};
use crate::model::Run;
use crate::time::{Span, Timestamp};

const BATCH: i64 = 1024;
const SUCCESSES_SPARED: u64 = 20;
const DAYS_KEPT: Span = Span::from_days(400);

impl Store {
    /// `successes` gives each job's total, by which its last 20 are known.
    pub async fn expire<'a>(
        &self,
        now: Timestamp,
        retention: Span,
        successes: impl Iterator<Item = (&'a str, u64)>,
        stop: &CancellationToken,
    ) -> Result<()> {
        let successes: HashMap<i64, u64> = successes.map(|(job, total)| (job_key(job), total)).collect();
        let cutoff = (now - retention).millis();
        let mut after = 0_i64;
        while !stop.is_cancelled() {
            let select = sqlx::query_as("SELECT id, job, started, data FROM runs WHERE id > $1 ORDER BY id LIMIT $2");
            let rows: Vec<(i64, i64, i64, Vec<u8>)> = select.bind(after).bind(BATCH).fetch_all(&self.0.readers).await?;
            let old: Vec<_> = rows.iter().filter(|(_, _, started, _)| *started < cutoff).collect();
            // Ids follow arrival, so a whole batch of young runs has only younger ones after it.
            let Some(last) = rows.last().filter(|_| !old.is_empty()) else { break };
            after = last.0;
            let spared = |job: &i64, data: &[u8]| {
                let number = rmp_serde::from_slice::<Run>(data).map_or(0, |run| run.success_number);
                number > 0
                    && successes.get(job).is_some_and(|total| (number..number + SUCCESSES_SPARED).contains(total))
            };
            let ids: Vec<i64> = old.iter().filter(|(_, job, _, data)| !spared(job, data)).map(|row| row.0).collect();
            Bulk::with_ids("DELETE FROM runs WHERE id IN (", &mut *self.writer().await?, &ids).await?;
        }
        let others = [
            ("DELETE FROM alerts WHERE id IN (SELECT id FROM alerts WHERE resolved < $1 LIMIT $2)", cutoff),
            (
                "DELETE FROM attempts WHERE made IN (SELECT made FROM attempts WHERE made < $1 ORDER BY made LIMIT $2)",
                cutoff,
            ),
            (
                "DELETE FROM days WHERE (day, job) IN (SELECT day, job FROM days WHERE day < $1 LIMIT $2)",
                (now - DAYS_KEPT.max(retention)).day(),
            ),
        ];
        let tombstones = "DELETE FROM state WHERE LENGTH(data) = 0 AND revision < (SELECT revision FROM state WHERE name = 'engine') - $1";
        sqlx::query(tombstones).bind(super::TOMBSTONE_REVISIONS).execute(&mut *self.writer().await?).await?;
        for (delete, limit) in others {
            while !stop.is_cancelled()
                && sqlx::query(delete)
                    .bind(limit)
                    .bind(BATCH)
                    .execute(&mut *self.writer().await?)
                    .await?
                    .rows_affected()
                    > 0
            {}
        }
        Ok(())
    }
}
