//! A job's fire times: which are still owed, and which runs belong to each.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::model::{Job, Name, Run, Shard, Status, limits};
use crate::schedule::Cron;
use crate::time::{Span, Timestamp};

/// How early a run may start, at most.
pub const EARLY: Span = Span::from_secs(30);
/// A run this little before a fire time is early for it, even if the one before is unmet.
const BARELY_EARLY: Span = Span::from_secs(5);
/// Bounds the slots of a fast job whose deadlines wait for a long backlog.
const SLOTS: usize = 8192;

/// The fire times on either side of an instant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Around {
    latest: Option<Timestamp>,
    next: Option<Timestamp>,
}

impl Around {
    pub fn of(cron: &Cron, time: Timestamp) -> Self {
        Self { latest: cron.latest_by(time), next: cron.next_after(time) }
    }

    fn holds(&self, time: Timestamp) -> bool {
        self.latest <= Some(time) && self.next.is_some_and(|next| time < next)
    }

    /// The latest fire time, or the next if `time` is just before it.
    pub fn nearest(&self, time: Timestamp) -> Option<Timestamp> {
        let allowance = |next: Timestamp| self.latest.map_or(EARLY, |latest| EARLY.min((next - latest) / 2));
        self.next.filter(|next| *next - time <= allowance(*next)).or(self.latest)
    }
}

/// A run, as far as its fire time cares.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub run: u64,
    pub host: Option<Name>,
    pub shard: Option<Shard>,
    pub attempt: u32,
    pub manual: bool,
    pub status: Status,
    pub started: Timestamp,
    pub duration: Option<Span>,
    /// It has been open too long to be a replica finding the lock taken.
    pub working: bool,
}

/// A fire time that runs have come for. One that only `locked` runs came for has no marks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slot {
    pub fire: Timestamp,
    pub marks: Vec<Mark>,
}

/// Whoever owes the runs: one host of `hosts`, or else the job as a whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lane {
    pub host: Option<Name>,
    /// Fire times up to this one have been judged.
    judged: Timestamp,
    /// What an interval counts from, leaving open runs aside.
    anchor: Timestamp,
    /// The latest that a closed run has reached, `locked` ones aside.
    pub reached: Option<Timestamp>,
    pub last_locked: Option<Timestamp>,
    pub misses: Option<Misses>,
    /// The first cron time after `judged`.
    #[serde(skip)]
    next: Option<Timestamp>,
    /// No fire time before this lacks a run.
    #[serde(skip)]
    solid: Option<Timestamp>,
}

/// Fire times missed in a row.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Misses {
    pub first: Timestamp,
    pub latest: Timestamp,
    pub count: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub owed_from: Timestamp,
    pub lanes: Vec<Lane>,
    /// In order of fire time.
    slots: VecDeque<Slot>,
    /// Slots up to this one have passed their deadline.
    settled: Timestamp,
    /// From start to end, the closed runs that outlasted a fire time not yet judged.
    overruns: Vec<(Timestamp, Timestamp)>,
    #[serde(skip)]
    around: Around,
}

/// The later of a run's start and its fire time: it answers for every fire time up to this.
pub fn reach(run: &Run) -> Timestamp {
    run.fire.map_or(run.started, |fire| fire.max(run.started))
}

impl Lane {
    fn new(host: Option<Name>, now: Timestamp) -> Self {
        let judged = now - Span::MILLISECOND;
        Self { host, judged, anchor: now, reached: None, last_locked: None, misses: None, next: None, solid: None }
    }

    pub fn takes(&self, host: &Option<Name>) -> bool {
        self.host.is_none() || self.host == *host
    }

    /// The oldest fire time that has not been judged.
    pub fn due(&self, job: &Job, open: &[Run]) -> Option<Timestamp> {
        let Some(period) = job.period() else { return self.next };
        let mut running = open.iter().filter(|run| self.takes(&run.host) && run.fire.is_some()).peekable();
        if job.counts_from_end() && running.peek().is_some() {
            return None;
        }
        Some(running.map(|run| run.started).fold(self.anchor.max(self.judged), Timestamp::max) + period)
    }

    /// As `reached`, with the open runs.
    pub fn started(&self, open: &[Run]) -> Option<Timestamp> {
        open.iter().filter(|run| self.takes(&run.host)).map(reach).max().max(self.reached)
    }

    /// For a lane that has judged nothing yet.
    pub fn begin_at(&mut self, job: &Job, first: Timestamp) {
        match job.period() {
            Some(period) => (self.anchor, self.judged) = (first - period, first - period),
            None => self.judge_through(job, first - Span::MILLISECOND),
        }
    }

    pub fn judge_through(&mut self, job: &Job, time: Timestamp) {
        self.judged = self.judged.max(time);
        self.next = job.cron().and_then(|cron| cron.next_after(self.judged));
    }
}

impl Ledger {
    /// Owes nothing from before `now`.
    pub fn restart(&mut self, now: Timestamp) {
        let misses = |lane: &Lane| Lane { misses: lane.misses, ..Lane::new(lane.host.clone(), now) };
        let lanes = self.lanes.iter().map(misses).collect();
        *self = Self { owed_from: now, lanes, settled: now - Span::MILLISECOND, ..Self::default() };
    }

    /// Matches the lanes to the job's hosts, and works out what is not stored.
    pub fn fit(&mut self, job: &Job, now: Timestamp) {
        let mut hosts: Vec<Option<Name>> = job.hosts().iter().cloned().map(Some).collect();
        if hosts.is_empty() {
            hosts.push(None);
        }
        let mut old = std::mem::take(&mut self.lanes);
        self.lanes.reserve_exact(hosts.len());
        for host in hosts {
            let kept = old.iter().position(|lane| lane.host == host).map(|index| old.swap_remove(index));
            let mut lane = kept.unwrap_or_else(|| Lane::new(host, now));
            lane.judge_through(job, lane.judged);
            self.lanes.push(lane);
        }
        self.around = Around::default();
    }

    pub fn lane_of(&self, host: &Option<Name>) -> Option<usize> {
        self.lanes.iter().position(|lane| lane.takes(host))
    }

    fn index(&self, fire: Timestamp) -> Result<usize, usize> {
        self.slots.binary_search_by_key(&fire, |slot| slot.fire)
    }

    pub fn slot(&self, fire: Timestamp) -> Option<&Slot> {
        self.index(fire).ok().map(|index| &self.slots[index])
    }

    pub fn slot_mut(&mut self, fire: Timestamp) -> Option<&mut Slot> {
        self.index(fire).ok().map(|index| &mut self.slots[index])
    }

    pub fn is_met(&self, lane: &Lane, fire: Timestamp) -> bool {
        self.slot(fire).is_some_and(|slot| slot.marks.iter().any(|mark| lane.takes(&mark.host)))
    }

    pub fn count_met(&self, lane: &Lane, from: Timestamp, through: Timestamp) -> usize {
        self.slots.iter().filter(|slot| (from..=through).contains(&slot.fire) && self.is_met(lane, slot.fire)).count()
    }

    /// The start of a run that was going at `fire`.
    pub fn overrun_at(&self, lane: &Lane, fire: Timestamp, open: &[Run]) -> Option<Timestamp> {
        let running = open.iter().filter(|run| lane.takes(&run.host) && reach(run) < fire).map(|run| run.started);
        let closed = self.overruns.iter().filter(|(from, until)| *from < fire && fire <= *until).map(|span| span.0);
        running.chain(closed).max()
    }

    /// The fire time that a new run belongs to. `open` are the job's other open runs.
    pub fn assign(&mut self, job: &Job, run: &Run, grace: Span, open: &[Run]) -> Option<Timestamp> {
        if run.attempt > 1 {
            let tried =
                |mark: &Mark| mark.attempt < run.attempt && mark.shard == run.shard && mark.status != Status::Success;
            if let Some(slot) =
                self.slots.iter().rfind(|slot| slot.fire <= reach(run) + EARLY && slot.marks.iter().any(tried))
            {
                return Some(slot.fire);
            }
        }
        match job.cron() {
            Some(cron) => self.assign_by_cron(job, cron, run, grace),
            None => self.assign_by_interval(job, job.period()?, run, grace, open),
        }
    }

    fn assign_by_cron(&mut self, job: &Job, cron: &Cron, run: &Run, grace: Span) -> Option<Timestamp> {
        if !self.around.holds(run.started) {
            self.around = Around::of(cron, run.started);
        }
        let lane = self.lane_of(&run.host);
        let in_grace = |fire: Timestamp| run.started <= fire + grace;
        let waiting = |fire: &Timestamp| {
            let lane = lane.map(|index| &self.lanes[index]);
            in_grace(*fire) && lane.is_some_and(|lane| *fire > lane.judged && self.is_vacant(lane, *fire))
        };
        let fire = match self.around.nearest(run.started)? {
            early if early > run.started && run.manual => self.around.latest?,
            early if early > run.started + BARELY_EARLY => self.around.latest.filter(waiting).unwrap_or(early),
            fire => fire,
        };
        if fire < self.owed_from && !in_grace(fire) && !run.historical {
            return None;
        }
        let marks = self.slot(fire).map_or(&[][..], |slot| &slot.marks);
        let same_work = |mark: &&Mark| {
            mark.shard == run.shard && mark.attempt <= 1 && (job.hosts().is_empty() || mark.host == run.host)
        };
        let Some(taker) = marks.iter().find(same_work).filter(|_| run.attempt <= 1) else { return Some(fire) };
        // Another replica's run for the same fire time. It stays there, to turn out locked or a duplicate.
        let replica = in_grace(fire) && !run.manual && marks.iter().all(|mark| mark.host != run.host);
        if replica && (taker.status == Status::Running || run.status == Status::Locked) {
            return Some(fire);
        }
        let earlier = lane.and_then(|lane| self.first_vacant(cron, lane, fire)).filter(|hole| in_grace(*hole));
        earlier.or(replica.then_some(fire))
    }

    fn is_vacant(&self, lane: &Lane, fire: Timestamp) -> bool {
        if lane.host.is_some() { !self.is_met(lane, fire) } else { self.slot(fire).is_none() }
    }

    fn first_vacant(&mut self, cron: &Cron, index: usize, before: Timestamp) -> Option<Timestamp> {
        let lane = &self.lanes[index];
        let mut fire = lane.next?.max(lane.solid.unwrap_or(Timestamp::MIN));
        while fire < before && !self.is_vacant(lane, fire) {
            fire = cron.next_after(fire)?;
        }
        self.lanes[index].solid = Some(fire);
        (fire < before).then_some(fire)
    }

    fn assign_by_interval(&self, job: &Job, period: Span, run: &Run, grace: Span, open: &[Run]) -> Option<Timestamp> {
        let sibling = |slot: &&Slot| {
            let first = slot.marks.iter().map(|mark| mark.started).min().unwrap_or(slot.fire);
            (run.started - first).abs() <= grace.min(period / 2)
                && slot.marks.iter().all(|mark| mark.host != run.host || mark.shard != run.shard)
        };
        if let Some(slot) = self.slots.back().filter(sibling).filter(|_| !run.manual) {
            return Some(slot.fire);
        }
        let lane = &self.lanes[self.lane_of(&run.host)?];
        let missed = lane.misses.map(|misses| misses.latest).filter(|missed| *missed > lane.anchor);
        let passed = lane.due(job, open).filter(|due| *due <= run.started).or(missed.filter(|due| *due <= run.started));
        // An interval counts from the run, so one that comes early is simply on time.
        passed.or(Some(run.started).filter(|_| !run.manual))
    }

    /// Enters the run, new or changed. True if its fire time was not known before.
    pub fn note(&mut self, job: &Job, run: &Run) -> bool {
        if run.status != Status::Running {
            self.note_closed(job, run);
        }
        let Some(fire) = run.fire else { return false };
        let found = self.index(fire);
        let index = found.unwrap_or_else(|index| {
            self.slots.reserve_exact(1 + self.slots.len() / 2);
            self.slots.insert(index, Slot { fire, marks: Vec::new() });
            index
        });
        let marks = &mut self.slots[index].marks;
        let Run { id, shard, attempt, manual, status, started, duration, .. } = *run;
        let known = marks.iter().rposition(|mark| mark.run == id).map(|index| marks.remove(index));
        if status != Status::Locked && marks.len() < limits::OPEN_RUNS {
            let working = known.is_some_and(|mark| mark.working);
            marks.reserve_exact(1);
            marks.push(Mark {
                run: id,
                host: run.host.clone(),
                shard,
                attempt,
                manual,
                status,
                started,
                duration,
                working,
            });
        }
        found.is_err()
    }

    fn note_closed(&mut self, job: &Job, run: &Run) {
        let Some(index) = self.lane_of(&run.host) else { return };
        let lane = &mut self.lanes[index];
        if run.status == Status::Locked {
            lane.last_locked = lane.last_locked.max(Some(reach(run)));
            return;
        }
        lane.reached = lane.reached.max(Some(reach(run)));
        let ended = run.ended.unwrap_or(run.started);
        if run.fire.is_some() {
            lane.anchor = lane.anchor.max(if job.counts_from_end() { ended } else { run.started });
        }
        let next = match job.cron() {
            Some(_) if self.around.holds(run.started) && self.around.holds(ended) => None,
            _ if run.status.idle() || job.counts_from_end() => None,
            _ => job.fire_after(reach(run)),
        };
        if next.is_some_and(|next| next <= ended) {
            let judged = self.lanes.iter().map(|lane| lane.judged).min().unwrap_or_default();
            self.overruns.retain(|(_, until)| *until > judged);
            self.overruns.drain(..self.overruns.len().saturating_sub(63));
            self.overruns.push((reach(run), ended));
        }
    }

    /// Takes a run off its fire time, because its real start has arrived.
    pub fn release(&mut self, run: &Run) {
        let Some(index) = run.fire.and_then(|fire| self.index(fire).ok()) else { return };
        self.slots[index].marks.retain(|mark| mark.run != run.id);
        if self.slots[index].marks.is_empty() {
            self.slots.remove(index);
        }
        self.lanes.iter_mut().for_each(|lane| lane.solid = None);
    }

    /// The oldest slot that has not passed its deadline.
    pub fn unsettled(&self) -> Option<Timestamp> {
        self.slots.get(self.slots.partition_point(|slot| slot.fire <= self.settled)).map(|slot| slot.fire)
    }

    pub fn settle(&mut self, fire: Timestamp) {
        self.settled = fire;
    }

    /// Drops the slots that nothing can ask about again. Returns how many fire times went unjudged with them.
    pub fn prune(&mut self, job: &Job) -> u32 {
        let is_cron = job.cron().is_some();
        let judged = self.lanes.iter().filter(|_| is_cron).map(|lane| lane.judged).fold(self.settled, Timestamp::min);
        let (mut index, mut unjudged) = (0, 0);
        while index + 1 < self.slots.len() {
            let slot = &self.slots[index];
            if self.slots.len() > if is_cron { SLOTS } else { 4 } {
                let fire = slot.fire;
                if is_cron && fire > judged {
                    self.lanes.iter_mut().for_each(|lane| lane.judge_through(job, fire));
                    unjudged += 1;
                }
            } else if slot.fire > judged {
                break;
            } else if slot.marks.len() > 1 && slot.marks.iter().any(|mark| mark.status == Status::Running) {
                index += 1;
                continue;
            }
            self.slots.remove(index);
        }
        unjudged
    }
}
