//! `tickwatch run`: runs a command and reports it. No fault of the reporting may stop the command or change its result.

mod events;
mod forwarding;
mod job;
mod output;
mod secrets;
mod server;
mod signals;
mod spool;
mod uploader;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;

use events::{Events, ScheduleArgs};
use job::{Launcher, Outcome};
use output::{Reported, say};
use secrets::known_secrets;
use server::Server;
use spool::Spool;
use uploader::Uploader;

#[derive(clap::Args)]
pub struct Args {
    /// The job's name
    #[arg(short, long, value_name = "NAME")]
    job: String,
    /// The server. Its token is read from TICKWATCH_TOKEN [default: http://127.0.0.1:9630]
    #[arg(long, env = "TICKWATCH_URL", hide_env_values = true)]
    url: Option<OsString>,
    /// The host to report [default: this machine's name]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// Report a run that was started by hand, not by the schedule
    #[arg(long)]
    manual: bool,
    /// Where unsent events wait [default: ~/.local/state/tickwatch/spool]
    #[arg(long, env = "TICKWATCH_SPOOL", value_name = "FOLDER")]
    spool: Option<OsString>,
    /// Which output to report: none, all, or auto, which leaves out standard output if it goes to a place of its own
    /// [default: auto]
    #[arg(long, env = "TICKWATCH_OUTPUT", value_name = "WHICH")]
    output: Option<String>,
    #[command(flatten)]
    schedule: ScheduleArgs,
    /// The command and its arguments, after `--`
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (server, events, launcher) = match prepare(&args) {
        Ok(prepared) => prepared,
        Err(problem) => {
            say(format_args!("{problem}. The job runs unreported"));
            let cause = job::command(&args.command).exec();
            return Ok(Outcome::unlaunched(&args.command, &cause).pass_on());
        }
    };
    let began = crate::clock::now();
    let running = launcher.launch(&args.command);

    let spool = Spool::open(args.spool.filter(|folder| !folder.is_empty()).map(PathBuf::from), &server.identity());
    let mut uploader = Uploader::start(server.clone(), spool);
    let mut start = events.start(began);
    let schedule_problem = args.schedule.register_in(&mut start).err();
    uploader.post(start);

    let mut outcome =
        running.and_then(job::Running::wait).unwrap_or_else(|cause| Outcome::unlaunched(&args.command, &cause));
    if !outcome.output.is_empty() {
        outcome.output = known_secrets(&args.command).mask(&outcome.output).into();
    }
    uploader.post(events.end(&outcome));
    schedule_problem.into_iter().chain(uploader.finish()).for_each(say);
    Ok(outcome.pass_on())
}

fn prepare(args: &Args) -> Result<(Server, Events, Launcher), String> {
    let server = Server::new(args.url.as_deref())?;
    let events = Events::new(&args.job, args.host.as_deref(), args.manual)?;
    let reported = args.output.as_deref().map(str::trim).filter(|which| !which.is_empty());
    let reported = reported.map_or(Ok(Reported::Auto), str::parse).unwrap_or_else(|_| {
        say("--output must be auto, none or all. No output is reported");
        Reported::None
    });
    let launcher = Launcher::new(reported).map_err(|cause| format!("cannot set up the job's pipes: {cause}"))?;
    Ok((server, events, launcher))
}
