//! Who is told what and when, on a virtual clock.

use serde_json::json;
use tickwatch::model::diagnosis::Language;
use tickwatch::model::{Action, Control, JobSettings, Kind, Matcher, Silence};
use tickwatch::time::{Span, Timestamp};

use crate::sim::{Sim, time};

fn minute(number: i64) -> Timestamp {
    time("2027-03-01T00:00:00Z") + Span::from_mins(number)
}

/// Each receiver is its name and further settings.
fn start(jobs: &str, receivers: &[&str]) -> Sim {
    let receivers = receivers.iter().map(|it| format!("{{webhook: {{url: 'http://127.0.0.1'}}, name: {it}}}"));
    let receivers = receivers.collect::<Vec<_>>().join(", ");
    Sim::new(
        &format!("defaults: {{timezone: UTC}}\njobs: [{jobs}]\nreceivers: [{receivers}]"),
        minute(0) - Span::SECOND,
    )
}

impl Sim {
    fn end(&mut self, at: i64, job: &str, exit_code: i32) {
        self.post(minute(at), &json!({"job": job, "event": "end", "exit_code": exit_code, "host": "app-1"}));
    }

    fn control(&mut self, at: i64, control: Control) {
        self.act(minute(at), Action::Control(control));
    }

    /// Everything said by this minute, through a restart: `minute receiver reason kind subject`.
    fn told(&mut self, at: i64) -> Vec<String> {
        self.restart(self.engine.now());
        self.advance(minute(at));
        let line = |(receiver, notice): &(_, tickwatch::model::Notice)| {
            let (at, alert) = ((notice.created - minute(0)).secs() / 60, &notice.alert);
            format!("{at} {receiver} {} {} {}", notice.reason, alert.kind(), alert.subject.name())
        };
        self.notices.iter().map(line).collect()
    }
}

#[test]
fn nine_hours_of_failing_every_minute_is_four_messages() {
    let mut sim = start("{name: a, cron: '* * * * *'}", &["ops"]);
    (0..=540).for_each(|at| sim.end(at, "a", (at < 540).into()));
    let wanted = [
        "2 ops opened failing a",
        "242 ops reminder failing a",
        "482 ops reminder failing a",
        "540 ops resolved failing a",
    ];
    assert_eq!(sim.told(541), wanted);
    assert_eq!(sim.notices[3].1.alert.finding.runs_lost(), Some(540));
}

#[test]
fn receivers_hear_what_they_match() {
    let jobs = "{name: billing.a, owner: pay}, {name: b, labels: {tier: gold}}, {name: c, notify: all}";
    let receivers = [
        "all",
        "billing, match: {job: billing.*}",
        "either, match: [{owner: pay}, {labels: {tier: gold}, severity: critical}]",
        "slowness, match: {kind: [slow, slowing]}",
    ];
    let mut sim = start(jobs, &receivers);
    ["billing.a", "b", "c"].into_iter().for_each(|job| sim.end(0, job, 1));
    let heard = ["all billing.a", "billing billing.a", "either billing.a", "all b", "either b", "all c"];
    assert_eq!(sim.told(1), heard.map(|pair| format!("0 {}", pair.replace(' ', " opened failing "))));
}

#[test]
fn an_alert_about_no_job_does_not_fall_between_teams() {
    let mut sim = start("", &["a, match: {owner: a}", "b, match: {owner: b, severity: warning}"]);
    sim.act(minute(0), Action::SourceHealth { source: "app".into(), error: Some("gone".into()) });
    sim.act(minute(0), Action::ReceiverHealth { receiver: "a".into(), error: Some("away".into()) });
    assert_eq!(sim.told(1)[..2], ["0 a opened source_down app", "0 b opened delivery_failing a"]);
}

#[test]
fn escalation_waits_for_its_time_and_an_acknowledgement_stops_it() {
    let mut sim = start("", &["ops, escalate: {after: 30m, to: boss}", "boss, remind: 0s"]);
    sim.end(0, "ignored", 1);
    sim.end(0, "handled", 1);
    sim.control(10, Control::Acknowledge(2));
    sim.told(20);
    sim.end(300, "ignored", 0);
    let wanted = [
        "30 boss escalated failing ignored",
        "240 ops reminder failing ignored",
        "300 ops resolved failing ignored",
        "300 boss resolved failing ignored",
    ];
    assert_eq!(sim.told(600)[2..], wanted);
}

#[test]
fn a_warning_that_turns_critical_is_told_again() {
    let mut sim = start("", &["ops", "pager, match: {severity: critical}"]);
    sim.post(minute(0), &json!({"job": "a", "event": "end", "status": "failure", "failure_class": "business"}));
    sim.end(5, "a", 1);
    assert_eq!(sim.told(6), ["0 ops opened failing a", "5 pager opened failing a", "5 ops worsened failing a"]);
}

#[test]
fn flapping_is_said_once_and_its_outcome_after_a_steady_hour() {
    for (last, outcome) in [(41, "101 ops resolved failing a"), (40, "100 ops reminder failing a")] {
        let mut sim = start("{name: a, failures: 1}", &["ops"]);
        (0..=last).for_each(|at| sim.end(at, "a", (at % 2 == 0).into()));
        assert_eq!(sim.told(200)[5..], ["5 ops resolved failing a", "6 ops flapping failing a", outcome]);
        assert_eq!(sim.notices[6].1.alert.id, sim.notices[7].1.alert.id, "a receiver can pair the two");
    }
}

#[test]
fn a_flapping_warning_that_becomes_critical_is_told() {
    let mut sim = start("{name: a, failures: 1}", &["ops"]);
    let warning = json!({"job": "a", "event": "end", "status": "failure", "failure_class": "business"});
    for at in [0, 2, 4, 6] {
        sim.post(minute(at), &warning);
        sim.end(at + 1, "a", 0);
    }
    sim.end(8, "a", 1);
    assert_eq!(sim.told(30)[6..], ["6 ops flapping failing a", "8 ops worsened failing a"]);
}

#[test]
fn a_silence_holds_back_news_but_not_the_end_of_what_was_told() {
    let mut sim = start("", &["ops"]);
    sim.end(0, "known", 1);
    let matcher = Matcher { host: vec!["app-*".into()], ..Matcher::default() };
    sim.control(
        1,
        Control::Silence(
            Silence { id: "s".into(), matcher, from: minute(1), until: minute(60), reason: "deploy".into() }.into(),
        ),
    );
    for (at, job, exit_code) in [(2, "brief", 1), (3, "lasting", 1), (4, "brief", 0), (5, "known", 0)] {
        sim.end(at, job, exit_code);
    }
    assert_eq!(sim.told(61)[1..], ["5 ops resolved failing known", "60 ops opened failing lasting"]);
}

#[test]
fn a_silent_host_is_one_message_and_what_outlasts_it_is_told() {
    let mut sim = start("{name: a}, {name: b}, {name: c}, {name: '*', cron: '0 * * * *', grace: 2m}", &["ops"]);
    ["a", "b", "c"].into_iter().for_each(|job| sim.end(0, job, 0));
    assert_eq!(sim.told(100), ["62 ops opened host_silent app-1"]);
    ["a", "b"].into_iter().for_each(|job| sim.end(120, job, 0));
    assert_eq!(sim.told(130)[1..], ["120 ops resolved host_silent app-1", "123 ops opened missed c"]);
}

#[test]
fn a_wrong_zone_mutes_the_nightly_miss_until_the_job_stops_altogether() {
    let mut sim = start("{name: a, cron: '0 10 * * *', timezone: Asia/Shanghai, grace: 2m}", &["ops, remind: 0s"]);
    (0..3).for_each(|day| sim.end(day * 1440 + 600, "a", 0));
    assert_eq!(sim.told(4 * 1440).len(), 3, "the first miss, its end, and the cause");
    assert_eq!(sim.told(5 * 1440)[3..], [format!("{} ops opened missed a", 4 * 1440 + 125)]);
}

#[test]
fn a_paused_job_raises_nothing_until_it_resumes_and_owes_nothing_from_the_pause() {
    let mut sim = start("{name: a, cron: '0 * * * *', grace: 2m}", &["ops"]);
    sim.control(10, Control::Pause("a".into()));
    assert!(sim.notices[1].1.alert.dismissed, "it is not said to have recovered");
    sim.end(20, "a", 1);
    sim.told(500);
    sim.control(541, Control::Resume("a".into()));
    assert_eq!(sim.told(610)[2..], ["541 ops opened failing a", "602 ops opened missed a"]);
}

#[test]
fn acknowledging_a_creep_accepts_the_new_pace() {
    let mut sim = start("{name: a, cron: '0 0 * * *', slow_factor: 9}", &["ops"]);
    for day in 0..40 {
        sim.post(
            minute(day * 1440 + 1),
            &json!({"job": "a", "event": "end", "duration_ms": if day < 10 { 10_000 } else { 50_000 }}),
        );
        if let Some(alert) = sim.engine.alert(Kind::Slowing, "a", None).filter(|_| day == 25) {
            sim.control(day * 1440 + 2, Control::Acknowledge(alert.id));
        }
    }
    assert_eq!((sim.opened().len(), sim.engine.open_alerts().count()), (1, 0));
}

#[test]
fn every_scenarios_alerts_read_in_chinese() {
    for folder in ["core", "diagnosis"].into_iter().flat_map(crate::scenarios::folders) {
        for alert in crate::engine_properties::replay(&folder).opened() {
            let summary = alert.summary(Language::Zh);
            assert!(
                summary.contains(alert.subject.name()) && summary.ends_with('。') && !summary.contains(" min"),
                "{summary}"
            );
        }
    }
}

#[test]
fn an_old_failure_that_awaited_a_retry_pages_nobody() {
    let mut sim = start("{name: a, retries: 2}", &["ops"]);
    let old = tickwatch::model::JobEvent::new("a", tickwatch::model::Phase::End(tickwatch::model::Status::Failure));
    sim.act(
        minute(0),
        Action::Events {
            origin: tickwatch::model::Origin::History("log".into()),
            events: vec![tickwatch::model::Event::Job(old)],
        },
    );
    assert_eq!(sim.told(100), [""; 0]);
}

#[test]
fn a_stuck_run_mutes_the_slowness_of_the_next() {
    let mut sim = start("{name: a, timeout: 10m, concurrency: allow}", &["ops"]);
    (0..5).for_each(|at| sim.post(minute(at * 2), &json!({"job": "a", "event": "end", "duration_ms": 60_000})));
    sim.post(minute(10), &json!({"job": "a", "event": "start", "run_id": "hung"}));
    sim.post(minute(15), &json!({"job": "a", "event": "end", "run_id": "quick", "duration_ms": 60_000}));
    sim.post(minute(21), &json!({"job": "a", "event": "start", "run_id": "next"}));
    assert_eq!(sim.told(25), ["12 ops opened slow a", "15 ops resolved slow a", "20 ops opened stuck a"]);
    assert!(sim.engine.alert(Kind::Slow, "a", None).is_some(), "it is open, and untold");
}

#[test]
fn the_end_of_a_retired_jobs_alert_is_no_recovery() {
    let receivers = "receivers: [{name: ops, webhook: {url: 'http://127.0.0.1'}}]";
    let mut sim = Sim::new(&format!("jobs: [{{name: a}}, {{name: b}}, {{name: c}}]\n{receivers}"), minute(0));
    sim.end(0, "a", 1);
    sim.reload(minute(1), &format!("jobs: [{{name: b}}, {{name: c}}]\n{receivers}"));
    assert_eq!(sim.told(30), ["0 ops opened failing a", "1 ops retired failing a"]);
}

#[test]
fn a_renamed_job_pages_nobody_again_and_its_incident_closes_under_the_name_it_opened_with() {
    let receivers = "[{name: chat, slack: {url: 'http://127.0.0.1'}}, {name: pager, pagerduty: {routing_key: k}}]";
    let mut sim = Sim::new(&format!("receivers: {receivers}"), minute(0));
    sim.end(0, "old", 1);
    sim.control(1, Control::Acknowledge(1));
    sim.control(2, Control::Rename { from: "old".into(), to: "newer".into() });
    sim.control(3, Control::Rename { from: "newer".into(), to: "newest".into() });
    assert_eq!(sim.told(600).len(), 2, "no news, and no reminder");
    sim.end(601, "newest", 0);
    assert_eq!(sim.told(602)[2..], ["601 chat resolved failing newest", "601 pager resolved failing old"]);
}

#[test]
fn a_silence_follows_a_renamed_job() {
    let mut sim = start("", &["ops"]);
    sim.end(0, "old", 0);
    let matcher = Matcher { job: vec!["old".into()], ..Matcher::default() };
    let silence = Silence { id: "s".into(), matcher, from: minute(0), until: minute(60), reason: String::new() };
    sim.control(0, Control::Silence(silence.into()));
    sim.control(1, Control::Rename { from: "old".into(), to: "new".into() });
    sim.end(2, "new", 1);
    assert_eq!(sim.told(61), ["60 ops opened failing new"]);
}

#[test]
fn maintenance_pages_nobody_and_what_is_still_wrong_afterwards_is_announced() {
    let window = "maintenance: [{from: '2027-03-01 00:00', until: '2027-03-01 01:00'}]";
    let mut sim = start(&format!("{{name: a, {window}}}, {{name: b, {window}}}"), &["ops"]);
    sim.end(5, "a", 1);
    sim.end(5, "b", 1);
    sim.end(30, "b", 0);
    assert_eq!(sim.opened().len(), 2);
    assert_eq!(sim.told(70), ["60 ops opened failing a"]);
}

#[test]
fn maintenance_that_is_cut_short_holds_nothing_back() {
    let mut sim = start("", &["ops"]);
    let define =
        |settings| Control::Define("a".into(), serde_json::from_value::<JobSettings>(settings).unwrap().into());
    sim.control(0, define(json!({"maintenance": [{"from": "2027-03-01 00:00", "until": "2027-03-02 00:00"}]})));
    sim.end(5, "a", 1);
    sim.control(10, define(json!({})));
    sim.advance(minute(20));
    assert_eq!(sim.told(30), ["10 ops opened failing a"]);
}
