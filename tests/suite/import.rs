//! `tickwatch import`. Every result is also given to `tickwatch check`.

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;

use serde_json::{Value, json};
use tickwatch::schedule::{Cron, Zone};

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
    if yaml.is_empty() {
        assert_eq!(code, 2, "{report}");
        return Imported { code, jobs: Vec::new(), report };
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("jobs.yaml"), &yaml).unwrap();
    let (checked, _, problems) = outcome(tickwatch().args(["check", "-c", "jobs.yaml"]).current_dir(folder.path()));
    assert_eq!(checked, 0, "{problems}\n{yaml}");
    let jobs = serde_yaml::from_str::<Value>(&yaml).unwrap()["jobs"].as_array().unwrap().clone();
    assert!(!jobs.is_empty(), "an empty list was printed");
    Imported { code, jobs, report }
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
    let texts = [windows, text.replace('\n', "\r"), text.replace('\n', "  \n"), format!("```cron\n{text}```\n")];
    for saved in texts.map(String::into_bytes).into_iter().chain([utf16, latin1_comment]) {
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
        ("sshpass -p hunter2 ssh host", "ssh"),
        ("test -x /usr/bin/certbot && perl -e 'sleep int(rand(43200))' && certbot -q renew", "certbot"),
        ("runitor -uuid hunter2 -quiet -- /opt/prune.sh", "prune"),
        ("runitor --slug hunter2 -silent restic backup", "restic"),
        ("cronitor exec hunter2 /opt/invoice", "invoice"),
        ("curl -fsS https://hc.example.com/ping/a/start && /opt/index", "index"),
        ("docker exec -u www-data -it cloud php -f /var/www/cron.php", "cron"),
        ("docker compose -f /srv/c.yml exec -T db pg_dumpall -U app | gzip > /b/$(date +\\%F).gz", "pg_dumpall"),
        ("docker run --rm -e KEY=hunter2 -v /a:/b registry.example.com:5000/ops/renewer:1.2 hunter2", "renewer"),
        ("podman exec app sh -c 'cd /app && ./expire.sh'", "expire"),
        ("kubectl -n shop exec deploy/web -c app -- python manage.py clearsessions", "manage-clearsessions"),
        ("docker system prune -af", "docker-system-prune"),
        ("bash -l -c 'cd /app && RAILS_ENV=production bundle exec rake orders:expire'", "rake-orders-expire"),
        ("php -d memory_limit=1G /srv/artisan schedule:run", "artisan-schedule-run"),
        ("sudo -Hu www-data $PHP /srv/tidy.php", "tidy"),
        ("cd /srv && echo done > stamp", "echo"),
        ("/opt/cafe\u{301}", "caf\u{e9}"),
        ("su - postgres -c 'vacuumdb -a'", "vacuumdb"),
        ("pgrep -f worker || poetry run python -m shop.worker", "shop.worker"),
        ("[ -x /usr/bin/tally ] && if [ -f /a ]; then nice -n10 /usr/bin/tally; fi", "tally"),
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
    let many: String = (0..10_000).map(|n| format!("@daily /bin/sync {n}\n")).collect();
    assert_eq!(import(&["crontab"], many).jobs.len(), 10_000);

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
        json!(["0 18 L * *", "healthchecks", "Asia/Tokyo"]),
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

#[test]
fn no_import_shows_a_password() {
    let crontab = "DB_PASSWORD=hunter2\n0 2 * * * mysqldump -u app -phunter2 shop\n0 3 * mysqldump -phunter2 shop\n\
                   0 4 * * * /opt/sync # password=hunter2\n0 5 * * * psql postgres://app:hunter2@db/shop%hunter2\n";
    let timer =
        "[Unit]\nDescription=Sync with password=hunter2\n[Timer]\nOnCalendar=daily\nAccuracySec=token=hunter2\n";
    let checks = json!([{"name": "ftp://app:hunter2@host", "desc": "PGPASSWORD=hunter2 pg_dump", "tags": "token=hunter2",
                         "status": "new", "timeout": 60}]);
    let imports = [
        import(&["crontab"], crontab),
        import(&["systemd"], timer),
        import(&["kubernetes", "template.yaml"], ""),
        import(&["healthchecks"], checks.to_string()),
    ];
    for found in &imports {
        let shown = format!("{:?} {}", found.jobs, found.report);
        assert!(found.code == 0 && !shown.contains("hunter2"), "{shown}");
    }
    assert_eq!(imports[0].jobs[0]["command"], "mysqldump -u app -p*** shop");
}

#[test]
fn a_new_password_changes_no_job() {
    let crontab = |password| format!("@daily mysqldump -p{password} shop\n@daily mysqldump -p{password} blog\n");
    assert_eq!(import(&["crontab"], crontab("old")).jobs, import(&["crontab"], crontab("new")).jobs);
}

#[test]
fn lines_that_the_log_cannot_tell_apart_make_one_job() {
    let found = import(&["crontab"], "@daily mysqldump -pone shop\n@daily mysqldump  -ptwo shop\n");
    assert_eq!(found.names(), ["mysqldump"]);
    found.reports(&["<stdin>:2: skipped: <stdin>:1 has the same command"]);

    let found = import(&["crontab"], "0 2 * * 1-5 dump\n0 2 * * 6 dump\n0 3 * * * dump\n0 2 1 * * dump\n");
    assert_eq!(found.jobs.len(), 3);
    found.reports(&["<stdin>:4: skipped: <stdin>:1 has the same command"]);
}

#[test]
fn input_without_jobs_is_an_error() {
    for source in ["crontab", "systemd", "kubernetes", "healthchecks"] {
        for nothing in ["", "\u{feff} \r\n"] {
            import(&[source], nothing).reports(&["<stdin>: cannot be read: it is empty"]);
        }
        assert_eq!(import(&[source], "error: You must be logged in\n").code, 2);
    }
    import(&["kubernetes"], "kind: List\nitems: []\n").reports(&["no jobs were found"]);
    import(&["healthchecks"], r#"{"checks": []}"#).reports(&["no jobs were found"]);

    let one_of_two = import(&["kubernetes", "cronjobs.yaml", "-"], "");
    assert_eq!((one_of_two.code, one_of_two.jobs.len()), (2, 3));
}

#[test]
fn a_line_that_cron_misreads_is_reported() {
    let (user, system) = (&["crontab"][..], &["crontab", "--system"][..]);
    let cases = [
        (user, "0 0 2 * * * /app/backup", "skipped: it has extra time fields"),
        (user, "0 0 2 * * MON-FRI /app/backup", "skipped: it has extra time fields"),
        (system, "0 0 2 * * ? 2028 root /app/backup", "skipped: it has extra time fields"),
        (user, "0 2 * * /app/backup 5", "skipped: its field 5 is not a time"),
        (user, "0\u{a0}2 * * * /app/backup now", "skipped: cron does not split fields at a no-break"),
        (user, "@daily shop /usr/bin/php cron.php", "the command seems to begin with a user"),
        (user, "@daily shop cd /srv && ./run", "the command seems to begin with a user"),
        (user, "@daily www-data backup", "the command seems to begin with a user"),
        (system, "@daily cd /srv && ./run", "skipped: its command has no user"),
        (system, "@daily php /srv/cron.php", "skipped: its command has no user"),
        (system, "@daily backup --full", "skipped: its command has no user"),
        (system, "@daily KEY=1 /app/backup", "skipped: its command has no user"),
        (user, "@daily tar czf /b/$(date +%F).tgz /srv", "skipped: cron ends the command at the bare `%`"),
        (user, "@daily tar czf \"/b/`date +%F`\" /srv", "skipped: cron ends the command at the bare `%`"),
        (user, "@daily echo 'disk 90% full'", "skipped: cron ends the command at the bare `%`"),
        (user, "@daily rm ${FILE%.gz}", "skipped: cron ends the command at the bare `%`"),
        (user, "@daily (date +%s; backup) > /log", "skipped: cron ends the command at the bare `%`"),
        (user, "@daily echo it's done", "skipped: its command lacks a closing '"),
        (user, "@daily backup && \\", "cron does not continue a line"),
        (user, "@daily date +%F >> /log", "cron ends the command at the bare `%`"),
        (user, "@daily curl https://example.com/a%20b", "cron ends the command at the bare `%`"),
        (system, r"@daily root test -x /bin/renew -a \! -d /run/systemd/system && renew", "its guard stops it"),
        (system, "@daily root [ -d \"/run/systemd/system\" ] || scrub", "its guard stops it"),
        (system, "@daily root if [ ! -d /run/systemd/system ]; then clean; fi", "its guard stops it"),
        (system, "@daily root [ -d /run/systemd/system ] && exit 0; clean", "its guard stops it"),
    ];
    for (args, line, note) in cases {
        let found = import(args, line);
        found.reports(&[&format!("<stdin>:1: {note}")]);
        assert_eq!(found.jobs.is_empty(), note.starts_with("skipped"), "{line}");
    }
}

#[test]
fn a_sound_line_is_not_reported() {
    let commands = [
        "nice /usr/bin/php cron.php",
        "php /srv/cron.php",
        "find /tmp -mtime +7 -exec rm {} \\;",
        "rsync /usr/local/bin/tool backup:",
        "pkill python3",
        "7z a /b/shop.7z /srv",
        "mon status",
        "backup /srv/shop",
        "mail -s 'stock' ops%Count the stock, it's late.",
        "echo \"$(date +\"\\%F (\\%a)\")\" # it's 100% fine",
        "dir=$({ cat /etc/a || true; } | sed -nE 's/^dir (.*$/\\1/p'); ls \"${dir:-/tmp}\"",
        "case $(hostname) in db*) vacuum;; esac",
        "[ -d /run/systemd/system ] && systemctl restart shop",
        "[ -d /run/systemd/system ] || exit 0; systemctl restart shop",
    ];
    for (args, user) in [(&["crontab"][..], ""), (&["crontab", "--system"], "jan")] {
        let crontab: String = commands.iter().map(|command| format!("0 2 * * * {user} {command}\n")).collect();
        assert_eq!(import(args, crontab).report, format!("{} jobs imported, 0 skipped\n", commands.len()));
    }
    let accounts = "@daily mysql /opt/dump\n@daily git git gc\n@daily node cd /app && npm run tidy\n";
    assert_eq!(import(&["crontab", "--system"], accounts).names(), ["dump", "git", "npm-tidy"]);
}

#[test]
fn a_template_gives_its_cronjobs_with_its_defaults() {
    let found = import(&["kubernetes", "template.yaml"], "");
    let expected = json!({"name": "ledger-close", "cron": "0 3 * * *", "dialect": "kubernetes", "timezone": "UTC",
                          "retries": 2, "concurrency": "allow"});
    assert_eq!(found.jobs, [expected]);
    found.reports(&[":15: the template's defaults for APP, TRIES, WHEN", ":29: skipped: metadata.name needs STAGE"]);

    let template: Value =
        serde_yaml::from_str(&fs::read_to_string(repo_file("tests/data/import/template.yaml")).unwrap()).unwrap();
    assert_eq!(import(&["kubernetes"], json!({"kind": "List", "items": [template]}).to_string()).jobs, found.jobs);
}

#[test]
fn a_number_may_be_written_as_a_float_or_as_text() {
    let check = |number: Value| json!({"slug": "a", "timeout": number, "grace": number}).to_string();
    for number in [json!(60), json!(60.0), json!("60"), json!("60.0")] {
        let job = &import(&["healthchecks"], check(number)).jobs[0];
        assert_eq!([&job["every"], &job["grace"]], ["1m", "1m"]);
    }
    for number in [json!(-60), json!("60m"), json!(0.5), json!(1e99)] {
        import(&["healthchecks"], check(number)).reports(&["skipped: grace: write a whole number"]);
    }
}

#[test]
fn a_check_keeps_its_fire_times_or_is_reported() {
    let imported = |schedule: &str| import(&["healthchecks"], json!({"slug": "a", "schedule": schedule}).to_string());
    let cases = [
        ("0 0 L * 1", ["2027-01-25T00:00:00Z", "2027-01-31T00:00:00Z", "2027-02-01T00:00:00Z"]),
        ("5/30 0 */2 * 1", ["2027-01-25T00:05:00Z", "2027-01-25T00:35:00Z", "2027-02-01T00:05:00Z"]),
        ("0 0 * * 1#1,5l", ["2027-01-29T00:00:00Z", "2027-02-01T00:00:00Z", "2027-02-26T00:00:00Z"]),
        ("0 0 lw * *", ["2027-01-29T00:00:00Z", "2027-02-26T00:00:00Z", "2027-03-31T00:00:00Z"]),
        ("0 0 * * 5/2", ["2027-01-22T00:00:00Z", "2027-01-24T00:00:00Z", "2027-01-29T00:00:00Z"]),
        ("*-*~1..5/2\t0:0", ["2027-01-27T00:00:00Z", "2027-01-29T00:00:00Z", "2027-01-31T00:00:00Z"]),
    ];
    for (schedule, expected) in cases {
        let job = &imported(schedule).jobs[0];
        let dialect = job["dialect"].as_str().unwrap().parse().ok();
        let cron = Cron::parse(job["cron"].as_str().unwrap(), dialect, Zone::utc()).unwrap();
        let first = cron.next_after("2027-01-20T00:00:00Z".parse().unwrap());
        let fires: Vec<_> = std::iter::successors(first, |fire| cron.next_after(*fire)).take(3).collect();
        assert_eq!(fires, expected.map(|time| time.parse().unwrap()), "{schedule}");
    }
    imported("*-*~1..6/2").reports(&["skipped: Healthchecks does not read `1..6/2` as systemd does"]);
    imported("*:5..5/20").reports(&["skipped: Healthchecks does not read `5..5/20` as systemd does"]);
    imported("0 22-2 * * *").reports(&["skipped: cron: hour field: `22-2` runs backward"]);
}

#[test]
fn projects_that_share_a_slug_get_a_prefix_each() {
    let check =
        |slug: &str, n: u8| json!({"slug": slug, "timeout": 60, "uuid": format!("0b7f6c1e-52a4-4d0c-9a55-{n:012}")});
    let answer = |checks: &[Value]| json!({"checks": checks}).to_string();
    let (prod, staging) = (answer(&[check("backup", 1), check("mail", 2)]), answer(&[check("backup", 3)]));
    let folder = tempfile::tempdir().unwrap();
    let prod_file = write(folder.path(), "prod.json", &prod);
    write(folder.path(), "staging.json", &staging);
    write(folder.path(), "web.json", &answer(&[check("sitemap", 4)]));

    let found = import(&["healthchecks", folder.path().to_str().unwrap()], "");
    assert_eq!(found.names(), ["prod.backup", "prod.mail", "staging.backup", "sitemap"]);
    found.reports(&["`prefix: \"prod.\"`", "`prefix: \"staging.\"`", "web.json:1: this is one of several projects"]);
    let piped = import(&["healthchecks"], format!("{prod}{staging}"));
    assert_eq!(piped.names(), ["project1.backup", "project1.mail", "project2.backup"]);

    let alone = import(&["healthchecks", "--prefix", "staging."], &staging);
    assert_eq!(alone.names(), ["staging.backup"]);
    alone.reports(&["`prefix: \"staging.\"`"]);
    assert_eq!(import(&["healthchecks"], &staging).report, "1 job imported, 0 skipped\n");
    assert_eq!(import(&["healthchecks", &prod_file, "-"], &prod).names(), ["backup", "mail"]);

    let merged = import(&["healthchecks"], format!("{}\n{}\n", check("backup", 1), check("backup", 3)));
    assert!(merged.jobs.len() == 2 && !merged.names().contains(&"backup"));
    merged.reports(&["<stdin>:2: backup is the slug of several checks"]);
}

#[test]
fn a_file_that_cannot_be_parsed_names_its_fault() {
    let cases = [
        ("healthchecks", "{\"checks\": [\n{\"grace\": 1,}]}", ":2: cannot be read: JSON takes no comma"),
        ("healthchecks", "// prod\n[]", "JSON takes no comments"),
        ("healthchecks", "[{\"grace\": NaN}]", "JSON has no NaN"),
        ("healthchecks", "[{\"grace\":\u{a0}1}]", "no-break space"),
        ("healthchecks", "<html>502</html>", "it is a web page"),
        ("healthchecks", "{\"checks\": [", "it is cut short"),
        ("kubernetes", "kind: CronJob\nspec:\n\tschedule: x\n", ":3: cannot be read: this line is indented with a tab"),
        ("kubernetes", "apiVersion:\u{a0}v1\nkind: CronJob\n", ":1: cannot be read: this line has a no-break space"),
    ];
    for (source, text, cause) in cases {
        import(&[source], text).reports(&[cause]);
    }
}

#[test]
fn a_file_whose_ending_is_in_capitals_is_not_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "CHECKS.JSON", r#"[{"slug": "a", "timeout": 60}]"#);
    write(folder.path(), "poll.TIMER", "[Timer]\nOnCalendar=daily\n");
    let folder = folder.path().to_str().unwrap();
    assert_eq!(import(&["healthchecks", folder], "").names(), ["a"]);
    import(&["systemd", folder], "").reports(&["poll.TIMER:1: skipped: systemd ignores"]);
}
