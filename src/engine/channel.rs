//! Who reported a run. When two report the same one, the nearer to the job is believed.

use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Origin, Reporter, Run};

const SOURCE: u32 = 2 << 30;
const APPLICATION: u32 = 1 << 30;
/// Set on a run that a second channel has reported too.
const SHARED: u32 = 1 << 29;

/// The job itself, an application's instance, or a log or polled source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel(u32);

impl Channel {
    pub const DIRECT: Self = Self(0);

    pub fn new(origin: &Origin, reporter: Option<&Reporter>) -> Self {
        let named = |sort: u32, name: &str| Self(sort | (xxh3_64(name.as_bytes()) as u32 % SHARED));
        match (origin.source(), reporter) {
            (Some(source), _) => named(SOURCE, source),
            (None, Some(reporter)) => named(APPLICATION, &reporter.application),
            (None, None) => Self::DIRECT,
        }
    }

    pub fn of(run: &Run) -> Self {
        Self(run.channel & !SHARED)
    }

    pub fn number(self) -> u32 {
        self.0
    }

    pub fn is_application(self) -> bool {
        self.is_as_near_as(Self(APPLICATION))
    }

    pub fn is_nearer_than(self, other: Self) -> bool {
        self.0 >> 30 < other.0 >> 30
    }

    pub fn is_as_near_as(self, other: Self) -> bool {
        self.0 >> 30 == other.0 >> 30
    }

    /// Notes that two channels have reported the run, of which this one is believed.
    pub fn share(self, run: &mut Run) {
        run.channel = self.0 | SHARED;
    }

    pub fn is_shared(run: &Run) -> bool {
        run.channel & SHARED != 0
    }
}
