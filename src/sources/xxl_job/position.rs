//! What one poll must remember for the next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::tables::Mark;
use crate::time::{Span, Timestamp};

const AWAITED_ROWS: usize = 2000;
const ABSENT_IDS: usize = 100;
/// An insert that has its id commits well within this, or never.
const COMMIT: Span = Span::MINUTE;

/// How much of an unfinished row has been reported.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Told {
    #[serde(rename = "n")]
    Nothing,
    #[serde(rename = "s")]
    Start,
    /// That its dispatch failed, though the executor may have taken it.
    #[serde(rename = "r")]
    Refusal,
}

/// Unfinished rows by id, each with its job's id.
pub type Awaited = BTreeMap<i64, (i64, Told)>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    /// The highest log row read.
    pub last: Mark,
    /// Rows up to this id were there before the first poll.
    pub history: i64,
    pub awaited: Awaited,
    /// Ids below `last` that no row had, and since when.
    pub absent: BTreeMap<i64, Timestamp>,
    /// The rows above both `last` and `history` were written after this.
    pub caught_up: Timestamp,
    /// A hash of the jobs as last sent.
    pub jobs: u64,
    /// The `timezone` that has been checked.
    pub zone: String,
}

impl Position {
    /// The ids to read again, in order.
    pub fn pending(&self) -> Vec<i64> {
        let mut ids: Vec<i64> = self.awaited.keys().chain(self.absent.keys()).copied().collect();
        ids.sort_unstable();
        ids
    }

    /// Notes that this row has been read, and any ids that it came ahead of.
    pub fn pass(&mut self, row: Mark, now: Timestamp) {
        self.absent.remove(&row.id);
        if row.id > self.last.id {
            let skipped = (self.last.id + 1..row.id).rev().take(ABSENT_IDS);
            self.absent.extend(skipped.map(|id| (id, now)));
            keep_highest(&mut self.absent, ABSENT_IDS);
            self.last = row;
        }
    }

    pub fn trim(&mut self, now: Timestamp) {
        self.absent.retain(|_, since| now - *since < COMMIT);
        keep_highest(&mut self.awaited, AWAITED_ROWS);
    }
}

fn keep_highest<T>(by_id: &mut BTreeMap<i64, T>, count: usize) {
    while by_id.len() > count {
        by_id.pop_first();
    }
}
