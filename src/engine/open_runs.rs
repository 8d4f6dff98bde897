//! A job's open runs. There may be thousands, so searches go through small keys and not through the runs.

use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Name, Run};
use crate::time::Timestamp;

/// Runs are held in order of arrival, so the earliest or latest of anything is among this many from one end.
pub const NEAR_END: usize = 32;

#[derive(Clone, Copy, Debug)]
struct Key {
    id: u64,
    fire: Option<Timestamp>,
    run_id: u32,
    host: u32,
    manual: bool,
    slow: bool,
    /// It has ended, and is held until its outcome is clear.
    held: bool,
    /// It has a record in the last snapshot.
    stored: bool,
    /// It differs from that record.
    dirty: bool,
}

#[derive(Clone, Debug, Default)]
pub struct OpenRuns {
    keys: Vec<Key>,
    #[expect(clippy::vec_box, reason = "they are removed from the middle")]
    runs: Vec<Box<Run>>,
    /// The runs that have a record and are no longer here.
    closed: Vec<u64>,
    text_bytes: usize,
}

fn hash(name: Option<&Name>) -> u32 {
    name.map_or(0, |name| xxh3_64(name.as_bytes()) as u32)
}

impl OpenRuns {
    pub fn len(&self) -> usize {
        self.runs.len()
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The size of their messages.
    pub(super) fn text_bytes(&self) -> usize {
        self.text_bytes
    }

    /// In order of arrival, as are all the searches.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Run> {
        self.runs.iter().map(|run| &**run)
    }

    fn matching(&self, fits: impl Fn(&Key) -> bool) -> impl DoubleEndedIterator<Item = &Run> {
        self.keys.iter().zip(&self.runs).filter(move |(key, _)| fits(key)).map(|(_, run)| &**run)
    }

    pub(super) fn with_run_id<'a>(&'a self, run_id: Option<&'a Name>) -> impl DoubleEndedIterator<Item = &'a Run> {
        let wanted = hash(run_id);
        self.matching(move |key| key.run_id == wanted).filter(move |run| run.run_id.as_ref() == run_id)
    }

    pub(super) fn on_host<'a>(&'a self, host: Option<&'a Name>) -> impl DoubleEndedIterator<Item = &'a Run> {
        let wanted = hash(host);
        self.matching(move |key| key.host == wanted).filter(move |run| run.host.as_ref() == host)
    }

    /// The latest few on this host, or with none, anywhere.
    pub(super) fn latest_in<'a>(&'a self, host: Option<&'a Name>) -> impl Iterator<Item = &'a Run> {
        let wanted = host.map(|host| hash(Some(host)));
        let found = self.matching(move |key| wanted.is_none_or(|wanted| key.host == wanted));
        found.filter(move |run| host.is_none() || run.host.as_ref() == host).rev().take(NEAR_END)
    }

    /// Leaves out the other hosts' runs of this run's fire time.
    pub(super) fn apart_from_replicas(&self, run: &Run) -> impl DoubleEndedIterator<Item = &Run> + use<'_> {
        let (fire, host, manual) = (run.fire, hash(run.host.as_ref()), run.manual);
        self.matching(move |key| key.host == host || key.fire != fire || key.manual != manual)
    }

    pub(super) fn not_slow(&self) -> impl Iterator<Item = &Run> {
        self.matching(|key| !key.slow && !key.held)
    }

    pub(super) fn held(&self) -> impl Iterator<Item = &Run> {
        self.matching(|key| key.held).take(NEAR_END)
    }

    fn position(&self, id: u64) -> Result<usize, usize> {
        self.keys.binary_search_by_key(&id, |key| key.id)
    }

    pub(super) fn get(&self, id: u64) -> Option<&Run> {
        self.position(id).ok().map(|index| &*self.runs[index])
    }

    pub(super) fn take(&mut self, id: u64) -> Option<Box<Run>> {
        let index = self.position(id).ok()?;
        if self.keys.remove(index).stored {
            self.closed.push(id);
        }
        let run = self.runs.remove(index);
        self.text_bytes -= run.message().len();
        if self.runs.capacity() > 4 * self.runs.len() + 4 {
            self.keys.shrink_to_fit();
            self.runs.shrink_to_fit();
        }
        Some(run)
    }

    pub(super) fn put(&mut self, run: Box<Run>) {
        let Err(index) = self.position(run.id) else { return };
        let stored = self.closed.pop_if(|id| *id == run.id).is_some();
        let (run_id, host) = (hash(run.run_id.as_ref()), hash(run.host.as_ref()));
        let Run { id, fire, manual, slow, .. } = *run;
        self.text_bytes += run.message().len();
        self.keys.reserve_exact(usize::from(self.keys.capacity() == 0));
        self.keys.insert(
            index,
            Key { id, fire, run_id, host, manual, slow, held: run.ended.is_some(), stored, dirty: true },
        );
        self.runs.insert(index, run);
    }

    pub(super) fn edit(&mut self, id: u64, change: impl FnOnce(&mut Run)) {
        if let Some(mut run) = self.take(id) {
            change(&mut run);
            self.put(run);
        }
    }

    pub(super) fn edit_all(&mut self, mut change: impl FnMut(&mut Run)) {
        for id in self.keys.iter().map(|key| key.id).collect::<Vec<_>>() {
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
                (self.keys[index].stored, self.keys[index].dirty) = (true, false);
            }
        }
    }

    /// The runs that differ from the last snapshot, with None for those that have closed.
    pub(super) fn take_dirty(&mut self) -> impl Iterator<Item = (u64, Option<&Run>)> {
        let changed = self.keys.iter_mut().zip(&self.runs).filter(|(key, _)| key.dirty).map(|(key, run)| {
            (key.stored, key.dirty) = (true, false);
            (key.id, Some(&**run))
        });
        std::mem::take(&mut self.closed).into_iter().map(|id| (id, None)).chain(changed)
    }
}
