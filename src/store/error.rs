//! What can go wrong with the database.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Database(#[from] sqlx::Error),
    #[error("a stored record cannot be read ({0}): restore the database from a backup")]
    Unreadable(#[from] rmp_serde::decode::Error),
    #[error(transparent)]
    Record(#[from] crate::engine::UnreadableRecord),
    #[error("no answer within {} s", .0.as_secs())]
    Silent(std::time::Duration),
    /// Trying again will not help.
    #[error("{0}")]
    Refused(String),
}

pub type Result<T> = std::result::Result<T, Error>;
