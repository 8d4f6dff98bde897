//! Tells a chat program or a crawler that is looking at a ping link from a job that is reporting.

use std::sync::LazyLock;

use axum::http::{HeaderMap, Method, header};
use regex::{Regex, RegexBuilder};

/// Parts of a `User-Agent`.
const PREVIEWERS: [&str; 5] = [
    // It says what it is for.
    r"preview|unfurl|link[ -]?(?:service|expand|resolver)|open[ -]?graph|oembed|embedly|iframely|externalhit|imgproxy|pagerenderer",
    // A crawler gives its makers' address, or poses as a browser. A job's own `backup-bot/1.0` does neither.
    r"(?:bot|crawler|spider|fetcher)\b.*(?:\+?https?://|\+?www\.)",
    r"(?:compatible;|\+https?://).*(?:bot|crawler|spider|fetcher)\b",
    r"[a-z]bot\b",
    // Chat and mail programs that give only their name.
    r"\b(?:dingtalk|synapse|dendrite|conduwuit|whatsapp|viber|micromessenger|wxwork|wechat|lark|feishu|mattermost|rocket\.chat|mastodon|pleroma|misskey|kakaotalk|line-poker|vkshare|cardyb|snapchat|zoominfo|ms-office|msoffice|microsoft office|googleimageproxy)",
];
/// Real clients whose names end as a crawler's does.
const CLIENTS: [&str; 4] = ["robot", "certbot", "buildbot", "dependabot"];

pub fn is_preview(method: &Method, headers: &HeaderMap) -> bool {
    static AGENTS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        RegexBuilder::new(&PREVIEWERS.join("|").replace(".*", "[ -~]*"))
            .case_insensitive(true)
            .unicode(false)
            .build()
            .ok()
    });
    if !matches!(*method, Method::GET | Method::HEAD) {
        return false;
    }
    let is_prefetch = ["sec-purpose", "purpose", "x-purpose", "x-moz"].iter().any(|name| headers.contains_key(*name));
    let agent =
        headers.get(header::USER_AGENT).map(|agent| String::from_utf8_lossy(agent.as_bytes())).unwrap_or_default();
    let is_client = || CLIENTS.iter().any(|client| agent.to_ascii_lowercase().contains(&format!("{client}/")));
    is_prefetch || (AGENTS.as_ref().is_some_and(|agents| agents.is_match(&agent)) && !is_client())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn previews(method: Method, agent: &str) -> bool {
        is_preview(&method, &HeaderMap::from_iter([(header::USER_AGENT, agent.parse().unwrap())]))
    }

    #[test]
    fn previewers_are_known_as_a_kind() {
        for agent in [
            "DingTalkBot-LinkService/1.0 (+https://open-doc.dingtalk.com/microapp/faquestions/ftpfeu)",
            "Synapse (bot; +https://github.com/matrix-org/synapse)",
            "Synapse/1.98.0",
            "Slackbot 1.0 (+https://api.slack.com/robots)",
            "Slack-ImgProxy (+https://api.slack.com/robots)",
            "TelegramBot (like TwitterBot)",
            "Mattermost-Bot/1.1",
            "Mozilla/5.0 (compatible; Discordbot/2.0; +https://discordapp.com)",
            "Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5",
            "Mozilla/5.0 (compatible; Bytespider; spider-feedback@example.com)",
            "facebookexternalhit/1.1",
            "WhatsApp/2.23.20.0",
            "NeverHeardOfBot/3.0",
            "some-chat link unfurler",
        ] {
            assert!(previews(Method::GET, agent), "{agent}");
            assert!(!previews(Method::POST, agent), "{agent}");
        }
    }

    #[test]
    fn real_clients_are_not() {
        for agent in [
            "curl/8.5.0",
            "Wget/1.21",
            "Go-http-client/2.0",
            "Java-http-client/17.0.15",
            "Boto3/1.34 Python/3.11",
            "Mozilla/5.0 (Windows NT 10.0; Microsoft Windows 10.0.19045; en-US) PowerShell/7.4.1",
            "Mozilla/4.0 (compatible; Win32; WinHttp.WinHttpRequest.5)",
            "Mozilla/5.0+(compatible; UptimeRobot/2.0; http://www.uptimerobot.com/)",
            "Mozilla/4.0 (compatible; cron-job.org; http://cron-job.org/abuse/)",
            "runitor/v1.4.1 (linux-amd64; +https://bdd.fi/x/runitor)",
            "Scrapy/2.11 (+https://scrapy.org)",
            "backup-bot/1.0",
            "price-crawler/2",
        ] {
            assert!(!previews(Method::GET, agent), "{agent}");
        }
    }
}
