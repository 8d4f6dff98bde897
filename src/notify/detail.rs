//! Saying less to a service that refuses a message for what is in it.

use crate::config::channels::Channel;
use crate::config::receivers::Receiver;
use crate::model::Alert;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Full,
    /// Without the job's output, or another program's error.
    NoOutput,
    /// Nor the runbook, the owner and the links.
    Bare,
}

impl Detail {
    pub fn less(self) -> Option<Self> {
        match self {
            Self::Full => Some(Self::NoOutput),
            Self::NoOutput => Some(Self::Bare),
            Self::Bare => None,
        }
    }

    pub fn apply(self, alert: &mut Alert, receiver: &Receiver) {
        if self == Self::Full {
            return;
        }
        let note = receiver.language.pick("(output left out: the message was refused)", "（消息被拒收，已略去输出）");
        if let Some(error) = &mut alert.context.error {
            *error = note.into();
        }
        alert.finding.replace_error(note);
        if self == Self::Bare {
            alert.context.runbook = None;
            // To Alertmanager the owner is a label, and so part of the alert's identity.
            if !matches!(receiver.channel(), Some(Channel::Alertmanager(_))) {
                alert.context.owner = None;
            }
        }
    }
}
