//! Migrates a database of format 1, in place.
//!
//! The old tables are renamed, and their rows moved a few thousand at a time, each lot in one transaction. So the
//! database itself says what is left to do, a crash costs only the lot in hand, and SQLite fills the pages that it has
//! just freed. The state comes last, and the database has format 2 once that has committed.

mod alerts;
mod convert;
mod days;
mod engine;
mod frozen;
mod job_record;
mod jobs;
mod misses;
mod old_table;
mod polled;
mod positions;
mod records;
mod runs;
mod snapshot;

use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::backend::Backend;
use super::{Error, Result, is_sqlite, schema};
use crate::config::Config;
use jobs::Jobs;
use snapshot::Snapshot;

const OLD_TABLES: [&str; 8] = ["inbox", "state", "runs", "days", "alerts", "outbox", "marks", "attempts"];
/// Those that nothing reads any more. Dropping them makes the first room.
const OLD_INDEXES: [&str; 4] = ["runs_by_job", "alerts_by_job", "outbox_by_receiver", "attempts_by_alert"];

/// Does nothing to a database that is new or up to date. The config gives the jobs' zones and schedules.
pub async fn migrate(config: &Config) -> Result<()> {
    let backend = Backend::of(&config.database)?.claim()?;
    let (mut db, version) = backend.connect().await?;
    if version == 1 {
        wait_for_turn(&mut db).await?;
        // The replica that went first may have done it all.
        if schema::version(&mut db).await? == 1 {
            run(&mut db, config).await?;
        }
    }
    Ok(db.close().await?)
}

/// The lock lasts as long as the connection.
async fn wait_for_turn(db: &mut AnyConnection) -> Result<()> {
    if is_sqlite(db) {
        return Ok(());
    }
    sqlx::raw_sql("SET statement_timeout = 0; SET lock_timeout = 0").execute(&mut *db).await?;
    let is_free: bool = sqlx::query_scalar("SELECT pg_try_advisory_lock(9630, 0)").fetch_one(&mut *db).await?;
    if !is_free {
        tracing::info!("waiting for another replica to migrate the database");
        sqlx::raw_sql("SELECT pg_advisory_lock(9630, 0)::text").execute(db).await?;
    }
    Ok(())
}

async fn run(db: &mut AnyConnection, config: &Config) -> Result<()> {
    let began = std::time::Instant::now();
    let is_resumed = schema::has_table(db, schema::MIGRATING).await?;
    tracing::info!(
        "{} the database from format 1 to 2: it is safe to stop, and goes on at the next start",
        if is_resumed { "going on migrating" } else { "migrating" }
    );
    let mut transaction = db.begin().await?;
    if !is_resumed {
        replace_tables(&mut transaction).await?;
    }
    let snapshot = Snapshot::read(&mut transaction).await?;
    let mut jobs = Jobs::load(&mut transaction, &snapshot, &config.plan).await?;
    if !is_resumed {
        misses::write_tolerated(&mut transaction, &snapshot, &jobs).await?;
    }
    transaction.commit().await?;

    // Alerts go first: they name the jobs that were removed, and tell which fire times were missed.
    alerts::move_alerts(db, &snapshot, &mut jobs).await?;
    alerts::move_attempts(db).await?;
    alerts::move_notices(db, &jobs).await?;
    runs::move_all(db, &snapshot, &mut jobs).await?;
    days::add_what_runs_lack(db, &snapshot, &mut jobs).await?;

    let mut transaction = db.begin().await?;
    records::move_all(&mut transaction, snapshot, &jobs, config).await?;
    let drops = OLD_TABLES.map(|table| format!("DROP TABLE format1_{table};")).concat();
    sqlx::raw_sql(AssertSqlSafe(drops)).execute(&mut *transaction).await?;
    transaction.commit().await?;
    if !is_sqlite(db) {
        sqlx::raw_sql("ANALYZE jobs, runs, run_minutes, misses, days, tallies, alerts").execute(db).await?;
    }
    tracing::info!("migrated the database in {:.1?}", began.elapsed());
    Ok(())
}

/// From here on, the earlier tickwatch refuses the database.
async fn replace_tables(db: &mut AnyConnection) -> Result<()> {
    let sqlite = is_sqlite(db);
    let lead = sqlx::query_scalar::<_, bool>("SELECT pg_try_advisory_xact_lock(9630, 1)");
    if !sqlite && !lead.fetch_one(&mut *db).await? {
        return Err(Error::Refused(
            "an earlier tickwatch is using it, and it must be migrated: stop every replica of that version first"
                .into(),
        ));
    }
    let drops = OLD_INDEXES.map(|index| format!("DROP INDEX {index};")).concat();
    let renames = OLD_TABLES.map(|table| format!("ALTER TABLE {table} RENAME TO format1_{table};")).concat();
    sqlx::raw_sql(AssertSqlSafe(drops + &renames)).execute(&mut *db).await?;
    schema::create(db, 2).await?;
    let rest = "INSERT INTO marks SELECT name, made FROM format1_marks; UPDATE tickwatch_format SET version = 2";
    sqlx::raw_sql(rest).execute(db).await?;
    Ok(())
}
