//! Which runs retention takes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use foldhash::HashMap;
use sqlx::AssertSqlSafe;

use super::{BATCH, outside};
use crate::model::{JobId, Status};
use crate::store::bulk::list;
use crate::store::runs::{BLOCK_BITS, minute, status_code};
use crate::store::{Result, Store};
use crate::time::{Span, Timestamp};

/// Each job's latest successes stay, however old.
const SUCCESSES_SPARED: i64 = 20;

fn ids_of(block: i64) -> String {
    format!("id >= {} AND id < {}", block << BLOCK_BITS, (block + 1) << BLOCK_BITS)
}

impl Store {
    /// Returns how many it deleted.
    pub(super) async fn expire_runs(&self, kept: &Range<Timestamp>) -> Result<u64> {
        let minutes = format!("(minute <= {} OR minute >= {})", minute(kept.start), minute(kept.end));
        let blocks = self.blocks(&minutes).await?;
        if blocks.is_empty() {
            return Ok(0);
        }
        let young = self.figures_by_job(kept.start..kept.end.min(crate::clock::now() + Span::DAY)).await?;
        let mut spared: HashMap<i64, BinaryHeap<Reverse<(i64, i64)>>> = HashMap::default();
        let mut deleted = 0;
        for &block in &blocks {
            let select = format!(
                "SELECT id, job, counted_at, status FROM runs WHERE {} AND {}",
                ids_of(block),
                outside("counted_at", kept)
            );
            let rows: Vec<(i64, i64, i64, i64)> =
                sqlx::query_as(AssertSqlSafe(select)).persistent(false).fetch_all(&self.0.readers).await?;
            let mut ids = Vec::new();
            for (id, job, at, status) in rows {
                let room = SUCCESSES_SPARED - young.get(&JobId(job.cast_unsigned())).map_or(0, |it| it.succeeded);
                if status != status_code(Status::Success) || at >= kept.start.millis() || room <= 0 {
                    ids.push(id);
                    continue;
                }
                let latest = spared.entry(job).or_default();
                latest.push(Reverse((at, id)));
                if latest.len() as i64 > room {
                    ids.extend(latest.pop().map(|Reverse((_, oldest))| oldest));
                }
            }
            for ids in ids.chunks(BATCH) {
                deleted += self.write(format!("DELETE FROM runs WHERE id IN ({})", list(ids))).await?;
            }
        }
        for block in blocks {
            // Times before 1970 do not divide as `minute` does, and their rows are not worth finding.
            let unused = format!(
                "block = {block} AND {minutes} AND minute NOT IN (
                    SELECT started_at / 60000 FROM runs WHERE {ids} UNION SELECT counted_at / 60000 FROM runs WHERE {ids}
                )",
                ids = ids_of(block)
            );
            self.sweep("run_minutes", "minute", &unused).await?;
        }
        Ok(deleted)
    }
}
