//! Reading jobs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::caller::Caller;
use super::error::{Error, Result};
use super::paging::{Limit, keep_least};
use crate::clock;
use crate::config::Scope;
use crate::engine::{Engine, JobState};
use crate::model::{JobSettings, spelling};
use crate::monitor::Monitor;
use crate::views::{JobStatus, JobView};

/// Fits a job if each word is in its name, application, owner, pool, host, description or labels, in any letter case.
struct Search(Vec<regex::Regex>);

impl Search {
    fn new(words: &str) -> Self {
        let pattern = |word| regex::RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build().ok();
        Self(words.split_whitespace().take(8).filter_map(pattern).collect())
    }

    fn fits(&self, watched: &JobState) -> bool {
        let rules = &watched.job.rules;
        self.0.iter().all(|word| {
            let names = [
                Some(&watched.job.name),
                watched.application(),
                rules.owner.as_ref(),
                rules.pool.as_ref(),
                watched.last_host(),
            ];
            names
                .into_iter()
                .flatten()
                .map(|name| name.as_str())
                .chain(rules.description.as_deref())
                .any(|text| word.is_match(text))
                || rules.labels.iter().flatten().any(|(key, value)| word.is_match(&format!("{key}={value}")))
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct JobsQuery {
    /// Words to find in the name, application, owner, pool, host, description or labels.
    #[serde(default)]
    q: String,
    /// Retired jobs are listed only if this asks for them.
    state: Option<JobStatus>,
    #[serde(default)]
    limit: Limit,
    /// The `next` of the page before.
    #[serde(default)]
    cursor: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Jobs {
    /// By name.
    jobs: Vec<JobView>,
    /// Pass it as `cursor` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

pub fn list(monitor: &Monitor, caller: &Caller, query: &JobsQuery) -> Result<Jobs> {
    caller.require(Scope::Read)?;
    let (search, live, now) = (Search::new(&query.q), monitor.live(), clock::now());
    let wanted = |watched: &&JobState| {
        watched.job.name.as_str() > query.cursor.as_str()
            && query.state.is_none_or(|state| state == JobStatus::of(&live.engine, watched))
            && search.fits(watched)
    };
    let mut jobs: Vec<&JobState> = if query.state == Some(JobStatus::Retired) {
        live.engine.retired_jobs().filter(wanted).collect()
    } else {
        live.engine.jobs().filter(wanted).collect()
    };
    keep_least(&mut jobs, query.limit.get() + 1, |watched| &watched.job.name);
    let next = query.limit.page(&mut jobs, |watched| watched.job.name.to_string());
    Ok(Jobs { jobs: jobs.into_iter().map(|watched| JobView::new(&live.engine, watched, now)).collect(), next })
}

#[derive(Deserialize)]
pub struct OverviewQuery {
    #[serde(default)]
    pub q: String,
    pub state: Option<JobStatus>,
    /// From 1.
    pub page: Option<u16>,
}

/// One page of jobs, the most urgent first.
pub struct Overview {
    pub jobs: Vec<JobView>,
    /// Of the jobs that fit the search.
    pub counts: Vec<(JobStatus, usize)>,
    pub page: usize,
    pub pages: usize,
    /// There is no job at all, whatever the search.
    pub is_empty: bool,
}

pub fn overview(monitor: &Monitor, caller: &Caller, query: &OverviewQuery) -> Result<Overview> {
    const PAGE: usize = 50;
    caller.require(Scope::Read)?;
    let (search, now) = (Search::new(&query.q), clock::now());
    let engine = &monitor.live().engine;
    let mut jobs: Vec<_> = engine
        .jobs()
        .chain(engine.retired_jobs())
        .filter(|it| search.fits(it))
        .map(|it| (JobStatus::of(engine, it), it))
        .collect();
    let counts = JobStatus::VARIANTS.iter().map(|state| (*state, jobs.iter().filter(|(own, _)| own == state).count()));
    let counts = counts.filter(|(state, count)| *count > 0 || query.state == Some(*state)).collect();
    jobs.retain(|(state, _)| query.state.map_or(*state != JobStatus::Retired, |wanted| wanted == *state));
    let pages = jobs.len().div_ceil(PAGE).max(1);
    let page = usize::from(query.page.unwrap_or(1)).clamp(1, pages);
    // A row does not jump each time its job runs.
    keep_least(&mut jobs, page * PAGE, |(state, it)| {
        (if *state == JobStatus::Running { JobStatus::Ok } else { *state }, &it.job.name)
    });
    let jobs = jobs.into_iter().skip((page - 1) * PAGE).map(|(_, it)| JobView::new(engine, it, now)).collect();
    Ok(Overview { jobs, counts, page, pages, is_empty: engine.jobs().chain(engine.retired_jobs()).next().is_none() })
}

pub fn get(monitor: &Monitor, caller: &Caller, name: &str) -> Result<JobView> {
    caller.require(Scope::Read)?;
    let engine = &monitor.live().engine;
    Ok(JobView::new(engine, find(engine, name)?, clock::now()))
}

/// The settings that an edit starts from.
pub fn settings(monitor: &Monitor, caller: &Caller, name: &str) -> Result<JobSettings> {
    caller.require(Scope::Admin)?;
    Ok(find(&monitor.live().engine, name)?.registered().unwrap_or_default())
}

pub(super) fn find<'a>(engine: &'a Engine, name: &str) -> Result<&'a JobState> {
    /// Comparing names holds up events, so a larger fleet gets no suggestion past these.
    const COMPARED: usize = 20_000;
    engine.job(name).ok_or_else(|| {
        let mut error = Error::not_found("job", name);
        if let Some(nearest) = spelling::nearest(name, engine.jobs().map(|it| &it.job.name).take(COMPARED)) {
            error.message += &format!(": did you mean `{nearest}`?");
        }
        error
    })
}
