//! Jobs that keep their schedules until they die, whatever becomes of their reports.

use serde_json::{Value, json};
use tickwatch::time::{Span, Timestamp};
use tickwatch::turn::Moment;

use crate::sim::Dice;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Schedule {
    Cron,
    Every,
    FixedDelay,
}

#[derive(Debug)]
pub struct Job {
    pub name: String,
    /// By the steady clock, as all times here but `fire`.
    pub dies: Option<Span>,
    schedule: Schedule,
    period: Span,
    grace: Span,
    takes: Span,
    sends_starts: bool,
    sends_ids: bool,
    /// The next cron time.
    fire: Timestamp,
    due: Span,
    /// How long after it is due the next run starts.
    delay: Span,
    ends: Option<Span>,
    runs: u32,
}

impl Job {
    pub fn new(number: usize, dies: Option<Span>, now: Moment, dice: &mut Dice) -> Self {
        let period = Span::from_secs([10, 15, 20][dice.below(3) as usize]);
        let mut job = Self {
            name: format!("job{number}"),
            dies,
            schedule: [Schedule::Cron, Schedule::Every, Schedule::FixedDelay][number % 3],
            period,
            grace: Span::from_secs(4 + dice.below(12)),
            takes: Span::from_millis(200 + 100 * dice.below(15)),
            sends_starts: dice.one_in(2),
            sends_ids: dice.one_in(2),
            fire: now.wall,
            due: Span::from_millis(dice.below(period.millis())),
            delay: Span::ZERO,
            ends: None,
            runs: 0,
        };
        job.follow_clock(now.wall);
        job
    }

    pub fn settings(&self) -> String {
        let Self { name, period, grace, .. } = self;
        let schedule = match self.schedule {
            Schedule::Cron => format!("cron: '*/{} * * * * *'", period.secs()),
            Schedule::Every => format!("every: {}s", period.secs()),
            Schedule::FixedDelay => format!("fixed_delay: {}s", period.secs()),
        };
        format!("{{name: {name}, {schedule}, grace: {}s, timeout: 15s}}", grace.secs())
    }

    pub fn follow_clock(&mut self, wall: Timestamp) {
        self.fire = Timestamp::from_millis((wall.millis() / self.period.millis() + 1) * self.period.millis());
    }

    /// What it reports at this moment.
    pub fn report(&mut self, now: Moment, dice: &mut Dice) -> Option<Value> {
        if let Some(ends) = self.ends {
            if now.steady < ends {
                return None;
            }
            self.ends = None;
            if self.schedule == Schedule::FixedDelay {
                self.due = now.steady + self.period;
            }
            return Some(self.event("end"));
        }
        let overdue = if self.schedule == Schedule::Cron { now.wall - self.fire } else { now.steady - self.due };
        if overdue < self.delay || self.dies.is_some_and(|dies| dies <= now.steady) {
            return None;
        }
        self.follow_clock(now.wall);
        (self.due, self.ends, self.runs) = (self.due + self.period, Some(now.steady + self.takes), self.runs + 1);
        // Now and then it is late, though within its grace.
        let room = (self.grace - self.takes - Span::SECOND).min(self.period / 3);
        let is_late = self.delay < Span::from_millis(200) && dice.one_in(12);
        self.delay = Span::from_millis(dice.below(if is_late { room.millis() } else { 150 }));
        self.sends_starts.then(|| self.event("start"))
    }

    fn event(&self, phase: &str) -> Value {
        json!({"job": self.name, "event": phase, "run_id": self.sends_ids.then_some(self.runs)})
    }
}
