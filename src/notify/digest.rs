//! A daily or weekly mail of how the jobs did.

use std::time::Duration;

use askama::Template;
use tokio_util::sync::CancellationToken;

use super::channels::{Failure, email};
use super::courier::long_backoff;
use super::detail::Detail;
use super::message::{self, Entry};
use crate::config::channels::Channel;
use crate::config::receivers::Receiver;
use crate::model::diagnosis::Language;
use crate::model::{Name, Reason};
use crate::monitor::Monitor;
use crate::schedule::Cron;
use crate::store::Tally;
use crate::time::{Span, Timestamp};
use crate::{clock, store};

const LISTED: usize = 50;

#[derive(Template)]
#[template(path = "mail/digest.html")]
struct Digest {
    title: String,
    language: Language,
    open: Vec<Entry>,
    open_count: usize,
    /// The worst first, each with its successes, failures and misses.
    troubled: Vec<(Name, [u64; 3])>,
    totals: [u64; 3],
    jobs: usize,
}

impl Digest {
    /// Covers the whole days, in each job's zone, from the digest before until this one.
    async fn gather(
        monitor: &Monitor,
        receiver: &Receiver,
        cron: &Cron,
        due: Timestamp,
        detail: Detail,
    ) -> store::Result<Self> {
        let day = |time: Timestamp| cron.zone().day(time);
        let last = day(due) - 1;
        let first = cron.latest_by(due - Span::MILLISECOND).map_or(last, day).clamp(last - 30, last);
        let figures = monitor.store.figures_of_days_by_job(first..=last).await?;
        let (live, config, language) = (monitor.live(), monitor.config(), receiver.language);
        let mut jobs: Vec<(Name, [u64; 3])> = Vec::new();
        for watched in live.engine.jobs().chain(live.engine.retired_jobs()) {
            let own: Tally = watched.ids().filter_map(|id| figures.get(&id).copied()).sum();
            jobs.push((watched.job.name.clone(), [own.succeeded, own.failed, own.missed].map(i64::unsigned_abs)));
        }
        let totals = [0, 1, 2].map(|index| jobs.iter().map(|(_, counts)| counts[index]).sum());
        jobs.retain(|(_, [_, failed, missed])| failed + missed > 0);
        jobs.sort_by_key(|(name, [_, failed, missed])| (std::cmp::Reverse(failed + missed), name.clone()));
        jobs.truncate(LISTED);
        let mut open: Vec<_> = live.engine.open_alerts().collect();
        open.sort_by_key(|alert| (std::cmp::Reverse(alert.severity), alert.id));
        let external_url = if detail == Detail::Bare { None } else { config.external_url.as_deref() };
        let entries = open.iter().take(LISTED).map(|&alert| {
            let mut alert = alert.clone();
            detail.apply(&mut alert, receiver);
            Entry::new(&alert, Reason::Opened, true, language, external_url)
        });
        let date = |day: i64| Timestamp::from_millis(day * Span::DAY.millis()).utc().date_naive();
        let days = if first == last { date(last).to_string() } else { format!("{} – {}", date(first), date(last)) };
        let ([_, failed, missed], count) = (totals, open.len());
        let title = language.pick(
            format!("tickwatch digest for {days}: {failed} failed, {missed} missed, {count} open"),
            format!("tickwatch 摘要 {days}：失败 {failed}，漏跑 {missed}，未恢复 {count}"),
        );
        Ok(Self {
            title: message::title(receiver, &title),
            language,
            open: entries.collect(),
            open_count: count,
            troubled: jobs,
            totals,
            jobs: live.engine.job_count(),
        })
    }

    fn columns(&self) -> [&'static str; 3] {
        self.language.pick(["succeeded", "failed", "missed"], ["成功", "失败", "漏跑"])
    }

    fn text(&self) -> String {
        let counts =
            |counts: [u64; 3]| [0, 1, 2].map(|index| format!("{} {}", counts[index], self.columns()[index])).join(", ");
        let all = format!("{} ({}): {}\n", self.language.pick("All jobs", "全部任务"), self.jobs, counts(self.totals));
        let troubled = self.troubled.iter().map(|(job, own)| format!("{job}: {}\n", counts(*own)));
        let open = self.open.iter().map(|entry| format!("\n[{}] {}", entry.badge, entry.facts));
        [format!("{}\n\n", self.title), all].into_iter().chain(troubled).chain(open).collect()
    }
}

/// Sends the latest digest that is due, unless it has been sent.
async fn send_due(monitor: &Monitor, receiver: &Receiver, cron: &Cron) -> anyhow::Result<()> {
    let (mark, now) = (format!("digest/{}", receiver.name), clock::now());
    let Some(sent) = monitor.store.mark(&mark).await? else { return Ok(monitor.store.set_mark(&mark, now).await?) };
    if let (Some(due), Some(Channel::Email(settings))) =
        (cron.latest_by(now).filter(|due| *due > sent), receiver.channel())
    {
        let mut detail = Detail::Full;
        loop {
            let digest = Digest::gather(monitor, receiver, cron, due, detail).await?;
            let sending = email::deliver(settings, &digest.title, digest.text(), digest.render()?);
            match (Failure::within(receiver.timeout, sending).await, detail.less()) {
                (Err(Failure::Refused(_)), Some(less)) => detail = less,
                (Err(Failure::Partial { cause, .. }), _) => {
                    break tracing::warn!("the digest for {}: {cause}", receiver.name);
                }
                (outcome, _) => break outcome?,
            }
        }
        monitor.store.set_mark(&mark, due).await?;
    }
    Ok(())
}

pub async fn run(monitor: Monitor, receiver: Receiver, cron: Cron, stop: CancellationToken) {
    let mut failures = 0;
    loop {
        let began = clock::now();
        let outcome = send_due(&monitor, &receiver, &cron).await;
        failures = if outcome.is_ok() { 0 } else { failures + 1 };
        let pause = match outcome {
            // Not all the way at once, since a sleeping machine's timers stand still.
            Ok(()) => cron
                .next_after(began)
                .map_or(Duration::MAX, |next| (next - clock::now()).min(Span::MINUTE * 10).to_std()),
            Err(error) => {
                tracing::warn!("cannot send the digest to {}: {error}", receiver.name);
                long_backoff(failures)
            }
        };
        if stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
            return;
        }
    }
}
