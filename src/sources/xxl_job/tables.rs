//! What is read from XXL-JOB's tables. A null text is empty here.

use crate::time::Timestamp;

/// A `DATETIME`: wall-clock time, held as if it were UTC.
pub type Wall = Timestamp;

/// A row of `xxl_job_info`, with its group's name.
#[derive(Clone, Debug, Default, Hash)]
pub struct JobRow {
    pub id: i64,
    pub app: String,
    pub handler: String,
    pub description: String,
    pub author: String,
    pub schedule_type: String,
    pub schedule: String,
    pub timeout_secs: i64,
    pub retries: i64,
    pub enabled: bool,
}

/// A row of `xxl_job_log`.
#[derive(Clone, Debug, Default)]
pub struct LogRow {
    pub id: i64,
    pub job: i64,
    pub address: String,
    /// `index/total`.
    pub shard: String,
    pub retries_left: i64,
    pub trigger_time: Option<Wall>,
    pub trigger_code: i64,
    /// The first line of `trigger_msg`.
    pub trigger_type: String,
    /// The part of `trigger_msg` that says why a dispatch failed.
    pub refusal: String,
    pub handle_time: Option<Wall>,
    pub handle_code: i64,
    pub handle_msg: String,
}

/// A log row's place in the table and in time.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Mark {
    pub id: i64,
    pub time: Option<Wall>,
}

/// An error is shown to people.
pub trait Tables {
    /// In order of id.
    fn jobs(&mut self) -> impl Future<Output = Result<Vec<JobRow>, String>> + Send;

    /// By job id, the next fire time that the admin has worked out.
    fn planned(&mut self) -> impl Future<Output = Result<Vec<(i64, Timestamp)>, String>> + Send;

    /// The log row that is `skip` rows below the last with an id up to `id`.
    fn last_up_to(&mut self, id: i64, skip: usize) -> impl Future<Output = Result<Option<Mark>, String>> + Send;

    /// The lowest id of the log rows triggered at `time` or later.
    fn first_since(&mut self, time: Wall) -> impl Future<Output = Result<Option<i64>, String>> + Send;

    /// Those of `ids` that exist and the first `limit` log rows above `after`, in order of id.
    fn rows(
        &mut self,
        ids: &[i64],
        after: i64,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<LogRow>, String>> + Send;
}
