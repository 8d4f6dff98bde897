//! Each channel against a stand-in that enforces what its service documents.

use base64::Engine as _;
use serde_json::{Value, json};
use tickwatch::clock;
use tickwatch::model::kinds::Failing;
use tickwatch::model::{Alert, Context, Finding, Notice, Reason, Subject};
use tickwatch::notify::{Failure, Sender};
use tickwatch::schedule::Zone;

use crate::support::{Hook, Received, Reply, Smtp};

const MARKUP: &str =
    "<!channel> <at user_id=\"all\"></at> <@boss> @everyone ``` [x](http://x) & \\ \r\nBcc: x@example.com";

/// Failures of jobs with long Chinese names, whose output is full of markup.
fn notices(count: u64) -> Vec<Notice> {
    let notice = |id| {
        let subject = Subject { job: Some(format!("<@{id}>{}", "账".repeat(190)).into()), ..Subject::default() };
        let finding = Finding::Failing(Failing {
            on_and_off: None,
            count: 1,
            host: None,
            shard: None,
            attempts: 1,
            exit_code: None,
            business: false,
        });
        let runbook = Some("手<&册".repeat(2000).into());
        let context = Context {
            error: Some(format!("{MARKUP}\n{}", MARKUP.replace("\r\n", " "))),
            runbook,
            ..Context::in_zone(Zone::utc())
        };
        Notice {
            created: clock::now(),
            reason: Reason::Opened,
            alert: Alert::new(id, subject, finding, clock::now(), context),
        }
    };
    (0..count).map(notice).collect()
}

/// `URL` in the settings stands for the stand-in's.
fn send(settings: &str, url: &str, notices: &[Notice]) -> Result<(), Failure> {
    let config =
        crate::config::parse(&format!("receivers: [{{name: a, prefix: KEYWORD, {}}}]", settings.replace("URL", url)))
            .unwrap();
    let sender = Sender::new(config.receivers[0].clone());
    let notices = &notices[..notices.len().min(sender.batch_limit())];
    tokio::runtime::Runtime::new().unwrap().block_on(sender.send(notices, Some("https://tickwatch.example")))
}

fn hmac(key: &str, message: &str) -> String {
    let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, key.as_bytes());
    base64::prelude::BASE64_STANDARD.encode(ring::hmac::sign(&key, message.as_bytes()))
}

fn query(request: &Received, key: &str) -> String {
    let mut pairs = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
    pairs.find(|(name, _)| name == key).unwrap_or_default().1.into()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The service takes one alert and three hundred by `rules`, and each error answer means what it should: a wait in
/// seconds, `denied`, `refused` or `unexplained`.
/// A page from a proxy is tried too where the service says nothing by its status.
fn check(
    settings: &str,
    accepted: (u16, &'static str),
    rules: fn(&Received, &Value),
    errors: &[(u16, &'static str, &str)],
) {
    let hook = Hook::answering(move |_| Reply::new(accepted.0, accepted.1));
    for count in [1, 3, 300] {
        send(settings, &hook.url, &notices(count)).unwrap();
        let request = hook.requests().pop().unwrap();
        assert_eq!(request.header("content-type"), "application/json");
        rules(&request, &request.json());
    }
    assert_eq!(hook.requests().len(), 3, "one message each time");
    for &(status, body, meaning) in errors {
        hook.answer_with(move |_| {
            if status == 429 { Reply::new(status, body).with("retry-after", 7) } else { Reply::new(status, body) }
        });
        let failure = send(settings, &hook.url, &notices(1)).unwrap_err();
        assert!(!failure.to_string().contains("hunter2"), "{failure}");
        let got = match failure {
            Failure::Passing { retry_after, .. } => retry_after.unwrap_or_default().as_secs().to_string(),
            Failure::Denied(_) => "denied".into(),
            Failure::Refused(_) => "refused".into(),
            Failure::Unexplained(_) => "unexplained".into(),
            Failure::Partial { .. } => "partial".into(),
        };
        assert_eq!(got, meaning, "{status} {body}");
    }
}

const PROXY_PAGE: (u16, &str, &str) = (200, "<html>Sign in</html>", "0");

#[test]
fn dingtalk() {
    let rules = |request: &Received, body: &Value| {
        let millis = query(request, "timestamp");
        assert!((clock::now().millis() - millis.parse::<i64>().unwrap()).abs() < 3_600_000);
        assert_eq!(
            (query(request, "sign"), query(request, "access_token")),
            (hmac("SECx", &format!("{millis}\nSECx")), "hunter2".into())
        );
        assert!(
            request.body.len() <= 20_000
                && body["msgtype"] == "text"
                && text(&body["text"]["content"]).starts_with("KEYWORD")
        );
    };
    let errors = [
        (200, r#"{"errcode":130101}"#, "600"),
        (200, r#"{"errcode":"-1"}"#, "0"),
        (200, r#"{"errcode":310000}"#, "denied"),
        (200, r#"{"errcode":400102}"#, "denied"),
        (200, r#"{"errcode":430101}"#, "refused"),
        (200, r#"{"errcode":430104}"#, "refused"),
        (200, r#"{"errcode":460101}"#, "refused"),
        (200, r#"{"errcode":7}"#, "unexplained"),
        PROXY_PAGE,
    ];
    check(
        "dingtalk: {url: 'URL/robot/send?access_token=hunter2', secret: SECx}",
        (200, r#"{"errcode":0}"#),
        rules,
        &errors,
    );
}

#[test]
fn feishu() {
    let rules = |request: &Received, body: &Value| {
        assert_eq!(body["sign"], hmac(&format!("{}\nkey", text(&body["timestamp"])), ""));
        assert!(request.body.len() <= 20_000 && !text(&body["content"]["text"]).contains('<'));
    };
    let errors = [
        (200, r#"{"code":11232}"#, "5"),
        (200, r#"{"code":9499,"msg":"too many request"}"#, "5"),
        (400, r#"{"code":9499,"msg":"Bad Request"}"#, "refused"),
        (200, r#"{"code":19021}"#, "denied"),
        (200, r#"{"code":19036}"#, "refused"),
        (400, r#"{"code":230028}"#, "refused"),
        (200, r#"{"code":7,"msg":"chat rate limit"}"#, "5"),
        (200, r#"{"code":7}"#, "unexplained"),
        PROXY_PAGE,
    ];
    check("feishu: {url: URL/hunter2, secret: key}", (200, r#"{"code":0}"#), rules, &errors);
}

#[test]
fn wecom() {
    let rules = |_: &Received, body: &Value| {
        let content = text(&body["text"]["content"]);
        assert!(content.len() <= 2048 && !content.contains('<') && content.contains("账账"), "{content}");
        assert!(!content.contains("300 alerts") || content.contains(" more\n"), "{content}");
    };
    let errors = [
        (200, r#"{"errcode":45009}"#, "60"),
        (200, r#"{"errcode":45002}"#, "refused"),
        (200, r#"{"errcode":45033}"#, "5"),
        (200, r#"{"errcode":7}"#, "unexplained"),
        (200, r#"{"errcode":93000,"errmsg":"hunter2"}"#, "denied"),
        PROXY_PAGE,
    ];
    check("wecom: {url: 'URL/send?key=hunter2'}", (200, r#"{"errcode":0}"#), rules, &errors);
}

#[test]
fn slack() {
    let rules = |_: &Received, body: &Value| {
        let plain = text(&body["text"]).replace("&amp;", "").replace("&lt;", "").replace("&gt;", "");
        assert!(
            text(&body["text"]).chars().count() <= 4000 && !plain.contains(['<', '>', '&']) && body["mrkdwn"] == false
        );
    };
    let errors = [
        (429, "", "7"),
        (404, "no_service", "denied"),
        (400, "invalid_payload", "refused"),
        (400, "invalid_token", "denied"),
        (200, r#"{"ok":false,"error":"hunter2"}"#, "unexplained"),
        (500, "rollup_error", "0"),
        PROXY_PAGE,
    ];
    check("slack: {url: URL/hunter2}", (200, "ok"), rules, &errors);
    check("slack: {url: URL/triggers/hunter2}", (200, r#"{"ok":true}"#), rules, &[]);
}

#[test]
fn discord() {
    let rules = |request: &Received, body: &Value| {
        assert_eq!((query(request, "wait"), query(request, "thread_id")), ("true".into(), "5".into()));
        let content = text(&body["content"]);
        assert!(
            content.encode_utf16().count() <= 2000 && content.matches('`').count() == 6 && content.starts_with("```")
        );
        assert!(
            body["allowed_mentions"] == json!({"parse": []})
                && request.header("user-agent").starts_with("DiscordBot (")
        );
    };
    let errors = [
        (429, r#"{"retry_after":12.5}"#, "12"),
        (404, r#"{"code":10015}"#, "denied"),
        (400, r#"{"code":220001}"#, "denied"),
        (403, r#"{"code":240000}"#, "refused"),
    ];
    check("discord: {url: 'URL/hunter2?thread_id=5'}", (200, "{}"), rules, &errors);
}

#[test]
fn teams() {
    let rules = |request: &Received, body: &Value| {
        let blocks = body["attachments"][0]["content"]["body"].as_array().unwrap();
        assert!(
            request.body.len() <= 28_000
                && blocks.len() > 1
                && blocks.iter().all(|block| block["inlines"][0]["type"] == "TextRun")
        );
        assert_eq!(request.uri.query(), Some("sp=%2Ftriggers&sig=hunter2"));
    };
    check(
        "teams: {url: 'URL/run?sp=%2Ftriggers&sig=hunter2'}",
        (202, ""),
        rules,
        &[
            (429, "", "7"),
            (401, "", "denied"),
            (400, r#"{"error":{"code":"WorkflowTriggerIsNotEnabled"}}"#, "denied"),
            (400, r#"{"error":{"code":"InvalidRequestContent"}}"#, "refused"),
            (400, r#"{"error":{"code":"InvalidApiVersion"}}"#, "unexplained"),
        ],
    );
}

#[test]
fn telegram() {
    const SETTINGS: &str = "telegram: {url: URL, token: '1:hunter2', chat_id: -100}";
    let rules = |request: &Received, body: &Value| {
        assert_eq!(
            (request.uri.path(), &body["chat_id"], body.get("parse_mode")),
            ("/bot1:hunter2/sendMessage", &json!("-100"), None)
        );
        assert!(text(&body["text"]).encode_utf16().count() <= 4096 && !text(&body["text"]).contains('@'));
    };
    let errors = [
        (429, r#"{"ok":false,"parameters":{"retry_after":9}}"#, "9"),
        (403, r#"{"ok":false,"error_code":403}"#, "denied"),
        (400, r#"{"error_code":400,"description":"Bad Request: chat not found"}"#, "denied"),
        (400, r#"{"error_code":400,"description":"Bad Request: ENTITIES_TOO_LONG"}"#, "refused"),
        PROXY_PAGE,
    ];
    check(SETTINGS, (200, r#"{"ok":true}"#), rules, &errors);

    let moved = Hook::answering(|request| match request.json()["chat_id"] == "-200" {
        true => Reply::new(200, r#"{"ok":true}"#),
        false => Reply::new(400, r#"{"ok":false,"error_code":400,"parameters":{"migrate_to_chat_id":-200}}"#),
    });
    send(SETTINGS, &moved.url, &notices(1)).unwrap();
}

#[test]
fn ntfy() {
    let rules = |request: &Received, body: &Value| {
        assert_eq!(
            (request.uri.path(), &body["topic"], request.header("authorization")),
            ("/", &json!("hunter2"), "Bearer tk")
        );
        assert!(request.body.len() <= 8192 && text(&body["message"]).len() < 4096 && body.get("markdown").is_none());
    };
    let errors = [
        (429, r#"{"code":42901}"#, "7"),
        (429, r#"{"code":42908}"#, "3600"),
        (403, r#"{"code":40301}"#, "denied"),
        (400, r#"{"code":40010}"#, "denied"),
    ];
    check("ntfy: {url: URL/hunter2, token: tk}", (200, "{}"), rules, &errors);
}

#[test]
fn pagerduty() {
    const SETTINGS: &str = "pagerduty: {url: URL/v2/enqueue, routing_key: hunter2}";
    let rules = |_: &Received, body: &Value| {
        assert!(
            body["routing_key"] == "hunter2"
                && body["event_action"] == "trigger"
                && text(&body["dedup_key"]).len() <= 255
        );
        let payload = &body["payload"];
        assert!(
            text(&payload["summary"]).chars().count() <= 1024
                && payload["severity"] == "critical"
                && payload["source"].is_string()
        );
    };
    check(
        SETTINGS,
        (202, "{}"),
        rules,
        &[(400, "Invalid routing key", "denied"), (400, "{}", "refused"), (502, "", "0")],
    );

    let (hook, mut notices) = (Hook::start(), notices(1));
    send(SETTINGS, &hook.url, &notices).unwrap();
    notices[0].alert.resolved = Some(clock::now());
    send(SETTINGS, &hook.url, &notices).unwrap();
    let [trigger, resolve] = [0, 1].map(|index| hook.requests()[index].json());
    assert_eq!((&resolve["event_action"], &resolve["dedup_key"]), (&json!("resolve"), &trigger["dedup_key"]));
}

#[test]
fn a_warning_that_worsens_opens_a_new_pagerduty_incident() {
    let (hook, mut notices) = (Hook::start(), notices(1));
    notices[0].reason = Reason::Worsened;
    send("pagerduty: {url: URL, routing_key: key}", &hook.url, &notices).unwrap();
    let [end, page] = [0, 1].map(|index| hook.requests()[index].json());
    assert_eq!([&end["event_action"], &page["event_action"]], ["resolve", "trigger"]);
    assert_eq!(end["dedup_key"], page["dedup_key"]);
}

#[test]
fn alertmanager() {
    let rules = |request: &Received, body: &Value| {
        assert_eq!(request.uri.path(), "/api/v2/alerts");
        assert!([1, 3, 300].contains(&body.as_array().unwrap().len()));
    };
    check("alertmanager: {url: URL}", (200, ""), rules, &[(404, "", "0"), (400, "", "refused"), (401, "", "denied")]);
}

#[test]
fn a_mail_servers_refusal_means_what_its_step_says() {
    let answer = |step: &'static str, reply| {
        let smtp = Smtp::refusing(move |text| text.contains(step).then_some(reply));
        send("email: {smtp: URL, from: a@example.com, to: b@example.com}", &smtp.url, &notices(1)).unwrap_err()
    };
    assert!(matches!(answer("MAIL FROM", "554 5.7.1 sender blocked"), Failure::Denied(_)));
    assert!(matches!(answer("RCPT TO", "554 5.7.1 relay access denied"), Failure::Denied(_)));
    assert!(matches!(answer("RCPT TO", "450 4.2.0 greylisted"), Failure::Passing { .. }));
    assert!(matches!(answer("is failing", "451 4.3.0 try later"), Failure::Passing { .. }));
    for reply in ["550 5.7.1 spam", "552 5.3.4 too big", "554 5.7.1 spam"] {
        assert!(matches!(answer("is failing", reply), Failure::Refused(_)), "{reply}");
    }
}

#[test]
fn the_webhook_gets_every_alert_signed() {
    let rules = |request: &Received, body: &Value| {
        let signed =
            format!("{}.{}.{}", request.header("webhook-id"), request.header("webhook-timestamp"), request.body);
        assert_eq!(
            (request.header("webhook-signature"), request.header("x-key")),
            (&*format!("v1,{}", hmac("key", &signed)), "hunter2")
        );
        assert!([1, 3, 300].contains(&body["alerts"].as_array().unwrap().len()));
    };
    check(
        "webhook: {url: URL, secret: key, headers: {X-Key: hunter2}}",
        (204, ""),
        rules,
        &[(302, "", "denied"), (404, "", "0"), (403, "", "unexplained")],
    );
}

#[test]
fn a_template_escapes_for_its_content_type() {
    let (hook, notices) = (Hook::start(), notices(1));
    let error = notices[0].alert.context.error.clone().unwrap();
    send(
        r#"webhook: {url: URL, body: '{"a": "{{ alerts[0].error }}", "b": {{ alerts[0].error|tojson }}}'}"#,
        &hook.url,
        &notices,
    )
    .unwrap();
    assert_eq!(hook.requests()[0].json(), json!({"a": error, "b": error}));
    let form = "webhook: {url: URL, headers: {Content-Type: application/x-www-form-urlencoded}, body: 'a={{ alerts[0].error }}&b={{ alerts[0].error|urlencode }}'}";
    send(form, &hook.url, &notices).unwrap();
    let sent: Vec<String> =
        form_urlencoded::parse(hook.requests()[1].body.as_bytes()).map(|(_, value)| value.into()).collect();
    assert_eq!(sent, [&*error, &*error]);
}

#[test]
fn mail_in_chinese_keeps_text_out_of_its_headers_and_markup() {
    let smtp = Smtp::start();
    send("language: zh, email: {smtp: URL, from: a@example.com, to: b@example.com}", &smtp.url, &notices(1)).unwrap();
    let mail = &smtp.mails()[0];
    assert!(mail.subject.starts_with("KEYWORD [严重]") && mail.text.contains("请查看输出"), "{}", mail.subject);
    assert!(!mail.header_names.contains(&"bcc".into()) && !mail.html.contains("<at "));
}

#[test]
fn a_retired_alert_is_closed_and_called_no_recovery() {
    let mut notices = notices(1);
    let Notice { reason, alert, .. } = &mut notices[0];
    (*reason, alert.resolved, alert.dismissed, alert.retired) = (Reason::Retired, Some(clock::now()), true, true);
    let sent = |settings: &str| {
        let hook = Hook::start();
        // The stand-in does not answer as each service would.
        let _ = send(settings, &hook.url, &notices);
        hook.requests()[0].json()
    };
    let chats = ["slack", "discord", "teams", "dingtalk", "feishu", "wecom", "ntfy"];
    for (chat, (language, badge)) in chats.into_iter().flat_map(|it| [(it, ("en", "RETIRED")), (it, ("zh", "已退役"))])
    {
        let text = sent(&format!("language: {language}, {chat}: {{url: URL/topic}}")).to_string();
        let good_news = ["RESOLVED", "succeeded again", "恢复", "check_mark", "Good"];
        assert!(text.contains(badge) && !good_news.iter().any(|it| text.contains(it)), "{chat}: {text}");
    }
    assert_eq!(sent("webhook: {url: URL}")["alerts"][0]["reason"], "retired");
    assert_eq!(sent("pagerduty: {url: URL, routing_key: key}")["event_action"], "resolve");
    let closed = &sent("alertmanager: {url: URL}")[0];
    assert!(closed["endsAt"] == json!(notices[0].alert.resolved) && closed["annotations"]["retired"].is_string());
}
