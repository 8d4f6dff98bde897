//! A made-up Spring Boot application with one scheduler thread, on a virtual clock.

use serde_json::{Value, json};
use tickwatch::sources::actuator::Responses;
use tickwatch::time::{Span, Timestamp};

/// What a version of Boot reveals of runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reveals {
    /// Up to 3.1.
    Nothing,
    /// 3.2 and 3.3.
    Timers,
    /// From 3.4, without Prometheus.
    Executions,
    Both,
}

#[derive(Clone, Default)]
pub struct Task {
    pub name: &'static str,
    /// Scheduled in code, so it has neither a name nor a timer.
    pub is_lambda: bool,
    /// `cron`, `fixedRate` or `fixedDelay`.
    kind: &'static str,
    period: Span,
    pub takes: Span,
    pub fails: bool,
    /// None once it is cancelled.
    pub due: Option<Timestamp>,
    last: Option<(Timestamp, &'static str)>,
    /// Successes, failures and their time.
    totals: (u32, u32, Span),
}

pub struct Boot {
    pub reveals: Reveals,
    pub tasks: Vec<Task>,
    pub now: Timestamp,
    began: Timestamp,
    /// The task that holds the thread, and until when.
    running: Option<(usize, Timestamp)>,
}

impl Task {
    /// A cron task's period divides a minute, or is a day.
    pub fn new(name: &'static str, kind: &'static str, period: &str, takes: &str) -> Self {
        Self { name, kind, period: period.parse().unwrap(), takes: takes.parse().unwrap(), ..Self::default() }
    }

    fn cron_after(&self, time: Timestamp) -> Timestamp {
        Timestamp::from_millis((time.millis() / self.period.millis() + 1) * self.period.millis())
    }
}

impl Boot {
    pub fn new(reveals: Reveals, tasks: Vec<Task>, now: Timestamp) -> Self {
        let mut boot = Self { reveals, tasks, now, began: now, running: None };
        boot.restart();
        boot
    }

    pub fn restart(&mut self) {
        (self.began, self.running) = (self.now, None);
        for task in &mut self.tasks {
            task.due = Some(if task.kind == "cron" { task.cron_after(self.now) } else { self.now });
            (task.last, task.totals) = Default::default();
        }
    }

    pub fn run_until(&mut self, until: Timestamp) {
        loop {
            if let Some((index, end)) = self.running.take_if(|(_, end)| *end <= until) {
                self.finish(index, end);
            }
            let due = self.tasks.iter().enumerate().filter_map(|(index, task)| Some((task.due?, index))).min();
            let Some((due, index)) = due.filter(|(due, _)| *due <= until && self.running.is_none()) else { break };
            self.now = self.now.max(due);
            self.tasks[index].last = Some((self.now, "STARTED"));
            self.running = Some((index, self.now + self.tasks[index].takes));
        }
        self.now = until;
    }

    fn finish(&mut self, index: usize, end: Timestamp) {
        let task = &mut self.tasks[index];
        let started = task.last.unwrap().0;
        task.last = Some((started, if task.fails { "ERROR" } else { "SUCCESS" }));
        *if task.fails { &mut task.totals.1 } else { &mut task.totals.0 } += 1;
        task.totals.2 = task.totals.2 + (end - started);
        task.due = task.due.map(|due| match task.kind {
            "cron" => task.cron_after(end),
            "fixedRate" => due + task.period,
            _ => end + task.period,
        });
        self.now = end;
    }

    pub fn look(&self) -> Responses {
        let mut tasks = json!({"cron": [], "fixedDelay": [], "fixedRate": []});
        for task in &self.tasks {
            tasks[task.kind].as_array_mut().unwrap().push(self.entry(task));
        }
        let metrics = if self.reveals == Reveals::Executions { String::new() } else { self.metrics() };
        let date = Some(Timestamp::from_secs(self.now.secs()));
        Responses {
            watched_since: Timestamp::default(),
            asked: self.now,
            answered: self.now,
            date,
            tasks: tasks.to_string(),
            metrics: Ok(metrics),
        }
    }

    fn entry(&self, task: &Task) -> Value {
        let target = if task.is_lambda {
            format!("shop.Setup$$Lambda/0x{:x}@{:x}", self.began.secs(), self.began.secs() + task.takes.millis())
        } else {
            format!("shop.Jobs.{}", task.name)
        };
        let mut entry = json!({"runnable": {"target": target}});
        match task.kind {
            "cron" if task.period == Span::DAY => entry["expression"] = json!("0 0 0 * * *"),
            "cron" => entry["expression"] = json!(format!("*/{} * * * * *", task.period.secs())),
            _ => entry["interval"] = json!(task.period.millis()),
        }
        if matches!(self.reveals, Reveals::Executions | Reveals::Both) {
            if let Some(due) = task.due.filter(|due| *due > self.now) {
                entry["nextExecution"] = json!({"time": due - Span::MILLISECOND});
            }
            if let Some((time, status)) = task.last {
                let exception = json!({"type": "java.lang.IllegalStateException", "message": "db down"});
                entry["lastExecution"] =
                    json!({"time": time, "status": status, "exception": (status == "ERROR").then_some(exception)});
            }
        }
        entry
    }

    fn metrics(&self) -> String {
        let completed: u32 = self.tasks.iter().map(|task| task.totals.0 + task.totals.1).sum();
        let pool = [
            ("active_threads", self.running.is_some().into()),
            ("pool_core_threads", 1),
            ("queued_tasks", self.tasks.len() as u32),
            ("completed_tasks_total", completed),
        ];
        let mut lines = vec![format!("process_start_time_seconds {}", self.began.secs())];
        lines.extend(pool.map(|(series, value)| format!("executor_{series}{{name=\"taskScheduler\",}} {value}.0")));
        for task in self.tasks.iter().filter(|task| !task.is_lambda && self.reveals != Reveals::Nothing) {
            let Some((started, status)) = task.last else { continue };
            let running = f64::from(status == "STARTED");
            for (series, exception, value) in [
                ("seconds_count", "none", task.totals.0.into()),
                ("seconds_count", "IllegalStateException", task.totals.1.into()),
                ("seconds_sum", "none", task.totals.2.secs_f64()),
                ("active_seconds_active_count", "none", running),
                ("active_seconds_max", "none", running * (self.now - started).secs_f64()),
            ] {
                let labels =
                    format!(r#"code_function="{}",code_namespace="shop.Jobs",exception="{exception}""#, task.name);
                lines.push(format!("tasks_scheduled_execution_{series}{{{labels}}} {value}"));
            }
        }
        lines.join("\n")
    }
}
