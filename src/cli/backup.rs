use std::path::PathBuf;
use std::process::ExitCode;

use crate::secret::Secret;
use crate::server::Options;
use crate::store::Error;

#[derive(clap::Args)]
pub struct Args {
    /// The copy to make. To restore it, serve it with --database sqlite://FILE
    #[arg(value_name = "FILE")]
    to: PathBuf,
    /// The config file that names the database
    #[arg(short, long, env = "TICKWATCH_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// [default: sqlite://tickwatch.db]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config =
        Options { config: args.config, listen: None, database: args.database.as_deref().map(Secret::from) }.load()?;
    match super::runtime()?.block_on(crate::store::backup(&config.database, &args.to)) {
        Ok(()) => super::print(format_args!("Copied the database to {}.", args.to.display())),
        Err(Error::Refused(problem)) => Err(super::usage(problem)),
        Err(cause) => Err(anyhow::Error::from(cause).context("cannot copy the database")),
    }
}
