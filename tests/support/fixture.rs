//! The frozen databases of `tests/data/`, and what the API said of each when it was written.

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::Value;

use super::{Hook, Reply, Sidecar, outcome, repo_file, sql};

pub const FORMAT_1: &str = "format-1-full";
pub const FORMAT_2: &str = "format-2";

/// A folder with the fixture's config and logs, and its database as `tickwatch.db`.
pub struct Fixture {
    pub sidecar: Sidecar,
    /// Takes every notice. The polled sources that it stands in for are down.
    pub stand_in: Hook,
    /// By path.
    pub answers: BTreeMap<String, Value>,
}

fn unzip(path: &std::path::Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap()).read_to_end(&mut bytes).unwrap();
    bytes
}

impl Fixture {
    pub fn unpack(name: &str) -> Self {
        let folder = repo_file("tests/data").join(name);
        let stand_in = Hook::answering(|request| Reply::new(if request.body.is_empty() { 503 } else { 200 }, "ok"));
        let config = std::fs::read_to_string(folder.join("tickwatch.yaml")).unwrap();
        // Nothing may expire, however old the fixture grows.
        let sidecar = Sidecar::prepare(&config.replace("${STAND_IN}", &stand_in.url).replace("${RETENTION}", "30000d"));
        sidecar.write("tickwatch.db", unzip(&folder.join("tickwatch.sqlite.gz")));
        for log in ["app.log", "old.log"] {
            sidecar.write(log, std::fs::read(folder.join(log)).unwrap());
        }
        Self { sidecar, stand_in, answers: serde_json::from_slice(&unzip(&folder.join("answers.json.gz"))).unwrap() }
    }

    /// The URL of a SQLite file in its folder.
    pub fn url(&self, file: &str) -> String {
        format!("sqlite://{}", self.sidecar.path(file).display())
    }

    pub fn sql(&self, statements: &str) -> Vec<String> {
        sql::run(&self.url("tickwatch.db"), statements)
    }

    /// The list under `key` in a recorded answer.
    pub fn said(&self, path: &str, key: &str) -> &[Value] {
        self.answers[&format!("/api/v1/{path}")][key].as_array().unwrap()
    }

    pub fn copy(&self, from: &str, to: &str) -> (i32, String, String) {
        outcome(&mut self.sidecar.command(&["copy", "--from", from, "--to", to]))
    }

    /// Adds successes to a database of format 1, one a minute for each of `jobs` jobs named `bulk-N`, and their days.
    /// They end before the fixture's last day, and take the ids after its own.
    pub fn add_runs(&self, runs: u64, jobs: u64) {
        const LAST_MINUTE: i64 = 1_772_323_200 / 60;
        let number = |value: i64| [&[0xd3][..], &value.to_be_bytes()].concat();
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let names = (0..jobs).map(|job| xxhash_rust::xxh3::xxh3_64(format!("bulk-{job}").as_bytes()).cast_signed());
        let names: Vec<String> = names.enumerate().map(|(place, hash)| format!("({place}, {hash})")).collect();
        // The engine's record begins [[last_run, …, and that is a number of one byte.
        let raise_last_run = format!("unhex('9393{}' || hex(substr(data, 4)))", hex(&number(1000 + runs as i64)));
        let time = "printf('d3%016x', time)";
        // Its id, a run id, a host, a success that started at its fire time and took a second, and no details.
        let run = format!(
            "unhex('dc0015' || printf('d3%016x', id) || 'aa' || hex(printf('%010d', id)) || 'a5' || hex('app-1')
                || 'c001c2a7' || hex('success') || {time} || {time} || 'c3c2' || printf('d3%016x', time + 1000)
                || 'cd03e8' || {time} || 'c2c2c0c2c200c0')"
        );
        let first_minute = LAST_MINUTE - (runs / jobs) as i64 - 1;
        self.sql(&format!(
            "PRAGMA page_size = 4096; VACUUM;
             CREATE TEMP TABLE names (place INTEGER PRIMARY KEY, hash); INSERT INTO names VALUES {};
             WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {runs})
             INSERT INTO runs SELECT id, id >> 14, hash, time, {run} FROM (
                 SELECT 1001 + n AS id, (SELECT hash FROM names WHERE place = n % {jobs}) AS hash,
                     ({first_minute} + n / {jobs}) * 60000 AS time FROM numbers);
             INSERT INTO days SELECT job, started / 86400000, unhex(printf('98d3%016xce%08x00ce%08x0000cd03e8cd03e8',
                 started / 86400000, COUNT(*), COUNT(*))) FROM runs WHERE id > 1000 GROUP BY 1, 2;
             UPDATE state SET data = {raise_last_run} WHERE name = 'engine'",
            names.join(",")
        ));
        let declared: String = (0..jobs).map(|job| format!("\n  - {{name: bulk-{job}}}")).collect();
        let config = std::fs::read_to_string(self.sidecar.path("tickwatch.yaml")).unwrap();
        self.sidecar.write("tickwatch.yaml", config.replacen("\njobs:", &format!("\njobs:{declared}"), 1));
    }
}
