use std::process::ExitCode;

use reqwest::Method;

use super::{client, usage};
use crate::views::AlertView;

#[derive(clap::Args)]
pub struct Args {
    /// An alert's id, or the name of a job, host or pool for all its open alerts
    #[arg(value_name = "ALERT")]
    which: String,
    #[command(flatten)]
    server: client::Args,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.server.connect()?;
    let open: Vec<AlertView> = client.list("alerts?", "alerts", usize::MAX)?;
    let by_id = open.iter().find(|alert| alert.id.to_string() == args.which);
    let chosen: Vec<&AlertView> =
        by_id.map_or_else(|| open.iter().filter(|it| it.subject() == args.which).collect(), |alert| vec![alert]);
    if chosen.is_empty() {
        return Err(usage(format!("no open alert has the id or name `{}`: `tickwatch alerts` lists them", args.which)));
    }
    let acknowledge = |alert: &&AlertView| client.call(Method::POST, &format!("alerts/{}/ack", alert.id), ());
    let done: Vec<AlertView> = chosen.iter().map(acknowledge).collect::<anyhow::Result<_>>()?;
    let line = |alert: &AlertView| format!("Acknowledged alert {}: {} {}.", alert.id, alert.subject(), alert.kind);
    client.show(serde_json::json!({"alerts": done}), || done.iter().map(line).collect::<Vec<_>>().join("\n"))
}
