-- The tables of format 1, as it was released. They never change.

-- Acknowledged inputs that no checkpoint covers yet.
CREATE TABLE inbox (id {SERIAL}, taken BIGINT NOT NULL, data BYTEA NOT NULL);
-- The engine and the router, as of the last checkpoint.
CREATE TABLE state (name TEXT PRIMARY KEY, revision BIGINT NOT NULL, data BYTEA NOT NULL);

{SHARED} CREATE INDEX inbox_untaken ON inbox (id) WHERE taken = 0;
{SHARED} CREATE INDEX state_by_revision ON state (revision);
CREATE TABLE runs (id {SERIAL}, block BIGINT NOT NULL, job BIGINT NOT NULL, started BIGINT NOT NULL, data BYTEA NOT NULL);
CREATE INDEX runs_by_job ON runs (block, job);
CREATE TABLE days (job BIGINT NOT NULL, day BIGINT NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (day, job));
CREATE TABLE alerts (id {SERIAL}, job BIGINT NOT NULL, resolved BIGINT NOT NULL, data BYTEA NOT NULL);
CREATE INDEX alerts_by_job ON alerts (job, id);

CREATE TABLE outbox (id {SERIAL}, receiver TEXT NOT NULL, data BYTEA NOT NULL);
CREATE INDEX outbox_by_receiver ON outbox (receiver, id);
CREATE TABLE marks (name TEXT PRIMARY KEY, made BIGINT NOT NULL);
CREATE TABLE attempts (alert BIGINT NOT NULL, made BIGINT NOT NULL, data BYTEA NOT NULL);
CREATE INDEX attempts_by_alert ON attempts (alert);
CREATE INDEX attempts_by_time ON attempts (made);
