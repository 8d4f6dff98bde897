//! Streams one table across, whatever its columns are. It reads the next rows while it writes these.

use std::fmt::Write;

use futures_util::TryStreamExt;
use sqlx::any::{AnyRow, AnyTypeInfoKind};
use sqlx::postgres::PgConnectOptions;
use sqlx::{AnyConnection, AssertSqlSafe, ConnectOptions, Connection, Row, ValueRef};
use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::store::backend::Backend;
use crate::store::bulk::Bulk;
use crate::store::progress::Progress;
use crate::store::{Result, text};

const ROWS_AT_ONCE: usize = 16_384;
const BYTES_AT_ONCE: usize = 8 << 20;

enum Value {
    Null,
    Number(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// Both sides were made from one schema, so their columns are in the same order.
type Rows = Vec<Vec<Value>>;

/// Returns how many rows it had.
pub async fn copy_table(
    table: &str,
    from: &mut AnyConnection,
    to: &mut AnyConnection,
    target: &Backend,
) -> Result<u64> {
    let progress = Progress::over(from, format!("copying {table}"), table).await?;
    let (sender, receiver) = mpsc::channel(2);
    let write = async {
        if target.is_sqlite() { insert(table, to, receiver).await } else { copy_in(table, target, receiver).await }
    };
    Ok(tokio::try_join!(read(table, from, sender, progress), write)?.1)
}

async fn read(table: &str, db: &mut AnyConnection, sender: Sender<Rows>, mut progress: Progress) -> Result<()> {
    let mut stream = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(db);
    loop {
        let (mut rows, mut bytes) = (Rows::new(), 0);
        while rows.len() < ROWS_AT_ONCE
            && bytes < BYTES_AT_ONCE
            && let Some(row) = stream.try_next().await?
        {
            let values: Vec<Value> = (0..row.len()).map(|column| value(&row, column)).collect::<Result<_>>()?;
            bytes += values.iter().map(Value::size).sum::<usize>();
            rows.push(values);
        }
        let is_last = rows.len() < ROWS_AT_ONCE && bytes < BYTES_AT_ONCE;
        progress.add(rows.len());
        // A writer that has gone reports why itself.
        if sender.send(rows).await.is_err() || is_last {
            return Ok(());
        }
    }
}

fn value(row: &AnyRow, column: usize) -> Result<Value> {
    let raw = row.try_get_raw(column)?;
    Ok(match raw.type_info().kind() {
        _ if raw.is_null() => Value::Null,
        AnyTypeInfoKind::Text => Value::Text(text(row.try_get(column)?)),
        AnyTypeInfoKind::Blob => Value::Bytes(row.try_get(column)?),
        _ => Value::Number(row.try_get(column)?),
    })
}

impl Value {
    fn size(&self) -> usize {
        match self {
            Self::Null | Self::Number(_) => 8,
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
        }
    }

    /// In the text format of PostgreSQL's `COPY`.
    fn write_to(&self, line: &mut String) {
        match self {
            Self::Null => line.push_str("\\N"),
            Self::Number(number) => _ = write!(line, "{number}"),
            Self::Text(text) => text.chars().for_each(|character| match character {
                '\\' => line.push_str("\\\\"),
                '\n' => line.push_str("\\n"),
                '\r' => line.push_str("\\r"),
                '\t' => line.push_str("\\t"),
                plain => line.push(plain),
            }),
            Self::Bytes(bytes) => {
                line.push_str("\\\\x");
                let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
                line.extend(nibbles.map(|nibble| char::from(b"0123456789abcdef"[usize::from(nibble)])));
            }
        }
    }
}

/// A commit for each lot keeps SQLite's write-ahead log small.
async fn insert(table: &str, db: &mut AnyConnection, mut receiver: Receiver<Rows>) -> Result<u64> {
    let (before, mut count) = (format!("INSERT INTO {table} VALUES"), 0);
    while let Some(rows) = receiver.recv().await {
        count += rows.len() as u64;
        let mut transaction = db.begin().await?;
        Bulk { before: &before, columns: rows.first().map_or(0, Vec::len), after: "" }
            .run(&mut transaction, rows.into_iter(), |sql, row| {
                row.into_iter().fold(sql, |sql, value| match value {
                    Value::Null => sql.bind(None::<i64>),
                    Value::Number(number) => sql.bind(number),
                    Value::Text(text) => sql.bind(text),
                    Value::Bytes(bytes) => sql.bind(bytes),
                })
            })
            .await?;
        transaction.commit().await?;
    }
    Ok(count)
}

/// `COPY` needs a connection that is PostgreSQL's own.
async fn copy_in(table: &str, target: &Backend, mut receiver: Receiver<Rows>) -> Result<u64> {
    // PgBouncer refuses that parameter.
    let options = PgConnectOptions::from_url(&target.options.database_url)?.extra_float_digits(None);
    let mut db = options.disable_statement_logging().connect().await?;
    sqlx::raw_sql("SET statement_timeout = 0").execute(&mut db).await?;
    let mut copy = db.copy_in_raw(&format!("COPY {table} FROM STDIN")).await?;
    while let Some(rows) = receiver.recv().await {
        let mut lines = String::new();
        for row in rows {
            for (column, value) in row.iter().enumerate() {
                value.write_to(&mut lines);
                lines.push(if column + 1 == row.len() { '\n' } else { '\t' });
            }
        }
        copy.send(lines.into_bytes()).await?;
    }
    let count = copy.finish().await?;
    db.close().await?;
    Ok(count)
}
