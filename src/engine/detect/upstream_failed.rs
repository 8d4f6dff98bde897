//! `upstream_failed`: a run starts although a job that it depends on has not succeeded.

use crate::engine::Engine;
use crate::engine::blind::Gaps;
use crate::engine::jobs::JobKey;
use crate::engine::watched::Watched;
use crate::model::kinds::UpstreamFailed;
use crate::model::{Finding, Kind, Run, Status, UpstreamState};
use crate::time::{Span, Timestamp};

impl Engine {
    pub(in crate::engine) fn check_upstream(&mut self, key: JobKey, run: &Run) {
        let Some(watched) = self.jobs.get(key) else { return };
        let Some(upstreams) = watched.job.rules.depends_on.as_ref().filter(|_| !run.status.idle()) else { return };
        let finding = upstreams.iter().find_map(|name| {
            let (due, state) = fault(self.job(name)?, run.started, &self.meta.gaps)?;
            Some(Finding::UpstreamFailed(UpstreamFailed { upstream: name.clone(), started: run.started, due, state }))
        });
        match finding {
            Some(finding) => watched.raise(&mut self.alerts, None, finding, watched.context(run.fire, None)),
            None => self.alerts.resolve(Kind::UpstreamFailed, &watched.job.name, None),
        }
    }
}

/// What is wrong with the upstream job at `time`, if anything is known to be.
fn fault(upstream: &Watched, time: Timestamp, gaps: &Gaps) -> Option<(Option<Timestamp>, UpstreamState)> {
    let state = &upstream.state;
    let Some(cron) = upstream.job.cron() else {
        let missed = state.ledger.lanes.iter().find_map(|lane| lane.misses);
        let failed = state.failures.longest() > 0 || state.history.last_status == Some(Status::Lost);
        return missed
            .map(|misses| (Some(misses.latest), UpstreamState::Missed))
            .or(failed.then_some((None, UpstreamState::Failed)));
    };
    for fire in std::iter::successors(cron.latest_by(time), |fire| cron.latest_by(*fire - Span::MILLISECOND)) {
        let running = upstream.open_runs().iter().any(|run| run.fire == Some(fire));
        let only_starts = state.history.last_status == Some(Status::Started)
            && state.ledger.lanes.iter().any(|lane| lane.reached >= Some(fire));
        let unknowable =
            fire < upstream.owed_from() || upstream.job.is_excused(fire) || gaps.hiding(upstream, fire).is_some();
        let found = if state.failures.failed_since(fire) && !running {
            UpstreamState::Failed
        } else if only_starts || (state.good_through >= Some(fire) && !running) || unknowable {
            return None;
        } else if time <= fire + upstream.grace(fire) {
            continue;
        } else if running || state.ledger.slot(fire).is_some_and(|slot| !slot.marks.is_empty()) {
            UpstreamState::Running
        } else {
            UpstreamState::Missed
        };
        return Some((Some(fire), found));
    }
    None
}
