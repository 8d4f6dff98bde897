//! Fingerprints of recent events, so that a resend is known even after its job has run many more times.

use std::collections::VecDeque;

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::usual::push_within;

/// Fingerprints are stored and forgotten a page at a time.
const PAGE: usize = 256;
const PAGES: usize = 400;
/// How many each job keeps itself, where busier jobs cannot push them out.
const OWN: usize = 64;

#[derive(Default)]
pub struct Dedup {
    all: HashSet<u64>,
    pages: VecDeque<Vec<u64>>,
    /// The number of the oldest page held.
    first: u64,
    /// The first page that differs from the last snapshot, if any does.
    dirty_from: Option<u64>,
}

/// Stored fingerprints must outlive a compiler or library upgrade, which rules out the standard hashers.
pub fn fingerprint(texts: &[&str], numbers: [u64; 2]) -> u64 {
    let seed = xxh3_64_with_seed(&numbers[0].to_le_bytes(), numbers[1]);
    texts.iter().fold(seed, |seed, text| xxh3_64_with_seed(text.as_bytes(), seed))
}

/// The fingerprints that one job's events are checked against.
pub struct Seen<'a> {
    pub shared: &'a mut Dedup,
    pub own: &'a mut VecDeque<u64>,
}

impl Seen<'_> {
    pub fn contains(&self, fingerprint: u64) -> bool {
        self.own.contains(&fingerprint) || self.shared.all.contains(&fingerprint)
    }

    /// False if it was there already.
    pub fn insert(&mut self, fingerprint: u64) -> bool {
        let is_new = !self.own.contains(&fingerprint) && self.shared.insert(fingerprint);
        if is_new {
            push_within(self.own, fingerprint, OWN);
        }
        is_new
    }

    /// For what is no event, and is not worth a place among the job's own.
    pub fn note(&mut self, fingerprint: u64) {
        self.shared.insert(fingerprint);
    }
}

impl Dedup {
    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    fn insert(&mut self, fingerprint: u64) -> bool {
        if !self.all.insert(fingerprint) {
            return false;
        }
        match self.pages.back_mut() {
            Some(page) if page.len() < PAGE => page.push(fingerprint),
            _ => self.pages.push_back(vec![fingerprint]),
        }
        if self.pages.len() > PAGES {
            for old in self.pages.pop_front().unwrap_or_default() {
                self.all.remove(&old);
            }
            self.first += 1;
        }
        self.dirty_from.get_or_insert(self.first + self.pages.len() as u64 - 1);
        true
    }

    /// The changed pages, each with its number and the stored place that it takes over from an older page.
    pub fn take_dirty(&mut self) -> impl Iterator<Item = (u64, (u64, &[u64]))> {
        let from = self.dirty_from.take().unwrap_or(u64::MAX);
        let numbered = (self.first..).zip(&self.pages).filter(move |(number, _)| *number >= from);
        numbered.map(|(number, page)| (number % PAGES as u64, (number, page.as_slice())))
    }

    pub fn restore(mut pages: Vec<(u64, Vec<u64>)>) -> Self {
        pages.sort_unstable_by_key(|(number, _)| *number);
        Self {
            all: pages.iter().flat_map(|(_, page)| page).copied().collect(),
            first: pages.first().map_or(0, |(number, _)| *number),
            pages: pages.into_iter().map(|(_, page)| page).collect(),
            dirty_from: None,
        }
    }
}
