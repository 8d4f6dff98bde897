//! All that the engine knows of the world. Detectors read it, and only the engine changes it.

use std::sync::Arc;

use super::hosts::Hosts;
use super::instances::Instances;
use super::jobs::Jobs;
use super::outages::Outages;
use super::pools::Pools;
use crate::model::{Context, Plan};

pub struct Fleet {
    pub plan: Arc<Plan>,
    pub jobs: Jobs,
    pub hosts: Hosts,
    pub pools: Pools,
    pub instances: Instances,
    pub outages: Outages,
}

impl Fleet {
    pub fn new(plan: Arc<Plan>) -> Self {
        let (jobs, hosts, pools, instances, outages) = Default::default();
        Self { plan, jobs, hosts, pools, instances, outages }
    }

    /// For an alert that is about no job.
    pub fn context(&self) -> Context {
        Context::in_zone(self.plan.zone.clone())
    }
}
