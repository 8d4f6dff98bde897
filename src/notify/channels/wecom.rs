//! WeCom's group bot.

use serde_json::json;

use super::{Delivery, Failure, http};
use crate::config::channels::Chat;

pub(super) async fn send(bot: &Chat, delivery: &Delivery<'_>) -> Result<(), Failure> {
    // `<@user>` mentions even in plain text.
    let text = delivery.message().text(2000, |c| (if c == '<' { '＜' } else { c }).len_utf8()).replace('<', "＜");
    let body = json!({"msgtype": "text", "text": {"content": text}});
    match delivery.client.post_json(http::url(&bot.url)?, &body).await?.code("errcode")? {
        0 => Ok(()),
        -1 => Err(Failure::passing("WeCom is busy")),
        45009 => Err(Failure::too_fast(60)),
        45033 => Err(Failure::too_fast(5)),
        code @ (40058 | 45002) => Err(Failure::Refused(format!("WeCom error {code}: the message is too long"))),
        code @ 93000 => {
            Err(Failure::Denied(format!("WeCom error {code}: check the URL's key, and that the bot is enabled")))
        }
        code => Err(Failure::Unexplained(format!("WeCom error {code}: look it up in WeCom's list of error codes"))),
    }
}
