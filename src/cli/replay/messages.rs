//! Counts the messages that each receiver would have got.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::cli::table::table;
use crate::config::Config;
use crate::model::{Name, Notice, Reason, Severity};
use crate::notify::Sender;
use crate::time::{Span, Timestamp};

pub struct Messages {
    by_receiver: BTreeMap<Name, Count>,
}

#[derive(Default)]
struct Count {
    group_wait: Span,
    batch_limit: usize,
    /// When the latest message leaves, and how many notices it holds.
    latest: Option<(Timestamp, usize)>,
    messages: u64,
    critical: u64,
    warnings: u64,
    reminders: u64,
    ends: u64,
}

impl Messages {
    pub fn new(config: &Config) -> Self {
        let counts = config.receivers.iter().map(|receiver| {
            let batch_limit = Sender::new(receiver.clone()).batch_limit();
            (receiver.name.clone(), Count { group_wait: receiver.group_wait, batch_limit, ..Count::default() })
        });
        Self { by_receiver: counts.collect() }
    }

    pub fn add(&mut self, receiver: &Name, notice: &Notice) {
        let Some(count) = self.by_receiver.get_mut(receiver) else { return };
        match &mut count.latest {
            Some((leaves, held)) if notice.created <= *leaves && *held < count.batch_limit => *held += 1,
            latest => {
                *latest = Some((notice.created + count.group_wait, 1));
                count.messages += 1;
            }
        }
        *match (notice.reason, notice.alert.severity) {
            (Reason::Resolved | Reason::Retired, _) => &mut count.ends,
            (Reason::Reminder, _) => &mut count.reminders,
            (_, Severity::Critical) => &mut count.critical,
            (_, Severity::Warning) => &mut count.warnings,
        } += 1;
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        if self.by_receiver.is_empty() {
            return Ok(());
        }
        let rows = self.by_receiver.iter().map(|(name, count)| {
            let counts = [count.messages, count.critical, count.warnings, count.reminders, count.ends];
            [name.to_string()].into_iter().chain(counts.map(|count| count.to_string()))
        });
        writeln!(out, "{}\n", table(["RECEIVER", "MESSAGES", "CRITICAL", "WARNINGS", "REMINDERS", "ENDS"], rows))
    }
}
