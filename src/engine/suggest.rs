//! Suggests a schedule for a job that has none, when its starts are plainly regular. It raises nothing.

use chrono::{Datelike, NaiveDateTime, Timelike};

use super::job::JobState;
use super::usual::median;
use crate::schedule::{Cron, Dialect, Schedule};
use crate::time::{Span, Timestamp};

const LEAST: usize = 5;

impl JobState {
    pub fn suggested_schedule(&self) -> Option<Schedule> {
        let mut starts: Vec<Timestamp> = self.usual.starts.iter().copied().collect();
        starts.sort_unstable();
        // Replicas and shards start together.
        starts.dedup_by(|later, earlier| *later - *earlier < Span::from_millis(500));
        if self.job.schedule.is_some() || self.is_suspended() || starts.len() < LEAST {
            return None;
        }
        let gaps: Vec<Span> = starts.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let gap = median(&mut gaps.clone())?;
        let slack = (gap / 10).min(Span::from_mins(5));
        let earliest = starts.iter().map(|start| self.job.zone.local(*start + Span::from_secs(2)));
        let fitting = earliest.flat_map(|local| expressions(local, gap)).filter_map(|expression| {
            let cron = Cron::parse(&expression, Some(Dialect::Unix), self.job.zone.clone()).ok()?;
            explains(&cron, &starts, slack).then_some(Schedule::Cron(cron))
        });
        { fitting }.next().or_else(|| {
            let unit = if gap >= Span::from_mins(10) { Span::MINUTE } else { Span::SECOND };
            let period = unit * ((gap + unit / 2).millis() / unit.millis());
            gaps.iter().all(|each| (*each - period).abs() <= slack).then_some(Schedule::Every(period))
        })
    }
}

/// The usual expressions that fire at `local` and about every `gap`.
fn expressions(local: NaiveDateTime, gap: Span) -> Vec<String> {
    let (minute, hour) = (local.minute(), local.hour());
    let minutes = (gap + Span::from_secs(30)).secs() / 60;
    let hours = (minutes + 30) / 60;
    match minutes {
        0 => vec![],
        1 => vec!["* * * * *".into()],
        2..=30 if 60 % minutes == 0 => vec![format!("*/{minutes} * * * *")],
        _ if hours == 1 => vec![format!("{minute} * * * *")],
        _ if (2..=12).contains(&hours) && 24 % hours == 0 => vec![format!("{minute} */{hours} * * *")],
        _ => [
            "* * *".into(),
            "* * MON-FRI".into(),
            format!("* * {}", local.weekday()).to_uppercase(),
            format!("{} * *", local.day()),
        ]
        .map(|days: String| format!("{minute} {hour} {days}"))
        .into(),
    }
}

/// Whether each fire time in turn had one of the starts, and none was left over.
fn explains(cron: &Cron, starts: &[Timestamp], slack: Span) -> bool {
    let early = Span::from_secs(2);
    let first = starts.first().and_then(|start| cron.latest_by(*start + early));
    let mut fires = std::iter::successors(first, |fire| cron.next_after(*fire));
    starts.iter().all(|start| fires.next().is_some_and(|fire| (fire - early..=fire + slack).contains(start)))
}
