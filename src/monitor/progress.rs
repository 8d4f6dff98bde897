//! The one judgement of whether this process can do its job. It goes by what gets done, not by the last error.

use std::collections::VecDeque;
use std::time::Duration;

/// Work that has not moved for this long hangs. With an idle leader's 30 s between writes, it is told in a minute.
const STALL: Duration = Duration::from_secs(20);
/// A database server that has given no sign of life for this long is cut off.
pub const CUT_OFF: Duration = Duration::from_secs(10);
/// Even an idle leader writes a checkpoint every 30 s.
const LEADERLESS: Duration = Duration::from_secs(45);
/// This many failures, none further from the next than `RELAPSE`, are one outage, whatever passes between them.
const RELAPSES: usize = 3;
const RELAPSE: Duration = Duration::from_secs(30);
const LEAST_CALM: Duration = Duration::from_secs(5);

/// What the loop is doing.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Stage {
    #[default]
    Idle,
    Store,
    Engine,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub cause: String,
    /// The loop is stuck, so whoever waits for it waits in vain.
    pub is_stall: bool,
}

/// Its times count only while the process runs, so a freeze is no stall.
#[derive(Default)]
pub struct Progress {
    now: Duration,
    stage: Stage,
    moved: Duration,
    store_steps: u64,
    /// When the database server was last known to have our session, and whether that waited for a lock.
    heard: Duration,
    is_locked_out: bool,
    /// None while this process leads.
    leader_moved: Option<Duration>,
    is_failing: bool,
    failures: VecDeque<Duration>,
    error: String,
}

impl Progress {
    /// `store_steps` goes up with each piece of work that the database finishes.
    pub fn tick(&mut self, elapsed: Duration, store_steps: u64) {
        self.now += elapsed;
        if std::mem::replace(&mut self.store_steps, store_steps) != store_steps && self.stage == Stage::Store {
            self.enter(Stage::Store);
        }
    }

    pub fn enter(&mut self, stage: Stage) {
        (self.stage, self.moved, self.heard, self.is_locked_out) = (stage, self.now, self.now, false);
    }

    pub fn heard_from_server(&mut self, is_locked_out: bool) {
        (self.heard, self.is_locked_out) = (self.now, is_locked_out);
    }

    /// Coming to follow again is no sign that anyone leads.
    pub fn assume(&mut self, leads: bool) {
        self.leader_moved = if leads { None } else { self.leader_moved.or(Some(self.now)) };
    }

    pub fn saw_checkpoint(&mut self) {
        self.leader_moved = Some(self.now);
    }

    /// The loop has failed, and does nothing until it has recovered.
    pub fn failed(&mut self, error: String) {
        self.note_failure(error.clone());
        (self.is_failing, self.error) = (true, error);
    }

    /// It matters only if it comes back.
    pub fn note_failure(&mut self, error: String) {
        if self.is_failing {
            return;
        }
        if self.failures.back().is_some_and(|last| self.now - *last > RELAPSE) {
            self.failures.clear();
        }
        self.failures.push_back(self.now);
        self.failures.drain(..self.failures.len().saturating_sub(RELAPSES));
        self.error = error;
    }

    pub fn recovered(&mut self) {
        self.is_failing = false;
        self.leader_moved = self.leader_moved.map(|_| self.now);
    }

    /// For how long the work in hand has not moved.
    pub fn stuck_for(&self) -> Duration {
        if self.stage == Stage::Idle { Duration::ZERO } else { self.now - self.moved }
    }

    pub fn is_cut_off(&self) -> bool {
        self.now - self.heard >= CUT_OFF
    }

    /// It is over once it has worked for twice as long as it did between two failures.
    fn keeps_failing(&self) -> bool {
        let gaps = self.failures.iter().zip(self.failures.iter().skip(1)).map(|(earlier, later)| *later - *earlier);
        let calm = (gaps.max().unwrap_or_default() * 2).max(LEAST_CALM);
        self.failures.get(RELAPSES - 1).is_some_and(|last| self.now - *last < calm)
    }

    pub fn trouble(&self) -> Option<Trouble> {
        let (is_stall, seconds) = (self.stuck_for() >= STALL, STALL.as_secs());
        let cause = if is_stall && self.stage == Stage::Engine {
            format!("the engine has been in one turn for over {seconds} s")
        } else if is_stall && self.is_locked_out {
            format!("it has waited over {seconds} s for a lock that another session holds")
        } else if is_stall {
            format!("a write has not finished in {seconds} s")
        } else if self.is_failing || self.keeps_failing() {
            self.error.clone()
        } else if self.leader_moved.is_some_and(|moved| self.now - moved >= LEADERLESS) {
            format!("no replica has written a checkpoint for {} s", LEADERLESS.as_secs())
        } else {
            return None;
        };
        Some(Trouble { cause, is_stall })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Progress {
        /// Whether it is well after some seconds in which the database finishes nothing.
        fn is_well_after(&mut self, seconds: u64) -> bool {
            self.tick(Duration::from_secs(seconds), self.store_steps);
            self.trouble().is_none()
        }

        fn fail_once(&mut self) {
            self.failed("disk full".into());
            assert!(!self.is_well_after(1));
            self.recovered();
        }
    }

    #[test]
    fn slow_work_is_well_for_as_long_as_it_moves() {
        let mut progress = Progress::default();
        assert!(progress.is_well_after(3600));
        progress.enter(Stage::Store);
        for step in 1..10 {
            assert!(progress.is_well_after(19));
            progress.tick(Duration::ZERO, step);
        }
        assert!(!progress.is_well_after(20) && progress.trouble().unwrap().is_stall);
        progress.enter(Stage::Idle);
        assert!(progress.is_well_after(0));
    }

    #[test]
    fn the_writes_of_others_do_not_hide_a_hung_turn() {
        let mut progress = Progress::default();
        progress.enter(Stage::Engine);
        (1..=20).for_each(|step| progress.tick(Duration::from_secs(1), step));
        assert!(progress.trouble().unwrap().cause.contains("one turn"));
    }

    #[test]
    fn a_failure_that_keeps_coming_back_is_one_outage() {
        for gap in [0, 4, 25] {
            let mut progress = Progress::default();
            for failures in 1..10 {
                progress.fail_once();
                assert_eq!(progress.is_well_after(gap), failures < 3, "{failures} failures, {gap} s apart");
            }
            assert!(progress.is_well_after(gap + 5));
        }
    }

    #[test]
    fn failures_far_apart_are_each_over_at_once() {
        let mut progress = Progress::default();
        for _ in 0..10 {
            progress.fail_once();
            assert!(progress.is_well_after(0) && progress.is_well_after(40));
        }
    }

    #[test]
    fn a_follower_is_well_only_while_someone_leads() {
        let mut progress = Progress::default();
        progress.assume(false);
        assert!(progress.is_well_after(40));
        progress.saw_checkpoint();
        assert!(progress.is_well_after(40) && !progress.is_well_after(5));
        progress.assume(true);
        assert!(progress.is_well_after(0));
    }

    #[test]
    fn a_server_that_works_on_our_statement_is_not_cut_off() {
        let mut progress = Progress::default();
        progress.enter(Stage::Store);
        progress.is_well_after(60);
        progress.heard_from_server(true);
        assert!(!progress.is_cut_off() && progress.trouble().unwrap().cause.contains("lock"));
        progress.is_well_after(10);
        assert!(progress.is_cut_off());
    }
}
