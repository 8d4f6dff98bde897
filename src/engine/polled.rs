//! A job that both a polled source and its own process report has one run each time.
//!
//! A scheduler's row knows of triggers, retries and dispatches, so the process only adds to it. A poll of the process
//! itself sees less than the process does, so it gives way.

use super::channel::Channel;
use super::job::JobState;
use super::keys::JobKey;
use super::open_runs::NEAR_END;
use super::parts::Engine;
use crate::model::{Details, JobEvent, Kind, Name, Origin, Phase, Run, Stated, Status};
use crate::time::Span;

/// Leaves only what a row does not have: logged errors, counts and the stack. False if that is nothing.
pub fn reduce_to_note(event: &mut JobEvent) -> bool {
    let details = *event.details.take().unwrap_or_default();
    let (phase, message) =
        if event.phase == Phase::Error { (Phase::Error, details.message) } else { (Phase::Progress, String::new()) };
    let details = Details { message, counts: details.counts, stack: details.stack, ..Details::default() };
    let is_news = phase == Phase::Error || details != Details::default();
    *event = JobEvent {
        at: event.at,
        run_id: event.run_id.take(),
        details: Some(details.into()),
        reporter: event.reporter.take(),
        sender: event.sender,
        ..JobEvent::new(event.job.clone(), phase)
    };
    is_news
}

impl Engine {
    /// The job `SOURCE.NAME` of a scheduler's database, for what an application says of a run of `NAME`.
    pub(super) fn row_of(&self, event: &JobEvent, origin: &Origin) -> Option<JobKey> {
        let is_from_a_process = origin.source().is_none() && event.reporter.is_some() && event.run_id.is_some();
        if !is_from_a_process || !event.job.ends_with(|last: char| last.is_ascii_digit()) {
            return None;
        }
        self.fleet.instances.schedulers().find_map(|source| {
            let job = self.job(&Name::from_iter([source.as_str(), ".", &event.job]))?;
            (job.application() == Some(source)).then_some(job.key)
        })
    }

    /// Forgets the job that an application's events made before the source listed it. The rows have its runs.
    pub(super) fn drop_forerunner(&mut self, source: &str, listed: &str) {
        let plain = listed.strip_prefix(source).and_then(|rest| rest.strip_prefix('.'));
        let Some(job) = plain.and_then(|plain| self.job(plain)) else { return };
        let is_a_row = |run: &Run| Channel::of(run).is_application() && run.run_id.is_some();
        if !job.declared.by_anyone() && job.runs.open.iter().chain(&job.runs.past).any(is_a_row) {
            self.remove_job(job.key);
        }
    }

    /// Whether every replica that is polled for the job reports it by itself too, as far as their numbers show.
    pub(super) fn reports_itself(&self, job: &JobState) -> bool {
        let (Some(application), instances) = (job.application(), &self.fleet.instances) else { return false };
        let own = instances.beating(application).filter(|it| it.jobs.contains_key(&job.job.name)).count();
        let is_up = |source: &&Name| self.alerts.get(Kind::SourceDown, source, None).is_none();
        own > 0 && own >= instances.live(application).filter_map(|it| it.source.as_ref()).filter(is_up).count()
    }

    /// Whether a poll of an application tells of a run that the application reports by itself.
    pub(super) fn is_second_hand(&self, event: &JobEvent, origin: &Origin) -> bool {
        let (Some(source), Some(reporter)) = (origin.source(), &event.reporter) else { return false };
        let Some(job) = self.job(&self.fleet.jobs.name_within(&reporter.application, &event.job)) else { return false };
        let is_polled = self.fleet.instances.polled_by(source).next().is_some();
        let is_its_own = |run: &Run| event.run_id.is_some() && run.run_id == event.run_id;
        // A run that the poll began must get its end from there.
        if !is_polled || job.runs.open.iter().rev().take(NEAR_END).any(is_its_own) {
            return false;
        }
        let Some(Stated::Instant(at)) = event.at else { return false };
        let is_same = |run: &Run| {
            let is_near = (at - event.duration.unwrap_or_default() - run.started).abs() <= Span::SECOND;
            is_near && Channel::of(run).is_application() && run.status != Status::Locked
        };
        self.reports_itself(job) || job.runs.open.iter().rev().take(NEAR_END).chain(&job.runs.past).any(is_same)
    }
}
