//! Jobs that outlive their declarations, and the instances that list them, on a virtual clock.

use serde_json::{Value, json};
use tickwatch::engine::Change;
use tickwatch::model::{
    Action, Control, Event, HistoryEntry, Inventory, JobSettings, Kind, ListedJob, Origin, Presence, Reporter, Status,
};
use tickwatch::sources::events::SentEvent;
use tickwatch::time::{Span, Timestamp};

use crate::sim::{Sim, time};

fn second(number: i64) -> Timestamp {
    time("2027-03-01T00:00:00Z") + Span::from_secs(number)
}

fn config(jobs: &[&str]) -> String {
    let jobs: Vec<String> = jobs.iter().map(|name| format!("{{name: {name}, cron: '0 * * * *'}}")).collect();
    format!("defaults: {{timezone: UTC, grace: 2m}}\njobs: [{}]", jobs.join(","))
}

/// Each opening and ending, with its second.
fn story(sim: &Sim) -> Vec<String> {
    let told = sim.changes.iter().filter(|change| change.change != Change::Updated).map(|change| {
        let alert = &change.alert;
        let what = match change.change {
            Change::Opened => "opened",
            _ if alert.retired => "retired",
            _ if alert.dismissed => "dismissed",
            _ => "resolved",
        };
        format!("{} {what} {} {}", (change.at - second(0)).secs(), alert.kind(), alert.subject.name())
    });
    told.collect()
}

fn names(sim: &Sim) -> Vec<&str> {
    let mut names: Vec<&str> = sim.engine.jobs().map(|job| job.job.name.as_str()).collect();
    names.sort_unstable();
    names
}

fn teach_and_fail(sim: &mut Sim, job: &str) {
    (1..=5).for_each(|at| sim.post(second(at), &json!({"job": job, "event": "end", "duration_ms": 700})));
    sim.post(second(6), &json!({"job": job, "event": "end", "status": "failure"}));
}

#[test]
fn a_job_declared_again_is_whole_and_still_wrong() {
    let mut sim = Sim::new(&config(&["a", "b", "c"]), second(1));
    teach_and_fail(&mut sim, "a");
    let id = sim.engine.job("a").unwrap().id();
    sim.reload(second(10), &config(&["b", "c"]));
    assert_eq!(names(&sim), ["b", "c"]);
    sim.restart(second(20));
    sim.reload(second(30), &config(&["a", "b", "c"]));
    assert_eq!(story(&sim), ["6 opened failing a", "10 retired failing a", "30 opened failing a"]);
    let job = sim.engine.job("a").unwrap();
    assert_eq!((job.id(), job.usual().baseline(), job.retired()), (id, Some(Span::from_millis(700)), None));
}

#[test]
fn a_retired_job_owes_nothing_is_watched_again_if_it_runs_and_expires() {
    let mut sim = Sim::new(&config(&["a", "b"]), second(1));
    sim.reload(second(10), &config(&["b"]));
    sim.act(second(11), Action::Control(Control::Pause("b".into())));
    sim.post(second(9000), &json!({"job": "a", "event": "end", "at": second(5), "status": "failure"}));
    assert_eq!(story(&sim), [""; 0]);
    sim.post(second(9100), &json!({"job": "a", "event": "end", "status": "failure"}));
    assert_eq!((names(&sim), story(&sim)), (vec!["a", "b"], vec!["9100 opened failing a".into()]));
    sim.act(second(9200), Action::Expire { before: second(9150) });
    assert_eq!(names(&sim), ["b"]);
    assert!(matches!(sim.history.last(), Some(HistoryEntry::JobRemoved(_))));
}

#[test]
fn a_config_that_loses_most_jobs_waits_tells_and_only_then_retires() {
    let all = config(&["a", "b", "c"]);
    let mut sim = Sim::new(&all, second(1));
    teach_and_fail(&mut sim, "a");
    sim.reload(second(10), &config(&[]));
    sim.reload(second(13), &all);
    sim.reload(second(100), &config(&["c"]));
    sim.advance(second(200));
    sim.restart(second(200));
    assert_eq!(names(&sim), ["a", "b", "c"]);
    sim.advance(second(500));
    let wanted = [
        "6 opened failing a",
        "115 opened jobs_vanished the config file",
        "400 retired failing a",
        "400 dismissed jobs_vanished the config file",
    ];
    assert_eq!((names(&sim), story(&sim)), (vec!["c"], wanted.map(String::from).into()));
}

#[test]
fn a_renamed_job_keeps_its_history_and_baseline() {
    let mut sim = Sim::new(&config(&["old", "other"]), second(1));
    teach_and_fail(&mut sim, "old");
    let old = sim.engine.job("old").unwrap().id();
    sim.reload(second(10), &config(&["new", "other"]));
    sim.act(second(11), Action::Control(Control::Rename { from: "old".into(), to: "new".into() }));
    sim.post(second(12), &json!({"job": "stray", "event": "start", "run_id": "1"}));
    sim.checkpoint();
    sim.act(second(13), Action::Control(Control::Rename { from: "stray".into(), to: "named".into() }));
    sim.restart(second(13));
    let new = sim.engine.job("new").unwrap();
    assert!(new.ids().any(|id| id == old) && new.usual().baseline().is_some() && sim.engine.job("old").is_none());
    assert_eq!((names(&sim), sim.engine.job("named").unwrap().open_runs().len()), (vec!["named", "new", "other"], 1));
}

fn inventory(application: &str, instance: &str, jobs: &[&str]) -> Inventory {
    let settings = || JobSettings { every: Some(Span::MINUTE), ..JobSettings::default() }.into();
    Inventory {
        sender: Default::default(),
        application: application.into(),
        instance: instance.into(),
        host: Some(instance.into()),
        presence: Presence::Heartbeat(Span::from_secs(30)),
        exclusive: false,
        jobs: jobs
            .iter()
            .map(|name| ListedJob { name: (*name).into(), settings: settings(), ..ListedJob::default() })
            .collect(),
    }
}

fn beat(sim: &mut Sim, at: i64, inventory: &Inventory) {
    sim.act(second(at), Action::Inventory(inventory.clone().into()));
}

fn report(sim: &mut Sim, at: i64, from: &Inventory, event: Value) {
    let Ok(Event::Job(mut event)) = SentEvent::parse(&event.to_string()).unwrap().check(second(at)) else { panic!() };
    event.host = from.host.clone();
    event.reporter =
        Some(Reporter { application: from.application.clone(), instance: Some(from.instance.clone()) }.into());
    sim.act(second(at), Action::Events { origin: Origin::Single, events: vec![Event::Job(event)] });
}

#[test]
fn a_rolling_deploy_retires_what_the_new_version_lacks_and_pages_nobody() {
    let mut sim = Sim::new(&config(&[]), second(0));
    let old = inventory("shop", "v1", &["kept", "dropped", "delayed"]);
    let mut new = inventory("shop", "v2", &["kept", "delayed"]);
    new.jobs[1].first_due = Some(second(600));
    beat(&mut sim, 0, &old);
    beat(&mut sim, 20, &new);
    assert_eq!(names(&sim), ["delayed", "dropped", "kept"]);
    report(&mut sim, 25, &old, json!({"job": "kept", "event": "start"}));
    beat(&mut sim, 30, &Inventory { presence: Presence::Goodbye, ..old });
    assert_eq!(names(&sim), ["delayed", "kept"]);
    for at in (60..=720).step_by(60) {
        beat(&mut sim, at, &new);
        report(&mut sim, at, &new, json!({"job": "kept", "event": "end"}));
        sim.restart(second(at));
    }
    assert!(sim.runs.values().any(|(_, run)| run.status == Status::Lost));
    sim.advance(second(721));
    assert_eq!(story(&sim), ["720 opened missed delayed"]);
}

#[test]
fn a_silent_application_is_one_alert_and_its_open_runs_excuse_nothing() {
    let mut sim = Sim::new(
        "defaults: {grace: 2m, concurrency: skip}\nreceivers: [{name: ops, webhook: {url: 'http://a'}}]",
        second(0),
    );
    let shop = inventory("shop", "v1", &["a", "b"]);
    beat(&mut sim, 0, &shop);
    report(&mut sim, 1, &shop, json!({"job": "a", "event": "start"}));
    sim.advance(second(400));
    assert_eq!(story(&sim), ["100 opened host_silent shop", "180 opened missed b", "181 opened missed a"]);
    assert_eq!(sim.notices.iter().map(|(_, notice)| notice.alert.kind()).collect::<Vec<_>>(), [Kind::HostSilent]);
    beat(&mut sim, 410, &inventory("shop", "v2", &["a", "b"]));
    assert_eq!(
        (story(&sim).pop().unwrap(), sim.engine.instances().count()),
        ("410 resolved host_silent shop".into(), 1)
    );
}

#[test]
fn two_applications_share_no_job() {
    let mut sim = Sim::new(&config(&[]), second(0));
    let (shop, bank) = (inventory("shop", "1", &["sync"]), inventory("bank", "2", &["sync"]));
    [&shop, &bank].into_iter().for_each(|each| beat(&mut sim, 0, each));
    report(&mut sim, 1, &bank, json!({"job": "sync", "event": "end"}));
    assert_eq!(names(&sim), ["bank/sync", "sync"]);
    assert_eq!(sim.runs.values().map(|(job, _)| job.as_str()).collect::<Vec<_>>(), ["bank/sync"]);
}

#[test]
fn two_reporters_of_one_run_make_one_run_and_a_failure_wins() {
    let logged = |phase: &str| (true, json!({"job": "a", "event": phase, "run_id": "pid", "host": "web1"}));
    let wrapped = |phase: &str| {
        (false, json!({"job": "a", "event": phase, "run_id": "own", "host": "web1.example.com", "exit_code": 1}))
    };
    for order in [[0, 1, 2, 3], [0, 2, 1, 3], [0, 2, 3, 1], [2, 3, 0, 1], [2, 0, 1, 3], [2, 0, 3, 1]] {
        let mut sim = Sim::new(&config(&["a"]), second(-1));
        for index in order {
            let (is_logged, mut event) =
                [logged("start"), logged("end"), wrapped("start"), wrapped("end")][index].clone();
            event["at"] = json!(second(index as i64 % 2));
            let origin = if is_logged { Origin::Source("syslog".into()) } else { Origin::Batch };
            let events = vec![SentEvent::parse(&event.to_string()).unwrap().check(second(2)).unwrap()];
            sim.act(second(2), Action::Events { origin, events });
        }
        assert_eq!(sim.runs.values().map(|(_, run)| run.status).collect::<Vec<_>>(), [Status::Failure], "{order:?}");
        assert_eq!(story(&sim), ["2 opened failing a"], "{order:?}");
    }
}

#[test]
fn a_job_whose_record_is_spoilt_keeps_its_history_and_the_others_everything() {
    let mut sim = Sim::new(&config(&["a", "b"]), second(1));
    ["a", "b"].into_iter().for_each(|job| teach_and_fail(&mut sim, job));
    let id = sim.engine.job("a").unwrap().id();
    sim.checkpoint();
    sim.records.insert(format!("job/{}/a", id.0), b"spoilt".into());
    sim.crash(second(10));
    let baseline = |job| sim.engine.job(job).unwrap().usual().baseline().is_some();
    assert_eq!((sim.engine.job("a").unwrap().id(), baseline("a"), baseline("b")), (id, false, true));
}

#[test]
fn one_more_open_run_writes_one_run() {
    let mut sim = Sim::new("", second(0));
    (0..100).for_each(|run| sim.post(second(1), &json!({"job": "a", "event": "start", "run_id": run})));
    sim.checkpoint();
    sim.post(second(2), &json!({"job": "a", "event": "start", "run_id": "last"}));
    assert_eq!(sim.checkpoint().iter().filter(|key| key.starts_with("run/")).count(), 1);
}
