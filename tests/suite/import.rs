//! `tickwatch import`. Every result is also given to `tickwatch check`.

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{outcome, repo_file, tickwatch};

struct Imported {
    code: i32,
    jobs: Vec<Value>,
    report: String,
}

impl Imported {
    fn names(&self) -> Vec<&str> {
        self.jobs.iter().map(|job| job["name"].as_str().unwrap()).collect()
    }

    #[track_caller]
    fn reports(&self, notes: &[&str]) {
        notes.iter().for_each(|note| assert!(self.report.contains(note), "no `{note}` in:\n{}", self.report));
    }
}

#[track_caller]
fn import(args: &[&str], stdin: impl AsRef<[u8]>) -> Imported {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(stdin.as_ref()).and_then(|()| input.rewind()).unwrap();
    let (code, yaml, report) =
        outcome(tickwatch().arg("import").args(args).current_dir(repo_file("tests/data/import")).stdin(input));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("jobs.yaml"), &yaml).unwrap();
    let (checked, _, problems) = outcome(tickwatch().args(["check", "-c", "jobs.yaml"]).current_dir(folder.path()));
    assert_eq!(checked, 0, "{problems}\n{yaml}");
    Imported { code, jobs: serde_yaml::from_str::<Value>(&yaml).unwrap()["jobs"].as_array().unwrap().clone(), report }
}

fn write(folder: &Path, name: &str, content: &str) -> String {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, content)).unwrap();
    path.to_str().unwrap().to_owned()
}

#[test]
fn a_user_crontab_becomes_jobs_and_the_rest_is_reported_by_line() {
    let found = import(&["crontab", "--user", "deploy", "user.crontab"], "");
    let names = ["backup-0230", "backup-1430", "sync_orders", "mail", "日结-close", "Sales report", "reindex"];
    assert_eq!((found.code, found.names()), (0, names.into()));
    assert_eq!(found.jobs[0]["command"], r#"/opt/shop/backup.sh --to "$${HOME}/backups/$(date +%F)" >/dev/null 2>&1"#);
    assert_eq!(found.jobs[3]["command"], "mail -s 'stock' ops");
    assert!(found.jobs[4]["command"].as_str().unwrap().ends_with("# 日结 close*"));
    assert_eq!(found.jobs[5], json!({"name": "Sales report", "cron": "0 4 * * *", "dialect": "unix"}));
    assert_eq!(
        found.jobs[6],
        json!({"name": "reindex", "cron": "6 1 * * *", "dialect": "unix", "timezone": "Asia/Tokyo", "grace": "21m",
               "command": "/opt/shop/reindex", "user": "deploy"})
    );
    found.reports(&["user.crontab:9: skipped: @reboot", ":11: skipped: cron: minute", ":12: cronie obeys CRON_TZ"]);
}

#[test]
fn a_crontab_reads_the_same_however_it_was_saved() {
    let text = fs::read_to_string(repo_file("tests/data/import/user.crontab")).unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1_comment = [b"# caf\xe9\n", text.as_bytes()].concat();
    let expected = import(&["crontab"], &text).jobs;
    for saved in [windows.into_bytes(), utf16, latin1_comment, text.replace('\n', "\r").into_bytes()] {
        assert_eq!(import(&["crontab", "-"], saved).jobs, expected);
    }
}

#[test]
fn system_crontabs_are_known_by_their_place() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "cron.d/shop", "@hourly www /bin/tidy\n@hourly root /bin/tidy\n0 1 * * * /bin/no-user x\n");
    write(folder.path(), "cron.d/shop.dpkg-old", "@hourly www /bin/old\n");
    let spooled = write(folder.path(), "crontabs/ada", "@daily /bin/notes");
    let found = import(&["crontab", folder.path().join("cron.d").to_str().unwrap(), "absent", &spooled], "");
    assert_eq!((found.code, found.names()), (2, vec!["tidy-www", "tidy-root", "notes"]));
    assert_eq!(
        [&found.jobs[0]["user"], &found.jobs[0]["command"], &found.jobs[2]["user"]],
        ["www", "/bin/tidy", "ada"]
    );
    found.reports(&[
        "shop:3: skipped: its command has no user",
        "absent: cannot be read",
        "ada:1: Debian's cron ignores",
    ]);
    assert_eq!(import(&["crontab", "--system"], "@daily ada /bin/notes\n").jobs[0]["user"], "ada");
}

#[test]
fn a_name_is_the_program_and_never_its_arguments() {
    let cases = [
        ("cd / && run-parts --report /etc/cron.hourly", "cron.hourly"),
        ("test -x /usr/sbin/anacron || { cd / && run-parts /etc/cron.daily; }", "cron.daily"),
        ("PASS='hunter2 hunter2' nice -n 19 timeout 5m sudo -u db pg_dump shop", "pg_dump"),
        ("flock -n /run/x.lock -c 'sleep 5; /opt/rotate.sh hunter2'", "rotate"),
        ("echo hunter2 | /bin/unlock 2>&1", "unlock"),
        ("python3 -c hunter2", "python3"),
        ("java -Dkey=hunter2 -jar /opt/ledger.jar", "ledger"),
        ("sh /opt/push.sh -c hunter2", "push"),
        ("sshpass -p hunter2 ssh host", "sshpass"),
        ("KEY=$(echo hunter2; true) /bin/sign '#hunter2' a#hunter2", "sign"),
        ("sh -c '/usr/bin/tickwatch run --manual --job=nightly -- x'", "nightly"),
        ("***", "job"),
    ];
    let crontab: String = cases.iter().map(|(command, _)| format!("@daily {command}\n")).collect();
    assert_eq!(import(&["crontab"], crontab).names(), cases.map(|(_, name)| name));
}

#[test]
fn names_are_unique_and_do_not_depend_on_order() {
    let (one, other) = ("@daily /bin/sync a\n", "@daily /bin/sync b\n");
    let mut reversed = import(&["crontab"], [other, one].concat()).jobs;
    reversed.reverse();
    assert_eq!(import(&["crontab"], [one, other].concat()).jobs, reversed);
    assert_eq!(import(&["crontab"], one.repeat(10_000)).jobs.len(), 10_000);

    let wrapped = "@daily /bin/sync\n@daily tickwatch run -j sync -- x\n@hourly tickwatch run -j sync -- x\n";
    let found = import(&["crontab"], wrapped);
    assert!(found.names()[0].starts_with("sync-") && found.names()[1..] == ["sync"]);
    found.reports(&["<stdin>:3: skipped: <stdin>:2 has the same job name"]);
    assert_eq!(import(&["crontab", "--prefix", "db1."], wrapped).names(), ["db1.sync", "sync"]);
}

#[test]
fn timers_take_their_drop_ins_and_their_delays_as_grace() {
    let found = import(&["systemd", "systemd"], "");
    let expected = [
        json!({"name": "backup", "cron": "*-*-* 02,14:00 Europe/Berlin", "dialect": "systemd", "grace": "1h32m30s",
               "concurrency": "skip", "description": "Nightly backup", "unit": "backup.service"}),
        json!({"name": "poll", "fixed_delay": "15m", "grace": "3m", "concurrency": "skip", "unit": "mail-fetch.service"}),
    ];
    assert_eq!(found.jobs, expected);
    found.reports(&["twice.conf:5: `Sun 05:30` cannot be merged", "warm.timer:1: skipped: it does not repeat"]);
    assert_eq!(import(&["systemd", "systemd/backup.timer"], "").jobs, expected[..1]);
}

#[test]
fn an_earlier_folder_masks_and_overrides_a_later_one() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "etc/poll.timer", "");
    write(folder.path(), "etc/backup.timer.d/twice.conf", "[Timer]\nOnUnitActiveSec=\nOnUnitActiveSec=1.5h\n");
    let found = import(&["systemd", folder.path().join("etc").to_str().unwrap(), "systemd"], "");
    assert_eq!((found.names(), &found.jobs[0]["every"]), (vec!["backup"], &json!("1h30m")));
    found.reports(&["poll.timer:1: skipped: it is masked"]);
}

#[test]
fn the_output_of_systemctl_cat_is_split_into_its_files() {
    let text = "# /lib/systemd/system/dump@main.timer\n[Timer]\nOnCalendar=Mon \\\n# why\n  03:00\nUnit=pg@%i.service\n\n\
                # /etc/systemd/system/dump@.timer.d/late.conf\n[Timer]\nAccuracySec=1h\nRandomizedDelaySec=soon\n\n\
                # /lib/systemd/system/pg@.service\n[Unit]\nDescription=Not the timer's\n";
    let found = import(&["systemd"], text);
    let expected = json!({"name": "dump@main", "cron": "Mon  03:00", "dialect": "systemd", "grace": "1h2m",
                          "concurrency": "skip", "unit": "pg@main.service"});
    assert_eq!(found.jobs, [expected]);
    found.reports(&["<stdin>:11: RandomizedDelaySec is not carried over: `soon`"]);
}

#[test]
fn cronjobs_come_from_documents_and_lists() {
    let found = import(&["kubernetes", "cronjobs.yaml"], "");
    let expected = [
        json!({"name": "billing.invoices", "cron": "0 3 * * 1-5", "dialect": "kubernetes", "timezone": "Europe/Berlin",
               "grace": "7m", "timeout": "1h", "retries": 2, "concurrency": "skip", "labels": {"namespace": "billing"}}),
        json!({"name": "cleanup", "cron": "@hourly", "dialect": "kubernetes", "timezone": "UTC", "retries": 6,
               "concurrency": "allow"}),
        json!({"name": "export", "retries": 6, "concurrency": "allow"}),
    ];
    assert_eq!(found.jobs, expected);
    found.reports(&["cronjobs.yaml:29: cleanup has no timeZone, so UTC", ":35: export is suspended"]);

    let zoned = import(&["kubernetes", "--timezone", "Asia/Tokyo", "cronjobs.yaml"], "");
    assert_eq!([&zoned.jobs[0]["timezone"], &zoned.jobs[1]["timezone"]], ["Europe/Berlin", "Asia/Tokyo"]);
    assert!(!zoned.report.contains("UTC"));
}

#[test]
fn a_broken_manifest_does_not_hide_the_others() {
    let cron_job = |spec: Value| json!({"kind": "CronJob", "metadata": {"name": "a"}, "spec": spec});
    let list = json!({"kind": "List", "items": [cron_job(json!({"schedule": "@daily"}))]});
    assert_eq!(import(&["kubernetes"], format!("{list:#}")).names(), ["a"]);

    let unknown_zone = cron_job(json!({"schedule": "@daily", "timeZone": "Mars/Base"}));
    let found = import(&["kubernetes"], format!("kind: CronJob\nspec: a: b\n---\n{unknown_zone}\n---\n{list}\n"));
    assert_eq!((found.code, found.names()), (2, vec!["a"]));
    found.reports(&["<stdin>:2: cannot be read", "<stdin>:3: skipped: spec.timeZone"]);
}

#[test]
fn checks_keep_their_slugs_and_uuids() {
    let found = import(&["healthchecks", "checks.json"], "");
    assert_eq!(found.names(), ["photo-sync", "month-end", "digest", "old", "rotate"]);
    assert_eq!(
        found.jobs[0],
        json!({"name": "photo-sync", "every": "1h", "grace": "10m", "timeout": "10m", "failures": 1,
               "labels": {"prod": "true", "team": "media"}, "description": "Copies $${ALBUM}",
               "uuid": "0b7f6c1e-52a4-4d0c-9a55-7c1d2e3f4a5b"})
    );
    let schedules: Vec<_> =
        found.jobs[1..].iter().map(|job| json!([job["cron"], job["dialect"], job["timezone"]])).collect();
    let expected = [
        json!(["0 0 18 L * *", "spring", "Asia/Tokyo"]),
        json!(["Mon,Thu 08:00", "systemd", "UTC"]),
        json!([null, null, null]),
        json!(["15 5 * * 7", "unix", "Europe/Riga"]),
    ];
    assert_eq!(schedules, expected);
    found.reports(&["checks.json:6: digest has no uuid", "checks.json:7: old is paused"]);

    let refused = import(&["healthchecks"], r#"{"error": "wrong api key"}"#);
    assert_eq!((refused.code, refused.jobs.len()), (2, 0));
    refused.reports(&["wrong api key"]);
}
