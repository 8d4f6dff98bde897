//! The running sidecar: it starts the parts, keeps them in step with the config file, and stops them in order.

mod config_alarm;
mod connections;
mod http;
mod log_reader;
mod patience;
mod poller;
mod pulse;
mod reload;
mod retention;
mod supervisor;
mod tls;
mod workers;

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context as _;
pub use http::routes;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::config::{Config, ConfigError};
use crate::monitor::Monitor;
use crate::secret::Secret;
use crate::store::Store;

/// Where the settings come from.
#[derive(Clone, Default)]
pub struct Options {
    pub config: Option<PathBuf>,
    pub listen: Option<String>,
    pub database: Option<Secret>,
}

impl Options {
    pub fn load(&self) -> Result<Config, ConfigError> {
        let mut config = Config::load(self.config.as_deref())?;
        config.listen = self.listen.clone().unwrap_or(config.listen);
        config.database = self.database.clone().unwrap_or(config.database);
        Ok(config)
    }
}

/// Without tokens, anyone who can reach the address could read and change everything. A certificate must be usable.
fn check_exposure(config: &Config, address: SocketAddr) -> Result<(), ConfigError> {
    config.tls.as_ref().map(tls::acceptor).transpose()?;
    if address.ip().is_loopback() || !config.tokens.is_empty() {
        return Ok(());
    }
    Err(ConfigError::new(format!(
        "refusing to listen on {address}, beyond loopback, without tokens. Make one with `openssl rand -hex 24`, \
         put it in TICKWATCH_TOKEN, and add to the config file:\n\ntokens:\n  - {{token: \"${{TICKWATCH_TOKEN}}\", scope: admin}}"
    )))
}

/// The address to listen on, if the config makes that safe.
pub fn check_listen(config: &Config) -> Result<SocketAddr, ConfigError> {
    let first = config.listen.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    let address = first.ok_or_else(|| {
        ConfigError::new(format!("listen: {} has no address: give one such as 127.0.0.1:9630", config.listen))
    })?;
    check_exposure(config, address).map(|()| address)
}

pub struct Server {
    pub address: SocketAddr,
    pub monitor: Monitor,
    stop: CancellationToken,
    tasks: Vec<JoinHandle<()>>,
    driver: JoinHandle<()>,
}

impl Server {
    pub async fn start(options: Options, config: Config) -> anyhow::Result<Self> {
        let address = check_listen(&config)?;
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}; choose another with --listen"))?;
        let address = listener.local_addr()?;
        // A file size limit is then a failed write, like a full disk, and not the end of the process.
        drop(signal(SignalKind::from_raw(nix::libc::SIGXFSZ))?);
        let hangup = signal(SignalKind::hangup())?;

        crate::store::migrate(&config).await.context("cannot open the database")?;
        let store = Store::open(&config.database).await.context("cannot open the database")?;
        let ((monitor, loading), stop) = (Monitor::start(Arc::new(config), store), CancellationToken::new());
        // The load may be what hangs.
        let emergency = tokio::spawn(crate::notify::emergency::run(monitor.clone(), stop.clone()));
        let driver = loading.await.context("cannot load the database")?;
        let tasks = vec![
            tokio::spawn(http::serve(listener, monitor.clone(), stop.clone())),
            emergency,
            tokio::spawn(workers::supervise(monitor.clone(), stop.clone())),
            tokio::spawn(reload::watch(options, address, monitor.clone(), hangup, stop.clone())),
        ];
        Ok(Self { address, monitor, stop, tasks, driver })
    }

    /// Serves until `until` comes, then finishes what is in hand.
    pub async fn run(mut self, until: impl Future<Output = ()>) -> anyhow::Result<()> {
        tokio::select! {
            () = until => {}
            // Better to be restarted than to answer while nothing is judged.
            ended = &mut self.driver => return Err(ended.err().map_or_else(|| anyhow::anyhow!("the monitor stopped"), Into::into)),
        }
        self.stop.cancel();
        let finishing = async {
            for task in self.tasks {
                task.await?;
            }
            self.monitor.stop().await;
            self.driver.await?;
            self.monitor.store.close().await;
            Ok(())
        };
        tokio::select! {
            outcome = finishing => outcome,
            () = self.monitor.health.until_stalled() => {
                anyhow::bail!("stopped without a last checkpoint, which would not finish; no acknowledged event is lost")
            }
        }
    }
}

/// Comes with SIGTERM or SIGINT, which are caught from the time of this call.
pub fn termination() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
