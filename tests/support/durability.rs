//! What must hold of either database. Each suite runs these on its own.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;
use tickwatch::engine::Record;
use tickwatch::model::kinds::SourceDown;
use tickwatch::model::{Action, Alert, Context, Finding, Input, Notice, Reason, Subject};
use tickwatch::schedule::Zone;
use tickwatch::store::{Checkpoint, Journal, Store};
use tickwatch::time::{Span, Timestamp};

use super::{Hook, Sidecar, http, until};

pub fn check_store(url: &str) {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Store::open(&url.into()).await.unwrap();
        assert!(store.try_lead().await.unwrap());
        let day = |number: i64| Timestamp::default() + Span::DAY * number;
        let inputs = vec![Input {
            received: day(1),
            action: Action::Position { source: "库".into(), part: String::new(), position: Some("\0".into()) },
        }];
        let own = store.append(Journal::of(&inputs), true).await.unwrap();
        let foreign = store.append(Journal::of(&inputs), false).await.unwrap();
        let taken = store.take_from_replicas().await.unwrap();
        assert_eq!(Vec::from_iter(taken.iter().map(|row| (row.id, row.read().0))), [(foreign, inputs)]);
        assert_eq!(Vec::from_iter(store.inbox().await.unwrap().iter().map(|row| row.id)), [own, foreign]);
        assert!(store.take_from_replicas().await.unwrap().is_empty());

        let subject = Subject { job: Some("bad".into()), ..Subject::default() };
        let open = Alert::new(
            1,
            subject,
            Finding::SourceDown(SourceDown { error: "x".into() }),
            day(1),
            Context::in_zone(Zone::utc()),
        );
        let checkpoint = Checkpoint {
            revision: 1,
            alerts: [(1, open.clone()), (2, Alert { id: 2, resolved: Some(day(2)), ..open.clone() })].into(),
            notices: vec![("ops".into(), Notice { created: day(1), reason: Reason::Opened, alert: open })],
            consumed: vec![own, foreign],
            ..Checkpoint::default()
        };
        let mut records = vec![vec![Record::new("kept".into(), Some(1))], vec![Record::new("gone".into(), None::<()>)]];
        store.commit(checkpoint, || records.pop()).await.unwrap();
        assert!(store.inbox().await.unwrap().is_empty());
        let (records, revision) = store.records(0).await.unwrap();
        assert_eq!((revision, records.len(), records[0].key.as_str()), (1, 1, "kept"));

        let queued = store.queued("ops", 0, 10).await.unwrap();
        assert_eq!(store.queue_lengths().await.unwrap(), [("ops".to_owned(), 1)]);
        store.settle(&[], &[queued[0].id]).await.unwrap();
        assert!(store.queued("ops", 0, 10).await.unwrap().is_empty());
        store.set_mark("digest", day(1)).await.unwrap();
        store.set_mark("digest", day(2)).await.unwrap();
        assert_eq!(store.mark("digest").await.unwrap(), Some(day(2)));
    });
}

/// Senders that post runs to each of `urls` in turn until they are acknowledged. One run in 50 is a new job's failure.
pub struct Senders {
    pub runs: AtomicU64,
    stopped: AtomicBool,
}

impl Senders {
    /// Runs `trouble` meanwhile, and returns how many runs were sent.
    pub fn during(urls: &[String], trouble: impl FnOnce(&Self)) -> u64 {
        let senders = Self { runs: AtomicU64::new(0), stopped: AtomicBool::new(false) };
        std::thread::scope(|scope| {
            (0..4).for_each(|_| drop(scope.spawn(|| senders.send(urls))));
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| trouble(&senders)));
            senders.stopped.store(true, Ordering::Relaxed);
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        });
        senders.runs.into_inner()
    }

    fn send(&self, urls: &[String]) {
        let client = http();
        while !self.stopped.load(Ordering::Relaxed) {
            let run = self.runs.fetch_add(1, Ordering::Relaxed);
            let job = if run.is_multiple_of(50) { format!("failing-{run}") } else { format!("job-{}", run % 7) };
            let event =
                json!({"job": job, "event": "end", "run_id": run, "exit_code": u8::from(run.is_multiple_of(50))});
            let mut urls = urls.iter().cycle().skip(run as usize % urls.len());
            until("an acknowledgement", || {
                let request = client.post(format!("{}/api/v1/events", urls.next().unwrap())).json(&event);
                request.timeout(Duration::from_secs(1)).send().is_ok_and(|answer| answer.status() == 200)
            });
        }
    }

    pub fn await_more(&self, runs: u64) {
        let target = self.runs.load(Ordering::Relaxed) + runs;
        until("more runs", || self.runs.load(Ordering::Relaxed) >= target);
    }
}

pub fn config(database: &str, hook: &Hook) -> String {
    format!("database: '{database}'\nreceivers: [{{name: hook, group_wait: 0s, webhook: {{url: '{}'}}}}]", hook.url)
}

/// Every run is counted once, and every failure has been delivered as one alert.
pub fn assert_nothing_lost(sidecar: &Sidecar, hook: &Hook, runs: u64) {
    let failures = || {
        let alerts = hook.alerts().into_iter().filter(|alert| alert["kind"] == "failing");
        alerts.map(|alert| (alert["job"].to_string(), alert["id"].to_string())).collect::<BTreeSet<_>>()
    };
    until("every run", || sidecar.metric("tickwatch_runs_total") >= Some(runs as f64));
    until("every alert", || {
        failures().len() as u64 >= runs.div_ceil(50) && sidecar.metric("tickwatch_outbox_notices") == Some(0.0)
    });
    assert_eq!(
        (sidecar.metric("tickwatch_runs_total"), failures().len() as u64),
        (Some(runs as f64), runs.div_ceil(50))
    );
}

/// `KILLS=100` makes it the full trial.
pub fn check_kills(database: &str) {
    let hook = Hook::start();
    let mut sidecar = Sidecar::start(&config(database, &hook));
    let kills: u64 = std::env::var("KILLS").map_or(5, |kills| kills.parse().unwrap());
    let runs = Senders::during(&[sidecar.url.clone()], |senders| {
        for kill in 0..kills {
            senders.await_more(1 + xxhash_rust::xxh3::xxh3_64(&kill.to_le_bytes()) % 600);
            sidecar.kill();
            sidecar.launch();
        }
    });
    assert_nothing_lost(&sidecar, &hook, runs);
    println!("{kills} kills, {runs} runs");
}
