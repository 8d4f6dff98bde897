//! What cannot be read or applied is copied here and reported, and everything else goes on.

use std::collections::HashSet;
use std::fmt::Display;

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Column, Row};

use super::bulk::Bulk;
use super::{Result, Store, text, values};
use crate::turn::SetAside;

/// Beyond this, a row that is read again is reported again.
const REMEMBERED: usize = 10_000;

impl SetAside {
    /// Its data is the row as JSON.
    pub(super) fn of_row(origin: &'static str, id: i64, reason: &dyn Display, row: &AnyRow) -> Self {
        let value = |index: usize| match row.try_get::<i64, _>(index) {
            Ok(number) => serde_json::Value::from(number),
            Err(_) => row.try_get::<String, _>(index).ok().into(),
        };
        let columns = row.columns().iter().map(|column| (column.name().to_owned(), value(column.ordinal())));
        Self::new(origin, id, reason, super::json(&serde_json::Map::from_iter(columns)).into_bytes())
    }
}

#[derive(Default)]
pub(super) struct Reports {
    seen: HashSet<(&'static str, String)>,
    count: u64,
    pub unwritten: Vec<SetAside>,
}

impl Reports {
    /// These have been committed.
    pub fn forget(&mut self, written: &[SetAside]) {
        let written: HashSet<_> = written.iter().map(|row| (row.origin, &row.name)).collect();
        self.unwritten.retain(|row| !written.contains(&(row.origin, &row.name)));
    }
}

const SET_ASIDE: Bulk = Bulk {
    before: "INSERT INTO set_aside (origin, name, found_at, reason, data) VALUES",
    columns: 5,
    after: "ON CONFLICT DO NOTHING",
};

pub async fn write(db: &mut AnyConnection, rows: &[SetAside]) -> Result<()> {
    let now = crate::clock::now().millis();
    SET_ASIDE
        .run(db, rows.iter(), |sql, row| {
            sql.bind(row.origin).bind(values::name(&row.name)).bind(now).bind(text(&row.reason)).bind(row.data.clone())
        })
        .await
}

impl Store {
    /// Logs it, and has the next checkpoint keep its copy.
    pub fn report(&self, row: SetAside) {
        let mut reports = self.0.reports.lock();
        if reports.seen.len() >= REMEMBERED {
            reports.seen.clear();
        }
        if reports.seen.insert((row.origin, row.name.clone())) {
            tracing::error!(
                "set aside {:?} of {}, which cannot be used ({}): the table set_aside keeps a copy",
                row.name,
                row.origin,
                row.reason
            );
            reports.count += 1;
            if reports.unwritten.len() < REMEMBERED {
                reports.unwritten.push(row);
            }
        }
    }

    /// Those that no checkpoint has kept yet, oldest first.
    pub fn unwritten_set_aside(&self) -> Vec<SetAside> {
        self.0.reports.lock().unwritten.clone()
    }

    /// How many this process has reported.
    pub fn count_set_aside(&self) -> u64 {
        self.0.reports.lock().count
    }
}
