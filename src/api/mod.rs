//! The HTTP API: requests in, calls of the service, JSON out.

pub mod access;
mod body;
mod error;
mod extract;
mod handlers;
mod ingest;
pub mod openapi;
mod ping;
mod previews;
mod probes;
mod route;
mod routes;

pub use body::small_body;
pub use error::ApiError;
pub use extract::{Params, refuse_unknown};
pub use ingest::{EVENTS, events};
pub use ping::ping;
pub use route::Route;
pub use routes::routes;
