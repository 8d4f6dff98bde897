//! XXL-JOB, read from its database.

mod connect;
mod jobs;
mod message;
mod mysql;
mod position;
mod reader;
mod runs;
pub mod tables;
mod zones;

pub use reader::Reader;
use sqlx::Connection;

use super::polled::{Poll, Polled};
use crate::config::xxl_job::XxlJob;
use crate::model::Name;
use crate::time::Timestamp;

pub struct Poller {
    reader: Reader,
    connector: connect::Connector,
    database: Option<mysql::Database>,
}

impl Poller {
    pub fn new(source: Name, settings: XxlJob) -> Self {
        Self {
            reader: Reader { source, settings, watched_since: crate::clock::now() },
            connector: connect::Connector::default(),
            database: None,
        }
    }
}

impl Polled for Poller {
    async fn poll(&mut self, position: Option<&str>, now: Timestamp) -> Result<Poll, String> {
        // Taken out, so that a poll that fails or is cut short leaves no half-used connection behind.
        let mut database = match self.database.take() {
            Some(database) => database,
            None => {
                mysql::Database::new(self.connector.connect(self.reader.settings.connect_options()?).await?).await?
            }
        };
        let poll = self.reader.read(&mut database, position, now).await;
        match poll {
            Ok(_) => self.database = Some(database),
            // MySQL logs a connection that is merely dropped.
            Err(_) => drop(database.connection.close().await),
        }
        poll
    }
}
