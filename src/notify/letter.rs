//! What a person is told, before any channel gives it a shape.

use std::collections::BTreeMap;

use crate::model::diagnosis::clock_face;
use crate::model::{Alert, Kind, Notice, Reason, Severity, text};
use crate::time::Timestamp;
use crate::views::job_link;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Critical,
    Warning,
    Resolved,
}

pub struct Letter {
    /// One line, with no control characters.
    pub title: String,
    /// The most urgent first.
    pub entries: Vec<Entry>,
}

/// One alert.
pub struct Entry {
    pub tone: Tone,
    pub badge: &'static str,
    pub kind: Kind,
    pub headline: String,
    pub facts: String,
    pub advice: Option<String>,
    pub fields: Vec<(&'static str, String)>,
    pub error: Option<String>,
    pub link: Option<String>,
}

impl Letter {
    /// Several notices of one alert become one entry, as of the last.
    pub fn new(notices: &[Notice], external_url: Option<&str>) -> Self {
        let mut by_alert: BTreeMap<u64, (bool, &Notice)> = BTreeMap::new();
        for notice in notices {
            by_alert.entry(notice.alert.id).or_insert((notice.reason == Reason::Opened, notice)).1 = notice;
        }
        let mut entries: Vec<Entry> =
            by_alert.into_values().map(|(is_news, notice)| Entry::new(&notice.alert, is_news, external_url)).collect();
        entries.sort_by_key(|entry| entry.tone);
        let tone = entries.first().map_or(Tone::Resolved, |entry| entry.tone);
        let title = match entries.as_slice() {
            [only] => format!("[{}] {}", only.badge, only.headline),
            all => format!("[{}] {} alerts: {}", badge(tone), all.len(), tally(all)),
        };
        Self { title: text::printable(&title), entries }
    }
}

fn badge(tone: Tone) -> &'static str {
    match tone {
        Tone::Critical => "CRITICAL",
        Tone::Warning => "WARNING",
        Tone::Resolved => "RESOLVED",
    }
}

/// `10 missed, 2 failing, 3 resolved`.
fn tally(entries: &[Entry]) -> String {
    let mut counts: BTreeMap<(bool, String), usize> = BTreeMap::new();
    for entry in entries {
        let resolved = entry.tone == Tone::Resolved;
        *counts
            .entry((resolved, if resolved { "resolved".into() } else { entry.kind.to_string().replace('_', " ") }))
            .or_default() += 1;
    }
    counts.iter().map(|((_, what), count)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
}

impl Entry {
    /// `is_news` says that the reader has not heard of this alert before.
    fn new(alert: &Alert, is_news: bool, external_url: Option<&str>) -> Self {
        let (context, diagnosis) = (&alert.context, alert.diagnosis());
        // A gap is over by the time it is known, and is no recovery.
        let lasted =
            alert.resolved.filter(|_| alert.kind() != Kind::MonitorGap).map(|resolved| resolved - alert.opened);
        let tone = match (lasted, alert.severity) {
            (Some(_), _) => Tone::Resolved,
            (None, Severity::Critical) => Tone::Critical,
            (None, Severity::Warning) => Tone::Warning,
        };
        let time = |time: Timestamp| {
            let local = context.zone.local(time);
            format!("{} {} {}", local.date(), clock_face(local), context.zone)
        };
        let is_about_job = alert.subject.job.is_some() && alert.kind() != Kind::ClockSkew;
        let last_success =
            (is_about_job && lasted.is_none()).then(|| context.last_success.map_or("never".into(), time));
        let fields = [
            ("Due", context.due.map(time)),
            ("Last success", last_success),
            ("Lasted", lasted.filter(|lasted| lasted.secs() > 0).map(|lasted| lasted.to_string())),
            ("Runs lost", lasted.and(alert.finding.runs_lost()).map(|count| count.to_string())),
            ("Owner", context.owner.as_ref().map(ToString::to_string)),
            ("Runbook", context.runbook.as_ref().filter(|_| lasted.is_none()).map(ToString::to_string)),
        ];
        let explained = lasted.is_none() || is_news;
        Self {
            tone,
            badge: badge(tone),
            kind: alert.kind(),
            headline: headline(alert, lasted.is_some(), is_news),
            facts: if explained { diagnosis.facts } else { format!("It was: {}", diagnosis.facts) },
            advice: explained.then_some(diagnosis.advice),
            fields: fields.into_iter().filter_map(|(label, value)| Some((label, value?))).collect(),
            // A one-line error is already in the facts of a failure.
            error: context
                .error
                .clone()
                .filter(|error| explained && (alert.kind() != Kind::Failing || text::gist(error) != *error)),
            link: external_url.map(|base| job_link(base, alert)),
        }
    }

    pub fn text(&self) -> String {
        let advice = self.advice.iter().cloned();
        let fields = self.fields.iter().map(|(label, value)| format!("{label}: {value}"));
        let error = self.error.iter().map(|error| format!("> {}", error.replace('\n', "\n> ")));
        let lines = [self.facts.clone()].into_iter().chain(advice).chain(error).chain(fields).chain(self.link.clone());
        lines.collect::<Vec<_>>().join("\n")
    }
}

fn headline(alert: &Alert, is_over: bool, is_news: bool) -> String {
    let (trouble, recovery) = match alert.kind() {
        Kind::Missed => ("missed a run", "is running again"),
        Kind::Slow => ("is slow", "is no longer slow"),
        Kind::Failing => ("is failing", "has succeeded again"),
        Kind::ClockSkew => ("has a wrong clock", "has the right time again"),
        Kind::PoolSaturated => ("has no free thread", "has a free thread again"),
        Kind::Stuck => ("is stuck", "is no longer stuck"),
        Kind::Overlap => ("overlapped itself", "no longer overlaps"),
        Kind::Duplicate => ("ran on several hosts", "runs on one host again"),
        Kind::ShardMissing => ("is missing shards", "has all its shards again"),
        Kind::ShardSkew => ("has a lagging shard", "has even shards again"),
        Kind::WrongSchedule => ("runs at the wrong time", "is on time again"),
        Kind::Slowing => ("is getting slower", "is no longer getting slower"),
        Kind::BadResult => ("succeeded with a bad result", "has a good result again"),
        Kind::UpstreamFailed => ("ran without its upstream", "ran after its upstream again"),
        Kind::HostSilent => ("has gone silent", "is no longer silent"),
        Kind::SourceDown => ("cannot be read", "can be read again"),
        Kind::MonitorGap => ("was not watching", "is watching again"),
    };
    let name = alert.subject.name();
    match (is_over, is_news) {
        (false, _) => format!("{name} {trouble}"),
        (true, false) => format!("{name} {recovery}"),
        (true, true) => format!("{name}: {}, now over", alert.kind().to_string().replace('_', " ")),
    }
}
