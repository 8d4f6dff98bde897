//! Reading jobs and their runs.

use axum::Json;
use axum::extract::{Path, State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiError, Params};
use crate::monitor::{Monitor, RunFilter};
use crate::service::Limit;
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

pub async fn runs(
    State(monitor): State<Monitor>,
    Path(name): Path<String>,
    Params(query): Params<RunsQuery>,
) -> Result<Json<Runs>, ApiError> {
    let filter = RunFilter {
        jobs: &[name.as_str().into()],
        after: query.cursor,
        until: Timestamp::MAX,
        since: Timestamp::MIN,
        limit: query.limit.get() + 1,
    };
    crate::service::jobs::must_exist(&monitor, &name)?;
    let mut runs = monitor.runs(filter).await?;
    let next = query.limit.page(&mut runs, |(_, run)| run.id.to_string());
    Ok(Json(Runs { runs: runs.into_iter().map(|(_, run)| run.into()).collect(), next }))
}
