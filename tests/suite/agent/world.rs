use serde_json::{Value, json};
use tickwatch::model::{Action, Alert, Inventory, Kind, Presence, Run};
use tickwatch::sources::inventory::SentJob;
use tickwatch::time::{Span, Timestamp};

use crate::sim::{Sim, time};

pub fn at(secs: i64) -> Timestamp {
    time("2027-03-01T10:00:00Z") + Span::from_secs(secs)
}

pub fn every(name: &str, period: &str) -> Value {
    json!({"name": name, "every": period, "concurrency": "skip"})
}

pub fn cron(name: &str, cron: &str) -> Value {
    json!({"name": name, "cron": cron, "dialect": "spring", "timezone": "UTC", "concurrency": "skip"})
}

pub fn with(mut object: Value, key: &str, value: impl serde::Serialize) -> Value {
    object[key] = json!(value);
    object
}

#[derive(Clone)]
pub struct Jvm {
    pub application: &'static str,
    pub id: &'static str,
    pub host: &'static str,
    pub jobs: Vec<Value>,
}

impl Jvm {
    pub fn on(host: &'static str, jobs: impl IntoIterator<Item = Value>) -> Self {
        Self { application: "shop", id: host, host, jobs: jobs.into_iter().collect() }
    }

    pub fn say(&self, sim: &mut Sim, now: Timestamp, presence: Presence) {
        let listed = |job: &Value| {
            let (job, fault) = SentJob::read(&job.to_string()).unwrap().into_listed(&sim.config.plan);
            assert_eq!(fault, None);
            job
        };
        let inventory = Inventory {
            application: self.application.into(),
            instance: self.id.into(),
            host: Some(self.host.into()),
            presence,
            jobs: self.jobs.iter().map(listed).collect(),
            ..Inventory::default()
        };
        sim.act(now, Action::Inventory(inventory.into()));
    }

    pub fn beat(&self, sim: &mut Sim, now: Timestamp) {
        self.say(sim, now, Presence::Heartbeat(Span::from_secs(10)));
    }

    pub fn send(&self, sim: &mut Sim, now: Timestamp, mut event: Value) {
        for (key, value) in [("application", self.application), ("instance", self.id), ("host", self.host)] {
            event[key] = value.into();
        }
        sim.post(now, &with(event, "at", now));
    }
}

type Deed = Box<dyn FnOnce(&mut Sim, Timestamp)>;

/// What the JVMs will do, in any order. Times are in seconds.
pub struct World {
    pub sim: Sim,
    deeds: Vec<(Timestamp, Deed)>,
}

impl World {
    pub fn new() -> Self {
        Self { sim: Sim::new("", at(0)), deeds: Vec::new() }
    }

    fn plan(&mut self, when: Timestamp, jvm: &Jvm, deed: impl FnOnce(&Jvm, &mut Sim, Timestamp) + 'static) {
        let jvm = jvm.clone();
        self.deeds.push((when, Box::new(move |sim, now| deed(&jvm, sim, now))));
    }

    /// It is killed at `until`, unless it says goodbye.
    pub fn lives(&mut self, jvm: &Jvm, from: i64, until: i64) {
        (from..until).step_by(10).for_each(|secs| self.plan(at(secs), jvm, Jvm::beat));
    }

    pub fn leaves(&mut self, jvm: &Jvm, secs: i64) {
        self.plan(at(secs), jvm, |jvm, sim, now| jvm.say(sim, now, Presence::Goodbye));
    }

    /// About the run that began at `began`.
    pub fn says(&mut self, jvm: &Jvm, job: &str, began: i64, after: Span, event: Value) {
        let event = with(with(event, "job", job), "run_id", format!("{}-{began}", jvm.id));
        self.plan(at(began) + after, jvm, |jvm, sim, now| jvm.send(sim, now, event));
    }

    pub fn starts(&mut self, jvm: &Jvm, job: &str, began: i64) {
        self.says(jvm, job, began, Span::ZERO, json!({"event": "start"}));
    }

    pub fn runs(&mut self, jvm: &Jvm, job: &str, starts: impl IntoIterator<Item = i64>, millis: i64, status: &str) {
        for began in starts {
            self.starts(jvm, job, began);
            self.says(jvm, job, began, Span::from_millis(millis), json!({"event": "end", "status": status}));
        }
    }

    /// Ends with a restart of tickwatch, so that whatever follows depends on what was stored.
    pub fn until(&mut self, secs: i64) -> &mut Self {
        self.deeds.sort_by_key(|(when, _)| *when);
        let due = self.deeds.partition_point(|(when, _)| *when <= at(secs));
        self.deeds.drain(..due).for_each(|(when, deed)| deed(&mut self.sim, when));
        self.sim.advance(at(secs));
        self.sim.restart(at(secs));
        self
    }

    /// Every alert that has opened.
    pub fn raised(&self) -> Vec<String> {
        self.sim.opened().iter().map(|alert| format!("{} {}", alert.kind(), alert.subject.name())).collect()
    }

    #[track_caller]
    pub fn assert_quiet(&self) {
        assert_eq!(self.sim.story(), [""; 0]);
    }

    pub fn open(&self, kind: Kind) -> Option<&Alert> {
        self.sim.engine.open_alerts().find(|alert| alert.kind() == kind)
    }

    pub fn jobs(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.sim.engine.jobs().map(|job| job.job.name.as_str()).collect();
        names.sort_unstable();
        names
    }

    pub fn stored(&self) -> Vec<&Run> {
        self.sim.runs.values().map(|(_, run)| run).collect()
    }
}
