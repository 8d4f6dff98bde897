//! Signing in to MySQL, and what its refusals mean.

use sqlx::mysql::{MySqlConnectOptions, MySqlDatabaseError, MySqlSslMode};
use sqlx::{ConnectOptions, MySqlConnection};

const TLS_NEEDS: &str = "the server needs TLS 1.2 and an X.509 v3 certificate, which MySQL 5.7 may lack";

/// Uses TLS where it can be had, unless the URL's `ssl-mode` says otherwise.
#[derive(Default)]
pub struct Connector {
    /// MySQL blocks a host after 100 failed handshakes with no sign-in between, so a refused password repeats none.
    skips_tls: bool,
}

impl Connector {
    pub async fn connect(&mut self, options: MySqlConnectOptions) -> Result<MySqlConnection, String> {
        if !self.skips_tls {
            let is_optional = matches!(options.get_ssl_mode(), MySqlSslMode::Preferred);
            match options.connect().await {
                // A connection that merely broke is no reason to go without.
                Err(error) if is_optional && is_tls_failure(&error) => {
                    tracing::warn!("connecting to {} without TLS ({error}): {TLS_NEEDS}", options.get_host());
                }
                outcome => return outcome.map_err(explain),
            }
        }
        let outcome = options.ssl_mode(MySqlSslMode::Disabled).connect().await;
        self.skips_tls = matches!(outcome, Err(sqlx::Error::Database(_)));
        outcome.map_err(explain)
    }
}

fn is_tls_failure(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Io(error) => error.get_ref().is_some_and(|cause| cause.is::<rustls::Error>()),
        other => matches!(other, sqlx::Error::Tls(_)),
    }
}

pub fn explain(error: sqlx::Error) -> String {
    if is_tls_failure(&error) {
        return format!("{error}; check `ssl-mode` and `ssl-ca` in `database`; {TLS_NEEDS}");
    }
    let Some(refused) = error.as_database_error().and_then(|it| it.try_downcast_ref::<MySqlDatabaseError>()) else {
        return format!("{error}; check that MySQL is up at the host and port in `database`");
    };
    let fix = match refused.number() {
        1045 | 1698 => "; check the user and password in `database`",
        1044 | 1142 | 1143 => "; check the database's name, and give the user the grants in docs/xxl-job.md",
        1049 | 1146 => "; `database` must end in the name of XXL-JOB's database",
        1054 => "; the tables must be those of XXL-JOB 2.3 or later",
        3159 => "; it must offer TLS 1.2 or later, and `ssl-mode` in `database` must allow that",
        _ => "",
    };
    format!("MySQL says: {}{fix}", refused.message())
}
