//! The copies of the figures that scrapes are reading. However many go unread, there are two at most.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::figures::Figures;
use crate::monitor::Monitor;

const MOST: usize = 2;
/// A scrape joins one that began within this and is still being read.
const SHARED_FOR: Duration = Duration::from_secs(5);

/// Empty once it has made way for a newer one.
type Held = Mutex<Option<Arc<Figures>>>;

/// Oldest first.
static IN_USE: tokio::sync::Mutex<Vec<(Instant, Weak<Held>)>> = tokio::sync::Mutex::const_new(Vec::new());

/// A copy to keep while the scrape is read, and what it holds now.
pub async fn take(monitor: &Monitor) -> (Arc<Held>, Arc<Figures>) {
    let mut in_use = IN_USE.lock().await;
    in_use.retain(|(_, copy)| copy.strong_count() > 0);
    if let Some((taken, copy)) = in_use.last()
        && taken.elapsed() < SHARED_FOR
        && let Some(copy) = copy.upgrade()
        && let Some(figures) = copy.clone().lock().clone()
    {
        return (copy, figures);
    }
    if in_use.len() >= MOST
        && let Some(oldest) = in_use.remove(0).1.upgrade()
    {
        *oldest.lock() = None;
    }
    let figures = Arc::new(Figures::gather(monitor).await);
    let copy = Arc::new(Mutex::new(Some(figures.clone())));
    in_use.push((Instant::now(), Arc::downgrade(&copy)));
    (copy, figures)
}
