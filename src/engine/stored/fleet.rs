//! All but the jobs, as it is stored.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::convert::{Convert, stored};
use crate::engine::instances::Liveness;
use crate::engine::{alerts, hosts, instances, outages, pools};
use crate::model::{self, Finding, JobId, Name};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

/// What belongs to no job, host, pool or instance.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Whole {
    pub now: Timestamp,
    pub last_job: JobId,
    pub last_run: u64,
    pub last_alert: u64,
    pub outages: Vec<Outage>,
    pub vanished: BTreeMap<Name, Timestamp>,
}

/// An open or dormant alert.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub id: u64,
    pub job_id: Option<JobId>,
    pub subject: Subject,
    pub finding: Finding,
    pub opened: Timestamp,
    pub dormant: bool,
    pub zone: Zone,
    pub due: Option<Timestamp>,
    pub last_success: Option<Timestamp>,
    pub error: Option<String>,
    pub owner: Option<Name>,
    pub runbook: Option<Box<str>>,
    pub labels: BTreeMap<Name, Name>,
}

impl Problem {
    pub fn of(alert: &model::Alert, dormant: bool) -> Self {
        let model::Context { zone, due, last_success, error, owner, runbook, labels } = alert.context.clone();
        let model::Alert { id, job_id, opened, .. } = *alert;
        let (subject, finding) = (alert.subject.convert(), alert.finding.clone());
        Self { id, job_id, subject, finding, opened, dormant, zone, due, last_success, error, owner, runbook, labels }
    }

    pub(in crate::engine) fn restore(self) -> alerts::Problem {
        let Self {
            id,
            job_id,
            subject,
            finding,
            opened,
            dormant,
            zone,
            due,
            last_success,
            error,
            owner,
            runbook,
            labels,
        } = self;
        let context = model::Context { zone, due, last_success, error, owner, runbook, labels };
        alerts::Problem {
            alert: model::Alert { job_id, ..model::Alert::new(id, subject.convert(), finding, opened, context) }.into(),
            dormant,
        }
    }
}

stored! {
    Subject of model::Subject {
        job: Option<Name>,
        host: Option<Name>,
        pool: Option<Name>,
        source: Option<Name>,
        receiver: Option<Name>,
    }
    Outage of outages::Outage {
        source: Option<Name>,
        from: Timestamp,
        until: Timestamp,
        announced: bool,
    }
    Sender of model::Sender {
        token: Option<u16>,
        is_limited: bool,
        is_guest: bool,
    }
    Host of hosts::Host {
        owner: Option<Name>,
        since: Timestamp,
        heard: Timestamp,
        clock: Clock,
        missing: BTreeSet<Name>,
    }
    Clock of hosts::Clock {
        offset: Option<Span>,
        behind: Option<(Span, Span, u8)>,
    }
    Pool of pools::Pool {
        name: Name,
        host: Option<Name>,
        size: Option<u32>,
        sample: Option<Sample>,
        since: Timestamp,
        heard: Timestamp,
        pressed_since: Option<Timestamp>,
        held: Vec<(u64, Holder)>,
        full_since: Option<Timestamp>,
        last_spell: Option<Spell>,
        instance: u64,
    }
    Sample of pools::Sample {
        at: Timestamp,
        active: u32,
        queued: Option<u32>,
        rejected: Option<u64>,
    }
    Spell of pools::Spell {
        from: Timestamp,
        until: Timestamp,
        holders: Vec<Holder>,
    }
    Holder of model::Holder {
        job: Name,
        since: Timestamp,
    }
    Instance of instances::Instance {
        application: Name,
        id: Name,
        host: Option<Name>,
        started: Timestamp,
        heard: Timestamp,
        heartbeat: Option<Span>,
        source: Option<Name>,
        liveness: u8,
        jobs: BTreeMap<Name, Option<Timestamp>>,
        halted: BTreeMap<Name, String>,
        inventory_print: u64,
        sender: Sender,
    }
}

const LIVENESS: [Liveness; 3] = [Liveness::Live, Liveness::Silent, Liveness::Stopped];

impl Convert<u8> for Liveness {
    fn convert(&self) -> u8 {
        LIVENESS.iter().position(|each| each == self).unwrap_or(0) as u8
    }
}

impl Convert<Liveness> for u8 {
    fn convert(&self) -> Liveness {
        LIVENESS.get(usize::from(*self)).copied().unwrap_or_default()
    }
}
