//! One conversation with a mail server. What a refusal means depends on the step at which it comes.

use std::time::Duration;

use lettre::Address;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, Certificate, Tls, TlsParameters};
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{ClientId, Extension, MailBodyParameter, MailParameter};
use percent_encoding::percent_decode_str;

use super::Failure;
use crate::config::channels::Email;

pub struct Session(AsyncSmtpConnection);

/// An address that the server would not take.
pub struct Rejection {
    pub address: Address,
    pub cause: String,
    pub is_passing: bool,
}

impl std::fmt::Display for Rejection {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({})", self.address, self.cause)
    }
}

fn failure(error: Error) -> Failure {
    if error.is_permanent() || error.is_client() || error.is_tls() {
        Failure::Denied(error.to_string())
    } else {
        Failure::passing(error.to_string())
    }
}

impl Session {
    pub async fn open(settings: &Email) -> Result<Self, Failure> {
        let Server { host, port, tls, credentials } = Server::of(settings).map_err(Failure::Denied)?;
        let hello = ClientId::default();
        let wrapper = if let Tls::Wrapper(parameters) = &tls { Some(parameters.clone()) } else { None };
        let connecting = AsyncSmtpConnection::connect_tokio1((host, port), None, &hello, wrapper, None);
        let mut connection = connecting.await.map_err(failure)?;
        match tls {
            Tls::Opportunistic(_) if !connection.can_starttls() => {}
            Tls::Opportunistic(parameters) | Tls::Required(parameters) => {
                connection.starttls(parameters, &hello).await.map_err(failure)?;
            }
            _ => {}
        }
        if let Some(credentials) = credentials {
            connection.auth(DEFAULT_MECHANISMS, &credentials).await.map_err(failure)?;
        }
        Ok(Self(connection))
    }

    /// Names the sender and the recipients. Returns those that are turned away.
    pub async fn address(&mut self, from: &Address, to: &[Address]) -> Result<Vec<Rejection>, Failure> {
        let is_ascii = |address: &Address| address.to_string().is_ascii();
        let takes_utf8 = self.0.server_info().supports_feature(Extension::SmtpUtfEight);
        let mut parameters = Vec::new();
        if takes_utf8 && !to.iter().chain([from]).all(is_ascii) {
            parameters = vec![MailParameter::SmtpUtfEight, MailParameter::Body(MailBodyParameter::EightBitMime)];
        }
        self.0.command(Mail::new(Some(from.clone()), parameters)).await.map_err(failure)?;
        let mut rejections = Vec::new();
        for address in to {
            let mut reject = |cause, is_passing| {
                rejections.push(Rejection { address: address.clone(), cause, is_passing });
            };
            if !takes_utf8 && !is_ascii(address) {
                reject("the server takes only ASCII addresses".into(), false);
                continue;
            }
            match self.0.command(Rcpt::new(address.clone(), Vec::new())).await {
                Ok(_) => {}
                Err(error) if error.status().is_some() => reject(error.to_string(), error.is_transient()),
                Err(error) => return Err(failure(error)),
            }
        }
        Ok(rejections)
    }

    pub async fn send(&mut self, mail: &[u8]) -> Result<(), Failure> {
        self.0.command(Data).await.map_err(failure)?;
        match self.0.message(mail).await {
            Ok(_) => Ok(()),
            // Only now has the server seen the text. Filters answer 550, 552 or 554.
            Err(error) if error.is_permanent() => Err(Failure::Refused(error.to_string())),
            Err(error) => Err(failure(error)),
        }
    }

    /// A slow goodbye must not turn a delivery into a timeout.
    pub async fn close(mut self) {
        let _ = tokio::time::timeout(Duration::from_secs(1), self.0.abort()).await;
    }
}

struct Server {
    host: String,
    port: u16,
    tls: Tls,
    credentials: Option<Credentials>,
}

impl Server {
    fn of(settings: &Email) -> Result<Self, String> {
        let url = settings.server()?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let username = settings.username.clone().or(Some(decoded(url.username())).filter(|name| !name.is_empty()));
        let password =
            settings.password.as_ref().map(|password| password.expose().to_owned()).or(url.password().map(decoded));
        let parameters = || {
            let mut builder = TlsParameters::builder(host.to_owned());
            if let Some(path) = &settings.ca_file {
                let pem = std::fs::read(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
                builder = builder.add_root_certificate(Certificate::from_pem(&pem).map_err(|cause| cause.to_string())?);
            }
            builder.build().map_err(|cause| cause.to_string())
        };
        let is_local =
            host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
        // A password crosses a network only under TLS, unless the URL says otherwise.
        let (tls, port) = match (url.scheme(), url.query()) {
            ("smtps", _) => (Tls::Wrapper(parameters()?), 465),
            (_, Some("tls=none")) => (Tls::None, 25),
            (_, Some("tls=required")) => (Tls::Required(parameters()?), 587),
            (_, None) if is_local && settings.ca_file.is_none() && username.is_none() => (Tls::None, 25),
            (_, None) if username.is_some() && !is_local => (Tls::Required(parameters()?), 587),
            _ => (Tls::Opportunistic(parameters()?), 25),
        };
        let credentials = username.map(|name| Credentials::new(name, password.unwrap_or_default()));
        Ok(Self { host: host.into(), port: url.port().unwrap_or(port), tls, credentials })
    }
}
