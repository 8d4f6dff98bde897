//! Giving SQLite's space back. Deleting needs room itself, so a reserve file keeps some for when the disk is full.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::store::{Result, Store};
use crate::time::Span;

/// With less than this free, a checkpoint may fail for want of room.
const NEARLY_FULL: u64 = 64 << 20;
const LARGEST_RESERVE: u64 = 32 << 20;

fn reserve_of(file: &Path) -> PathBuf {
    PathBuf::from(format!("{}-reserve", file.display()))
}

#[allow(clippy::useless_conversion, reason = "the types differ between systems")]
fn free_bytes(file: &Path) -> u64 {
    let disk = nix::sys::statvfs::statvfs(file);
    disk.map_or(u64::MAX, |disk| u64::from(disk.blocks_available()).saturating_mul(disk.fragment_size().into()))
}

/// Up to half the size of the database, and never more than half of what is free.
fn fill_reserve(file: &Path) -> std::io::Result<()> {
    let mut reserve = std::fs::OpenOptions::new().create(true).append(true).mode(0o600).open(reserve_of(file))?;
    let held = reserve.metadata()?.len();
    let wanted = (file.metadata()?.len() / 2).min(LARGEST_RESERVE).min(free_bytes(file).saturating_add(held) / 2);
    let filler = vec![0; 1 << 16];
    (held >> 16..wanted >> 16).try_for_each(|_| reserve.write_all(&filler))
}

impl Store {
    pub async fn keep_reserve(&self) {
        if let Some(file) = self.0.backend.file.clone() {
            // A disk that has no room for it is no reason to stop.
            let _ = tokio::task::spawn_blocking(move || fill_reserve(&file)).await;
        }
    }

    /// On a full disk there is no leader, and so no retention. This makes a pass before there is one.
    pub async fn make_room(&self, retention: Span) {
        let Some(file) = self.0.backend.file.as_deref().filter(|file| free_bytes(file) < NEARLY_FULL) else { return };
        let pass = async || {
            let now = crate::clock::now();
            let cutoffs = self.trusted_clock(now).await?.read(now, Span::ZERO, retention);
            // The log is emptied after each batch, and so needs room for only one.
            self.pragma("PRAGMA wal_autocheckpoint = 1").await?;
            let outcome = self.expire(&cutoffs).await;
            self.pragma("PRAGMA wal_autocheckpoint = 1000").await.and(outcome)
        };
        if pass().await.is_err() && std::fs::remove_file(reserve_of(file)).is_ok() {
            let _ = self.pragma("PRAGMA wal_checkpoint(TRUNCATE)").await;
            if let Err(error) = pass().await {
                tracing::warn!("cannot delete old runs to make room: {error}");
            }
            self.keep_reserve().await;
        }
    }

    /// Shortens the file once a quarter of it is unused. Less than that is soon filled again.
    pub(super) async fn shrink(&self) -> Result<()> {
        if self.is_shared() {
            return Ok(());
        }
        let mut unused = self.pragma("PRAGMA freelist_count").await?;
        if unused * 4 < self.pragma("PRAGMA page_count").await? || self.pragma("PRAGMA auto_vacuum").await? == 0 {
            return Ok(());
        }
        while unused > 0 {
            self.pragma("PRAGMA incremental_vacuum(128)").await?;
            unused -= 128;
        }
        self.pragma("PRAGMA wal_checkpoint(PASSIVE)").await.map(drop)
    }

    /// The first number that it gives, or 0.
    async fn pragma(&self, statement: &'static str) -> Result<i64> {
        let rows = sqlx::raw_sql(statement).fetch_all(&mut *self.writer().await?).await?;
        Ok(rows.first().and_then(|row| sqlx::Row::try_get(row, 0).ok()).unwrap_or_default())
    }
}
