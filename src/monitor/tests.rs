//! A real monitor for this crate's own tests, in which a turn can be made to panic.

use std::time::Duration;

use super::Monitor;
use crate::config::Config;
use crate::model::{Kind, Status};
use crate::store::Store;
use crate::turn::tests::ended;

pub async fn start() -> (Monitor, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&format!("sqlite://{}/test.db", folder.path().display()).as_str().into()).await.unwrap();
    let (monitor, loading) = Monitor::start(Config::load(None).unwrap().into(), store);
    loading.await.unwrap();
    (monitor, folder)
}

pub async fn until_alert(monitor: &Monitor, name: &str, is_open: bool) {
    let waiting = async {
        while monitor.live().engine.alert(Kind::MonitorFault, name, None).is_some() != is_open {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), waiting).await.unwrap();
}

pub fn skip_time(monitor: &Monitor, seconds: u64) {
    monitor.health.judge(|progress| progress.tick(Duration::from_secs(seconds), monitor.store.steps()));
}

#[tokio::test]
async fn a_panic_is_survived_by_the_leader_and_by_the_rest_of_its_row() {
    let (monitor, _folder) = start().await;
    monitor.submit([ended(Status::Success, &["a"])]).await.unwrap();
    monitor.submit([ended(Status::Success, &["a", "panics-at-once", "b"])]).await.unwrap();
    until_alert(&monitor, "tickwatch", true).await;
    assert!(monitor.is_leader() && monitor.store.inbox().await.unwrap().is_empty());
    assert_eq!((monitor.job_count(), monitor.store.count_set_aside()), (2, 1));
    assert_eq!(monitor.live().engine.last_run_id(), 3);
}
