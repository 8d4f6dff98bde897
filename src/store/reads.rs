//! The history that is not in memory: runs, days and past alerts.

use sqlx::AssertSqlSafe;

use super::schema::BLOCK_BITS;
use super::{Result, Store, decode_all, job_key};
use crate::model::{Alert, Day, Run};
use crate::time::Timestamp;

pub struct RunFilter<'a> {
    pub job: &'a str,
    /// Only runs with a lower id.
    pub before: u64,
    /// Only runs that started then or later.
    pub since: Timestamp,
    pub limit: usize,
}

pub struct AlertFilter<'a> {
    pub job: Option<&'a str>,
    pub only_resolved: bool,
    /// Only alerts with a lower id.
    pub before: u64,
    pub limit: usize,
}

fn bounded(id: u64) -> i64 {
    id.try_into().unwrap_or(i64::MAX)
}

impl Store {
    /// Newest first.
    pub async fn runs(&self, filter: RunFilter<'_>) -> Result<Vec<Run>> {
        let bounds = "SELECT COALESCE((SELECT MIN(id) FROM runs), 1), COALESCE((SELECT MAX(id) FROM runs), 0)";
        let (oldest, newest): (i64, i64) = sqlx::query_as(bounds).fetch_one(&self.0.readers).await?;
        let select = format!(
            "WITH RECURSIVE blocks (number) AS (SELECT CAST($1 AS BIGINT) UNION ALL SELECT number - 1 FROM blocks WHERE number > $2)
             SELECT data FROM runs WHERE (id >> {BLOCK_BITS}) IN (SELECT number FROM blocks) AND job = $3 AND id + 0 < $4
             ORDER BY id + 0 DESC LIMIT $5"
        );
        // A busy job's runs are all in the last few blocks and a nightly job's far apart, so the stride grows.
        let (mut runs, mut top, mut stride) = (Vec::new(), newest.min(bounded(filter.before)) >> BLOCK_BITS, 2);
        while top >= oldest >> BLOCK_BITS && runs.len() < filter.limit {
            let bottom = (top - stride + 1).max(oldest >> BLOCK_BITS);
            let query =
                sqlx::query_scalar(AssertSqlSafe(select.as_str())).bind(top).bind(bottom).bind(job_key(filter.job));
            let query = query.bind(bounded(filter.before)).bind((filter.limit - runs.len()) as i64);
            let found: Vec<Run> = decode_all(query.fetch_all(&self.0.readers).await?)?;
            let all_older = !found.is_empty() && found.iter().all(|run| run.started < filter.since);
            runs.extend(found.into_iter().filter(|run| run.started >= filter.since));
            if all_older {
                break;
            }
            (top, stride) = (bottom - 1, stride * 4);
        }
        Ok(runs)
    }

    /// Oldest first.
    pub async fn days(&self, job: &str, first: i64, last: i64) -> Result<Vec<Day>> {
        let select = "WITH RECURSIVE wanted (number) AS (SELECT CAST($1 AS BIGINT) UNION ALL SELECT number + 1 FROM wanted WHERE number < $2)
                      SELECT data FROM days WHERE day IN (SELECT number FROM wanted) AND job = $3 ORDER BY day";
        decode_all(
            sqlx::query_scalar(select).bind(first).bind(last).bind(job_key(job)).fetch_all(&self.0.readers).await?,
        )
    }

    /// By [`job_key`].
    pub async fn day_of_all(&self, number: i64) -> Result<Vec<(i64, Day)>> {
        let select = sqlx::query_as("SELECT job, data FROM days WHERE day = $1").bind(number);
        let rows: Vec<(i64, Vec<u8>)> = select.fetch_all(&self.0.readers).await?;
        rows.into_iter().map(|(job, data)| Ok((job, rmp_serde::from_slice(&data)?))).collect()
    }

    /// Newest first.
    pub async fn alerts(&self, filter: AlertFilter<'_>) -> Result<Vec<Alert>> {
        let query = match filter.job {
            Some(_) => sqlx::query_scalar(
                "SELECT data FROM alerts WHERE id < $1 AND resolved <= $2 AND job = $4 ORDER BY id DESC LIMIT $3",
            ),
            None => {
                sqlx::query_scalar("SELECT data FROM alerts WHERE id < $1 AND resolved <= $2 ORDER BY id DESC LIMIT $3")
            }
        };
        let query = query
            .bind(bounded(filter.before))
            .bind(i64::MAX - i64::from(filter.only_resolved))
            .bind(filter.limit as i64);
        decode_all(
            filter
                .job
                .into_iter()
                .fold(query, |query, job| query.bind(job_key(job)))
                .fetch_all(&self.0.readers)
                .await?,
        )
    }

    pub async fn alert(&self, id: u64) -> Result<Option<Alert>> {
        let rows = sqlx::query_scalar("SELECT data FROM alerts WHERE id = $1")
            .bind(bounded(id))
            .fetch_all(&self.0.readers)
            .await?;
        Ok(decode_all(rows)?.pop())
    }
}
