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
    assert_eq!(
        ["/ping/secret-ingest", "/ping/secret-ingest/secret-ingest"].map(|path| sidecar.get(path).status),
        [400, 400],
        "no job is named for a token"
    );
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

#[test]
fn every_route_refuses_a_token_without_its_scope() {
    use tickwatch::api::access::Access;
    let mut sidecar = Sidecar::start(TOKENS);
    let (mut open, placeholder) = (Vec::new(), regex::Regex::new(r"\{.*?\}").unwrap());
    for route in tickwatch::server::routes() {
        let scope = match route.access {
            Access::Open => {
                open.push(route.path);
                continue;
            }
            Access::Ingest => "ingest".into(),
            Access::Api(scope) | Access::Page(scope) => scope.to_string(),
        };
        let changes = route.method != Method::GET && route.path != "/sign-out";
        assert!(!changes || scope != "read", "{} changes something", route.path);
        let path = placeholder.replace_all(route.path, "1");
        for (token, status) in [(None, 401), (Some("wrong"), 401), (Some("ingest"), 403), (Some("read"), 403)] {
            sidecar.token = token.map(|token| format!("secret-{token}"));
            let answer = Answer::of(sidecar.request(route.method.clone(), &path));
            assert!(
                token == Some(&scope) || answer.status == status,
                "{} {path} with {token:?}: {}",
                route.method,
                answer.status
            );
        }
    }
    open.retain(|path| !path.starts_with("/assets/"));
    open.sort_unstable();
    assert_eq!(open, ["/healthz", "/into-prefix", "/readyz", "/sign-in"]);
}

#[test]
fn an_ingest_token_from_a_file_can_be_limited_to_some_jobs() {
    let mut sidecar = Sidecar::prepare("tokens: [{token: '${file:token.txt}', scope: ingest, jobs: billing.*}]");
    sidecar.write("token.txt", "secret\r\n");
    sidecar.launch();
    sidecar.token = Some("secret".into());
    assert_eq!((sidecar.get("/ping/billing.a").status, sidecar.get("/ping/payroll").status), (200, 403));
    let mixed =
        sidecar.post("/api/v1/events", r#"[{"job":"billing.a","event":"end"},{"event":"pool","pool":"p","active":1}]"#);
    assert_eq!((mixed.status, &mixed.json()["accepted"]), (400, &1.into()));
}
