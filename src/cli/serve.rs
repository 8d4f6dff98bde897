use std::path::PathBuf;
use std::process::ExitCode;

use crate::model::text::counted;
use crate::secret::Secret;
use crate::server::{self, Options, Server};

#[derive(clap::Args)]
pub struct Args {
    /// The config file. Without one, jobs are known only by their events and nobody is notified
    #[arg(short, long, env = "TICKWATCH_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The address to serve on [default: 127.0.0.1:9630]
    #[arg(long, value_name = "ADDR", value_parser = crate::config::check_listen)]
    listen: Option<String>,
    /// sqlite://FILE or postgres://… [default: sqlite://tickwatch.db]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options =
        Options { config: args.config, listen: args.listen, database: args.database.as_deref().map(Secret::from) };
    let config = options.load()?;
    crate::store::check_url(&config.database).map_err(super::usage)?;
    serve_with(async || {
        let mut stop = std::pin::pin!(server::termination()?);
        // A migration may take minutes, and can be left at any point.
        let server = tokio::select! {
            biased;
            server = Server::start(options, config) => server?,
            () = &mut stop => return Ok(()),
        };
        let config = server.monitor.config();
        let (jobs, scheme) =
            (counted(server.monitor.job_count(), "job"), if config.tls.is_some() { "https" } else { "http" });
        tracing::info!("watching {jobs}, listening on {scheme}://{}", server.address);
        if config.receivers.is_empty() {
            tracing::info!("no receivers are configured, so alerts show only here, in the pages and in the metrics");
        }
        drop(config);
        server.run(stop).await
    })
}

/// Sets up what a long-running process needs: a log, enough file handles, and worker threads.
pub fn serve_with(main: impl AsyncFnOnce() -> anyhow::Result<()>) -> anyhow::Result<ExitCode> {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};
    let log = crate::logging::start();
    let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
    // The loop and the database have threads of their own, which need cores too.
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get() / 2).clamp(1, 4);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let outcome = runtime.block_on(main());
    runtime.shutdown_background();
    match (outcome, log.finish()) {
        (Ok(()), _) => Ok(ExitCode::SUCCESS),
        (Err(error), true) => Err(error),
        // Printing the error would hang.
        (Err(_), false) => Ok(ExitCode::FAILURE),
    }
}
