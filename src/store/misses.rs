//! Fire times that had no run, as rows.

use sqlx::AnyConnection;

use super::bulk::Bulk;
use super::tallies::Deltas;
use super::{Result, Tally, text};
use crate::model::{JobId, Miss, MissKind};
use crate::time::Timestamp;

const MISSES: Bulk = Bulk {
    before: "INSERT INTO misses (job, host, kind, first_at, last_at, fire_times, day, cause) VALUES",
    columns: 8,
    after: "",
};

/// The tallies are not touched.
pub async fn write(db: &mut AnyConnection, misses: &[Miss]) -> Result<()> {
    MISSES
        .run(db, misses.iter(), |sql, miss| {
            sql.bind(miss.job.0.cast_signed())
                .bind(miss.host.as_deref().map(text))
                .bind(<&str>::from(miss.kind))
                .bind(miss.first.millis())
                .bind(miss.last.millis())
                .bind(i64::from(miss.count))
                .bind(miss.day)
                .bind(miss.cause)
        })
        .await
}

/// Takes each out of the row that holds it. Each was taken back from the tallies at its own time, but a row counts at
/// its first fire time, and under the id that the job had then. The result puts that right.
pub async fn withdraw(db: &mut AnyConnection, withdrawn: &[Miss]) -> Result<Deltas> {
    const TAKE: &str = "UPDATE misses SET fire_times = fire_times - 1 WHERE id = (
            SELECT id FROM misses
            WHERE job IN (SELECT id FROM jobs WHERE removed = 0 AND name = (SELECT name FROM jobs WHERE id = $1))
            AND last_at >= $2 AND first_at + 0 <= $2 AND kind = $3 AND COALESCE(host, '') = $4 AND fire_times > 0 LIMIT 1
        ) RETURNING id, job, first_at, day, fire_times";
    let (mut corrections, mut emptied) = (Deltas::default(), Vec::new());
    for miss in withdrawn {
        let take = sqlx::query_as(TAKE).bind(miss.job.0.cast_signed()).bind(miss.first.millis());
        let take = take.bind(<&str>::from(miss.kind)).bind(text(miss.host.as_deref().unwrap_or_default()));
        let rows: Vec<(i64, i64, i64, i64, i64)> = take.fetch_all(&mut *db).await?;
        for (id, job, first, day, left) in rows {
            if left == 0 {
                emptied.push(id);
            }
            if miss.kind == MissKind::Missed {
                corrections.add(miss.job, miss.first, miss.day, Tally::of_missed(1));
                corrections.add(JobId(job.cast_unsigned()), Timestamp::from_millis(first), day, Tally::of_missed(-1));
            }
        }
    }
    Bulk::with_ids("DELETE FROM misses WHERE id IN (", db, &emptied).await?;
    Ok(corrections)
}
