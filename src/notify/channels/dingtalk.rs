//! DingTalk's custom robot. Plain text has no markup, and mentions come only from the `at` object.

use serde_json::json;

use super::http::{self, json_size};
use super::{Delivery, Failure};
use crate::config::channels::SignedChat;

pub(super) async fn send(robot: &SignedChat, delivery: &Delivery<'_>) -> Result<(), Failure> {
    let mut url = http::url(&robot.url)?;
    if let Some(secret) = &robot.secret {
        let millis = crate::clock::now().millis();
        url.query_pairs_mut()
            .append_pair("timestamp", &millis.to_string())
            .append_pair("sign", &sign(secret.expose(), millis));
    }
    let body = json!({"msgtype": "text", "text": {"content": delivery.message().text(6000, json_size)}, "at": {"isAtAll": false}});
    match delivery.client.post_json(url, &body).await?.code("errcode")? {
        0 => Ok(()),
        -1 => Err(Failure::passing("DingTalk is busy")),
        130_101 | 410_100 => Err(Failure::too_fast(600)),
        310_000 => Err(Failure::Denied(
            "DingTalk error 310000: check `secret`, the robot's keyword (`prefix`), its IP list and this clock".into(),
        )),
        code @ 430_101..=430_104 => {
            Err(Failure::Refused(format!("DingTalk error {code}: its filter refuses a link or the text")))
        }
        460_101 => Err(Failure::Refused("DingTalk error 460101: the message is too long".into())),
        code @ (300_005 | 400_013 | 400_101 | 400_102 | 400_106) => {
            Err(Failure::Denied(format!("DingTalk error {code}: check the URL, and that the robot is enabled")))
        }
        code => {
            Err(Failure::Unexplained(format!("DingTalk error {code}: look it up in DingTalk's list of error codes")))
        }
    }
}

fn sign(secret: &str, millis: i64) -> String {
    http::hmac_base64(secret.as_bytes(), &format!("{millis}\n{secret}"))
}

#[test]
fn the_signature_fits_the_reference_vector() {
    assert_eq!(sign("SECexample-not-a-real-secret", 1_700_000_000_000), "BRMjOYw9X0IsZ1XX86Gi+/3VU0O2qKzJxbO4Fooc+eg=");
}
