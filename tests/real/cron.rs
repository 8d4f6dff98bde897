//! Debian's cron, BusyBox's crond and logrotate against a running tickwatch.

use std::fs::File;
use std::io::Write;
use std::os::unix::net::UnixDatagram;

use crate::programs::{Program, command, run};
use crate::support::{Sidecar, outcome, until};

/// Gives the daemon its own crontabs, pid file and syslog socket, so that the machine's are untouched.
const ISOLATED_CRON: &str = "set -e
mkdir dev && touch dev/null crontab && ln -s $PWD/log.sock dev/log
mount --bind /dev/null dev/null && mount --rbind dev /dev
mount --bind cron.d /etc/cron.d && mount --bind crontab /etc/crontab
mount -t tmpfs none /var/spool/cron/crontabs && mount -t tmpfs none /run
exec /usr/sbin/cron -f -L 15";
const CRONTAB: &str = "* * * * * root date +\\%F >/dev/null # 报表\n* * * * * root sleep 1; exit 3 # broken\n";

#[test]
fn imported_jobs_match_the_real_crons_lines() {
    let mut cron = Program::prepare();
    std::fs::create_dir(cron.path("cron.d")).unwrap();
    cron.write("cron.d/jobs", CRONTAB);
    let mut sidecar = Sidecar::prepare("include: jobs.yaml\nlogs: [{name: cron, path: syslog, format: cron}]");
    let (status, jobs, errors) = outcome(sidecar.command(&["import", "crontab"]).arg(cron.path("cron.d/jobs")));
    assert_eq!(status, 0, "{errors}");
    sidecar.write("jobs.yaml", jobs);
    let (socket, mut syslog) =
        (UnixDatagram::bind(cron.path("log.sock")).unwrap(), File::create(sidecar.path("syslog")).unwrap());
    std::thread::spawn(move || {
        let mut message = [0; 4096];
        while let Ok(length) = socket.recv(&mut message) {
            syslog.write_all(&[message[..length].trim_ascii_end(), b"\n"].concat()).unwrap();
        }
    });
    sidecar.launch();
    cron.spawn(command("unshare").args(["--mount", "sh", "-c", ISOLATED_CRON]).env("TZ", "UTC"));

    let began = tickwatch::clock::now().secs() / 60;
    cron.until("the next minute", || tickwatch::clock::now().secs() / 60 > began || !sidecar.runs("报表").is_empty());
    for (job, status) in [("报表", "success"), ("broken", "failure")] {
        cron.until(job, || {
            sidecar.runs(job).iter().any(|run| run["status"] == status && run["scheduled_at"].is_string())
        });
    }
    assert_eq!(sidecar.runs("broken")[0]["exit_code"], 3);
}

/// With a syslog socket and pid files of their own. They end with the shell, which is the first of their namespace.
const ISOLATED_BUSYBOX: &str = "set -e
mkdir dev && touch dev/null && mount --bind /dev/null dev/null && mount --rbind dev /dev && mount -t tmpfs none /run
busybox syslogd -n -O \"$0\" &
until [ -S /dev/log ]; do sleep 0.1; done
busybox crond -f -c $PWD/crontabs";

#[test]
fn imported_jobs_match_the_real_crond_of_busybox() {
    let mut cron = Program::prepare();
    std::fs::create_dir(cron.path("crontabs")).unwrap();
    cron.write(
        "crontabs/root",
        "* * * * * true --password=tulip \\%F # 报表\nSHELL=/absent\n* * * * * true # broken\n",
    );
    let mut sidecar = Sidecar::prepare("include: jobs.yaml\nlogs: [{name: cron, path: syslog, format: cron}]");
    let (status, jobs, errors) = outcome(sidecar.command(&["import", "crontab"]).arg(cron.path("crontabs/root")));
    assert_eq!(status, 0, "{errors}");
    sidecar.write("jobs.yaml", jobs);
    sidecar.write("syslog", "");
    sidecar.launch();
    let namespaces = ["--mount", "--pid", "--kill-child", "sh", "-c", ISOLATED_BUSYBOX];
    cron.spawn(command("unshare").args(namespaces).arg(sidecar.path("syslog")).env("TZ", "UTC"));

    let began = tickwatch::clock::now().secs() / 60;
    cron.until("the next minute", || tickwatch::clock::now().secs() / 60 > began);
    for (job, status) in [("报表", "started"), ("broken", "failure")] {
        cron.until(job, || sidecar.runs(job).iter().any(|run| run["status"] == status));
    }
}

fn survives_logrotate(mode: &str) {
    let mut sidecar = Sidecar::prepare("logs: [{name: app, path: 'app.log*'}]");
    sidecar.write("app.log", "");
    sidecar.write("rotate.conf", format!("{} {{\nrotate 20\n{mode}\n}}\n", sidecar.path("app.log").display()));
    sidecar.launch();
    let mut written = 0;
    for round in 0..12 {
        // Ends without an id or a time are each a run, so a line read twice would show.
        sidecar.append(
            "app.log",
            (0..25)
                .map(|line| format!("{{\"job\":\"a\",\"event\":\"end\",\"n\":{}}}\n", written + line))
                .collect::<String>(),
        );
        written += 25;
        match round % 4 {
            0 => until("the lines", || sidecar.runs("a").len() >= written),
            1 => sidecar.kill(),
            3 => sidecar.launch(),
            _ => {}
        }
        run(command("logrotate")
            .args(["--force", "--state", "state", "rotate.conf"])
            .current_dir(sidecar.folder.path()));
    }
    sidecar.append("app.log", "{\"job\":\"last\",\"event\":\"end\"}\n");
    until("every line", || sidecar.runs("last").len() == 1 && sidecar.runs("a").len() >= written);
    assert_eq!(sidecar.runs("a").len(), written);
}

#[test]
fn logrotate_renames_and_compresses() {
    survives_logrotate("create\ncompress");
}

#[test]
fn logrotate_copies_and_truncates() {
    survives_logrotate("copytruncate\ncompress\ndelaycompress");
}
