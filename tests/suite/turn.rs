//! The leader's turn: freezes, crashes, what a checkpoint writes, and stored data that cannot be read.

use serde_json::json;
use tickwatch::model::{Action, Control, Kind, Matcher, Silence};
use tickwatch::time::{Span, Timestamp};

use crate::sim::{Dice, Sim, time};

const OPS: &str = "defaults: {timezone: UTC}\nreceivers: [{name: ops, webhook: {url: 'http://127.0.0.1'}}]";

fn minute(number: i64) -> Timestamp {
    time("2027-03-01T00:00:00Z") + Span::from_mins(number)
}

fn failure(job: &str) -> serde_json::Value {
    json!({"job": job, "event": "end", "status": "failure"})
}

fn told(sim: &Sim) -> Vec<String> {
    let line = |it: &tickwatch::model::Notice| format!("{} {} {}", it.reason, it.alert.kind(), it.alert.subject.name());
    sim.notices.iter().map(|(_, notice)| line(notice)).collect()
}

fn silence(id: &str, job: &str) -> Action {
    let matcher = Matcher { job: vec![job.into()], ..Matcher::default() };
    let silence = Silence { id: id.into(), matcher, from: minute(0), until: minute(600), reason: String::new() };
    Action::Control(Control::Silence(silence.into()))
}

#[test]
fn a_freeze_is_a_gap_and_no_miss() {
    let mut sim = Sim::new(&format!("{OPS}\njobs: [{{name: a, cron: '0 * * * *', grace: 1m}}]"), minute(1));
    sim.advance(minute(59));
    sim.jump(minute(70));
    sim.advance(minute(71));
    assert_eq!(sim.opened().iter().map(|alert| alert.kind()).collect::<Vec<_>>(), [Kind::MonitorGap]);
}

#[test]
fn crashes_lose_no_event_and_repeat_no_notice() {
    for seed in 0..30 {
        let story = |crashes: bool| {
            let (mut sim, mut dice) = (Sim::new(OPS, minute(0)), Dice(seed));
            for at in 0..60 {
                let (job, status) = (dice.below(4), if dice.one_in(8) { "failure" } else { "success" });
                sim.post(minute(at), &json!({"job": format!("j{job}"), "event": "end", "status": status}));
                if dice.one_in(5) && crashes {
                    sim.crash(minute(at));
                }
            }
            (told(&sim), sim.history)
        };
        assert_eq!(story(true), story(false), "seed {seed}");
    }
}

#[test]
fn a_checkpoint_is_due_at_once_for_a_command_and_seldom_when_idle() {
    let mut sim = Sim::new(OPS, minute(0));
    assert_eq!(sim.checkpoint_due(), minute(0) + Span::from_secs(30));
    sim.post(minute(0), &json!({"job": "a", "event": "end"}));
    assert_eq!(sim.checkpoint_due(), minute(0) + Span::from_millis(200));
    sim.act(minute(0), silence("s", "b"));
    assert_eq!(sim.checkpoint_due(), minute(0));
}

#[test]
fn a_silence_and_a_reload_write_only_what_they_change() {
    let mut sim = Sim::new(OPS, minute(0));
    sim.act(minute(0), silence("first", "j7"));
    (0..50).for_each(|job| sim.post(minute(1), &failure(&format!("j{job}"))));
    sim.act(minute(2), silence("second", "other*"));
    assert_eq!(sim.checkpoint(), ["engine", "silence/second"]);
    sim.act(minute(2), Action::Control(Control::EndSilence("second".into())));
    assert_eq!(sim.checkpoint(), ["engine", "silence/second"]);
    sim.router.reconsider();
    sim.advance(minute(3));
    assert_eq!(sim.checkpoint(), ["engine"]);

    sim.restart(minute(3));
    sim.act(minute(4), Action::Control(Control::EndSilence("first".into())));
    assert_eq!(told(&sim)[49..], ["opened failing j7"]);
}

#[test]
fn a_position_outlives_its_config_entry_until_it_expires() {
    let with_log = "logs: [{name: app, path: app.log}]";
    let mut sim = Sim::new(with_log, minute(0));
    let set = |part: &str| Action::Position { source: "app".into(), part: part.into(), position: Some("7".into()) };
    sim.act(minute(0), set("a"));
    sim.checkpoint();
    sim.act(minute(0), set("b"));
    assert_eq!(sim.checkpoint(), ["engine", r#"position/["app","b"]"#]);

    sim.reload(minute(1), "");
    sim.reload(minute(2), with_log);
    sim.act(minute(9), Action::Expire { before: minute(8) });
    sim.reload(minute(10), "");
    sim.restart(minute(11));
    sim.act(minute(12), Action::Expire { before: minute(9) });
    assert_eq!(sim.positions.parts("app").count(), 2);
    sim.act(minute(13), Action::Expire { before: minute(11) });
    sim.restart(minute(14));
    assert_eq!(sim.positions.parts("app").count(), 0);
}

#[test]
fn receivers_and_the_engine_agree_again_after_either_loses_an_alert() {
    let after_spoiling = |prefix: &str| {
        let mut sim = Sim::new(OPS, minute(0));
        sim.post(minute(0), &failure("a"));
        *sim.records.iter_mut().find(|(key, _)| key.starts_with(prefix)).unwrap().1 = b"spoilt".into();
        sim.crash(minute(0));
        sim.post(minute(1), &json!({"job": "a", "event": "end"}));
        assert_eq!(sim.router.believed_open("ops").map(|it| it.kind()).collect::<Vec<_>>(), [Kind::MonitorFault]);
        told(&sim)
    };
    let fault = "opened monitor_fault tickwatch";
    assert_eq!(after_spoiling("notified/"), ["opened failing a", fault, "opened failing a", "resolved failing a"]);
    assert_eq!(after_spoiling("alert"), ["opened failing a", fault, "resolved failing a"]);
}
