//! A job's runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::error::Result;
use super::paging::Limit;
use crate::config::Scope;
use crate::monitor::{Monitor, RunFilter};
use crate::time::Timestamp;
use crate::views::RunView;

#[derive(Deserialize, JsonSchema)]
pub struct RunsQuery {
    #[serde(default)]
    pub limit: Limit,
    /// The `next` of the page before.
    pub cursor: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Runs {
    /// The latest to start first.
    pub runs: Vec<RunView>,
    /// Pass it as `cursor` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

pub async fn list(monitor: &Monitor, caller: &Caller, name: &str, query: &RunsQuery) -> Result<Runs> {
    caller.require(Scope::Read)?;
    let filter = RunFilter {
        jobs: &[name.into()],
        after: query.cursor,
        until: Timestamp::MAX,
        since: Timestamp::MIN,
        limit: query.limit.get() + 1,
    };
    super::jobs::find(&monitor.live().engine, name)?;
    let mut runs = monitor.runs(filter).await?;
    let next = query.limit.page(&mut runs, |(_, run)| run.id.to_string());
    Ok(Runs { runs: runs.into_iter().map(|(_, run)| run.into()).collect(), next })
}
