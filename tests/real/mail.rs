//! Mail, as Mailpit receives it.

use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::programs::{Program, command, run};
use crate::support::{Answer, Sidecar, eventually, free_port, http, outcome};

const PASSWORD: &str = "right-horse-battery";
const STARTTLS: &str = "--smtp-require-starttls";
const IMPLICIT_TLS: &str = "--smtp-require-tls";

struct Mailpit {
    program: Program,
    smtp: String,
}

impl Mailpit {
    /// With a TLS flag, it takes mail only under that kind of TLS and after a login.
    fn start(tls: Option<&str>) -> Self {
        let (mut program, smtp) = (Program::prepare(), format!("127.0.0.1:{}", free_port()));
        let mut mailpit = command("mailpit");
        mailpit.args(["--listen", &program.address(), "--smtp", &smtp, "--database", "mail.db"]);
        mailpit.args(["--disable-version-check", "--smtp-disable-rdns"]);
        mailpit.args(["--smtp-allowed-recipients", "^ops@"]);
        if let Some(flag) = tls {
            make_certificates(&program);
            program.write("users", format!("tickwatch:{PASSWORD}\n"));
            mailpit.args([flag, "--smtp-auth-file", "users"]);
            mailpit.args(["--smtp-tls-cert", "server.pem", "--smtp-tls-key", "server.key"]);
        }
        program.launch(&mut mailpit);
        program.until("SMTP", || TcpStream::connect(&smtp).is_ok());
        Self { program, smtp }
    }

    fn login(&self, scheme: &str, password: &str) -> Value {
        let smtp = format!("{scheme}://{}", self.smtp);
        json!({"smtp": smtp, "username": "tickwatch", "password": password, "ca_file": self.program.path("ca.pem")})
    }

    fn get(&self, path: &str) -> Value {
        Answer::of(http().get(format!("http://{}/api/v1/{path}", self.program.address()))).json()
    }

    /// Makes a job fail, and returns the mail about it.
    fn receive_alert(&self, email: Value) -> Value {
        let sidecar = Sidecar::start(&config(email));
        sidecar.send(json!({"job": "结算", "event": "end", "status": "failure", "message": "disk full"}));
        let id = eventually("the mail", || self.get("messages")["messages"][0]["ID"].as_str().map(str::to_owned));
        let mail = self.get(&format!("message/{id}"));
        for (part, words) in [("Subject", "结算"), ("Text", "disk full"), ("HTML", "disk full")] {
            assert!(mail[part].as_str().unwrap().contains(words), "{part} of {mail}");
        }
        assert_eq!(mail["From"]["Address"], "tickwatch@example.com");
        assert_eq!(mail["To"][0]["Address"], "ops@example.com");
        mail
    }

    /// What `test-notify` prints of a delivery that must fail.
    fn refusal(&self, email: Value) -> String {
        let sidecar = Sidecar::prepare(&config(email));
        let (status, stdout, stderr) = outcome(&mut sidecar.command(&["test-notify", "ops", "-c", "tickwatch.yaml"]));
        assert_eq!(status, 1, "{stdout}{stderr}");
        assert_eq!(self.get("messages")["total"], 0);
        stdout + &stderr
    }
}

/// An authority and a server's certificate, since rustls does not accept one certificate as both.
fn make_certificates(program: &Program) {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    for rest in [
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        run(command("openssl").args(request.split(' ')).args(rest.split(' ')).current_dir(program.folder()));
    }
}

fn config(mut email: Value) -> String {
    email["from"] = json!("tickwatch@example.com");
    if email["to"].is_null() {
        email["to"] = json!(["ops@example.com"]);
    }
    json!({"receivers": [{"name": "ops", "group_wait": "0s", "email": email}]}).to_string()
}

#[test]
fn mail_arrives_by_plain_smtp() {
    let mailpit = Mailpit::start(None);
    mailpit.receive_alert(json!({"smtp": format!("smtp://{}", mailpit.smtp)}));
}

#[test]
fn mail_arrives_past_a_refused_address() {
    let mailpit = Mailpit::start(None);
    let to = ["ops@example.com", "left@example.com"];
    let mail = mailpit.receive_alert(json!({"smtp": format!("smtp://{}", mailpit.smtp), "to": to}));
    assert!(mail["Text"].as_str().unwrap().contains("Not delivered to left@example.com"), "{mail}");
}

#[test]
fn mail_arrives_by_starttls_with_a_login() {
    let mailpit = Mailpit::start(Some(STARTTLS));
    assert_eq!(mailpit.receive_alert(mailpit.login("smtp", PASSWORD))["Username"], "tickwatch");
}

#[test]
fn mail_arrives_by_implicit_tls() {
    let mailpit = Mailpit::start(Some(IMPLICIT_TLS));
    assert_eq!(mailpit.receive_alert(mailpit.login("smtps", PASSWORD))["Username"], "tickwatch");
}

#[test]
fn a_wrong_password_is_explained_and_not_shown() {
    let (mailpit, wrong) = (Mailpit::start(Some(STARTTLS)), "wrong-horse-battery");
    let smtp = format!("smtp://tickwatch:{wrong}@{}", mailpit.smtp);
    for email in [mailpit.login("smtp", wrong), json!({"smtp": smtp, "ca_file": mailpit.program.path("ca.pem")})] {
        let error = mailpit.refusal(email);
        assert!(error.contains("cannot deliver to ops") && error.contains("Authentication credentials"), "{error}");
        for secret in [wrong.into(), BASE64_STANDARD.encode(format!("\0tickwatch\0{wrong}"))] {
            assert!(!error.contains(&secret), "{error}");
        }
    }
}

#[test]
fn a_certificate_from_an_unknown_authority_is_refused() {
    let mailpit = Mailpit::start(Some(STARTTLS));
    let mut email = mailpit.login("smtp", PASSWORD);
    email.as_object_mut().unwrap().remove("ca_file");
    let error = mailpit.refusal(email);
    assert!(error.contains("certificate"), "{error}");
}
