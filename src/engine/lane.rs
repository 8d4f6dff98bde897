//! The fire times that one party owes: a host of `hosts`, or else the job as a whole.

use std::collections::VecDeque;

use super::open_runs::OpenRuns;
use super::timers::Armed;
use crate::model::{Job, MissKind, Name, Run, Shard, Status};
use crate::schedule::Cron;
use crate::time::{Span, Timestamp};

/// How early a run may start, at most.
pub const EARLY: Span = Span::from_secs(30);
/// Bounds the fire times of a fast job whose deadlines wait for a long backlog.
const FIRE_TIMES_HELD: usize = 8192;
/// Past this many runs of one fire time, beside one for each shard, more add nothing to what is known of it.
const REPLICAS_HELD: usize = 64;
const UNMET_HELD: usize = 32;

/// The fire times on either side of an instant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Around {
    pub latest: Option<Timestamp>,
    pub next: Option<Timestamp>,
}

impl Around {
    pub fn of(cron: &Cron, time: Timestamp) -> Self {
        Self { latest: cron.latest_by(time), next: cron.next_after(time) }
    }

    pub fn holds(&self, time: Timestamp) -> bool {
        self.latest <= Some(time) && self.next.is_some_and(|next| time < next)
    }

    /// The latest fire time, or the next if `time` is just before it.
    pub fn nearest(&self, time: Timestamp) -> Option<Timestamp> {
        let allowance = |next: Timestamp| self.latest.map_or(EARLY, |latest| EARLY.min((next - latest) / 2));
        self.next.filter(|next| *next - time <= allowance(*next)).or(self.latest)
    }
}

/// A run, as far as its fire time cares.
#[derive(Clone, Debug, Default)]
pub struct Member {
    pub run: u64,
    pub host: Option<Name>,
    pub shard: Option<Shard>,
    pub attempt: u32,
    pub manual: bool,
    pub status: Status,
    pub started: Timestamp,
    pub duration: Option<Span>,
    /// A lone end with no run id, which cannot be told from a resend.
    pub anonymous: bool,
}

/// A fire time with the runs that have come for it: replicas, attempts and shards. `locked` ones are left out.
#[derive(Clone, Debug, Default)]
pub struct FireTime {
    pub at: Timestamp,
    /// In order of arrival.
    pub runs: Vec<Member>,
    /// It was owed, and neither a run nor a miss has counted that yet.
    pub uncounted: bool,
}

impl FireTime {
    pub fn has(&self, run: u64) -> bool {
        self.runs.binary_search_by_key(&run, |member| member.run).is_ok()
    }

    pub fn is_running(&self) -> bool {
        self.runs.iter().rev().any(|run| run.status == Status::Running)
    }
}

/// Fire times missed in a row.
#[derive(Clone, Copy, Debug, Default)]
pub struct Misses {
    pub first: Timestamp,
    pub latest: Timestamp,
    pub count: u32,
}

/// What the fire times that outages have touched add up to, since the last run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Doubt {
    /// How far its runs reached. Once they reach further, this no longer holds.
    pub served: Option<Timestamp>,
    /// Against all of their reports having been lost, to one.
    pub odds: f32,
}

/// Fire times in a row that were judged without a run. A spool may yet bring one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unmet {
    pub first: Timestamp,
    pub last: Timestamp,
    pub unobserved: bool,
    /// The time between them, if it is always the same. It finds them again after the schedule has been edited.
    pub pace: Option<Span>,
}

impl Unmet {
    /// The latest of them that is known to be no later than `time`.
    fn latest_by(&self, time: Timestamp) -> Timestamp {
        match self.pace {
            Some(pace) => self.first + pace * ((time.min(self.last) - self.first).millis() / pace.millis().max(1)),
            None => self.first,
        }
    }

    fn keeps_pace(&self, pace: Span) -> bool {
        self.first == self.last || self.pace == Some(pace)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Lane {
    pub host: Option<Name>,
    /// False for the job as a whole where it lists its hosts, and while nothing is owed at all.
    pub is_owed: bool,
    /// Fire times up to this one have been judged.
    pub judged: Timestamp,
    /// What an interval counts from, leaving open runs aside.
    pub anchor: Timestamp,
    /// The latest that a closed run has reached, `locked` ones aside. The job's own lane takes in all its hosts.
    pub reached: Option<Timestamp>,
    pub last_locked: Option<Timestamp>,
    pub misses: Option<Misses>,
    pub doubt: Option<Doubt>,
    /// In order of time.
    pub fire_times: VecDeque<FireTime>,
    /// Those up to this one have passed their deadline.
    pub settled: Timestamp,
    /// From start to end, the closed runs that outlasted a fire time not yet judged.
    pub overruns: Vec<(Timestamp, Timestamp)>,
    pub unmet: Vec<Unmet>,
    /// The first cron time after `judged`.
    pub next: Option<Timestamp>,
    /// No fire time before this lacks a run.
    pub solid: Option<Timestamp>,
    pub armed: Armed,
}

/// The later of a run's start and its fire time: it answers for every fire time up to this.
pub fn reach(run: &Run) -> Timestamp {
    run.fire.map_or(run.started, |fire| fire.max(run.started))
}

impl Lane {
    pub fn new(host: Option<Name>, now: Timestamp) -> Self {
        let judged = now - Span::MILLISECOND;
        Self { host, judged, anchor: now, settled: judged, ..Self::default() }
    }

    /// The oldest fire time that has not been judged.
    pub fn due(&self, job: &Job, open: &OpenRuns) -> Option<Timestamp> {
        if !self.is_owed {
            return None;
        }
        let Some(period) = job.period() else { return self.next };
        let running = open.latest_in(self.host.as_ref()).filter(|run| run.fire.is_some()).map(|run| run.started).max();
        if job.counts_from_end() && running.is_some() {
            return None;
        }
        Some(self.anchor.max(self.judged).max(running.unwrap_or(Timestamp::MIN)) + period)
    }

    /// `due` and those after it.
    pub fn pending<'a>(&self, job: &'a Job, open: &OpenRuns) -> impl Iterator<Item = Timestamp> + use<'a> {
        std::iter::successors(self.due(job, open), |fire| job.fire_after(*fire))
    }

    /// How far its runs reach, with an open one that is `in_hand`. Where hosts have found the lock taken, a start proves nothing until it ends.
    pub fn served(&self, open: &OpenRuns, in_hand: Option<Timestamp>) -> Option<Timestamp> {
        if self.misses.is_some_and(|misses| self.last_locked >= Some(misses.first)) {
            return self.reached;
        }
        open.latest_in(self.host.as_ref()).map(reach).max().max(in_hand).max(self.reached)
    }

    pub fn judge_through(&mut self, job: &Job, time: Timestamp) {
        self.judged = self.judged.max(time);
        self.next = job.cron().and_then(|cron| cron.next_after(self.judged));
    }

    fn index(&self, fire: Timestamp) -> Result<usize, usize> {
        self.fire_times.binary_search_by_key(&fire, |each| each.at)
    }

    pub fn fire_time(&self, fire: Timestamp) -> Option<&FireTime> {
        self.index(fire).ok().map(|index| &self.fire_times[index])
    }

    pub fn fire_time_mut(&mut self, fire: Timestamp) -> Option<&mut FireTime> {
        self.index(fire).ok().map(|index| &mut self.fire_times[index])
    }

    pub fn is_met(&self, fire: Timestamp) -> bool {
        self.fire_time(fire).is_some_and(|found| !found.runs.is_empty())
    }

    /// Those from one time to another that a run has met.
    pub fn met(&self, from: Timestamp, through: Timestamp) -> impl Iterator<Item = Timestamp> {
        let later = self.fire_times.range(self.index(from).unwrap_or_else(|index| index)..);
        later.take_while(move |each| each.at <= through).filter(|each| !each.runs.is_empty()).map(|each| each.at)
    }

    /// The start of a run that was going at `fire`.
    pub fn overrun_at(&self, fire: Timestamp, open: &OpenRuns) -> Option<Timestamp> {
        let running = open.latest_in(self.host.as_ref()).filter(|run| reach(run) < fire).map(|run| run.started);
        let closed = self.overruns.iter().filter(|(from, until)| *from < fire && fire <= *until).map(|span| span.0);
        running.chain(closed).max()
    }

    /// Enters the run under its fire time. True if that was not known before.
    pub fn enter(&mut self, run: &Run) -> bool {
        let Some(at) = run.fire else { return false };
        let found = self.index(at);
        let index = found.unwrap_or_else(|index| {
            if self.fire_times.len() == self.fire_times.capacity() {
                self.fire_times.reserve_exact(1 + self.fire_times.len() / 2);
            }
            self.fire_times.insert(index, FireTime { at, ..FireTime::default() });
            index
        });
        let members = &mut self.fire_times[index].runs;
        let Run { id, shard, attempt, manual, status, started, duration, .. } = *run;
        let anonymous = !run.has_start && run.run_id.is_none();
        let member =
            || Member { run: id, host: run.host.clone(), shard, attempt, manual, status, started, duration, anonymous };
        let room = REPLICAS_HELD + shard.map_or(0, |shard| 2 * shard.total as usize);
        // Those that fill the room may all turn out locked, and the one that did the work must not be left outside.
        let is_first_to_end =
            |members: &[Member]| status.worked() && members.iter().all(|it| it.status == Status::Running);
        let room = room + usize::from(members.len() == room && is_first_to_end(members));
        match members.binary_search_by_key(&id, |member| member.run) {
            Ok(index) if status == Status::Locked => drop(members.remove(index)),
            Ok(index) => members[index] = member(),
            Err(index) if status != Status::Locked && members.len() < room => {
                members.reserve_exact(usize::from(members.is_empty()));
                members.insert(index, member());
            }
            Err(_) => {}
        }
        found.is_err()
    }

    pub fn note_reach(&mut self, run: &Run) {
        let latest = if run.status == Status::Locked { &mut self.last_locked } else { &mut self.reached };
        *latest = Some(reach(run)).max(*latest);
    }

    /// Moves the lane on for a run that is over. `outlasted` says that a later fire time passed while it ran.
    pub fn close(&mut self, job: &Job, run: &Run, outlasted: bool) {
        self.note_reach(run);
        if run.status == Status::Locked {
            return;
        }
        let ended = run.ended.unwrap_or(run.started);
        if run.fire.is_some() {
            self.anchor = self.anchor.max(if job.counts_from_end() { ended } else { run.started });
        }
        if outlasted {
            let judged = self.judged;
            self.overruns.retain(|(_, until)| *until > judged);
            self.overruns.drain(..self.overruns.len().saturating_sub(63));
            self.overruns.push((reach(run), ended));
        }
    }

    /// Takes a run off its fire time, because its real start has arrived.
    pub fn release(&mut self, run: &Run) {
        let Some(index) = run.fire.and_then(|fire| self.index(fire).ok()) else { return };
        let fire_time = &mut self.fire_times[index];
        fire_time.runs.retain(|member| member.run != run.id);
        if fire_time.runs.is_empty() {
            self.fire_times.remove(index);
        }
        self.solid = None;
    }

    /// `follows` says that the fire time before these had no run either.
    pub fn note_unmet(&mut self, unmet: Unmet, follows: bool) {
        match self.unmet.last_mut() {
            Some(last) if follows && last.unobserved == unmet.unobserved => {
                let gap = unmet.first - last.last;
                last.pace = (last.keeps_pace(gap) && unmet.keeps_pace(gap)).then_some(gap);
                last.last = unmet.last;
            }
            _ => {
                self.unmet.drain(..self.unmet.len().saturating_sub(UNMET_HELD - 1));
                self.unmet.push(unmet);
            }
        }
    }

    pub fn unmet_at(&self, fire: Timestamp) -> Option<usize> {
        self.unmet.iter().rposition(|unmet| (unmet.first..=unmet.last).contains(&fire))
    }

    /// The fire time, judged without a run, for which one that started then was in time. It needs no schedule.
    pub fn unmet_for(&self, started: Timestamp, grace: Span) -> Option<Timestamp> {
        let in_time = |early: Span| {
            let fire = self.unmet.iter().rfind(|unmet| unmet.first <= started + early)?.latest_by(started + early);
            (started <= fire + grace).then_some(fire)
        };
        in_time(Span::ZERO).or_else(|| in_time(EARLY))
    }

    /// A run in time has turned up for a fire time that was judged without one. Returns what that was taken for.
    pub fn withdraw(&mut self, job: &Job, fire: Timestamp) -> Option<MissKind> {
        let index = self.unmet_at(fire)?;
        let unmet = self.unmet[index];
        let next = unmet.pace.map(|pace| fire + pace).or_else(|| job.fire_after(fire));
        let before = Unmet { last: fire - Span::MILLISECOND, ..unmet };
        let after = Unmet { first: next.unwrap_or(Timestamp::MAX), ..unmet };
        self.unmet.splice(index..=index, [before, after].into_iter().filter(|part| part.first <= part.last));
        self.unmet.drain(..self.unmet.len().saturating_sub(8 * UNMET_HELD));
        Some(if unmet.unobserved { MissKind::Unobserved } else { MissKind::Missed })
    }

    /// The oldest fire time with runs that has not passed its deadline.
    pub fn unsettled(&self) -> Option<Timestamp> {
        self.fire_times.get(self.fire_times.partition_point(|each| each.at <= self.settled)).map(|each| each.at)
    }

    /// Drops the fire times that nothing can ask about again. Returns how many went unjudged.
    pub fn prune(&mut self, job: &Job) -> u32 {
        let is_judged_in_turn = job.cron().is_some() && self.is_owed;
        let done = if is_judged_in_turn { self.settled.min(self.judged) } else { self.settled };
        let (mut index, mut unjudged) = (0, 0);
        while index + 1 < self.fire_times.len() {
            let fire_time = &self.fire_times[index];
            if self.fire_times.len() > if job.cron().is_some() { FIRE_TIMES_HELD } else { 4 } {
                if is_judged_in_turn && fire_time.at > self.judged {
                    self.judge_through(job, fire_time.at);
                    unjudged += 1;
                }
            } else if fire_time.at > done {
                break;
            } else if index < 8 && fire_time.runs.len() > 1 && fire_time.is_running() {
                index += 1;
                continue;
            }
            self.fire_times.remove(index);
        }
        unjudged
    }
}
