//! The `logs` section.

use std::path::Path;

use serde::Deserialize;

use crate::model::Name;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    /// tickwatch's own events, as JSON Lines.
    #[default]
    Events,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Log {
    pub name: Name,
    /// A file or a glob, relative to the config file.
    pub path: String,
    #[serde(default)]
    pub format: Format,
}

impl Log {
    /// Also makes the path relative to the working folder. An error gives the key at fault.
    pub(super) fn check(&mut self, folder: &Path) -> Result<(), (&'static str, String)> {
        glob::Pattern::new(&self.path).map_err(|cause| ("path", format!("is not a usable glob: {}", cause.msg)))?;
        let folder = glob::Pattern::escape(&folder.to_string_lossy());
        self.path = Path::new(&folder).join(&self.path).to_string_lossy().into_owned();
        Ok(())
    }
}
