//! The SQL. It only selects, and reaches the log table only through its indexes.

use sqlx::mysql::MySqlRow;
use sqlx::{AssertSqlSafe, MySqlConnection, Row};

use super::connect::explain;
use super::tables::{JobRow, LogRow, Mark, Tables, Wall};
use crate::time::Timestamp;

/// Enough for the head of a stack trace, and within what a run keeps.
const MESSAGE_CHARS: usize = 3000;

pub struct Database {
    pub connection: MySqlConnection,
    /// `job_desc`, which 3.5 renames.
    description_column: &'static str,
}

impl Database {
    pub async fn new(connection: MySqlConnection) -> Result<Self, String> {
        let mut database = Self { connection, description_column: "job_desc" };
        let renamed = "SELECT 1 FROM information_schema.columns \
                       WHERE table_schema = DATABASE() AND table_name = 'xxl_job_info' AND column_name = 'name'";
        if !database.select(renamed.into(), |_| Ok(())).await?.is_empty() {
            database.description_column = "name";
        }
        Ok(database)
    }

    /// Only numbers are ever formatted into `sql`. It differs from poll to poll, so it is not worth preparing.
    async fn select<T>(&mut self, sql: String, read: fn(&MySqlRow) -> sqlx::Result<T>) -> Result<Vec<T>, String> {
        let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut self.connection).await.map_err(explain)?;
        rows.iter().map(read).collect::<Result<_, _>>().map_err(explain)
    }
}

impl Tables for Database {
    async fn jobs(&mut self) -> Result<Vec<JobRow>, String> {
        let sql = format!(
            "SELECT j.id, app_name, executor_handler, j.{} AS description, author, schedule_type, schedule_conf, \
               executor_timeout, executor_fail_retry_count, trigger_status \
             FROM xxl_job_info j LEFT JOIN xxl_job_group g ON g.id = j.job_group ORDER BY j.id",
            self.description_column
        );
        self.select(sql, job_row).await
    }

    async fn planned(&mut self) -> Result<Vec<(i64, Timestamp)>, String> {
        let sql = "SELECT id, trigger_next_time FROM xxl_job_info WHERE trigger_next_time > 0";
        self.select(sql.into(), |row| {
            Ok((number(row, "id")?, Timestamp::from_millis(number(row, "trigger_next_time")?)))
        })
        .await
    }

    async fn last_up_to(&mut self, id: i64, skip: usize) -> Result<Option<Mark>, String> {
        let time = seconds("trigger_time");
        let sql = format!("SELECT id, {time} FROM xxl_job_log WHERE id <= {id} ORDER BY id DESC LIMIT {skip}, 1");
        Ok(self.select(sql, |row| Ok(Mark { id: number(row, "id")?, time: wall(row, "trigger_time")? })).await?.pop())
    }

    async fn first_since(&mut self, time: Wall) -> Result<Option<i64>, String> {
        // A bare MIN(id) invites a walk along the primary key from its start.
        let sql = format!(
            "SELECT MIN(id + 0) FROM xxl_job_log WHERE trigger_time >= TIMESTAMP '1970-01-01 00:00:00' + INTERVAL {} SECOND",
            time.secs()
        );
        Ok(self.select(sql, |row| row.try_get_unchecked(0)).await?.pop().flatten())
    }

    async fn rows(&mut self, ids: &[i64], after: i64, limit: usize) -> Result<Vec<LogRow>, String> {
        let select = format!(
            "SELECT id, job_id, executor_address, executor_sharding_param, executor_fail_retry_count, {}, \
               trigger_code, LEFT(SUBSTRING_INDEX(trigger_msg, '<br>', 1), 100) AS trigger_type, {} AS refusal, {}, \
               handle_code, LEFT(handle_msg, {MESSAGE_CHARS}) AS handle_msg FROM xxl_job_log",
            seconds("trigger_time"),
            refusal(),
            seconds("handle_time"),
        );
        let mut rows = Vec::new();
        // A longer list makes MariaDB join it, and may not be read as a range.
        for ids in ids.chunks(500) {
            let ids = ids.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
            rows.extend(self.select(format!("{select} WHERE id IN ({ids}) ORDER BY id"), log_row).await?);
        }
        rows.extend(self.select(format!("{select} WHERE id > {after} ORDER BY id LIMIT {limit}"), log_row).await?);
        Ok(rows)
    }
}

/// From 3.3 `trigger_msg` quotes the job's parameter, which may be a secret, between the address and the error. The
/// server cuts around it. That layout is told by the empty line after the banner.
fn refusal() -> String {
    let dispatch = "SUBSTRING(trigger_msg, LOCATE('</span><br>', trigger_msg) + 11)";
    let error = "SUBSTRING_INDEX(trigger_msg, '：error, ', -1)";
    format!(
        "LEFT(CASE WHEN trigger_code IN (0, 200) THEN '' \
           WHEN {dispatch} NOT LIKE '<br>%' THEN {dispatch} \
           WHEN executor_address IS NULL THEN SUBSTRING_INDEX({dispatch}, '<br>', 2) \
           WHEN LENGTH({error}) < LENGTH(trigger_msg) THEN {error} END, {MESSAGE_CHARS})"
    )
}

/// Unlike `UNIX_TIMESTAMP`, this leaves the session's zone out of it.
fn seconds(column: &str) -> String {
    format!("TIMESTAMPDIFF(SECOND, '1970-01-01', {column}) AS {column}")
}

fn job_row(row: &MySqlRow) -> sqlx::Result<JobRow> {
    Ok(JobRow {
        id: number(row, "id")?,
        app: text(row, "app_name")?,
        handler: text(row, "executor_handler")?,
        description: text(row, "description")?,
        author: text(row, "author")?,
        schedule_type: text(row, "schedule_type")?,
        schedule: text(row, "schedule_conf")?,
        timeout_secs: number(row, "executor_timeout")?,
        retries: number(row, "executor_fail_retry_count")?,
        enabled: number(row, "trigger_status")? == 1,
    })
}

fn log_row(row: &MySqlRow) -> sqlx::Result<LogRow> {
    Ok(LogRow {
        id: number(row, "id")?,
        job: number(row, "job_id")?,
        address: text(row, "executor_address")?,
        shard: text(row, "executor_sharding_param")?,
        retries_left: number(row, "executor_fail_retry_count")?,
        trigger_time: wall(row, "trigger_time")?,
        trigger_code: number(row, "trigger_code")?,
        trigger_type: text(row, "trigger_type")?,
        refusal: text(row, "refusal")?,
        handle_time: wall(row, "handle_time")?,
        handle_code: number(row, "handle_code")?,
        handle_msg: text(row, "handle_msg")?,
    })
}

// These are unchecked because installations change widths, signs and collations.

fn number(row: &MySqlRow, column: &str) -> sqlx::Result<i64> {
    row.try_get_unchecked::<Option<i64>, _>(column).map(Option::unwrap_or_default)
}

fn wall(row: &MySqlRow, column: &str) -> sqlx::Result<Option<Wall>> {
    Ok(row.try_get_unchecked::<Option<i64>, _>(column)?.map(Timestamp::from_secs))
}

fn text(row: &MySqlRow, column: &str) -> sqlx::Result<String> {
    let bytes = row.try_get_unchecked::<Option<&[u8]>, _>(column)?;
    Ok(String::from_utf8_lossy(bytes.unwrap_or_default()).trim().to_owned())
}
