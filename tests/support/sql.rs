//! Statements on a database of either sort, as a user's own SQL client would send them.

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};

/// The rows of the statements, with every value as text and `|` between them.
#[track_caller]
pub fn run(url: &str, statements: &str) -> Vec<String> {
    // That installs the store's drivers. A process can have only one set.
    tickwatch::store::check_url(&url.into()).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let rows = runtime.block_on(async {
        let mut connection = AnyConnection::connect(url).await?;
        let rows = sqlx::raw_sql(AssertSqlSafe(statements)).fetch_all(&mut connection).await?;
        connection.close().await.map(|()| rows)
    });
    let value = |row: &sqlx::any::AnyRow, column: usize| {
        let text = row.try_get::<Option<String>, _>(column).map(Option::unwrap_or_default);
        text.or_else(|_| row.try_get::<i64, _>(column).map(|number| number.to_string()))
            .or_else(|_| row.try_get::<f64, _>(column).map(|number| number.to_string()))
            .or_else(|_| row.try_get::<Vec<u8>, _>(column).map(|bytes| format!("{bytes:02x?}")))
            .unwrap()
    };
    let line = |row: &sqlx::any::AnyRow| (0..row.len()).map(|column| value(row, column)).collect::<Vec<_>>().join("|");
    rows.unwrap().iter().map(line).collect()
}
