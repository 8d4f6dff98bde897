//! Replicas on a real PostgreSQL.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::programs::{Program, command, run};
use crate::support::durability::{self, Senders, assert_nothing_lost};
use crate::support::{Answer, Hook, Sidecar, figures, history, until};

pub struct Postgres(Program);

fn tool(name: &str, server: &Program) -> Command {
    let newest = glob::glob(&format!("/usr/lib/postgresql/*/bin/{name}")).unwrap().flatten().last();
    unprivileged(Command::new(newest.expect("PostgreSQL is not installed: run tests/real/run")), server)
}

/// Neither PostgreSQL nor PgBouncer will run as root.
fn unprivileged(mut command: Command, server: &Program) -> Command {
    if let Some(user) = nix::unistd::User::from_name("postgres").unwrap().filter(|_| nix::unistd::geteuid().is_root()) {
        nix::unistd::chown(server.folder(), Some(user.uid), None).unwrap();
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
    }
    command.current_dir(server.folder());
    command
}

impl Postgres {
    pub fn start() -> Self {
        let mut server = Self(Program::prepare());
        run(tool("initdb", &server.0).args([
            "--no-sync",
            "--auth=trust",
            "--username=tickwatch",
            "--encoding=UTF8",
            "data",
        ]));
        server.launch();
        server
    }

    fn launch(&mut self) {
        let (port, mut ready) = (self.0.port.to_string(), tool("pg_isready", &self.0));
        self.0.spawn(tool("postgres", &self.0).args(["-D", "data", "-h", "127.0.0.1", "-p", &port, "-k", ""]));
        ready.args(["-q", "-h", "127.0.0.1", "-p", &port, "-U", "tickwatch", "-d", "postgres"]);
        self.0.until("PostgreSQL", || ready.status().unwrap().success());
    }

    /// As a crash would, with no checkpoint.
    fn halt(&self) {
        let _ = tool("pg_ctl", &self.0).args(["-D", "data", "-m", "immediate", "-s", "stop"]).status();
    }

    pub fn url(&self) -> String {
        url(self.0.port)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.halt();
    }
}

fn url(port: u16) -> String {
    format!("postgres://tickwatch@127.0.0.1:{port}/postgres")
}

/// In session mode, and otherwise as it comes.
fn pgbouncer(server: &Postgres) -> Program {
    let mut pooler = Program::prepare();
    let settings = format!(
        "[databases]\npostgres = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\n\
         unix_socket_dir =\npool_mode = session\nauth_type = trust\nauth_file = users.txt\n",
        server.0.port, pooler.port
    );
    pooler.write("pgbouncer.ini", settings);
    pooler.write("users.txt", "\"tickwatch\" \"\"\n");
    pooler.launch(unprivileged(command("pgbouncer"), &pooler).arg("pgbouncer.ini"));
    pooler
}

/// A way to the server that, once cut, passes nothing and closes nothing.
fn link(to: String) -> (u16, Arc<AtomicBool>) {
    let (listener, cut) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(false)));
    let (port, is_cut) = (listener.local_addr().unwrap().port(), cut.clone());
    std::thread::spawn(move || {
        for (near, far) in listener.incoming().flatten().filter_map(|near| Some((near, TcpStream::connect(&to).ok()?)))
        {
            for (mut from, mut to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                let is_cut = is_cut.clone();
                std::thread::spawn(move || {
                    let mut bytes = [0; 8192];
                    while let Ok(count @ 1..) = io::Read::read(&mut from, &mut bytes) {
                        until("the link", || !is_cut.load(Ordering::Relaxed));
                        let _ = io::Write::write_all(&mut to, &bytes[..count]);
                    }
                    until("the link", || !is_cut.load(Ordering::Relaxed));
                    let _ = to.shutdown(std::net::Shutdown::Both);
                });
            }
        }
    });
    (port, cut)
}

pub fn leads(replica: &Sidecar) -> bool {
    replica.metric("tickwatch_leader") == Some(1.0)
}

#[test]
fn the_store_keeps_its_contract() {
    durability::check_store(&Postgres::start().url());
}

#[test]
fn every_figure_equals_a_count_of_what_was_sent() {
    figures::check(&Postgres::start().url(), 100);
}

#[test]
fn the_views_give_the_history_in_the_apis_words() {
    history::check_views(&Postgres::start().url());
}

#[test]
fn a_row_that_cannot_be_read_is_set_aside_and_stops_nothing() {
    history::check_unreadable_rows(&Postgres::start().url());
}

#[test]
fn a_wrong_clock_neither_triggers_nor_blocks_retention() {
    history::check_retention(&Postgres::start().url());
}

#[test]
fn kills_under_load_lose_nothing() {
    durability::check_kills(&Postgres::start().url());
}

#[test]
fn a_follower_takes_events_and_commands_and_shows_the_leaders_state() {
    let (server, hook) = (Postgres::start(), Hook::start());
    let [leader, follower] = [(); 2].map(|()| Sidecar::start(&durability::config(&server.url(), &hook)));
    assert!(leads(&leader) && !leads(&follower));
    follower.post("/ping/a/3", "nul \0 byte");
    assert_eq!(hook.await_alert("firing", "failing")["id"], follower.await_alert("failing")["id"]);
    assert_eq!(follower.post("/api/v1/jobs/a/pause", "").json()["state"], "paused");
    for page in [
        "/",
        "/jobs/a",
        "/jobs/a?range=24h",
        "/timeline?until=2027-01-01T00:00:00Z",
        "/alerts?state=all",
        "/alerts/1",
        "/sources",
    ] {
        assert_eq!(follower.get(page).status, 200, "{page}");
    }
    assert_eq!(follower.runs("a")[0]["exit_code"], json!(3));
    assert_eq!(Answer::of(leader.request(reqwest::Method::DELETE, "/api/v1/jobs/a")).status, 204);
    until("the job to go", || follower.get("/api/v1/jobs/a").status == 404);
}

#[test]
fn the_leader_is_killed_frozen_and_cut_off_and_the_database_restarts() {
    let (mut server, hook) = (Postgres::start(), Hook::start());
    let (port, cut) = link(server.0.address());
    let [mut first, second] = [url(port), server.url()].map(|url| Sidecar::start(&durability::config(&url, &hook)));
    let await_lead = |replica: &Sidecar, trouble: &str| {
        let began = std::time::Instant::now();
        until(trouble, || leads(replica));
        println!("took over from a leader that was {trouble} in {:.1?}", began.elapsed());
    };
    let runs = Senders::during(&[first.url.clone(), second.url.clone()], |senders| {
        senders.await_more(200);
        first.kill();
        await_lead(&second, "killed");
        first.launch();
        senders.await_more(200);

        second.signal(Signal::SIGSTOP);
        await_lead(&first, "frozen");
        second.signal(Signal::SIGCONT);
        until("the old leader to follow", || !leads(&second) && second.get("/readyz").status == 200);
        senders.await_more(200);

        cut.store(true, Ordering::Relaxed);
        await_lead(&second, "cut off");
        until("the old leader to refuse", || first.get("/readyz").status == 503);
        assert!(!leads(&first) && first.metric("tickwatch_alert_firing").is_none());
        cut.store(false, Ordering::Relaxed);
        senders.await_more(200);

        server.halt();
        until("a refusal", || second.get("/readyz").status == 503);
        server.launch();
        senders.await_more(200);
    });
    until("one leader", || {
        leads(&first) != leads(&second) && [&first, &second].iter().all(|it| it.get("/readyz").status == 200)
    });
    [&first, &second].into_iter().for_each(|replica| assert_nothing_lost(replica, &hook, runs));
}

#[test]
fn the_store_keeps_its_contract_through_pgbouncer() {
    let server = Postgres::start();
    let pooler = pgbouncer(&server);
    durability::check_store(&url(pooler.port));
}

#[test]
fn the_lead_changes_hands_through_pgbouncer() {
    let (server, hook) = (Postgres::start(), Hook::start());
    let pooler = pgbouncer(&server);
    let [mut first, second] = [(); 2].map(|()| Sidecar::start(&durability::config(&url(pooler.port), &hook)));
    assert!(leads(&first) && !leads(&second));
    let runs = Senders::during(&[first.url.clone(), second.url.clone()], |senders| {
        senders.await_more(100);
        first.kill();
        until("the lock of a killed leader to pass on", || leads(&second));
        first.launch();
        senders.await_more(100);
        second.signal(Signal::SIGSTOP);
        until("the lock of a frozen leader to pass on", || leads(&first));
        second.signal(Signal::SIGCONT);
        until("the old leader to follow", || !leads(&second) && second.get("/readyz").status == 200);
        senders.await_more(100);
    });
    [&first, &second].into_iter().for_each(|replica| assert_nothing_lost(replica, &hook, runs));
}

#[test]
fn a_dump_restores() {
    let ([old, new], hook) = ([(); 2].map(|()| Postgres::start()), Hook::start());
    let sidecar = Sidecar::start(&durability::config(&old.url(), &hook));
    sidecar.get("/ping/a");
    run(tool("pg_dump", &old.0).args(["--file", "dump.sql", &old.url()]));
    run(tool("psql", &old.0).args(["--set", "ON_ERROR_STOP=1", "--file", "dump.sql", &new.url()]));
    let restored = Sidecar::start(&durability::config(&new.url(), &hook));
    restored.get("/ping/a");
    assert_eq!(restored.runs("a").len(), 2);
}
