use serde_json::json;
use tickwatch::model::diagnosis::Language;
use tickwatch::model::{Kind, Status, limits};
use tickwatch::time::Span;

use super::world::{Jvm, World, cron};

fn seen(world: &mut World, jvm: &Jvm, began: i64, after: i64, stack: &str) {
    world.says(jvm, "export", began, Span::from_secs(after), json!({"event": "progress", "stack": stack}));
}

/// Six runs of three seconds, each with a stack, and a seventh that begins at 420.
fn with_a_baseline() -> (World, Jvm) {
    let (mut world, jvm) = (World::new(), Jvm::on("a", [cron("export", "0 * * * * *")]));
    world.lives(&jvm, 1, 2000);
    world.runs(&jvm, "export", (60..420).step_by(60), 3000, "success");
    (60..=420).step_by(60).for_each(|began| seen(&mut world, &jvm, began, 2, "at first()\n\tat frame.one"));
    world.starts(&jvm, "export", 420);
    (world, jvm)
}

#[track_caller]
fn assert_shows(world: &World, kind: Kind, summary: &str, frame: &str) {
    let alert = world.open(kind).unwrap();
    assert!([Language::En, Language::Zh].iter().all(|it| alert.summary(*it).contains(summary)), "{alert:?}");
    assert!(alert.context.error.as_ref().unwrap().contains(frame), "{alert:?}");
}

#[test]
fn slow_and_stuck_show_the_latest_stack_whenever_it_comes() {
    let (mut world, jvm) = with_a_baseline();
    seen(&mut world, &jvm, 420, 100, "at second(), BLOCKED\n\tat frame.two");
    seen(&mut world, &jvm, 420, 700, &format!("at third(token=hunter2)\n{}", "\tat frame.three\n".repeat(9000)));
    assert_shows(world.until(440), Kind::Slow, "at first()", "frame.one");
    assert_shows(world.until(530), Kind::Slow, "at second(), BLOCKED", "frame.two");
    assert_shows(world.until(1030), Kind::Stuck, "at second(), BLOCKED", "frame.two");
    assert_shows(world.until(1121), Kind::Stuck, "at third(token=***", "frame.three");
    let lost = *world.stored().last().unwrap();
    let stack = lost.stack().unwrap();
    assert!(stack.starts_with("at third") && stack.len() <= limits::STACK_BYTES && !stack.contains("hunter2"));
    assert_eq!((lost.status, lost.message()), (Status::Lost, ""));
}

#[test]
fn only_a_slow_run_keeps_its_stack() {
    let (mut world, jvm) = with_a_baseline();
    world.says(&jvm, "export", 420, Span::from_secs(30), json!({"event": "end"}));
    let kept: Vec<bool> = world.until(460).stored().iter().map(|run| run.stack().is_some()).collect();
    assert_eq!(kept, [false, false, false, false, false, false, true]);
    assert_shows(&world, Kind::Slow, "at first()", "frame.one");
}

#[test]
fn a_stack_proves_no_overlap_and_makes_no_job() {
    let (mut world, jvm) = (World::new(), Jvm::on("a", [cron("export", "0 * * * * *")]));
    world.lives(&jvm, 1, 200);
    world.starts(&jvm, "export", 60);
    world.runs(&jvm, "export", [120], 3000, "success");
    seen(&mut world, &jvm, 60, 70, "at first()");
    world.says(&jvm, "other", 60, Span::ZERO, json!({"event": "progress", "stack": "at first()"}));
    world.until(170).assert_quiet();
    assert_eq!(world.jobs(), ["export"]);
}
