//! Who may do what.

use reqwest::Method;

use crate::support::{Answer, Sidecar, outcome};

const TOKENS: &str = "tokens:
  - {token: secret-ingest, scope: ingest}
  - {token: secret-read, scope: read}
  - {token: secret-admin, scope: admin}
";

#[test]
fn a_token_opens_only_its_scope_and_stays_out_of_the_log() {
    let mut sidecar = Sidecar::start(TOKENS);
    for (token, ping, read) in [
        (None, 401, 401),
        (Some("wrong"), 401, 401),
        (Some("ingest"), 200, 403),
        (Some("read"), 403, 200),
        (Some("admin"), 200, 200),
    ] {
        sidecar.token = token.map(|token| format!("secret-{token}"));
        assert_eq!((sidecar.get("/ping/a").status, sidecar.get("/metrics").status), (ping, read), "{token:?}");
        assert_eq!((sidecar.get("/healthz").status, sidecar.get("/readyz").status), (200, 200));
    }
    sidecar.token = None;
    assert_eq!(sidecar.get("/ping/secret-ingest/a/fail").status, 200);
    assert_eq!(sidecar.get("/ping/secret-read/a/fail").status, 403);
    sidecar.stop();
    assert!(!sidecar.log().contains("secret-"), "{}", sidecar.log());
}

#[test]
fn without_tokens_other_web_pages_and_previewers_change_nothing() {
    let sidecar = Sidecar::start("");
    let foreign =
        [("host", "pages.example:9630"), ("origin", "https://pages.example"), ("sec-fetch-site", "cross-site")];
    for (name, value) in foreign {
        for (method, path) in
            [(Method::GET, "/ping/a"), (Method::POST, "/api/v1/events"), (Method::GET, "/api/v1/jobs")]
        {
            let request = sidecar.request(method, path).header(name, value).body(r#"{"job":"a","event":"end"}"#);
            assert_eq!(Answer::of(request).status, 403, "{name} {path}");
        }
    }
    Answer::of(sidecar.request(Method::GET, "/ping/a").header("user-agent", "Slackbot-LinkExpanding 1.0"));
    assert!(sidecar.list("/api/v1/jobs", "jobs").is_empty());
}

#[test]
fn it_refuses_to_listen_beyond_loopback_without_tokens() {
    let sidecar = Sidecar::prepare("");
    let (status, _, errors) = outcome(&mut sidecar.command(&["serve", "--listen", "0.0.0.0:0"]));
    assert!(status == 2 && errors.contains("openssl rand"), "{errors}");
}
