//! Diagnoses in English.

use std::fmt::Display;

use super::{Diagnosis, LISTED, clock_face, first_weekday_is_sunday, is_zone_sized, local_time, offset_name};
use crate::model::{Alert, Finding, Flaw, Holder, MissCause, Name, SkewProof, UpstreamState};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

pub fn diagnose(alert: &Alert) -> Diagnosis {
    let words = Words { alert };
    let (name, zone) = (words.subject(), &alert.context.zone);
    let (facts, advice): (String, String) = match &alert.finding {
        Finding::Missed { first, latest, count, grace, overtaken, cause } => {
            let (evidence, advice) = words.miss_cause(cause, *overtaken);
            let due = words.zoned(*first);
            let facts = match count {
                1 => format!("{name} was due at {due} and did not run within {grace}."),
                _ => format!("{name} has missed {count} runs, from {due} to {}.", words.at(*latest)),
            };
            (format!("{facts}{evidence}"), advice.into())
        }
        Finding::Slow { started, took, limit, baseline } => (
            match took {
                Some(took) => {
                    format!("{name} started at {} and took {took}; it usually takes {baseline}.", words.zoned(*started))
                }
                None => format!(
                    "{name} started at {} and is still running after {limit}; it usually takes {baseline}.",
                    words.zoned(*started)
                ),
            },
            "Look for more input than usual, a slow dependency or a lock it is waiting for.".into(),
        ),
        Finding::Failing { count, host, shard, attempts, exit_code, business } => {
            let shard = shard.map(|index| format!(" in shard {index}")).unwrap_or_default();
            let times = if *count > 1 { format!(" {count} times in a row") } else { String::new() };
            let attempts = if *attempts > 1 { format!(" after {attempts} attempts") } else { String::new() };
            let status = exit_code.map(|code| format!(" with exit status {code}")).unwrap_or_default();
            let error = alert.context.error.as_deref().map(gist).unwrap_or_default();
            let advice = match (business, exit_code) {
                (true, _) => "The job calls this a business failure: check its input data.",
                (_, Some(126 | 127)) => "The command could not be run: check its path, its permissions and PATH.",
                (_, Some(137)) => {
                    "It was killed with SIGKILL, often for lack of memory: check the kernel log and its limit."
                }
                _ => "Read its output, fix the cause and run it again.",
            };
            (format!("{name} failed{times}{shard}{}{attempts}{status}{error}.", words.on(host)), advice.into())
        }
        Finding::ClockSkew { offset, proof } => {
            let way = if *offset > Span::ZERO { "ahead of" } else { "behind" };
            let whose = if alert.subject.job.is_some() { format!("the host of {name}") } else { name };
            let clock = format!("The clock of {whose} is {offset} {way} tickwatch's");
            let facts = match proof {
                SkewProof::SentAt => format!("{clock}, going by the time it stated when sending."),
                SkewProof::FromTheFuture => format!("{clock}: it reported an event from the future."),
                SkewProof::SteadilyBehind => format!("{clock}: three reports in a row were that old on arrival."),
                SkewProof::EndedBeforeStart => {
                    format!("The clock of {whose} went back: a run ended {offset} before it began.")
                }
            };
            let advice = if is_zone_sized(*offset) {
                "That is the size of a zone difference: check that it does not write local time as UTC."
            } else {
                "Its jobs will fire at the wrong times: check NTP there, and on tickwatch's own host."
            };
            (facts, advice.into())
        }
        Finding::PoolFull { size, since, queued, holders, waiting, waited } => {
            let held = words.held(holders, *size, &name, *since);
            let facts = match (waiting, queued) {
                (Some(waiting), _) => format!("{} has waited {waited}: {held}.", waiting.job),
                (None, Some(1)) => format!("A task is waiting: {held}."),
                (None, Some(queued)) => format!("{queued} tasks are waiting: {held}."),
                (None, None) => format!("No task can start: {held}."),
            };
            (facts, MORE_THREADS.into())
        }
        Finding::PoolRejecting { count, size } => {
            let threads = size.map(|size| format!(" Its size is {size}.")).unwrap_or_default();
            let tasks = if *count == 1 { "1 task".into() } else { format!("{count} tasks") };
            let facts = format!("Pool {name} rejected {tasks}, which will not run.{threads}");
            (facts, "Give it more threads or a longer queue, or submit less at once.".into())
        }
        Finding::Stuck { started, host, timeout, across_gap, overtaken } => {
            let facts = format!(
                "{name} started{} at {} and has not ended after {timeout}.",
                words.on(host),
                words.zoned(*started)
            );
            let advice = match (across_gap, overtaken) {
                (true, _) => {
                    "tickwatch was down for part of that time, and its end may have been lost in the gap: check its log."
                }
                (_, true) => {
                    "A later run has succeeded, so this one was probably killed: check that it is not still hanging."
                }
                _ => "It is hanging or was killed: take a thread dump if the process is alive, or look for a restart.",
            };
            (facts, advice.into())
        }
        Finding::Overlap { earlier, later, alive } => (
            format!(
                "{name} ran twice at once: the run of {} was still going at {}, after the next began at {}.",
                words.zoned(*earlier),
                words.at(*alive),
                words.at(*later)
            ),
            "Add a lock or lengthen its period; if overlap is harmless, set `concurrency: allow`.".into(),
        ),
        Finding::Duplicate { fire, hosts } => (
            format!("{name} was due once, at {}, and ran on {}.", words.zoned(*fire), list(hosts, hosts.len())),
            "Each replica is running it: add or repair its lock, and check for work done twice.".into(),
        ),
        Finding::ShardMissing { fire, total, missing } => (
            format!(
                "{name} was due at {} in {total} shards, and {} {} did not start.",
                words.zoned(*fire),
                if missing.len() == 1 { "shard" } else { "shards" },
                list(missing, missing.len())
            ),
            "Part of the data was not processed: check the executors, then run what is missing.".into(),
        ),
        Finding::ShardSkew { index, host, took, others } => (
            format!("Shard {index} of {name} took {took}{}, while the others took {others}.", words.on(host)),
            "Its share of the data is larger or its host is slower: check the sharding key.".into(),
        ),
        Finding::WrongZone { due, started, offset } => {
            let (theirs, there) = (offset_name(*offset), Zone::fixed(*offset).local(*started + Span::from_secs(2)));
            let (due, started) = (words.zoned(*due), words.at(*started));
            (
                format!(
                    "{name} was due at {due} and started at {started}, which is {} {theirs}.",
                    there.format("%H:%M")
                ),
                format!("Its scheduler is probably running in {theirs}: set the job's zone."),
            )
        }
        Finding::WrongDialect { due, started, declared, actual } => {
            let day = |time: &Timestamp| zone.local(*time).format("%A");
            let first_day = |dialect| if first_weekday_is_sunday(dialect) { "Sunday" } else { "Monday" };
            (
                format!("{name} was due on {} at {} and started on {}.", day(due), words.zoned(*due), day(started)),
                format!(
                    "Weekday 1 is {} in {declared} and {} in {actual}, which its scheduler seems to follow: write weekdays by name.",
                    first_day(*declared),
                    first_day(*actual)
                ),
            )
        }
        Finding::Slowing { before, now, days } => (
            format!("{name} now takes {now}; {days} days ago it took {before}."),
            "Look for a table or a backlog that keeps growing. Acknowledge this to accept the new pace.".into(),
        ),
        Finding::BadResult(flaw) => {
            let (what, advice) = flaw_words(flaw, alert);
            (format!("{name} reported success but {what}."), advice.into())
        }
        Finding::UpstreamFailed { upstream, started, due, state } => {
            let run = due.map_or_else(|| "last run".into(), |due| format!("run of {}", words.at(due)));
            let state = match state {
                UpstreamState::Failed => "failed",
                UpstreamState::Running => "had not finished",
                UpstreamState::Missed => "never started",
            };
            (
                format!("{name} started at {}, although {upstream}'s {run} {state}.", words.zoned(*started)),
                format!("It may have used stale data: run it again once {upstream} has succeeded."),
            )
        }
        Finding::HostSilent { heard, jobs, count } => (
            format!(
                "Nothing has come from {name} since {}, and {count} jobs last seen there are missed: {}.",
                words.zoned(*heard),
                list(jobs, *count as usize)
            ),
            "The host, the application or its scheduler thread is down, or cannot reach tickwatch.".into(),
        ),
        Finding::SourceDown { error } => (
            format!("Source {name} cannot be read: {error}."),
            "Its jobs are not watched until it can be read again.".into(),
        ),
        Finding::MonitorGap { from, until, jobs, count } => (
            format!(
                "tickwatch was not watching for {}, from {} to {}, and may have missed reports from {}.",
                *until - *from,
                words.zoned(*from),
                words.at(*until),
                list(jobs, *count as usize)
            ),
            "Those fire times are unobserved, not missed. Each job is judged again at its next one.".into(),
        ),
        Finding::DeliveryFailing { error } => (
            format!("Alerts cannot be delivered to receiver {name}: {error}."),
            "They are kept and tried again for 24 h: check that service and its settings.".into(),
        ),
        Finding::StoreDown { error } => (
            format!("tickwatch cannot write its database: {error}."),
            "No event is taken and no job is judged until it can: check the disk's free space and the database server."
                .into(),
        ),
    };
    Diagnosis { facts, advice }
}

const MORE_THREADS: &str = "Give the pool more threads, or move the long job to a pool of its own.";

struct Words<'a> {
    alert: &'a Alert,
}

impl Words<'_> {
    fn subject(&self) -> String {
        let subject = &self.alert.subject;
        match &subject.host {
            Some(host) if subject.job.is_some() || subject.pool.is_some() => format!("{} on {host}", subject.name()),
            _ => subject.name().to_owned(),
        }
    }

    /// Where a run happened, unless the subject says so already.
    fn on(&self, host: &Option<Name>) -> String {
        host.as_ref()
            .filter(|_| self.alert.subject.host.is_none())
            .map(|host| format!(" on {host}"))
            .unwrap_or_default()
    }

    fn at(&self, time: Timestamp) -> String {
        self.dated(time, "")
    }

    fn zoned(&self, time: Timestamp) -> String {
        self.dated(time, &format!(" {}", self.alert.context.zone))
    }

    fn dated(&self, time: Timestamp, zone_name: &str) -> String {
        let (local, is_same_day) = local_time(self.alert, time);
        if is_same_day {
            format!("{}{zone_name}", clock_face(local))
        } else {
            format!("{}{zone_name} on {}", clock_face(local), local.format("%-d %b"))
        }
    }

    fn held(&self, holders: &[Holder], size: u32, pool: &str, since: Timestamp) -> String {
        let threads = if size == 1 { "the only thread".into() } else { format!("all {size} threads") };
        let jobs: Vec<&Name> = holders.iter().map(|holder| &holder.job).collect();
        let (busy, have) = (self.zoned(since), if size == 1 { "has" } else { "have" });
        match jobs.len() {
            0 => format!("{threads} of pool {pool} {have} been busy since {busy}"),
            known if known >= size as usize => {
                format!("{} {have} held {threads} of pool {pool} since {busy}", list(&jobs, known))
            }
            known => {
                format!("{threads} of pool {pool} have been busy since {busy}, with {} among them", list(&jobs, known))
            }
        }
    }

    fn miss_cause(&self, cause: &MissCause, overtaken: bool) -> (String, &'static str) {
        match cause {
            MissCause::Unknown if overtaken => {
                (" Later runs have started.".into(), "Look for a deploy or a restart at that time.")
            }
            MissCause::Unknown => (String::new(), "Check that its scheduler is up and that the job is still enabled."),
            MissCause::NeverReported => (
                " It has never reported.".into(),
                "Check that it is deployed, that it can reach tickwatch, and that it reports under exactly this name.",
            ),
            MissCause::Misspelt { twin } => (
                format!(" A run came under the name {twin}: did you mean that?"),
                "Spell the name alike in the job and in the config.",
            ),
            MissCause::Locked => (
                " Every host that tried found the lock taken.".into(),
                "Its holder may have died: release the lock, or wait for it to expire.",
            ),
            MissCause::Overrun { since } => (
                format!(" The run that started at {} was still going.", self.at(*since)),
                "Make it faster or lengthen its period; if skipping is harmless, set `concurrency: skip`.",
            ),
            MissCause::PoolBlocked { pool, holders } => {
                let since = holders.iter().map(|holder| holder.since).max().unwrap_or(self.alert.opened);
                (format!(" It had no thread: {}.", self.held(holders, holders.len() as u32, pool, since)), MORE_THREADS)
            }
            MissCause::HostSilent { host, heard } => (
                format!(" Nothing has come from its host {host} since {}.", self.at(*heard)),
                "Check that host before the job.",
            ),
        }
    }
}

fn flaw_words(flaw: &Flaw, alert: &Alert) -> (String, &'static str) {
    const HOLLOW: &str = "Check that its input was there and that it did its work.";
    match flaw {
        Flaw::Count { name, value, min: Some(min), .. } => {
            (format!("{name} was {value}, below the least of {min}"), HOLLOW)
        }
        Flaw::Count { name, value, max, .. } => (
            format!("{name} was {value}, above the most of {}", max.unwrap_or_default()),
            "Read its output for what went wrong.",
        ),
        Flaw::TooQuick { took, least } => (format!("took only {took}, where it should take {least} or more"), HOLLOW),
        Flaw::LoggedError => (
            format!("logged an error{}", alert.context.error.as_deref().map(gist).unwrap_or_default()),
            "It probably caught an exception and carried on: check its result.",
        ),
    }
}

fn gist(error: &str) -> String {
    format!(": {}", crate::model::text::gist(error))
}

/// `a, b and c`, counting those that are not shown.
fn list<T: Display>(items: &[T], total: usize) -> String {
    let mut names: Vec<String> = items.iter().take(LISTED).map(T::to_string).collect();
    let last =
        if total > names.len() { format!("{} more", total - names.len()) } else { names.pop().unwrap_or_default() };
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}
