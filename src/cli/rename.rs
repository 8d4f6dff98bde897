//! `rename`.

use std::process::ExitCode;

use super::client;
use crate::service::editing::NewName;
use crate::views::{JobView, segment};

#[derive(clap::Args)]
pub struct Args {
    /// A job that neither the config file nor a live instance declares
    old: String,
    /// If this job exists, it takes over the history and the baseline
    new: String,
    #[command(flatten)]
    server: client::Args,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (client, path) = (args.server.connect()?, format!("jobs/{}/rename", segment(&args.old)));
    let job: JobView = client.call(reqwest::Method::POST, &path, NewName { to: args.new })?;
    client.show(&job, || format!("Renamed {} to {}, with its history and baseline.", args.old, job.name))
}
