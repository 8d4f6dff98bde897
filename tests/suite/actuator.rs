//! What polling Actuator makes of an application, on a virtual clock.

use serde_json::json;
use tickwatch::model::{Action, Kind, Status};
use tickwatch::sources::actuator::{Responses, read};
use tickwatch::time::Span;
use tickwatch::views::AlertView;

use crate::agent::world::{Jvm, cron};
use crate::boot::{Boot, Reveals, Task};
use crate::sim::{Sim, time};

const CONFIG: &str = "defaults: {timezone: UTC, grace: 20s}
sources: [{name: shop, actuator: {url: 'http://127.0.0.1:1/actuator', host: app-1}}]";
const EVERY_VERSION: [Reveals; 4] = [Reveals::Nothing, Reveals::Timers, Reveals::Executions, Reveals::Both];
const WITH_RUNS: [Reveals; 3] = [Reveals::Timers, Reveals::Executions, Reveals::Both];

struct Watch {
    boot: Boot,
    sim: Sim,
    interval: Span,
    position: Option<String>,
    inventories: u32,
}

impl Watch {
    /// Five minutes before midnight, of an application that has been up for a minute.
    fn new(reveals: Reveals, tasks: Vec<Task>) -> Self {
        let mut boot = Boot::new(reveals, tasks, time("2027-03-01T23:54:00.300Z"));
        boot.run_until(boot.now + Span::MINUTE);
        let mut sim = Sim::new(CONFIG, boot.now);
        sim.engine.await_source(&"shop".into());
        Self { boot, sim, interval: Span::from_millis(5030), position: None, inventories: 0 }
    }

    fn take(&mut self, look: &Responses) {
        let source = self.sim.config.sources[0].clone();
        let settings = source.actuator.as_ref().unwrap();
        let poll = read(&source.name, self.interval, settings, look, self.position.as_deref()).unwrap();
        self.position = poll.position;
        for action in poll.actions {
            self.inventories += u32::from(matches!(action, Action::Inventory(_)));
            self.sim.act(look.answered, action);
        }
        self.sim.engine.source_read(&source.name, look.asked);
        self.sim.advance(look.answered + Span::MILLISECOND);
    }

    fn poll_for(&mut self, span: &str) {
        let until = self.boot.now + span.parse::<Span>().unwrap();
        while self.boot.now < until {
            self.take(&self.boot.look());
            self.boot.run_until(self.boot.now + self.interval);
        }
    }

    /// Each job, and whether it has a schedule.
    fn jobs(&self) -> Vec<(&str, bool)> {
        let mut jobs: Vec<_> =
            self.sim.engine.jobs().map(|it| (it.job.name.as_str(), it.job.schedule.is_some())).collect();
        jobs.sort_unstable();
        jobs
    }

    #[track_caller]
    fn alert(&self, kind: Kind, about: &str) -> AlertView {
        let found = self.sim.engine.open_alerts().find(|it| it.kind() == kind && it.subject.name().ends_with(about));
        let missing = || panic!("{:?} raised no {kind} about {about}: {:#?}", self.boot.reveals, self.sim.story());
        AlertView::new(found.unwrap_or_else(missing), Default::default(), Default::default(), None)
    }

    #[track_caller]
    fn assert_never_alerted(&self) {
        assert_eq!(self.sim.story(), [""; 0], "{:?}, polled every {}", self.boot.reveals, self.interval);
    }
}

fn quick_tasks() -> Vec<Task> {
    vec![
        Task::new("fast", "cron", "2s", "40ms"),
        Task::new("half", "cron", "30s", "900ms"),
        Task::new("rate", "fixedRate", "1s", "10ms"),
        Task::new("delay", "fixedDelay", "7s", "300ms"),
        Task::new("nightly", "cron", "1d", "500ms"),
    ]
}

#[test]
fn runs_between_polls_are_never_missed() {
    for reveals in EVERY_VERSION {
        for interval in [700, 5000, 5030, 47_000] {
            let mut watch = Watch { interval: Span::from_millis(interval), ..Watch::new(reveals, quick_tasks()) };
            watch.poll_for("15m");
            watch.assert_never_alerted();
            assert_eq!((watch.inventories, watch.sim.engine.job_count()), (1, 5));
        }
    }
}

#[test]
fn a_long_run_that_delays_nobody_is_healthy() {
    for reveals in EVERY_VERSION {
        let tasks = vec![Task::new("nightly", "cron", "1d", "8m"), Task::new("rare", "fixedDelay", "6h", "1s")];
        for tasks in [tasks, vec![Task::new("overrunning", "cron", "10s", "93s")]] {
            let mut watch = Watch::new(reveals, tasks);
            watch.poll_for("20m");
            watch.assert_never_alerted();
        }
    }
}

#[test]
fn starvation_is_caught_on_every_version_and_ends() {
    for reveals in EVERY_VERSION {
        let mut watch = Watch::new(reveals, quick_tasks());
        watch.boot.tasks[4].takes = Span::from_mins(4);
        watch.poll_for("8m");
        let missed = watch.alert(Kind::Missed, "half");
        if reveals != Reveals::Executions {
            let summary = watch.alert(Kind::PoolSaturated, "taskScheduler").summary;
            let is_named = summary.contains("nightly") && missed.summary.contains("nightly");
            assert_eq!(is_named, reveals != Reveals::Nothing, "{reveals:?}: {summary} {}", missed.summary);
        }
        watch.poll_for("3m");
        assert_eq!(watch.sim.engine.open_alerts().count(), 0, "{reveals:?}: {:#?}", watch.sim.story());
    }
}

#[test]
fn a_cancelled_task_is_missed() {
    for reveals in WITH_RUNS {
        let mut watch = Watch::new(reveals, quick_tasks());
        watch.poll_for("1m");
        watch.boot.tasks[0].due = None;
        watch.poll_for("2m");
        watch.alert(Kind::Missed, "fast");
        assert_eq!(watch.sim.opened().len(), 1, "{:#?}", watch.sim.story());
    }
}

#[test]
fn a_failure_gives_its_exception() {
    for reveals in WITH_RUNS {
        let mut watch = Watch::new(reveals, quick_tasks());
        watch.boot.tasks[4].fails = true;
        watch.poll_for("6m");
        let error = watch.alert(Kind::Failing, "nightly").error.unwrap();
        let wanted =
            if reveals == Reveals::Timers { "IllegalStateException" } else { "IllegalStateException: db down" };
        assert!(error.ends_with(wanted), "{error}");
    }
}

#[test]
fn a_failure_from_before_the_first_poll_pages_nobody() {
    let mut watch = Watch::new(Reveals::Both, vec![Task::new("nightly", "cron", "1d", "2s")]);
    watch.boot.tasks[0].fails = true;
    watch.boot.run_until(watch.boot.now + Span::HOUR);
    watch.poll_for("1m");
    watch.assert_never_alerted();
    let (_, run) = watch.sim.runs.values().next().unwrap();
    assert_eq!((run.status, run.duration), (Status::Failure, Some(Span::from_secs(2))));
}

#[test]
fn a_job_that_is_always_running_fails_by_its_timer() {
    let mut watch = Watch::new(Reveals::Both, vec![Task::new("busy", "fixedDelay", "1ms", "4s")]);
    watch.boot.tasks[0].fails = true;
    watch.poll_for("1m");
    watch.alert(Kind::Failing, "busy");
}

#[test]
fn a_restart_fails_the_run_that_it_cut_short() {
    for reveals in WITH_RUNS {
        let mut watch = Watch::new(reveals, vec![Task::new("nightly", "cron", "1d", "1h")]);
        watch.poll_for("6m");
        watch.boot.restart();
        watch.poll_for("1m");
        assert!(watch.alert(Kind::Failing, "nightly").error.unwrap().contains("restarted"));
    }
}

#[test]
fn a_restart_invents_no_miss() {
    for reveals in EVERY_VERSION {
        let mut watch = Watch::new(reveals, quick_tasks());
        watch.poll_for("298s");
        // The nightly job has just run, and the next poll will not see that.
        watch.boot.run_until(watch.boot.now + Span::SECOND);
        watch.boot.restart();
        watch.poll_for("3m");
        watch.assert_never_alerted();
    }
}

#[test]
fn an_initial_delay_is_no_miss() {
    let mut watch = Watch::new(Reveals::Both, vec![Task::new("late", "fixedRate", "10s", "1s")]);
    watch.boot.restart();
    watch.boot.tasks[0].due = Some(watch.boot.now + Span::from_mins(10));
    watch.poll_for("12m");
    watch.assert_never_alerted();
    assert!(!watch.sim.runs.is_empty());
}

#[test]
fn jobs_follow_the_application() {
    let mut watch = Watch::new(Reveals::Both, quick_tasks());
    watch.poll_for("1m");
    watch.boot.tasks = vec![Task::new("fast", "cron", "20s", "1s"), Task::new("fast", "cron", "30s", "1s")];
    watch.boot.restart();
    watch.poll_for("6m");
    let opened: Vec<Kind> = watch.sim.opened().iter().map(|alert| alert.kind()).collect();
    assert_eq!((opened, watch.sim.engine.open_alerts().count()), (vec![Kind::JobsVanished], 0));
    assert_eq!((watch.inventories, watch.jobs()), (2, vec![("shop.Jobs.fast", true)]));
    assert_eq!(watch.sim.engine.job("shop.Jobs.fast").unwrap().job.cron().unwrap().expression(), "*/20 * * * * *");
}

#[test]
fn a_slow_answer_is_not_a_wrong_clock() {
    let mut watch = Watch::new(Reveals::Both, Vec::new());
    let look = watch.boot.look();
    watch.take(&Responses { answered: look.asked + Span::from_secs(15), ..watch.boot.look() });
    watch.assert_never_alerted();
    watch.take(&Responses { date: Some(look.asked - Span::MINUTE), ..look });
    watch.alert(Kind::ClockSkew, "app-1");
}

#[test]
fn odd_tasks_and_metrics_do_no_harm() {
    let mut watch = Watch::new(Reveals::Both, Vec::new());
    let tasks = r#"{"cron":[{"runnable":{"target":"a.Bad.cron"},"expression":"61 * *"},{"runnable":{"target":""}}],
        "fixedDelay":[{"runnable":{"target":"a.Once.run"},"interval":9223372036854775807,
            "lastExecution":{"time":"2027-03-01T23:00:00Z","status":"SUCCESS"},
            "nextExecution":{"time":"2319-06-11T00:00:00Z"}}],
        "fixedRate":[],"custom":[{"runnable":{"target":"a.Setup$$Lambda/0x00007f@1b2c"},"trigger":"x"}]}"#;
    let metrics = "executor_active_threads{name=\"x\"} NaN\nexecutor_{{\nexecutor_pool_core_threads 1e400";
    watch.take(&Responses { tasks: tasks.into(), metrics: Ok(metrics.into()), ..watch.boot.look() });
    assert_eq!(watch.jobs(), [("a.Bad.cron", false), ("a.Once.run", false), ("a.Setup", false)]);
}

#[test]
fn each_lambda_is_a_job_that_keeps_its_name() {
    let schedules = [("cron", "30s", "1ms"), ("fixedRate", "10s", "2ms"), ("fixedRate", "10s", "3ms")];
    let mut tasks = Vec::from(schedules.map(|(kind, period, takes)| Task::new("", kind, period, takes)));
    tasks.iter_mut().for_each(|task| task.is_lambda = true);
    let mut watch = Watch::new(Reveals::Both, tasks);
    watch.poll_for("1m");
    watch.boot.restart();
    watch.poll_for("1m");
    watch.assert_never_alerted();
    let names = ["shop.Setup.cron-x-30_x_x_x_x_x", "shop.Setup.every-10s", "shop.Setup.every-10s.2"];
    assert_eq!((watch.inventories, watch.jobs()), (2, names.map(|name| (name, true)).into()));

    watch.boot.tasks[0].due = None;
    watch.boot.tasks[2].fails = true;
    watch.poll_for("2m");
    watch.alert(Kind::Missed, names[0]);
    watch.alert(Kind::Failing, names[2]);
    assert_eq!(watch.sim.opened().len(), 2, "{:#?}", watch.sim.story());
}

#[test]
fn tasks_of_one_class_are_kept_apart_however_they_are_named() {
    for targets in [
        ["a.Sync$$Lambda$395/212874257", "a.Sync$$Lambda$396/1881585646"],
        ["a.Sync$$Lambda$1078/0x0000000800c4@1b2c", "a.Sync$$Lambda$1078/0x0000000800c4@3d4e"],
        ["a.Sync@1b2c", "a.Sync@3d4e"],
        ["a.Sync", "a.Sync"],
    ] {
        let mut watch = Watch::new(Reveals::Nothing, Vec::new());
        let entry = |target, interval| json!({"runnable": {"target": target}, "interval": interval});
        let tasks = json!({"fixedDelay": [entry(targets[0], 90_000), entry(targets[1], 500)]});
        watch.take(&Responses { tasks: tasks.to_string(), ..watch.boot.look() });
        assert_eq!(watch.jobs(), [("a.Sync.delay-500ms", true), ("a.Sync.delay-90s", true)]);
    }
}

#[test]
fn the_applications_json_settings_change_nothing() {
    for tasks in [
        r#"{"fixed_delay":[{"runnable":{"target":"a.B.c"},"initial_delay":0,"interval":5000}]}"#,
        r#"{"cron":null,"fixed-rate":[{"runnable":{"target":"a.B.c"},"interval":"5000"}]}"#,
        r#"{"Cron":[],"FixedRate":[{"Runnable":{"Target":"a.B.c"},"Interval":5000}]}"#,
    ] {
        let mut watch = Watch::new(Reveals::Nothing, Vec::new());
        watch.take(&Responses { tasks: tasks.into(), ..watch.boot.look() });
        assert_eq!(watch.sim.engine.job("a.B.c").unwrap().job.period(), Some(Span::from_secs(5)), "{tasks}");
        watch.take(&Responses { tasks: "{}".into(), ..watch.boot.look() });
        assert_eq!(watch.jobs(), []);
    }
}

#[test]
fn losing_prometheus_is_an_error_only_where_it_alone_showed_the_runs() {
    for reveals in [Reveals::Nothing, Reveals::Timers, Reveals::Both] {
        let mut watch = Watch::new(reveals, quick_tasks());
        watch.poll_for("1m");
        let broken = |watch: &Watch| Responses { metrics: Err("/prometheus answered 500".into()), ..watch.boot.look() };
        if reveals == Reveals::Timers {
            let settings = watch.sim.config.sources[0].actuator.as_ref().unwrap();
            let poll = read(&"shop".into(), watch.interval, settings, &broken(&watch), watch.position.as_deref());
            assert!(poll.unwrap_err().contains("/prometheus answered 500"));
            continue;
        }
        for _ in 0..30 {
            watch.take(&broken(&watch));
            watch.boot.run_until(watch.boot.now + watch.interval);
        }
        watch.poll_for("5m");
        watch.assert_never_alerted();
    }
}

#[test]
fn a_job_that_the_agent_reports_too_has_one_run_each_time_and_no_miss_is_hidden() {
    for reveals in EVERY_VERSION {
        let mut watch = Watch::new(reveals, vec![Task::new("half", "cron", "30s", "900ms")]);
        watch.poll_for("1s");
        let polled = watch.sim.engine.jobs().next().unwrap();
        let (name, application) = (polled.job.name.clone(), polled.application().unwrap().to_string().leak());
        let jvm = Jvm { application, ..Jvm::on("pod-7", [cron(&name, "*/30 * * * * *")]) };
        let before = watch.sim.runs.len() + polled.open_runs().len();
        for second in 10..400 {
            let now = time("2027-03-01T23:55:00Z") + Span::from_secs(second);
            if second % 10 == 0 {
                jvm.beat(&mut watch.sim, now);
            }
            if second % 30 < 2 && second < 320 {
                let event = if second % 30 == 0 { "start" } else { "end" };
                jvm.send(&mut watch.sim, now, json!({"job": name, "event": event, "run_id": second / 30}));
            }
            if second % 5 == 2 {
                watch.boot.run_until(now);
                watch.take(&watch.boot.look());
            }
            if second == 320 {
                watch.assert_never_alerted();
                assert_eq!((watch.sim.runs.len() - before, watch.jobs().len()), (10, 1), "{reveals:?}");
            }
        }
        watch.alert(Kind::Missed, "half");
    }
}
