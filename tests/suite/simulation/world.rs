//! The loop around the real turn and the real door, and all that can go wrong with it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tickwatch::model::{Action, Input, Origin};
use tickwatch::sources::events::SentEvent;
use tickwatch::time::Span;
use tickwatch::turn::{Door, Moment, Turn};

use super::jobs::Job;
use crate::sim::{Dice, Sim, time};

pub const STEP: Span = Span::from_millis(100);
/// How long a sender waits to be let in.
const PATIENCE: Span = Span::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Crash,
    Restart,
    Freeze,
    FreezeInCheckpoint,
    SlowCommit,
    FailedCommit,
    ShutOut,
    /// The queue is full, and senders are refused.
    Overload,
    ClockAhead,
    ClockBack,
    Reload,
    Noise,
}

pub struct World {
    pub sim: Sim,
    pub jobs: Vec<Job>,
    pub dice: Dice,
    pub now: Moment,
    /// How many runs of each job have had their ends stored.
    pub stored: BTreeMap<String, u64>,
    pub log: Vec<String>,
    door: Door,
    /// With its start and end.
    fault: Option<(Fault, Span, Span)>,
    /// It strikes at the next checkpoint, for this long.
    lurking: Option<(Fault, Span)>,
    /// Reports that wait to be let in, each since when.
    sockets: Vec<(Span, Value)>,
    queue: Vec<(Input, Option<String>)>,
    next_turn: Span,
    noise: u32,
}

fn config(jobs: &[Job], edition: i64) -> String {
    let jobs: Vec<String> = jobs.iter().map(Job::settings).collect();
    format!(
        "defaults: {{timezone: UTC, owner: team{edition}}}\njobs: [{}]\nreceivers: [{{name: ops, webhook: {{url: 'http://127.0.0.1'}}}}]",
        jobs.join(", ")
    )
}

impl World {
    pub fn new(mut dice: Dice, deaths_by: Span) -> Self {
        let now = Moment { wall: time("2027-03-01T00:00:00.030Z") + STEP * dice.below(600), steady: Span::ZERO };
        let job = |number| {
            let dies = dice.one_in(3).then(|| Span::from_millis(dice.below(deaths_by.millis())));
            Job::new(number, dies, now, &mut dice)
        };
        let jobs: Vec<Job> = (0..4).map(job).collect();
        let sim = Sim::new(&config(&jobs, 0), now.wall);
        let (stored, log, door, fault, lurking, sockets, queue, next_turn, noise) = Default::default();
        let mut world =
            Self { sim, jobs, dice, now, stored, log, door, fault, lurking, sockets, queue, next_turn, noise };
        world.door.is_open(now);
        world
    }

    pub fn is_calm(&self) -> bool {
        self.fault.is_none() && self.lurking.is_none()
    }

    pub fn strike(&mut self, fault: Fault, length: Span) {
        match fault {
            Fault::FreezeInCheckpoint | Fault::SlowCommit | Fault::FailedCommit => self.lurking = Some((fault, length)),
            _ => self.begin(fault, length),
        }
    }

    fn begin(&mut self, fault: Fault, length: Span) {
        self.log.push(format!("{} {fault:?} for {}ms", self.now.wall, length.millis()));
        match fault {
            Fault::ClockAhead | Fault::ClockBack => {
                let step = length * [1, 1, 500][self.dice.below(3) as usize];
                self.now.wall = if fault == Fault::ClockAhead { self.now.wall + step } else { self.now.wall - step };
                // Over a small step, a scheduler neither skips a job nor runs it twice.
                if step > Span::from_secs(10) {
                    self.jobs.iter_mut().for_each(|job| job.follow_clock(self.now.wall));
                }
                return;
            }
            Fault::Reload => {
                self.sim.config = crate::config::parse(&config(&self.jobs, self.dice.below(9))).unwrap().into();
                return self.turn(true);
            }
            Fault::Noise => return self.make_noise(),
            Fault::Restart => {
                self.door.close();
                self.turn(false);
                self.sim.checkpoint();
            }
            // It may strike between the inbox and the checkpoint.
            Fault::Crash if self.dice.one_in(2) => self.turn(false),
            _ => {}
        }
        self.fault = Some((fault, self.now.steady, self.now.steady + length));
    }

    /// New names, each sent twice, and dated anywhere.
    fn make_noise(&mut self) {
        for _ in 0..4 {
            self.noise += 1;
            let at = self.now.wall + Span::from_mins(self.dice.below(1200) - 600);
            let event = json!({"job": format!("noise{}", self.noise % 5), "event": "end", "run_id": self.noise,
                "host": format!("pod{}", self.noise), "at": at});
            self.admit(&event, true);
            self.admit(&event, false);
        }
    }

    fn admit(&mut self, event: &Value, is_new: bool) {
        let ended = (is_new && event["event"] == "end").then(|| event["job"].as_str().unwrap().to_owned());
        let events = vec![SentEvent::parse(&event.to_string()).unwrap().check(self.now.wall).unwrap()];
        let action = Action::Events { origin: Origin::Single, events };
        self.queue.push((Input { received: self.now.wall, action }, ended));
    }

    pub fn step(&mut self) {
        self.now = Moment { wall: self.now.wall + STEP, steady: self.now.steady + STEP };
        let now = self.now;
        match self.fault.take_if(|(.., until)| *until <= now.steady) {
            Some((Fault::Crash | Fault::Restart | Fault::FailedCommit, ..)) => {
                (self.door, self.queue, self.sockets, self.next_turn) = Default::default();
                self.sim.crash(now.wall);
            }
            Some((Fault::SlowCommit | Fault::FreezeInCheckpoint, from, _)) => {
                self.sim.committed(now.wall, now.steady - from);
                // The loop may wake before the listener does.
                self.turn(false);
            }
            _ => {}
        }
        for job in &mut self.jobs {
            let Some(mut event) = job.report(now, &mut self.dice) else { continue };
            if job.dies.is_some() && self.dice.one_in(4) {
                event["at"] = json!(now.wall + Span::from_mins(8 * 60));
            }
            self.sockets.push((now.steady, event));
        }
        let fault = self.fault.map(|(fault, ..)| fault);
        self.sockets.retain(|(since, _)| now.steady - *since <= PATIENCE);
        if fault == Some(Fault::Overload) {
            // Whoever fills the queue is refused all the time.
            self.door.is_open(now);
            self.door.refused(now.wall);
            self.sockets.clear();
        } else if matches!(fault, None | Some(Fault::SlowCommit)) {
            self.door.is_open(now);
            std::mem::take(&mut self.sockets).iter().for_each(|(_, event)| self.admit(event, true));
        }
        let is_turning = matches!(fault, None | Some(Fault::ShutOut | Fault::Overload));
        if is_turning && (!self.queue.is_empty() || self.next_turn <= now.steady || self.door.has_seen_jump()) {
            self.turn(false);
            self.checkpoint_if_due();
        }
    }

    fn turn(&mut self, is_reload: bool) {
        let now = self.now.wall;
        let config = is_reload.then(|| self.sim.config.clone());
        let mut turn = Turn { now, drained_at: Some(now), config, ..Turn::default() };
        for (input, ended) in self.queue.drain(..) {
            turn.inputs.push(input);
            ended.into_iter().for_each(|job| *self.stored.entry(job).or_default() += 1);
        }
        if let Some(blind) = self.door.take(self.now) {
            turn.begin_with(blind);
        }
        self.sim.take(turn);
    }

    fn checkpoint_if_due(&mut self) {
        if self.sim.checkpoint_due() <= self.now.wall {
            let lurking = self.lurking.take();
            if !matches!(lurking, Some((Fault::FailedCommit, _))) {
                self.sim.checkpoint();
                self.sim.committed(self.now.wall, Span::from_millis(5));
            }
            lurking.into_iter().for_each(|(fault, length)| self.begin(fault, length));
        }
        self.next_turn = self.now.steady + self.sim.idle_for(self.now.wall);
    }
}
