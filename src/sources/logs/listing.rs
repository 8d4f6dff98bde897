//! The files that a glob stands for: those it matches, and their rotated copies.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Device and inode. A file keeps them when it is renamed, and a new file may get them when it is deleted.
pub type FileId = (u64, u64);

/// Changes whenever the content may have.
pub type Stamp = (u64, i64, i64);

pub struct Listed {
    pub path: PathBuf,
    pub id: FileId,
    pub len: u64,
    pub stamp: Stamp,
    pub modified: SystemTime,
    /// The path without a rotation suffix. Files that share it are one stream of lines.
    pub stream: PathBuf,
    /// The glob matches it.
    pub wanted: bool,
}

impl Listed {
    pub fn is_gzip(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "gz")
    }
}

pub fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

/// `app.log` for `app.log.1`, `app.log-20270102` and `app.log.2027-01-02.0.gz`.
pub fn stream_of(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let plain = name.strip_suffix(".gz").unwrap_or(&name);
    let stem = plain.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_".contains(c));
    let suffix = plain[stem.len()..].find(['.', '-']).filter(|_| !stem.is_empty());
    path.with_file_name(suffix.map_or(plain, |start| &plain[..stem.len() + start]))
}

/// `known` are streams seen before, whose current file may be missing just now.
pub fn list(pattern: &str, known: impl Iterator<Item = PathBuf>) -> Result<Vec<Listed>, String> {
    let unreadable = |path: &Path, cause: &io::Error| format!("{}: {cause}", path.display());
    let mut wanted = BTreeSet::new();
    for path in glob::glob(pattern).map_err(|cause| cause.to_string())? {
        wanted.insert(path.map_err(|error| unreadable(error.path(), error.error()))?);
    }
    let streams: BTreeSet<PathBuf> = wanted.iter().cloned().chain(known).collect();
    let mut paths: BTreeMap<PathBuf, bool> = BTreeMap::new();
    for folder in streams.iter().filter_map(|path| path.parent()).collect::<BTreeSet<_>>() {
        let entries =
            fs::read_dir(if folder == Path::new("") { Path::new(".") } else { folder }).into_iter().flatten().flatten();
        let rotated =
            entries.map(|entry| folder.join(entry.file_name())).filter(|path| streams.contains(&stream_of(path)));
        paths.extend(rotated.map(|path| (path, false)));
    }
    paths.extend(wanted.into_iter().map(|path| (path, true)));

    let mut files: BTreeMap<FileId, Listed> = BTreeMap::new();
    for (path, wanted) in paths {
        // Only gzip can be read. Other archives hold nothing that was not read before it was packed.
        if path
            .extension()
            .is_some_and(|extension| ["xz", "bz2", "zst", "zip", "tmp"].iter().any(|packed| extension == *packed))
        {
            continue;
        }
        match fs::metadata(&path) {
            Ok(metadata) if metadata.is_file() => {
                let (id, modified) =
                    ((metadata.dev(), metadata.ino()), metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH));
                let listed = Listed {
                    stream: stream_of(&path),
                    path,
                    id,
                    len: metadata.len(),
                    stamp: stamp(&metadata),
                    modified,
                    wanted,
                };
                files.entry(id).or_insert(listed);
            }
            Err(cause) if wanted && cause.kind() != io::ErrorKind::NotFound => return Err(unreadable(&path, &cause)),
            _ => {}
        }
    }
    let mut files: Vec<Listed> = files.into_values().collect();
    files.sort_by_key(|file| (file.path == file.stream, file.modified));
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotated_names_belong_to_their_log() {
        for name in ["app2.log", "app2.log.1", "app2.log.12.gz", "app2.log-20270102", "app2.log.2027-01-02.0.gz"] {
            assert_eq!(stream_of(&Path::new("logs").join(name)), Path::new("logs/app2.log"));
        }
        assert_eq!(stream_of(Path::new("worker2")), Path::new("worker2"));
    }
}
