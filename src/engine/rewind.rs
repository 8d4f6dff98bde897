//! Our own clock has gone back. Whatever was dated by it must not lie in the future, or nothing would be judged until then.

use super::Engine;
use crate::time::{Span, Timestamp};

/// As cron does, a job at a fixed time is not expected twice after a step of less than this.
const NOT_REPEATED_WITHIN: Span = Span::from_mins(180);

impl Engine {
    pub fn rewind(&mut self, now: Timestamp) {
        let step = self.now() - now;
        self.alerts.now = now;
        self.meta.gaps.rewind(now);
        self.arm_gap_notice();
        for key in self.jobs.keys() {
            let Some(watched) = self.jobs.edit(key) else { continue };
            let (job, state) = (&watched.job, &mut watched.state);
            let has_run = state.ledger.lanes.iter().any(|lane| lane.reached > Some(now));
            if !(has_run && step < NOT_REPEATED_WITHIN && job.cron().is_some() && job.usual_gap(now) > Some(Span::HOUR))
            {
                state.ledger.restart(now);
                state
                    .ledger
                    .lanes
                    .iter_mut()
                    .flat_map(|lane| &mut lane.misses)
                    .for_each(|misses| misses.latest = misses.latest.min(now));
                state.ledger.fit(job, now);
                state.good_through = state.good_through.min(Some(now));
            }
            for run in &mut state.runs.open {
                (run.timed_from, run.across_gap) = (run.timed_from - step, true);
                run.started = if run.start_stated { run.started } else { run.started - step };
            }
            state.runs.past.clear();
            state.history.rewind(now, job.zone.day(now));
            state.failures.rewind(now);
            state.registered.iter_mut().for_each(|(said, _)| *said = now.min(*said));
            (state.pool_checked, state.strays, state.unobserved_until) = (now, Default::default(), None);
            self.arm_job(key);
        }
        for name in self.hosts.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.hosts.edit(&name).into_iter().for_each(|host| host.heard = host.heard.min(now));
        }
        for key in self.pools.iter().map(|site| site.key()).collect::<Vec<_>>() {
            let Some(site) = self.pools.edit(&key) else { continue };
            (site.heard, site.sample, site.pressed_since) = (site.heard.min(now), None, None);
        }
    }
}
