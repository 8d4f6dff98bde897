//! A consistent copy of a SQLite database, made while it is in use.

use std::path::Path;

use sqlx::{ConnectOptions, Connection};

use super::backend::Backend;
use super::{Error, Result};
use crate::secret::Secret;

/// The copy appears whole or not at all, is private to this user, and replaces nothing.
pub async fn backup(url: &Secret, to: &Path) -> Result<()> {
    let backend = Backend::of(url)?;
    let failed = |cause: std::io::Error| Error::Refused(format!("cannot write {}: {cause}", to.display()));
    match &backend.file {
        None => {
            return Err(Error::Refused(
                "for PostgreSQL use `pg_dump`, whose copy is consistent while tickwatch runs".into(),
            ));
        }
        Some(file) if !file.is_file() => {
            return Err(Error::Refused(format!("there is no {}: give --database or --config", file.display())));
        }
        Some(_) if to.exists() => {
            return Err(Error::Refused(format!("{} exists already: give a new file's name", to.display())));
        }
        Some(_) => {}
    }
    let to = std::path::absolute(to).map_err(failed)?;
    let copy = tempfile::NamedTempFile::new_in(to.parent().unwrap_or(&to)).map_err(failed)?;
    let mut connection = backend.options.connect().await?;
    sqlx::query("VACUUM INTO $1").bind(copy.path().to_string_lossy().into_owned()).execute(&mut connection).await?;
    connection.close().await?;
    copy.as_file().sync_all().map_err(failed)?;
    copy.persist_noclobber(&to).map(drop).map_err(|cause| failed(cause.error))
}
