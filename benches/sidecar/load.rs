//! A closed-loop HTTP load on one thread, cheap enough to share the cores with what it measures.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub struct Outcome {
    pub requests: u64,
    pub per_second: f64,
    pub p99_ms: f64,
}

/// `request` is given a running number, and writes a path and a body to post. Every answer must be a success.
pub fn post(
    address: &str,
    connections: usize,
    more: impl Fn(u64, Duration) -> bool,
    request: impl Fn(u64, &mut String, &mut String),
) -> Outcome {
    let (began, sent, latencies) = (Instant::now(), Cell::new(0), RefCell::new(Vec::new()));
    let connection = async || {
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let (mut path, mut body, mut bytes) = (String::new(), String::new(), Vec::new());
        while more(sent.get(), began.elapsed()) {
            path.clear();
            body.clear();
            bytes.clear();
            request(sent.replace(sent.get() + 1), &mut path, &mut body);
            write!(bytes, "POST {path} HTTP/1.1\r\nHost: {address}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
                .unwrap();
            let asked = Instant::now();
            stream.write_all(&bytes).await.unwrap();
            bytes.clear();
            while !is_whole(&bytes) {
                assert!(stream.read_buf(&mut bytes).await.unwrap() > 0, "the connection was closed");
            }
            assert!(bytes.starts_with(b"HTTP/1.1 20"), "{}", String::from_utf8_lossy(&bytes));
            latencies.borrow_mut().push(asked.elapsed());
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    runtime.block_on(futures_util::future::join_all((0..connections).map(|_| connection())));
    let (elapsed, mut latencies) = (began.elapsed(), latencies.into_inner());
    latencies.sort_unstable();
    Outcome {
        requests: sent.get(),
        per_second: sent.get() as f64 / elapsed.as_secs_f64(),
        p99_ms: latencies[latencies.len() * 99 / 100].as_secs_f64() * 1e3,
    }
}

fn is_whole(answer: &[u8]) -> bool {
    let Some((head, body)) = str::from_utf8(answer).ok().and_then(|text| text.split_once("\r\n\r\n")) else {
        return false;
    };
    let length = head.split_once("ength: ").and_then(|(_, rest)| rest.lines().next()?.parse().ok());
    body.len() >= length.unwrap_or(0)
}

pub fn for_seconds(seconds: u64) -> impl Fn(u64, Duration) -> bool {
    move |_, elapsed| elapsed < Duration::from_secs(seconds)
}

pub fn times(requests: u64) -> impl Fn(u64, Duration) -> bool {
    move |sent, _| sent < requests
}
