//! `pause` and `resume`.

use std::process::ExitCode;

use super::client;
use crate::views::{JobStatus, JobView, segment};

#[derive(clap::Args)]
pub struct Args {
    job: String,
    #[command(flatten)]
    server: client::Args,
}

pub fn run(args: Args, verb: &str) -> anyhow::Result<ExitCode> {
    let client = args.server.connect()?;
    let job: JobView = client.call(reqwest::Method::POST, &format!("jobs/{}/{verb}", segment(&args.job)), ())?;
    client.show(&job, || match (job.paused, job.state) {
        (true, _) => {
            format!("Paused {}. Its runs are recorded, and it raises nothing until it is resumed.", job.name)
        }
        (_, JobStatus::Retired | JobStatus::Suspended) => {
            format!("Resumed {}, which is still {}.", job.name, job.state)
        }
        _ => format!("Resumed {}. It is owed its fire times from now on.", job.name),
    })
}
