//! Takes events in: finds each one's job and time, and pairs it with its run.

use super::channel::Channel;
use super::dedup::Seen;
use super::detect::clock_skew::{Reading, read_clock};
use super::instances::instance_print;
use super::keys::JobKey;
use super::parts::Engine;
use super::polled::reduce_to_note;
use super::room::Dropped;
use super::stacks::is_only_a_stack;
use super::step::Report;
use crate::model::{Event, JobEvent, Name, Origin, Phase, Sender, Stated, Status, limits};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

/// Bounds the search for a run's end in a delivery that is dated in the future.
const LOOKED_AHEAD: usize = 64;

/// How one event arrived.
#[derive(Clone, Copy)]
struct Arrival<'a> {
    origin: &'a Origin,
    /// What came after it in the same delivery.
    rest: &'a [Event],
    now: Timestamp,
}

impl Arrival<'_> {
    /// The event's own time, and what it says of the sender's clock.
    fn read(&self, at: Option<Stated>, sent_at: Option<Stated>, zone: &Zone) -> (Timestamp, Option<Reading>) {
        let (at, sent_at) = (at.map(|at| at.resolve(zone, self.now)), sent_at.map(|sent| sent.resolve(zone, self.now)));
        let reading = match (self.origin, sent_at, at) {
            (Origin::History(_), ..) => None,
            (Origin::Single | Origin::Batch, Some(sent_at), _) => Some(Reading::Stated(sent_at - self.now)),
            (Origin::Single, _, Some(at)) => Some(Reading::Prompt(at - self.now)),
            (_, _, Some(at)) => Some(Reading::Delayed { offset: at - self.now, is_newest: self.rest.is_empty() }),
            (_, _, None) => None,
        };
        (at.unwrap_or(self.now), reading)
    }

    /// When an event that is dated in the future happened. Those of one sender and delivery keep their distances.
    fn redated(&self, event: &JobEvent, stated: Timestamp, zone: &Zone) -> Timestamp {
        let later = self.rest.iter().take(LOOKED_AHEAD).filter_map(|other| match other {
            Event::Job(other) if other.job == event.job && other.host == event.host => other.at,
            _ => None,
        });
        let senders_now = later.chain(event.sent_at).map(|time| time.resolve(zone, self.now)).fold(stated, Ord::max);
        self.now - (senders_now - stated)
    }

    /// By our clock: a request is timed from its arrival, a log line from what it says.
    fn timed(&self, time: Timestamp) -> Timestamp {
        if self.origin.source().is_some() { time.min(self.now) } else { self.now }
    }
}

impl Engine {
    pub(super) fn take_in(&mut self, origin: &Origin, mut events: Vec<Event>, now: Timestamp) {
        // A batch that was gathered out of order is simplest to judge in order.
        let instant = |event: &Event| event.at().map(|(Stated::Instant(time) | Stated::Local(time))| time);
        let is_comparable = |event: &Event| matches!(event.at(), Some(Stated::Instant(_)));
        if *origin == Origin::Batch && !events.is_sorted_by_key(instant) && events.iter().all(is_comparable) {
            events.sort_by_cached_key(instant);
        }
        self.alerts.quiet = matches!(origin, Origin::History(_));
        let mut events = events.into_iter();
        while let Some(event) = events.next() {
            let arrival = Arrival { origin, rest: events.as_slice(), now };
            match event {
                Event::Job(event) => self.take_job_event(event, arrival),
                Event::Pool(sample) => {
                    let (time, reading) = arrival.read(sample.at, sample.sent_at, &self.fleet.plan.zone);
                    self.hear(sample.host.as_ref(), Some(&sample.pool), sample.sender, arrival.timed(time));
                    if let Some(reading) = reading.filter(|_| !sample.sender.is_guest) {
                        read_clock(&mut self.fleet, sample.host.as_ref(), None, reading, &mut self.alerts);
                    }
                    self.take_sample(sample, time.min(now), arrival.timed(time));
                }
            }
        }
        self.alerts.quiet = false;
    }

    fn name_of(&self, event: &JobEvent) -> Name {
        match &event.reporter {
            Some(reporter) => self.fleet.jobs.name_within(&reporter.application, &event.job),
            None => event.job.clone(),
        }
    }

    /// Finds or makes the event's job, and takes what the event says of its settings.
    fn job_of(&mut self, event: &mut JobEvent, arrival: Arrival) -> Option<JobKey> {
        event.job = self.name_of(event);
        let key = match self.fleet.jobs.meant(&event.job) {
            Some(key) => key,
            None if arrival.origin.source().is_some() && self.turns_away(&event.job) => return None,
            None => self.find_or_add(&event.job)?,
        };
        let job = self.fleet.jobs.edit(key)?;
        job.heard = arrival.now;
        // It stays on its last host until it names another.
        let is_guest = if event.host.is_some() { event.sender.is_guest } else { job.sender.is_guest };
        job.sender = Sender { is_guest, ..event.sender };
        if job.source.as_ref() != arrival.origin.source() {
            job.source = arrival.origin.source().cloned();
        }
        if job.declared.retired.is_none() && event.registration.is_none() {
            return Some(key);
        }
        let time = arrival.read(event.at, None, &job.job.zone).0.min(arrival.now);
        if let Some(retired) = job.declared.retired {
            // Something still runs it, so it is watched again. What was on its way when it retired does not count.
            let began = time - event.duration.unwrap_or_default();
            let may_end_a_run = !matches!(event.phase, Phase::Start | Phase::OnlyStart) && !job.runs.open.is_empty();
            if began <= retired || may_end_a_run {
                return Some(key);
            }
            self.declare(key, |declared| declared.retired = None);
        }
        let declared = &mut self.fleet.jobs.edit(key)?.declared;
        if event.registration.take().is_some_and(|said| declared.report(time, said)) {
            self.declare(key, |_| {});
        }
        Some(key)
    }

    fn take_job_event(&mut self, mut event: JobEvent, arrival: Arrival) {
        let key = match self.row_of(&event, arrival.origin) {
            Some(key) if reduce_to_note(&mut event) => Some(key),
            Some(_) => None,
            None if self.is_second_hand(&event, arrival.origin) => None,
            None if is_only_a_stack(&event) => self.fleet.jobs.meant(&self.name_of(&event)),
            None => self.job_of(&mut event, arrival),
        };
        let Some(key) = key else { return };
        self.take_stack(key, &event);
        if is_only_a_stack(&event) {
            return;
        }
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        let (stated, reading) = arrival.read(event.at, event.sent_at, &job.job.zone);
        let is_believed = stated <= arrival.now || stated - arrival.now <= job.believed_ahead();
        let time = if is_believed { stated } else { arrival.redated(&event, stated, &job.job.zone) };
        let (host, timed, is_register) = (event.host.clone(), arrival.timed(time), event.phase == Phase::Register);
        let (reporter, sender, name) =
            (event.reporter.as_deref(), event.sender, host.as_ref().map(|_| job.job.name.clone()));
        let (channel, instance) = (Channel::new(arrival.origin, reporter), instance_print(reporter));
        let (outage, historical) = (self.fleet.outages.latest_own().cloned(), self.alerts.quiet);
        let back_since = outage.as_ref().map(|outage| outage.until);
        let report = Report { event, time, stated, timed_from: timed, back_since, historical, channel, instance };
        self.open_text -= job.runs.open.text_bytes();
        let step = job.runs.pair(&job.job, report, &mut Seen { shared: &mut self.dedup, own: &mut job.prints });
        self.open_text += job.runs.open.text_bytes();

        self.hear(host.as_ref(), name.as_ref(), sender, timed);
        let reading = match &step {
            Some(step) => step.backwards.map(Reading::Backwards).or(reading),
            None if is_register => reading,
            // A resend carries the times of its first sending.
            None => None,
        };
        if let Some(reading) = reading.filter(|_| !sender.is_guest) {
            read_clock(&mut self.fleet, host.as_ref(), Some(key), reading, &mut self.alerts);
        }
        if let Some(mut step) = step {
            // An outage is known before the start that waited through it, or that a step back has dated into it.
            if let Some((outage, job)) = outage.zip(self.fleet.jobs.get(key))
                && arrival.now < outage.until
                && step.run.status == Status::Running
            {
                step.run.across_gap |= outage.may_hold_end(job, &step.run);
            }
            let host = step.run.host.clone();
            self.judge_step(key, step, timed);
            self.limit_open_runs(key);
            self.arm_for(key, host.as_ref());
        }
    }

    fn limit_open_runs(&mut self, key: JobKey) {
        let Some(job) =
            self.fleet.jobs.get(key).filter(|job| job.runs.open.len() > limits::OPEN_RUNS + job.job.hosts().len())
        else {
            return;
        };
        let (name, now) = (&job.job.name, self.alerts.now);
        self.runaways.retain(|(other, at)| other != name && now - *at < Span::MINUTE);
        self.runaways.push((name.clone(), now));
        self.room.count(Dropped::OpenRunLimit, 1);
        let oldest = job.runs.open.iter().next().map(|run| run.id);
        oldest.into_iter().for_each(|id| self.time_out(key, id));
    }
}
