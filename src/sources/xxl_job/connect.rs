//! Signing in to MySQL, and what its refusals mean.

use sqlx::mysql::{MySqlConnectOptions, MySqlDatabaseError, MySqlSslMode};
use sqlx::{ConnectOptions, MySqlConnection};

const OLD_TLS: &str = "MySQL before 5.7.28 may offer no TLS 1.2, which is the oldest that tickwatch speaks";

/// Uses TLS where it can be had, unless the URL's `ssl-mode` says otherwise.
#[derive(Default)]
pub struct Connector {
    /// MySQL blocks a host after 100 failed handshakes with no sign-in between, so a refused password repeats none.
    skips_tls: bool,
}

impl Connector {
    pub async fn connect(&mut self, options: MySqlConnectOptions) -> Result<MySqlConnection, String> {
        if !self.skips_tls {
            let error = match options.connect().await {
                Err(error) if is_tls_mismatch(&error) => error,
                outcome => return outcome.map_err(explain),
            };
            if !matches!(options.get_ssl_mode(), MySqlSslMode::Preferred) {
                return Err(format!("{error}; {OLD_TLS}: upgrade it, or take `ssl-mode` out of `database`"));
            }
            tracing::warn!("connecting to {} without TLS ({error}): {OLD_TLS}", options.get_host());
        }
        let outcome = options.ssl_mode(MySqlSslMode::Disabled).connect().await;
        self.skips_tls = matches!(outcome, Err(sqlx::Error::Database(_)));
        outcome.map_err(explain)
    }
}

/// Whether the two sides share no version or cipher. A broken connection or a bad certificate is no reason to go without.
fn is_tls_mismatch(error: &sqlx::Error) -> bool {
    matches!(
        tls_error(error),
        Some(rustls::Error::AlertReceived(_) | rustls::Error::PeerIncompatible(_) | rustls::Error::InvalidMessage(_))
    )
}

fn tls_error(error: &sqlx::Error) -> Option<&rustls::Error> {
    let sqlx::Error::Io(error) = error else { return None };
    error.get_ref()?.downcast_ref()
}

pub fn explain(error: sqlx::Error) -> String {
    if matches!(error, sqlx::Error::Tls(_)) || tls_error(&error).is_some() {
        return format!("{error}; check `ssl-mode` and `ssl-ca` in `database`");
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
