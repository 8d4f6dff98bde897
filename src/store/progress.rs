//! Tells how far a long pass over a table has come.

use std::time::{Duration, Instant};

use sqlx::{AnyConnection, AssertSqlSafe};

use super::Result;

const EVERY: Duration = Duration::from_secs(2);

pub struct Progress {
    task: String,
    total: usize,
    done: usize,
    told: Instant,
}

impl Progress {
    pub async fn over(db: &mut AnyConnection, task: String, table: &str) -> Result<Self> {
        let total: i64 =
            sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}"))).fetch_one(db).await?;
        if total > 0 {
            tracing::info!("{task}: {total} to go");
        }
        Ok(Self { task, total: total as usize, done: 0, told: Instant::now() })
    }

    pub fn add(&mut self, rows: usize) {
        self.done += rows;
        if self.told.elapsed() >= EVERY {
            self.told = Instant::now();
            let Self { task, total, done, .. } = self;
            tracing::info!("{task}: {done} of {total}, {}%", *done * 100 / (*total).max(1));
        }
    }
}
