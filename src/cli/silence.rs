use std::process::ExitCode;

use reqwest::Method;

use super::client;
use super::next::wall_time;
use super::table::table;
use crate::model::{Kind, Name, Severity, Stated};
use crate::schedule::Zone;
use crate::service::silences::{NewSilence, Silences};
use crate::time::Span;
use crate::views::{SilenceView, segment};

#[derive(clap::Args)]
pub struct Args {
    /// The job. In any name, `*` is any text
    #[arg(value_name = "JOB", conflicts_with = "job")]
    name: Option<Name>,
    #[arg(long, hide = true)]
    job: Option<Name>,
    #[arg(long)]
    owner: Option<Name>,
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(Name, Name)>,
    /// A host, and the jobs that last ran on it
    #[arg(long)]
    host: Option<Name>,
    #[arg(long)]
    pool: Option<Name>,
    #[arg(long)]
    source: Option<Name>,
    /// Such as missed or slow
    #[arg(long, value_parser = kind)]
    kind: Option<Kind>,
    /// warning or critical
    #[arg(long)]
    severity: Option<Severity>,
    /// How long, such as 2h
    #[arg(long = "for", value_name = "DURATION", conflicts_with = "until")]
    length: Option<Span>,
    #[arg(long, value_name = "TIME")]
    until: Option<Stated>,
    /// Why, for whoever is on call next
    #[arg(short, long, required_unless_present_any = ["list", "end"])]
    reason: Option<String>,
    /// Show the active silences
    #[arg(long, conflicts_with_all = ["reason", "end"])]
    list: bool,
    /// End a silence now
    #[arg(long, value_name = "ID", conflicts_with = "reason")]
    end: Option<String>,
    #[command(flatten)]
    server: client::Args,
}

fn kind(text: &str) -> Result<Kind, String> {
    let names: Vec<&str> = <Kind as strum::VariantArray>::VARIANTS.iter().map(Into::into).collect();
    text.parse().map_err(|_| crate::config::choices(text, &names))
}

fn label(text: &str) -> Result<(Name, Name), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write it as KEY=VALUE")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (client, zone) = (args.server.connect()?, Zone::system());
    if let Some(id) = args.end {
        client.call::<()>(Method::DELETE, &format!("silences/{}", segment(&id)), ())?;
        return client.show(serde_json::json!({"ended": id}), || {
            format!("Ended silence {id}. What is still wrong will be announced.")
        });
    }
    if args.list {
        let mut all: Silences = client.get("silences")?;
        all.silences.retain(|silence| silence.active);
        let row = |it: &SilenceView| {
            [it.id.to_string(), it.scope(), format!("{} {zone}", wall_time(&zone, it.until)), it.reason.clone()]
        };
        return client.show(&all, || table(["ID", "MATCHES", "UNTIL", "REASON"], all.silences.iter().map(row)));
    }
    let Args { owner, host, pool, source, kind, severity, length, .. } = args;
    let (job, labels, reason) =
        (args.name.or(args.job), args.label.into_iter().collect(), args.reason.unwrap_or_default());
    let until = args.until.map(|until| until.resolve(&zone, crate::clock::now()));
    let new = NewSilence { job, owner, labels, host, pool, source, kind, severity, length, until, reason };
    let made: SilenceView = client.call(Method::POST, "silences", new)?;
    client.show(&made, || {
        format!(
            "Silenced {} until {} {zone}. To end it: tickwatch silence --end {}",
            made.scope(),
            wall_time(&zone, made.until),
            made.id
        )
    })
}
