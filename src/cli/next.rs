use std::io::{self, Write};
use std::process::ExitCode;

use super::{Format, usage};
use crate::model::Stated;
use crate::schedule::{Cron, Dialect, Zone};
use crate::time::Timestamp;

#[derive(clap::Args)]
pub struct Args {
    /// The expression, in quotes
    expression: String,
    /// unix, spring, quartz, xxl-job, kubernetes, systemd or healthchecks [default: by the number of fields]
    #[arg(short, long)]
    dialect: Option<Dialect>,
    /// A zone such as Europe/Berlin [default: this machine's]
    #[arg(short = 'z', long, value_name = "ZONE")]
    timezone: Option<Zone>,
    /// Show the times after this one [default: now]
    #[arg(long, value_name = "TIME")]
    after: Option<Stated>,
    /// How many to show
    #[arg(short = 'n', long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    count: u32,
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let cron = Cron::parse(&args.expression, args.dialect, args.timezone.unwrap_or_else(Zone::system))
        .map_err(|error| usage(error.explained()))?;
    let (now, zone) = (crate::clock::now(), cron.zone());
    let after = args.after.map_or(now, |after| after.resolve(zone, now));
    let fires: Vec<Timestamp> = std::iter::successors(cron.next_after(after), |fire| cron.next_after(*fire))
        .take(args.count as usize)
        .collect();
    let mut out = io::BufWriter::new(io::stdout().lock());
    if args.format == Format::Json {
        writeln!(out, "{}", serde_json::to_string(&fires)?)?;
    } else {
        writeln!(out, "{} ({}, {zone})", cron.describe(), cron.dialect())?;
        for fire in &fires {
            writeln!(out, "  {}   {fire}", wall_time(zone, *fire))?;
        }
        if fires.is_empty() {
            writeln!(out, "  It never fires after {after}.")?;
        }
        cron.warnings(after).iter().try_for_each(|warning| writeln!(out, "warning: {warning}"))?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

pub fn wall_time(zone: &Zone, time: Timestamp) -> String {
    zone.local(time).format("%a %Y-%m-%d %H:%M:%S").to_string()
}
