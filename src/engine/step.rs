//! What one event does to one run.

use super::channel::Channel;
use crate::model::{Counted, Job, JobEvent, Phase, Run, Status};
use crate::time::{Span, Timestamp};

/// An event with its times settled.
pub struct Report {
    pub event: JobEvent,
    /// When it happened: its `at`, or else its arrival.
    pub time: Timestamp,
    /// The same, even where that lies in the future. A resend repeats it.
    pub stated: Timestamp,
    pub timed_from: Timestamp,
    /// When tickwatch's latest outage ended.
    pub back_since: Option<Timestamp>,
    pub historical: bool,
    pub channel: Channel,
    pub instance: u64,
}

/// A run that has just changed, taken out from among the job's others until the detectors have seen it.
#[derive(Default)]
pub struct Step {
    pub run: Box<Run>,
    pub is_new: bool,
    /// Its start arrived after its end, or from a nearer channel.
    pub start_found: bool,
    pub ended: bool,
    /// What it counted as, if it had been closed already.
    pub before: Option<Counted>,
    /// Its duration is known only now.
    pub measured: bool,
    /// It is now known to have been alive at this time.
    pub alive: Option<Timestamp>,
    /// It ended this long before it began.
    pub backwards: Option<Span>,
    /// It has just been given up on.
    pub loss: Option<Loss>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    /// It was open for this long.
    TimedOut(Span),
    /// The instance that ran it has left, restarted or fallen silent.
    InstanceGone,
}

/// What a run adds to the figures.
pub fn counted(job: &Job, run: &Run) -> Counted {
    let at = run.fire.unwrap_or(run.started);
    let expected = run.expected && run.status != Status::Running;
    let day = run.day_offset.map_or_else(|| job.zone.day(at), |offset| (at + Span::from_secs(offset.into())).day());
    Counted { at, day, status: run.status, duration: run.duration, expected }
}

impl Report {
    pub fn is_start(&self) -> bool {
        matches!(self.event.phase, Phase::Start | Phase::OnlyStart)
    }
}

impl Step {
    pub fn of(job: &Job, run: Box<Run>) -> Self {
        let before = (run.status != Status::Running).then(|| counted(job, &run));
        Self { run, before, ..Self::default() }
    }

    pub fn was_lost(&self) -> bool {
        self.ended && self.before.is_some_and(|before| before.status == Status::Lost)
    }

    /// The run is open again, until the nearer channel says how it ended.
    pub fn take_over(&mut self, report: &Report) {
        let run = &mut self.run;
        report.channel.share(run);
        (run.run_id, run.instance) = (report.event.run_id.clone(), report.instance);
        if report.event.phase == Phase::Start {
            (run.status, run.ended, run.duration) = (Status::Running, None, None);
        }
    }

    pub fn absorb(&mut self, job: &Job, report: Report) {
        let Report { event, time, timed_from, historical, channel, instance, .. } = report;
        let run = &mut self.run;
        let is_stated = event.at.is_some();
        run.run_id = run.run_id.take().or(event.run_id);
        run.host = run.host.take().or(event.host);
        run.shard = run.shard.or(event.shard);
        run.attempt = run.attempt.max(event.attempt.unwrap_or(0));
        run.manual |= event.manual;
        if self.is_new {
            (run.timed_from, run.historical) = (timed_from, historical);
            (run.channel, run.instance) = (channel.number(), instance);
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
                (run.started, run.has_start, run.start_stated) = (time, true, is_stated);
                if self.is_new && !job.rules.reports_end.unwrap_or(event.phase == Phase::Start) {
                    run.status = Status::Started;
                }
            }
            Phase::End(status) => {
                (self.ended, self.alive) = (true, Some(time));
                (run.status, run.ended, run.duration) = (status, Some(time), event.duration);
                if self.is_new {
                    run.started = time - event.duration.unwrap_or_default();
                }
            }
            Phase::Progress | Phase::Error | Phase::Register => {
                run.logged_error |= event.phase == Phase::Error;
                self.alive = (!run.has_end()).then_some(time);
                return;
            }
        }
        if let (Some(ended), true) = (run.ended, run.has_start) {
            let elapsed = ended - run.started;
            // One of the two times may have been cut to whole seconds.
            if is_stated && run.start_stated && elapsed + Span::SECOND <= Span::ZERO {
                self.backwards = Some(elapsed);
            } else {
                run.started = run.started.min(ended);
            }
            if elapsed >= Span::ZERO {
                run.duration = run.duration.or(Some(elapsed));
            }
        }
        self.measured = !had_duration && run.duration.is_some();
    }
}
