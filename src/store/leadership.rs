//! Which replica judges. The lock belongs to the writer's own session, so whoever has lost the lock cannot write.

use sqlx::{AnyConnection, ConnectOptions};

use super::{Result, Store};

/// The leader talks to the database even during a long turn. One that has not for this long is frozen or cut off.
const EVICT: &str = "SELECT COUNT(pg_terminate_backend(pid)) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = 9630 AND objid = 1 AND granted AND datname = current_database()
    AND (state <> 'active' OR wait_event_type = 'Client') AND state_change < now() - interval '6 seconds'";

const END_EARLIER: &str = "SELECT COUNT(pg_terminate_backend(pid)) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = 9631 AND objid = CAST($1 AS OID) AND datname = current_database()
    AND pid <> pg_backend_pid()";

const AT_WORK: &str = "SELECT COALESCE(wait_event_type, '') FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = 9631 AND objid = CAST($1 AS OID) AND datname = current_database()
    AND state = 'active' ORDER BY backend_start DESC LIMIT 1";

/// What the server says of the writer's session.
pub enum Session {
    Alive,
    WaitsForLock,
    /// It has nothing of ours in hand, so a statement or its answer may be lost.
    Silent,
}

impl Store {
    /// Uses a session that is free, so that no follower evicts it. Of one that is in use, it asks the server.
    pub async fn attend_to_session(&self, second: &mut Option<AnyConnection>) -> Result<Session> {
        if let Ok(mut writer) = self.0.writer.try_lock()
            && let Some(writer) = writer.as_mut()
        {
            sqlx::raw_sql("SELECT 1").execute(writer).await?;
            return Ok(Session::Alive);
        }
        let second = match second {
            Some(open) => open,
            None => second.insert(self.0.backend.options.connect().await?),
        };
        let waits_for: Option<String> =
            sqlx::query_scalar(AT_WORK).bind(self.0.backend.tag).fetch_optional(second).await?;
        Ok(match waits_for.as_deref() {
            None | Some("Client") => Session::Silent,
            Some("Lock") => Session::WaitsForLock,
            Some(_) => Session::Alive,
        })
    }

    /// A session that this process gave up may live on with the lead, and it would then follow itself.
    pub(super) async fn end_earlier_sessions(&self, writer: &mut AnyConnection) -> Result<()> {
        if self.is_shared() {
            sqlx::query(END_EARLIER).bind(self.0.backend.tag).execute(writer).await?;
        }
        Ok(())
    }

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
