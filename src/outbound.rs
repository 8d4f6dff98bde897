//! What every outgoing HTTP request shares.

/// Follows no redirects, since the URL and headers may be secrets meant for one server.
pub fn client() -> reqwest::Result<reqwest::Client> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is the one provider in this binary")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let agent = concat!("tickwatch/", env!("CARGO_PKG_VERSION"));
    reqwest::Client::builder().user_agent(agent).redirect(reqwest::redirect::Policy::none()).build()
}

/// The deepest cause, such as "Connection refused". The outer ones repeat the URL.
pub fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
