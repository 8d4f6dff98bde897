//! XXL-JOB's tables on real MariaDB and MySQL, read by a user that has only the documented grants.

use std::process::Command;

use serde_json::Value;
use tickwatch::time::Timestamp;

use crate::programs::{Program, command, run};
use crate::support::{Sidecar, eventually, outcome, repo_file, until};

/// The columns that are read or must not be, as in 2.3 to 3.4, with the indexes of 2.4.
const TABLES: &str = "
    CREATE TABLE xxl_job_group (id INT PRIMARY KEY, app_name VARCHAR(64), access_token VARCHAR(255));
    CREATE TABLE xxl_job_info (
        id INT PRIMARY KEY, job_group INT DEFAULT 1, job_desc VARCHAR(255), author VARCHAR(64),
        schedule_type VARCHAR(50) DEFAULT 'NONE', schedule_conf VARCHAR(128), executor_handler VARCHAR(255),
        executor_param TEXT, executor_block_strategy VARCHAR(50), executor_timeout INT DEFAULT 0,
        executor_fail_retry_count INT DEFAULT 0, trigger_status TINYINT DEFAULT 1, trigger_next_time BIGINT DEFAULT 0);
    CREATE TABLE xxl_job_log (
        id BIGINT AUTO_INCREMENT PRIMARY KEY, job_id INT DEFAULT 1, executor_address VARCHAR(255), executor_param TEXT,
        executor_sharding_param VARCHAR(20), executor_fail_retry_count INT DEFAULT 0,
        trigger_time DATETIME DEFAULT NOW(), trigger_code INT DEFAULT 200, trigger_msg TEXT,
        handle_time DATETIME, handle_code INT DEFAULT 0, handle_msg TEXT, KEY (trigger_time), KEY (handle_code));
    INSERT INTO xxl_job_group VALUES (1, 'billing', 'hunter2');
    INSERT INTO xxl_job_info (id, job_desc, executor_handler) VALUES (1, '日终结算', 'settle');";
const JOB: &str = "xxl.billing.settle.1";
const PASSWORD: &str = "s3cret";

#[derive(Clone, Copy, PartialEq)]
enum Server {
    Mariadb,
    /// Built with yaSSL, which has nothing newer than TLS 1.1.
    Mysql57,
    Mysql8,
}

struct Database(Program, Server);

impl Database {
    fn start(server: Server, options: &[&str]) -> Self {
        let mut database = Self(Program::prepare(), server);
        if server == Server::Mariadb {
            let mut install = database.with_data(command("mariadb-install-db"));
            run(install.args(["--auth-root-authentication-method=normal", "--skip-test-db"]));
        } else {
            run(database.server().arg("--initialize-insecure"));
        }
        if server == Server::Mysql57 {
            let request = "req -x509 -newkey rsa:2048 -nodes -keyout new.pem -out server-cert.pem -subj /CN=test";
            for arguments in [request, "rsa -traditional -in new.pem -out server-key.pem"] {
                database.openssl(arguments);
            }
        }
        database.launch(options);
        run(database.client().args(["-e", "CREATE DATABASE xxl_job CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci"]));
        database.sql(TABLES);
        database.grant("job_desc");
        database
    }

    fn openssl(&self, arguments: &str) {
        run(command("openssl").args(arguments.split(' ')).current_dir(self.0.path("data")));
    }

    fn with_data(&self, mut command: Command) -> Command {
        command.arg("--no-defaults").arg(format!("--datadir={}", self.0.path("data").display()));
        command.arg("--innodb-log-file-size=16M").args(nix::unistd::geteuid().is_root().then_some("--user=root"));
        command
    }

    fn server(&self) -> Command {
        let mysqld = |version| command(repo_file(&format!("target/tools/envs/{version}/bin/mysqld")).to_str().unwrap());
        self.with_data(match self.1 {
            Server::Mariadb => command("mariadbd"),
            Server::Mysql57 => mysqld("mysql-5.7"),
            Server::Mysql8 => mysqld("mysql-8"),
        })
    }

    fn launch(&mut self, options: &[&str]) {
        let mut server = self.server();
        server.args(["--bind-address=127.0.0.1", "--skip-name-resolve", &format!("--port={}", self.0.port)]);
        // Its second protocol would listen on every address.
        server.args((self.1 == Server::Mysql8).then_some("--mysqlx=OFF")).args(options);
        self.0.launch(server.arg(format!("--socket={}", self.0.path("socket").display())));
        let mut client = self.client();
        client.args(["-e", "SELECT 1"]);
        self.0.until("a first answer", || outcome(&mut client).0 == 0);
    }

    fn client(&self) -> Command {
        let mut client = command("mariadb");
        client
            .args(["--no-defaults", "--default-character-set=utf8mb4", "--skip-ssl", "-N", "-uroot", "-S"])
            .arg(self.0.path("socket"));
        client
    }

    /// In Shanghai's time, as the admin writes.
    fn sql(&self, sql: &str) -> String {
        run(self.client().args(["xxl_job", "-e", &format!("SET time_zone = '+08:00'; {sql}")]))
    }

    fn grant(&self, description_column: &str) {
        let page = std::fs::read_to_string(repo_file("docs/xxl-job.md")).unwrap();
        let grants = page.split_once("```sql").unwrap().1.split_once("```").unwrap().0;
        self.sql(&grants.replace('…', PASSWORD).replace("job_desc", description_column));
    }

    fn watch(&self) -> Sidecar {
        self.watch_with("")
    }

    fn watch_with(&self, query: &str) -> Sidecar {
        Sidecar::start(&format!(
            "jobs: [{{name: 'xxl.*', grace: 1s, failures: 1}}]\nsources:\n- name: xxl\n  interval: 100ms\n  xxl-job: \
             {{database: 'mysql://tickwatch:{PASSWORD}@{}/xxl_job{query}', timezone: Asia/Shanghai}}",
            self.0.address()
        ))
    }

    /// How many rows and index entries the server has gone through.
    fn rows_read(&self) -> u64 {
        let sum =
            "SELECT SUM(variable_value) FROM information_schema.global_status WHERE variable_name LIKE 'HANDLER_READ%'";
        self.sql(sum).trim().parse().unwrap()
    }
}

#[track_caller]
fn await_run(sidecar: &Sidecar, id: &str, status: &str) -> Value {
    let is_it = |run: &Value| run["run_id"] == id && run["status"] == status;
    eventually(&format!("row {id} to be {status}"), || sidecar.runs(JOB).into_iter().find(is_it))
}

#[track_caller]
fn await_description(sidecar: &Sidecar, text: &str) {
    until(text, || sidecar.get(&format!("/api/v1/jobs/{JOB}")).text.contains(text));
}

fn rows_become_runs_and_a_misfire_is_missed(database: &Database) -> Sidecar {
    let sidecar = database.watch();
    await_description(&sidecar, "日终结算");
    database.sql(
        "INSERT INTO xxl_job_log (id, executor_address, trigger_msg) \
         VALUES (1, 'http://10.0.0.1:9999/', '任务触发类型：Cron触发<br>…')",
    );
    assert_eq!(await_run(&sidecar, "1", "running")["host"], "10.0.0.1:9999");
    database.sql("UPDATE xxl_job_log SET handle_code = 500, handle_time = NOW(), handle_msg = '库存不足'");
    assert!(sidecar.await_alert("failing").to_string().contains("库存不足"));

    // The layout before 3.3, then the one that quotes the parameter.
    let head = "Job trigger type：Cron trigger<br>…<br><br><span> >>>>>>>>>>>Trigger Job<<<<<<<<<<< </span><br>";
    for (id, address, rest, reason) in [
        ("2", "NULL", "no executor<br><br>", "no executor"),
        ("3", "NULL", "<br>Address：none<br>Param：hunter2<br>Msg：error, Router Fail.", "Address：none"),
        ("4", "'a'", "<br>Address：a<br>Param：error, hunter2<br>Msg：error, no handler", "no handler"),
        ("5", "'a'", "<br>Address：a<br>Param：hunter2<br>Msg：fail", "the dispatch failed"),
    ] {
        database.sql(&format!(
            "INSERT INTO xxl_job_log (id, executor_address, trigger_code, trigger_msg) \
             VALUES ({id}, {address}, 500, '{head}{rest}')"
        ));
        assert_eq!(await_run(&sidecar, id, "failure")["message"], reason);
    }

    // With "discard later" and a run still open, from the time that the admin has planned.
    database.sql("INSERT INTO xxl_job_log (id) VALUES (6)");
    await_run(&sidecar, "6", "running");
    let first = Timestamp::from_secs(tickwatch::clock::now().secs() + 4);
    database.sql(&format!(
        "UPDATE xxl_job_info SET schedule_type = 'CRON', schedule_conf = '* * * * * ?', \
         executor_block_strategy = 'DISCARD_LATER', trigger_next_time = {}",
        first.millis()
    ));
    assert_eq!(sidecar.await_alert("missed")["job"], JOB);
    assert!(tickwatch::clock::now() > first);
    sidecar
}

#[test]
fn mariadb_is_read() {
    rows_become_runs_and_a_misfire_is_missed(&Database::start(Server::Mariadb, &[]));
}

#[test]
fn mysql_8_is_read_without_tls_and_with_it() {
    // The first sign-in after a start cannot use the server's cache of passwords, so it needs RSA.
    let mut database = Database::start(Server::Mysql8, &["--tls-version="]);
    rows_become_runs_and_a_misfire_is_missed(&database);
    database.launch(&["--require-secure-transport=ON"]);
    await_description(&database.watch(), "日终结算");

    // A certificate of version 1, as a server that was set up long ago may still have.
    let request = "req -new -key server-key.pem -subj /CN=test -out old.csr";
    for arguments in [request, "x509 -req -in old.csr -signkey server-key.pem -out server-cert.pem"] {
        database.openssl(arguments);
    }
    database.launch(&[]);
    await_description(&database.watch(), "日终结算");
}

#[test]
fn mysql_5_7_is_read_though_its_tls_is_too_old() {
    let database = Database::start(Server::Mysql57, &["--ssl-cert=server-cert.pem", "--ssl-key=server-key.pem"]);
    assert_eq!(database.sql("SELECT @@have_ssl").trim(), "YES");
    let sidecar = rows_become_runs_and_a_misfire_is_missed(&database);
    assert!(sidecar.log().contains("without TLS"), "{}", sidecar.log());

    let alert = database.watch_with("?ssl-mode=required").await_alert("source_down");
    assert!(alert.to_string().contains("needs TLS 1.2"), "{alert}");

    database.sql("ALTER USER tickwatch IDENTIFIED BY 'another'");
    let refused = database.watch();
    assert!(refused.await_alert("source_down").to_string().contains("check the user and password"));
    assert_eq!(refused.log().matches("without TLS").count(), 1, "{}", refused.log());
}

#[test]
fn it_outlasts_an_outage_and_an_upgrade() {
    let mut database = Database::start(Server::Mariadb, &[]);
    let sidecar = database.watch();
    await_description(&sidecar, "日终结算");
    database.0.kill();
    sidecar.await_alert("source_down");
    database.launch(&[]);
    database.sql("ALTER TABLE xxl_job_info RENAME COLUMN job_desc TO name; UPDATE xxl_job_info SET name = 'renamed'");
    database.sql("DROP USER tickwatch");
    database.0.kill();
    database.launch(&[]);
    until("the refusal", || sidecar.await_alert("source_down").to_string().contains("check the user and password"));
    assert!(!format!("{:?}{}", sidecar.alerts(), sidecar.log()).contains(PASSWORD));
    database.grant("name");
    await_description(&sidecar, "renamed");
    until("the source to be up", || sidecar.alerts().is_empty());
}

#[test]
fn a_large_table_is_never_scanned_and_may_be_truncated() {
    let database = Database::start(Server::Mariadb, &[]);
    database.sql(
        "INSERT INTO xxl_job_log (id, job_id, trigger_time, handle_time, handle_code) \
         SELECT seq, IF(seq % 100, 2, 1), @t := NOW() - INTERVAL 300000 - seq SECOND, @t, 500 FROM seq_1_to_200000",
    );
    let before = database.rows_read();
    let sidecar = database.watch();
    await_run(&sidecar, "200000", "failure");
    assert_eq!((sidecar.runs(JOB).len(), sidecar.alerts()), (100, vec![]));
    let read = database.rows_read() - before;
    assert!(read < 50_000, "{read} rows were read");

    database.sql("TRUNCATE xxl_job_log; INSERT INTO xxl_job_log (handle_time, handle_code) VALUES (NOW(), 200)");
    await_run(&sidecar, "1", "success");
}
