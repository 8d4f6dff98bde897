//! The custom bot of Feishu and Lark.

use serde_json::json;

use super::http::{self, json_size};
use super::{Delivery, Failure};
use crate::config::channels::SignedChat;

pub(super) async fn send(bot: &SignedChat, delivery: &Delivery<'_>) -> Result<(), Failure> {
    // `<at>` mentions even in plain text.
    let text = delivery.message().text(6000, |c| json_size(if c == '<' { '＜' } else { c })).replace('<', "＜");
    let mut body = json!({"msg_type": "text", "content": {"text": text}});
    if let Some(secret) = &bot.secret {
        let seconds = crate::clock::now().secs();
        (body["timestamp"], body["sign"]) = (seconds.to_string().into(), sign(secret.expose(), seconds).into());
    }
    let answer = delivery.client.post_json(http::url(&bot.url)?, &body).await?;
    let said = answer.body.to_lowercase();
    let (code, fix) = match answer.code("code")? {
        0 => return Ok(()),
        11232 | 230_020 => return Err(Failure::too_fast(answer.retry_after.map_or(5, |wait| wait.as_secs()))),
        _ if ["too many request", "rate limit", "frequency limit"].iter().any(|words| said.contains(words)) => {
            return Err(Failure::too_fast(5));
        }
        9499 => return Err(Failure::Refused("Feishu error 9499: the message is malformed or too long".into())),
        code @ (19036 | 230_025) => {
            return Err(Failure::Refused(format!("Feishu error {code}: the message is too long")));
        }
        code @ (230_022 | 230_028) => {
            return Err(Failure::Refused(format!("Feishu error {code}: its filter refuses the text")));
        }
        code @ 19001 => (code, "check the URL"),
        code @ 19021 => (code, "check `secret` and this machine's clock"),
        code @ 19022 => (code, "add this machine to the bot's IP list"),
        code @ 19024 => (code, "set `prefix` to one of the bot's keywords"),
        code => {
            return Err(Failure::Unexplained(format!(
                "Feishu error {code}: look it up in Feishu's list of error codes"
            )));
        }
    };
    Err(Failure::Denied(format!("Feishu error {code}: {fix}")))
}

fn sign(secret: &str, seconds: i64) -> String {
    http::hmac_base64(format!("{seconds}\n{secret}").as_bytes(), "")
}

#[test]
fn the_signature_fits_the_reference_vector() {
    assert_eq!(sign("example-not-a-real-secret", 1_700_000_000), "jrbFlS3QhzGGgChMtBt5xPqeHAo2GZROocTkTEZMISg=");
}
