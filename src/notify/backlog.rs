//! The order in which one receiver's notices leave: critical alerts first, and each alert's own notices in turn.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet};

use crate::model::{Notice, Reason, Severity};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Warning,
    /// A reminder of a critical alert, or its end.
    FollowUp,
    Critical,
}

struct Entry {
    id: i64,
    /// Shared by the notices of one kind and subject. A collision only keeps two alerts in order with each other.
    alert: u64,
    urgency: Urgency,
}

/// An index of the outbox, oldest first. The notices themselves stay in the database.
#[derive(Default)]
pub struct Backlog {
    entries: Vec<Entry>,
    /// The alerts whose first notice the receiver refuses.
    set_aside: HashSet<u64>,
}

impl Backlog {
    /// Every notice that is not indexed yet has a greater id, even where the database uses ids again.
    pub fn last_id(&self) -> i64 {
        self.entries.last().map_or(0, |entry| entry.id)
    }

    pub fn push(&mut self, id: i64, notice: &Notice) {
        let urgency = match (notice.alert.severity, notice.reason) {
            (Severity::Warning, _) => Urgency::Warning,
            (Severity::Critical, Reason::Reminder | Reason::Resolved | Reason::Retired) => Urgency::FollowUp,
            (Severity::Critical, _) => Urgency::Critical,
        };
        let alert = foldhash::quality::FixedState::default().hash_one((notice.alert.kind(), &notice.alert.subject));
        self.entries.push(Entry { id, alert, urgency });
    }

    pub fn remove(&mut self, ids: &[i64]) {
        let ids: HashSet<&i64> = ids.iter().collect();
        self.entries.retain(|entry| !ids.contains(&entry.id));
    }

    /// The ids for the next message, the most urgent first. An alert is as urgent as any of its notices.
    pub fn next(&self, limit: usize) -> Vec<i64> {
        let mut places: HashMap<u64, (Reverse<Urgency>, i64)> = HashMap::default();
        let mut ready: Vec<&Entry> = self.entries.iter().filter(|it| !self.set_aside.contains(&it.alert)).collect();
        for entry in &ready {
            let place = places.entry(entry.alert).or_insert((Reverse(entry.urgency), entry.id));
            place.0 = place.0.min(Reverse(entry.urgency));
        }
        ready.sort_by_cached_key(|entry| places[&entry.alert]);
        let mut ids = Vec::new();
        // An alert's opening and its end go in one message if they fit, so that the channel sees that it is over.
        for alert in ready.chunk_by(|a, b| a.alert == b.alert) {
            if !ids.is_empty() && ids.len() + alert.len() > limit {
                break;
            }
            ids.extend(alert.iter().take(limit).map(|entry| entry.id));
        }
        ids
    }

    /// Lets other alerts pass this notice, and the later ones of its alert.
    pub fn set_aside(&mut self, id: i64) {
        self.set_aside.extend(self.entries.iter().find(|entry| entry.id == id).map(|entry| entry.alert));
    }

    pub fn count_set_aside(&self) -> usize {
        self.set_aside.len()
    }

    pub fn take_back(&mut self) {
        self.set_aside.clear();
    }
}
