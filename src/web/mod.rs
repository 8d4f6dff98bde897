//! The web pages. They get what they show, and do what they do, through the service.

mod actions;
mod alerts;
mod assets;
mod charts;
mod context;
mod edit;
mod format;
mod hosts;
mod job;
mod overview;
mod routes;
mod session;
mod timeline;

pub use context::PageContext;
pub use routes::routes;
pub use session::admit;
