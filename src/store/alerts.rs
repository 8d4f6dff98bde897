//! Alerts as rows.

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Row};

use super::bulk::Bulk;
use super::{Result, SetAside, Store, bounded, json, text};
use crate::model::diagnosis::Language;
use crate::model::{Alert, JobId, Name, Subject};
use crate::time::Timestamp;

pub struct AlertFilter<'a> {
    pub job: Option<&'a str>,
    pub only_resolved: bool,
    /// Only alerts with a lower id.
    pub before: u64,
    pub limit: usize,
}

const ALERTS: Bulk = Bulk {
    before: "INSERT INTO alerts (id, job_id, job, host, pool, source, receiver, kind, severity, cause, summary,
        started_at, acknowledged_at, resolved_at, ended_as, evidence, context) VALUES",
    columns: 17,
    after: "ON CONFLICT (id) DO UPDATE SET job_id = COALESCE(excluded.job_id, alerts.job_id), job = excluded.job,
        severity = excluded.severity, cause = excluded.cause, summary = excluded.summary,
        started_at = excluded.started_at, resolved_at = excluded.resolved_at, ended_as = excluded.ended_as,
        evidence = excluded.evidence, context = excluded.context",
};

/// A job is given by the name that it has now.
const SELECT: &str =
    "SELECT alerts.id, job_id, COALESCE(jobs.name, job) AS job, host, pool, source, receiver, severity,
    started_at, acknowledged_at, resolved_at, ended_as, evidence, context
    FROM alerts LEFT JOIN jobs ON jobs.id = job_id WHERE COALESCE(jobs.removed, 0) = 0";

fn ended_as(alert: &Alert) -> Option<&'static str> {
    match alert.resolved {
        None => None,
        Some(_) if alert.retired => Some("retired"),
        Some(_) if alert.dismissed => Some("dismissed"),
        Some(_) => Some("recovered"),
    }
}

/// No id may come twice.
pub async fn write<'a>(db: &mut AnyConnection, alerts: impl ExactSizeIterator<Item = &'a Alert>) -> Result<()> {
    ALERTS
        .run(db, alerts, |sql, alert| {
            let Subject { job, host, pool, source, receiver } = &alert.subject;
            let sql = sql.bind(alert.id.cast_signed()).bind(alert.job_id.map(|job| job.0.cast_signed()));
            [job, host, pool, source, receiver]
                .into_iter()
                .fold(sql, |sql, name| sql.bind(name.as_deref().map(text)))
                .bind(<&str>::from(alert.kind()))
                .bind(<&str>::from(alert.severity))
                .bind(alert.finding.cause())
                .bind(text(&alert.summary(Language::default())))
                .bind(alert.opened.millis())
                .bind(alert.acknowledged.map(Timestamp::millis))
                .bind(alert.resolved.map(Timestamp::millis))
                .bind(ended_as(alert))
                .bind(json(&alert.finding))
                .bind(json(&alert.context))
        })
        .await
}

fn read(row: &AnyRow) -> anyhow::Result<Alert> {
    let time = |column| row.try_get::<Option<i64>, _>(column).map(|millis| millis.map(Timestamp::from_millis));
    let name = |column| row.try_get::<Option<&str>, _>(column).map(|name| name.map(Name::from));
    let ended_as: Option<&str> = row.try_get("ended_as")?;
    Ok(Alert {
        id: row.try_get::<i64, _>("id")?.cast_unsigned(),
        job_id: row.try_get::<Option<i64>, _>("job_id")?.map(|id| JobId(id.cast_unsigned())),
        subject: Subject {
            job: name("job")?,
            host: name("host")?,
            pool: name("pool")?,
            source: name("source")?,
            receiver: name("receiver")?,
        },
        finding: serde_json::from_str(row.try_get("evidence")?)?,
        context: serde_json::from_str(row.try_get("context")?)?,
        severity: row.try_get::<&str, _>("severity")?.parse()?,
        opened: Timestamp::from_millis(row.try_get("started_at")?),
        acknowledged: time("acknowledged_at")?,
        resolved: time("resolved_at")?,
        dismissed: matches!(ended_as, Some("dismissed" | "retired")),
        retired: ended_as == Some("retired"),
    })
}

impl Store {
    /// Newest first.
    pub async fn alerts(&self, filter: AlertFilter<'_>) -> Result<Vec<Alert>> {
        let of_job = if filter.job.is_some() { "AND job_id IN (SELECT id FROM jobs WHERE name = $3)" } else { "" };
        let resolved = if filter.only_resolved { "AND resolved_at + 0 IS NOT NULL" } else { "" };
        let select = format!("{SELECT} AND alerts.id < $1 {of_job} {resolved} ORDER BY alerts.id DESC LIMIT $2");
        let (mut alerts, mut before) = (Vec::new(), bounded(filter.before));
        // It goes round again only to make up for rows that cannot be read.
        while alerts.len() < filter.limit {
            let wanted = filter.limit - alerts.len();
            let mut query = sqlx::query(AssertSqlSafe(select.as_str())).bind(before).bind(bounded(wanted as u64));
            if let Some(job) = filter.job {
                query = query.bind(text(job));
            }
            let rows = query.fetch_all(&self.0.readers).await?;
            for row in &rows {
                before = row.try_get("id")?;
                alerts.extend(self.read_alert(before, row));
            }
            if rows.len() < wanted {
                break;
            }
        }
        Ok(alerts)
    }

    pub async fn alert(&self, id: u64) -> Result<Option<Alert>> {
        let select = sqlx::query(AssertSqlSafe(format!("{SELECT} AND alerts.id = $1"))).bind(bounded(id));
        Ok(select.fetch_optional(&self.0.readers).await?.and_then(|row| self.read_alert(bounded(id), &row)))
    }

    fn read_alert(&self, id: i64, row: &AnyRow) -> Option<Alert> {
        read(row).map_err(|cause| self.report(SetAside::of_row("alerts", id, &cause, row))).ok()
    }
}
