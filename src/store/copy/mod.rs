//! Copies a whole installation into an empty database of either sort, in the format that it has.
//!
//! The target bears a mark, and no format, until the last transaction. A server refuses it while it does, and the next
//! copy starts it afresh.

mod rows;

use sqlx::{AnyConnection, AssertSqlSafe, ConnectOptions, Connection};

use super::backend::Backend;
use super::{Error, Result, is_sqlite, schema};
use crate::secret::Secret;

pub struct Copied {
    pub rows: u64,
    /// It has an earlier format, as its source does.
    pub needs_migration: bool,
}

fn refused<T>(problem: &str) -> Result<T> {
    Err(Error::Refused(problem.into()))
}

/// Changes nothing in the source. Errors name it only as "the source", since its URL may hold a password.
pub async fn copy(from: &Secret, to: &Secret) -> Result<Copied> {
    let (from, to) = (Backend::of(from).map_err(of("the source"))?, Backend::of(to).map_err(of("the target"))?);
    if from.file.as_ref().is_some_and(|file| !file.is_file()) {
        return refused("the source's file does not exist: check --from");
    }
    let Some(from) = from.try_claim()? else { return refused(SOURCE_IN_USE) };
    let (mut source, format) = open_source(&from).await.map_err(of("the source"))?;
    let Some(to) = to.try_claim()? else { return refused(TARGET_IN_USE) };
    let mut target = open_target(&to, format).await.map_err(of("the target"))?;

    let inbox_before = inbox_print(&mut source).await?;
    let mut rows = 0;
    for table in schema::names(format, "TABLE") {
        rows += rows::copy_table(table, &mut source, &mut target, &to).await?;
    }
    sqlx::raw_sql("COMMIT").execute(&mut source).await?;
    // A replica that started meanwhile could not lead, but it could take events.
    if inbox_print(&mut source).await? != inbox_before {
        return refused("a tickwatch wrote to the source during the copy: stop every replica, and copy again");
    }
    finish(&mut target, format).await?;
    target.close().await?;
    source.close().await?;
    Ok(Copied { rows, needs_migration: format < schema::FORMAT })
}

const SOURCE_IN_USE: &str = "a tickwatch is using the source: stop it and every replica, or copy from a backup";
const TARGET_IN_USE: &str = "the target is in use, or is the source itself: give an empty database";

/// Says which database an error is about, unless it says so itself.
fn of(side: &'static str) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Refused(problem) if problem.contains(side) => Error::Refused(problem),
        Error::Refused(problem) => Error::Refused(format!("{side}: {problem}")),
        other => Error::Refused(format!("cannot use {side}: {other}")),
    }
}

/// Takes the leader's lock. For SQLite the file's lock has done that.
async fn exclude_servers(db: &mut AnyConnection) -> Result<bool> {
    if is_sqlite(db) {
        return Ok(true);
    }
    sqlx::raw_sql("SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0").execute(&mut *db).await?;
    Ok(sqlx::query_scalar("SELECT pg_try_advisory_lock(9630, 1)").fetch_one(db).await?)
}

/// The connection is left in a transaction that sees one moment.
async fn open_source(backend: &Backend) -> Result<(AnyConnection, usize)> {
    let mut db = backend.options.connect().await?;
    if !exclude_servers(&mut db).await? {
        return refused(SOURCE_IN_USE);
    }
    let begin = if backend.is_sqlite() { "BEGIN" } else { "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" };
    sqlx::raw_sql(begin).execute(&mut db).await?;
    match schema::version(&mut db).await? {
        0 => refused("the source holds nothing of tickwatch's: check --from"),
        _ if schema::has_table(&mut db, schema::MIGRATING).await? => {
            refused("the source is half migrated: let `tickwatch serve` finish that, stop it, and copy again")
        }
        format => Ok((db, format)),
    }
}

/// Makes the tables, and the mark.
async fn open_target(backend: &Backend, format: usize) -> Result<AnyConnection> {
    let mut db = backend.options.connect().await?;
    if !exclude_servers(&mut db).await? {
        return refused(TARGET_IN_USE);
    }
    let was_cut_short = schema::has_table(&mut db, schema::COPYING).await?;
    // Other programs may share a PostgreSQL database, but not a file.
    let holds_data = if backend.is_sqlite() {
        sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM sqlite_master").fetch_one(&mut db).await? > 0
    } else {
        schema::has_table(&mut db, "tickwatch_format").await?
    };
    if holds_data && !was_cut_short {
        return refused("the target holds data already: give a new file, or an empty database");
    }
    backend.configure(&mut db, !was_cut_short).await?;
    let mut transaction = db.begin().await?;
    let mark = schema::COPYING;
    if was_cut_short {
        let select = sqlx::query_scalar::<_, i64>(AssertSqlSafe(format!("SELECT version FROM {mark}")));
        let earlier = select.fetch_one(&mut *transaction).await? as usize;
        let drops = |sort| schema::names(earlier, sort).map(move |name| format!("DROP {sort} {name};"));
        let drops: String = drops("VIEW").chain(drops("TABLE")).collect();
        sqlx::raw_sql(AssertSqlSafe(format!("{drops} DROP TABLE {mark}"))).execute(&mut *transaction).await?;
    }
    schema::create(&mut transaction, format).await?;
    let create = format!("CREATE TABLE {mark} (version BIGINT NOT NULL); INSERT INTO {mark} VALUES ({format})");
    sqlx::raw_sql(AssertSqlSafe(create)).execute(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(db)
}

async fn inbox_print(db: &mut AnyConnection) -> Result<(i64, i64)> {
    Ok(sqlx::query_as("SELECT COUNT(*), COALESCE(MAX(id), 0) FROM inbox").fetch_one(db).await?)
}

/// Turns the mark into the format. SQLite goes on from a table's highest id by itself, and PostgreSQL must be told to.
async fn finish(db: &mut AnyConnection, format: usize) -> Result<()> {
    const SEQUENCE: &str = "SELECT pg_get_serial_sequence($1, attname) FROM pg_attribute
        WHERE attrelid = to_regclass($1) AND attname = 'id' AND attidentity <> ''";
    if !is_sqlite(db) {
        for table in schema::names(format, "TABLE") {
            let sequence: Option<String> = sqlx::query_scalar(SEQUENCE).bind(table).fetch_optional(&mut *db).await?;
            if let Some(sequence) = sequence {
                let set = format!("SELECT setval($1::regclass, COALESCE(MAX(id), 0) + 1, false) FROM {table}");
                sqlx::query(AssertSqlSafe(set)).bind(sequence).execute(&mut *db).await?;
            }
            sqlx::raw_sql(AssertSqlSafe(format!("ANALYZE {table}"))).execute(&mut *db).await?;
        }
    }
    let rename = format!("ALTER TABLE {} RENAME TO tickwatch_format", schema::COPYING);
    sqlx::raw_sql(AssertSqlSafe(rename)).execute(db).await?;
    Ok(())
}
