//! `demo`: a throwaway server, fed a month of history and then live events by a made-up fleet.

mod fleet;

use std::process::ExitCode;
use std::time::Duration;

use fleet::Fleet;

use crate::clock;
use crate::config::Config;
use crate::model::{Action, Input, Origin};
use crate::server::{self, Options, Server};
use crate::store::Store;
use crate::time::{Span, Timestamp};
use crate::turn::{Core, Journal, Turn};

const TICK: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9630", value_parser = crate::config::check_listen)]
    listen: String,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let folder = tempfile::Builder::new().prefix("tickwatch-demo-").tempdir()?;
    let mut config = Config::parse(include_str!("fleet.yaml"), "".as_ref())?;
    (config.listen, config.database) =
        (args.listen, format!("sqlite://{}/demo.db", folder.path().display()).as_str().into());
    super::serve::serve_with(async || {
        let (stop, now) = (server::termination()?, clock::now());
        let mut fleet = Fleet::new(&config.plan, now - Span::from_days(31), now);
        store_history(&config, &mut fleet, now).await?;
        let server = Server::start(Options::default(), config).await?;
        println!(
            "The demo is at http://{}. More will go wrong in the next minute. Ctrl-C ends it, and nothing is kept.",
            server.address
        );
        let monitor = server.monitor.clone();
        tokio::spawn(async move {
            loop {
                let actions: Vec<Action> = fleet.until(clock::now()).into_iter().map(|input| input.action).collect();
                monitor.health.accept(actions.len());
                let _ = monitor.submit(actions).await;
                tokio::time::sleep(TICK).await;
            }
        });
        server.run(stop).await
    })
}

/// Leaves the database as a server would that began a month ago and has yet to work through its inbox.
async fn store_history(config: &Config, fleet: &mut Fleet, now: Timestamp) -> anyhow::Result<()> {
    let store = Store::open(&config.database).await?;
    let mut core = Core::empty(config.clone().into(), fleet.began);
    core.turn(Turn::virtual_at(fleet.began)).map_err(|panic| anyhow::anyhow!(panic.cause))?;
    store.commit(core.begin_checkpoint(), || core.next_records()).await?;
    // Just past the start, so that the server sees no gap in its watch.
    let up_to_date = Input {
        received: now + Span::SECOND * 3,
        action: Action::Events { origin: Origin::Batch, events: Vec::new() },
    };
    store.append(Journal::of(&[fleet.until(now), vec![up_to_date]].concat()), true).await?;
    store.close().await;
    Ok(())
}
