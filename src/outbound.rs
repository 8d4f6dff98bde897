//! What every outgoing HTTP request shares.

use url::{Host, Url};

/// A client for this URL's server. It follows no redirects, since the URL and headers may be secrets meant for it alone.
pub fn builder(url: &Url) -> reqwest::ClientBuilder {
    let _ = crypto().install_default();
    let agent = concat!("tickwatch/", env!("CARGO_PKG_VERSION"));
    let builder = reqwest::Client::builder().user_agent(agent).redirect(reqwest::redirect::Policy::none());
    // Loading the system's root certificates takes longer than a whole request.
    let builder = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    // No proxy can reach this machine's loopback.
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}

/// The deepest cause, such as "Connection refused". The outer ones repeat the URL.
pub fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

pub fn crypto() -> rustls::crypto::CryptoProvider {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is the one provider in this binary")]
    rustls::crypto::ring::default_provider()
}
