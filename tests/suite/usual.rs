//! Judging a fire time against what is usual for its job, and through edits.

use serde_json::json;
use tickwatch::model::{Action, Control, JobSettings, Kind};
use tickwatch::time::{Span, Timestamp};

use crate::sim::{Sim, time};

fn at(clock: &str) -> Timestamp {
    time(&format!("2027-03-01T{clock}Z"))
}

fn config(job: &str) -> String {
    format!("jobs: [{{name: a, timezone: UTC, {job}}}]")
}

impl Sim {
    fn ran(&mut self, started: Timestamp, took: Span) {
        self.post(started, &json!({"job": "a", "event": "start"}));
        self.post(started + took, &json!({"job": "a", "event": "end"}));
    }

    fn kinds(&self) -> Vec<Kind> {
        self.opened().iter().map(|alert| alert.kind()).collect()
    }
}

#[test]
fn a_start_belongs_to_the_fire_time_whose_window_it_is_in() {
    let mut sim = Sim::new(&config("cron: '0 * * * *', grace: 62m"), at("08:30:00"));
    ["09:40:00", "10:59:57", "11:20:00"].into_iter().for_each(|start| sim.ran(at(start), Span::SECOND));
    sim.advance(at("12:30:00"));
    let fires = Vec::from_iter(sim.runs.values().map(|(_, run)| run.fire.unwrap()));
    assert_eq!(fires, ["09:00:00", "10:00:00", "11:00:00"].map(at));
    assert_eq!(sim.kinds(), []);
}

#[test]
fn a_job_that_always_starts_late_is_not_missed_until_it_is_absent() {
    let mut sim = Sim::new(&config("cron: '0 * * * *'"), at("00:30:00"));
    (1..12).for_each(|hour| sim.ran(at("00:08:00") + Span::HOUR * hour, Span::SECOND));
    assert_eq!(sim.kinds(), []);
    assert!(sim.engine.job("a").unwrap().grace_basis().contains("up to 8 min after"));
    sim.advance(at("12:20:00"));
    assert_eq!(sim.kinds(), [Kind::Missed]);
}

#[test]
fn a_job_that_runs_two_hours_later_may_have_been_rescheduled() {
    let mut sim = Sim::new(&config("cron: '0 2 * * *'"), at("01:00:00"));
    sim.ran(at("02:00:00"), Span::SECOND);
    (1..4).for_each(|day| sim.ran(at("04:00:00") + Span::DAY * day, Span::SECOND));
    let advice = sim.engine.alert(Kind::WrongSchedule, "a", None).unwrap().diagnosis().advice;
    assert!(advice.contains("zone") && advice.contains("rescheduled"), "{advice}");
}

#[test]
fn a_cause_is_not_overwritten_by_unknown() {
    let mut sim = Sim::new(&config("cron: '*/10 * * * *'"), at("00:59:00"));
    sim.ran(at("01:00:00"), Span::from_mins(15));
    sim.advance(at("01:45:00"));
    let finding = &sim.engine.alert(Kind::Missed, "a", None).unwrap().finding;
    assert_eq!((finding.cause(), finding.runs_lost()), (Some("overrun"), Some(4)));
}

#[test]
fn a_shorter_grace_raises_no_miss_in_the_past() {
    let mut sim = Sim::new(&config("cron: '0 * * * *', grace: 50m"), at("00:30:00"));
    sim.reload(at("01:20:00"), &config("cron: '0 * * * *', grace: 1m"));
    sim.restart(at("01:20:00"));
    sim.ran(at("01:40:00"), Span::SECOND);
    assert_eq!(sim.kinds(), []);
    sim.advance(at("02:01:01"));
    assert_eq!(sim.kinds(), [Kind::Missed]);
}

#[test]
fn correcting_a_schedule_ends_its_miss_unless_the_job_is_overdue_by_both() {
    for (corrected, is_open) in [("0 1 * * *", false), ("*/30 * * * *", true)] {
        let mut sim = Sim::new(&config("cron: '0 * * * *'"), at("00:30:00"));
        sim.ran(at("01:00:00"), Span::SECOND);
        sim.reload(at("02:10:00"), &config(&format!("cron: '{corrected}'")));
        assert_eq!(sim.kinds(), [Kind::Missed]);
        assert_eq!(sim.engine.alert(Kind::Missed, "a", None).is_some(), is_open, "{corrected}");
    }
}

#[test]
fn a_reported_schedule_does_not_replace_a_typed_one() {
    let mut sim = Sim::new("", at("00:00:00"));
    let typed: JobSettings = serde_json::from_value(json!({"cron": "0 3 * * *", "timezone": "UTC"})).unwrap();
    sim.act(at("00:00:01"), Action::Control(Control::Define("a".into(), typed.into())));
    sim.post(at("00:00:02"), &json!({"job": "a", "event": "end", "schedule": {"every": "1m"}}));
    assert_eq!(sim.engine.job("a").unwrap().next_run(at("00:00:03")), Some(at("03:00:00")));
}

#[test]
fn a_swing_is_no_trend() {
    let slowing = |minutes: fn(i64) -> i64| {
        let mut sim = Sim::new(&config("cron: '0 2 * * *'"), at("01:00:00"));
        (0..60).for_each(|day| sim.ran(at("02:00:00") + Span::DAY * day, Span::from_mins(minutes(day))));
        sim.kinds().contains(&Kind::Slowing)
    };
    assert!(slowing(|day| 10 + day / 2));
    assert!(!slowing(|day| if day % 7 < 2 + day / 20 { 30 } else { 10 }));
}
