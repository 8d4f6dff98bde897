//! Pairs starts with ends, whatever their order, however often they arrive and however many report them.

use super::channel::Channel;
use super::dedup::{Seen, fingerprint};
use super::lane::Around;
use super::open_runs::{NEAR_END, OpenRuns};
use super::step::{Report, Step};
use crate::model::{Details, Job, JobEvent, Name, Phase, Run, Status, text};
use crate::time::{Span, Timestamp};

/// Within this, an event without a run id repeats the one before.
const RESEND: Span = Span::MINUTE;
/// The same for an event with a run id and no time of its own.
const RESEND_WITH_ID: Span = Span::from_mins(10);
/// Two channels that report a start or an end within this have seen the same one.
const SAME_MOMENT: Span = Span::from_secs(5);
/// How many runs of each sort are kept for late events to find.
const KEPT_COMPLETE: usize = 2;
const KEPT_INCOMPLETE: usize = 32;

/// How many runs may be heard of before they are known: a few by chance, and a poll's worth by id.
const EARLY_KEPT: usize = 4;
const EARLY_KEPT_BY_ID: usize = 64;

/// An error, counts or a stack that came before its run was known.
#[derive(Clone, Debug, Default)]
pub struct EarlyError {
    pub run_id: Option<Name>,
    pub host: Option<Name>,
    pub time: Timestamp,
    pub details: Details,
    /// It is no error, but only counts or a stack.
    pub is_harmless: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Runs {
    pub open: OpenRuns,
    /// The latest that are not open, oldest first.
    pub past: Vec<Run>,
    pub early_errors: Vec<EarlyError>,
}

/// What an event is to the runs so far, which are given by id.
enum Match {
    Resend,
    Existing(u64),
    /// A nearer channel's start of a run that another has reported.
    TakenOver(u64),
    New,
}

impl Runs {
    /// None if the event changes no run.
    pub fn pair(&mut self, job: &Job, mut report: Report, dedup: &mut Seen) -> Option<Step> {
        if report.event.phase == Phase::Register || repeats(&report, dedup) {
            return None;
        }
        let found = match (&report.event.run_id, report.event.phase) {
            (Some(_), _) => self.find_by_id(job, &report, dedup),
            (None, Phase::Start | Phase::OnlyStart) => self.find_for_start(job, &report),
            (None, Phase::End(status)) => self.find_for_end(job, &report, status, dedup),
            (None, _) => self.newest_in_place(&report.event, |run| !run.has_end()).map_or(Match::New, existing),
        };
        let mut step = match self.reconcile(job, &mut report, found, dedup) {
            Match::Resend => return None,
            Match::Existing(id) => Step::of(job, self.take(id)?),
            Match::TakenOver(id) => {
                let mut step = Step::of(job, self.take(id)?);
                step.take_over(&report);
                step
            }
            Match::New if matches!(report.event.phase, Phase::Progress | Phase::Error) => {
                self.hold_early(report.event, report.time);
                return None;
            }
            Match::New => Step { is_new: true, ..Step::default() },
        };
        step.absorb(job, report);
        if step.is_new || step.start_found {
            self.claim_errors(job, &mut step.run);
        }
        Some(step)
    }

    /// The clock has gone back, which must not make the next end look as near to these as a resend.
    pub fn step_back(&mut self, step: Span) {
        for run in self.past.iter_mut().filter(|run| run.run_id.is_none() && run.has_start && run.has_end()) {
            run.ended = run.ended.map(|ended| ended - step);
        }
    }

    pub fn take(&mut self, id: u64) -> Option<Box<Run>> {
        self.open.take(id).or_else(|| Some(self.past.remove(self.past.iter().position(|run| run.id == id)?).into()))
    }

    /// Takes a run back after a step. `ends_only` says that no start is likely to follow an end.
    pub fn keep(&mut self, job: &Job, mut run: Box<Run>, ends_only: bool, dedup: &mut Seen) {
        if run.status == Status::Running {
            return self.open.put(run);
        }
        let now = run.ended.unwrap_or(run.started);
        if run.has_start && run.has_end() {
            run.details = None;
        }
        self.past.reserve_exact(1);
        self.past.insert(self.past.partition_point(|other| other.id < run.id), *run);

        let (mut complete, mut lost, mut startless) = (0, 0, 0);
        for index in (0..self.past.len()).rev() {
            let run = &self.past[index];
            let may_repeat = run.run_id.is_none() && now - run.ended.unwrap_or(run.started) <= RESEND;
            let (count, limit) = match run.status {
                Status::Lost => (&mut lost, KEPT_INCOMPLETE),
                _ if !run.has_start => (&mut startless, if ends_only { KEPT_COMPLETE } else { KEPT_INCOMPLETE }),
                _ => (&mut complete, if may_repeat { KEPT_INCOMPLETE } else { KEPT_COMPLETE }),
            };
            *count += 1;
            if *count > limit {
                let run = self.past.remove(index);
                if !run.has_start && run.run_id.is_some() {
                    dedup.note(ended_alone(&job.name, &run.run_id, run.attempt, run.shard_index()));
                }
            }
        }
        self.past.shrink_to(self.past.len() + 1);
    }

    /// Open runs first.
    fn newest_in_place<'a>(&'a self, event: &'a JobEvent, fits: impl Fn(&Run) -> bool) -> Option<&'a Run> {
        let mut runs = self.open_in_place(event).take(NEAR_END).chain(self.past.iter().rev());
        runs.find(|run| same_place(run, event) && fits(run))
    }

    /// Newest first.
    fn open_in_place<'a>(&'a self, event: &'a JobEvent) -> impl Iterator<Item = &'a Run> {
        self.open.in_place(event.host.as_ref(), event.shard.map(|shard| shard.index)).rev()
    }

    fn find_by_id(&self, job: &Job, report: &Report, dedup: &Seen) -> Match {
        let Report { event, time, channel, .. } = report;
        let with_id = || self.open.with_run_id(event.run_id.as_ref()).rev();
        // Thousands of hosts or shards may share one id. Each looks in its own place first, and a start little further.
        let nearby = if self.open.len() > NEAR_END && with_id().nth(NEAR_END).is_some() { NEAR_END } else { 0 };
        let further = if report.is_start() { NEAR_END } else { usize::MAX };
        let newest = |fits: &dyn Fn(&Run) -> bool| {
            let open = self.open_in_place(event).take(nearby).chain(with_id().take(further));
            let mut runs = open.chain(self.past.iter().rev());
            runs.find(|run| is_same_run(run, report) && fits(run))
        };
        let attempt = event.attempt.unwrap_or(0);
        // When the run's event of the same sort happened, if it has had one.
        let earlier = |run: &Run| match event.phase {
            Phase::End(_) if is_over(run) => run.ended,
            Phase::Start | Phase::OnlyStart if run.has_start => Some(run.started),
            _ => None,
        };
        let is_awaited = |run: &Run| {
            let too_late = report.is_start() && run.ended.is_some_and(|ended| *time - ended > RESEND_WITH_ID);
            earlier(run).is_none() && !too_late && (run.attempt == attempt || run.attempt.min(attempt) == 0)
        };
        if let Some(run) = newest(&is_awaited) {
            return existing(run);
        }
        // Ids such as process ids come round again, so an old run's id may be a new run's.
        let window = if event.at.is_some() { RESEND } else { RESEND_WITH_ID };
        let is_repeated = |run: &Run| {
            run.attempt.max(1) == attempt.max(1)
                && earlier(run).is_some_and(|then| *time - then <= window || same_fire(job, then, *time) == Some(true))
        };
        if let Some(run) = newest(&is_repeated) {
            let contradicts = event.phase == Phase::End(Status::Failure) && run.status == Status::Success;
            return if contradicts && Channel::of(run) != *channel { existing(run) } else { Match::Resend };
        }
        let long_over = report.is_start()
            && self.past.last().is_some_and(|newest| newest.started > *time)
            && dedup.contains(ended_alone(&event.job, &event.run_id, attempt, event.shard.map(|shard| shard.index)));
        if long_over { Match::Resend } else { Match::New }
    }

    fn find_for_start(&self, job: &Job, report: &Report) -> Match {
        let Report { event, time, channel, .. } = report;
        let is_near =
            |run: &Run| (*time - run.started).abs() <= RESEND && same_fire(job, run.started, *time) != Some(false);
        let is_resent = |run: &Run| {
            matches!(run.status, Status::Running | Status::Started)
                && !is_over(run)
                && run.attempt.max(1) == event.attempt.unwrap_or(1)
                && Channel::of(run) == *channel
                && is_near(run)
                && !is_left_behind(job, run, report)
        };
        if self.newest_in_place(event, is_resent).is_some() {
            return Match::Resend;
        }
        let ended_first = |run: &&Run| {
            let fits = match run.duration {
                Some(_) => is_near(run),
                None => run.ended.is_some_and(|ended| ended - *time <= Span::DAY),
            };
            !run.has_start && run.run_id.is_none() && same_place(run, event) && run.ended >= Some(*time) && fits
        };
        match self.past.iter().find(ended_first) {
            Some(run) if event.at.is_some() => existing(run),
            _ => Match::New,
        }
    }

    fn find_for_end(&self, job: &Job, report: &Report, status: Status, dedup: &mut Seen) -> Match {
        let Report { event, time, channel, .. } = report;
        let print = event.at.map(|_| event_print(report, report.stated));
        let begun = self.open_in_place(event).find(|run| run.started <= *time && !is_over(run));
        if begun.is_none() && print.is_some_and(|print| dedup.contains(print)) {
            return Match::Resend;
        }
        match begun.or_else(|| self.newest_in_place(event, |_| true)) {
            Some(run) if Channel::is_shared(run) && Channel::of(run) != *channel && !run.has_end() => Match::Resend,
            Some(run) if !is_over(run) => {
                print.map(|print| dedup.insert(print));
                existing(run)
            }
            Some(run @ Run { has_start: true, ended: Some(ended), .. })
                if (run.status == status || (run.status == Status::Running && status == Status::Success))
                    && event.attempt.is_none_or(|attempt| attempt == run.attempt.max(1))
                    && (*time - *ended).abs() <= RESEND
                    && same_fire(job, *ended, *time) != Some(false)
                    && !is_left_behind(job, run, report) =>
            {
                Match::Resend
            }
            _ => Match::New,
        }
    }

    /// Makes one run of what two channels report, such as cron's log and the wrapper.
    fn reconcile(&mut self, job: &Job, report: &mut Report, found: Match, dedup: &mut Seen) -> Match {
        let is_failure = report.event.phase == Phase::End(Status::Failure);
        let is_outranked = !report.is_start()
            && report.channel != Channel::DIRECT
            && report.event.run_id.as_ref().is_some_and(|id| dedup.contains(outranked(job, id, report.channel)));
        if is_outranked && !(is_failure && matches!(found, Match::Existing(_))) {
            return Match::Resend;
        }
        if !matches!(found, Match::New) {
            return found;
        }
        let mut outrank = |run_id: &Option<Name>, channel: Channel| {
            run_id.as_ref().map(|id| dedup.insert(outranked(job, id, channel)));
        };
        let Some(twin) = self.twin(job, report) else {
            // The nearer channel had the last run too, so this one's end is not to be taken for the outcome.
            let latest = self.open.iter().next_back().or(self.past.last());
            let has_better = |run: &Run| Channel::is_shared(run) && Channel::of(run).is_nearer_than(report.channel);
            if report.is_start() && latest.is_some_and(has_better) {
                outrank(&report.event.run_id, report.channel);
                report.event.phase = Phase::OnlyStart;
            }
            return Match::New;
        };
        let (id, theirs) = (twin.id, Channel::of(twin));
        let is_nearer = report.channel.is_nearer_than(theirs);
        if !report.is_start() {
            let is_news = is_nearer || twin.status == Status::Started || (is_failure && twin.status == Status::Success);
            return if is_news { Match::Existing(id) } else { Match::Resend };
        }
        if is_nearer {
            outrank(&twin.run_id, theirs);
            return Match::TakenOver(id);
        }
        outrank(&report.event.run_id, report.channel);
        self.open.edit(id, |run| theirs.share(run));
        self.past.iter_mut().filter(|run| run.id == id).for_each(|run| theirs.share(run));
        Match::Resend
    }

    /// The run that another channel has reported, of which this is the start or the end.
    fn twin(&self, job: &Job, report: &Report) -> Option<&Run> {
        let Report { event, time, channel, .. } = report;
        let distance = |run: &Run| {
            let (then, within) = match event.phase {
                Phase::Start | Phase::OnlyStart if run.has_start => (run.started, SAME_MOMENT),
                Phase::End(_) if run.has_end() => (run.ended?, SAME_MOMENT),
                // An end with a run id has a start of its own on the way.
                Phase::End(_) if event.run_id.is_none() && run.started <= *time + SAME_MOMENT => {
                    (run.started, Span::DAY)
                }
                _ => return None,
            };
            let is_near = (*time - then).abs() <= within && same_fire(job, then, *time) != Some(false);
            is_near.then_some((*time - then).abs())
        };
        let others = self.open.iter().rev().take(NEAR_END).chain(&self.past).filter(|run| {
            Channel::of(run) != *channel
                && run.shard == event.shard
                && run.attempt.max(1) == event.attempt.unwrap_or(1)
                && run.host.as_ref().zip(event.host.as_ref()).is_none_or(|(one, other)| is_same_machine(one, other))
        });
        others.filter_map(|run| Some((distance(run)?, run))).min_by_key(|(distance, _)| *distance).map(|(_, run)| run)
    }

    /// The open or lost run that a progress event is about.
    pub fn unended(&self, event: &JobEvent) -> Option<u64> {
        let is_unended = |run: &Run| matches!(run.status, Status::Running | Status::Lost) && !is_over(run);
        if event.run_id.is_none() {
            return self.newest_in_place(event, is_unended).map(|run| run.id);
        }
        let has_id = |run: &Run| run.run_id == event.run_id && is_unended(run);
        let is_on_its_host = |run: &&Run| event.host.is_none() || run.host.is_none() || run.host == event.host;
        let anywhere = || {
            let open = self.open.with_run_id(event.run_id.as_ref()).rev().take(NEAR_END);
            open.chain(self.past.iter().rev()).filter(is_on_its_host).find(|run| has_id(run))
        };
        self.newest_in_place(event, has_id).or_else(anywhere).map(|run| run.id)
    }

    /// Keeps what is said of a run that is not known yet.
    pub fn hold_early(&mut self, JobEvent { run_id, host, phase, details, .. }: JobEvent, time: Timestamp) {
        let (details, is_harmless) = (*details.unwrap_or_default(), phase != Phase::Error);
        let is_worth_keeping = run_id.is_some() && (details.stack.is_some() || !details.counts.is_empty());
        if is_harmless && !is_worth_keeping {
            return;
        }
        if let Some(held) = self.early_errors.iter_mut().find(|held| run_id.is_some() && held.run_id == run_id) {
            held.is_harmless &= is_harmless;
            return held.details.absorb(details);
        }
        let most = if run_id.is_some() { EARLY_KEPT_BY_ID } else { EARLY_KEPT };
        self.early_errors.push(EarlyError { run_id, host, time, details, is_harmless });
        self.early_errors.drain(..self.early_errors.len().saturating_sub(most));
        // Only the latest few are kept whole.
        if let Some(older) = self.early_errors.iter_mut().nth_back(EARLY_KEPT) {
            (older.details.message, older.details.stack) = (text::excerpt(&older.details.message), None);
        }
    }

    fn claim_errors(&mut self, job: &Job, run: &mut Run) {
        if self.early_errors.is_empty() {
            return;
        }
        let known_start = run.has_start || run.duration.is_some();
        let fire = job.cron().and_then(|cron| cron.latest_by(run.started));
        let since = if known_start { run.started } else { fire.unwrap_or(run.started - Span::HOUR) };
        let (run_id, host) = (run.run_id.clone(), run.host.clone());
        let belongs = |error: &mut EarlyError| match error.run_id {
            Some(_) => error.run_id == run_id,
            None => error.host == host && error.time >= since,
        };
        for error in self.early_errors.extract_if(.., belongs) {
            run.logged_error |= !error.is_harmless;
            let later = run.details.replace(Box::new(error.details)).unwrap_or_default();
            run.details.get_or_insert_default().absorb(*later);
        }
    }
}

/// One that is held open has had its end too.
fn is_over(run: &Run) -> bool {
    run.has_end() || (run.status == Status::Running && run.ended.is_some())
}

/// A fire time that is not the run's own has come since it was last heard of, and a gap may hide what lies between.
fn is_left_behind(job: &Job, run: &Run, report: &Report) -> bool {
    let Some(fire) = job.cron().and_then(|cron| cron.latest_by(report.time)) else { return false };
    let may_have_run_unheard =
        report.back_since >= Some(fire) && run.duration.is_some_and(|duration| report.time - fire >= duration / 2);
    run.fire != Some(fire) && run.ended.unwrap_or(run.started) < fire && (run.across_gap || may_have_run_unheard)
}

fn existing(run: &Run) -> Match {
    Match::Existing(run.id)
}

/// A scheduler and the process that it calls may name one host differently.
fn is_same_run(run: &Run, Report { event, channel, .. }: &Report) -> bool {
    run.run_id == event.run_id
        && (run.host.as_ref().zip(event.host.as_ref()).is_none_or(|(one, other)| is_same_machine(one, other))
            || !Channel::of(run).is_as_near_as(*channel))
        && (run.shard.is_none() || event.shard.is_none() || run.shard == event.shard)
}

/// Syslog gives a host's short name, and the host itself may give its full one.
fn is_same_machine(one: &str, other: &str) -> bool {
    let is_short_for =
        |short: &str, full: &str| full.split_once('.').is_some_and(|(name, _)| name.eq_ignore_ascii_case(short));
    one.eq_ignore_ascii_case(other) || is_short_for(one, other) || is_short_for(other, one)
}

/// Whether this very event has come before. An end without a run id is left to its caller: alone, each is a run.
fn repeats(report: &Report, dedup: &mut Seen) -> bool {
    let Report { event, time, .. } = report;
    match (event.phase, &event.run_id, event.at) {
        (Phase::Register, ..) | (Phase::End(_), None, _) => false,
        (_, _, Some(_)) => !dedup.insert(event_print(report, report.stated)),
        (Phase::Progress | Phase::Error, ..) | (_, None, None) => false,
        (_, Some(_), None) => {
            let half = RESEND_WITH_ID / 2;
            let period = Timestamp::from_millis(time.millis() - time.millis().rem_euclid(half.millis()));
            dedup.contains(event_print(report, period - half)) || !dedup.insert(event_print(report, period))
        }
    }
}

fn event_print(Report { event, .. }: &Report, time: Timestamp) -> u64 {
    let (sort, said) = match event.phase {
        Phase::Start | Phase::OnlyStart => (0, ""),
        Phase::End(_) => (1, ""),
        _ => (2, event.details.as_ref().map_or("", |details| details.message.as_str())),
    };
    let shard = event.shard.map_or(0, |shard| shard.index + 1);
    let numbers = u64::from(event.attempt.unwrap_or(1)) << 32 | u64::from(shard) << 2 | sort;
    let (run_id, host) = (event.run_id.as_deref().unwrap_or_default(), event.host.as_deref().unwrap_or_default());
    fingerprint(&[&event.job, run_id, host, said], [numbers, time.millis().cast_unsigned()])
}

fn ended_alone(job: &str, run_id: &Option<Name>, attempt: u32, shard: Option<u32>) -> u64 {
    fingerprint(&[job, run_id.as_deref().unwrap_or_default()], [attempt.max(1).into(), shard.unwrap_or(0).into()])
}

/// Stands for a channel's run that a nearer channel reports too.
fn outranked(job: &Job, run_id: &str, channel: Channel) -> u64 {
    fingerprint(&[&job.name, run_id], [u64::MAX, channel.number().into()])
}

fn same_place(run: &Run, event: &JobEvent) -> bool {
    run.host == event.host && run.shard_index() == event.shard.map(|shard| shard.index)
}

/// Whether two times fall to one fire time. Unknown for a job without a schedule.
fn same_fire(job: &Job, a: Timestamp, b: Timestamp) -> Option<bool> {
    match job.cron() {
        Some(cron) => Some(Around::of(cron, a).nearest(a) == Around::of(cron, b).nearest(b)),
        None => job.period().map(|period| (a - b).abs() < period / 2),
    }
}
