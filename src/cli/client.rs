//! Talks to a running server.

use std::time::Duration;

use anyhow::{Context as _, anyhow};
use reqwest::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Format, usage};
use crate::outbound;
use crate::secret::Secret;

pub const DEFAULT_URL: &str = "http://127.0.0.1:9630";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The server. Its token is read from TICKWATCH_TOKEN
    #[arg(long, env = "TICKWATCH_URL", hide_env_values = true, default_value = DEFAULT_URL)]
    url: String,
    #[arg(long, default_value = "text")]
    pub format: Format,
}

pub struct Client {
    base: url::Url,
    http: reqwest::blocking::Client,
    format: Format,
}

pub fn token() -> Option<Secret> {
    let token = std::env::var_os("TICKWATCH_TOKEN").unwrap_or_default();
    Some(Secret::from(token.to_string_lossy().trim())).filter(|token| !token.expose().is_empty())
}

impl Args {
    pub fn connect(&self) -> anyhow::Result<Client> {
        let base = Secret::from(&*self.url).http_url().map_err(|problem| usage(format!("--url {problem}")))?;
        let http = reqwest::blocking::ClientBuilder::from(outbound::builder(&base))
            .timeout(Duration::from_secs(30))
            .build()?;
        Ok(Client { base, http, format: self.format })
    }
}

impl Client {
    /// `path` follows `/api/v1/`, and may have a query.
    pub fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: impl Serialize) -> anyhow::Result<T> {
        let server = self.base.origin().ascii_serialization();
        let url = format!("{}/api/v1/{path}", self.base.as_str().trim_end_matches('/'));
        let request = self.http.request(method.clone(), url);
        let request = if method == Method::POST { request.json(&body) } else { request };
        let request = token().iter().fold(request, |request, token| request.bearer_auth(token.expose()));
        let unreachable = |cause| {
            anyhow!("cannot reach {server}: {}: start `tickwatch serve`, or give --url", outbound::describe(cause))
        };
        let response = request.send().map_err(unreachable)?;
        let (status, answer) = (response.status(), response.json::<Value>().unwrap_or_default());
        let refusal = answer["error"].as_str().map_or_else(|| format!("{server} answered {status}"), str::to_owned);
        match status.as_u16() {
            200..300 => {
                serde_json::from_value(answer).with_context(|| format!("{server} is not tickwatch: check --url"))
            }
            400 | 404 => Err(usage(refusal)),
            401 | 403 => Err(anyhow!("{refusal} (the token is read from TICKWATCH_TOKEN)")),
            _ => Err(anyhow!(refusal)),
        }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        self.call(Method::GET, path, ())
    }

    /// The items under `key`, from as many pages as `limit` takes. `path` ends in `?` or `&`.
    pub fn list<T: DeserializeOwned>(&self, path: &str, key: &str, limit: usize) -> anyhow::Result<Vec<T>> {
        let (mut items, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(query) = cursor.filter(|_| items.len() < limit) {
            let mut page: serde_json::Map<String, Value> =
                self.get(&format!("{path}limit={}{query}", (limit - items.len()).min(1000)))?;
            items.extend(serde_json::from_value::<Vec<T>>(page.remove(key).unwrap_or_default())?);
            cursor =
                page.get("next").and_then(Value::as_str).map(|next| format!("&cursor={}", crate::views::segment(next)));
        }
        Ok(items)
    }

    /// Prints one or the other, as `--format` asks.
    pub fn show(&self, json: impl Serialize, text: impl FnOnce() -> String) -> anyhow::Result<std::process::ExitCode> {
        super::print(if self.format == Format::Json { serde_json::to_string(&json)? } else { text() })
    }
}
