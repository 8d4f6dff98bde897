
-- The interface of docs/sql.md. The numbers for status and flags are those of runs.rs.

CREATE VIEW run_history AS SELECT
    runs.id, jobs.name AS job, run_id,
    CASE status WHEN 1 THEN 'success' WHEN 2 THEN 'failure' WHEN 3 THEN 'skipped' WHEN 4 THEN 'locked'
        WHEN 5 THEN 'lost' WHEN 6 THEN 'started' ELSE 'running' END AS status,
    host,
    {TIME scheduled_at} AS scheduled_at,
    {TIME started_at} AS started_at,
    CASE WHEN status BETWEEN 1 AND 4 THEN {TIME ended_at} END AS ended_at,
    duration_ms,
    CASE WHEN flags & 2 <> 0 OR duration_ms IS NOT NULL THEN started_at - scheduled_at END AS start_delay_ms,
    flags & 4 <> 0 AS slow,
    COALESCE({NUMBER attempt}, 1) AS attempt,
    CASE WHEN flags & 8 <> 0 THEN 'manual' ELSE 'schedule' END AS "trigger",
    {NUMBER shard_index} AS shard_index,
    {NUMBER shard_total} AS shard_total,
    {NUMBER exit_code} AS exit_code,
    CASE WHEN status <> 2 THEN NULL WHEN flags & 16 <> 0 THEN 'business' ELSE 'system' END AS failure_class,
    {TEXT message} AS message,
    {TEXT counts} AS counts,
    {TEXT trace_id} AS trace_id
FROM runs JOIN jobs ON jobs.id = runs.job WHERE jobs.removed = 0;

CREATE VIEW miss_history AS SELECT
    jobs.name AS job, host, kind AS status,
    {TIME first_at} AS scheduled_at,
    {TIME last_at} AS last_scheduled_at,
    fire_times, cause
FROM misses JOIN jobs ON jobs.id = misses.job WHERE jobs.removed = 0;

CREATE VIEW alert_history AS SELECT
    alerts.id, COALESCE(jobs.name, alerts.job) AS job, kind, severity,
    CASE WHEN resolved_at IS NULL THEN 'firing' ELSE 'resolved' END AS state,
    host, pool, source, receiver, cause, summary,
    {TIME started_at} AS started_at,
    {TIME acknowledged_at} AS acknowledged_at,
    {TIME resolved_at} AS resolved_at,
    resolved_at - started_at AS duration_ms,
    ended_as, evidence
FROM alerts LEFT JOIN jobs ON jobs.id = alerts.job_id WHERE COALESCE(jobs.removed, 0) = 0;

CREATE VIEW daily_summary AS SELECT
    jobs.name AS job,
    {DATE days.day} AS day,
    CAST(SUM(expected) AS BIGINT) AS expected,
    CAST(SUM(succeeded) AS BIGINT) AS succeeded,
    CAST(SUM(failed) AS BIGINT) AS failed,
    CAST(SUM(missed) AS BIGINT) AS missed,
    CAST(SUM(other) AS BIGINT) AS other,
    CAST(SUM(total_ms) AS BIGINT) / NULLIF(CAST(SUM(timed) AS BIGINT), 0) AS mean_duration_ms,
    MAX(CASE WHEN timed > 0 THEN longest_ms END) AS max_duration_ms
FROM days JOIN jobs ON jobs.id = days.job WHERE jobs.removed = 0 GROUP BY jobs.name, days.day;
