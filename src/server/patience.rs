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
