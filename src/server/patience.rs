//! No request waits without end for the engine or the database.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::api::ApiError;
use crate::monitor::Monitor;
use crate::service::{Error, ErrorKind};

/// Much can still be read while writes hang, so each request gets this long.
const WHILE_STALLED: Duration = Duration::from_secs(2);
/// For a read of a locked table, which stalls no write.
const LONGEST_READ: Duration = Duration::from_secs(30);

pub async fn limit(State(monitor): State<Monitor>, request: Request, next: Next) -> Response {
    // These wait for nothing, and are most needed then.
    if matches!(request.uri().path(), "/healthz" | "/readyz" | "/metrics") {
        return next.run(request).await;
    }
    let is_read = request.method().is_safe();
    let answer = async {
        monitor.until_readable().await;
        next.run(request).await
    };
    let give_up = async {
        tokio::time::sleep(WHILE_STALLED).await;
        let longest = if is_read { LONGEST_READ } else { Duration::MAX };
        let _ = tokio::time::timeout(longest, monitor.health.until_stalled()).await;
    };
    tokio::select! {
        biased;
        response = answer => response,
        () = give_up => {
            let message = "tickwatch is waiting for its database: try again shortly, or see its log";
            ApiError::from(Error::new(ErrorKind::Unavailable, message)).into_response()
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Config;
    use crate::monitor::tests::skip_time;
    use crate::server::{Options, Server};
    use crate::turn::tests::HANG;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn a_hung_turn_fails_the_probe_and_hangs_no_request() {
        let folder = tempfile::tempdir().unwrap();
        let config = format!("listen: 127.0.0.1:0\ndatabase: sqlite://{}/test.db", folder.path().display());
        let server = Server::start(Options::default(), Config::parse(&config, "".as_ref()).unwrap()).await.unwrap();
        let url: url::Url = format!("http://{}", server.address).parse().unwrap();
        let client = crate::outbound::builder(&url).build().unwrap();
        let get = |path: &str| tokio::spawn(client.get(url.join(path).unwrap()).send());
        let status = async |path: &str| get(path).await.unwrap().unwrap().status();

        let sender = get("/ping/hangs");
        HANG.wait();
        skip_time(&server.monitor, 20);
        let scrape = get("/metrics").await.unwrap().unwrap().text().await.unwrap();
        let refused = tokio::join!(status("/readyz"), status("/ping/a"), status("/"), status("/api/v1/jobs"));
        let (sender, alive) = (sender.await.unwrap().unwrap().status(), status("/healthz").await);
        HANG.wait();
        assert!(scrape.contains("tickwatch_store_up 0") && sender == 503 && alive == 200);
        assert_eq!(<[_; 4]>::from(refused), [503; 4]);
        server.monitor.health.until_up().await;
        assert_eq!(status("/api/v1/jobs/hangs").await, 200);
    }
}
