//! Reading and finding the files that a config names.

use std::path::Path;

const FILE_BYTES: u64 = 64 << 20;

/// A text file in whichever Unicode encoding its editor saved it.
pub fn read_text(path: &Path) -> std::io::Result<String> {
    if std::fs::metadata(path)?.len() > FILE_BYTES {
        return Err(std::io::Error::other(format!("it is larger than the limit of {} MiB", FILE_BYTES >> 20)));
    }
    match encoding_rs::UTF_8.decode(&std::fs::read(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(std::io::Error::other("it is not UTF-8: save it as UTF-8")),
    }
}

/// `pattern` from `folder`, whose own name is taken as it stands.
pub fn glob_in(folder: &Path, pattern: &str) -> Result<String, String> {
    glob::Pattern::new(pattern).map_err(|cause| format!("is not a usable glob: {}", cause.msg))?;
    Ok(Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern).to_string_lossy().into_owned())
}
