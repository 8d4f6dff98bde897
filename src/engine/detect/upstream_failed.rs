//! `upstream_failed`: a run starts although a job that it depends on has not succeeded.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, View};
use crate::engine::job::JobState;
use crate::engine::ledger::WHOLE;
use crate::engine::outages::Outages;
use crate::model::kinds::{UpstreamFailed, UpstreamState};
use crate::model::{Kind, Run, Status};
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Upstreams {}

impl Detector for Upstreams {
    fn run_began(&mut self, job: View, run: &Run, findings: &mut Findings) {
        let (Some(upstreams), false) = (&job.job.rules.depends_on, run.status.idle()) else { return };
        let failed = upstreams.iter().find_map(|name| {
            let upstream = job.fleet.jobs.named(name).filter(|upstream| upstream.retired().is_none())?;
            let (due, state) = fault(upstream, run.started, &job.fleet.outages)?;
            Some(UpstreamFailed { upstream: name.clone(), started: run.started, due, state })
        });
        match failed {
            Some(failed) => findings.raise(None, run.fire, failed),
            None => findings.resolve(Kind::UpstreamFailed, None),
        }
    }
}

/// What is wrong with the upstream job at `time`, if anything is known to be.
fn fault(upstream: &JobState, time: Timestamp, outages: &Outages) -> Option<(Option<Timestamp>, UpstreamState)> {
    let lanes = &upstream.ledger.lanes;
    let failed_through = upstream.failed_through.as_ref().map(|failed| failed.0);
    let Some(cron) = upstream.job.cron() else {
        if let Some(misses) = lanes.iter().find_map(|lane| lane.misses) {
            return Some((Some(misses.latest), UpstreamState::Missed));
        }
        let has_failed = failed_through.is_some() || upstream.totals.last_status == Some(Status::Lost);
        return has_failed.then_some((None, UpstreamState::Failed));
    };
    for fire in std::iter::successors(cron.latest_by(time), |fire| cron.latest_by(*fire - Span::MILLISECOND)) {
        let is_running = upstream.runs.open.one_for(fire).is_some();
        let has_only_started =
            upstream.totals.last_status == Some(Status::Started) && lanes[WHOLE].reached >= Some(fire);
        let is_unknowable =
            fire < upstream.owed_from() || upstream.job.is_excused(fire) || outages.hiding(upstream, fire).is_some();
        let state = if failed_through >= Some(fire) && !is_running {
            UpstreamState::Failed
        } else if has_only_started || (upstream.good_through >= Some(fire) && !is_running) || is_unknowable {
            return None;
        } else if time <= fire + upstream.grace(fire) {
            continue;
        } else if is_running || lanes.iter().any(|lane| lane.is_met(fire)) {
            UpstreamState::Running
        } else {
            UpstreamState::Missed
        };
        return Some((Some(fire), state));
    }
    None
}
