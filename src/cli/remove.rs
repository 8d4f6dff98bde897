//! `remove`.

use std::process::ExitCode;

use super::client;
use crate::views::segment;

#[derive(clap::Args)]
pub struct Args {
    /// A job that neither the config file nor a live instance declares
    job: String,
    #[command(flatten)]
    server: client::Args,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.server.connect()?;
    client.call::<()>(reqwest::Method::DELETE, &format!("jobs/{}", segment(&args.job)), ())?;
    client.show(serde_json::json!({"removed": args.job}), || format!("Removed {}, with its history.", args.job))
}
