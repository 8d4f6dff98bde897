//! Which replica judges. The lock belongs to the writer's own session, so whoever has lost the lock cannot write.

use super::{Result, Store};

/// The leader talks to the database ten times a second. One that has not for this long is frozen or cut off.
const EVICT: &str = "SELECT COUNT(pg_terminate_backend(pid)) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = 9630 AND objid = 1 AND granted AND datname = current_database()
    AND (state <> 'active' OR wait_event_type = 'Client') AND state_change < now() - interval '6 seconds'";

impl Store {
    /// Whether other replicas may use it too.
    pub fn is_shared(&self) -> bool {
        !self.0.backend.is_sqlite()
    }

    /// True if this process now leads, until its connection ends. SQLite's file lock has settled that already.
    pub async fn try_lead(&self) -> Result<bool> {
        if !self.is_shared() {
            return Ok(true);
        }
        let mut writer = self.writer().await?;
        let leads: bool = sqlx::query_scalar("SELECT pg_try_advisory_lock(9630, 1)").fetch_one(&mut *writer).await?;
        if !leads && sqlx::query_scalar::<_, i64>(EVICT).fetch_one(&mut *writer).await? > 0 {
            tracing::warn!("ended the session of a leader that had gone silent");
        }
        Ok(leads)
    }
}
