//! Single times that outlast a restart, such as when a digest was last sent.

use super::bulk::Bulk;
use super::{Result, Store};
use crate::time::Timestamp;

const MARKS: Bulk = Bulk {
    before: "INSERT INTO marks (name, made) VALUES",
    columns: 2,
    after: "ON CONFLICT (name) DO UPDATE SET made = excluded.made",
};

impl Store {
    pub async fn mark(&self, name: &str) -> Result<Option<Timestamp>> {
        let select = sqlx::query_scalar("SELECT made FROM marks WHERE name = $1").bind(name);
        Ok(select.fetch_optional(&self.0.readers).await?.map(Timestamp::from_millis))
    }

    pub async fn set_mark(&self, name: &str, time: Timestamp) -> Result<()> {
        self.set_marks(&[(name, time)]).await
    }

    /// All or none.
    pub(super) async fn set_marks(&self, marks: &[(&str, Timestamp)]) -> Result<()> {
        let mut writer = self.writer().await?;
        let mut transaction = sqlx::Connection::begin(&mut *writer).await?;
        let rows: Vec<(String, i64)> = marks.iter().map(|(name, time)| ((*name).to_owned(), time.millis())).collect();
        MARKS.run(&mut transaction, rows.into_iter(), |sql, (name, time)| sql.bind(name).bind(time)).await?;
        Ok(transaction.commit().await?)
    }
}
