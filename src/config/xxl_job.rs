//! The settings of an `xxl-job` source.

use serde::Deserialize;
use sqlx::ConnectOptions;
use sqlx::mysql::MySqlConnectOptions;

use crate::schedule::Zone;
use crate::secret::Secret;

#[derive(Clone, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct XxlJob {
    /// `mysql://USER:PASSWORD@HOST/xxl_job`.
    pub database: Secret,
    /// The zone of the admin's JVM, in which it reads cron expressions. This machine's if left out.
    #[serde(default = "Zone::system")]
    pub timezone: Zone,
    /// The zone of the times in its tables. `timezone` if left out.
    pub database_timezone: Option<Zone>,
}

impl XxlJob {
    pub fn database_zone(&self) -> &Zone {
        self.database_timezone.as_ref().unwrap_or(&self.timezone)
    }

    /// The driver's own error is left out, as it may quote the URL.
    pub fn connect_options(&self) -> Result<MySqlConnectOptions, String> {
        let url = url::Url::parse(self.database.expose().trim()).ok();
        // An `@` further on means that a character in the password has cut the address short.
        let is_whole = |url: &url::Url| !url[url::Position::BeforePath..].contains('@');
        url.filter(|url| matches!(url.scheme(), "mysql" | "mariadb") && url.has_host() && is_whole(url))
            .and_then(|url| MySqlConnectOptions::from_url(&url).ok())
            .filter(|options| options.get_database().is_some())
            .map(ConnectOptions::disable_statement_logging)
            .ok_or_else(|| {
                "`database` must be like mysql://USER:PASSWORD@HOST:3306/xxl_job, without `jdbc:` and with any \
                 of / ? # in the password percent-encoded"
                    .into()
            })
    }
}
