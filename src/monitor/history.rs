//! The history by job name: the engine's open runs, joined with what the store has.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::handle::Monitor;
use crate::model::{JobId, Name, Run};
use crate::store::{self, RunRange};
use crate::time::Timestamp;

pub struct RunFilter<'a> {
    pub jobs: &'a [Name],
    /// Only runs that started then or later, and open ones.
    pub since: Timestamp,
    /// Only runs that started then or earlier.
    pub until: Timestamp,
    /// Only the runs that are listed after the one with this id.
    pub after: Option<u64>,
    pub limit: usize,
}

impl Monitor {
    /// Every id that the job has had.
    pub fn job_ids(&self, name: &str) -> Vec<JobId> {
        self.live().engine.job(name).map(|job| job.ids().collect()).unwrap_or_default()
    }

    /// Each with its job, open ones included, the latest to start first.
    pub async fn runs(&self, filter: RunFilter<'_>) -> store::Result<Vec<(Name, Run)>> {
        let ids_of = |name| self.job_ids(name).into_iter().map(move |id| (id, Name::from(name)));
        let names: HashMap<JobId, Name> = filter.jobs.iter().map(Name::as_str).flat_map(ids_of).collect();
        // The engine first: a run that ends meanwhile is then found in the store.
        let mut runs: Vec<(Name, Run)> = Vec::new();
        for name in filter.jobs {
            if let Some(job) = self.live().engine.job(name) {
                runs.extend(job.open_runs().iter().map(|run| (name.clone(), run.clone())));
            }
        }
        let mut before = (filter.until, u64::MAX);
        if let Some(id) = filter.after {
            let place = match runs.iter().find(|(_, run)| run.id == id) {
                Some((_, run)) => Some((run.started, id)),
                None => self.store.place_of_run(id).await?,
            };
            let Some(place) = place else { return Ok(Vec::new()) };
            before = before.min(place);
        }
        runs.retain(|(_, run)| (run.started, run.id) < before);
        let jobs: Vec<JobId> = names.keys().copied().collect();
        let over = self.store.runs(&RunRange { jobs: &jobs, since: filter.since, before, limit: filter.limit }).await?;
        let open: HashSet<u64> = runs.iter().map(|(_, run)| run.id).collect();
        let over = over.into_iter().filter(|(_, run)| !open.contains(&run.id));
        runs.extend(over.filter_map(|(job, run)| Some((names.get(&job)?.clone(), run))));
        runs.sort_unstable_by_key(|(_, run)| Reverse((run.started, run.id)));
        runs.truncate(filter.limit);
        Ok(runs)
    }
}
