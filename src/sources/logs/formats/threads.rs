//! Pairs the lines of a run by its id, its thread or its job.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::model::{JobEvent, Name, Phase, Status};

/// More runs than this at once, in one file, and the oldest is paired by its job alone.
const OPEN: usize = 512;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct OpenRun {
    thread: Option<Name>,
    job: Name,
    run_id: Option<Name>,
    host: Option<Name>,
    /// It has ended. A failure is often logged several times, and then as an end too.
    over: bool,
    /// It ended in a failure that Spring has yet to log its own line for.
    #[serde(default)]
    failed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Threads {
    open: Vec<OpenRun>,
    starts: u64,
}

impl Threads {
    pub fn is_running(&self, thread: &Option<Name>, job: &str) -> bool {
        self.open.iter().any(|open| !open.over && open.thread == *thread && open.job == job)
    }

    pub fn has_started(&self, job: &str) -> bool {
        self.open.iter().any(|open| open.job == job)
    }

    /// True once for a run that a pattern has failed.
    pub fn take_failure(&mut self, job: &str, thread: &Option<Name>) -> bool {
        let open = self.open.iter_mut().rfind(|open| open.job == job && open.thread == *thread);
        open.is_some_and(|open| std::mem::take(&mut open.failed))
    }

    /// A start on a thread is given an id, so that two runs of one job stay apart.
    pub fn start(&mut self, event: &mut JobEvent, thread: &Option<Name>, stream: &Path) {
        self.starts += 1;
        if event.run_id.is_none()
            && let Some(thread) = thread
        {
            let place = format!("{} {:?}", stream.display(), event.at);
            let unique = xxhash_rust::xxh3::xxh3_64_with_seed(place.as_bytes(), self.starts) as u32;
            event.run_id = Some(format!("{}#{unique:08x}", crate::model::text::tail(thread, 100)).into());
        }
        let replaced = |open: &OpenRun| match thread {
            Some(_) => open.thread == *thread && (open.over || open.job == event.job),
            None => open.job == event.job && (open.over || event.run_id.is_none()),
        };
        self.open.retain(|open| !replaced(open));
        self.open.drain(..self.open.len().saturating_sub(OPEN - 1));
        let (job, run_id, host) = (event.job.clone(), event.run_id.clone(), event.host.clone());
        self.open.push(OpenRun { thread: thread.clone(), job, run_id, host, over: false, failed: false });
    }

    /// Fills in the run that a later line belongs to. False if the line is of no run, or of one already ended.
    pub fn follow(&mut self, event: &mut JobEvent, thread: &Option<Name>) -> bool {
        let fits = |open: &OpenRun| {
            (event.job.is_empty() || open.job == event.job) && (event.run_id.is_none() || open.run_id == event.run_id)
        };
        let on_thread = |open: &OpenRun| fits(open) && (thread.is_none() || open.thread == *thread);
        // A run may end on another thread, if the line says which run it is. A replica that was locked out began none.
        let is_named = !event.job.is_empty() || event.run_id.is_some();
        let may_move = is_named && event.phase != Phase::End(Status::Locked);
        let find = |wanted: &dyn Fn(&OpenRun) -> bool| self.open.iter().rposition(wanted);
        let index = find(&|open| on_thread(open) && !open.over)
            .or_else(|| find(&|open| on_thread(open) && event.phase != Phase::End(Status::Locked)))
            .or_else(|| find(&|open| may_move && fits(open) && !open.over));
        let Some(open) = index.map(|index| &mut self.open[index]) else { return !event.job.is_empty() };
        (event.job, event.run_id) = (open.job.clone(), open.run_id.clone());
        event.host = event.host.take().or(open.host.clone());
        let was_over = open.over;
        open.failed |= !was_over && event.phase == Phase::End(Status::Failure);
        open.over |= matches!(event.phase, Phase::End(_));
        !was_over
    }
}
