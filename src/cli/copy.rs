use std::process::ExitCode;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::model::text::counted;
use crate::secret::Secret;
use crate::store::Error;

#[derive(clap::Args)]
pub struct Args {
    /// The database to read, with its server stopped: sqlite://FILE or postgres://…
    #[arg(long, value_name = "URL")]
    from: String,
    /// A new SQLite file, or an empty PostgreSQL database
    #[arg(long, value_name = "URL")]
    to: String,
    /// The usual error would repeat a stray URL, password and all.
    #[arg(hide = true)]
    stray: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if !args.stray.is_empty() {
        return Err(super::usage("give one URL after --from and one after --to, and nothing else"));
    }
    // The database driver logs a URL's parameters that it does not know.
    let progress = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry()
        .with(progress)
        .with(Targets::new().with_target("tickwatch", tracing::Level::INFO))
        .init();
    let (from, to) = (Secret::from(args.from.as_str()), Secret::from(args.to.as_str()));
    match super::runtime()?.block_on(crate::store::copy(&from, &to)) {
        Ok(copied) => {
            let then = if copied.needs_migration { ", which migrates it from its earlier format" } else { "" };
            let rows = counted(copied.rows as usize, "row");
            super::print(format_args!("Copied {rows}. Set `database` to the copy and start tickwatch{then}."))
        }
        Err(Error::Refused(problem)) => Err(super::usage(problem)),
        Err(cause) => Err(anyhow::Error::from(cause).context("the copy was cut short, so run it again")),
    }
}
