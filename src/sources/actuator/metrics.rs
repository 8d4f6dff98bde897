//! The answer of `/prometheus`: the executors, and the timers of `@Scheduled` methods.

use std::collections::BTreeMap;

use prometheus_parse::{Sample, Scrape, Value};
use serde::{Deserialize, Serialize};

use crate::model::{Name, limits};
use crate::time::Span;

const TIMER: &str = "tasks_scheduled_execution_";
const EXECUTOR: &str = "executor_";
const PROCESS_START: &str = "process_start_time_seconds";
/// From Boot 2.6.
const STARTED: &str = "application_started_time_seconds";

#[derive(Default)]
pub struct Metrics {
    /// By bean name.
    pub executors: BTreeMap<String, Executor>,
    /// By class and method, all with dots.
    timers: BTreeMap<String, Timer>,
    /// In epoch seconds.
    pub process_start: Option<u64>,
    /// The tag that an application customarily puts on all of its metrics.
    application_tag: Option<Name>,
    main_class: Option<Name>,
}

#[derive(Default)]
pub struct Executor {
    pub active: u32,
    pub completed: u64,
    /// A scheduler's never grows past its core, whatever its maximum says.
    pub size: u32,
    queued: u32,
    room: u32,
}

#[derive(Default)]
pub struct Timer {
    pub totals: Totals,
    /// The simple names of all that its runs have thrown.
    pub exceptions: Vec<String>,
    pub is_running: bool,
    pub running_for: Span,
}

/// Of the runs that have ended.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub runs: u64,
    pub failures: u64,
    seconds: f64,
}

impl Totals {
    /// A total that falls is a restart.
    pub fn since(self, earlier: Self) -> Self {
        let Some(runs) = self.runs.checked_sub(earlier.runs) else { return self };
        Self { runs, failures: self.failures.saturating_sub(earlier.failures), seconds: self.seconds - earlier.seconds }
    }

    pub fn mean(self) -> Option<Span> {
        (self.runs > 0).then(|| span(self.seconds / self.runs as f64))
    }
}

fn span(seconds: f64) -> Span {
    Span::SECOND.scaled(seconds.clamp(0.0, 1e9))
}

impl Executor {
    /// None for a scheduler, whose queue holds tasks that are not due, and never has less room for it.
    pub fn backlog(&self) -> Option<u32> {
        Some(self.queued).filter(|queued| *queued == 0 || self.room < i32::MAX.cast_unsigned())
    }
}

impl Metrics {
    pub fn parse(text: &str) -> Self {
        let wanted =
            text.lines().filter(|line| [TIMER, EXECUTOR, PROCESS_START, STARTED].iter().any(|it| line.starts_with(it)));
        let samples = Scrape::parse(wanted.map(|line| Ok(line.to_owned()))).map(|scrape| scrape.samples);
        let mut metrics = Self::default();
        for sample in samples.unwrap_or_default() {
            metrics.add(&sample);
        }
        metrics
    }

    fn add(&mut self, Sample { metric, labels, value, .. }: &Sample) -> Option<()> {
        let name = |tag| labels.get(tag).filter(|name| limits::check_name(name).is_ok()).map(Name::from);
        self.application_tag = self.application_tag.take().or_else(|| name("application"));
        self.main_class = self.main_class.take().or_else(|| name("main_application_class"));
        let Value::Untyped(value @ 0.0..1e15) = *value else { return None };
        if let Some(series) = metric.strip_prefix(EXECUTOR) {
            let executor = self.executors.entry(labels.get("name")?.into()).or_default();
            match series {
                "active_threads" => executor.active = value as u32,
                "completed_tasks_total" => executor.completed = value as u64,
                "pool_core_threads" | "pool_size_threads" => executor.size = executor.size.max(value as u32),
                "queued_tasks" => executor.queued = value as u32,
                "queue_remaining_tasks" => executor.room = value as u32,
                _ => {}
            }
        } else if let Some(series) = metric.strip_prefix(TIMER) {
            let method = format!("{}.{}", labels.get("code_namespace")?, labels.get("code_function")?);
            let timer = self.timers.entry(method).or_default();
            // The names of the active series depend on the Prometheus client, and on histograms.
            match series {
                "seconds_count" => timer.count(value as u64, labels.get("exception").filter(|name| *name != "none")),
                "seconds_sum" => timer.totals.seconds += value,
                "active_seconds_count" | "active_seconds_gcount" | "active_seconds_active_count" => {
                    timer.is_running |= value > 0.0;
                }
                "active_seconds_max" => timer.running_for = timer.running_for.max(span(value)),
                _ => {}
            }
        } else if metric == PROCESS_START {
            self.process_start = Some(value as u64);
        }
        Some(())
    }

    pub fn application(&self) -> Option<Name> {
        self.application_tag.clone().or_else(|| self.main_class.clone())
    }

    /// None for an inherited method too, whose timer is named for the bean's class.
    pub fn timer(&self, job: &str) -> Option<&Timer> {
        self.timers.get(&job.replace('$', "."))
    }
}

impl Timer {
    fn count(&mut self, runs: u64, exception: Option<&str>) {
        self.totals.runs = self.totals.runs.saturating_add(runs);
        if let Some(exception) = exception {
            self.totals.failures = self.totals.failures.saturating_add(runs);
            self.exceptions.push(exception.into());
        }
    }
}
