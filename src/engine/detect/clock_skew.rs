//! `clock_skew`: a sender's clock is off. Late delivery looks the same at first, so each reading is weighed.

use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::engine::jobs::JobKey;
use crate::model::kinds::ClockSkew;
use crate::model::{Context, Finding, Kind, Name, SkewProof, Subject};
use crate::time::Span;

const AGREEING_READINGS: u8 = 3;

/// A sender's time less ours.
#[derive(Clone, Copy)]
pub enum Reading {
    /// Its clock as it sent.
    Stated(Span),
    /// The time of an event that was sent alone.
    Prompt(Span),
    /// The time of an event in a batch or a log, which may have waited.
    Delayed { offset: Span, is_newest: bool },
    /// A run's end less its start.
    Backwards(Span),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Clock {
    pub offset: Option<Span>,
    /// The lowest and highest of the latest readings that were behind and agreed, and how many they are.
    behind: Option<(Span, Span, u8)>,
}

enum Verdict {
    Right,
    Skewed(Span, SkewProof),
    Unknown,
}

impl Clock {
    fn weigh(&mut self, reading: Reading, threshold: Span) -> Verdict {
        let (offset, proof) = match reading {
            Reading::Backwards(elapsed) => return Verdict::Skewed(elapsed, SkewProof::EndedBeforeStart),
            Reading::Stated(offset) => (offset, SkewProof::SentAt),
            Reading::Prompt(offset) | Reading::Delayed { offset, .. } if offset > threshold => {
                (offset, SkewProof::FromTheFuture)
            }
            Reading::Prompt(offset) => (offset, SkewProof::SteadilyBehind),
            Reading::Delayed { offset, is_newest: true } if offset.abs() <= threshold => {
                (offset, SkewProof::SteadilyBehind)
            }
            Reading::Delayed { .. } => return Verdict::Unknown,
        };
        let skewed = offset.abs() > threshold;
        let earlier = self.behind.take();
        if skewed && proof == SkewProof::SteadilyBehind {
            let joined = earlier.map(|(low, high, count)| (low.min(offset), high.max(offset), count.saturating_add(1)));
            let agreeing = joined.filter(|(low, high, _)| *high - *low <= threshold).unwrap_or((offset, offset, 1));
            self.behind = Some(agreeing);
            if agreeing.2 < AGREEING_READINGS {
                return Verdict::Unknown;
            }
        }
        self.offset = Some(offset);
        if skewed { Verdict::Skewed(offset, proof) } else { Verdict::Right }
    }
}

impl Engine {
    /// A sender that names no host is known by its job.
    pub(in crate::engine) fn read_clock(&mut self, host: Option<&Name>, job: Option<JobKey>, reading: Reading) {
        let threshold = self.plan.clock_skew;
        if matches!(reading, Reading::Stated(offset) | Reading::Prompt(offset) if offset < Span::ZERO - threshold && self.meta.gaps.explain(offset.abs(), self.now()))
        {
            return;
        }
        let (name, verdict) = match (host, job.and_then(|key| self.jobs.touch(key))) {
            (Some(name), _) => (name, self.hosts.edit(name).map(|host| host.clock.weigh(reading, threshold))),
            (None, Some(watched)) => {
                (&watched.job.name, Some(watched.state.clock.get_or_insert_default().weigh(reading, threshold)))
            }
            (None, None) => return,
        };
        match verdict {
            Some(Verdict::Right) => self.alerts.resolve(Kind::ClockSkew, name, host),
            Some(Verdict::Skewed(offset, proof)) => {
                let open = self.alerts.get(Kind::ClockSkew, name, host).map(|alert| &alert.finding);
                if matches!(open, Some(Finding::ClockSkew(ClockSkew { offset: told, .. })) if (*told - offset).abs() <= threshold)
                {
                    return;
                }
                let subject =
                    host.map_or_else(|| Subject { job: Some(name.clone()), ..Subject::default() }, Subject::host);
                self.alerts.raise(
                    subject,
                    Finding::ClockSkew(ClockSkew { offset, proof }),
                    Context::in_zone(self.plan.zone.clone()),
                );
            }
            Some(Verdict::Unknown) | None => {}
        }
    }
}
