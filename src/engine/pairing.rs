//! Pairs starts with ends, whatever their order and however often they arrive.

use serde::{Deserialize, Serialize};

use super::seen::{Seen, fingerprint};
use crate::model::{Details, Job, JobEvent, Name, Phase, Run, Status};
use crate::time::{Span, Timestamp};

/// Within this, an event without a run id repeats the one before.
const RESEND: Span = Span::MINUTE;
/// The same for an event with a run id and no time of its own.
const RESEND_WITH_ID: Span = Span::from_mins(10);
/// How many runs of each sort are kept for late events to find.
const KEPT_COMPLETE: usize = 2;
const KEPT_INCOMPLETE: usize = 32;

/// An event with its times settled.
pub struct Report {
    pub event: JobEvent,
    /// When it happened: its `at`, or else its arrival.
    pub time: Timestamp,
    pub timed_from: Timestamp,
    pub historical: bool,
}

/// A run that an event changed, taken out of [`Runs`] until the detectors have seen it.
#[derive(Default)]
pub struct Step {
    pub run: Run,
    pub is_new: bool,
    /// Its start arrived after its end.
    pub start_found: bool,
    pub ended: bool,
    pub was_lost: bool,
    /// Its duration is known only now.
    pub measured: bool,
    /// It is now known to have been alive at this time.
    pub alive: Option<Timestamp>,
    /// It ended this long before it began.
    pub backwards: Option<Span>,
}

/// An error that was logged before its run was known.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct EarlyError {
    run_id: Option<Name>,
    host: Option<Name>,
    time: Timestamp,
    details: Details,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Runs {
    pub open: Vec<Run>,
    /// The latest that are not open, oldest first.
    pub past: Vec<Run>,
    early_errors: Vec<EarlyError>,
}

#[derive(Clone, Copy)]
enum Place {
    Open(usize),
    Past(usize),
}

enum Match {
    Resend,
    Existing(Place),
    New,
}

impl Runs {
    /// None if the event changes no run.
    pub fn pair(&mut self, job: &Job, report: Report, seen: &mut Seen) -> Option<Step> {
        if repeats(&report, seen) {
            return None;
        }
        let found = match (&report.event.run_id, report.event.phase) {
            (_, Phase::Register) => return None,
            (Some(_), _) => self.find_by_id(job, &report, seen),
            (None, Phase::Start | Phase::OnlyStart) => self.find_for_start(job, &report),
            (None, Phase::End(status)) => self.find_for_end(job, &report, status, seen),
            (None, _) => {
                self.newest(|run| !run.has_end() && same_place(run, &report.event)).map_or(Match::New, Match::Existing)
            }
        };
        let mut step = match found {
            Match::Resend => return None,
            Match::Existing(Place::Open(index)) => Step { run: self.open.remove(index), ..Step::default() },
            Match::Existing(Place::Past(index)) => Step { run: self.past.remove(index), ..Step::default() },
            Match::New if matches!(report.event.phase, Phase::Progress | Phase::Error) => {
                self.hold_error(report);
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

    /// Takes a run back after a step. `ends_only` says that no start is likely to follow an end.
    pub fn keep(&mut self, job: &Job, mut run: Run, ends_only: bool, seen: &mut Seen) {
        let now = run.ended.unwrap_or(run.started);
        let runs = if run.status == Status::Running { &mut self.open } else { &mut self.past };
        if run.has_start && run.has_end() {
            run.details = None;
        }
        runs.reserve_exact(1);
        runs.insert(runs.partition_point(|other| other.id < run.id), run);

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
                    seen.insert(ended_alone(&job.name, &run.run_id, run.attempt, run.shard_index()));
                }
            }
        }
        self.past.shrink_to(self.past.len() + 1);
        self.open.shrink_to(self.open.len() * 2 + 1);
    }

    fn at(&self, place: Place) -> &Run {
        match place {
            Place::Open(index) => &self.open[index],
            Place::Past(index) => &self.past[index],
        }
    }

    fn newest(&self, fits: impl Fn(&Run) -> bool) -> Option<Place> {
        self.open
            .iter()
            .rposition(&fits)
            .map(Place::Open)
            .or_else(|| self.past.iter().rposition(&fits).map(Place::Past))
    }

    fn find_by_id(&self, job: &Job, report: &Report, seen: &Seen) -> Match {
        let Report { event, time, .. } = report;
        let same_run = |run: &Run| {
            run.run_id == event.run_id
                && (run.host.is_none() || event.host.is_none() || run.host == event.host)
                && (run.shard.is_none() || event.shard.is_none() || run.shard == event.shard)
        };
        let attempt = event.attempt.unwrap_or(0);
        let is_start = matches!(event.phase, Phase::Start | Phase::OnlyStart);
        // When the run's event of the same sort happened, if it has had one.
        let earlier = |run: &Run| match event.phase {
            Phase::End(_) => run.ended.filter(|_| run.has_end()),
            _ => Some(run.started).filter(|_| is_start && run.has_start),
        };
        let awaited = |run: &Run| {
            let too_late = is_start && run.ended.is_some_and(|ended| *time - ended > RESEND_WITH_ID);
            same_run(run)
                && earlier(run).is_none()
                && !too_late
                && (run.attempt == attempt || run.attempt.min(attempt) == 0)
        };
        if let Some(place) = self.newest(awaited) {
            return Match::Existing(place);
        }
        // Ids such as process ids come round again, so an old run's id may be a new run's.
        let window = if event.at.is_some() { RESEND } else { RESEND_WITH_ID };
        let repeated = |run: &Run| {
            same_run(run)
                && run.attempt.max(1) == attempt.max(1)
                && earlier(run).is_some_and(|then| *time - then <= window || same_fire(job, then, *time) == Some(true))
        };
        let long_over = is_start
            && self.past.last().is_some_and(|newest| newest.started > *time)
            && seen.contains(ended_alone(&event.job, &event.run_id, attempt, event.shard.map(|shard| shard.index)));
        if long_over || self.newest(repeated).is_some() { Match::Resend } else { Match::New }
    }

    fn find_for_start(&self, job: &Job, report: &Report) -> Match {
        let Report { event, time, .. } = report;
        let resent = |run: &Run| {
            matches!(run.status, Status::Running | Status::Started)
                && same_place(run, event)
                && run.attempt.max(1) == event.attempt.unwrap_or(1)
                && (*time - run.started).abs() <= RESEND
                && same_fire(job, run.started, *time) != Some(false)
        };
        if self.newest(resent).is_some() {
            return Match::Resend;
        }
        let ended_first = |run: &Run| {
            let fits = match run.duration {
                Some(_) => (*time - run.started).abs() <= RESEND && same_fire(job, run.started, *time) != Some(false),
                None => run.ended.is_some_and(|ended| ended - *time <= Span::DAY),
            };
            !run.has_start && run.run_id.is_none() && same_place(run, event) && run.ended >= Some(*time) && fits
        };
        let first_after = self.past.iter().position(ended_first).filter(|_| event.at.is_some());
        first_after.map_or(Match::New, |index| Match::Existing(Place::Past(index)))
    }

    fn find_for_end(&self, job: &Job, report: &Report, status: Status, seen: &mut Seen) -> Match {
        let Report { event, time, .. } = report;
        let here = |run: &Run| same_place(run, event);
        let print = event.at.map(|_| event_print(report, *time));
        let begun = self.open.iter().rposition(|run| here(run) && run.started <= *time);
        if begun.is_none() && print.is_some_and(|print| seen.contains(print)) {
            return Match::Resend;
        }
        let latest = self.newest(here);
        match begun.map(Place::Open).or(latest).map(|place| (place, self.at(place))) {
            Some((place, run)) if !run.has_end() => {
                print.map(|print| seen.insert(print));
                Match::Existing(place)
            }
            Some((_, run @ Run { has_start: true, ended: Some(ended), .. }))
                if run.status == status
                    && event.attempt.is_none_or(|attempt| attempt == run.attempt.max(1))
                    && (*time - *ended).abs() <= RESEND
                    && same_fire(job, *ended, *time) != Some(false) =>
            {
                Match::Resend
            }
            _ => Match::New,
        }
    }

    fn hold_error(&mut self, Report { event, time, .. }: Report) {
        if event.phase == Phase::Error {
            let details = *event.details.unwrap_or_default();
            self.early_errors.push(EarlyError { run_id: event.run_id, host: event.host, time, details });
            self.early_errors.drain(..self.early_errors.len().saturating_sub(4));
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
            run.logged_error = true;
            let later = run.details.replace(Box::new(error.details)).unwrap_or_default();
            run.details.get_or_insert_default().absorb(*later);
        }
    }
}

impl Step {
    fn absorb(&mut self, job: &Job, Report { event, time, timed_from, historical }: Report) {
        let run = &mut self.run;
        let stated = event.at.is_some();
        run.run_id = run.run_id.take().or(event.run_id);
        run.host = run.host.take().or(event.host);
        run.shard = run.shard.or(event.shard);
        run.attempt = run.attempt.max(event.attempt.unwrap_or(0));
        run.manual |= event.manual;
        if self.is_new {
            (run.timed_from, run.historical) = (timed_from, historical);
        }
        if let Some(details) = event.details {
            match &mut run.details {
                Some(held) => held.absorb(*details),
                None => run.details = Some(details),
            }
        }
        let had_duration = run.duration.is_some();
        match event.phase {
            Phase::Start | Phase::OnlyStart => {
                self.start_found = !self.is_new;
                (run.started, run.has_start, run.start_stated) = (time, true, stated);
                if self.is_new && !job.rules.reports_end.unwrap_or(event.phase == Phase::Start) {
                    run.status = Status::Started;
                }
            }
            Phase::End(status) => {
                (self.ended, self.was_lost, self.alive) = (true, run.status == Status::Lost, Some(time));
                (run.status, run.ended, run.duration) = (status, Some(time), event.duration);
                if self.is_new {
                    run.started = time - event.duration.unwrap_or_default();
                }
            }
            Phase::Progress | Phase::Error | Phase::Register => {
                run.logged_error |= event.phase == Phase::Error;
                self.alive = Some(time).filter(|_| !run.has_end());
                return;
            }
        }
        if let Some(ended) = run.ended.filter(|_| run.has_start) {
            let elapsed = ended - run.started;
            // One of the two times may have been cut to whole seconds.
            self.backwards =
                Some(elapsed).filter(|_| stated && run.start_stated && elapsed + Span::SECOND <= Span::ZERO);
            run.duration = run.duration.or(Some(elapsed).filter(|elapsed| *elapsed >= Span::ZERO));
            run.started = run.started.min(if self.backwards.is_some() { Timestamp::MAX } else { ended });
        }
        self.measured = !had_duration && run.duration.is_some();
    }
}

/// Whether this very event has come before. An end without a run id is left to its caller: alone, each is a run.
fn repeats(report: &Report, seen: &mut Seen) -> bool {
    let Report { event, time, .. } = report;
    match (event.phase, &event.run_id, event.at) {
        (Phase::Register, ..) | (Phase::End(_), None, _) => false,
        (_, _, Some(_)) => !seen.insert(event_print(report, *time)),
        (Phase::Progress | Phase::Error, ..) | (_, None, None) => false,
        (_, Some(_), None) => {
            let half = RESEND_WITH_ID / 2;
            let period = Timestamp::from_millis(time.millis() - time.millis().rem_euclid(half.millis()));
            seen.contains(event_print(report, period - half)) || !seen.insert(event_print(report, period))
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

fn same_place(run: &Run, event: &JobEvent) -> bool {
    run.host == event.host && run.shard_index() == event.shard.map(|shard| shard.index)
}

/// Whether two times fall to one fire time. Unknown for a job without a schedule.
fn same_fire(job: &Job, a: Timestamp, b: Timestamp) -> Option<bool> {
    match job.cron() {
        Some(cron) => {
            Some(super::ledger::Around::of(cron, a).nearest(a) == super::ledger::Around::of(cron, b).nearest(b))
        }
        None => job.period().map(|period| (a - b).abs() < period / 2),
    }
}
