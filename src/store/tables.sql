-- Times are milliseconds since the epoch. schema.rs spells out the words in braces for each database.

-- Acknowledged inputs that no checkpoint covers yet.
CREATE TABLE inbox (id {SERIAL}, taken BIGINT NOT NULL, data BYTEA NOT NULL);
{SHARED} CREATE INDEX inbox_waiting ON inbox (id) WHERE taken = 0;

-- The engine and the router, as of the last checkpoint. A row with no data tells replicas that its record is gone.
CREATE TABLE state (name TEXT PRIMARY KEY, revision BIGINT NOT NULL, data BYTEA);
{SHARED} CREATE INDEX state_changes ON state (revision);
{SHARED} CREATE INDEX state_tombstones ON state (revision) WHERE data IS NULL;

-- Single numbers, such as when a digest was last sent.
CREATE TABLE marks (name TEXT PRIMARY KEY, made BIGINT NOT NULL);

-- Copies of what could not be read or applied.
CREATE TABLE set_aside (
    origin TEXT NOT NULL, name TEXT NOT NULL, found_at BIGINT NOT NULL, reason TEXT NOT NULL, data BYTEA NOT NULL,
    PRIMARY KEY (origin, name)
);

-- Ids share a name once a renaming has joined them. A removed job's row stays until its history is deleted.
CREATE TABLE jobs (id {ID}, name TEXT NOT NULL, retired_at BIGINT, removed BIGINT NOT NULL DEFAULT 0);
CREATE INDEX jobs_by_name ON jobs (name);

CREATE TABLE runs (
    id {ID}, job BIGINT NOT NULL, counted_at BIGINT NOT NULL, status BIGINT NOT NULL, flags BIGINT NOT NULL,
    started_at BIGINT NOT NULL, duration_ms BIGINT, ended_at BIGINT, scheduled_at BIGINT,
    host TEXT, run_id TEXT, details TEXT
);
-- By job within blocks of ids, so that new rows touch few pages.
CREATE INDEX runs_by_block ON runs ((id >> 14), job, started_at);
-- The blocks that hold runs which started or count in each minute.
CREATE TABLE run_minutes (minute BIGINT NOT NULL, block BIGINT NOT NULL, PRIMARY KEY (minute, block)) {CLUSTERED};

CREATE TABLE misses (
    id {SERIAL}, job BIGINT NOT NULL, host TEXT, kind TEXT NOT NULL, first_at BIGINT NOT NULL, last_at BIGINT NOT NULL,
    fire_times BIGINT NOT NULL, day BIGINT NOT NULL, cause TEXT
);
CREATE INDEX misses_by_job ON misses (job, last_at);
CREATE INDEX misses_by_time ON misses (first_at);

-- Days in each job's own zone.
CREATE TABLE days (
    day BIGINT NOT NULL, job BIGINT NOT NULL, expected BIGINT NOT NULL, succeeded BIGINT NOT NULL,
    failed BIGINT NOT NULL, missed BIGINT NOT NULL, other BIGINT NOT NULL,
    timed BIGINT NOT NULL, total_ms BIGINT NOT NULL, longest_ms BIGINT NOT NULL,
    PRIMARY KEY (day, job)
) {CLUSTERED};
-- Hours and days of UTC, with many jobs to a row: see tallies.rs.
CREATE TABLE tallies (id {ID}, data BYTEA NOT NULL);

CREATE TABLE alerts (
    id {ID}, job_id BIGINT, job TEXT, host TEXT, pool TEXT, source TEXT, receiver TEXT,
    kind TEXT NOT NULL, severity TEXT NOT NULL, cause TEXT, summary TEXT NOT NULL,
    started_at BIGINT NOT NULL, acknowledged_at BIGINT, resolved_at BIGINT, ended_as TEXT,
    evidence TEXT NOT NULL, context TEXT NOT NULL
);
CREATE INDEX alerts_of_job ON alerts (job_id, id);
CREATE INDEX alerts_by_end ON alerts (resolved_at);

CREATE TABLE outbox (id {SERIAL}, receiver TEXT NOT NULL, data BYTEA NOT NULL);
CREATE INDEX outbox_queues ON outbox (receiver, id);

-- All the attempts with one outcome. The error is the latest.
CREATE TABLE deliveries (
    alert BIGINT NOT NULL, receiver TEXT NOT NULL, reason TEXT NOT NULL, outcome TEXT NOT NULL,
    first_at BIGINT NOT NULL, last_at BIGINT NOT NULL, attempts BIGINT NOT NULL, error TEXT,
    PRIMARY KEY (alert, receiver, reason, outcome)
);

CREATE TABLE silences (
    id TEXT PRIMARY KEY, matcher TEXT NOT NULL, starts_at BIGINT NOT NULL, ends_at BIGINT NOT NULL, reason TEXT NOT NULL
);

-- What people did. The target is a job's name, or the id of an alert or a silence.
CREATE TABLE actions (
    id {SERIAL}, made_at BIGINT NOT NULL, actor TEXT, action TEXT NOT NULL, target TEXT NOT NULL, detail TEXT
);
