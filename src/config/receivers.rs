//! The `receivers` section: who hears what, and how often.

use schemars::JsonSchema;
use serde::Deserialize;

use super::channels::{Alertmanager, Channel, Chat, Email, Fault, Ntfy, PagerDuty, SignedChat, Telegram, Webhook};
use super::choices;
use crate::model::diagnosis::Language;
use crate::model::{Matcher, Name};
use crate::schedule::{Cron, Zone};
use crate::time::Span;

macro_rules! receiver {
    ($($key:ident: $variant:ident($type:ty),)*) => {
        #[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct Receiver {
            pub name: Name,
            /// It hears only of alerts that fit one of these.
            #[serde(rename = "match")]
            pub matchers: Option<Vec<Matcher>>,
            /// How long to wait for more alerts to join a message.
            #[serde(default = "seconds::<5>")]
            pub group_wait: Span,
            /// How often to repeat a critical alert that nobody has acknowledged. `0s` never does.
            #[serde(default = "seconds::<14400>")]
            pub remind: Span,
            pub escalate: Option<Escalate>,
            #[serde(default)]
            pub language: Language,
            /// Begins every title. A chat robot may insist on a keyword.
            pub prefix: Option<Name>,
            /// A summary by mail: `daily`, `weekly` or a cron expression.
            pub digest: Option<String>,
            /// How long one attempt may take.
            #[serde(default = "seconds::<15>")]
            pub timeout: Span,
            $($key: Option<$type>,)*
        }

        impl Receiver {
            fn channels(&self) -> impl Iterator<Item = (&'static str, Channel<'_>)> {
                [$(self.$key.as_ref().map(|settings| (stringify!($key), Channel::$variant(settings))),)*].into_iter().flatten()
            }
        }

        const CHANNELS: &[&str] = &[$(stringify!($key),)*];
    };
}

receiver! {
    email: Email(Email),
    webhook: Webhook(Webhook),
    dingtalk: DingTalk(SignedChat),
    feishu: Feishu(SignedChat),
    wecom: WeCom(Chat),
    slack: Slack(Chat),
    discord: Discord(Chat),
    teams: Teams(Chat),
    telegram: Telegram(Telegram),
    ntfy: Ntfy(Ntfy),
    pagerduty: PagerDuty(PagerDuty),
    alertmanager: Alertmanager(Alertmanager),
}

fn seconds<const COUNT: i64>() -> Span {
    Span::from_secs(COUNT)
}

/// Whom to tell of a critical alert that stays unacknowledged.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Escalate {
    pub after: Span,
    pub to: Name,
}

impl Receiver {
    /// None only before it has been checked.
    pub fn channel(&self) -> Option<Channel<'_>> {
        self.channels().next().map(|(_, channel)| channel)
    }

    /// When its digest is sent, if it has one.
    pub fn digest_times(&self, zone: &Zone) -> Result<Option<Cron>, String> {
        let parse = |text: &String| match &*text.to_lowercase() {
            "daily" => Cron::parse("0 8 * * *", None, zone.clone()),
            "weekly" => Cron::parse("0 8 * * MON", None, zone.clone()),
            _ => Cron::parse(text, None, zone.clone()),
        };
        self.digest
            .as_ref()
            .map(parse)
            .transpose()
            .map_err(|cause| format!("must be daily, weekly or a cron expression: {cause}"))
    }

    pub(super) fn check(&self, names: &[&str]) -> Result<(), Fault> {
        let [(key, channel)] = self.channels().collect::<Vec<_>>()[..] else {
            return Err((String::new(), format!("give exactly one of {}", CHANNELS.join(", "))));
        };
        channel.check().map_err(|(inner, message)| (format!("{key}.{inner}"), message))?;
        self.digest_times(&Zone::utc()).map_err(|message| ("digest".into(), message))?;
        let fault = match self.escalate.as_ref().map(|escalate| &escalate.to) {
            Some(to) if *to == self.name => ("escalate.to", "is this receiver itself: name another".into()),
            Some(to) if !names.contains(&to.as_str()) => {
                ("escalate.to", format!("there is no receiver `{to}`: {}", choices(to, names)))
            }
            _ if self.digest.is_some() && self.email.is_none() => ("digest", "is sent only by `email`".into()),
            _ if self.timeout == Span::ZERO => ("timeout", "must be longer than zero".into()),
            _ => return Ok(()),
        };
        Err((fault.0.into(), fault.1))
    }
}
