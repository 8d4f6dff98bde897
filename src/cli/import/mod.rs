//! `tickwatch import`: prints `jobs:` for what another scheduler or monitor already has.

mod calendars;
mod crontab;
mod harvest;
mod healthchecks;
mod inputs;
mod kubernetes;
mod names;
mod shell;
mod systemd;
mod unit_files;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;
use harvest::Harvest;

use crate::schedule::Zone;
use crate::time::Span;

/// A job's grace when none is set. A scheduler's own delays come on top of it.
const USUAL_GRACE: Span = Span::from_mins(2);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    source: Source,
    /// The scheduler's zone, for jobs that name none
    #[arg(short = 'z', long, value_name = "ZONE", global = true)]
    timezone: Option<Zone>,
    /// Put this before each name, to keep several imports apart
    #[arg(long, value_name = "TEXT", global = true)]
    prefix: Option<String>,
}

#[derive(Subcommand)]
enum Source {
    /// User and system crontabs
    Crontab {
        #[command(flatten)]
        owner: crontab::Owner,
        #[command(flatten)]
        from: Paths,
    },
    /// Timer units with their drop-ins, or the output of `systemctl cat`
    Systemd(Paths),
    /// CronJob manifests, or the output of `kubectl get cronjobs -o yaml`
    Kubernetes(Paths),
    /// The list of checks from the Healthchecks management API
    Healthchecks(Paths),
}

#[derive(clap::Args)]
struct Paths {
    /// Files or folders, or `-` for standard input
    #[arg(default_value = "-", value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut harvest = Harvest::new(args.timezone);
    match &args.source {
        Source::Crontab { owner, from } => crontab::import(&from.paths, owner, &mut harvest),
        Source::Systemd(from) => systemd::import(&from.paths, &mut harvest),
        Source::Kubernetes(from) => kubernetes::import(&from.paths, &mut harvest),
        Source::Healthchecks(from) => healthchecks::import(&from.paths, &mut harvest),
    }
    let yaml = harvest.yaml(args.prefix.as_deref().unwrap_or_default())?;
    io::stderr().write_all(harvest.report().as_bytes())?;
    io::stdout().write_all(yaml.as_bytes())?;
    Ok(ExitCode::from(if harvest.has_unread_input() { 2 } else { 0 }))
}
