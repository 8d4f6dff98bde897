//! Text that must not reach a log, an error or a page.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use subtle::ConstantTimeEq;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Takes the same time wherever the two differ.
    pub fn is(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }

    /// Checks that it is an `http` or `https` URL, without repeating it.
    pub fn http_url(&self) -> Result<url::Url, String> {
        let url = url::Url::parse(self.0.trim())
            .map_err(|cause| format!("is not a URL ({cause}): begin it with https://"))?;
        matches!(url.scheme(), "http" | "https")
            .then_some(url)
            .ok_or_else(|| "must begin with http:// or https://".into())
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.is(&other.0)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}
