//! What people's commands, and the health of receivers, do to the engine.

use super::Engine;
use crate::model::kinds::DeliveryFailing;
use crate::model::{Context, Control, Finding, Kind, Name, Subject};

impl Engine {
    pub(super) fn control(&mut self, control: Control) {
        match control {
            Control::Pause(job) => self.set_paused(&job, true),
            Control::Resume(job) => self.set_paused(&job, false),
            Control::Define(job, settings) => _ = self.define(&job, settings),
            Control::Remove(job) => self.jobs.key(&job).into_iter().for_each(|key| self.undefine(key)),
            Control::Acknowledge(id) => self.accept_pace(id),
            Control::Silence(_) | Control::EndSilence(_) | Control::Rename { .. } => {}
        }
    }

    /// A paused job's runs are recorded, and nothing is owed or raised.
    fn set_paused(&mut self, name: &Name, paused: bool) {
        let (now, Some(key)) = (self.now(), self.jobs.key(name)) else { return };
        let Some(watched) = self.jobs.edit(key).filter(|watched| watched.state.paused != paused) else { return };
        let state = &mut watched.state;
        state.ledger.restart(now);
        state.ledger.lanes.iter_mut().for_each(|lane| lane.misses = None);
        (state.paused, state.strays, state.pool_checked) = (paused, Default::default(), now);
        let host = state.last_host.clone();
        self.alerts.dismiss_where(name, |alert| alert.subject.job.is_some());
        self.job_left_host(name, host.as_ref());
        self.refit(key);
    }

    /// Acknowledging `slowing` makes the present pace the one to compare with.
    fn accept_pace(&mut self, id: u64) {
        let alert = self.alerts.iter().find(|alert| alert.id == id && alert.kind() == Kind::Slowing);
        let key = alert.and_then(|alert| self.jobs.key(alert.subject.name()));
        if let Some(watched) = key.and_then(|key| self.jobs.edit(key)) {
            watched.state.trend.accept();
            self.alerts.dismiss_where(&watched.job.name, |alert| alert.id == id);
        }
    }

    pub(super) fn receiver_health(&mut self, receiver: Name, error: Option<String>) {
        let Some(error) = error else { return self.alerts.resolve(Kind::DeliveryFailing, &receiver, None) };
        let subject = Subject { receiver: Some(receiver), ..Subject::default() };
        self.alerts.raise(
            subject,
            Finding::DeliveryFailing(DeliveryFailing { error }),
            Context::in_zone(self.plan.zone.clone()),
        );
    }

    pub(super) fn fit_receivers(&mut self) {
        let failing = self.alerts.iter().filter_map(|alert| alert.subject.receiver.clone());
        for gone in failing.filter(|name| !self.plan.receivers.contains(name)).collect::<Vec<_>>() {
            self.alerts.dismiss_where(&gone, |alert| alert.kind() == Kind::DeliveryFailing);
        }
    }
}
