//! Events on disk, one to a file, from before they are sent until the server has them.
//!
//! A wrapper locks the files that it is sending. The lock ends with its process, so a killed wrapper strands nothing.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::unistd::geteuid;
use xxhash_rust::xxh3::xxh3_64;

use super::events::Event;

const MOST_FILES: usize = 2_000;
const MOST_BYTES: u64 = 16 << 20;
const LONGEST_WAIT: Duration = Duration::from_hours(7 * 24);
/// Small enough for a proxy's body limit, a slow link and a low limit on open files.
const BATCH_FILES: usize = 100;
const BATCH_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub struct Spool {
    folder: PathBuf,
}

/// An event that this process is to send.
pub struct PendingEvent {
    pub event: Event,
    /// Its place in the spool, and the lock on that.
    file: Option<(PathBuf, File)>,
}

impl PendingEvent {
    pub fn in_memory(event: Event) -> Self {
        Self { event, file: None }
    }

    pub fn discard(self) {
        if let Some((path, _lock)) = self.file {
            let _ = fs::remove_file(path);
        }
    }
}

impl Spool {
    /// Each user has a folder for each server.
    pub fn open(root: Option<PathBuf>, server: &str) -> Result<Self, String> {
        let root = root.or_else(default_root).ok_or("there is no home folder")?;
        let spool = Self { folder: root.join(format!("{}-{:016x}", geteuid(), xxh3_64(server.as_bytes()))) };
        spool.make_private().map_err(|cause| spool.describe(&cause))?;
        Ok(spool)
    }

    fn make_private(&self) -> io::Result<()> {
        let new_folders = self.folder.ancestors().take_while(|folder| !folder.exists()).count();
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.folder.ancestors().skip(1).take(new_folders).for_each(sync_folder);
        let found = fs::symlink_metadata(&self.folder)?;
        if !found.is_dir() || found.uid() != geteuid().as_raw() {
            return Err(io::Error::other("it is a link, or another user's"));
        }
        if found.mode() & 0o077 != 0 {
            fs::set_permissions(&self.folder, fs::Permissions::from_mode(0o700))?;
        }
        Ok(())
    }

    fn describe(&self, cause: &io::Error) -> String {
        format!("{}: {cause}", self.folder.display())
    }

    /// The names sort by time, and `number` orders a run's events within a millisecond.
    pub fn keep(&self, event: &Event, number: usize) -> Result<PendingEvent, String> {
        let run_id = event.get("run_id").and_then(|id| id.as_str()).unwrap_or_default();
        let path = self.folder.join(format!("{:015}-{run_id}-{number}.json", crate::clock::now().millis()));
        let draft = path.with_extension("draft");
        let write = || -> io::Result<File> {
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
            // Where there are no locks an event may be sent twice, which its run id makes harmless.
            let _ = file.try_lock();
            file.write_all(&serde_json::to_vec(event)?)?;
            file.sync_data()?;
            fs::rename(&draft, &path)?;
            sync_folder(&self.folder);
            Ok(file)
        };
        let file = write().map_err(|cause| {
            let _ = fs::remove_file(&draft);
            self.describe(&cause)
        })?;
        Ok(PendingEvent { event: event.clone(), file: Some((path, file)) })
    }

    /// The waiting files, oldest first. Those past the limits are removed.
    pub fn backlog(&self) -> Backlog {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
        files.sort_unstable_by(|(one, _), (other, _)| other.cmp(one));
        let (mut newest_first, mut bytes) = (Vec::new(), 0);
        for (index, (path, found)) in files.into_iter().enumerate() {
            bytes += found.len();
            let age = found.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
            if index >= MOST_FILES || bytes > MOST_BYTES || age > LONGEST_WAIT {
                let _ = fs::remove_file(path);
            } else if path.extension().is_some_and(|extension| extension == "json") {
                newest_first.push(path);
            }
        }
        Backlog { newest_first }
    }
}

/// Makes its new names outlast a power cut, on the file systems that need and allow that.
fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

fn default_root() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("tickwatch/spool"))
}

#[derive(Default)]
pub struct Backlog {
    newest_first: Vec<PathBuf>,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.newest_first.is_empty()
    }

    /// Locks the oldest files that no wrapper holds. The run's own are passed over, as they are locked already.
    pub fn claim_batch(&mut self) -> Vec<PendingEvent> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < BATCH_FILES
            && bytes < BATCH_BYTES
            && let Some(path) = self.newest_first.pop()
        {
            let Some((file, content)) = claim(&path) else { continue };
            bytes += content.len();
            match serde_json::from_slice(&content) {
                Ok(event) => batch.push(PendingEvent { event, file: Some((path, file)) }),
                // Nothing could ever send it.
                Err(_) => drop(fs::remove_file(path)),
            }
        }
        batch
    }
}

fn claim(path: &Path) -> Option<(File, Vec<u8>)> {
    // NFS locks only files that are open for writing.
    let mut file = File::options().read(true).write(true).open(path).ok()?;
    let is_held = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
    // Its last holder may have sent and removed it since it was opened.
    if is_held || !path.exists() {
        return None;
    }
    let mut content = Vec::new();
    file.read_to_end(&mut content).ok()?;
    Some((file, content))
}
