//! The attempts to tell receivers of alerts, in sum: a dead receiver adds to a count, not to the table.

use std::collections::BTreeMap;

use sqlx::AnyConnection;

use super::bulk::Bulk;
use super::{Result, SetAside, Store, bounded, text};
use crate::model::{Name, Reason};
use crate::time::Timestamp;

/// One try at telling one receiver of one alert.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub alert: u64,
    pub receiver: Name,
    pub at: Timestamp,
    pub reason: Reason,
    pub error: Option<String>,
}

/// All the tries that have their alert, receiver, reason and outcome in common.
#[derive(Clone, Debug)]
pub struct Attempts {
    pub last: Attempt,
    pub first_at: Timestamp,
    pub count: u64,
}

const DELIVERIES: Bulk = Bulk {
    before: "INSERT INTO deliveries (alert, receiver, reason, outcome, first_at, last_at, attempts, error) VALUES",
    columns: 8,
    after: "ON CONFLICT (alert, receiver, reason, outcome) DO UPDATE SET last_at = excluded.last_at,
        attempts = deliveries.attempts + excluded.attempts, error = excluded.error",
};

/// Takes them oldest first.
pub async fn write(db: &mut AnyConnection, attempts: &[Attempt]) -> Result<()> {
    let mut sums = BTreeMap::new();
    for attempt in attempts {
        let outcome = if attempt.error.is_some() { "failed" } else { "delivered" };
        let key = (attempt.alert, &attempt.receiver, attempt.reason.to_string(), outcome);
        let (_, count, last) = sums.entry(key).or_insert((attempt.at, 0_i64, attempt));
        (*count, *last) = (*count + 1, attempt);
    }
    let rows: Vec<_> = sums.into_iter().collect();
    DELIVERIES
        .run(db, rows.iter(), |sql, ((alert, receiver, reason, outcome), (first, count, last))| {
            let sql = sql.bind(alert.cast_signed()).bind(text(receiver)).bind(reason.clone()).bind(*outcome);
            sql.bind(first.millis()).bind(last.at.millis()).bind(*count).bind(last.error.as_deref().map(text))
        })
        .await
}

impl Store {
    /// The latest to be tried first.
    pub async fn attempts(&self, alert: u64) -> Result<Vec<Attempts>> {
        const SELECT: &str = "SELECT receiver, reason, first_at, last_at, attempts, error FROM deliveries
            WHERE alert = $1 ORDER BY last_at DESC, outcome";
        let rows: Vec<(String, String, i64, i64, i64, Option<String>)> =
            sqlx::query_as(SELECT).bind(bounded(alert)).fetch_all(&self.0.readers).await?;
        let mut all = Vec::new();
        for (receiver, reason, first, last, count, error) in rows {
            match serde_json::from_value(reason.as_str().into()) {
                Ok(reason) => all.push(Attempts {
                    last: Attempt { alert, receiver: receiver.into(), at: Timestamp::from_millis(last), reason, error },
                    first_at: Timestamp::from_millis(first),
                    count: count.cast_unsigned(),
                }),
                Err(cause) => {
                    self.report(SetAside::new("deliveries", format!("{alert}/{receiver}"), &cause, reason.into()));
                }
            }
        }
        Ok(all)
    }
}
