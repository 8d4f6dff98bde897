//! Statements over many rows. A statement for each row would cost more than the row.

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AssertSqlSafe};

use super::Result;

const MOST_ROWS: usize = 512;

pub type Statement = Query<'static, Any, AnyArguments>;

/// Numbers, for `IN (…)`. No list is empty to SQL.
pub fn list(numbers: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let numbers: Vec<String> = numbers.into_iter().map(|number| number.to_string()).collect();
    if numbers.is_empty() { "NULL".into() } else { numbers.join(",") }
}

/// A statement with a list of rows between `before` and `after`.
pub struct Bulk<'a> {
    pub before: &'a str,
    pub columns: usize,
    pub after: &'static str,
}

impl Bulk<'_> {
    /// Row counts are powers of two, so that a few prepared statements serve every size.
    pub async fn run<T>(
        &self,
        connection: &mut AnyConnection,
        rows: impl ExactSizeIterator<Item = T>,
        bind: impl Fn(Statement, T) -> Statement,
    ) -> Result<()> {
        let (mut rows, mut sql) = (rows, (0, std::sync::Arc::<str>::from("")));
        while rows.len() > 0 {
            let count = MOST_ROWS.min(1 << rows.len().ilog2());
            if sql.0 != count {
                sql = (count, self.sql(count, super::is_sqlite(connection)).into());
            }
            let statement = rows.by_ref().take(count).fold(sqlx::query(AssertSqlSafe(sql.1.clone())), &bind);
            statement.execute(&mut *connection).await?;
            super::steps::statement_done();
        }
        Ok(())
    }

    fn sql(&self, rows: usize, sqlite: bool) -> String {
        // SQLite looks numbered parameters up by a search, for each of them.
        let parameter = |number: usize| if sqlite { "?".to_owned() } else { format!("${}", number + 1) };
        let row = |row: usize| {
            format!("({})", (row * self.columns..(row + 1) * self.columns).map(parameter).collect::<Vec<_>>().join(","))
        };
        format!("{} {} {}", self.before, (0..rows).map(row).collect::<Vec<_>>().join(","), self.after)
    }

    /// `before` ends in `IN (`.
    pub async fn with_ids(before: &'static str, connection: &mut AnyConnection, ids: &[i64]) -> Result<()> {
        Self { before, columns: 1, after: ")" }.run(connection, ids.iter(), |statement, id| statement.bind(*id)).await
    }
}
