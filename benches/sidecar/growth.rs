//! Each kind of work at one size and at ten times that, on the pure turn. Cost that follows the work has a ratio near 10.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};
use tickwatch::config::Config;
use tickwatch::model::{Action, Control, Input, Inventory, ListedJob, Matcher, Origin, Presence, Silence, limits};
use tickwatch::sources::events::SentEvent;
use tickwatch::sources::logs::follower::{Chunk, Follower};
use tickwatch::time::{Span, Timestamp};
use tickwatch::turn::{Core, Turn};

/// Its name, its larger size, and how to run it at a size.
type Case = (&'static str, usize, fn(usize) -> Cost);

const CASES: &[Case] = &[
    ("listed hosts of one job", limits::HOSTS, listed_hosts),
    ("listed hosts that share a run id", limits::HOSTS, shared_run_id),
    ("listed hosts that all miss", limits::HOSTS, missing_hosts),
    ("pods on one fire time", limits::OPEN_RUNS, pods),
    ("pods that lose a lock to one", limits::OPEN_RUNS, locked_pods),
    ("shards", limits::SHARDS as usize, shards),
    ("pools", limits::POOLS, pools),
    ("jobs that wait for one pool", 5_000, waiting_jobs),
    ("silences, each on an alert", 10_000, silences),
    ("alerts, acknowledged and ended", 10_000, alerts),
    ("silent hosts that come back", 3_000, silent_hosts),
    ("instances, replaced in turn", 5_000, instances),
    ("outages", 1_000, outages),
    ("days of downtime, 100 jobs", 300, downtime),
    ("days paused, 100 jobs", 300, paused),
    ("log files, each with a rotated copy", 400, files),
    ("deadlines in a backlog", 100_000, backlog),
    ("deadlines at one instant", limits::JOBS, one_instant),
    ("events in one part of a request", 10_000, batch),
    ("jobs in a reload that edits one", limits::JOBS, reload_one),
    ("jobs in a reload that edits all", limits::JOBS, reload_all),
    ("jobs in one inventory", limits::JOBS, inventory),
];

pub fn ratios() {
    println!("{:<38}{:>8}{:>11}{:>11}{:>7}{:>17}", "", "10x is", "1x, ms", "10x, ms", "ratio", "longest turn, ms");
    for (name, size, case) in CASES {
        // Unoptimised, it is only being tried.
        let size = if cfg!(debug_assertions) && *size > 5_000 { size / 5 } else { *size };
        let [small, large] = [size / 10, size].map(case);
        let [one, ten, longest] = [small.total, large.total, large.longest].map(|time| time.as_secs_f64() * 1e3);
        println!("{name:<38}{size:>8}{one:>11.1}{ten:>11.1}{:>7.1}{longest:>17.1}", ten / one);
    }
    let [one, ten] = [4, 40].map(|years| replay(years).as_secs_f64() * 1e3);
    println!("{:<38}{:>8}{one:>11.1}{ten:>11.1}{:>7.1}", "years of silence in a replay, 20 jobs", 40, ten / one);
}

/// In processor time, which other programs disturb least.
#[derive(Default)]
struct Cost {
    total: Duration,
    longest: Duration,
}

impl Cost {
    fn add(&mut self, task: impl FnOnce()) {
        let read = || Duration::from(clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).unwrap());
        let began = read();
        task();
        let took = read() - began;
        (self.total, self.longest) = (self.total + took, self.longest.max(took));
    }
}

struct Rig {
    core: Core,
    now: Timestamp,
    cost: Cost,
}

fn midnight() -> Timestamp {
    "2027-03-01T00:00:00Z".parse().unwrap()
}

fn config(jobs: impl IntoIterator<Item = Value>, grace: &str) -> Arc<Config> {
    let config = json!({
        "defaults": {"timezone": "UTC", "grace": grace},
        "receivers": [{"name": "all", "webhook": {"url": "http://127.0.0.1:1"}}],
        "jobs": Vec::from_iter(jobs),
    });
    Config::parse(&config.to_string(), Path::new("growth.yaml")).map_err(|error| error.to_string()).unwrap().into()
}

fn names(stem: &str, count: usize) -> impl Iterator<Item = String> + Clone {
    (0..count).map(move |number| format!("{stem}-{number}"))
}

fn fleet(count: usize, cron: &str) -> impl Iterator<Item = Value> {
    names("job", count).map(move |name| json!({"name": name, "cron": cron}))
}

impl Rig {
    /// It stands at midnight.
    fn new(jobs: impl IntoIterator<Item = Value>) -> Self {
        let mut core = Core::empty(config(jobs, "2m"), midnight());
        core.turn(Turn::virtual_at(midnight())).unwrap();
        Self { core, now: midnight(), cost: Cost::default() }
    }

    fn turn(&mut self, turn: Turn) {
        self.cost.add(|| self.core.turn(turn).unwrap());
        self.core.skip_checkpoint();
        self.core.take_output();
    }

    fn act(&mut self, action: Action) {
        self.turn(Turn { inputs: vec![Input { received: self.now, action }], ..Turn::virtual_at(self.now) });
    }

    fn post_batches(&mut self, size: usize, events: impl Iterator<Item = Value>) {
        let events =
            Vec::from_iter(events.map(|it| SentEvent::parse(&it.to_string()).unwrap().check(self.now).unwrap()));
        events
            .chunks(size)
            .for_each(|batch| self.act(Action::Events { origin: Origin::Batch, events: batch.to_vec() }));
    }

    fn post(&mut self, events: impl Iterator<Item = Value>) {
        self.post_batches(100, events);
    }

    fn wait(&mut self, span: Span) {
        self.now = self.now + span;
        let to = self.now;
        while let Some(due) = self.core.next_deadline().filter(|due| *due < to) {
            let now = due.max(self.core.engine.now()) + Span::MILLISECOND;
            self.turn(Turn { drained_at: Some(now.min(to)), ..Turn::virtual_at(now.min(to)) });
        }
    }

    /// Starts the runs, ends them half a minute later, and lets their fire time pass.
    fn run(mut self, count: usize, event: impl Fn(usize, &str) -> Value) -> Cost {
        self.post((0..count).map(|number| event(number, "start")));
        self.wait(Span::from_secs(30));
        self.post((0..count).map(|number| event(number, "end")));
        self.wait(Span::from_mins(5));
        self.cost
    }

    fn fail_all(&mut self, count: usize) {
        self.post(names("job", count).map(|job| json!({"job": job, "event": "end", "exit_code": 1})));
        assert_eq!(self.core.engine.open_alerts().count(), count);
    }
}

fn wide(count: usize) -> Rig {
    Rig::new([json!({"name": "a", "every": "1h", "hosts": Vec::from_iter(names("host", count))})])
}

fn listed_hosts(count: usize) -> Cost {
    wide(count).run(
        count,
        |n, event| json!({"job": "a", "event": event, "host": format!("host-{n}"), "run_id": n.to_string()}),
    )
}

fn shared_run_id(count: usize) -> Cost {
    wide(count)
        .run(count, |n, event| json!({"job": "a", "event": event, "host": format!("host-{n}"), "run_id": "today"}))
}

fn missing_hosts(count: usize) -> Cost {
    let mut rig = wide(count);
    rig.wait(Span::from_mins(65));
    assert_eq!(rig.core.engine.open_alerts().count(), count);
    rig.post(names("host", count).map(|host| json!({"job": "a", "event": "end", "host": host})));
    rig.cost
}

fn pods(count: usize) -> Cost {
    let event =
        |n, event: &str| json!({"job": "job-0", "event": event, "host": format!("pod-{n}"), "run_id": format!("{n}")});
    Rig::new(fleet(1, "0 * * * *")).run(count, event)
}

fn locked_pods(count: usize) -> Cost {
    let mut rig = Rig::new(fleet(1, "0 * * * *"));
    let event = |n: usize, event: &str| json!({"job": "job-0", "event": event, "host": format!("pod-{n}")});
    rig.post((0..count).map(|n| event(n, "start")));
    rig.post((1..count).map(|n| event(n, "end")));
    rig.wait(Span::MINUTE);
    rig.post([event(0, "end")].into_iter());
    rig.cost
}

fn shards(count: usize) -> Cost {
    let event = |n, event: &str| json!({"job": "job-0", "event": event, "shard": {"index": n, "total": count}});
    Rig::new(fleet(1, "0 * * * *")).run(count, event)
}

fn full(pool: &str, host: &str) -> Value {
    json!({"event": "pool", "pool": pool, "host": host, "size": 1, "active": 1, "queued": 1})
}

fn pools(count: usize) -> Cost {
    let mut rig = Rig::new([]);
    for _ in 0..3 {
        rig.post((0..count).map(|n| full(&format!("pool-{}", n % 4), &format!("host-{}", n / 4))));
        rig.wait(Span::from_secs(40));
    }
    rig.cost
}

fn waiting_jobs(count: usize) -> Cost {
    let mut rig = Rig::new(names("job", count).map(|name| json!({"name": name, "cron": "0 * * * *", "pool": "p"})));
    for _ in 0..4 {
        rig.post([full("p", "host")].into_iter());
        rig.wait(Span::from_secs(25));
    }
    rig.cost
}

fn silences(count: usize) -> Cost {
    let mut rig = Rig::new([]);
    for job in names("job", count) {
        let matcher = Matcher { job: vec![job.as_str().into()], ..Matcher::default() };
        let silence =
            Silence { id: job.into(), matcher, from: rig.now, until: rig.now + Span::DAY, reason: String::new() };
        rig.act(Action::Control(Control::Silence(silence.into())));
    }
    rig.fail_all(count);
    names("job", count).for_each(|id| rig.act(Action::Control(Control::EndSilence(id.into()))));
    rig.cost
}

fn alerts(count: usize) -> Cost {
    let mut rig = Rig::new([]);
    rig.fail_all(count);
    (1..=count as u64).for_each(|id| rig.act(Action::Control(Control::Acknowledge(id))));
    rig.wait(Span::from_mins(5));
    rig.post(names("job", count).map(|job| json!({"job": job, "event": "end"})));
    rig.cost
}

fn silent_hosts(count: usize) -> Cost {
    let mut rig = Rig::new(fleet(3 * count, "0 * * * *"));
    let ends = || {
        (0..3 * count).map(|n| json!({"job": format!("job-{n}"), "event": "end", "host": format!("host-{}", n / 3)}))
    };
    rig.post(ends());
    rig.wait(Span::from_mins(65));
    assert_eq!(rig.core.engine.open_alerts().count(), 4 * count);
    rig.post_batches(3, ends());
    rig.cost
}

fn announce(instance: &str, presence: Presence, jobs: usize) -> Action {
    let first_due = Some(midnight() + Span::DAY);
    let job = |name: String| ListedJob {
        name: name.into(),
        settings: Default::default(),
        first_due,
        suspended: false,
        problem: None,
        halted: None,
    };
    let (host, jobs) = (Some(instance.into()), names("job", jobs).map(job).collect());
    let inventory = Inventory {
        application: "shop".into(),
        instance: instance.into(),
        host,
        presence,
        exclusive: true,
        jobs,
        sender: Default::default(),
    };
    Action::Inventory(inventory.into())
}

fn instances(count: usize) -> Cost {
    let (mut rig, alive) = (Rig::new([]), || Presence::Heartbeat(Span::MINUTE));
    names("old", count).for_each(|old| rig.act(announce(&old, alive(), 5)));
    rig.post(names("old", count).map(|host| full("p", &host)));
    for (old, new) in names("old", count).zip(names("new", count)) {
        rig.act(announce(&new, alive(), 5));
        rig.act(announce(&old, Presence::Goodbye, 0));
    }
    rig.cost
}

fn inventory(count: usize) -> Cost {
    let mut rig = Rig::new([]);
    rig.act(announce("one", Presence::Heartbeat(Span::MINUTE), count));
    rig.cost
}

impl Rig {
    fn be_away(&mut self, span: Span) {
        self.now = self.now + span;
        self.turn(Turn { now: self.now, drained_at: Some(self.now), ..Turn::default() });
        self.wait(Span::SECOND);
    }
}

fn outages(count: usize) -> Cost {
    let mut rig = Rig::new(fleet(20, "* * * * *"));
    (0..count).for_each(|_| rig.be_away(Span::from_mins(5)));
    rig.cost
}

fn downtime(days: usize) -> Cost {
    let mut rig = Rig::new(fleet(100, "* 9-17 * * 1-5"));
    rig.be_away(Span::DAY * days as i64);
    rig.cost
}

fn paused(days: usize) -> Cost {
    let mut rig = Rig::new(fleet(100, "* * * * *"));
    names("job", 100).for_each(|job| rig.act(Action::Control(Control::Pause(job.into()))));
    rig.wait(Span::DAY * days as i64);
    names("job", 100).for_each(|job| rig.act(Action::Control(Control::Resume(job.into()))));
    rig.wait(Span::MINUTE);
    rig.cost
}

/// A log that was behind catches up, and a hundred jobs have each been missed many times meanwhile.
fn backlog(count: usize) -> Cost {
    let mut rig = Rig::new(fleet(100, "* * * * *"));
    let now = rig.now + Span::from_mins(count as i64 / 100);
    rig.core.engine.await_source(&"log".into());
    rig.wait(now - rig.now);
    rig.turn(Turn { sources_read: vec![("log".into(), now)], ..Turn::virtual_at(now) });
    while rig.core.engine.next_deadline().is_some_and(|due| due < now) {
        rig.turn(Turn { now, drained_at: Some(now), ..Turn::default() });
    }
    rig.cost
}

fn one_instant(count: usize) -> Cost {
    let mut rig = Rig::new(fleet(count, "0 * * * *"));
    rig.wait(Span::from_mins(5));
    rig.cost
}

fn batch(count: usize) -> Cost {
    let mut rig = Rig::new(fleet(1000, "0 * * * *"));
    rig.post_batches(count, (0..count).map(|n| json!({"job": format!("job-{}", n % 1000), "event": "end"})));
    rig.cost
}

fn reload(count: usize, config: Arc<Config>) -> Cost {
    let mut rig = Rig::new(fleet(count, "0 * * * *"));
    rig.turn(Turn { config: Some(config), ..Turn::virtual_at(rig.now) });
    rig.cost
}

fn reload_one(count: usize) -> Cost {
    reload(count, config(fleet(count - 1, "0 * * * *"), "2m"))
}

fn reload_all(count: usize) -> Cost {
    reload(count, config(fleet(count, "0 * * * *"), "3m"))
}

fn files(count: usize) -> Cost {
    let (folder, mut cost, mut follower) = (tempfile::tempdir().unwrap(), Cost::default(), Follower::default());
    for name in names("app", count).flat_map(|stem| [format!("{stem}.log"), format!("{stem}.log.1")]) {
        std::fs::write(folder.path().join(&name), format!("{name}\n")).unwrap();
    }
    let pattern = format!("{}/*.log", folder.path().display());
    let mut sink = |_: Chunk, follower: &mut Follower| {
        follower.take_changes();
        Ok::<_, ()>(())
    };
    for _ in 0..3 {
        cost.add(|| assert_eq!(follower.poll(&pattern, midnight(), &mut sink).unwrap(), count));
    }
    cost
}

fn replay(years: i64) -> Duration {
    let folder = crate::support::Sidecar::prepare(&json!({"jobs": Vec::from_iter(fleet(20, "* * * * *"))}).to_string());
    let lines = [midnight() - Span::from_days(365 * years), midnight()]
        .map(|at| json!({"job": "x", "event": "end", "at": at}).to_string());
    folder.write("events.jsonl", lines.join("\n"));
    let (output, took) =
        crate::measure::timed(|| folder.command(&["replay", "-c", "tickwatch.yaml", "events.jsonl"]).output().unwrap());
    assert!(output.status.success());
    took
}
