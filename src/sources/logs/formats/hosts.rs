//! One machine has several spellings: syslog gives its short name, the journal its full one, and either any case.

use crate::model::{Name, Plan, text};

/// How well two spellings agree, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The line or the job names no host.
    Unknown,
    /// `web1` and `web1.example.com`.
    Shortened,
    Exact,
}

/// None for two machines.
pub fn fit(one: &str, other: &str) -> Option<Fit> {
    let (one, other) = (one.trim_end_matches('.'), other.trim_end_matches('.'));
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    let (head, domain) = long.split_at_checked(short.len())?;
    if !head.eq_ignore_ascii_case(short) {
        None
    } else if domain.is_empty() {
        Some(Fit::Exact)
    } else if domain.starts_with('.') && domain.contains(|c: char| c.is_alphabetic()) {
        Some(Fit::Shortened)
    } else {
        None
    }
}

pub fn same(one: &Option<Name>, other: &Option<Name>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => fit(one, other).is_some(),
        _ => one == other,
    }
}

/// A line's host, or the log's own if that is the same one with more of its domain.
pub fn fuller<'a>(named: &'a Name, own: Option<&'a Name>) -> &'a Name {
    match own {
        Some(own) if own.len() > named.len() && fit(named, own).is_some() => own,
        _ => named,
    }
}

/// How well a job with these `hosts` fits a line's host. None if the line is from elsewhere.
pub fn best_fit(listed: &[Name], host: Option<&str>) -> Option<Fit> {
    match host {
        Some(host) if !listed.is_empty() => listed.iter().filter_map(|listed| fit(listed, host)).max(),
        _ => Some(Fit::Unknown),
    }
}

/// The one listed host that `host` is a spelling of.
pub fn as_listed<'a>(listed: &'a [Name], host: &str) -> Option<&'a Name> {
    let best = best_fit(listed, Some(host))?;
    let mut fitting = listed.iter().filter(|listed| fit(listed, host) == Some(best));
    match (fitting.next(), fitting.next()) {
        (Some(only), None) => Some(only),
        _ => None,
    }
}

/// A job's `hosts`, without the cost of merging all its settings.
pub fn listed_for<'a>(plan: &'a Plan, job: &str) -> &'a [Name] {
    if plan.listed_hosts.is_empty() {
        return &[];
    }
    let own = plan.jobs.get(job).map(|entry| &*entry.rest);
    let patterns = plan.patterns.iter().filter(|entry| entry.name.as_ref().is_some_and(|it| text::fits(it, job)));
    let mut layers = own.into_iter().chain(patterns).chain([&plan.defaults]);
    layers.find_map(|settings| settings.hosts.as_deref()).unwrap_or_default()
}
