//! What cannot be read or applied is copied here and reported, and everything else goes on.

use std::collections::HashSet;
use std::fmt::Display;

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Column, Row};

use super::bulk::Bulk;
use super::{Result, Store, text};

/// Beyond this, a row that is read again is reported again.
const REMEMBERED: usize = 10_000;

#[derive(Clone, Debug)]
pub struct SetAside {
    /// The table that it came from.
    pub origin: &'static str,
    /// Its key there.
    pub name: String,
    pub reason: String,
    pub data: Vec<u8>,
}

impl SetAside {
    pub fn new(origin: &'static str, name: impl Display, reason: &dyn Display, data: Vec<u8>) -> Self {
        Self { origin, name: name.to_string(), reason: reason.to_string(), data }
    }

    /// The ids of a queue are used again, so its name also has a hash of its data.
    pub fn of_queue(origin: &'static str, id: i64, reason: &dyn Display, data: Vec<u8>) -> Self {
        Self::new(origin, format!("{id}/{:016x}", xxhash_rust::xxh3::xxh3_64(&data)), reason, data)
    }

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

const SET_ASIDE: Bulk = Bulk {
    before: "INSERT INTO set_aside (origin, name, found_at, reason, data) VALUES",
    columns: 5,
    after: "ON CONFLICT DO NOTHING",
};

pub async fn write(db: &mut AnyConnection, rows: &[SetAside]) -> Result<()> {
    let now = crate::clock::now().millis();
    SET_ASIDE
        .run(db, rows.iter(), |sql, row| {
            sql.bind(row.origin).bind(text(&row.name)).bind(now).bind(text(&row.reason)).bind(row.data.clone())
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

    /// How many this process has reported.
    pub fn count_set_aside(&self) -> u64 {
        self.0.reports.lock().count
    }
}
