//! The history that is not in memory: runs, days and past alerts.

use std::collections::HashMap;

use sqlx::AssertSqlSafe;

use super::schema::BLOCK_BITS;
use super::{Result, Store, decode_all, job_key};
use crate::model::{Alert, Day, Name, Run};
use crate::time::Timestamp;

pub struct RunFilter<'a> {
    pub jobs: &'a [Name],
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
    pub async fn runs(&self, filter: &RunFilter<'_>) -> Result<Vec<(Name, Run)>> {
        let names: HashMap<i64, &Name> = filter.jobs.iter().map(|job| (job_key(job), job)).collect();
        // A key that no job has keeps the list from being empty.
        let keys: String = (0..names.len()).map(|index| format!(", ${}", index + 5)).collect();
        let (oldest, newest) = self.run_bounds().await?;
        // `id + 0` keeps the planner from walking the whole table in order of id.
        let select = format!(
            "WITH RECURSIVE blocks (number) AS (SELECT CAST($1 AS BIGINT) UNION ALL SELECT number - 1 FROM blocks WHERE number > $2)
             SELECT job, data FROM runs WHERE id IN (
                 SELECT id FROM runs WHERE block IN (SELECT number FROM blocks) AND job IN (0{keys}) AND id + 0 < $3
                 ORDER BY id + 0 DESC LIMIT $4
             ) ORDER BY id DESC"
        );
        // A busy job's runs are all in the last few blocks and a nightly job's far apart, so the stride grows.
        let (mut runs, mut top, mut stride) = (Vec::new(), newest.min(bounded(filter.before)) >> BLOCK_BITS, 2);
        while top >= oldest >> BLOCK_BITS && runs.len() < filter.limit {
            let bottom = (top - stride + 1).max(oldest >> BLOCK_BITS);
            let query = sqlx::query_as(AssertSqlSafe(select.as_str())).bind(top).bind(bottom);
            let query = query.bind(bounded(filter.before)).bind((filter.limit - runs.len()) as i64);
            let rows: Vec<(i64, Vec<u8>)> =
                names.keys().fold(query, |query, key| query.bind(*key)).fetch_all(&self.0.readers).await?;
            let mut all_older = !rows.is_empty();
            for (job, data) in rows {
                let run: Run = rmp_serde::from_slice(&data)?;
                all_older &= run.started < filter.since;
                runs.extend(
                    names.get(&job).filter(|_| run.started >= filter.since).map(|name| (Name::clone(name), run)),
                );
            }
            if all_older {
                break;
            }
            (top, stride) = (bottom - 1, stride * 4);
        }
        Ok(runs)
    }

    /// About where the runs that started after `time` begin. Ids follow arrival, so halving finds it.
    pub async fn first_run_after(&self, time: Timestamp) -> Result<u64> {
        let (mut low, mut high) = self.run_bounds().await?;
        while low <= high {
            let middle = low.midpoint(high);
            let select = sqlx::query_scalar("SELECT started FROM runs WHERE id >= $1 ORDER BY id LIMIT 1").bind(middle);
            let started: Option<i64> = select.fetch_optional(&self.0.readers).await?;
            if started.is_some_and(|started| started <= time.millis()) { low = middle + 1 } else { high = middle - 1 }
        }
        Ok(low.cast_unsigned())
    }

    /// The lowest and highest id.
    async fn run_bounds(&self) -> Result<(i64, i64)> {
        let select = "SELECT COALESCE((SELECT MIN(id) FROM runs), 1), COALESCE((SELECT MAX(id) FROM runs), 0)";
        Ok(sqlx::query_as(select).fetch_one(&self.0.readers).await?)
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
