//! Cutting a list into pages.

use schemars::JsonSchema;
use serde::Deserialize;

/// How many items a page holds: 100 unless asked, and 1,000 at most.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Limit(pub Option<usize>);

impl Limit {
    pub fn get(self) -> usize {
        self.0.unwrap_or(100).clamp(1, 1000)
    }

    /// Cuts items that were fetched one past the limit, and gives the cursor for the rest.
    pub fn page<T>(self, items: &mut Vec<T>, cursor: impl Fn(&T) -> String) -> Option<String> {
        let more = items.len() > self.get();
        items.truncate(self.get());
        items.last().filter(|_| more).map(cursor)
    }
}

/// Sorts only what a page needs, since events wait meanwhile.
pub fn keep_least<T, K: Ord>(items: &mut Vec<T>, count: usize, key: impl Fn(&T) -> K) {
    if count < items.len() {
        items.select_nth_unstable_by_key(count, &key);
        items.truncate(count);
    }
    items.sort_unstable_by_key(key);
}
