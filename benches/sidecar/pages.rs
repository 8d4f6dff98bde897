//! Every page and API call, on a small fleet and on a large one.

use crate::fleet::Fleet;
use crate::measure::median_ms;
use crate::support::Sidecar;

const PATHS: &str = "/ /?q=job-77 /?page=150 /jobs/job-7 /jobs/job-7?range=24h /timeline /timeline?host=app-7 /alerts /alerts?state=all \
    /alerts/1 /silences /hosts /sources /edit /api/v1/jobs /api/v1/jobs?limit=1000 /api/v1/jobs/job-7 /api/v1/jobs/job-7/runs \
    /api/v1/jobs/job-7/stats /api/v1/alerts /api/v1/alerts?state=all /api/v1/alerts/1 /api/v1/silences /api/v1/timeline \
    /api/v1/hosts /api/v1/sources /api/v1/preview?cron=0+2+*+*+* /api/v1/openapi.json";

pub fn pages() {
    let sidecars = [(1000, 100_000), (10_000, 1_000_000)].map(|(jobs, runs)| {
        let fleet = Fleet::of(jobs);
        let sidecar = Sidecar::start(&fleet.config(""));
        fleet.store_runs(&sidecar, runs);
        let failure =
            |job| format!("{{\"job\":\"job-{job}\",\"event\":\"end\",\"exit_code\":1,\"message\":\"db down\"}}\n");
        sidecar.send((0..jobs / 10).map(failure).collect::<String>());
        sidecar
    });
    println!("{:<36}{:>24}{:>24}", "a tenth of the jobs failing", "1,000 jobs, 100,000 runs", "ten times that");
    for path in PATHS.split_whitespace() {
        let [small, large] = sidecars.each_ref().map(|sidecar| {
            let answer = sidecar.get(path);
            assert_eq!(answer.status, 200, "{path}");
            format!("{:.1} ms {:>4} kB", median_ms(9, || drop(sidecar.get(path))), answer.text.len() / 1000)
        });
        println!("{path:<36}{small:>24}{large:>24}");
    }
}
