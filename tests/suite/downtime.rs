//! tickwatch's own absences, and jumps of its own clock, on a virtual one.

use serde_json::json;
use tickwatch::model::kinds::MonitorGap;
use tickwatch::model::{Action, Blind, Event, Finding, Input, JobEvent, Kind, Origin, Phase, Severity, Stated, Status};
use tickwatch::time::{Span, Timestamp};
use tickwatch::turn::{Door, Moment, Turn};

use crate::sim::{Sim, time};

fn minute(number: i64) -> Timestamp {
    time("2027-03-01T00:00:00Z") + Span::from_mins(number)
}

fn start(jobs: &str) -> Sim {
    Sim::new(&format!("defaults: {{timezone: UTC, grace: 2m}}\njobs: [{jobs}]"), minute(0) - Span::SECOND)
}

fn ping(sim: &mut Sim, at: Timestamp, job: &str, event: &str) {
    sim.post(at, &json!({"job": job, "event": event}));
}

fn raised(sim: &Sim) -> Vec<String> {
    sim.opened()
        .iter()
        .map(|alert| format!("{} {} {}", (alert.opened - minute(0)).secs() / 60, alert.kind(), alert.subject.name()))
        .collect()
}

#[test]
fn a_hundred_deadlines_in_a_gap_are_one_notice_and_the_dead_job_is_caught_next_time() {
    let names: Vec<String> = (0..100).map(|job| format!("job-{job}")).collect();
    let mut sim =
        start(&names.iter().map(|name| format!("{{name: {name}, cron: '0 * * * *'}}")).collect::<Vec<_>>().join(","));
    names.iter().for_each(|name| ping(&mut sim, minute(0), name, "end"));
    sim.advance(minute(50));
    sim.restart(minute(70));
    names[1..].iter().for_each(|name| ping(&mut sim, minute(120), name, "end"));
    sim.advance(minute(130));
    assert_eq!(raised(&sim), ["70 monitor_gap tickwatch", "122 missed job-0"]);
    assert!(matches!(sim.opened()[0].finding, Finding::MonitorGap(MonitorGap { count: 100, .. })));
}

#[test]
fn a_restart_postpones_no_deadline() {
    let mut sim = start("{name: a, every: 10m}");
    ping(&mut sim, minute(0), "a", "end");
    for at in [3, 6, 8, 11] {
        sim.advance(minute(at));
        sim.restart(minute(at) + Span::SECOND);
    }
    sim.advance(minute(20));
    assert_eq!(raised(&sim), ["12 missed a"]);
}

#[test]
fn a_run_open_across_a_gap_is_not_slow_and_keeps_its_timeout_as_a_warning() {
    let mut sim = start("{name: a, timeout: 30m}");
    (0..5).for_each(|at| sim.post(minute(at * 2), &json!({"job": "a", "event": "end", "duration_ms": 60_000})));
    ping(&mut sim, minute(10), "a", "start");
    sim.restart(minute(20));
    sim.advance(minute(60));
    assert_eq!(raised(&sim), ["20 monitor_gap tickwatch", "40 stuck a"]);
    assert!(sim.opened()[1].severity == Severity::Warning && sim.opened()[1].diagnosis().advice.contains("gap"));
}

#[test]
fn a_weeks_gap_with_one_second_jobs_is_passed_in_one_step() {
    let jobs = (0..100).map(|job| format!("{{name: c{job}, cron: '* * * * * *'}}, {{name: e{job}, every: 1s}}"));
    let mut sim = start(&jobs.collect::<Vec<_>>().join(","));
    sim.restart(minute(7 * 1440));
    sim.advance(minute(7 * 1440 + 1));
    assert_eq!(raised(&sim).len(), 1);
    assert!(sim.engine.jobs().all(|job| job.totals().unobserved.abs_diff(7 * 86_400) <= 2));
}

#[test]
fn after_a_year_forward_and_back_jobs_are_still_judged() {
    let mut sim = start("{name: dies, cron: '0 * * * *'}, {name: fails, every: 1h}");
    let wrong = minute(365 * 1440);
    sim.restart(wrong);
    ["dies", "fails"].into_iter().for_each(|job| ping(&mut sim, wrong, job, "end"));
    sim.jump(minute(10));
    sim.post(minute(20), &json!({"job": "fails", "event": "end", "status": "failure"}));
    ping(&mut sim, minute(30), "fails", "end");
    sim.advance(minute(70));
    assert_eq!(raised(&sim).last_chunk().unwrap(), &["20 failing fails", "62 missed dies"]);
    assert_eq!(sim.engine.open_alerts().map(|alert| alert.kind()).collect::<Vec<_>>(), [Kind::Missed]);
}

#[test]
fn a_nightly_job_is_not_owed_twice_when_the_clock_steps_back_over_it() {
    let mut sim = start("{name: a, cron: '30 0 * * *'}");
    ping(&mut sim, minute(30), "a", "end");
    sim.advance(minute(40));
    sim.jump(minute(20));
    sim.advance(minute(1500));
    assert_eq!(raised(&sim), ["1472 missed a"]);
}

#[test]
fn a_request_that_waited_through_a_freeze_is_not_clock_skew() {
    let mut sim = start("");
    sim.restart(minute(5));
    for at in [5, 6] {
        sim.post(minute(at), &json!({"job": "a", "event": "end", "host": "h", "sent_at": minute(at - 4)}));
    }
    assert_eq!(raised(&sim), ["6 clock_skew h"]);
}

#[test]
fn a_log_that_is_missing_from_the_start_hides_its_jobs_from_the_start() {
    let mut sim = Sim::new("jobs: [{name: a, every: 10s, grace: 1s}]\nlogs: [{name: app, path: a}]", minute(0));
    let source = tickwatch::model::Name::from("app");
    sim.engine.await_source(&source);
    sim.act(minute(1), tickwatch::model::Action::SourceHealth { source: source.clone(), error: Some("gone".into()) });
    sim.engine.source_read(&source, minute(2));
    sim.advance(minute(2));
    assert_eq!(raised(&sim), ["1 source_down app"]);
}

fn second(number: i64) -> Timestamp {
    minute(0) + Span::from_secs(number)
}

fn missed(sim: &Sim) -> Option<Severity> {
    sim.engine.alert(Kind::Missed, "a", None).map(|alert| alert.severity)
}

fn down(sim: &mut Sim, from: Timestamp, until: Timestamp) {
    sim.advance(from);
    sim.restart(until);
}

#[test]
fn a_freeze_inside_a_checkpoint_is_a_gap() {
    let mut sim = start("{name: a, every: 10s, grace: 5s}");
    ping(&mut sim, second(0), "a", "end");
    sim.committed(second(21), Span::from_secs(21));
    sim.jump(second(21));
    sim.advance(second(25));
    assert_eq!(raised(&sim), ["0 monitor_gap tickwatch"]);
}

#[test]
fn a_restart_late_in_the_grace_makes_the_miss_a_warning_until_the_next() {
    let mut sim = start("{name: a, cron: '0 * * * *'}");
    [0, 60].into_iter().for_each(|at| ping(&mut sim, minute(at), "a", "end"));
    down(&mut sim, minute(121), minute(121) + Span::from_secs(20));
    sim.advance(minute(123));
    assert_eq!(missed(&sim), Some(Severity::Warning));
    let facts = sim.opened()[0].diagnosis().facts;
    assert!(facts.contains("tickwatch was not watching from 02:01"), "{facts}");
    sim.advance(minute(183));
    assert_eq!(missed(&sim), Some(Severity::Critical));
}

#[test]
fn a_restart_late_in_the_grace_excuses_no_job_that_has_a_log() {
    let mut sim =
        Sim::new("jobs: [{name: a, cron: '0 * * * *', timezone: UTC}]\nlogs: [{name: app, path: a}]", second(-1));
    let events = vec![Event::Job(JobEvent::new("a", Phase::End(Status::Success)))];
    sim.act(minute(0), Action::Events { origin: Origin::Source("app".into()), events });
    down(&mut sim, minute(61), minute(61) + Span::from_secs(20));
    sim.advance(minute(63));
    assert_eq!(missed(&sim), Some(Severity::Critical));
}

#[test]
fn a_loop_of_restarts_pages_a_dead_job_by_its_second_fire_time() {
    let mut sim = start("{name: a, cron: '0 * * * *'}");
    ping(&mut sim, minute(0), "a", "end");
    (2..247).for_each(|half| down(&mut sim, second(half * 30 + 10), second(half * 30 + 13)));
    assert_eq!(missed(&sim), Some(Severity::Critical));
}

#[test]
fn restarts_that_keep_step_with_a_job_never_page_it() {
    for schedule in ["cron: '* * * * *'", "every: 1m"] {
        let mut sim = start(&format!("{{name: a, {schedule}, grace: 10s}}"));
        ping(&mut sim, minute(0), "a", "end");
        (1..=8).for_each(|at| down(&mut sim, second(at * 60 - 2), second(at * 60 + 3)));
        ping(&mut sim, minute(9), "a", "end");
        assert!(sim.opened().iter().all(|alert| alert.kind() == Kind::MonitorGap), "{:?}", raised(&sim));
    }
}

#[test]
fn senders_that_are_shut_out_are_one_gap_which_no_crash_forgets() {
    let mut sim = start("{name: a, every: 5s, grace: 2s}");
    ping(&mut sim, second(0), "a", "end");
    let at = |number| Moment { wall: second(number), steady: Span::from_secs(number) };
    let mut door = Door::default();
    door.is_open(at(0));
    for number in 2..=30 {
        let mut turn = Turn { now: second(number), drained_at: Some(second(number)), ..Turn::default() };
        turn.begin_with(door.take(at(number)).unwrap());
        sim.take(turn);
    }
    sim.crash(second(30));
    ping(&mut sim, second(30), "a", "end");
    sim.advance(second(34));
    assert_eq!(raised(&sim), ["0 monitor_gap tickwatch"]);
}

#[test]
fn an_event_from_the_future_excuses_no_fire_time() {
    for schedule in ["cron: '*/10 * * * *'", "every: 10m", "fixed_delay: 10m"] {
        for origin in [Origin::Single, Origin::Batch, Origin::Source("app".into())] {
            for phase in [Phase::Start, Phase::OnlyStart, Phase::End(Status::Success)] {
                let mut sim = start(&format!("{{name: a, {schedule}, timeout: 1m}}"));
                let event = JobEvent { at: Some(Stated::Instant(minute(480))), ..JobEvent::new("a", phase) };
                sim.act(minute(0), Action::Events { origin: origin.clone(), events: vec![Event::Job(event)] });
                sim.advance(minute(14));
                assert_eq!(missed(&sim), Some(Severity::Critical), "{schedule} {origin:?} {phase:?}");
            }
        }
    }
}

#[test]
fn a_run_from_the_future_keeps_its_duration_and_is_known_when_resent() {
    let mut sim = start("{name: a, every: 1h}");
    let event = |phase, at| Event::Job(JobEvent { at: Some(Stated::Instant(minute(at))), ..JobEvent::new("a", phase) });
    let events = vec![event(Phase::Start, 480), event(Phase::End(Status::Success), 483)];
    for at in [5, 10] {
        sim.act(minute(at), Action::Events { origin: Origin::Batch, events: events.clone() });
    }
    let runs: Vec<_> = sim.runs.values().map(|(_, run)| (run.started, run.duration)).collect();
    assert_eq!(runs, [(minute(2), Some(Span::from_mins(3)))]);
    assert_eq!(raised(&sim), ["5 clock_skew a"]);
}

#[test]
fn a_run_that_is_open_when_the_clock_steps_back_answers_for_no_later_fire_time() {
    let mut sim = start("{name: a, cron: '*/10 * * * *'}");
    sim.restart(minute(300));
    ping(&mut sim, minute(300), "a", "start");
    sim.jump(minute(1));
    ping(&mut sim, minute(2), "a", "end");
    sim.advance(minute(13));
    assert_eq!(missed(&sim), Some(Severity::Critical));
}

#[test]
fn a_fixed_delay_whose_end_and_next_run_were_both_lost_is_not_paged() {
    let mut sim = start("{name: a, fixed_delay: 20m, timeout: 15m}");
    ping(&mut sim, minute(0), "a", "start");
    down(&mut sim, second(30), minute(2));
    down(&mut sim, minute(20), minute(23));
    ping(&mut sim, minute(42), "a", "start");
    assert!(sim.changes.iter().all(|change| change.alert.severity != Severity::Critical), "{:?}", raised(&sim));
}

#[test]
fn an_end_that_a_small_step_back_dates_before_its_fire_time_is_no_miss() {
    let mut sim = start("{name: a, cron: '*/10 * * * * *', grace: 4s}");
    ping(&mut sim, second(1), "a", "end");
    sim.advance(second(10));
    let mut door = Door::default();
    door.is_open(Moment { wall: second(10), steady: Span::ZERO });
    let mut turn = Turn { now: second(2), ..Turn::default() };
    turn.begin_with(door.take(Moment { wall: second(2), steady: Span::ZERO }).unwrap());
    sim.take(turn);
    ping(&mut sim, second(3), "a", "end");
    sim.advance(second(19));
    assert_eq!(missed(&sim), None);
}

fn is_paged(sim: &Sim) -> bool {
    sim.changes.iter().any(|change| change.alert.severity == Severity::Critical)
}

fn input(received: Timestamp, job: &str, phase: Phase) -> Input {
    Input {
        received,
        action: Action::Events { origin: Origin::Single, events: vec![Event::Job(JobEvent::new(job, phase))] },
    }
}

/// A turn at the end of an outage, with what came during it.
fn after_outage(from: Timestamp, until: Timestamp, inputs: Vec<Input>) -> Turn {
    let mut turn = Turn { inputs, drained_at: Some(until), ..Turn::virtual_at(until) };
    turn.begin_with(Blind { from, until, skipped: Span::ZERO });
    turn
}

#[test]
fn a_step_back_asks_for_a_turn_so_that_a_crash_does_not_forget_it() {
    let mut sim = start("{name: a, fixed_delay: 20s, grace: 9s}");
    ping(&mut sim, second(8), "a", "end");
    sim.advance(second(13));
    let (mut door, stepped) = (Door::default(), Moment { wall: second(0), steady: Door::TICK });
    door.is_open(Moment { wall: second(13), steady: Span::ZERO });
    assert!(!door.has_seen_jump());
    door.is_open(stepped);
    assert!(door.has_seen_jump());
    assert_eq!((door.take(stepped), door.has_seen_jump()), (None, false));
    sim.jump(second(0));
    assert!(sim.checkpoint_due() <= second(0));
    sim.restart(second(25));
    ping(&mut sim, second(39), "a", "end");
    assert!(!is_paged(&sim), "{:?}", raised(&sim));
}

#[test]
fn a_run_that_starts_in_a_known_outage_may_have_ended_in_it() {
    let mut sim = start("{name: a, every: 1h, timeout: 15s}");
    sim.take(after_outage(second(0), second(10), vec![input(second(3), "a", Phase::Start)]));
    sim.advance(second(30));
    assert_eq!(sim.engine.alert(Kind::Stuck, "a", None).map(|alert| alert.severity), Some(Severity::Warning));
}

#[test]
fn a_start_after_a_step_back_is_no_resend_of_a_run_whose_end_was_lost() {
    let mut sim = start("{name: a, cron: '*/20 * * * * *', grace: 8s}");
    sim.restart(second(1000));
    ping(&mut sim, second(1000), "a", "start");
    down(&mut sim, second(1000), second(1002));
    sim.advance(second(1007));
    sim.jump(second(38));
    ping(&mut sim, second(40), "a", "start");
    ping(&mut sim, second(41), "a", "end");
    sim.advance(second(59));
    assert!(!is_paged(&sim), "{:?}", raised(&sim));
}

#[test]
fn an_interval_keeps_the_rhythm_of_a_run_that_was_reported_during_an_outage() {
    let mut sim = start("{name: a, fixed_delay: 20s, grace: 4s}");
    ping(&mut sim, second(0), "a", "end");
    sim.take(after_outage(second(15), second(39), vec![input(second(25), "a", Phase::End(Status::Success))]));
    down(&mut sim, second(44), second(47));
    ping(&mut sim, second(65), "a", "end");
    assert!(!is_paged(&sim), "{:?}", raised(&sim));
}

#[test]
fn a_replicas_row_passes_no_deadline_ahead_of_the_leaders_own_outage_and_reports() {
    let mut sim = start("{name: a, every: 10s, grace: 2s}, {name: b, every: 8s, grace: 1s}");
    let end = |at, job| input(second(at), job, Phase::End(Status::Success));
    ["a", "b"].iter().for_each(|job| ping(&mut sim, second(0), job, "end"));
    let mut own = after_outage(second(10), second(13), vec![end(8, "b"), end(14, "c")]);
    let mut replicas = Turn { inputs: vec![end(13, "d")], ..Turn::virtual_at(second(14)) };
    replicas.interleave(&mut own);
    assert_eq!((replicas.inputs.len(), own.inputs.len()), (3, 1));
    sim.take(replicas);
    sim.take(own);
    assert!(!is_paged(&sim), "{:?}", raised(&sim));
}

fn jump(sim: &mut Sim, from: Timestamp, to: Timestamp) {
    sim.advance(from);
    let mut turn = Turn::virtual_at(to);
    turn.begin_with(Blind { from: from.min(to), until: from.max(to), skipped: to - from });
    sim.take(turn);
}

fn successes(sim: &Sim) -> u64 {
    sim.engine.job("a").unwrap().totals().runs(Status::Success)
}

#[test]
fn after_a_step_back_a_resent_end_is_known_and_the_next_runs_end_is_counted() {
    let mut sim = start("{name: a, every: 15s}");
    ping(&mut sim, second(10), "a", "start");
    ping(&mut sim, second(11), "a", "end");
    jump(&mut sim, second(12), second(3));
    ping(&mut sim, second(4), "a", "end");
    assert_eq!(successes(&sim), 1);
    ping(&mut sim, second(17), "a", "end");
    assert_eq!(successes(&sim), 2);
}

#[test]
fn after_a_jump_ahead_a_resent_end_is_known_and_the_next_runs_end_is_counted() {
    let mut sim = start("{name: a, cron: '* * * * *'}");
    ping(&mut sim, second(0), "a", "start");
    jump(&mut sim, second(1), second(590));
    [591, 593].into_iter().for_each(|at| ping(&mut sim, second(at), "a", "end"));
    assert_eq!(successes(&sim), 1);
    down(&mut sim, second(599), second(601));
    ping(&mut sim, second(602), "a", "end");
    assert_eq!(successes(&sim), 2);
}

#[test]
fn an_end_whose_start_was_lost_is_no_resend_of_the_late_run_before_it() {
    let mut sim = start("{name: a, cron: '*/10 * * * * *', grace: 9s}");
    ping(&mut sim, second(5), "a", "start");
    ping(&mut sim, second(6), "a", "end");
    down(&mut sim, second(7), second(11));
    ping(&mut sim, second(11), "a", "end");
    assert_eq!(successes(&sim), 2);
}

#[test]
fn small_steps_back_that_add_up_make_no_fire_time_owed_twice() {
    let mut sim = start("{name: a, cron: '*/30 * * * * *', grace: 4s}");
    [0, 30].into_iter().for_each(|at| ping(&mut sim, second(at), "a", "end"));
    let mut door = Door::default();
    for (steady, wall) in (0..).zip([31, 32, 25].into_iter().chain(18..50)) {
        let now = Moment { wall: second(wall), steady: Span::from_secs(steady) };
        let mut turn = Turn { now: now.wall, drained_at: Some(now.wall), ..Turn::default() };
        if let Some(blind) = door.take(now) {
            turn.begin_with(blind);
        }
        sim.take(turn);
    }
    assert!(!is_paged(&sim), "{:?}", raised(&sim));
}
