//! The words that every part shares: events, jobs, runs and alerts.

mod alert;
mod calendar;
mod control;
pub mod diagnosis;
mod event;
mod history;
mod input;
mod inventory;
mod job;
pub mod kinds;
pub mod limits;
mod notice;
mod run;
mod settings;
pub mod spelling;
mod stated;
mod subject;
pub mod text;

pub use alert::{Alert, Context};
pub use calendar::{DateRange, Maintenance};
pub use control::{Control, Matcher, Silence, Target};
pub use event::{Event, JobEvent, Phase, PoolSample, Registration, Reporter, Sender};
pub use history::{Counted, HistoryEntry, JobId, Miss, MissKind};
pub use input::{Action, Blind, Input, Origin};
pub use inventory::{Inventory, ListedJob, Presence};
pub use job::{BadSetting, Entry, Job, Plan, PoolSettings, SharedSettings};
pub use kinds::{Finding, Flaw, Holder, Kind, MissCause, Severity, SkewProof, UpstreamState};
pub use notice::{Notice, Reason};
pub use run::{Details, Run, Shard, Status};
pub use settings::{Bounds, Concurrency, JobSettings};
pub use stated::Stated;
pub use subject::Subject;

/// Short text, held inline: job names, hosts, run ids.
pub type Name = compact_str::CompactString;
