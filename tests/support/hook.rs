//! An HTTP server that keeps what it is sent, and answers as it is told to.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Received {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: String,
    /// What it was answered.
    pub status: u16,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub struct Reply {
    /// 0 never answers.
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Reply {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string() }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

type Answering = Box<dyn FnMut(&Received) -> Reply + Send>;

pub struct Hook {
    /// `http://127.0.0.1:PORT`.
    pub url: String,
    state: Arc<Mutex<(Vec<Received>, Answering)>>,
    _runtime: tokio::runtime::Runtime,
}

impl Hook {
    /// Answers 200.
    pub fn start() -> Self {
        Self::answering(|_| Reply::new(200, "ok"))
    }

    pub fn answering(answer: impl FnMut(&Received) -> Reply + Send + 'static) -> Self {
        let state = Arc::new(Mutex::new((Vec::new(), Box::new(answer) as Answering)));
        let shared = state.clone();
        let handle = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let reply = {
                let received = Received { uri, headers, body: String::from_utf8_lossy(&body).into(), status: 0 };
                let (kept, answer) = &mut *shared.lock();
                let reply = answer(&received);
                kept.push(Received { status: reply.status, ..received });
                reply
            };
            let Ok(status) = StatusCode::from_u16(reply.status) else { return std::future::pending().await };
            let headers =
                reply.headers.iter().map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap()));
            (status, headers.collect::<HeaderMap>(), reply.body)
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(handle).layer(axum::extract::DefaultBodyLimit::disable());
        runtime.spawn(axum::serve(listener, router).into_future());
        Self { url, state, _runtime: runtime }
    }

    pub fn answer_with(&self, answer: impl FnMut(&Received) -> Reply + Send + 'static) {
        self.state.lock().1 = Box::new(answer);
    }

    pub fn requests(&self) -> Vec<Received> {
        self.state.lock().0.clone()
    }

    /// The alerts of the generic webhook's messages that were answered 200.
    pub fn alerts(&self) -> Vec<Value> {
        let taken = self.requests().into_iter().filter(|request| request.status == 200);
        taken.flat_map(|request| request.json()["alerts"].as_array().unwrap().clone()).collect()
    }

    #[track_caller]
    pub fn await_alert(&self, state: &str, kind: &str) -> Value {
        super::eventually(&format!("{state} {kind} at the webhook"), || {
            self.alerts().into_iter().find(|alert| alert["state"] == state && alert["kind"] == kind)
        })
    }
}
