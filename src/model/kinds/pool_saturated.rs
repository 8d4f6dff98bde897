//! A thread pool has no free thread, or rejects tasks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::{Span, Timestamp};

pub(super) const ENGLISH: Phrases =
    Phrases { name: "pool saturated", problem: "has no free thread", recovery: "has a free thread again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "线程池占满", problem: "没有空闲线程", recovery: "已有空闲线程" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PoolFull {
    pub size: u32,
    pub since: Timestamp,
    pub queued: Option<u32>,
    pub holders: Vec<Holder>,
    pub waiting: Option<Holder>,
    pub waited: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PoolRejecting {
    pub count: u64,
    pub size: Option<u32>,
}

/// A job, and since when it has held a thread or waited for one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Holder {
    pub job: Name,
    pub since: Timestamp,
}

impl Evidence for PoolFull {
    fn concerned_jobs(&self) -> Vec<&Name> {
        self.holders.iter().chain(&self.waiting).map(|holder| &holder.job).collect()
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { size, since, queued, holders, waiting, waited } = self;
        let name = words.name();
        let held = held_in_english(words, holders, *size, &name, *since);
        let facts = match (waiting, queued) {
            (Some(waiting), _) => format!("{} has waited {waited}: {held}.", waiting.job),
            (None, Some(1)) => format!("A task is waiting: {held}."),
            (None, Some(queued)) => format!("{queued} tasks are waiting: {held}."),
            (None, None) => format!("No task can start: {held}."),
        };
        Diagnosis::new(facts, MORE_THREADS_EN)
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { size, since, queued, holders, waiting, waited } = self;
        let name = words.name();
        let who = match (waiting, queued) {
            (Some(waiting), _) => format!("{} 已等待 {}", waiting.job, words.span(*waited)),
            (None, Some(queued)) => format!("有 {queued} 个任务在等待"),
            (None, None) => "没有任务能够启动".into(),
        };
        Diagnosis::new(
            format!("{who}：{}。", held_in_chinese(words, holders, *size, &name, &words.zoned(*since))),
            MORE_THREADS_ZH,
        )
    }
}

impl Evidence for PoolRejecting {
    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { count, size } = self;
        let name = words.name();
        let threads = size.map(|size| format!(" Its size is {size}.")).unwrap_or_default();
        let tasks = if *count == 1 { "1 task".into() } else { format!("{count} tasks") };
        let facts = format!("Pool {name} rejected {tasks}, which will not run.{threads}");
        Diagnosis::new(facts, "Give it more threads or a longer queue, or submit less at once.")
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { count, size } = self;
        let name = words.name();
        let threads = size.map(|size| format!("它有 {size} 个线程。")).unwrap_or_default();
        Diagnosis::new(
            format!("线程池 {name} 拒绝了 {count} 个任务，这些任务不会运行。{threads}"),
            "请增加线程、加长队列，或减少同时提交的任务。",
        )
    }
}

pub(super) const MORE_THREADS_EN: &str = "Give the pool more threads, or move the long job to a pool of its own.";
pub(super) const MORE_THREADS_ZH: &str = "请增加线程池的线程数，或把耗时长的任务移到单独的线程池。";

pub(super) fn held_in_english(words: &Wording, holders: &[Holder], size: u32, pool: &str, since: Timestamp) -> String {
    let threads = if size == 1 { "the only thread".into() } else { format!("all {size} threads") };
    let jobs: Vec<&Name> = holders.iter().map(|holder| &holder.job).collect();
    let (busy, have) = (words.zoned(since), if size == 1 { "has" } else { "have" });
    match jobs.len() {
        0 => format!("{threads} of pool {pool} {have} been busy since {busy}"),
        known if known >= size as usize => {
            format!("{} {have} held {threads} of pool {pool} since {busy}", words.list(&jobs, known))
        }
        known => {
            format!(
                "{threads} of pool {pool} have been busy since {busy}, with {} among them",
                words.list(&jobs, known)
            )
        }
    }
}

pub(super) fn held_in_chinese(words: &Wording, holders: &[Holder], size: u32, pool: &str, since: &str) -> String {
    let threads = if size == 1 { "唯一线程".into() } else { format!("全部 {size} 个线程") };
    let jobs: Vec<&Name> = holders.iter().map(|holder| &holder.job).collect();
    let by = match jobs.len() {
        0 => String::new(),
        known => format!(" {} {}", words.list(&jobs, known), if known < size as usize { "等" } else { "" }),
    };
    format!("线程池 {pool} 的{threads}自 {since}起一直被{by}占用")
}
