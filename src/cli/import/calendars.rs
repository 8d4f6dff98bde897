//! Several `OnCalendar=` expressions as the one that a job can have.

use super::importer::{Importer, Location};
use crate::schedule::{Cron, Dialect, Zone};
use crate::time::Timestamp;

/// How many fire times are compared or counted.
const FIRES: usize = 100;
/// Each expression is tried against each kept so far, so this bounds the work on one timer.
const MOST_UNMERGED: usize = 16;

/// Merges what it can. Of the rest it keeps the one that fires most, and reports the others.
pub fn combine(written: &[(Location, String)], importer: &mut Importer) -> Option<(Location, String)> {
    if let [only] = written {
        return Some(only.clone());
    }
    let mut kept: Vec<(&Location, Cron)> = Vec::new();
    for (place, expression) in written {
        match Cron::parse(expression, Some(Dialect::Systemd), Zone::utc()) {
            Ok(cron) => {
                let mut candidates = kept.iter_mut().take(MOST_UNMERGED);
                match candidates.find_map(|(_, earlier)| Some((merge(earlier, &cron)?, earlier))) {
                    Some((both, earlier)) => *earlier = both,
                    None => kept.push((place, cron)),
                }
            }
            Err(problem) => importer.note(place, format_args!("`{expression}` is not watched: {problem}")),
        }
    }
    let busiest = (0..kept.len()).min_by_key(|index| {
        let fires = fires(&kept[*index].1);
        (FIRES - fires.len(), fires.last().copied())
    });
    let (place, watched) = kept.remove(busiest?);
    for (other_place, other) in kept {
        let (other, watched) = (other.expression(), watched.expression());
        let note = format!("`{other}` cannot be merged with `{watched}`: its runs are recorded, but not owed");
        importer.note(other_place, note);
    }
    Some((place.clone(), watched.expression().to_owned()))
}

/// Lists both values where the two differ in one part, as `02:00` and `14:00` make `02,14:00`.
fn merge(one: &Cron, other: &Cron) -> Option<Cron> {
    let parts = |cron: &Cron| cron.expression().split_inclusive([' ', ':', '-']).map(str::to_owned).collect::<Vec<_>>();
    let (mut ours, theirs) = (parts(one), parts(other));
    let Some(at) = ours.iter().zip(&theirs).position(|(ours, theirs)| ours != theirs) else {
        return (one == other).then(|| one.clone());
    };
    ours[at] = format!("{},{}", ours[at].trim_end_matches([' ', ':', '-']), theirs[at]);
    let both = Cron::parse(&ours.concat(), Some(Dialect::Systemd), Zone::utc()).ok()?;
    // The parts are cut by their looks, so the fire times have the last word.
    let mut union = [fires(one), fires(other)].concat();
    union.sort_unstable();
    union.dedup();
    union.truncate(FIRES);
    (ours[at + 1..] == theirs[at + 1..] && fires(&both) == union).then_some(both)
}

/// From a fixed date, so that the same input gives the same output on any day.
fn fires(cron: &Cron) -> Vec<Timestamp> {
    let first = cron.next_after(Timestamp::default());
    std::iter::successors(first, |fire| cron.next_after(*fire)).take(FIRES).collect()
}
