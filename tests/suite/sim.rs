//! The engine on a virtual clock.

use std::collections::BTreeMap;

use serde_json::Value;
use tickwatch::config::Config;
use tickwatch::engine::{AlertChange, Change, Engine, Record};
use tickwatch::model::{Action, Alert, Input, Name, Notice, Origin, Run};
use tickwatch::routing::Router;
use tickwatch::sources::events::Written;
use tickwatch::time::{Span, Timestamp};

pub struct Sim {
    pub config: Config,
    pub engine: Engine,
    /// The last version of each closed run, with its job.
    pub runs: BTreeMap<u64, (Name, Run)>,
    pub changes: Vec<AlertChange>,
    pub router: Router,
    pub positions: tickwatch::turn::Positions,
    /// Each with its receiver.
    pub notices: Vec<(Name, Notice)>,
    stored: BTreeMap<String, Vec<u8>>,
}

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

impl Sim {
    pub fn new(config: &str, start: Timestamp) -> Self {
        let config = crate::config::parse(config).unwrap();
        let engine = Engine::new(config.plan.clone(), start);
        Self {
            config,
            engine,
            runs: BTreeMap::new(),
            changes: Vec::new(),
            router: Router::default(),
            positions: Default::default(),
            notices: Vec::new(),
            stored: BTreeMap::new(),
        }
    }

    pub fn post(&mut self, received: Timestamp, event: &Value) {
        let event = Written::parse(&event.to_string()).unwrap().check(received).unwrap();
        self.act(received, Action::Events { origin: Origin::Single, events: vec![event] });
    }

    pub fn act(&mut self, received: Timestamp, action: Action) {
        self.advance(received);
        if let Action::Control(control) = &action {
            self.router.control(control, received);
        }
        if let Action::Position { source, part, position } = action.clone() {
            self.positions.set(source, part, position);
        }
        self.engine.apply(Input { received, action });
        self.collect();
    }

    pub fn advance(&mut self, to: Timestamp) {
        while let Some(due) =
            self.engine.next_deadline().into_iter().chain(self.router.next_deadline()).min().filter(|due| *due < to)
        {
            self.engine.advance(due + Span::MILLISECOND);
            self.collect();
        }
        self.engine.advance(to);
        self.collect();
    }

    fn collect(&mut self) {
        let effects = self.engine.take_effects();
        for entry in effects.history {
            if let tickwatch::model::HistoryEntry::Run { job, run, .. } = entry {
                self.runs.insert(run.id, (self.engine.job_by_id(job).unwrap().job.name.clone(), run));
            }
        }
        self.notices.extend(self.router.route(&effects.alerts, &self.engine, &self.config).notices);
        self.changes.extend(effects.alerts);
    }

    pub fn checkpoint(&mut self) {
        for Record { key, data } in
            [self.engine.snapshot(), self.engine.snapshot_jobs(usize::MAX), self.router.snapshot()].concat()
        {
            match data {
                Some(data) => self.stored.insert(key, data),
                None => self.stored.remove(&key),
            };
        }
    }

    /// Stops now, and starts again at `back` from what was stored.
    pub fn restart(&mut self, back: Timestamp) {
        self.checkpoint();
        let records = self.stored.iter().map(|(key, data)| Record { key: key.clone(), data: Some(data.clone()) });
        self.router = Router::default();
        records.clone().for_each(|record| self.router.absorb(&record).unwrap());
        self.router.reconsider();
        self.engine = Engine::restore(self.config.plan.clone(), &records.collect::<Vec<_>>(), back).0;
        self.engine.was_down(self.engine.now(), back);
        self.engine.configure(self.config.plan.clone());
        self.collect();
    }

    pub fn opened(&self) -> Vec<&Alert> {
        self.changes.iter().filter(|change| change.change == Change::Opened).map(|change| &change.alert).collect()
    }

    /// A line for each opening and resolving.
    pub fn story(&self) -> Vec<String> {
        let told = self.changes.iter().filter(|change| change.change != Change::Updated);
        let mut lines: Vec<String> =
            told.map(|it| format!("{} {:?} {} {:?}", it.at, it.change, it.alert.kind(), it.alert.subject)).collect();
        lines.sort();
        lines
    }
}

/// A small seeded generator, so that a failure names the seed that repeats it.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: i64) -> i64 {
        self.0 = xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes());
        (self.0 % limit.unsigned_abs()).cast_signed()
    }

    pub fn one_in(&mut self, odds: i64) -> bool {
        self.below(odds) == 0
    }
}
