//! Outcomes at the sizes where the engine goes by indexes, and counts in bulk.

use serde_json::json;
use tickwatch::model::{Action, Control, Finding, Inventory, Kind, ListedJob, Matcher, Presence, Silence, Status};
use tickwatch::schedule::Cron;
use tickwatch::time::{Span, Timestamp};
use tickwatch::turn::Turn;

use crate::sim::{Sim, time};
use crate::support::{Sidecar, outcome};

fn minute(number: i64) -> Timestamp {
    time("2027-03-01T00:00:00Z") + Span::from_mins(number)
}

fn config(jobs: &str) -> String {
    format!(
        "defaults: {{timezone: UTC, grace: 2m}}
receivers: [{{name: all, webhook: {{url: 'http://127.0.0.1:1'}}}}]
jobs: [{jobs}]"
    )
}

fn start(jobs: &str) -> Sim {
    Sim::new(&config(jobs), minute(0) - Span::SECOND)
}

fn successes(sim: &Sim) -> usize {
    sim.runs.values().filter(|(_, run)| run.status == Status::Success && run.has_start).count()
}

#[test]
fn of_more_listed_hosts_than_a_job_may_have_open_runs_only_the_absent_one_is_missed() {
    let hosts = Vec::from_iter((0..2500).map(|number| format!("host-{number}")));
    let mut sim = start(&format!("{{name: a, cron: '0 * * * *', hosts: {hosts:?}}}"));
    for (at, event) in [(0, "start"), (1, "end")] {
        for host in &hosts[1..] {
            sim.post(minute(at), &json!({"job": "a", "event": event, "host": host, "run_id": "today"}));
        }
    }
    sim.advance(minute(10));
    let opened = Vec::from_iter(sim.opened().iter().map(|alert| (alert.kind(), alert.subject.host.as_deref())));
    assert_eq!((opened, successes(&sim)), (vec![(Kind::Missed, Some("host-0"))], 2499));
}

#[test]
fn two_thousand_pods_on_one_fire_time_are_one_duplicate_and_no_overlap() {
    let mut sim = start("{name: a, cron: '0 * * * *'}");
    for (at, event) in [(0, "start"), (1, "end")] {
        for pod in 0..2000 {
            sim.post(minute(at), &json!({"job": "a", "event": event, "host": format!("pod-{pod}")}));
        }
    }
    sim.advance(minute(10));
    assert_eq!(
        (Vec::from_iter(sim.opened().iter().map(|it| it.kind())), successes(&sim)),
        (vec![Kind::Duplicate], 2000)
    );
}

#[test]
fn of_many_pods_behind_a_lock_only_the_winner_did_the_work() {
    for took in [Span::from_secs(5), Span::from_mins(5)] {
        let mut sim = start("{name: a, cron: '0 * * * *'}");
        let event = |pod: usize, event: &str| json!({"job": "a", "event": event, "host": format!("pod-{pod}")});
        (0..500).for_each(|pod| sim.post(minute(0), &event(pod, "start")));
        (0..500).filter(|pod| *pod != 200).for_each(|pod| sim.post(minute(0) + Span::SECOND / 10, &event(pod, "end")));
        sim.post(minute(0) + took, &event(200, "end"));
        sim.advance(minute(10));
        assert_eq!((sim.story(), successes(&sim), sim.runs.len()), (vec![], 1, 500), "{took}");
    }
}

#[test]
fn a_thousand_shards_with_one_run_id_each_find_their_own_start() {
    let mut sim = start("{name: a, cron: '0 * * * *'}");
    for (at, event) in [(0, "start"), (1, "end")] {
        for shard in (0..1000).filter(|shard| *shard != 7) {
            let event = json!({"job": "a", "event": event, "run_id": "1", "shard": {"index": shard, "total": 1000}});
            sim.post(minute(at), &event);
        }
    }
    sim.advance(minute(10));
    assert!(
        matches!(&sim.opened()[..], [alert] if matches!(&alert.finding, Finding::ShardMissing(it) if it.missing == [7]))
    );
    assert_eq!(successes(&sim), 999);
}

#[test]
fn among_many_silences_each_holds_back_only_its_own() {
    let mut sim = start("");
    let by_job = |job: &str| Matcher { job: vec![job.into()], ..Matcher::default() };
    let named = (0..300).map(|number| by_job(&format!("job-{number}")));
    let others = [by_job("wild-*"), Matcher { host: vec!["db".into()], ..Matcher::default() }];
    for (id, matcher) in named.chain(others).enumerate() {
        let silence =
            Silence { id: id.to_string().into(), matcher, from: minute(0), until: minute(60), reason: String::new() };
        sim.act(minute(0), Action::Control(Control::Silence(silence.into())));
    }
    sim.restart(minute(0));
    for (job, host) in [("job-7", "web"), ("job-8", "web"), ("wild-1", "web"), ("other", "db"), ("loud", "web")] {
        sim.post(minute(1), &json!({"job": job, "event": "end", "exit_code": 1, "host": host}));
    }
    for id in ["7", "301"] {
        sim.act(minute(2), Action::Control(Control::EndSilence(id.into())));
    }
    assert_eq!(Vec::from_iter(sim.notices.iter().map(|(_, it)| it.alert.subject.name())), ["loud", "job-7", "other"]);
}

#[test]
fn a_job_is_retired_only_when_the_last_of_many_instances_that_list_it_has_gone() {
    let mut sim = start("");
    let mut say = |instance: String, presence, jobs: &[&str]| {
        let jobs = jobs.iter().map(|name| ListedJob {
            name: (*name).into(),
            settings: Default::default(),
            first_due: None,
            suspended: false,
            problem: None,
            halted: None,
        });
        let (application, instance, jobs) = ("shop".into(), instance.into(), jobs.collect());
        let inventory = Inventory { application, instance, host: None, presence, jobs, ..Inventory::default() };
        sim.act(minute(0), Action::Inventory(inventory.into()));
        sim.engine.job("dropped").unwrap().retired().is_some()
    };
    let alive = || Presence::Heartbeat(Span::MINUTE);
    for number in 0..500 {
        assert!(!say(format!("old-{number}"), alive(), &["a", "b", "dropped"]));
    }
    for number in 0..500 {
        assert!(!say(format!("new-{number}"), alive(), &["a", "b"]));
        assert_eq!(say(format!("old-{number}"), Presence::Goodbye, &[]), number == 499);
    }
}

#[test]
fn counting_fire_times_in_bulk_agrees_with_visiting_each() {
    for zone in ["America/New_York", "Australia/Lord_Howe", "Africa/Cairo"] {
        for expression in ["*/20 9-17 * * 1-5", "30 0-2 * * *", "7 * 1,15 * *", "10,40 0/30 0-3 * * ?", "0 0 0 L * ?"] {
            let cron = Cron::parse(expression, None, zone.parse().unwrap()).unwrap();
            let (first, through) = (cron.next_after(minute(557)).unwrap(), minute(400 * 1440 + 613));
            let fires = std::iter::successors(Some(first), |fire| cron.next_after(*fire));
            let fires = Vec::from_iter(fires.take_while(|fire| *fire <= through));
            let expected = (fires.len() as u64, *fires.last().unwrap());
            assert_eq!(cron.count_from(first, through), expected, "{expression} in {zone}");
        }
    }
}

#[test]
fn a_long_downtime_counts_an_uneven_schedule_exactly() {
    let mut sim = start("{name: a, cron: '* 9-17 * * 1-5'}");
    sim.restart(minute(28 * 1440));
    sim.advance(minute(28 * 1440 + 5));
    assert_eq!(sim.engine.job("a").unwrap().totals().unobserved, 20 * 9 * 60);
}

#[test]
fn a_replay_counts_every_miss_of_forty_silent_years() {
    let folder = Sidecar::prepare(
        "defaults: {timezone: UTC}
jobs: [{name: a, cron: '* * * * *', grace: 30s, pool: p}, {name: b, every: 1h, grace: 30s},
  {name: c, cron: '* * * * *', grace: 30s, except: ['2000-01-02..2000-01-04'], maintenance: [{cron: '0 2 1 * *', for: 10m}]}]",
    );
    let ends = ["1987-03-01T00:00:40Z", "2027-03-01T00:00:40Z"]
        .map(|at| json!({"job": "x", "event": "end", "at": at}).to_string());
    folder.write("events.json", ends.join("\n"));
    let (_, out, _) = outcome(&mut folder.command(&["replay", "-c", "tickwatch.yaml", "events.json"]));
    let rows = Vec::from_iter(out.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    let hours = (40 * 365 + 10) * 24;
    for (job, missed) in [("a", hours * 60), ("b", hours - 1), ("c", hours * 60 - 3 * 1440 - 480 * 10)] {
        assert!(rows.contains(&format!("{job} {missed} 0 0 {missed} 0 -")), "{out}");
    }
}

#[test]
fn a_backlog_of_deadlines_is_judged_over_several_turns() {
    let mut sim = start("{name: a, cron: '* * * * *'}");
    let now = minute(5000);
    sim.engine.await_source(&"log".into());
    sim.advance(now);
    sim.engine.source_read(&"log".into(), now);
    let missed = Vec::from_iter((0..3).map(|_| {
        let turn = Turn { now, drained_at: Some(now), ..Turn::default() };
        tickwatch::turn::Core::turn(&mut sim, turn).unwrap();
        sim.engine.job("a").unwrap().totals().missed
    }));
    assert!(0 < missed[0] && missed[0] < missed[1] && missed[2] == 4998, "{missed:?}");
}

#[test]
fn a_reload_follows_what_was_added_edited_and_removed_among_jobs_that_stay() {
    let jobs = |jobs: &[(&str, u32)]| {
        Vec::from_iter(jobs.iter().map(|(name, at)| format!("{{name: {name}, cron: '{at} * * * *'}}"))).join(",")
    };
    let mut sim = start(&jobs(&[("a", 10), ("b", 10), ("d", 10), ("e", 10), ("f", 10)]));
    sim.reload(minute(1), &config(&jobs(&[("b", 10), ("c", 20), ("d", 30), ("e", 10)])));
    sim.advance(minute(40));
    let missed = Vec::from_iter(sim.opened().iter().map(|it| (it.subject.name(), (it.opened - minute(0)).secs() / 60)));
    assert_eq!(missed, [("b", 12), ("e", 12), ("c", 22), ("d", 32)]);
}
