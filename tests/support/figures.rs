//! Random runs, late and out of order, through the engine and the store. Every figure must equal a count of what was sent.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tickwatch::config::Config;
use tickwatch::engine::Engine;
use tickwatch::model::{Action, Control, Input, JobId, Origin, Plan};
use tickwatch::schedule::Zone;
use tickwatch::sources::events::SentEvent;
use tickwatch::store::{Checkpoint, RunRange, Store, Tally};
use tickwatch::time::{Span, Timestamp};

use super::Dice;
use super::sql::run as sql;

/// Five past a whole hour, on the day before New York's clocks go forward.
const START: Timestamp = Timestamp::from_secs(1_804_917_900);
const SLOT: Span = Span::from_mins(10);
const SLOTS: i64 = 300;
const JOBS: [(&str, &str); 3] = [("india", "Asia/Kolkata"), ("york", "America/New_York"), ("free", "UTC")];
/// The job of `JOBS` that has no schedule.
const FREE: usize = 2;

#[derive(Clone)]
enum Step {
    Send(Value),
    Control(Control),
    /// The minutes between the fire times of the two scheduled jobs.
    Edit([i64; 2]),
    WriteAhead,
    Checkpoint,
    Crash,
}

/// What one run or miss should add, and where.
struct Fact {
    job: usize,
    at: Timestamp,
    /// Of a run.
    started: Option<Timestamp>,
    tally: Tally,
}

#[derive(Default)]
struct Story {
    steps: Vec<(Timestamp, Step)>,
    facts: Vec<Fact>,
}

impl Story {
    fn roll(dice: &mut Dice) -> Self {
        let (mut story, mut gaps, mut paused) = (Self::default(), [10, 10], [false; 2]);
        for slot in 0..SLOTS {
            // Half way between two fire times, when none is within its grace.
            let now = START + SLOT * slot;
            let fire = now + SLOT / 2;
            for job in 0..2 {
                if dice.one_in(40) {
                    gaps[job] = 40 - gaps[job];
                    story.steps.push((now, Step::Edit(gaps)));
                }
                if dice.one_in(if paused[job] { 5 } else { 50 }) {
                    paused[job] = !paused[job];
                    let control = if paused[job] { Control::Pause } else { Control::Resume };
                    story.steps.push((now, Step::Control(control(JOBS[job].0.into()))));
                }
                if fire.secs() % (gaps[job] * 60) != 0 {
                    continue;
                }
                if !dice.one_in(5) {
                    let late = if paused[job] || !dice.one_in(3) { 1 } else { 3 * 3600 };
                    let started = fire + Span::from_millis(dice.below(40_000));
                    story.run(dice, Fact::of(job, fire, started, !paused[job]), late);
                } else if !paused[job] {
                    let tally = Tally { expected: 1, missed: 1, ..Tally::default() };
                    story.facts.push(Fact { job, at: fire, started: None, tally });
                }
            }
            let started = now + Span::from_millis(dice.below(SLOT.millis()));
            let backfilled = started - Span::from_mins(dice.below(20 * 24 * 60));
            let started = if dice.one_in(3) { backfilled } else { started };
            let sent_before = story.steps.len();
            story.run(dice, Fact::of(FREE, started, started, false), 3600);
            story.steps[sent_before..].iter_mut().for_each(|(received, _)| *received = now.max(*received));
            let chore = [Step::WriteAhead, Step::Checkpoint, Step::Crash].get(dice.below(20) as usize).cloned();
            story.steps.extend(chore.map(|chore| (now + Span::from_secs(dice.below(600)), chore)));
        }
        story.steps.push((START + SLOT * SLOTS, Step::Control(Control::Pause(JOBS[0].0.into()))));
        story.steps.push((START + SLOT * SLOTS, Step::Control(Control::Pause(JOBS[1].0.into()))));
        story.steps.sort_by_key(|(time, _)| *time);
        story
    }

    /// Each of its events is held up for up to `late` seconds, and some are sent twice.
    fn run(&mut self, dice: &mut Dice, mut fact: Fact, late: i64) {
        let (started, took) = (fact.started.unwrap(), 1 + dice.below(50_000));
        let status = ["failure", "skipped", "success", "success", "success"][dice.below(5) as usize];
        fact.tally += match status {
            "success" => Tally { succeeded: 1, timed: 1, total_ms: took, longest_ms: took, ..Tally::default() },
            "failure" => Tally { failed: 1, ..Tally::default() },
            _ => Tally { other: 1, ..Tally::default() },
        };
        let (job, id, ended) = (JOBS[fact.job].0, self.facts.len(), started + Span::from_millis(took));
        let mut end = json!({"job": job, "event": "end", "run_id": id, "at": ended, "status": status});
        let mut events = vec![(started, json!({"job": job, "event": "start", "run_id": id, "at": started}))];
        if dice.one_in(2) {
            end["duration_ms"] = took.into();
            events.truncate(dice.below(2) as usize);
        }
        events.push((ended, end));
        for (at, event) in events {
            for _ in 0..1 + dice.below(10) / 9 {
                self.steps.push((at + Span::from_secs(dice.below(late)), Step::Send(event.clone())));
            }
        }
        self.facts.push(fact);
    }

    fn count(&self, job: usize, counts: impl Fn(Timestamp) -> bool) -> Tally {
        self.facts.iter().filter(|fact| fact.job == job && counts(fact.at)).map(|fact| fact.tally).sum()
    }
}

impl Fact {
    fn of(job: usize, at: Timestamp, started: Timestamp, is_owed: bool) -> Self {
        Self { job, at, started: Some(started), tally: Tally { expected: is_owed.into(), ..Tally::default() } }
    }
}

fn plan(gaps: [i64; 2]) -> Arc<Plan> {
    let scheduled = |job: usize| json!({"name": JOBS[job].0, "timezone": JOBS[job].1, "cron": format!("*/{} * * * *", gaps[job]), "grace": "2m"});
    let jobs = [scheduled(0), scheduled(1), json!({"name": JOBS[FREE].0, "timezone": JOBS[FREE].1})];
    let config = json!({"defaults": {"concurrency": "allow"}, "jobs": jobs});
    Config::parse(&config.to_string(), Path::new("c.yaml")).unwrap().plan
}

/// The engine and the store, with the steps since the last checkpoint as its inbox.
struct Server {
    store: Store,
    engine: Engine,
    revision: i64,
    stored_plan: Arc<Plan>,
    inbox: Vec<(Timestamp, Step)>,
}

impl Server {
    fn apply(&mut self, received: Timestamp, step: &Step) {
        self.engine.advance(received);
        match step {
            Step::Send(event) => {
                let events = vec![SentEvent::parse(&event.to_string()).unwrap().check(received).unwrap()];
                self.engine.apply(Input { received, action: Action::Events { origin: Origin::Batch, events } });
            }
            Step::Control(control) => self.engine.apply(Input { received, action: Action::Control(control.clone()) }),
            Step::Edit(gaps) => self.engine.configure(plan(*gaps)),
            Step::WriteAhead | Step::Checkpoint | Step::Crash => {}
        }
        self.store.stage(self.engine.take_effects().history);
    }

    async fn take(&mut self, received: Timestamp, step: &Step) {
        self.apply(received, step);
        self.inbox.push((received, step.clone()));
        match step {
            Step::WriteAhead => self.store.write_ahead().await.unwrap(),
            Step::Checkpoint => {
                self.revision += 1;
                let mut records = vec![self.engine.snapshot(), self.engine.snapshot_jobs(usize::MAX)];
                let checkpoint = Checkpoint { revision: self.revision, ..Checkpoint::default() };
                self.store.commit(checkpoint, || records.pop()).await.unwrap();
                (self.stored_plan, self.inbox) = (self.engine.plan().clone(), Vec::new());
            }
            Step::Crash => {
                let records = self.store.records(0).await.unwrap().0;
                self.engine = Engine::restore(self.stored_plan.clone(), &records, received).0;
                self.store.drop_runs_after(self.engine.last_run_id()).await.unwrap();
                self.inbox.clone().iter().for_each(|(received, step)| self.apply(*received, step));
            }
            _ => {}
        }
    }

    fn ids(&self, job: usize) -> Vec<JobId> {
        self.engine.job(JOBS[job].0).unwrap().ids().collect()
    }

    async fn assert_figures(&self, story: &Story, dice: &mut Dice, seed: u64) {
        // The longest is the longest reported, in the hour that a run was first counted in.
        let plain = |tally: Tally| Tally { longest_ms: 0, ..tally };
        let mut bounds = vec![START - Span::DAY * 21, START + Span::DAY * 3];
        for _ in 0..12 {
            let fact = &story.facts[dice.below(story.facts.len() as i64) as usize];
            bounds.push(fact.at + Span::from_millis([0, 1, dice.below(3_600_000)][dice.below(3) as usize]));
        }
        bounds.sort_unstable();
        let all = self.store.figures_by_job(bounds[3]..bounds[11]).await.unwrap();
        for (job, (name, zone)) in JOBS.into_iter().enumerate() {
            let (ids, zone) = (self.ids(job), zone.parse::<Zone>().unwrap());
            let buckets = self.store.figures_between(&ids, &bounds).await.unwrap();
            for (pair, tally) in bounds.windows(2).zip(buckets) {
                let sent = story.count(job, |at| (pair[0]..pair[1]).contains(&at));
                assert_eq!(plain(tally), plain(sent), "seed {seed}: {name} in {pair:?}");
            }
            let sent = story.count(job, |at| (bounds[3]..bounds[11]).contains(&at));
            assert_eq!(plain(all.get(&ids[0]).copied().unwrap_or_default()), plain(sent), "seed {seed}: {name} of all");
            let days = START.day() - 22..=START.day() + 4;
            for (day, tally) in days.clone().zip(self.store.figures_of_days(&ids, days).await.unwrap()) {
                assert_eq!(
                    plain(tally),
                    plain(story.count(job, |at| zone.day(at) == day)),
                    "seed {seed}: {name}, {day}"
                );
            }

            let (mut listed, mut before) = (Vec::new(), (Timestamp::MAX, u64::MAX));
            loop {
                let range = RunRange { jobs: &ids, since: Timestamp::MIN, before, limit: 70 };
                let page = self.store.runs(&range).await.unwrap();
                let Some((_, last)) = page.last() else { break };
                before = (last.started, last.id);
                listed.extend(page.iter().map(|(_, run)| run.started));
            }
            let mut sent: Vec<_> = story.facts.iter().filter(|it| it.job == job).filter_map(|it| it.started).collect();
            sent.sort_unstable_by(|one, other| other.cmp(one));
            assert!(listed == sent, "seed {seed}: the runs of {name}");
        }
    }
}

/// `url` is of an empty database.
pub fn check(url: &str, seed: u64) {
    let dice = &mut Dice(seed);
    let story = Story::roll(dice);
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (store, plan) = (Store::open(&url.into()).await.unwrap(), plan([10, 10]));
        let mut engine = Engine::new(plan.clone(), START);
        // So that the runs lie in two blocks of the index.
        engine.continue_after(JobId(0), 16_000, 0);
        let mut server = Server { store, engine, revision: 0, stored_plan: plan, inbox: Vec::new() };
        server.take(START, &Step::Checkpoint).await;
        for (received, step) in &story.steps {
            server.take(*received, step).await;
        }
        // With the last of it in memory, then with its runs written ahead, then with all of it stored.
        for step in [Step::Crash, Step::WriteAhead, Step::Checkpoint] {
            server.take(server.engine.now(), &step).await;
            server.assert_figures(&story, dice, seed).await;
        }
        server.store.close().await;
    });
    for (job, (name, _)) in JOBS.into_iter().enumerate() {
        let Tally { expected, succeeded, failed, missed, other, .. } = story.count(job, |_| true);
        let sum =
            |column: &str, view: &str| format!("(SELECT COALESCE(SUM({column}), 0) FROM {view} AND job = '{name}')");
        let sums = [
            sum("expected", "daily_summary WHERE 1 = 1"),
            sum("1", "run_history WHERE status = 'success'"),
            sum("1", "run_history WHERE 1 = 1"),
            sum("fire_times", "miss_history WHERE status = 'missed'"),
        ];
        let found = sql(url, &format!("SELECT {}", sums.join(" || ' ' || ")));
        assert_eq!(found, [format!("{expected} {succeeded} {} {missed}", succeeded + failed + other)], "seed {seed}");
    }
}
