//! What must hold of the server's health on either database.

use reqwest::Method;
use serde_json::{Value, json};
use tickwatch::engine::Record;
use tickwatch::store::{Checkpoint, Store};

use super::{Answer, Dice, Hook, Sidecar, durability, sql, until};

#[track_caller]
pub fn await_down(sidecar: &Sidecar, hook: &Hook) -> Value {
    let alert = hook.await_alert("firing", "store_down");
    until("the probe to fail", || sidecar.get("/readyz").status == 503);
    assert_eq!((sidecar.get("/healthz").status, sidecar.metric("tickwatch_store_up")), (200, Some(0.0)));
    alert
}

#[track_caller]
pub fn await_recovery(sidecar: &Sidecar, hook: &Hook) {
    hook.await_alert("resolved", "store_down");
    until("readiness", || sidecar.get("/readyz").status == 200);
    assert_eq!((sidecar.get("/ping/after").status, sidecar.metric("tickwatch_store_up")), (200, Some(1.0)));
}

/// A NUL, and text too long for an index even once it is compressed.
fn poisons() -> [String; 2] {
    let mut dice = Dice(1);
    ["a\0b".into(), (0..4000).map(|_| char::from(b'a' + dice.below(26) as u8)).collect()]
}

pub fn check_any_key(url: &str) {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Store::open(&url.into()).await.unwrap();
        for (revision, data) in [(1, Some(vec![1])), (2, Some(vec![2])), (3, None)] {
            let mut records = Some(poisons().map(|key| Record { key, data: data.clone() }).into());
            store.commit(Checkpoint { revision, ..Checkpoint::default() }, || records.take()).await.unwrap();
            let stored = store.records(0).await.unwrap().0;
            for key in poisons() {
                assert_eq!(stored.iter().rfind(|it| it.key == key).and_then(|it| it.data.clone()), data);
            }
        }
    });
}

/// Each field of each way in gets each poison, and is either refused or stored.
pub fn check_poison(url: &str) {
    let hook = Hook::start();
    let mut sidecar =
        Sidecar::prepare(&format!("{}\nlogs: [{{name: log, path: a.log}}]", durability::config(url, &hook)));
    sidecar.write("a.log", "");
    sidecar.launch();
    let send = |method: Method, path: &str, body: &Value| {
        let answer = Answer::of(sidecar.request(method, path).json(body));
        assert!(answer.status < 500, "{path}: {answer:?}");
    };
    let event = json!({"job": "a", "event": "end", "status": "failure"});
    let inventory = json!({"application": "shop", "instance": "1", "heartbeat": "1h", "jobs": []});
    for poison in poisons() {
        let values = [json!(poison), json!([poison]), json!({&poison: poison}), json!({&poison: 1})];
        let spoilt = |good: &Value, fields: &str| -> Vec<Value> {
            let with = |field: &str, value: &Value| {
                let mut body = good.clone();
                body[field] = value.clone();
                body
            };
            fields.split(' ').flat_map(|field| values.iter().map(move |value| with(field, value))).collect()
        };
        let settings = "name pool owner user unit hosts depends_on labels description runbook command";
        for job in spoilt(&json!({"name": "a", "every": "1h"}), settings) {
            send(Method::PUT, "/api/v1/jobs/a", &job);
            send(Method::POST, "/api/v1/events", &event);
            let mut listing = inventory.clone();
            listing["jobs"] = json!([job]);
            send(Method::POST, "/api/v1/instances", &listing);
        }
        for body in spoilt(&inventory, "application instance host") {
            send(Method::POST, "/api/v1/instances", &body);
        }
        for body in spoilt(&event, "job run_id host application instance message trace_id counts pool schedule") {
            send(Method::POST, "/api/v1/events", &body);
            sidecar.append("a.log", format!("{body}\n"));
        }
        for body in spoilt(&json!({"job": "a", "for": "1h", "reason": "why"}), "job host pool labels reason") {
            send(Method::POST, "/api/v1/silences", &body);
        }
        send(Method::POST, "/api/v1/jobs/a/rename", &json!({"to": poison}));
    }
    sidecar.append("a.log", "{\"job\":\"last\",\"event\":\"end\"}\n");
    until("the log to be read", || sidecar.get("/api/v1/jobs/last").status == 200);
    sidecar.stop();
    assert!(!sidecar.log().contains("not ready"));
    assert_eq!(sql::run(url, "SELECT COUNT(*) FROM inbox"), ["0"]);
    assert!(!sql::run(url, "SELECT message FROM run_history").is_empty());
    sidecar.launch();
    assert_eq!((sidecar.get("/ping/a").status, sidecar.metric("tickwatch_set_aside_total")), (200, Some(0.0)));
}
