//! `/hosts` and `/sources`.

use askama::Template;
use axum::extract::State;

use super::context::{Page, PageContext};
use super::format::millis;
use crate::monitor::Monitor;
use crate::service::Caller;
use crate::service::hosts::{self, Hosts};
use crate::service::instances::{self, InstancesQuery};
use crate::service::status::{self, Sources};
use crate::views::{InstanceState, InstanceView, segment};

const SHOWN: usize = 300;

#[derive(Template)]
#[template(path = "web/hosts.html")]
struct HostsPage<'a> {
    context: &'a PageContext,
    all: Hosts,
    instances: Vec<InstanceView>,
}

#[derive(Template)]
#[template(path = "web/sources.html")]
struct SourcesPage<'a> {
    context: &'a PageContext,
    all: Sources,
}

pub async fn hosts(monitor: State<Monitor>, caller: Caller, context: PageContext) -> Page {
    let instances = instances::list(&monitor, &caller, &InstancesQuery::default())?.instances;
    context.show(HostsPage { instances, context: &context, all: hosts::list(&monitor, &caller)? })
}

pub async fn sources(monitor: State<Monitor>, caller: Caller, context: PageContext) -> Page {
    context.show(SourcesPage { context: &context, all: status::sources(&monitor, &caller).await? })
}
