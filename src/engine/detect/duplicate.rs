//! `duplicate`: two hosts both did the work of one fire time.

use crate::engine::alerts::Alerts;
use crate::engine::ledger::{Mark, Slot};
use crate::engine::watched::Watched;
use crate::model::kinds::Duplicate;
use crate::model::{Concurrency, Finding, Kind, Name, Run, Status};
use crate::time::{Span, Timestamp};

/// A replica that finds the lock taken says so well within this.
const WORKING_AFTER: Span = Span::from_secs(10);

/// The run's slot, if it is one that another host could duplicate and another run is there.
fn shared_slot<'a>(watched: &'a Watched, run: &Run) -> Option<&'a Slot> {
    let job = &watched.job;
    let exempt = run.shard.is_some() || !job.hosts().is_empty() || job.concurrency() == Concurrency::Allow;
    watched.state.ledger.slot(run.fire.filter(|_| !exempt)?).filter(|slot| slot.marks.len() > 1)
}

pub fn deadline(watched: &Watched, run: &Run) -> Option<Timestamp> {
    let unproven = shared_slot(watched, run)?.marks.iter().any(|mark| mark.run == run.id && !mark.working);
    (unproven && !run.across_gap && !run.historical).then(|| run.timed_from + WORKING_AFTER)
}

pub fn on_deadline(watched: &mut Watched, index: usize, alerts: &mut Alerts) {
    let Run { id, fire, .. } = watched.open_runs()[index];
    let slot = fire.and_then(|fire| watched.state.ledger.slot_mut(fire));
    slot.into_iter().flat_map(|slot| &mut slot.marks).for_each(|mark| mark.working |= mark.run == id);
    on_step(watched, &watched.open_runs()[index], alerts);
}

pub fn on_step(watched: &Watched, run: &Run, alerts: &mut Alerts) {
    let Some(slot) = shared_slot(watched, run) else { return };
    let hosts = workers(watched, slot);
    if hosts.len() > 1 {
        watched.raise(
            alerts,
            None,
            Finding::Duplicate(Duplicate { fire: slot.fire, hosts }),
            watched.context(Some(slot.fire), None),
        );
    }
}

pub fn on_settled(watched: &Watched, fire: Timestamp, alerts: &mut Alerts) {
    let open = alerts.get(Kind::Duplicate, &watched.job.name, None);
    let is_later = open.is_some_and(|alert| alert.context.due < Some(fire));
    let slot = watched.state.ledger.slot(fire).filter(|slot| is_later && !slot.marks.is_empty());
    if slot.is_some_and(|slot| workers(watched, slot).len() <= 1 || watched.job.concurrency() == Concurrency::Allow) {
        alerts.resolve(Kind::Duplicate, &watched.job.name, None);
    }
}

/// The hosts that worked for this fire time, other than to take over from a failure.
fn workers(watched: &Watched, slot: &Slot) -> Vec<Name> {
    let deadline =
        slot.marks.iter().map(|mark| mark.started).min().unwrap_or(slot.fire).max(slot.fire) + watched.grace(slot.fire);
    let failed_by =
        |mark: &Mark| (mark.status == Status::Failure).then(|| mark.started + mark.duration.unwrap_or_default());
    let first_failure = slot.marks.iter().filter_map(|mark| Some((failed_by(mark)?, mark.run))).min();
    let worked = |mark: &&Mark| {
        let did_work = mark.status.worked() || mark.status == Status::Started || (mark.working && !mark.status.idle());
        let took_over = first_failure.is_some_and(|(failed, run)| run != mark.run && failed <= mark.started);
        did_work && !took_over && !mark.manual && mark.attempt <= 1 && mark.shard.is_none() && mark.started <= deadline
    };
    let mut hosts: Vec<Name> = slot.marks.iter().filter(worked).filter_map(|mark| mark.host.clone()).collect();
    hosts.sort_unstable();
    hosts.dedup();
    hosts
}
