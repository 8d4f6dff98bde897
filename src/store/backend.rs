//! Which database a URL names, and how to connect to it.

use std::fs::{File, OpenOptions, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, ConnectOptions};

use super::{Error, Result, driver, schema};
use crate::secret::Secret;

pub(super) struct Backend {
    pub options: AnyConnectOptions,
    /// The SQLite file, if it is one.
    pub file: Option<PathBuf>,
    /// Names this process's writing sessions on PostgreSQL, as a shared advisory lock that each of them holds.
    pub tag: i32,
    /// Keeps a second process off the SQLite file for as long as it is open.
    _lock: Option<File>,
}

impl Backend {
    pub fn is_sqlite(&self) -> bool {
        self.file.is_some()
    }

    pub fn of(url: &Secret) -> Result<Self> {
        driver::install();
        let url = url.expose().trim();
        let (url, file) = match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => (url.to_owned(), None),
            Some(("sqlite", rest)) => {
                let path = rest.strip_prefix("//").unwrap_or(rest).split('?').next().unwrap_or_default();
                if path.is_empty() || path == ":memory:" {
                    return Err(Error::Refused("the database must be a file, such as sqlite://tickwatch.db".into()));
                }
                (format!("sqlite:{}", utf8_percent_encode(path, NON_ALPHANUMERIC)), Some(PathBuf::from(path)))
            }
            _ => return Err(Error::Refused("the database must be sqlite://FILE or postgres://USER@HOST/NAME".into())),
        };
        let options = url
            .parse::<AnyConnectOptions>()
            .map_err(|cause| Error::Refused(format!("the database URL is not valid: {cause}")))?;
        let tag = (RandomState::new().hash_one(()) >> 33) as i32;
        Ok(Self { options: options.disable_statement_logging(), file, tag, _lock: None })
    }

    /// Creates the file, private to this user, and takes its lock.
    pub fn claim(self) -> Result<Self> {
        let file = self.file.clone().unwrap_or_default();
        self.try_claim()?.ok_or_else(|| Error::Refused(format!(
            "{} is in use by another tickwatch: stop that one, give this one another --database, or use PostgreSQL for replicas",
            file.display()
        )))
    }

    /// None if another has the lock.
    pub fn try_claim(self) -> Result<Option<Self>> {
        let Some(path) = &self.file else { return Ok(Some(self)) };
        let create = |path: PathBuf| {
            let opened = OpenOptions::new().create(true).append(true).mode(0o600).open(&path);
            opened.map_err(|cause| {
                Error::Refused(format!(
                    "cannot open {}: {cause}; check that its folder exists and is writable",
                    path.display()
                ))
            })
        };
        let lock = create(PathBuf::from(format!("{}-lock", path.display())))?;
        match lock.try_lock() {
            Ok(()) => create(path.clone()).map(|_| Some(Self { _lock: Some(lock), ..self })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::Refused(format!("cannot lock {}: {cause}", path.display()))),
        }
    }

    /// A connection for writing, and the database's format.
    pub async fn connect(&self) -> Result<(AnyConnection, usize)> {
        let mut connection = self.options.connect().await?;
        if !self.is_sqlite() {
            sqlx::query("SELECT pg_advisory_lock_shared(9631, $1)::text")
                .bind(self.tag)
                .execute(&mut connection)
                .await?;
        }
        // Nothing is written, not even a setting, before the format is known to be ours.
        let version = schema::version(&mut connection).await?;
        self.configure(&mut connection, version == 0).await?;
        Ok((connection, version))
    }

    pub async fn configure(&self, connection: &mut AnyConnection, is_new: bool) -> Result<()> {
        if self.is_sqlite() {
            if is_new {
                // It takes hold only in a new file, and lets retention give space back.
                sqlx::raw_sql("PRAGMA auto_vacuum = INCREMENTAL").execute(&mut *connection).await?;
            }
            let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 33554432";
            sqlx::raw_sql(settings).execute(connection).await?;
        } else {
            // An acknowledgement must mean the same whatever the server's default is.
            let durable = "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
            sqlx::raw_sql(durable).execute(connection).await?;
        }
        Ok(())
    }

    pub async fn writer(&self) -> Result<AnyConnection> {
        let (mut connection, version) = self.connect().await?;
        schema::prepare(&mut connection, version, self.is_sqlite()).await?;
        Ok(connection)
    }
}
