//! A task's job name, which must be the same after a restart and on every replica.

use std::collections::BTreeMap;

use super::tasks::Task;
use crate::model::{JobSettings, Name, limits, text};
use crate::time::Span;

const SCHEDULE_BYTES: usize = 40;
/// Leaves room for a schedule and a number.
const CLASS_BYTES: usize = limits::NAME_CHARS - SCHEDULE_BYTES - 10;

/// The rest of a lambda's or an object's name changes with every restart.
pub fn lasting_part(target: &str) -> &str {
    let class = target.split_once("$$Lambda").or_else(|| target.split_once('@'));
    class.map_or(target, |(class, _)| class).trim()
}

/// Gives each of the lambdas or objects that share a class a name of its own: the class, its schedule, and a number if
/// that is shared too. A number alone would hand one task's history to another when a deploy adds a third.
///
/// `tasks` are sorted by name, and then as the application registered them.
pub fn tell_apart(tasks: &mut [Task]) {
    for group in tasks.chunk_by_mut(|a, b| a.job == b.job) {
        if group.len() == 1 || is_method(&group[0].job) {
            continue;
        }
        let mut counts = BTreeMap::<Name, u32>::new();
        for task in group {
            let schedule = text::clip(&schedule(&task.schedule), SCHEDULE_BYTES);
            let name: Name = format!("{}.{schedule}", text::clip(&task.job, CLASS_BYTES)).into();
            let count = counts.entry(name.clone()).or_default();
            *count += 1;
            task.job = if *count == 1 { name } else { format!("{name}.{count}").into() };
        }
    }
}

/// `shop.Jobs.settle`, and not `shop.Jobs`: by Java's custom, a class has a capital and a package has none.
fn is_method(name: &str) -> bool {
    name.rsplit('.').nth(1).is_some_and(|owner| owner.starts_with(char::is_uppercase))
}

/// With nothing that a URL, a shell or a pattern would read as its own.
fn schedule(settings: &JobSettings) -> String {
    let words = match (&settings.cron, settings.every, settings.fixed_delay) {
        (Some(cron), ..) => format!("cron-{}", cron.replace(['*', '?'], "x")),
        (_, Some(period), _) => format!("every-{}", length(period)),
        (_, _, Some(period)) => format!("delay-{}", length(period)),
        _ => "task".into(),
    };
    words.split_whitespace().collect::<Vec<_>>().join("_").replace(|it: char| !it.is_alphanumeric() && it != '_', "-")
}

/// Not as spans are shown to people, since rewording those must rename no job.
fn length(period: Span) -> String {
    if period.millis() % 1000 == 0 { format!("{}s", period.secs()) } else { format!("{}ms", period.millis()) }
}
