//! A job's open runs. There may be thousands, so every search goes through an index.

use std::collections::{BTreeSet, VecDeque};
use std::ops::RangeBounds;

use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Name, Run};
use crate::time::Timestamp;

/// Runs are held in order of arrival, so the earliest or latest of anything is among this many from one end.
pub const NEAR_END: usize = 32;

/// What a run can be found by. Names are hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Host(u32),
    /// With its host.
    Shard(u32, u32),
    RunId(u32),
    Instance(u64),
    /// Its time can be measured, and it is not slow yet.
    Timed,
    /// It has ended, and is held until its outcome is clear.
    Held,
    /// It has not ended.
    Going,
    /// With whether it was started by hand. It is last, so a range can end with it.
    Fire(Timestamp, bool),
}

#[derive(Clone, Debug)]
struct Slot {
    id: u64,
    run: Box<Run>,
    /// It has a record in the last snapshot.
    stored: bool,
    /// It differs from that record.
    dirty: bool,
}

#[derive(Clone, Debug, Default)]
pub struct OpenRuns {
    slots: VecDeque<Slot>,
    /// Each run's marks, with its id.
    index: BTreeSet<(Mark, u64)>,
    /// The runs that have a record and are no longer here.
    closed: Vec<u64>,
    text_bytes: usize,
}

fn hash(name: Option<&Name>) -> u32 {
    name.map_or(0, |name| xxh3_64(name.as_bytes()) as u32)
}

fn fire_mark(run: &Run) -> Mark {
    Mark::Fire(run.fire.unwrap_or(Timestamp::MIN), run.manual)
}

fn marks(run: &Run) -> impl Iterator<Item = (Mark, u64)> + use<> {
    let (id, host, is_held) = (run.id, hash(run.host.as_ref()), run.ended.is_some());
    let marks = [
        Some(Mark::Host(host)),
        run.shard_index().map(|index| Mark::Shard(host, index)),
        run.run_id.as_ref().map(|run_id| Mark::RunId(hash(Some(run_id)))),
        (run.instance != 0).then_some(Mark::Instance(run.instance)),
        (!run.slow && !is_held && !run.across_gap && !run.historical).then_some(Mark::Timed),
        Some(if is_held { Mark::Held } else { Mark::Going }),
        Some(fire_mark(run)),
    ];
    marks.into_iter().flatten().map(move |mark| (mark, id))
}

impl OpenRuns {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The size of their messages.
    pub(super) fn text_bytes(&self) -> usize {
        self.text_bytes
    }

    /// In order of arrival, as are all the searches.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Run> {
        self.slots.iter().map(|slot| &*slot.run)
    }

    fn within(&self, range: impl RangeBounds<(Mark, u64)>) -> impl DoubleEndedIterator<Item = &Run> {
        self.index.range(range).filter_map(|(_, id)| self.get(*id))
    }

    fn marked(&self, mark: Mark) -> impl DoubleEndedIterator<Item = &Run> {
        self.within((mark, 0)..=(mark, u64::MAX))
    }

    pub(super) fn with_run_id<'a>(&'a self, run_id: Option<&'a Name>) -> impl DoubleEndedIterator<Item = &'a Run> {
        self.marked(Mark::RunId(hash(run_id))).filter(move |run| run.run_id.as_ref() == run_id)
    }

    pub(super) fn on_host<'a>(&'a self, host: Option<&'a Name>) -> impl DoubleEndedIterator<Item = &'a Run> {
        self.marked(Mark::Host(hash(host))).filter(move |run| run.host.as_ref() == host)
    }

    /// Of this shard, or of none, on this host.
    pub(super) fn in_place<'a>(
        &'a self,
        host: Option<&'a Name>,
        shard: Option<u32>,
    ) -> impl DoubleEndedIterator<Item = &'a Run> {
        let mark = shard.map_or(Mark::Host(hash(host)), |index| Mark::Shard(hash(host), index));
        self.marked(mark).filter(move |run| run.host.as_ref() == host && run.shard_index() == shard)
    }

    pub(super) fn of_instance(&self, print: u64) -> impl Iterator<Item = &Run> {
        self.marked(Mark::Instance(print))
    }

    pub(super) fn one_for(&self, fire: Timestamp) -> Option<&Run> {
        self.within((Mark::Fire(fire, false), 0)..=(Mark::Fire(fire, true), u64::MAX)).next()
    }

    /// The latest few on this host, or with none, anywhere.
    pub(super) fn latest_in<'a>(&'a self, host: Option<&'a Name>) -> impl Iterator<Item = &'a Run> {
        let there = host.into_iter().flat_map(|host| self.on_host(Some(host)).rev());
        there.chain(self.iter().rev().take(if host.is_none() { NEAR_END } else { 0 })).take(NEAR_END)
    }

    /// The earliest few, leaving out the other hosts' runs of this run's fire time.
    pub(super) fn apart_from_replicas<'a>(&'a self, run: &'a Run) -> Vec<&'a Run> {
        let own = fire_mark(run);
        let earlier = self.within((Mark::Fire(Timestamp::MIN, false), 0)..(own, 0)).take(NEAR_END);
        let later = self.within((own, u64::MAX)..).take(NEAR_END);
        let mut found: Vec<&Run> = self.on_host(run.host.as_ref()).take(NEAR_END).chain(earlier).chain(later).collect();
        found.sort_unstable_by_key(|run| run.id);
        found.dedup_by_key(|run| run.id);
        found.truncate(NEAR_END);
        found
    }

    /// Those that may yet turn out slow.
    pub(super) fn timed(&self) -> impl Iterator<Item = &Run> {
        self.marked(Mark::Timed)
    }

    /// The latest few that have not ended.
    pub(super) fn going(&self) -> impl Iterator<Item = &Run> {
        self.marked(Mark::Going).rev().take(NEAR_END)
    }

    pub(super) fn held(&self) -> impl Iterator<Item = &Run> {
        self.marked(Mark::Held)
    }

    fn position(&self, id: u64) -> Result<usize, usize> {
        self.slots.binary_search_by_key(&id, |slot| slot.id)
    }

    pub(super) fn get(&self, id: u64) -> Option<&Run> {
        self.position(id).ok().map(|index| &*self.slots[index].run)
    }

    pub(super) fn take(&mut self, id: u64) -> Option<Box<Run>> {
        let Slot { run, stored, .. } = self.slots.remove(self.position(id).ok()?)?;
        if stored {
            self.closed.push(id);
        }
        if self.slots.is_empty() {
            // An emptied tree would keep its last node.
            self.index = BTreeSet::new();
        } else {
            for mark in marks(&run) {
                self.index.remove(&mark);
            }
        }
        self.text_bytes -= run.text_bytes();
        if self.slots.capacity() > 4 * self.slots.len() + 4 {
            self.slots.shrink_to_fit();
        }
        Some(run)
    }

    pub(super) fn put(&mut self, run: Box<Run>) {
        let Err(index) = self.position(run.id) else { return };
        let stored = self.closed.pop_if(|id| *id == run.id).is_some();
        self.text_bytes += run.text_bytes();
        self.index.extend(marks(&run));
        self.slots.reserve_exact(usize::from(self.slots.capacity() == 0));
        self.slots.insert(index, Slot { id: run.id, run, stored, dirty: true });
    }

    /// `change` must leave its id alone.
    pub(super) fn edit(&mut self, id: u64, change: impl FnOnce(&mut Run)) {
        let Ok(index) = self.position(id) else { return };
        let slot = &mut self.slots[index];
        for mark in marks(&slot.run) {
            self.index.remove(&mark);
        }
        self.text_bytes -= slot.run.text_bytes();
        change(&mut slot.run);
        self.text_bytes += slot.run.text_bytes();
        self.index.extend(marks(&slot.run));
        slot.dirty = true;
    }

    pub(super) fn edit_all(&mut self, mut change: impl FnMut(&mut Run)) {
        for id in self.slots.iter().map(|slot| slot.id).collect::<Vec<_>>() {
            self.edit(id, &mut change);
        }
    }

    /// Takes a stored run in place of what is held.
    pub(super) fn restore(&mut self, id: u64, run: Option<Run>) {
        self.take(id);
        self.closed.retain(|closed| *closed != id);
        if let Some(run) = run {
            self.put(Box::new(Run { id, ..run }));
            if let Ok(index) = self.position(id) {
                (self.slots[index].stored, self.slots[index].dirty) = (true, false);
            }
        }
    }

    /// The runs that differ from the last snapshot, with None for those that have closed.
    pub(super) fn take_dirty(&mut self) -> impl Iterator<Item = (u64, Option<&Run>)> {
        let changed = self.slots.iter_mut().filter(|slot| slot.dirty).map(|slot| {
            (slot.stored, slot.dirty) = (true, false);
            (slot.id, Some(&*slot.run))
        });
        std::mem::take(&mut self.closed).into_iter().map(|id| (id, None)).chain(changed)
    }
}
