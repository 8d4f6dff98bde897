//! From a deadline to the last webhook, when a thousand jobs are missed at once.

use std::sync::Arc;

use parking_lot::Mutex;
use tickwatch::clock;
use tickwatch::time::{Span, Timestamp};

use crate::fleet::Fleet;
use crate::support::{Hook, Reply, Sidecar};

const MISSES: usize = 1000;

pub fn misses() {
    for loaded in [false, true] {
        let arrivals = Arc::new(Mutex::new((0, Timestamp::MIN)));
        let noted = arrivals.clone();
        let hook = Hook::answering(move |request| {
            let (count, mut noted) = (request.body.matches(r#""job":"absent-"#).count(), noted.lock());
            *noted = (noted.0 + count, if count > 0 { clock::now() } else { noted.1 });
            Reply::new(200, "")
        });
        let fire = Timestamp::from_secs(clock::now().secs() + 5);
        let cron = fire.utc().format("%-S %-M %-H * * *");
        let jobs =
            (0..MISSES).map(|job| format!("  - {{name: absent-{job}, cron: '{cron}', timezone: UTC, grace: 1s}}\n"));
        let receivers = format!("receivers: [{{name: hook, group_wait: 0s, webhook: {{url: '{}'}}}}]", hook.url);
        let fleet = Fleet::of(10_000);
        let sidecar = Sidecar::start(&fleet.config(&(jobs.collect::<String>() + &receivers)));
        let load = loaded.then(|| format!("under {:.0} events a second", fleet.singles(&sidecar, 8).per_second));
        crate::support::until("every miss", || arrivals.lock().0 == MISSES);
        let took = arrivals.lock().1 - (fire + Span::SECOND);
        println!("{MISSES} misses, {}: {} ms", load.as_deref().unwrap_or("idle"), took.millis());
    }
}
