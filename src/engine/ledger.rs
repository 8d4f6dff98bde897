//! A job's fire times: which are still owed, and which one each run belongs to.

use super::lane::{Around, EARLY, FireTime, Lane, Member, reach};
use super::open_runs::OpenRuns;
use crate::model::{Concurrency, Job, MissKind, Name, Run, Status};
use crate::schedule::Cron;
use crate::time::{Span, Timestamp};

/// A run this little before a fire time is early for it, even if the one before is unmet.
const BARELY_EARLY: Span = Span::from_secs(5);
/// An application that keeps restarting before the job's first run never runs it.
const MOST_IN_A_ROW: u32 = 3;
/// The lane of the job as a whole.
pub const WHOLE: usize = 0;

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub owed_from: Timestamp,
    /// The job's own, then one for each host that it lists, by name.
    pub lanes: Vec<Lane>,
    /// How often in a row a restart has put its first run off.
    pub postponed: u32,
    /// The `grace` that was written when last looked at.
    pub written_grace: Option<Span>,
    /// Fire times up to this one keep the grace that they had, if it has been shortened since.
    pub earlier_grace: Option<(Timestamp, Span)>,
    pub around: Around,
}

/// How a new run is to be placed.
#[derive(Clone, Copy)]
pub struct Habits {
    pub grace: Span,
    /// It is not known to start on time, and its grace is no default: it may come at any time within that.
    pub uses_its_grace: bool,
}

/// What entering a run has shown.
#[derive(Default)]
pub struct Entered {
    /// Its fire time is owed, and had no run before.
    pub is_first: bool,
    /// Its fire time had been judged so, wrongly.
    pub withdrawn: Option<MissKind>,
}

impl Ledger {
    /// Owes nothing from before `now`. What was missed stays missed.
    pub fn restart(&mut self, now: Timestamp) {
        for lane in &mut self.lanes {
            let unmet = std::mem::take(&mut lane.unmet);
            *lane = Lane { misses: lane.misses, armed: lane.armed, unmet, ..Lane::new(lane.host.take(), now) };
        }
        (self.owed_from, self.postponed) = (now, 0);
    }

    /// Matches the lanes to the job's hosts, and works out what is not stored. True if they are not the same lanes.
    pub fn fit(&mut self, job: &Job, now: Timestamp) -> bool {
        let mut hosts: Vec<Option<&Name>> = [None].into_iter().chain(job.hosts().iter().map(Some)).collect();
        hosts.sort_unstable();
        hosts.dedup();
        let is_changed = !self.lanes.iter().map(|lane| lane.host.as_ref()).eq(hosts.iter().copied());
        if is_changed {
            let mut old = std::mem::take(&mut self.lanes);
            old.sort_by(|one, other| one.host.cmp(&other.host));
            let kept = |host: Option<&Name>| {
                let found = old.binary_search_by_key(&host, |lane| lane.host.as_ref()).ok();
                // A timer is known by its lane's index, which may be another now.
                let kept = found.map(|index| Lane { armed: Default::default(), ..old[index].clone() });
                let is_newly_owed = host.is_none() && job.hosts().is_empty() && old.len() > 1;
                if is_newly_owed { None } else { kept }.unwrap_or_else(|| Lane::new(host.cloned(), now))
            };
            self.lanes = hosts.into_iter().map(kept).collect();
        }
        for lane in &mut self.lanes {
            lane.is_owed = job.schedule.is_some() && !job.paused && lane.host.is_some() != job.hosts().is_empty();
            lane.judge_through(job, lane.judged);
        }
        self.lanes[WHOLE].reached = self.lanes.iter().filter_map(|lane| lane.reached).max();
        self.around = Around::default();
        is_changed
    }

    /// A host's own lane, or else the job's.
    pub fn lane_index(&self, host: Option<&Name>) -> usize {
        self.lanes.binary_search_by_key(&host, |lane| lane.host.as_ref()).unwrap_or(WHOLE)
    }

    pub fn lane_of(&self, run: &Run) -> &Lane {
        &self.lanes[self.lane_index(run.host.as_ref())]
    }

    /// Shards add up across hosts, and all else within a lane.
    pub fn fire_time_of(&self, run: &Run) -> Option<&FireTime> {
        if run.shard.is_some() { &self.lanes[WHOLE] } else { self.lane_of(run) }.fire_time(run.fire?)
    }

    pub fn owed_lanes(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter().filter(|lane| lane.is_owed)
    }

    /// The fire time that a new run belongs to. `open` are the job's other open runs.
    pub fn assign(&mut self, job: &Job, run: &Run, habits: Habits, open: &OpenRuns) -> Option<Timestamp> {
        let index = self.lane_index(run.host.as_ref());
        if run.attempt > 1 {
            let was_tried = |member: &Member| {
                member.attempt < run.attempt && member.shard == run.shard && member.status != Status::Success
            };
            let mut earlier = self.lanes[index].fire_times.iter().rev().filter(|each| each.at <= reach(run) + EARLY);
            if let Some(retried) = earlier.find(|each| each.runs.iter().any(was_tried)) {
                return Some(retried.at);
            }
        }
        // It ran before an edit, by a schedule that is gone.
        if run.started < self.owed_from
            && let Some(fire) = self.lanes[index].unmet_for(run.started, habits.grace)
            && !run.manual
        {
            return Some(fire);
        }
        match job.cron() {
            Some(cron) => self.assign_by_cron(job, cron, index, run, habits),
            None => self.assign_by_interval(job, job.period()?, index, run, habits.grace, open),
        }
    }

    fn assign_by_cron(&mut self, job: &Job, cron: &Cron, index: usize, run: &Run, habits: Habits) -> Option<Timestamp> {
        if !self.around.holds(run.started) {
            self.around = Around::of(cron, run.started);
        }
        let lane = &mut self.lanes[index];
        let in_grace = |fire: Timestamp| run.started <= fire + habits.grace;
        let is_waiting =
            |fire: &Timestamp| lane.is_owed && in_grace(*fire) && *fire > lane.judged && is_vacant(lane, *fire);
        let fire = match self.around.nearest(run.started)? {
            early if early > run.started && run.manual => self.around.latest?,
            early if early > run.started + BARELY_EARLY || (early > run.started && habits.uses_its_grace) => {
                self.around.latest.filter(is_waiting).unwrap_or(early)
            }
            fire => fire,
        };
        if fire < self.owed_from && !in_grace(fire) && !run.historical {
            return None;
        }
        let members = lane.fire_time(fire).map_or(&[][..], |found| &found.runs);
        let taker = members.iter().find(|member| member.shard == run.shard && member.attempt <= 1);
        let (Some(taker), ..=1) = (taker, run.attempt) else { return Some(fire) };
        // Another replica's run for the same fire time. It stays there, to turn out locked or a duplicate.
        let is_replica = in_grace(fire) && !run.manual && members.iter().all(|member| member.host != run.host);
        if is_replica && (taker.status == Status::Running || run.status == Status::Locked) {
            return Some(fire);
        }
        if let Some(earlier) = first_vacant(lane, cron, fire).filter(|earlier| in_grace(*earlier)) {
            return Some(earlier);
        }
        // A second run on one host is for the same fire time, unless it makes up for those before, or is early for the next.
        let unmet_before = lane.unmet.last().map(|unmet| unmet.last).max(lane.overruns.last().map(|(_, until)| *until));
        let is_catching_up = unmet_before.is_some_and(|last| cron.next_after(last) >= Some(fire));
        let is_nearer_the_next = cron.next_after(fire).is_some_and(|next| next - run.started < run.started - fire);
        // A scheduler that runs one at a time, and was slow to start, makes up for those from before the job was known.
        let is_starting_up = job.concurrency() == Concurrency::Skip
            && cron.latest_by(self.owed_from - Span::MILLISECOND).is_some_and(in_grace);
        let is_repeated = in_grace(fire) && !run.manual && !is_catching_up && !is_starting_up && !is_nearer_the_next;
        (is_replica || is_repeated).then_some(fire)
    }

    fn assign_by_interval(
        &self,
        job: &Job,
        period: Span,
        index: usize,
        run: &Run,
        grace: Span,
        open: &OpenRuns,
    ) -> Option<Timestamp> {
        let lane = &self.lanes[index];
        let is_sibling = |latest: &&FireTime| {
            let first = latest.runs.first().map_or(latest.at, |member| member.started);
            (run.started - first).abs() <= grace.min(period / 2)
                && latest.runs.iter().all(|member| member.shard != run.shard || member.host != run.host)
        };
        let shared = if run.shard.is_some() { &self.lanes[WHOLE] } else { lane };
        if let Some(sibling) = shared.fire_times.back().filter(is_sibling)
            && !run.manual
        {
            return Some(sibling.at);
        }
        if !lane.is_owed && !job.paused {
            return None;
        }
        if let Some(due) = lane.due(job, open).filter(|due| *due <= run.started) {
            return Some(due);
        }
        let missed = lane.misses.map(|misses| misses.latest).filter(|missed| *missed > lane.anchor);
        if let Some(missed) = missed.filter(|missed| *missed <= run.started) {
            return Some(missed);
        }
        // A report that was held up finds the fire time that was judged without it.
        let slack = (period / 2).min(EARLY);
        let judged = lane.unmet.iter().rfind(|unmet| unmet.first <= run.started + slack).and_then(|unmet| {
            let fire = unmet.first + period * ((run.started + slack - unmet.first).millis() / period.millis());
            (fire <= unmet.last && run.started <= fire + grace).then_some(fire)
        });
        // An interval counts from the run, so one that comes early is simply on time.
        judged.or((!run.manual).then_some(run.started))
    }

    /// Enters the run, new or changed, and lets the first run that is no `locked` one count the fire time as expected.
    pub fn enter(&mut self, job: &Job, run: &mut Run, grace: Span, excuses_later: bool) -> Entered {
        let index = self.lane_index(run.host.as_ref());
        let outlasted = excuses_later && self.outlasts(job, run);
        if index != WHOLE && run.shard.is_some() {
            self.lanes[WHOLE].enter(run);
        }
        if run.status != Status::Running {
            self.lanes[WHOLE].note_reach(run);
            self.lanes[index].close(job, run, outlasted);
        }
        let lane = &mut self.lanes[index];
        let is_new = lane.enter(run);
        let (mut entered, Some(fire)) = (Entered::default(), run.fire) else { return Entered::default() };
        if run.status != Status::Locked && run.started <= fire + grace && !run.expected {
            entered.withdrawn = lane.withdraw(job, fire);
        }
        if is_new && lane.is_owed && !job.is_excused(fire) {
            let was_judged = if job.cron().is_some() { fire <= lane.judged } else { lane.unmet_at(fire).is_some() };
            entered.is_first = !was_judged || run.historical;
        }
        let Some(fire_time) = lane.fire_time_mut(fire) else { return entered };
        fire_time.uncounted |= entered.is_first || entered.withdrawn.is_some();
        if run.status == Status::Locked {
            fire_time.uncounted |= std::mem::take(&mut run.expected);
        } else {
            run.expected |= std::mem::take(&mut fire_time.uncounted);
            self.postponed = 0;
        }
        entered
    }

    fn outlasts(&self, job: &Job, run: &Run) -> bool {
        let Some(ended) = run.ended else { return false };
        let is_between_fires = self.around.holds(run.started) && self.around.holds(ended);
        if is_between_fires || run.status.idle() || job.counts_from_end() {
            return false;
        }
        job.fire_after(reach(run)).is_some_and(|next| next <= ended)
    }

    /// Finds the fire time of a run whose real start has arrived. It stays where it is if it can.
    pub fn reassign(&mut self, job: &Job, run: &mut Run, habits: Habits, open: &OpenRuns) {
        let index = self.lane_index(run.host.as_ref());
        self.lanes[WHOLE].release(run);
        self.lanes[index].release(run);
        let before = run.fire;
        // An interval has moved on from the run itself, and would not find the same fire time again.
        let stays =
            job.period().is_some_and(|period| before.is_some_and(|fire| (run.started - fire).abs() <= period / 2));
        // Nor would a schedule that has been edited since.
        let was_in_time = before.is_some_and(|fire| (fire - EARLY..=fire + habits.grace).contains(&run.started));
        let is_from_before = run.started < self.owed_from && was_in_time;
        if !stays && !is_from_before {
            run.fire = self.assign(job, run, habits, open);
        }
        if run.fire != before && job.cron().is_some() && std::mem::take(&mut run.expected) {
            let left = before.and_then(|fire| self.lanes[index].fire_time_mut(fire));
            left.into_iter().for_each(|fire_time| fire_time.uncounted = true);
        }
    }

    /// Whether the cron times up to `now` are let off for a restart, which then counts as one more in a row.
    pub fn excuse_restart(&mut self, now: Timestamp) -> bool {
        let lane = &self.lanes[WHOLE];
        let is_excused =
            lane.misses.is_none() && lane.next.is_some_and(|next| next <= now) && self.postponed < MOST_IN_A_ROW;
        self.postponed += u32::from(is_excused);
        is_excused
    }

    /// An instance that has just begun says when it first runs the job.
    pub fn postpone(&mut self, job: &Job, first: Timestamp, now: Timestamp) {
        let is_new = self.owed_from >= now;
        let mut is_moved = false;
        for lane in self.lanes.iter_mut().filter(|lane| lane.is_owed) {
            match job.period() {
                Some(period) if is_new => (lane.anchor, lane.judged) = (first - period, first - period),
                Some(period) if self.postponed < MOST_IN_A_ROW && first - period > lane.anchor => {
                    (lane.anchor, is_moved) = (first - period, true);
                }
                None if is_new => lane.judge_through(job, first - Span::MILLISECOND),
                // A restart moves no cron time.
                _ => {}
            }
        }
        self.postponed += u32::from(is_moved);
    }
}

fn is_vacant(lane: &Lane, fire: Timestamp) -> bool {
    if lane.host.is_some() { !lane.is_met(fire) } else { lane.fire_time(fire).is_none() }
}

fn first_vacant(lane: &mut Lane, cron: &Cron, before: Timestamp) -> Option<Timestamp> {
    if !lane.is_owed {
        return None;
    }
    let mut fire = lane.next?.max(lane.solid.unwrap_or(Timestamp::MIN));
    while fire < before && !is_vacant(lane, fire) {
        fire = cron.next_after(fire)?;
    }
    lane.solid = Some(fire);
    (fire < before).then_some(fire)
}
