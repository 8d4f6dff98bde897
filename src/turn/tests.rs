//! The real engine is not known to panic, so in this crate's own tests some names make a turn do so.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Core, InboxRow, Journal, Panic, TakeOver, TakenOver, Turn};
use crate::config::Config;
use crate::engine::{Effects, Engine, Record};
use crate::model::{Action, Event, HistoryEntry, Input, JobEvent, Kind, Origin, Phase, Status};
use crate::time::{Span, Timestamp};

/// A turn with the job `hangs` waits here twice: once to say that it hangs, and once to go on.
pub(crate) static HANG: std::sync::Barrier = std::sync::Barrier::new(2);

/// Called after the engine and the router have done their work, so that they are left half changed.
pub(super) fn trip(engine: &Engine, effects: &Effects) {
    assert!(!engine.jobs().any(|it| it.job.name.starts_with("panics-at-once")), "tripped by a job");
    let is_missed = engine.alert(Kind::Missed, "panics-when-missed", None).is_some();
    assert!(!is_missed, "tripped by a deadline");
    let has_run = effects.history.iter().any(|entry| matches!(entry, HistoryEntry::Run { .. }));
    if has_run && engine.job("hangs").is_some() {
        HANG.wait();
        HANG.wait();
    }
    let is_failing = engine.alert(Kind::Failing, "panics-once-failing", None).is_some();
    assert!(!(has_run && is_failing && effects.alerts.iter().all(|it| it.at > it.alert.opened)), "tripped by state");
}

pub(crate) fn ended(status: Status, jobs: &[&str]) -> Action {
    let events = jobs.iter().map(|job| Event::Job(JobEvent::new(*job, Phase::End(status)))).collect();
    Action::Events { origin: Origin::Batch, events }
}

fn config(jobs: &str) -> Arc<Config> {
    Config::parse(&format!("defaults: {{timezone: UTC}}\njobs: [{jobs}]"), "".as_ref()).unwrap().into()
}

/// A leader with its store in memory, which commits every turn.
struct Leader {
    core: Core,
    config: Arc<Config>,
    now: Timestamp,
    records: BTreeMap<String, Vec<u8>>,
    inbox: Vec<InboxRow>,
    runs: usize,
    set_aside: Vec<String>,
}

impl Leader {
    fn new(jobs: &str) -> Self {
        let (config, now) = (config(jobs), "2027-03-01T00:10:00Z".parse().unwrap());
        let (records, inbox, set_aside) = Default::default();
        let mut leader =
            Self { core: Core::empty(config.clone(), now), config, now, records, inbox, runs: 0, set_aside };
        leader.take_over(None);
        leader
    }

    fn take_over(&mut self, panic: Option<Box<Panic>>) {
        let records = self.records.iter().map(|(key, data)| Record { key: key.clone(), data: Some(data.clone()) });
        let (config, inbox, now) = (self.config.clone(), self.inbox.clone(), self.now);
        let from = TakeOver {
            config,
            records: records.collect(),
            revision: 0,
            latest: Default::default(),
            inbox,
            now,
            awaits_sources: true,
            panic,
        };
        let TakenOver { core, set_aside, .. } = from.run().unwrap();
        self.core = core;
        self.turn(Turn { set_aside, ..Turn::default() });
    }

    fn turn(&mut self, turn: Turn) {
        if let Err(panic) = self.core.turn(Turn { now: self.now, is_virtual: true, drained_at: Some(self.now), ..turn })
        {
            return self.take_over(Some(panic));
        }
        let checkpoint = self.core.begin_checkpoint();
        for Record { key, data } in std::iter::from_fn(|| self.core.next_records()).flatten() {
            match data {
                Some(data) => self.records.insert(key, data),
                None => self.records.remove(&key),
            };
        }
        self.inbox.retain(|row| !checkpoint.consumed.contains(&row.id));
        self.runs += checkpoint.history.iter().filter(|it| matches!(it, HistoryEntry::Run { .. })).count();
        self.set_aside.extend(checkpoint.set_aside.iter().map(|it| format!("{} {}", it.origin, it.name)));
    }

    fn send(&mut self, actions: impl IntoIterator<Item = Action>) {
        self.now = self.now + Span::MINUTE;
        let inputs: Vec<Input> = actions.into_iter().map(|action| Input { received: self.now, action }).collect();
        self.inbox.push(InboxRow { id: 1, journal: Journal::of(&inputs) });
        self.turn(Turn { rows: vec![1], inputs, ..Turn::default() });
    }

    fn has_alert(&self, kind: Kind, name: &str) -> bool {
        self.core.engine.alert(kind, name, None).is_some()
    }

    #[track_caller]
    fn assert_set_aside(&mut self, wanted: &[&str]) {
        assert!(self.has_alert(Kind::MonitorFault, "tickwatch") && self.inbox.is_empty());
        assert_eq!(self.set_aside.len(), wanted.len(), "{:?}", self.set_aside);
        assert!(self.set_aside.iter().zip(wanted).all(|(it, wanted)| it.starts_with(wanted)), "{:?}", self.set_aside);
    }
}

#[test]
fn an_event_that_panics_costs_its_row_nothing_else_and_no_restart_meets_it() {
    let mut leader = Leader::new("");
    leader.send([ended(Status::Success, &["a"])]);
    leader.send([ended(Status::Success, &["a", "panics-at-once", "b"]), ended(Status::Failure, &["c"])]);
    leader.take_over(None);
    leader.assert_set_aside(&["inbox 1, an event of panics-at-once"]);
    assert!(leader.runs == 4 && leader.has_alert(Kind::Failing, "c"));

    leader.now = leader.now + Span::DAY;
    leader.send([]);
    assert!(!leader.has_alert(Kind::MonitorFault, "tickwatch"));
}

#[test]
fn a_flood_of_such_events_is_got_through() {
    let mut leader = Leader::new("");
    let names: Vec<String> = (0..500).map(|number| format!("panics-at-once-{number}")).collect();
    leader
        .send([ended(Status::Failure, &["a"]), ended(Status::Success, &Vec::from_iter(names.iter().map(|it| &**it)))]);
    assert_eq!((leader.runs, leader.set_aside.len(), leader.core.engine.job_count()), (1, 500, 1));
}

#[test]
fn a_deadline_that_panics_costs_one_job_its_memory() {
    let hourly = "cron: '0 * * * *', grace: 1m";
    let mut leader = Leader::new(&format!("{{name: a, {hourly}}}, {{name: panics-when-missed, {hourly}}}"));
    leader.now = leader.now + Span::HOUR;
    leader.send([ended(Status::Success, &["b"])]);
    leader.assert_set_aside(&["state job/"]);
    assert!(leader.runs == 1 && leader.has_alert(Kind::Missed, "a"));
    assert!(leader.core.engine.job("panics-when-missed").is_some(), "it is watched afresh");
}

#[test]
fn state_that_no_event_gets_past_is_set_aside_at_the_second() {
    let mut leader = Leader::new("");
    leader.send([ended(Status::Failure, &["panics-once-failing"])]);
    leader.send([ended(Status::Failure, &["panics-once-failing"])]);
    leader.send([ended(Status::Failure, &["panics-once-failing"])]);
    leader.assert_set_aside(&["inbox", "state"]);
    assert_eq!(leader.runs, 2);
}

#[test]
fn a_configured_job_that_panics_is_left_out_at_a_start_and_at_a_reload() {
    let mut leader = Leader::new("{name: a}, {name: panics-at-once}, {name: z}");
    leader.assert_set_aside(&["config job panics-at-once"]);
    assert_eq!(leader.core.engine.job_count(), 2);

    let mut leader = Leader::new("{name: a}");
    leader.config = config("{name: a}, {name: panics-at-once}, {name: z}");
    leader.turn(Turn { config: Some(leader.config.clone()), ..Turn::default() });
    leader.assert_set_aside(&["config job panics-at-once"]);
    assert_eq!(leader.core.engine.job_count(), 2);
}

#[test]
fn an_input_of_another_version_spoils_no_other_in_its_row() {
    let mut leader = Leader::new("");
    let journal = |job| Journal::of(&[Input { received: leader.now, action: ended(Status::Success, &[job]) }]);
    let mut newer = journal("b").into_bytes();
    newer[0] += 1;
    let bytes = [journal("a").into_bytes(), newer, journal("c").into_bytes(), vec![1, 0]].concat();
    leader.inbox.push(InboxRow { id: 7, journal: Journal::from_bytes(bytes) });
    leader.take_over(None);
    leader.assert_set_aside(&["inbox 7", "inbox 7"]);
    assert_eq!(leader.runs, 2);
}

#[test]
fn any_one_record_can_be_unreadable() {
    let prepare = || {
        let mut leader = Leader::new("{name: a, cron: '0 * * * *'}");
        leader.send([ended(Status::Failure, &["a", "b"])]);
        leader
    };
    for key in prepare().records.into_keys() {
        let mut leader = prepare();
        leader.records.insert(key.clone(), vec![0xc1; 3]);
        leader.take_over(None);
        leader.take_over(None);
        leader.assert_set_aside(&[&format!("state {key}")]);
        assert!(leader.has_alert(Kind::Failing, "a") || leader.has_alert(Kind::Failing, "b"), "{key}");
    }
}
