//! Counts the fire times of a long stretch without visiting each.
//!
//! Away from a change of the clocks, every day that has any fire times has as many, and so has every hour and minute.

use super::cron::Cron;
use crate::time::{Span, Timestamp};

const BLOCKS: [Span; 3] = [Span::DAY, Span::HOUR, Span::MINUTE];
/// No dialect moves a fire time further than this for a change of the clocks.
const DISTURBED: Span = Span::from_mins(3 * 60);

impl Cron {
    /// How many fire times there are from `first`, which is one, through `through`, and the last of them.
    pub fn count_from(&self, first: Timestamp, through: Timestamp) -> (u64, Timestamp) {
        let (count, last) = self.count_in_blocks(first, through, &mut [None; BLOCKS.len()]);
        (count, last.unwrap_or(first))
    }

    /// `known` has, for each of the finest blocks, its count and the time from its start to its last fire time.
    fn count_in_blocks(
        &self,
        first: Timestamp,
        through: Timestamp,
        known: &mut [Option<(u64, Span)>],
    ) -> (u64, Option<Timestamp>) {
        let Some((whole, finer)) = known.split_first_mut() else {
            let fires = std::iter::successors(Some(first), |fire| self.next_after(*fire));
            return fires
                .take_while(|fire| *fire <= through)
                .fold((0, None), |(count, _), fire| (count + 1, Some(fire)));
        };
        let (length, zone) = (BLOCKS[BLOCKS.len() - 1 - finer.len()], self.zone());
        let (mut count, mut last, mut next) = (0, None, Some(first));
        while let Some(fire) = next.filter(|fire| *fire <= through) {
            let offset = zone.offset_at(fire);
            let start =
                fire - Span::from_millis((fire.millis() + i64::from(offset) * 1000).rem_euclid(length.millis()));
            let end = start + length - Span::MILLISECOND;
            let is_whole = end <= through
                && last.is_some_and(|last| last < start)
                && [start - DISTURBED, end + DISTURBED].iter().all(|time| zone.offset_at(*time) == offset);
            let (more, latest) = match *whole {
                Some((more, to_last)) if is_whole => (more, start + to_last),
                _ => {
                    let (more, latest) = self.count_in_blocks(fire, end.min(through), finer);
                    (more, latest.unwrap_or(fire))
                }
            };
            if is_whole {
                *whole = Some((more, latest - start));
            }
            (count, last, next) = (count + more, Some(latest), self.next_after(latest));
        }
        (count, last)
    }
}
