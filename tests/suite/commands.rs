//! The commands that need no server.

use crate::support::{Hook, Reply, Sidecar, outcome, repo_file, tickwatch};

#[test]
fn next_gives_times_and_points_at_a_wrong_field() {
    let args = ["next", "0 0 2 * * ?", "-z", "Asia/Shanghai", "--after", "2027-03-01T00:00:00Z", "-n", "2"];
    let (_, out, _) = outcome(tickwatch().args(args).args(["--format", "json"]));
    assert_eq!(out.trim(), r#"["2027-03-01T18:00:00Z","2027-03-02T18:00:00Z"]"#);
    let (status, _, errors) = outcome(tickwatch().args(["next", "0 25 * * *"]));
    assert!(status == 2 && errors.contains("hour") && errors.contains("^^"), "{errors}");
}

#[test]
fn check_warns_of_a_crowded_pool_and_exits_2_on_an_error() {
    let folder = Sidecar::prepare(
        "pools: [{name: one, size: 1}]
jobs: [{name: a, cron: '0 2 * * *', pool: one}, {name: b, cron: '0 */2 * * *', pool: one}]",
    );
    let check = || outcome(&mut folder.command(&["check", "--config", "tickwatch.yaml"]));
    assert!(check().1.contains("pool one has 1 thread, but 2 jobs fire at"), "{:?}", check());
    folder.write("tickwatch.yaml", "job: []");
    assert_eq!(check().0, 2);
}

#[test]
fn replay_reports_to_a_person() {
    let folder = repo_file("tests/data/scenarios/diagnosis/scheduler-runs-in-utc");
    let (status, out, errors) =
        outcome(tickwatch().args(["replay", "-c", "config.yaml", "events.jsonl"]).current_dir(folder));
    assert!(status == 0 && out.contains("probably running in UTC") && out.contains("USUALLY TAKES"), "{out}{errors}");
}

#[test]
fn replay_counts_each_receivers_messages() {
    let folder = Sidecar::prepare(
        "receivers:
  - {name: all, webhook: {url: 'http://127.0.0.1:1'}}
  - {name: other, match: {job: c}, webhook: {url: 'http://127.0.0.1:1'}}",
    );
    let end = |job, hour, code| {
        format!(r#"{{"job":"{job}","event":"end","exit_code":{code},"at":"2027-03-01T{hour}:00:00Z"}}"#)
    };
    folder
        .write("events.json", [end("a", "01", 1), end("b", "01", 1), end("b", "02", 0), end("a", "11", 0)].join("\n"));
    let (_, out, _) = outcome(&mut folder.command(&["replay", "-c", "tickwatch.yaml", "events.json"]));
    let rows = Vec::from_iter(out.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    assert!(rows.contains(&"all 5 2 0 2 2".into()) && rows.contains(&"other 0 0 0 0 0".into()), "{out}");
}

#[test]
fn replay_reads_an_array_laid_out_on_lines_and_suggests_a_schedule() {
    let folder = Sidecar::prepare("");
    let events = (1..=7).map(|day| format!(r#" {{"job":"a","event":"end","at":"2027-03-0{day}T02:30:01Z"}}"#));
    folder.write("events.json", format!("[\n{}\n]\n", events.collect::<Vec<_>>().join(",\n")));
    let (_, out, errors) = outcome(&mut folder.command(&["replay", "events.json"]));
    assert!(out.contains("Replayed 7 events") && out.contains(r#"cron: "30 2 * * *""#), "{out}");
    assert_eq!(errors, "");
}

#[test]
fn replay_reads_json_however_it_is_laid_out() {
    let folder = Sidecar::prepare("logs: [{name: a, path: a}]");
    let event = |day| {
        serde_json::json!({"job": "a", "event": "end", "at": format!("2027-03-0{day}T02:30:01Z"),
            "message": "]},\"".repeat(100_000), "counts": {"rows": 1}})
    };
    let events = [3, 2, 1].map(event);
    let pretty = serde_json::to_string_pretty(&events).unwrap();
    let replay = |text: &str, options: &[&str]| {
        folder.write("events.json", text);
        outcome(folder.command(&["replay", "-c", "tickwatch.yaml", "events.json"]).args(options))
    };
    for text in [
        &serde_json::to_string(&events).unwrap(),
        &pretty,
        &format!("\u{feff}\r\n{}", pretty.replace('\n', "\r\n")),
        &events.each_ref().map(|event| format!("{event:#}\n")).concat(),
    ] {
        for options in [&[][..], &["--log", "a"]] {
            let (_, out, errors) = replay(text, options);
            assert!(out.contains("Replayed 3 events") && errors.is_empty(), "{errors}");
        }
    }
    assert!(replay("{}\r{}\r", &[]).2.contains("carriage return"));
    let errors = replay(&pretty.replacen("\"end\"", "\"over\"", 2), &[]).2;
    assert!(errors.contains("events.json:2: skipped: event") && errors.contains("events.json:11: skipped"), "{errors}");
    let (status, _, errors) = replay(&pretty.replace("\"2027-03-02T02:30:01Z\"", "yesterday"), &[]);
    assert!(status == 2 && errors.contains("line 12 is not valid JSON"), "{errors}");
}

#[test]
fn test_notify_says_whether_it_arrived_and_keeps_the_url_to_itself() {
    let hook = Hook::start();
    let folder = Sidecar::prepare(&format!("receivers: [{{name: ops, webhook: {{url: '{}/hunter2'}}}}]", hook.url));
    let notify = |name| outcome(&mut folder.command(&["test-notify", name, "--config", "tickwatch.yaml"]));
    assert_eq!((notify("ops").0, &hook.alerts()[0]["job"]), (0, &"tickwatch-test".into()));
    assert_eq!(notify("opps").0, 2);
    hook.answer_with(|request| Reply::new(401, &request.uri));
    let (status, _, errors) = notify("ops");
    assert!(status == 1 && errors.contains("401") && !errors.contains("hunter2"), "{errors}");
}

#[test]
fn the_api_and_check_suggest_a_schedule_for_regular_runs() {
    let mut sidecar = Sidecar::start("");
    let ends = (1..=6).map(|day| format!(r#"{{"job":"a","event":"end","at":"2020-03-0{day}T02:30:01Z"}}"#));
    sidecar.send(ends.collect::<Vec<_>>().join("\n"));
    assert_eq!(sidecar.get("/api/v1/jobs/a").json()["suggested_schedule"]["cron"], "30 2 * * *");
    assert!(sidecar.alerts().is_empty());
    sidecar.stop();
    assert!(outcome(&mut sidecar.command(&["check"])).1.contains(r#"If so, set cron: "30 2 * * *""#));
}

#[test]
fn replay_expects_the_last_fire_time_that_was_met() {
    let folder = Sidecar::prepare("jobs: [{name: a, cron: '0 * * * *'}]");
    folder.write(
        "events.jsonl",
        [1, 3]
            .map(|hour| format!("{{\"job\":\"a\",\"event\":\"end\",\"at\":\"2027-03-01T0{hour}:00:00Z\"}}\n"))
            .concat(),
    );
    let out = outcome(&mut folder.command(&["replay", "-c", "tickwatch.yaml", "events.jsonl"])).1;
    assert_eq!(
        out.lines().last().unwrap().split_whitespace().collect::<Vec<_>>()[..5],
        ["a", "3", "2", "0", "1"],
        "{out}"
    );
}
