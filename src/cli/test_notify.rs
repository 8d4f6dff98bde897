use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;

use super::usage;
use crate::config::{Config, choices};
use crate::model::kinds::Missed;
use crate::model::{Alert, Context, Finding, MissCause, Notice, Reason, Subject};
use crate::notify::Sender;
use crate::time::Span;

#[derive(clap::Args)]
pub struct Args {
    /// The receiver's name in the config file
    receiver: String,
    /// The config file
    #[arg(short, long, env = "TICKWATCH_CONFIG", value_name = "FILE")]
    config: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = Config::load(Some(&args.config))?;
    let receiver = config.receiver(&args.receiver).ok_or_else(|| {
        let names: Vec<&str> = config.receivers.iter().map(|receiver| receiver.name.as_str()).collect();
        usage(format!("there is no receiver `{}`: {}", args.receiver, choices(&args.receiver, &names)))
    })?;
    let (now, grace) = (crate::clock::now(), Span::from_mins(2));
    let due = now - grace - Span::from_millis(now.millis() % Span::MINUTE.millis());
    let finding = Finding::Missed(Missed {
        outage: None,
        first: due,
        latest: due,
        count: 1,
        grace,
        overtaken: true,
        cause: MissCause::Unknown,
    });
    let runbook = receiver.language.pick(
        "This is a test, sent by `tickwatch test-notify`. Nothing is wrong.",
        "这是 `tickwatch test-notify` 发送的测试消息，一切正常。",
    );
    let context =
        Context { due: Some(due), runbook: Some(runbook.into()), ..Context::in_zone(config.plan.zone.clone()) };
    let alert =
        Alert::new(0, Subject { job: Some("tickwatch-test".into()), ..Subject::default() }, finding, now, context);
    let notices = [Notice { created: now, reason: Reason::Opened, alert }];
    let sent = super::runtime()?.block_on(Sender::new(receiver.clone()).send(&notices, config.external_url.as_deref()));
    sent.with_context(|| format!("cannot deliver to {}", receiver.name))?;
    println!("Delivered a test alert to {}.", receiver.name);
    Ok(ExitCode::SUCCESS)
}
