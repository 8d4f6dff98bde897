//! `/hosts` and `/sources`.

use askama::Template;
use axum::Extension;
use axum::extract::State;

use super::visit::{Page, Visit};
use super::words::millis;
use crate::api::fleet::{self, Hosts, Sources};
use crate::monitor::Monitor;
use crate::views::segment;

const SHOWN: usize = 300;

#[derive(Template)]
#[template(path = "web/hosts.html")]
struct HostsPage<'a> {
    visit: &'a Visit,
    all: Hosts,
}

#[derive(Template)]
#[template(path = "web/sources.html")]
struct SourcesPage<'a> {
    visit: &'a Visit,
    all: Sources,
}

pub async fn hosts(monitor: State<Monitor>, Extension(visit): Extension<Visit>) -> Page {
    visit.show(HostsPage { visit: &visit, all: fleet::hosts(monitor).await.0 })
}

pub async fn sources(monitor: State<Monitor>, Extension(visit): Extension<Visit>) -> Page {
    visit.show(SourcesPage { visit: &visit, all: fleet::sources(monitor).await?.0 })
}
