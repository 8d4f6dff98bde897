//! What people did, and the silences and acknowledgements that came of it.

use sqlx::AnyConnection;

use super::bulk::Bulk;
use super::{Result, bounded, json, text};
use crate::model::{Control, Silence};
use crate::time::Timestamp;

const ACTIONS: Bulk =
    Bulk { before: "INSERT INTO actions (made_at, action, target, detail) VALUES", columns: 4, after: "" };

/// The action, its target and its detail. A job's settings are left out, since they may hold a secret.
fn describe(control: &Control) -> (&'static str, String, Option<String>) {
    match control {
        Control::Silence(silence) => ("silence", text(&silence.id), Some(text(&silence.reason))),
        Control::EndSilence(id) => ("end_silence", text(id), None),
        Control::Acknowledge(alert) => ("acknowledge", alert.to_string(), None),
        Control::Pause(job) => ("pause", text(job), None),
        Control::Resume(job) => ("resume", text(job), None),
        Control::Define(job, _) => ("define", text(job), None),
        Control::Remove(job) => ("remove", text(job), None),
        Control::Rename { from, to } => ("rename", text(from), Some(text(to))),
    }
}

/// The alerts that they name must have been written.
pub async fn write(db: &mut AnyConnection, controls: &[(Timestamp, Control)]) -> Result<()> {
    const ACKNOWLEDGE: &str = "UPDATE alerts SET acknowledged_at = $1
        WHERE id = $2 AND acknowledged_at IS NULL AND COALESCE(resolved_at, $1) >= $1";
    const END_SILENCE: &str = "UPDATE silences SET ends_at = $1 WHERE id = $2 AND ends_at > $1";
    for (at, control) in controls {
        match control {
            Control::Silence(silence) => write_silence(db, silence).await?,
            Control::EndSilence(id) => {
                sqlx::query(END_SILENCE).bind(at.millis()).bind(text(id)).execute(&mut *db).await?;
            }
            Control::Acknowledge(alert) => {
                sqlx::query(ACKNOWLEDGE).bind(at.millis()).bind(bounded(*alert)).execute(&mut *db).await?;
            }
            _ => {}
        }
    }
    ACTIONS
        .run(db, controls.iter(), |sql, (at, control)| {
            let (action, target, detail) = describe(control);
            sql.bind(at.millis()).bind(action).bind(target).bind(detail)
        })
        .await
}

pub async fn write_silence(db: &mut AnyConnection, silence: &Silence) -> Result<()> {
    const UPSERT: &str = "INSERT INTO silences (id, matcher, starts_at, ends_at, reason) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (id) DO UPDATE SET matcher = excluded.matcher, starts_at = excluded.starts_at,
        ends_at = excluded.ends_at, reason = excluded.reason";
    let upsert = sqlx::query(UPSERT).bind(text(&silence.id)).bind(json(&silence.matcher));
    upsert.bind(silence.from.millis()).bind(silence.until.millis()).bind(text(&silence.reason)).execute(db).await?;
    Ok(())
}
