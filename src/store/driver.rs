//! sqlx's PostgreSQL driver, less its start-up parameter `extra_float_digits`, which PgBouncer refuses.
//!
//! `Any` builds its options from the URL, and no URL can turn that parameter off. The one way in is to register a
//! `Database` of our own. `Any` only connects through it and calls `AnyConnectionBackend`, all of which is passed on.

use std::borrow::Cow;
use std::str::FromStr;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use log::LevelFilter;
use sqlx::any::{AnyArguments, AnyConnectOptions, AnyQueryResult, AnyRow, AnyStatement, AnyTypeInfo};
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgConnectOptions, PgConnection, PgQueryResult, PgTypeInfo};
use sqlx::{ColumnIndex, ConnectOptions, Either, Error, Result, SqlStr, Transaction};
use sqlx_core::any::AnyConnectionBackend as Backend;
use sqlx_core::any::driver::AnyDriver;

/// Only the first call does anything.
pub fn install() {
    static DRIVERS: [AnyDriver; 2] =
        [AnyDriver::without_migrate::<sqlx::Sqlite>(), AnyDriver::without_migrate::<Postgres>()];
    let _ = sqlx::any::install_drivers(&DRIVERS);
}

#[derive(Clone, Debug)]
struct Options(PgConnectOptions);

impl TryFrom<&AnyConnectOptions> for Options {
    type Error = Error;

    fn try_from(options: &AnyConnectOptions) -> Result<Self> {
        options.try_into().map(Self)
    }
}

impl FromStr for Options {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self> {
        url.parse().map(Self)
    }
}

impl ConnectOptions for Options {
    type Connection = Connection;

    async fn connect(&self) -> Result<Connection> {
        // Numbers are read in binary, so the setting does nothing for us.
        self.0.clone().extra_float_digits(None).connect().await.map(Connection)
    }

    fn from_url(url: &url::Url) -> Result<Self> {
        PgConnectOptions::from_url(url).map(Self)
    }

    fn log_statements(self, level: LevelFilter) -> Self {
        Self(self.0.log_statements(level))
    }

    fn log_slow_statements(self, level: LevelFilter, duration: Duration) -> Self {
        Self(self.0.log_slow_statements(level, duration))
    }
}

#[derive(Debug)]
struct Connection(PgConnection);

/// Passes each method on to the same one of `PgConnection`.
macro_rules! forward {
    ($(fn $name:ident(&mut self $(, $argument:ident: $kind:ty)*) $(-> $output:ty)?;)*) => {
        $(fn $name(&mut self $(, $argument: $kind)*) $(-> $output)? {
            Backend::$name(&mut self.0 $(, $argument)*)
        })*
    };
}

impl Backend for Connection {
    forward! {
        fn ping(&mut self) -> BoxFuture<'_, Result<()>>;
        fn begin(&mut self, statement: Option<SqlStr>) -> BoxFuture<'_, Result<()>>;
        fn commit(&mut self) -> BoxFuture<'_, Result<()>>;
        fn rollback(&mut self) -> BoxFuture<'_, Result<()>>;
        fn start_rollback(&mut self);
        fn shrink_buffers(&mut self);
        fn flush(&mut self) -> BoxFuture<'_, Result<()>>;
        fn fetch_many(&mut self, sql: SqlStr, persistent: bool, arguments: Option<AnyArguments>)
            -> BoxStream<'_, Result<Either<AnyQueryResult, AnyRow>>>;
        fn fetch_optional(&mut self, sql: SqlStr, persistent: bool, arguments: Option<AnyArguments>)
            -> BoxFuture<'_, Result<Option<AnyRow>>>;
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, Result<()>> {
        Box::new(self.0).close()
    }

    fn close_hard(self: Box<Self>) -> BoxFuture<'static, Result<()>> {
        Box::new(self.0).close_hard()
    }

    fn get_transaction_depth(&self) -> usize {
        self.0.get_transaction_depth()
    }

    fn should_flush(&self) -> bool {
        Backend::should_flush(&self.0)
    }

    fn prepare_with<'c, 'q: 'c>(
        &'c mut self,
        sql: SqlStr,
        types: &[AnyTypeInfo],
    ) -> BoxFuture<'c, Result<AnyStatement>> {
        self.0.prepare_with(sql, types)
    }
}

// The rest is never called, but `Database` asks for it.

#[derive(Debug)]
struct Postgres;

impl sqlx::Database for Postgres {
    type Connection = Connection;
    type TransactionManager = Self;
    type Arguments = NoArguments;
    type ArgumentBuffer = ();
    type QueryResult = PgQueryResult;
    type TypeInfo = PgTypeInfo;
    type Row = Never;
    type Column = Never;
    type Value = Never;
    type ValueRef<'r> = Never;
    type Statement = Never;

    const NAME: &str = sqlx::Postgres::NAME;
    const URL_SCHEMES: &[&str] = sqlx::Postgres::URL_SCHEMES;
}

impl sqlx::Connection for Connection {
    type Database = Postgres;
    type Options = Options;

    forward! {
        fn ping(&mut self) -> impl Future<Output = Result<()>> + Send + '_;
        fn flush(&mut self) -> impl Future<Output = Result<()>> + Send + '_;
        fn shrink_buffers(&mut self);
    }

    async fn close(self) -> Result<()> {
        Backend::close(Box::new(self)).await
    }

    async fn close_hard(self) -> Result<()> {
        Backend::close_hard(Box::new(self)).await
    }

    async fn begin(&mut self) -> Result<Transaction<'_, Postgres>> {
        Transaction::begin(self, None).await
    }

    fn should_flush(&self) -> bool {
        Backend::should_flush(&self.0)
    }
}

impl sqlx_core::transaction::TransactionManager for Postgres {
    type Database = Self;

    async fn begin(connection: &mut Connection, statement: Option<SqlStr>) -> Result<()> {
        connection.begin(statement).await
    }

    async fn commit(connection: &mut Connection) -> Result<()> {
        connection.commit().await
    }

    async fn rollback(connection: &mut Connection) -> Result<()> {
        connection.rollback().await
    }

    fn start_rollback(connection: &mut Connection) {
        connection.start_rollback();
    }

    fn get_transaction_depth(connection: &Connection) -> usize {
        connection.get_transaction_depth()
    }
}

#[derive(Default)]
struct NoArguments;

impl sqlx::Arguments for NoArguments {
    type Database = Postgres;

    fn reserve(&mut self, _: usize, _: usize) {}

    fn add<'t, T: sqlx::Encode<'t, Postgres>>(&mut self, _: T) -> Result<(), BoxDynError> {
        Err("queries go through `Any`".into())
    }

    fn len(&self) -> usize {
        0
    }
}

sqlx_core::impl_into_arguments_for_arguments!(NoArguments);

#[derive(Clone, Debug)]
enum Never {}

/// Methods of a type that has no values.
macro_rules! never {
    ($($name:ident -> $output:ty),*) => {
        type Database = Postgres;
        $(fn $name(&self) -> $output {
            match *self {}
        })*
    };
}

impl sqlx::Column for Never {
    never!(ordinal -> usize, name -> &str, type_info -> &PgTypeInfo);
}

impl sqlx::Value for Never {
    never!(as_ref -> Self, type_info -> Cow<'_, PgTypeInfo>, is_null -> bool);
}

impl sqlx::ValueRef<'_> for Never {
    never!(to_owned -> Self, type_info -> Cow<'_, PgTypeInfo>, is_null -> bool);
}

impl sqlx::Row for Never {
    never!(columns -> &[Self]);

    fn try_get_raw<I: ColumnIndex<Self>>(&self, _: I) -> Result<Self> {
        match *self {}
    }
}

impl sqlx::Statement for Never {
    never!(sql -> &SqlStr, parameters -> Option<Either<&[PgTypeInfo], usize>>, columns -> &[Self]);
    sqlx_core::impl_statement_query!(NoArguments);

    fn into_sql(self) -> SqlStr {
        match self {}
    }
}
