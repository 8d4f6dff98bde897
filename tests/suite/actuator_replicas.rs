//! Which polled sources are one application, on a virtual clock.

use std::collections::BTreeMap;

use serde_json::json;
use tickwatch::model::{Action, Event, Inventory};
use tickwatch::sources::actuator::{Responses, read};
use tickwatch::time::{Span, Timestamp};

use crate::sim::{Sim, time};

const CONFIG: &str = "sources:
  - {name: one, actuator: {url: 'http://127.0.0.1:1/actuator'}}
  - {name: two, actuator: {url: 'http://127.0.0.1:2/actuator'}}
  - {name: named, actuator: {url: 'http://127.0.0.1:3/actuator', application: crm}}";
const SHOP: &str = r#"process_start_time_seconds{application="shop",} 100"#;
const CRM: &str = r#"process_start_time_seconds{application="crm",} 100"#;

fn main_class(class: &str) -> String {
    format!(r#"application_started_time_seconds{{main_application_class="{class}"}} 2.5"#)
}

struct Sources {
    sim: Sim,
    now: Timestamp,
    watched_since: Timestamp,
    positions: BTreeMap<usize, String>,
}

impl Sources {
    fn new() -> Self {
        let now = time("2027-03-01T10:00:00Z");
        Self { sim: Sim::new(CONFIG, now), now, watched_since: now, positions: BTreeMap::new() }
    }

    /// The source has one task, which has just run. None stands for a `/prometheus` that fails.
    fn poll(&mut self, index: usize, metrics: Option<&str>) -> Vec<Action> {
        self.now = self.now + Span::from_secs(5);
        let last = json!({"time": self.now - Span::SECOND, "status": "SUCCESS"});
        let look = Responses {
            watched_since: self.watched_since,
            asked: self.now,
            answered: self.now,
            date: None,
            tasks: json!({"custom": [{"runnable": {"target": "lib.Cache.evict"}, "lastExecution": last}]}).to_string(),
            metrics: metrics.map(Into::into).ok_or("/prometheus answered 500".into()),
        };
        let source = self.sim.config.sources[index].clone();
        let position = self.positions.get(&index).map(String::as_str);
        let poll = read(&source.name, source.interval, source.actuator.as_ref().unwrap(), &look, position).unwrap();
        self.positions.insert(index, poll.position.unwrap());
        poll.actions.iter().for_each(|action| self.sim.act(self.now, action.clone()));
        poll.actions
    }

    /// Each job with its application, once an alert would have had time to open.
    fn jobs(&mut self) -> Vec<String> {
        self.sim.advance(self.now + Span::HOUR);
        assert_eq!(self.sim.story(), [""; 0]);
        let jobs = self.sim.engine.jobs().map(|it| format!("{} of {}", it.job.name, it.application().unwrap()));
        let mut jobs: Vec<String> = jobs.collect();
        jobs.sort();
        jobs
    }
}

fn inventory(actions: &[Action]) -> Option<&Inventory> {
    actions.iter().find_map(|action| if let Action::Inventory(inventory) = action { Some(&**inventory) } else { None })
}

#[test]
fn replicas_share_their_jobs_and_two_applications_do_not() {
    let (shop, crm) = (main_class("shop.Shop"), main_class("crm.Crm"));
    for (first, second, wanted) in [
        ("", "", vec!["lib.Cache.evict of actuator"]),
        (SHOP, SHOP, vec!["lib.Cache.evict of shop"]),
        (&shop, &shop, vec!["lib.Cache.evict of shop.Shop"]),
        (SHOP, CRM, vec!["crm/lib.Cache.evict of crm", "lib.Cache.evict of shop"]),
        (&shop, &crm, vec!["crm.Crm/lib.Cache.evict of crm.Crm", "lib.Cache.evict of shop.Shop"]),
    ] {
        let mut sources = Sources::new();
        sources.poll(0, Some(first));
        sources.poll(1, Some(second));
        assert_eq!(sources.jobs(), wanted);
    }
    let mut sources = Sources::new();
    assert_eq!(inventory(&sources.poll(2, Some(SHOP))).unwrap().application, "crm");
}

#[test]
fn replicas_go_on_sharing_when_their_name_is_found_late_or_changes() {
    let class = main_class("shop.Shop");
    for polls in [
        vec![(0, None), (0, Some(SHOP))],
        vec![(0, None), (1, Some(SHOP)), (0, Some(SHOP))],
        vec![(0, None), (1, None), (0, Some(SHOP)), (1, None), (1, Some(SHOP))],
        vec![(0, Some(SHOP)), (1, None), (1, Some(SHOP))],
        vec![(0, Some(&*class)), (1, Some(&*class)), (0, Some(SHOP)), (1, Some(SHOP))],
    ] {
        let mut sources = Sources::new();
        polls.iter().for_each(|(index, metrics)| drop(sources.poll(*index, *metrics)));
        assert_eq!(sources.jobs(), ["lib.Cache.evict of shop"], "{polls:?}");
        assert_eq!(sources.sim.engine.job_count(), 1, "{polls:?}");
    }
}

#[test]
fn an_inventory_is_sent_at_a_restart_of_either_side_and_not_when_metrics_fail() {
    let mut sources = Sources::new();
    let first = inventory(&sources.poll(0, Some(SHOP))).unwrap().clone();
    for metrics in [Some(SHOP), None, Some(SHOP)] {
        assert_eq!(inventory(&sources.poll(0, metrics)), None);
    }
    sources.watched_since = sources.now;
    assert_eq!(inventory(&sources.poll(0, Some(SHOP))), Some(&first));

    let actions = sources.poll(0, Some(&SHOP.replace("100", "200")));
    let instance = &inventory(&actions).unwrap().instance;
    assert_ne!(*instance, first.instance);
    let Action::Events { events, .. } = &actions[1] else { panic!("{actions:?}") };
    let Event::Job(event) = &events[0] else { panic!("{events:?}") };
    assert_eq!(event.reporter.as_ref().unwrap().instance.as_ref(), Some(instance));
}
