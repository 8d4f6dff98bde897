//! The keys at the top of the config file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::access::{Tls, Token};
use super::logs::Log;
use super::receivers::Receiver;
use super::sources::Source;
use crate::model::{JobSettings, PoolSettings};
use crate::secret::Secret;
use crate::time::Span;

/// The config file as written.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    /// The address to serve on. Beyond loopback it needs `tokens`.
    pub listen: Option<String>,
    /// `sqlite://FILE` or `postgres://…`.
    pub database: Option<Secret>,
    /// The address at which people reach tickwatch, for links in alerts.
    pub external_url: Option<String>,
    /// Fetched every 30 seconds while tickwatch is healthy.
    pub heartbeat_url: Option<Secret>,
    /// Serves HTTPS in place of HTTP.
    pub tls: Option<Tls>,
    pub tokens: Vec<Token>,
    /// How long runs and resolved alerts are kept.
    pub retention: Option<Span>,
    /// How far a host's clock may be off.
    pub clock_skew: Option<Span>,
    /// Settings for every job.
    pub defaults: JobSettings,
    #[expect(clippy::vec_box, reason = "the plan takes them over without a second copy")]
    pub jobs: Vec<Box<JobSettings>>,
    /// Folders, files or globs with more `jobs`.
    pub include: Vec<String>,
    pub pools: Vec<PoolSettings>,
    pub logs: Vec<Log>,
    pub sources: Vec<Source>,
    pub receivers: Vec<Receiver>,
}
