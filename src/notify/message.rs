//! What a person is told, before any channel gives it a shape.

use std::collections::BTreeMap;

use super::phrases::{headline_for, kind_name};
use crate::config::receivers::Receiver;
use crate::model::diagnosis::{Language, clock_face};
use crate::model::{Alert, Kind, Name, Notice, Reason, Severity, text};
use crate::time::Timestamp;
use crate::views::job_link;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Critical,
    Warning,
    /// Over, and no good news.
    Retired,
    Resolved,
}

pub struct Message {
    pub tone: Tone,
    /// One line, with no control characters.
    pub title: String,
    /// The most urgent first.
    pub entries: Vec<Entry>,
    pub language: Language,
    /// Where all the alerts can be seen.
    link: Option<String>,
}

/// One alert.
pub struct Entry {
    pub tone: Tone,
    pub badge: &'static str,
    pub kind: Kind,
    pub name: Name,
    pub headline: String,
    pub facts: String,
    pub advice: Option<String>,
    pub fields: Vec<(&'static str, String)>,
    pub error: Option<String>,
    pub link: Option<String>,
}

pub fn title(receiver: &Receiver, text: &str) -> String {
    text::printable(format!("{} {text}", receiver.prefix.as_deref().unwrap_or_default()).trim_start())
}

impl Message {
    /// Several notices of one kind and subject become one entry, as of the last.
    pub fn new(notices: &[Notice], receiver: &Receiver, external_url: Option<&str>) -> Self {
        let (language, mut latest) = (receiver.language, BTreeMap::new());
        for notice in notices {
            // Each gap has its own list of jobs.
            let key = (
                notice.alert.kind(),
                &notice.alert.subject,
                (notice.alert.kind() == Kind::MonitorGap).then_some(notice.alert.id),
            );
            let is_news =
                !matches!(notice.reason, Reason::Resolved | Reason::Retired | Reason::Reminder | Reason::Worsened);
            latest.entry(key).or_insert((is_news, notice)).1 = notice;
        }
        let entry = |(is_news, notice): (bool, &Notice)| {
            Entry::new(&notice.alert, notice.reason, is_news, language, external_url)
        };
        let mut entries: Vec<Entry> = latest.into_values().map(entry).collect();
        // A cause comes before what it may have caused.
        entries.sort_by_key(|entry| {
            (entry.tone, !matches!(entry.kind, Kind::HostSilent | Kind::SourceDown | Kind::Stuck))
        });
        let tone = entries.first().map_or(Tone::Resolved, |entry| entry.tone);
        let words = match entries.as_slice() {
            [only] => format!("[{}] {}", only.badge, only.headline),
            all => format!(
                "[{}] {} {}{}",
                badge(tone, language),
                all.len(),
                language.pick("alerts: ", "条告警："),
                tally(all, language)
            ),
        };
        Self {
            tone,
            title: title(receiver, &words),
            entries,
            language,
            link: external_url.map(|base| format!("{base}/")),
        }
    }

    pub fn link(&self) -> Option<&str> {
        if let [only] = &self.entries[..] { only.link.as_deref() } else { self.link.as_deref() }
    }

    /// The entries as text of at most `room`, where `size` is what a character takes once it is escaped.
    pub fn body(&self, room: usize, size: fn(char) -> usize) -> String {
        const IN_FULL: usize = 3;
        const IN_BRIEF: usize = 8;
        const NAMED: usize = 60;
        let measure = |text: &str| text.chars().map(size).sum::<usize>();
        if let [only] = &self.entries[..] {
            let (whole, mut left) = (only.text(), room.saturating_sub(size('…')));
            let kept: String = whole
                .chars()
                .take_while(|c| left.checked_sub(size(*c)).inspect(|rest| left = *rest).is_some())
                .collect();
            return if kept.len() < whole.len() { kept + "…" } else { kept };
        }
        let full =
            self.entries.iter().take(IN_FULL + 1).map(|it| format!("[{}] {}\n{}", it.badge, it.headline, it.text()));
        let full = full.collect::<Vec<_>>().join("\n\n");
        if self.entries.len() <= IN_FULL && measure(&full) <= room {
            return full;
        }
        let link = self.link.as_ref().map(|link| format!("\n{link}")).unwrap_or_default();
        let (mut body, mut left, mut shown) = (String::new(), room.saturating_sub(measure(&link) + 40), 0);
        let mut last_heading = None;
        for entry in self.entries.iter().take(IN_BRIEF + NAMED) {
            let line = format!("[{}] {}\n", entry.badge, text::printable(&entry.facts));
            let heading = Some((entry.tone, entry.kind));
            let part = match shown < IN_BRIEF && last_heading.is_none() && measure(&line) <= left * 2 / 3 {
                true => line,
                false if std::mem::replace(&mut last_heading, heading) == heading => format!(", {}", entry.name),
                false => format!("\n[{}] {}: {}", entry.badge, kind_name(entry.kind, self.language), entry.name),
            };
            let Some(rest) = left.checked_sub(measure(&part)) else { break };
            (body, left, shown) = (body + &part, rest, shown + 1);
        }
        let more = Some(self.entries.len() - shown).filter(|more| *more > 0).map(|more| self.more(more));
        format!("{}{}{link}", body.trim_end(), more.map(|more| format!("\n{more}")).unwrap_or_default())
    }

    /// The title and the body together.
    pub fn text(&self, room: usize, size: fn(char) -> usize) -> String {
        let title = text::clip(&self.title, room / 8);
        format!("{title}\n{}", self.body(room - title.chars().map(size).sum::<usize>() - size('\n'), size))
    }

    pub fn more(&self, count: usize) -> String {
        self.language.pick(format!("… and {count} more"), format!("…… 另有 {count} 条"))
    }
}

fn badge(tone: Tone, language: Language) -> &'static str {
    match tone {
        Tone::Critical => language.pick("CRITICAL", "严重"),
        Tone::Warning => language.pick("WARNING", "警告"),
        Tone::Retired => language.pick("RETIRED", "已退役"),
        Tone::Resolved => language.pick("RESOLVED", "已恢复"),
    }
}

/// `10 missed, 2 failing, 3 resolved`.
fn tally(entries: &[Entry], language: Language) -> String {
    let mut counts: BTreeMap<(bool, &str), usize> = BTreeMap::new();
    for entry in entries {
        let (is_over, what) = match entry.tone {
            Tone::Resolved => (true, language.pick("resolved", "已恢复")),
            Tone::Retired => (true, language.pick("retired", "已退役")),
            Tone::Critical | Tone::Warning => (false, kind_name(entry.kind, language)),
        };
        *counts.entry((is_over, what)).or_default() += 1;
    }
    let parts =
        counts.iter().map(|((_, what), count)| language.pick(format!("{count} {what}"), format!("{what} {count}")));
    parts.collect::<Vec<_>>().join(language.pick(", ", "，"))
}

impl Entry {
    /// `is_news` says that the reader has not heard of this alert before.
    pub fn new(alert: &Alert, reason: Reason, is_news: bool, language: Language, external_url: Option<&str>) -> Self {
        let (context, diagnosis) = (&alert.context, alert.diagnosis_in(language));
        // A gap is over by the time it is known, and is no recovery.
        let lasted =
            alert.resolved.filter(|_| alert.kind() != Kind::MonitorGap).map(|resolved| resolved - alert.opened);
        let tone = match (lasted, alert.severity) {
            (Some(_), _) if reason == Reason::Retired => Tone::Retired,
            (Some(_), _) => Tone::Resolved,
            (None, Severity::Critical) => Tone::Critical,
            (None, Severity::Warning) => Tone::Warning,
        };
        let time = |time: Timestamp| {
            let local = context.zone.local(time);
            format!("{} {} {}", local.date(), clock_face(local), context.zone)
        };
        let is_about_job = alert.subject.job.is_some() && alert.kind() != Kind::ClockSkew;
        let never = || language.pick("never", "从未成功").to_owned();
        let last_success = (is_about_job && lasted.is_none()).then(|| context.last_success.map_or_else(never, time));
        let is_old = lasted.is_none() && matches!(reason, Reason::Reminder | Reason::Escalated | Reason::Worsened);
        let fields = [
            ("Due", "应运行于", context.due.map(time)),
            ("Open since", "告警始于", is_old.then(|| time(alert.opened))),
            ("Last success", "上次成功", last_success),
            ("Lasted", "持续时间", lasted.map(|lasted| language.span(lasted))),
            ("Runs lost", "损失运行次数", lasted.and(alert.finding.runs_lost()).map(|count| count.to_string())),
            ("Owner", "负责人", context.owner.as_ref().map(ToString::to_string)),
            ("Runbook", "处理手册", context.runbook.as_ref().filter(|_| lasted.is_none()).map(ToString::to_string)),
        ];
        let explained = lasted.is_none() || is_news;
        // A one-line error is already in the facts of a failure.
        let adds = |error: &String| {
            explained && (alert.kind() != Kind::Failing || text::gist(error) != error.trim_end_matches('.'))
        };
        Self {
            tone,
            badge: badge(tone, language),
            kind: alert.kind(),
            name: alert.subject.name().into(),
            headline: headline_for(alert, reason, lasted.is_some(), is_news, language),
            facts: if explained {
                diagnosis.facts
            } else {
                format!("{}{}", language.pick("It was: ", "此前："), diagnosis.facts)
            },
            advice: explained.then_some(diagnosis.advice),
            fields: fields.into_iter().filter_map(|(en, zh, value)| Some((language.pick(en, zh), value?))).collect(),
            error: context.error.clone().filter(adds),
            link: external_url.map(|base| job_link(base, alert)),
        }
    }

    /// The output comes last, where it is the first thing to be cut.
    pub fn text(&self) -> String {
        let fields = self.fields.iter().map(|(label, value)| format!("{label}: {value}"));
        let error =
            self.error.iter().flat_map(|error| error.lines()).map(|line| format!("| {}", text::printable(line)));
        let lines = [text::printable(&self.facts)]
            .into_iter()
            .chain(self.advice.clone())
            .chain(fields)
            .chain(self.link.clone())
            .chain(error);
        lines.collect::<Vec<_>>().join("\n")
    }
}
