//! The shapes in which the API, the webhook and the command line show things. They change only by addition.

mod alert;
mod instance;
mod job;
mod links;
mod run;
mod silence;

pub use alert::AlertView;
pub use instance::{InstanceState, InstanceView};
pub use job::{JobStatus, JobView, ScheduleView};
pub use links::{job_link, segment};
pub use run::RunView;
pub use silence::SilenceView;
