//! HTTPS, from the config's PEM files.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::config::{ConfigError, Tls};

pub fn acceptor(tls: &Tls) -> Result<TlsAcceptor, ConfigError> {
    let bad = |key: &str, path: &std::path::Path, cause: &dyn std::fmt::Display| {
        ConfigError::new(format!("tls.{key}: cannot use {}: {cause}: give a readable PEM file", path.display()))
    };
    let chain = CertificateDer::pem_file_iter(&tls.cert)
        .and_then(Iterator::collect)
        .map_err(|cause| bad("cert", &tls.cert, &cause))?;
    // The parser's own error may quote the key.
    let key =
        PrivateKeyDer::from_pem_file(&tls.key).map_err(|_| bad("key", &tls.key, &"no private key could be read"))?;
    let server = rustls::ServerConfig::builder_with_provider(crate::outbound::crypto().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
    Ok(Arc::new(server.map_err(|cause| bad("cert", &tls.cert, &cause))?).into())
}
