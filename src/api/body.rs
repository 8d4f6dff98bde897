//! Reading a request's body, and how much may be on its way at once.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use http_body_util::{BodyExt, Limited};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::error::ApiError;
use crate::model::limits;

/// The bytes of large bodies that are being read or stored. A small body needs none, so a flood cannot shut it out.
static ROOM: Semaphore = Semaphore::const_new(2 * limits::REQUEST_BYTES);
const SMALL_BODY: usize = 16 << 10;

/// A sender may not hold a connection, and its memory, by sending its body slowly.
async fn in_time<T>(reading: impl Future<Output = T>) -> Result<T, ApiError> {
    let late = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within the limit of 30 s");
    tokio::time::timeout(Duration::from_secs(30), reading).await.map_err(late)
}

/// The body, and the room that it takes until that is dropped.
pub async fn large_body(mut body: Body) -> Result<(Bytes, Option<SemaphorePermit<'static>>), ApiError> {
    let outcome = read_within_limits(&mut body).await;
    if outcome.is_err() {
        // Many clients read no answer until they have sent everything, and would see only a broken connection.
        let mut rest = Limited::new(body, 8 * limits::REQUEST_BYTES);
        tokio::spawn(tokio::time::timeout(Duration::from_secs(5), async move {
            while let Some(Ok(_)) = rest.frame().await {}
        }));
    }
    outcome
}

async fn read_within_limits(body: &mut Body) -> Result<(Bytes, Option<SemaphorePermit<'static>>), ApiError> {
    let too_large = || {
        let message =
            format!("the request is larger than the limit of {} MiB: send it in parts", limits::REQUEST_BYTES >> 20);
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if body.size_hint().lower() > limits::REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    let reading = async {
        let (mut bytes, mut room) = (Vec::new(), None::<SemaphorePermit>);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|cause| ApiError::bad(format!("the request's body cannot be read: {cause}")))?;
            let data = frame.into_data().unwrap_or_default();
            if bytes.len() + data.len() > limits::REQUEST_BYTES {
                return Err(too_large());
            } else if bytes.len() + data.len() > SMALL_BODY {
                let busy = |_| {
                    ApiError::new(
                        StatusCode::TOO_MANY_REQUESTS,
                        "too many large requests at once: send this again shortly",
                    )
                };
                let mut more = ROOM.try_acquire_many(data.len() as u32).map_err(busy)?;
                room.into_iter().for_each(|held| more.merge(held));
                room = Some(more);
            } else if bytes.is_empty() && body.is_end_stream() {
                return Ok((data, None));
            }
            bytes.extend_from_slice(&data);
        }
        Ok((bytes.into(), room))
    };
    in_time(reading).await?
}

pub async fn small_body(body: Body) -> Result<Bytes, ApiError> {
    let too_large =
        |_| ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is cut short, or larger than the limit of 60 KiB");
    in_time(axum::body::to_bytes(body, 60 << 10)).await?.map_err(too_large)
}
